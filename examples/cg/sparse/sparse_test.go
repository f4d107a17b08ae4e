package sparse

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func solve(t *testing.T, rt *hybrid.Runtime, a Matrix, b []float64, steps int) []float64 {
	s, err := New(t.Context(), rt, a, b)
	require.NoError(t, err)
	require.NoError(t, s.Advance(t.Context(), steps))
	x, err := demo.Values(s.X)
	require.NoError(t, err)
	return x
}

func TestSolves(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	a, b, err := Poisson(9)
	require.NoError(t, err)
	x := solve(t, rt, a, b, 1000) // it stops itself long before
	for i := range b {
		sum := 0.0
		for k := a.Start[i]; k < a.Start[i+1]; k++ {
			sum += a.Value[k] * x[a.Column[k]]
		}
		require.InDelta(t, b[i], sum, 1e-12)
	}

	a.Column[100] = int32(len(b))
	s, err := New(t.Context(), rt, a, b)
	require.NoError(t, err)
	err = s.Advance(t.Context(), 1)
	require.ErrorIs(t, err, hybrid.ErrFault)
	require.Regexp(t, `kernel multiply: cg.go:\d+: index out of range in p\[column\[k\]\]`, err.Error())
}

func TestSameBits(t *testing.T) {
	demotest.SameBits(t, "0c1a269a8e33c884", func(t *testing.T, rt *hybrid.Runtime) []float64 {
		a, b, err := Poisson(17)
		require.NoError(t, err)
		return solve(t, rt, a, b, 6)
	})
}
