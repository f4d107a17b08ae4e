//go:build mpi

package cluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/testsupport/mpirun"
	"github.com/troika/troika/internal/testsupport/testenv"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

const asRank = "TROIKA_TEST_AS_RANK"

func need(t *testing.T, m mpirun.MPI) {
	if err := m.Check(); err != nil {
		testenv.Missing(t, err.Error())
	}
}

// relaunch runs the calling test on so many ranks.
func relaunch(t *testing.T, m mpirun.MPI, ranks int) (string, error) {
	need(t, m)
	cmd := m.Command(t.Context(), time.Minute, ranks, os.Args[0], "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(cmd.Env, asRank+"=1")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func passOnRanks(t *testing.T, m mpirun.MPI, ranks int) {
	out, err := relaunch(t, m, ranks)
	require.NoError(t, err, out)
	require.Equal(t, ranks, strings.Count(out, "PASS"), out)
}

func openRank(t *testing.T) *hybrid.Runtime {
	rt, err := Open()
	require.NoError(t, err)
	t.Cleanup(func() { _ = rt.Close() })
	return rt
}

// kib reads a figure of this process's memory.
func kib(t *testing.T, name string) int {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	n, err := strconv.Atoi(regexp.MustCompile(name + `:\s*(\d+)`).FindStringSubmatch(string(status))[1])
	require.NoError(t, err)
	return n
}

func TestMPIRanks(t *testing.T) {
	if os.Getenv(asRank) == "" {
		passOnRanks(t, launcher, 3)
		return
	}
	cores := runtime.GOMAXPROCS(0)
	rt, ctx := openRank(t), t.Context()
	require.Equal(t, 3, rt.Ranks())
	if os.Getenv("GOMAXPROCS") == "" {
		require.Equal(t, max(cores/3, 1), runtime.GOMAXPROCS(0))
	}
	require.Panics(t, func() { _ = *(*int)(nil) }, "MPI has taken Go's signal handler")

	// No rank holds a whole array: not to fill it, run on it, or stream it.
	const n = 4096
	before := kib(t, "VmHWM")
	u, next := filled(t, rt, func(i int) float64 { return float64(i % 7) }, n, n), filled(t, rt, func(int) float64 { return 0 }, n, n)
	var sum float64
	loop, all := hybrid.NewFor(rt, "torus"), hybrid.Range2(0, n, 0, n)
	require.NoError(t, loop.Run(ctx, k.TorusOver(all, next, u), k.TorusOver(all, u, next), k.TotalOver(all, u, &sum)))
	require.Equal(t, float64(n*n/7*21), sum)
	require.NoError(t, u.Encode(io.Discard))
	require.Less(t, kib(t, "VmHWM")-before, 2*8*n*n>>10/2)

	// An allocation fails on one rank.
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &limit))
	if rt.Rank() == 1 {
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: uint64(kib(t, "VmSize"))<<10 + 512<<20, Max: limit.Max}))
	}
	_, err := hybrid.NewArray[byte](rt, 1<<30)
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &limit))
	require.ErrorIs(t, err, device.ErrNoMemory)
	require.ErrorContains(t, err, "rank 1")

	// A kernel faults on one rank.
	at := filled(t, rt, func(i int) int { return i + 1 }, 99)
	require.ErrorIs(t, loop.Run(ctx, k.GatherOver(hybrid.Range1(0, 99), filled(t, rt, func(int) int { return 0 }, 99), at, at)), hybrid.ErrFault)

	// Ctrl-C reaches one rank.
	interruptible, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	if rt.Rank() == 2 {
		time.AfterFunc(50*time.Millisecond, func() { _ = unix.Kill(os.Getpid(), unix.SIGINT) })
	}
	require.ErrorIs(t, loop.Repeat(interruptible, 1<<40, k.TorusOver(all, next, u), hybrid.Swap(u, next)), context.Canceled)

	accumulateOnRanks(t, rt)
	interruptLastRank(t, rt)
	sumOnRanks(t, rt)

	// A second runtime has messages of its own, and its ranks fall out of step.
	second := openRank(t)
	const wide = 1 << 19 // its halos lie outside the heap, and are let go while MPI runs on
	a, b := filled(t, second, func(int) float64 { return 1 }, 6, wide), filled(t, second, func(int) float64 { return 0 }, 6, wide)
	rows := hybrid.Range2(0, 6, 0, wide)
	require.NoError(t, hybrid.NewFor(second, "torus").Run(ctx, k.TorusOver(rows, b, a), k.TotalOver(rows, b, &sum)))
	require.EqualValues(t, 6*wide, sum)
	if rt.Rank() == 0 {
		err = second.Close()
	} else {
		_, err = hybrid.NewArray[int](second, 5)
	}
	require.ErrorIs(t, err, hybrid.ErrMismatch)
	require.NoError(t, second.Close())
	require.NoError(t, rt.Close())
	require.Panics(t, func() { _ = *(*int)(nil) }, "MPI_Finalize has removed Go's signal handler")
	_, err = Open()
	require.ErrorContains(t, err, "cannot start again")
}

