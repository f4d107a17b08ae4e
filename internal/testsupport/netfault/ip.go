package netfault

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// IP runs commands of Linux's ip in the network namespace of a process, or in this one's for 0.
func IP(pid int, commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	if pid != 0 {
		cmd = exec.Command("nsenter", "--net", "--target", strconv.Itoa(pid), "ip", "-batch", "-")
	}
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", commands, err, out)
	}
	return nil
}
