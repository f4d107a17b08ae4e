package sparse

import (
	"context"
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

	s, err := NewByRows(t.Context(), rt, a, b)
	require.NoError(t, err)
	require.NoError(t, s.Advance(t.Context(), 1000))
	byRows, err := demo.Values(s.X)
	require.NoError(t, err)
	require.Equal(t, x, byRows)

	a.Column[100] = int32(len(b))
	_, err = New(t.Context(), rt, a, b)
	require.ErrorContains(t, err, "column[100] is 729")
	s, err = NewByRows(t.Context(), rt, a, b)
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

func TestIterationsDoNotWaitForTheHost(t *testing.T) {
	demotest.WaitsOnce(t, maxBatch, func(t *testing.T, rt *hybrid.Runtime) (demo.Solver, *hybrid.Array[float64]) {
		a, b := line(2 * demotest.Batches * maxBatch)
		s, err := New(t.Context(), rt, a, b)
		require.NoError(t, err)
		return s, s.X
	})
}

// line returns the Laplacian of n points in a row, which takes n/2 iterations.
func line(n int) (a Matrix, b []float64) {
	a.Start = []int32{0}
	for i := range n {
		for j := max(i-1, 0); j < min(i+2, n); j++ {
			a.Column, a.Value = append(a.Column, int32(j)), append(a.Value, []float64{-1, 2, -1}[j-i+1])
		}
		a.Start, b = append(a.Start, int32(len(a.Value))), append(b, 1)
	}
	return a, b
}

// One iteration at a time stops as soon as it can. A residual may also be exactly 0.
func TestIterationsPastConvergenceChangeNothing(t *testing.T) {
	rt := demotest.Open(t, "cpu")
	for _, n := range []int{1, 2, 9} {
		a, b, err := Poisson(n)
		require.NoError(t, err)
		s, err := New(t.Context(), rt, a, b)
		require.NoError(t, err)
		for s.Residual() >= tolerance {
			require.NoError(t, s.Advance(t.Context(), 1))
		}
		x, err := demo.Values(s.X)
		require.NoError(t, err)
		require.Equal(t, x, solve(t, rt, a, b, 1000))
	}
}

func TestCancellation(t *testing.T) {
	a, b := line(9)
	s, err := New(t.Context(), demotest.Open(t, "cpu"), a, b)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.EqualError(t, s.Advance(ctx, 100), `hybrid: loop "cg" stopped after 0 of 100 steps: context canceled`)
	require.Equal(t, 1.0, s.Residual())
}
