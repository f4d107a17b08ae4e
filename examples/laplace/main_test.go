package main

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func Example() {
	demotest.Show("-n 16")
	// Output:
	// residual 9.14e-05
	// 300 steps of 2744 cells
	// checksum 86f04088e3b88952
	// picture 16 × 16
}

func TestStopsAtToleranceOrSteps(t *testing.T) {
	residual := func(out string) float64 {
		r, err := strconv.ParseFloat(demotest.Field(t, out, `residual (\S+)`), 64)
		require.NoError(t, err)
		return r
	}
	out := demotest.Run(t, "-n", "16", "-tol", "1e-6")
	require.Less(t, residual(out), 1e-6)
	steps, err := strconv.Atoi(demotest.Field(t, out, `(\d+) steps`))
	require.NoError(t, err)
	require.Greater(t, residual(demotest.Run(t, "-n", "16", "-steps", strconv.Itoa(steps-100))), 1e-6)
	require.Contains(t, demotest.Run(t, "-n", "4", "-steps", "1234"), "1234 steps")
}

func TestBadTolerance(t *testing.T) {
	demotest.Refuses(t, "above 0", "-tol", "0")
	demotest.Refuses(t, "above 0", "-tol", "NaN")
	demotest.Refuses(t, "choose a larger -tol", "-n", "12", "-tol", "1e-300")
}

func TestResumedRunStopsWhereAWholeOneDoes(t *testing.T) {
	const checksum = `checksum (\w+)`
	dir, want := t.TempDir(), demotest.Field(t, demotest.Run(t, "-n", "16"), checksum)
	demotest.Run(t, "-n", "16", "-steps", "130", "-checkpoint", dir)
	for range 2 { // the second time it has converged already
		require.Equal(t, want, demotest.Field(t, demotest.Run(t, "-n", "16", "-checkpoint", dir), checksum))
	}
}

func TestReleasedCheckpointResumes(t *testing.T) {
	demotest.ResumesRelease(t, "2ffe277b021e2932", "-n", "5")
}
