package plate

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A sine mode decays exponentially. Halving the spacing quarters the time step,
// so the error falls fourfold.
func TestSecondOrder(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	worst := func(intervals int) float64 {
		n, h := intervals+1, 1/float64(intervals)
		exact := func(i int, time float64) float64 {
			y, x := float64(i/n)*h, float64(i%n)*h
			return 20 + math.Exp(-5*math.Pi*math.Pi*time)*math.Sin(math.Pi*y)*math.Sin(2*math.Pi*x)
		}
		start := make([]float64, n*n)
		for i := range start {
			start[i] = exact(i, 0)
		}
		p, err := New(t.Context(), rt, n)
		require.NoError(t, err)
		require.NoError(t, p.U.Write(start))
		steps := intervals * intervals / 8
		require.NoError(t, p.Advance(t.Context(), steps))
		u, err := p.Finish()
		require.NoError(t, err)
		worst := 0.0
		for i, v := range u {
			worst = max(worst, math.Abs(v-exact(i, float64(steps)*K*h*h)))
		}
		return worst
	}
	coarse, middle, fine := worst(16), worst(32), worst(64)
	require.InDelta(t, 2, math.Log2(coarse/middle), 0.05)
	require.InDelta(t, 2, math.Log2(middle/fine), 0.05)
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "981354687fa4d02c", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		p, err := New(t.Context(), rt, 101)
		require.NoError(t, err)
		require.NoError(t, p.Advance(t.Context(), 25))
		u, err := p.Finish()
		require.NoError(t, err)
		return u
	})
}
