package demotest

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

// FusedLaunches checks that solve, on the CUDA stand-in with so many fused steps, gives
// the CPU's bits and comes to launch each entry point as often as want says.
func FusedLaunches(t *testing.T, steps int, want map[string]int, solve func(rt *hybrid.Runtime) []float64) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	checksum := demo.Checksum(solve(Open(t, "cpu")))
	standIn := cudatest.Use(t).Set(cudatest.Tracing, 1)
	t.Setenv("TROIKA_TUNE", "off")
	t.Setenv("TROIKA_PARAMS", fmt.Sprint("fused_steps=", steps))
	rt := Open(t, "cuda:0")

	// Fused programs compile in the background.
	const tries, pause = 600, 100 * time.Millisecond
	launches := map[string]int{}
	for try := 0; try < tries && !maps.Equal(launches, want); try++ {
		time.Sleep(pause)
		require.Equal(t, checksum, demo.Checksum(solve(rt)))
		clear(launches)
		for _, e := range standIn.Trace() {
			if e.Kind == cudatest.Launch {
				launches[e.Entry]++
			}
		}
	}
	require.Empty(t, rt.Report().Devices[1].Miscompiled)
	require.Equal(t, want, launches)
}
