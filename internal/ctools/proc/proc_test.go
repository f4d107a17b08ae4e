//go:build unix

package proc_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/ctools/proc"
)

// requireEnds starts a command that writes a line and then waits. After end, no process may still hold its output.
func requireEnds(t *testing.T, start func(stdout *os.File), end func()) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	start(w)
	out := bufio.NewReader(r)
	_, err = out.ReadString('\n')
	require.NoError(t, err)
	end()
	require.NoError(t, w.Close())
	_, err = io.ReadAll(out)
	require.NoError(t, err)
}

func TestCancellingEndsDescendants(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	requireEnds(t, func(stdout *os.File) {
		cmd := proc.Command(ctx, "sh", "-c", "sleep 100 & echo; wait")
		cmd.Stdout = stdout
		go func() { done <- proc.Run(cmd) }()
	}, func() {
		cancel()
		require.Error(t, <-done)
	})
}

func TestChildEndsWithAKilledParent(t *testing.T) {
	const role = "PROC_TEST_PARENT"
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a child of its parent's end")
	}
	if os.Getenv(role) != "" {
		cmd := proc.Command(t.Context(), "sh", "-c", "echo; exec sleep 100")
		cmd.Stdout = os.Stdout
		require.NoError(t, proc.Run(cmd))
		return
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	requireEnds(t, func(stdout *os.File) {
		parent.Stdout = stdout
		require.NoError(t, parent.Start())
	}, func() {
		require.NoError(t, parent.Process.Kill())
		require.Error(t, parent.Wait())
	})
}

func TestEndlessOutputIsRefused(t *testing.T) {
	_, err := proc.Tool{MaxOutput: 1000}.Output(t.Context(), "yes")
	require.ErrorIs(t, err, proc.ErrTooLong)
}
