package proc

import "syscall"

// dieWithParent covers the ends that cancel no context, such as SIGKILL or a second Ctrl-C.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
