//go:build !unix

package proc

import (
	"os"
	"os/exec"
)

// Without process groups the child stays on the console, whose Ctrl-C reaches every descendant.
func isolate(*exec.Cmd) {}

func killGroup(p *os.Process) error { return p.Kill() }
