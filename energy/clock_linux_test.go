package energy_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/energy"
	"github.com/troika/troika/energy/internal/fakesys"
	"github.com/troika/troika/internal/testsupport/testenv"
)

const normal, lowered = "1000000-3000000", "1000000-1200000"

// needExec skips under an emulator that cannot start the test's own executable.
func needExec(t *testing.T) {
	if err := exec.Command(os.Args[0], "-test.list=^$").Run(); errors.Is(err, syscall.ENOEXEC) {
		t.Skip(err)
	}
}

func processor(t *testing.T) fakesys.Tree {
	needExec(t)
	sys := fakesys.New(t)
	sys.Policy(0, "0 1", 1000000, 3000000, "")
	return sys
}

// TestHolder is the program that the tests below end in various ways.
func TestHolder(t *testing.T) {
	root := os.Getenv("TEST_SYSFS")
	if root == "" {
		t.Skip("runs as a child of other tests")
	}
	clock, err := energy.HoldCPU(energy.WithSysfs(root))
	require.NoError(t, err)
	require.NoError(t, clock.Set(1200))
	fmt.Println("holding")
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(3)
}

func startHolder(t *testing.T, sys fakesys.Tree) (*exec.Cmd, io.Closer) {
	cmd := exec.Command(os.Args[0], "-test.run=^TestHolder$")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "TEST_SYSFS="+sys.Root), &syscall.SysProcAttr{Setpgid: true}
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	require.Equal(t, "holding\n", line)
	require.Equal(t, lowered, sys.Limits(0))
	return cmd, in
}

// watcherOf returns the only child of a holder.
func watcherOf(t *testing.T, holder *exec.Cmd) int {
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", holder.Process.Pid))
	require.NoError(t, err)
	if lists == nil {
		testenv.Missing(t, "the kernel does not list a process's children")
	}
	children := ""
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		children += string(data)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(children))
	require.NoError(t, err)
	return pid
}

func eventually(t *testing.T, f func() bool) {
	t.Helper()
	require.Eventually(t, f, 30*time.Second, 5*time.Millisecond)
}

func TestTheClockComesBackHoweverTheProgramEnds(t *testing.T) {
	for _, how := range []syscall.Signal{0, syscall.SIGTERM, syscall.SIGKILL} {
		sys := processor(t)
		holder, in := startHolder(t, sys)
		_, err := energy.HoldCPU(energy.WithSysfs(sys.Root))
		require.ErrorIs(t, err, energy.ErrHeld)
		_, err = energy.Restore()
		require.ErrorIs(t, err, energy.ErrHeld)
		require.Equal(t, lowered, sys.Limits(0))

		if how == syscall.SIGTERM { // as a service manager does it
			require.NoError(t, syscall.Kill(watcherOf(t, holder), how))
		}
		if how == 0 {
			require.NoError(t, in.Close())
		} else {
			require.NoError(t, syscall.Kill(-holder.Process.Pid, how))
		}
		eventually(t, func() bool {
			left, _ := filepath.Glob(filepath.Join(os.Getenv("TROIKA_ENERGY_DIR"), "*.journal"))
			return left == nil
		})
		assert.Equal(t, normal, sys.Limits(0), how)
	}
}

func TestTheJournalIsTheLastResort(t *testing.T) {
	for name, recoverIt := range map[string]func(root string) error{
		"Restore": func(string) error {
			restored, err := energy.Restore()
			if err == nil {
				assert.Equal(t, []string{"cpu"}, restored)
			}
			return err
		},
		"the next holder": func(root string) error {
			clock, err := energy.HoldCPU(energy.WithSysfs(root))
			if err != nil {
				return err
			}
			return clock.Close()
		},
	} {
		sys := processor(t)
		holder, _ := startHolder(t, sys)
		require.NoError(t, syscall.Kill(watcherOf(t, holder), syscall.SIGKILL))
		require.NoError(t, holder.Process.Kill())
		require.Error(t, holder.Wait())
		require.Equal(t, lowered, sys.Limits(0))
		eventually(t, func() bool { return recoverIt(sys.Root) == nil })
		assert.Equal(t, normal, sys.Limits(0), name)
	}
}

func TestHoldAndClose(t *testing.T) {
	sys := processor(t)
	dir := os.Getenv("TROIKA_ENERGY_DIR")
	clock, err := energy.HoldCPU(energy.WithSysfs(sys.Root))
	require.NoError(t, err)
	assert.Equal(t, normal, sys.Limits(0))
	require.ErrorContains(t, clock.Set(3100), "from 800 to 3000 MHz")
	require.NoError(t, clock.Set(900))
	assert.Equal(t, "900000-900000", sys.Limits(0))
	require.NoError(t, clock.Close())
	require.NoError(t, clock.Close())
	require.ErrorContains(t, clock.Set(900), "closed")
	assert.Equal(t, normal, sys.Limits(0))
	restored, err := energy.Restore()
	require.NoError(t, err)
	assert.Empty(t, restored)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "cpu.journal"), []byte(`{"cpu":`), 0o600))
	_, err = energy.HoldCPU(energy.WithSysfs(sys.Root))
	require.ErrorContains(t, err, "cpu.journal is damaged")
	require.NoError(t, os.Chmod(dir, 0o777))
	_, err = energy.Restore()
	require.ErrorContains(t, err, "writable by no other")
}

func TestAThermalLimitIsNotTakenForTheUsers(t *testing.T) {
	sys := processor(t)
	sys.Policy(0, "0 1", 1000000, 2400000, "")
	for _, kind := range []string{"Processor", "cpufreq-cpu0"} {
		sys.Cooling(kind, 1)
		_, err := energy.HoldCPU(energy.WithSysfs(sys.Root))
		require.ErrorContains(t, err, "once it has cooled")
	}
	sys.Cooling("Fan", 1)
	clock, err := energy.HoldCPU(energy.WithSysfs(sys.Root))
	require.NoError(t, err)
	require.NoError(t, clock.Close())
	assert.Equal(t, "1000000-2400000", sys.Limits(0))
}
