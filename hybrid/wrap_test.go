package hybrid_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// editInEachDo adds 1 in a kernel and 10 in a Do, at each of some steps.
func editInEachDo(t *testing.T, rt *hybrid.Runtime) {
	const n, steps = 300, 5
	for _, wrapBoth := range []bool{false, true} {
		data, spare, want := make([]float64, n), make([]float64, n), 0.0
		u, next := wrap(t, rt, data), zeros[float64](t, rt, n)
		if wrapBoth {
			next = wrap(t, rt, spare)
		}
		edit := hybrid.Do(func() error {
			same(t, slices.Repeat([]float64{want + 1}, n), data)
			if wrapBoth {
				same(t, slices.Repeat([]float64{want}, n), spare)
			}
			for i := range data {
				data[i] += 10
			}
			want += 11
			return nil
		})
		for _, do := range []hybrid.Call{edit, edit.Using(hybrid.Out(data), hybrid.In(spare)), edit.Using(hybrid.Out(u), hybrid.In(next))} {
			require.NoError(t, hybrid.NewFor(rt, "edit").Repeat(t.Context(), steps, plusOne(next, u), hybrid.Swap(u, next), do))
			same(t, slices.Repeat([]float64{want}, n), data)
			same(t, slices.Repeat([]float64{want - 11}, n), read(t, next))
		}
	}
}

func TestADoSeesAndEditsWrappedSlices(t *testing.T) {
	everywhere(t, editInEachDo)
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) { editInEachDo(t, rt) })
}

func TestADoInATaskSeesWrappedSlices(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		data, q := make([]float64, 9), newQueue(t, rt)
		u, next := wrap(t, rt, data), zeros[float64](t, rt, 9)
		double := hybrid.Do(func() error { data[4] *= 2; return nil })
		q.timed(func() {
			q.add(plusOne(next, u), hybrid.Swap(u, next), double, plusOne(next, u), hybrid.Swap(u, next))
			q.add(double)
		})
		assert.Equal(t, []float64{2, 2, 2, 2, 6, 2, 2, 2, 2}, data)
	})
}

func TestUsingLeavesOtherSlicesOnTheDevice(t *testing.T) {
	const n, steps = 1000, 20
	rt, data, counted := open(t, "sim", &simdev.Device{}), make([]float64, n), 0
	u := wrap(t, rt, data)
	count := hybrid.Do(func() error { counted++; return nil }).Using(hybrid.Out(&counted))
	require.NoError(t, hybrid.NewFor(rt, "count").Repeat(t.Context(), steps, k.ShiftOver(hybrid.Range1(0, n), u, u, 0), count))
	same(t, slices.Repeat([]float64{steps}, n), data)
	assert.Equal(t, int64(8*n), rt.Report().Devices[1].Downloaded)
}

// Enough blocks to be sorted rather than compared pair by pair.
func TestOverlapAmongManyWrappedBlocks(t *testing.T) {
	const side, block = 40, 5
	rt := open(t, "cpu")
	matrix, box := make([]float64, side*side), hybrid.Range2(0, block, 0, block)
	at := func(y, x int) *hybrid.Array[float64] {
		a, err := hybrid.WrapStrided(rt, matrix[y*side+x:], []int{block, block}, []int{side, 1})
		require.NoError(t, err)
		return a
	}
	var swaps []hybrid.Call
	for y := 0; y < side; y += block {
		for x := 0; x < side; x += block {
			swaps = append(swaps, hybrid.Swap(at(y, x), zeros[float64](t, rt, block, block)))
		}
	}
	loop := hybrid.NewFor(rt, "blocks")
	require.NoError(t, loop.Run(t.Context(), swaps...))
	for y := 0; y <= side-block; y += 7 {
		for x := 0; x <= side-block; x++ {
			chain := append(slices.Clip(swaps), k.TotalOver(box, at(y, x), new(float64)))
			require.ErrorIs(t, loop.Run(t.Context(), chain...), hybrid.ErrOverlap, "a block at %d, %d", y, x)
		}
	}
}