// The terms are whole numbers, so plain Go has the exact sums. Those for the larger arrays are listed.
func accumulateOnRanks(t *testing.T, rt *hybrid.Runtime) {
	const points = 90
	for _, n := range []int{7, 3000} {
		keys := filled(t, rt, func(i int) int { return i % 30 * 101 % n }, points)
		values := filled(t, rt, func(i int) float64 { return float64(i*i%17 - 8) }, points)
		cells, last := filled(t, rt, func(int) k.Cell { return k.Cell{} }, n), filled(t, rt, func(int) uint64 { return 0 }, n)
		require.NoError(t, hybrid.NewFor(rt, "census").Repeat(t.Context(), 2, k.CensusOver(hybrid.Range1(0, points), cells, last, keys, values)))
		wantCells, wantLast, allKeys, allValues := make([]k.Cell, n), make([]uint64, n), contents(t, keys), contents(t, values)
		for i := range 2 * points {
			k.Census(i%points, wantCells, wantLast, allKeys, allValues)
		}
		require.Equal(t, wantCells, contents(t, cells))
		require.Equal(t, wantLast, contents(t, last))
	}
}

func TestMPIRankThatDiesEndsTheJob(t *testing.T) {
	if os.Getenv(asRank) == "" {
		out, err := relaunch(t, launcher, 2)
		var exit *exec.ExitError
		require.ErrorAs(t, err, &exit, out)
		require.NotContains(t, []int{124, 137}, exit.ExitCode(), "it hung")
		return
	}
	rt := openRank(t)
	if rt.Rank() == 1 {
		os.Exit(3)
	}
	require.NoError(t, rt.Agree("what never happens", nil))
}

// Rank 1 gets a message that is too long, and leaves while rank 0 waits for it.
func TestMPIErrorOnOneRankEndsTheJob(t *testing.T) {
	if os.Getenv(asRank) == "" {
		out, err := relaunch(t, launcher, 2)
		var exit *exec.ExitError
		require.ErrorAs(t, err, &exit, out)
		require.NotContains(t, []int{124, 137}, exit.ExitCode(), "it hung")
		require.Contains(t, out, "rank 1 has left")
		return
	}
	n, err := connect()
	require.NoError(t, err)
	if n.Rank() == 0 {
		require.NoError(t, comm.Send(n, 1, make([]byte, 16)))
		require.Error(t, comm.Receive(n, 1, make([]byte, 8)))
		return
	}
	pending := n.Exchange(nil, []comm.Message{{Peer: 0, Data: make([]byte, 8)}, {Peer: 0, Data: make([]byte, 8)}})
	require.ErrorContains(t, pending(), "truncated")
	require.ErrorContains(t, comm.Send(n, 0, make([]byte, 8)), "truncated")
	require.ErrorContains(t, n.Close(), "truncated")
	fmt.Println("rank 1 has left")
	os.Exit(1)
}

// One rank must be able to serve an open network while it waits for the other to join a new one.
func TestMPIJoiningDoesNotHoldUpOtherNetworks(t *testing.T) {
	if os.Getenv(asRank) == "" {
		passOnRanks(t, launcher, 2)
		return
	}
	first, err := connect()
	require.NoError(t, err)
	got := make(chan error, 1)
	if first.Rank() == 0 {
		time.AfterFunc(100*time.Millisecond, func() { got <- comm.Send(first, 1, []byte{7}) })
	} else {
		got <- comm.Receive(first, 0, make([]byte, 1))
	}
	second, err := connect()
	require.NoError(t, err)
	require.NoError(t, <-got)
	require.NoError(t, second.Close())
	require.NoError(t, first.Close())
}

