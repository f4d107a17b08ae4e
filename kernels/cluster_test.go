package kernels_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/kernels"
)

// After a loop, each rank has only its own rows of y.
func TestSpreadArraysOnACluster(t *testing.T) {
	input := normals[float64](1, 200_000)
	solve := func(options ...hybrid.Option) (sums, sorted []float64) {
		rt, err := hybrid.Open(append(options, hybrid.WithDevices("cpu"))...)
		require.NoError(t, err)
		defer rt.Close()
		x, y := arrayOf(t, rt, input), arrayOf(t, rt, input)
		require.NoError(t, runCalls(t, rt, kernels.Axpy(-3, x, y)))
		require.NoError(t, kernels.Scan(t.Context(), rt, x, y))
		require.NoError(t, kernels.SortArray(t.Context(), rt, y))
		require.NoError(t, runCalls(t, rt, kernels.Axpy(1, y, y)))
		return contents(t, x), contents(t, y)
	}
	sums, sorted := solve()
	require.True(t, slices.IsSorted(sorted))
	var wg sync.WaitGroup
	for _, network := range comm.Loopback(3) {
		wg.Go(func() {
			x, y := solve(engine.WithNetwork(network))
			assert.True(t, slices.Equal(sums, x), "the sums differ")
			assert.True(t, slices.Equal(sorted, y), "the sorted keys differ")
		})
	}
	wg.Wait()
}

// Ranks divide the bands of a product, and then the elements of its result.
func TestSparseOnACluster(t *testing.T) {
	const n = 200_003
	start, column := pattern(n, n, func(i int) []int { return []int{i - 500, i - 1, i, i + 1, i + 500} })
	value, input := normals[float64](1, len(column)), normals[float64](2, n)
	solve := func(options ...hybrid.Option) (_ []float64, dot float64) {
		rt, err := hybrid.Open(append(options, hybrid.WithDevices("cpu"))...)
		require.NoError(t, err)
		defer rt.Close()
		a, err := kernels.NewSparse(rt, n, start, column, value)
		require.NoError(t, err)
		x, y := arrayOf(t, rt, input), arrayOf(t, rt, input)
		require.NoError(t, hybrid.NewFor(rt, "power").Repeat(t.Context(), 5, a.Mul(y, x), kernels.Dot(x, y, &dot), kernels.Axpy(0.01, y, x)))
		return contents(t, x), dot
	}
	want, wantDot := solve()
	var wg sync.WaitGroup
	for _, network := range comm.Loopback(3) {
		wg.Go(func() {
			got, dot := solve(engine.WithNetwork(network))
			assert.True(t, slices.Equal(want, got), "the vectors differ")
			assert.Equal(t, wantDot, dot)
		})
	}
	wg.Wait()
}
