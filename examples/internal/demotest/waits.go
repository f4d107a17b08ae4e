package demotest

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

// Batches is how many WaitsOnce runs. The first is cut short to time a step, fused programs
// come later, and a batch must recur before it is recorded.
const Batches = 7

// WaitsOnce checks on the CUDA stand-in that a batch of steps is one graph, for which the
// host waits once, and that the result is the CPU's.
func WaitsOnce[T any](t *testing.T, batch int, start func(t *testing.T, rt *hybrid.Runtime) (demo.Solver, *hybrid.Array[T])) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	t.Setenv("TROIKA_TUNE", "off")
	standIn := cudatest.Use(t).Set(cudatest.Tracing, 1)
	solve := func(t *testing.T, devices string) (values []T, lastBatch map[cudatest.EventKind]int) {
		s, result := start(t, Open(t, devices))
		for range Batches {
			standIn.Trace()
			require.NoError(t, s.Advance(t.Context(), batch))
			synctest.Wait() // for programs that compile in the background
		}
		lastBatch = map[cudatest.EventKind]int{}
		for _, e := range standIn.Trace() {
			lastBatch[e.Kind]++
		}
		values, err := demo.Values(result)
		require.NoError(t, err)
		return values, lastBatch
	}
	synctest.Test(t, func(t *testing.T) { // where no step is so slow that it gets a round of its own
		want, _ := solve(t, "cpu")
		got, events := solve(t, "cuda:0")
		t.Log(events)
		require.Equal(t, want, got)
		require.Equal(t, 1, events[cudatest.Wait])
		require.Equal(t, 1, events[cudatest.Replay])
	})
}