// Each solver is built without MPI and with it. Then it is run whole on 1, 2, 3 and
// 7 ranks, and in legs that resume on other numbers of ranks.
func TestMPISolvers(t *testing.T) {
	need(t, launcher)
	const examples = "github.com/troika/troika/examples/"
	packages := []string{examples + "heat", examples + "laplace", examples + "euler", examples + "spectral"}
	with, without := t.TempDir(), t.TempDir()
	require.NoError(t, launcher.Build(t.Context(), with, packages...))
	built, err := exec.Command("go", append([]string{"build", "-o", without}, packages...)...).CombinedOutput()
	require.NoError(t, err, string(built))

	for name, args := range map[string]string{"heat": "-n 300", "laplace": "-n 5", "euler": "-case step -n 40", "spectral": "-n 32"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checksum := func(ranks, steps int, more ...string) string {
				args := slices.Concat(strings.Fields(args), []string{"-steps", fmt.Sprint(steps)}, more)
				cmd := launcher.Command(t.Context(), time.Minute, ranks, append([]string{filepath.Join(with, name)}, args...)...)
				if ranks == 0 {
					env := cmd.Env
					cmd = exec.CommandContext(t.Context(), filepath.Join(without, name), args...)
					cmd.Env = env
				}
				out, err := cmd.CombinedOutput()
				require.NoError(t, err, string(out))
				sums := regexp.MustCompile(`checksum \w+`).FindAllString(string(out), -1)
				require.Len(t, sums, 1, string(out))
				return sums[0]
			}
			dir := t.TempDir()
			pictures := []string{filepath.Join(dir, "a.png"), filepath.Join(dir, "b.png")}
			want := checksum(0, 40, "-png", pictures[0])
			if name == "heat" {
				out, err := launcher.Command(t.Context(), time.Minute, 2, filepath.Join(without, name)).CombinedOutput()
				require.Error(t, err)
				require.Contains(t, string(out), "build the program with -tags mpi")
			}
			for _, ranks := range []int{1, 2, 3, 7} {
				require.Equal(t, want, checksum(ranks, 40), "%d ranks", ranks)
			}
			checksum(3, 13, "-checkpoint", dir, "-every", "5")
			checksum(0, 20, "-checkpoint", dir)
			require.Equal(t, want, checksum(2, 40, "-checkpoint", dir, "-png", pictures[1]))
			a, _ := os.ReadFile(pictures[0])
			b, _ := os.ReadFile(pictures[1])
			require.True(t, len(a) > 0 && slices.Equal(a, b), "the pictures differ")
		})
	}
}

func TestMPIBadTimeoutIsRefused(t *testing.T) {
	for _, text := range []string{"60", "1s", "-5s", "0", "never"} {
		t.Setenv("TROIKA_CLUSTER_TIMEOUT", text)
		_, err := Open()
		require.ErrorContains(t, err, "give a duration of at least 2s")
	}
}

// Rank 1 is late by more than the timeout, which is no fault. Then it freezes.
func TestMPISilentRankEndsTheJob(t *testing.T) {
	if os.Getenv(asRank) == "" {
		t.Parallel()
		out, err := relaunch(t, launcher, 2)
		var exit *exec.ExitError
		require.ErrorAs(t, err, &exit, out)
		require.NotContains(t, []int{124, 137}, exit.ExitCode(), "it hung")
		require.Regexp(t, `after the wait: .*rank 1 on \S+ has not answered for 2s`, out)
		return
	}
	t.Setenv("TROIKA_CLUSTER_TIMEOUT", "2s")
	rt := openRank(t)
	if rt.Rank() == 1 {
		time.Sleep(3500 * time.Millisecond)
	}
	require.NoError(t, rt.Agree("a long wait", nil))
	if rt.Rank() == 1 {
		require.NoError(t, unix.Kill(os.Getpid(), unix.SIGSTOP))
		select {} // the signal may take a moment
	}
	fmt.Println("after the wait:", rt.Agree("what never happens", nil))
	require.Error(t, rt.Close())
	os.Exit(1)
}
