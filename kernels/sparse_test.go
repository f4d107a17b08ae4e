package kernels_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

// pattern lists the columns of each row. Those outside the matrix are left out.
func pattern(rows, columns int, of func(row int) []int) (start, column []int32) {
	start, column = []int32{1}, []int32{-1} // the entries need not start at 0
	for row := range rows {
		for _, c := range of(row) {
			if 0 <= c && c < columns {
				column = append(column, int32(c))
			}
		}
		start = append(start, int32(len(column)))
	}
	return start, column
}

func checkSparse[T kernels.Float](t *testing.T, rt *hybrid.Runtime) {
	const rows, columns = 1003, 990
	rng := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		banded bool
		of     func(int) []int
	}{
		"stencil":             {true, func(i int) []int { return []int{i - 30, i - 1, i, i + 1, i + 30} }},
		"unsorted, with gaps": {true, func(i int) []int { return []int{i + 7, i - 2, i - 2, i, i + 1, i + 3, i + 9}[:4+i%4] }},
		"scattered":           {false, func(i int) []int { return rng.Perm(columns)[:i%9] }},
		"empty":               {false, func(int) []int { return nil }},
	} {
		start, column := pattern(rows, columns, c.of)
		value, x, want := normals[T](1, len(column)), normals[T](2, columns), make([]T, rows)
		x[500] = T(math.Inf(1)) // which a gap must not turn into NaN
		for i := range want {
			for k := start[i]; k < start[i+1]; k++ {
				value[k] = max(value[k], -value[k])
				want[i] += T(value[k] * x[column[k]]) //nolint:unconvert // it forbids fusing
			}
		}
		a, err := kernels.NewSparse(rt, columns, start, column, value)
		require.NoError(t, err, name)
		require.Equal(t, c.banded, a.Banded(), name)
		y := arrayOf(t, rt, normals[T](3, rows))
		require.NoError(t, runCalls(t, rt, a.Mul(y, arrayOf(t, rt, x))), name)
		require.Equal(t, want, contents(t, y), name)
		require.NoError(t, a.Close())
	}
}

func TestSparseHasTheBitsOfTheRowLoop(t *testing.T) {
	onEachSplit(t, checkSparse[float64])
	t.Run("float32", func(t *testing.T) { checkSparse[float32](t, openCPU(t)) })
}

func openCPU(t *testing.T) *hybrid.Runtime {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	t.Cleanup(func() { rt.Close() })
	return rt
}

func TestSparseMistakes(t *testing.T) {
	rt, value := openCPU(t), []float64{1, 2}
	for message, c := range map[string]struct{ start, column []int32 }{
		"start has 0 elements":  {nil, []int32{0, 1}},
		"column has 1 elements": {[]int32{0, 1}, []int32{0}},
		"start[0] is -1":        {[]int32{-1, 1}, []int32{0, 1}},
		"start[2] is 1":         {[]int32{0, 2, 1}, []int32{0, 1}},
		"start[1] is 3":         {[]int32{0, 3}, []int32{0, 1}},
		"column[1] is 2":        {[]int32{0, 1, 2}, []int32{0, 2}},
		"column[0] is -1":       {[]int32{0, 1, 2}, []int32{-1, 1}},
	} {
		_, err := kernels.NewSparse(rt, 2, c.start, c.column, value)
		require.ErrorIs(t, err, hybrid.ErrInvalid)
		require.ErrorContains(t, err, message)
	}
	a, err := kernels.NewSparse(rt, 2, []int32{0, 1, 2}, []int32{1, 0}, value)
	require.NoError(t, err)
	x, y := arrayOf(t, rt, value), arrayOf(t, rt, value)
	require.ErrorContains(t, runCalls(t, rt, a.Mul(arrayOf(t, rt, value[:1]), x)), "y has 1 elements")
	require.ErrorIs(t, runCalls(t, rt, a.Mul(y, nil)), hybrid.ErrInvalid)
	require.ErrorIs(t, runCalls(t, rt, new(kernels.Sparse[float64]).Mul(y, x)), hybrid.ErrInvalid)
	require.ErrorIs(t, runCalls(t, rt, a.Mul(x, x)), hybrid.ErrOverlap)
	require.NoError(t, a.Close())
	require.ErrorIs(t, runCalls(t, rt, a.Mul(y, x)), hybrid.ErrClosed)
}
