package mpirun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/troika/troika/internal/testsupport/netfault"
)

// OnLAN returns the command that runs a program under Open MPI, over TCP, with a rank on each of
// a LAN's first hosts. cores gives each of those its processor. The script that stands for ssh
// goes in folder.
func OnLAN(ctx context.Context, limit time.Duration, lan *netfault.LAN, cores []string, folder string, program ...string) *exec.Cmd {
	enter := func(host int) []string {
		return []string{"taskset", "-c", cores[host], "nsenter", "--net", "--uts", "--target", fmt.Sprint(lan.Pid(host))}
	}
	script, addresses := "#!/bin/sh\naddress=$1\nshift\ncase $address in\n", []string{}
	for host := range cores {
		// As across a network, mpirun cannot see the far end's output or its exit.
		script += fmt.Sprintf("%s) %s --pid --mount sh -c \"$*\" >/dev/null 2>&1 & exit ;;\n", lan.Address(host), strings.Join(enter(host), " "))
		addresses = append(addresses, lan.Address(host))
	}
	agent := filepath.Join(folder, "enter-host")
	m := OpenMPI // its mpirun stays among this machine's processes, to see the hosts that it enters
	m.prefix, m.flags = enter(0), slices.Concat(m.flags, []string{"--host", strings.Join(addresses, ",")})
	m.env = slices.Concat(m.env, []string{
		"OMPI_MCA_plm=rsh", "OMPI_MCA_plm_rsh_agent=" + agent, "OMPI_MCA_plm_rsh_no_tree_spawn=1", "OMPI_MCA_btl=self,tcp",
		"OMPI_MCA_btl_tcp_if_include=" + netfault.Device, "OMPI_MCA_oob_tcp_if_include=" + netfault.Device,
		"OMPI_MCA_orte_leave_session_attached=1", // Linux shares the cores out by session, and the hosts must be equals
		"OMPI_MCA_orte_tmpdir_base=" + folder,    // a host that is killed leaves files
	})
	cmd := m.Command(ctx, limit, len(cores), program...)
	cmd.Err = cmp.Or(cmd.Err, os.WriteFile(agent, []byte(script+"esac\nexit 1\n"), 0o700))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // or mpirun would outlive the other hosts
	return cmd
}
