package corpus

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	api "github.com/troika/troika/hybrid"
)

func open(t *testing.T) (*api.Runtime, func(api.Call) error) {
	t.Setenv("TROIKA_DEVICES", "cpu")
	t.Setenv("TROIKA_CACHE", t.TempDir())
	rt, err := api.Open()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Close()) })
	return rt, func(c api.Call) error { return api.NewFor(rt, "test").Run(t.Context(), c) }
}

func TestStructsOfSlices(t *testing.T) {
	rt, do := open(t)
	next, tally, dt := make([]float64, 4), make([]int, 2), 0.0
	f := FlowArrays{
		mesh: mesh{Spacing: 0.5, Weights: [3]float64{2, 3}}, Dt: &dt, Tally: wrapped(t, rt, tally),
		Next: wrapped(t, rt, next, 2, 2), U: wrapped(t, rt, []float64{1, 2, 3, 4}, 2, 2),
		sources: sourcesArrays{Heat: wrapped(t, rt, []float64{100, 200})},
	}
	scale := struct {
		By *api.Array[float64]
		N  uint8
	}{wrapped(t, rt, []float64{1, -1}), 10}
	call := fluxOver(api.Range2(0, 2, 0, 2), f, scale)
	dt = 2
	require.NoError(t, do(call))
	assert.Equal(t, []float64{1004.5, -987.5, 2012.5, -1975.5}, next)
	assert.Equal(t, []int{2, 2}, tally)

	var heat float64
	require.NoError(t, do(byPointerOver(api.Range1(0, 2), sourcesArrays{Heat: f.sources.Heat, On: true}, &heat)))
	assert.Equal(t, 300.0, heat)

	f.sources.Heat = nil
	assert.ErrorContains(t, do(fluxOver(api.Range2(0, 2, 0, 2), f, scale)), "array f.sources.Heat is nil")
}

func axpyOf[T ~float32 | ~float64 | complex128 | int8](t *testing.T, a T) []T {
	rt, do := open(t)
	y, sum := []T{1, 2}, T(0)
	require.NoError(t, do(axpyOver(api.Range1(0, 2), pairOfArrays[T]{wrapped(t, rt, y), wrapped(t, rt, []T{10, 20}), a}, &sum)))
	return append(y, sum)
}

func TestGenericKernels(t *testing.T) {
	assert.Equal(t, []float32{7, 13, 20}, axpyOf[float32](t, 0.5))
	assert.Equal(t, []metres{7, 13, 20}, axpyOf[metres](t, 0.5))
	assert.Equal(t, []complex128{2 + 10i, 3 + 20i, 5 + 30i}, axpyOf(t, 1i))
	assert.Equal(t, []int8{102, -53, 49}, axpyOf[int8](t, 10))

	rt, do := open(t)
	var most api.Extremum[int8]
	require.NoError(t, do(narrowedOver(api.Range1(0, 3), wrapped(t, rt, make([]int8, 3)), wrapped(t, rt, []int{5, 256 + 9, 200}), &most)))
	assert.Equal(t, api.Extremum[int8]{Value: 9, At: [4]int{1}}, most)

	err := do(greatestOver[string](api.Range1(0, 1), nil, nil))
	assert.ErrorIs(t, err, api.ErrInvalid)
	assert.ErrorContains(t, err, "kernel greatest has no code for the types of func(int, []string, []string)")
}

func TestScratchFaults(t *testing.T) {
	rt, do := open(t)
	try := func(count, n, parts int) error {
		return do(boundedOver(api.Range1(0, 1), wrapped(t, rt, []int{0}), wrapped(t, rt, []int{count}), n, parts))
	}
	assert.NoError(t, try(3, 6, 2))
	assert.NoError(t, try(0, 0, 1))
	assert.NoError(t, try(1, 2<<20, 1))
	assert.ErrorContains(t, try(4, 6, 2), "a kernel cannot grow a slice, and this one is full: append(list, i)")
	assert.ErrorContains(t, try(-1, 6, 2), `kernel bounded: drafts.go:184: panic: a count is "negative": 100%`)
	assert.ErrorContains(t, try(0, -6, 2), "length out of range in make([]int, 0, n/parts)")
	assert.ErrorContains(t, try(0, 6, 0), "division by zero")
	for _, n := range []int{2<<20 + 1, 1 << 62} {
		assert.ErrorIs(t, try(0, n, 1), api.ErrInvalid)
		assert.ErrorContains(t, try(0, n, 1), "over 16777216 bytes of scratch")
	}

	out := []int{0}
	for _, spare = range []int{1, 5000} {
		require.NoError(t, do(sparedOver(api.Range1(0, 1), wrapped(t, rt, out))))
		assert.Equal(t, spare+1, out[0])
	}
	spare = 1 << 22
	assert.ErrorIs(t, do(sparedOver(api.Range1(0, 1), wrapped(t, rt, out))), api.ErrInvalid)
	assert.ErrorContains(t, do(unreadOver(api.Range1(0, 1), wrapped(t, rt, out), 1<<62)), "cannot make so much scratch")
}

func TestCopyWithinOneMemory(t *testing.T) {
	rt, do := open(t)
	data := []int{1, 2, 3, 4}
	whole := wrapped(t, rt, data)
	require.NoError(t, do(shiftedOver(api.Range1(0, 1), whole, whole)))
	assert.Equal(t, []int{2, 3, 4, 4}, data)
	assert.ErrorIs(t, do(shiftedOver(api.Range1(0, 1), wrapped(t, rt, data[2:]), whole)), api.ErrOverlap)
}

func TestFaultsNameTheIndex(t *testing.T) {
	rt, do := open(t)
	try := func(at ...int) error {
		return do(pickedOver(api.Range1(0, len(at)), wrapped(t, rt, make([]int, len(at))), wrapped(t, rt, at), 7))
	}
	assert.NoError(t, try(0, 3))
	assert.ErrorContains(t, try(0, 1, 7), "in line[at[i]]: at point [2] the index is 7 and the length is 7")
	assert.ErrorContains(t, try(4, 1), "in prices[at[i]]: at point [0] the index is 4 and the length is 4")
}
