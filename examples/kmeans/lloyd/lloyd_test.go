package lloyd

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func fit(t *testing.T, rt *hybrid.Runtime, points []Point, k, steps int) ([]float64, float64) {
	m, err := New(rt, points, k)
	require.NoError(t, err)
	require.NoError(t, m.Advance(t.Context(), steps))
	centres, err := m.Coordinates()
	require.NoError(t, err)
	return centres, m.Inertia
}

// Both starting centres lie in one group, and each group has two points a unit
// either side of its mean.
func TestFindsTheMeans(t *testing.T) {
	centres, inertia := fit(t, demotest.Open(t, "cpu"), []Point{{-1, 3}, {1, 3}, {9, -1}, {9, 1}}, 2, 4)
	require.Equal(t, []float64{0, 3, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0}, centres)
	require.Equal(t, 4.0, inertia)
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "0f8a91d698fe200f", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		centres, inertia := fit(t, rt, Blobs(50003, 5), 5, 3)
		return append(centres, inertia)
	})
}

// The centres' kernel has a branch that follows the data, but too little work to delay a cancellation.
func TestStepsDoNotWaitForTheHost(t *testing.T) {
	demotest.WaitsOnce(t, 10, func(t *testing.T, rt *hybrid.Runtime) (demo.Solver, *hybrid.Array[Point]) {
		m, err := New(rt, Blobs(64, 3), 3)
		require.NoError(t, err)
		return m, m.Centres
	})
}
