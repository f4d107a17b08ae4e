package vcycle

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// solve requires each cycle to cut the residual tenfold, whatever the size.
func solve(t *testing.T, rt *hybrid.Runtime, n, cycles int) []float64 {
	g, err := New(t.Context(), rt, n)
	require.NoError(t, err)
	require.NoError(t, g.Advance(t.Context(), cycles))
	residual, err := g.Residual(t.Context())
	require.NoError(t, err)
	require.Less(t, residual, 5*math.Pi*math.Pi*math.Pow(0.1, float64(cycles)))
	u, err := demo.Values(g.U)
	require.NoError(t, err)
	return u
}

func TestSecondOrder(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	worst := func(n int) (gap float64) {
		h := math.Pi / float64(n-1)
		for i, v := range solve(t, rt, n, 8) {
			gap = max(gap, math.Abs(v-math.Sin(h*float64(i/n))*math.Sin(2*h*float64(i%n))))
		}
		return gap
	}
	require.InDelta(t, 16, math.Sqrt(worst(33)/worst(513)), 0.1)

	_, err := New(t.Context(), rt, 100)
	require.ErrorContains(t, err, "a power of two plus one")
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "056f9bfb694bdf3e", func(t *testing.T, rt *hybrid.Runtime) []float64 { return solve(t, rt, 33, 2) })
}
