//go:build unix

package monitor_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/param"
)

const asProgram = "TROIKA_TEST_MONITORED"

// TestAsAProgram is the process that the next test watches. It steps until its input ends or it is
// interrupted, runs one more loop, and exits at once.
func TestAsAProgram(t *testing.T) {
	if os.Getenv(asProgram) == "" {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	rt := openCPU(t)
	url, err := monitor.Serve(ctx, rt, ":0")
	require.NoError(t, err)
	fmt.Println(url)
	steps, enough := context.WithCancel(ctx)
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); enough() }()
	loop, wait := hybrid.NewFor(rt, "main"), hybrid.Do(func() error { time.Sleep(5 * time.Millisecond); return nil })
	loop.Tune(param.Int("batch", 1, 100, 1))
	for steps.Err() == nil {
		require.NoError(t, loop.Run(context.Background(), wait))
	}
	require.NoError(t, hybrid.NewFor(rt, "last").Repeat(context.Background(), 3, wait))
	stop()
	require.NoError(t, rt.Close())
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
}

func TestPageFollowsAProgramToItsEnd(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	start := func() (*os.Process, io.Closer) {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAsAProgram$")
		cmd.Env = append(os.Environ(), asProgram+"=1", "TMPDIR="+t.TempDir())
		input, err := cmd.StdinPipe()
		require.NoError(t, err)
		output, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // it ends by a signal
		url, err := bufio.NewReader(output).ReadString('\n')
		require.NoError(t, err)
		b.do(chromedp.Navigate(strings.TrimSpace(url)))
		b.shows("#step-chart", "ms")
		return cmd.Process, input
	}
	endsAs := func(status, notice string) {
		t.Helper()
		b.shows("#status", status)
		b.shows("#notice", notice)
		assert.Zero(t, evaluate[int](b, `document.querySelectorAll(":is(nav, .tuner) :is(button, input):enabled").length`))
	}

	process, input := start()
	// The page's own clock gives the time from its last answer, which was before the freeze.
	b.do(chromedp.Evaluate[chromedp.Void](`new MutationObserver(() => {
		window.delay ??= performance.now() - performance.getEntriesByType("resource").findLast(r => r.name.includes("api/view")).responseEnd;
	}).observe(document.querySelector("#status"), { childList: true })`))
	require.NoError(t, process.Signal(syscall.SIGSTOP))
	b.shows("#status", "not answering")
	t.Logf("the page said so after %.0f ms", evaluate[float64](b, "delay"))
	assert.Less(t, evaluate[float64](b, "delay"), 10_000.0, "it does not wait for its request to time out")
	b.checkLooks()
	require.NoError(t, process.Signal(syscall.SIGCONT))
	b.shows("#status", "live")
	require.NoError(t, input.Close())
	endsAs("finished", "final figures")
	b.shows("#loops", "3 steps in")
	b.checkLooks()
	b.do(chromedp.Click(".loop[aria-pressed=false]")) // with no program to ask
	b.shows("#calls", "last")
	assert.Equal(t, "finished", b.text("#status"))

	process, _ = start()
	require.NoError(t, process.Signal(os.Interrupt))
	endsAs("stopped", "final figures")
	b.shows("#loops", "3 steps in")

	process, _ = start()
	require.NoError(t, process.Kill())
	endsAs("stopped", "has exited")
}
