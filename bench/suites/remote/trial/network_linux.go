package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/troika/troika/internal/testsupport/netfault"
)

// The coordinator and each machine have a network namespace with no name, and a veth pair joins
// each machine's to the coordinator's. They vanish with the processes, and the host's network is untouched.

const coordinatorHost = "10.0.0.1"

// faultsInNamespace runs the trial in a copy of this program that has no network but its own.
func faultsInNamespace(ctx context.Context) (figures, error) {
	for _, tool := range []string{"ip", "nsenter"} {
		if _, err := exec.LookPath(tool); err != nil {
			return nil, fmt.Errorf("%w: %w", errCannotRun, err)
		}
	}
	args := []string{"-trial=faults-here", "-length=" + length.String()}
	p, err := startProcess(syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}, args...)
	if errors.Is(err, os.ErrPermission) { // an ordinary user may make one within a user namespace
		p, err = startProcess(syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWNET | syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}, args...)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: making a network namespace: %w", errCannotRun, err)
	}
	defer context.AfterFunc(ctx, func() { _ = p.Process.Kill() })()
	return nil, p.Wait() // it prints the figures
}

// setUpNetwork gives the coordinator its address.
func setUpNetwork() error {
	own, _ := os.Readlink("/proc/self/ns/net")
	if parents, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", os.Getppid())); own == parents {
		return errors.New("this trial changes its network, so it needs its own; use -trial faults")
	}
	return netfault.IP(0, "link set lo up", "address add "+coordinatorHost+"/32 dev lo")
}

// cable is the veth pair of the machine with this number.
type cable int

func (c cable) device() string { return fmt.Sprint("veth", int(c)) }

func (c cable) plugInto(pid int) error {
	subnet := fmt.Sprintf("10.%d.%d.", 1+c/256, c%256)
	return errors.Join(
		netfault.IP(0, fmt.Sprintf("link add %s type veth peer name eth0 netns %d", c.device(), pid),
			"address add "+subnet+"1/24 dev "+c.device(), "link set "+c.device()+" up"),
		netfault.IP(pid, "address add "+subnet+"2/24 dev eth0", "link set eth0 up", "route add default via "+subnet+"1"))
}

// cut has packets vanish both ways. Neither process is told.
func (c cable) cut() error  { return netfault.IP(0, "link set "+c.device()+" down") }
func (c cable) mend() error { return netfault.IP(0, "link set "+c.device()+" up") }
