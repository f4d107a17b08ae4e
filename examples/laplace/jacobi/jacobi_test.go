package jacobi

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestSecondOrder(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	rms := func(intervals int) float64 {
		n, h := intervals+1, 1/float64(intervals)
		c, err := New(t.Context(), rt, n)
		require.NoError(t, err)
		require.NoError(t, c.Advance(t.Context(), 4*intervals*intervals))
		residual, err := c.Residual(t.Context())
		require.NoError(t, err)
		require.Less(t, residual, 1e-5)
		u, err := c.Finish()
		require.NoError(t, err)
		sum := 0.0
		for i, v := range u {
			miss := v - Potential(float64(i/n/n)*h, float64(i/n%n)*h, float64(i%n)*h)
			sum += miss * miss
		}
		return math.Sqrt(sum * h * h * h)
	}
	require.InDelta(t, 2, math.Log2(rms(12)/rms(24)), 0.1)
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "7d02c96205671cb5", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		c, err := New(t.Context(), rt, 23)
		require.NoError(t, err)
		require.NoError(t, c.Advance(t.Context(), 25))
		residual, err := c.Residual(t.Context())
		require.NoError(t, err)
		u, err := c.Finish()
		require.NoError(t, err)
		return append(u, residual)
	})
}
