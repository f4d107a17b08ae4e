package hybrid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/lattice"
)

// nest4 is a plain loop of four axes.
type nest4 struct {
	lo, hi   [4]int
	reversed [4]bool
	colour   int // -1 for both
}

// inside returns the loop that keeps a margin from the edges of a grid.
func inside(shape []int, margin int) (n nest4) {
	for axis, length := range shape {
		n.lo[axis], n.hi[axis], n.colour = margin, length-margin, -1
	}
	return n
}

func (n nest4) box() hybrid.Box4 {
	box := hybrid.Range4(n.lo[0], n.hi[0], n.lo[1], n.hi[1], n.lo[2], n.hi[2], n.lo[3], n.hi[3])
	for axis, reversed := range n.reversed {
		if reversed {
			box = box.Reverse(axis)
		}
	}
	if n.colour >= 0 {
		box = box.Checker(n.colour)
	}
	return box
}

func (n nest4) each(f func(t, z, y, x int)) {
	var i [4]int
	var loop func(axis int)
	loop = func(axis int) {
		for turn := range n.hi[axis] - n.lo[axis] {
			if i[axis] = n.lo[axis] + turn; n.reversed[axis] {
				i[axis] = n.hi[axis] - 1 - turn
			}
			if axis < 3 {
				loop(axis + 1)
			} else if n.colour < 0 || (i[0]+i[1]+i[2]+i[3])&1 == n.colour {
				f(i[0], i[1], i[2], i[3])
			}
		}
	}
	loop(0)
}

func gridOf(data []float64, shape []int) lattice.Grid {
	return rowsOf(rowsOf(rowsOf(data, shape[3]), shape[2]), shape[1])
}

func TestFourAxesInSteps(t *testing.T) {
	for _, params := range []string{"tile_steps=0", "tile_steps=4,tile_kib=16,exchange_steps=2"} {
		t.Setenv("TROIKA_PARAMS", params)
		everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
			for _, shape := range [][]int{{48, 14, 9, 37}, {3, 4, 50, 3}} {
				const steps = 9
				size := shape[0] * shape[1] * shape[2] * shape[3]
				want, spare, source := noise[float64](1, size), noise[float64](2, size), noise[float64](3, size)
				u, next, v := from(t, rt, want, shape...), from(t, rt, spare, shape...), from(t, rt, source, shape...)
				all, inner := inside(shape, 0), inside(shape, 1)
				inner.lo[0], inner.hi[0] = 0, shape[0]
				require.NoError(t, hybrid.NewFor(rt, "lattice").Repeat(t.Context(), steps,
					lattice.DiffuseOver(inner.box(), next, u), lattice.AddOver(all.box(), next, v), hybrid.Swap(next, u)))
				for range steps {
					to, now, added := gridOf(spare, shape), gridOf(want, shape), gridOf(source, shape)
					inner.each(func(t, z, y, x int) { lattice.Diffuse(t, z, y, x, to, now) })
					all.each(func(t, z, y, x int) { lattice.Add(t, z, y, x, to, added) })
					want, spare = spare, want
				}
				same(t, want, read(t, u), params, shape)
			}
		})
	}
}

func TestFourAxesAreProved(t *testing.T) {
	rt, shape := open(t, "cpu"), []int{4, 4, 4, 6}
	loop, u, next := hybrid.NewFor(rt, "lattice"), zeros[float64](t, rt, shape...), zeros[float64](t, rt, shape...)
	inner := inside(shape, 1)
	require.ErrorIs(t, loop.Run(t.Context(), lattice.DiffuseOver(hybrid.Range4(1, 2, 1, 2, 1, 2, 1, 3), u, u)), hybrid.ErrOverlap)
	require.NoError(t, loop.Run(t.Context(), lattice.DiffuseOver(inner.box().Checker(1), u, u)))
	require.NoError(t, loop.Run(t.Context(), lattice.DiffuseOver(hybrid.Range4(0, 9, 0, 9, 0, 9, 7, 7), next, u)))
	require.ErrorIs(t, loop.Run(t.Context(), lattice.DiffuseOver(inner.box().Reverse(4), next, u)), hybrid.ErrInvalid)
	require.NoError(t, loop.Run(t.Context(), lattice.DiffuseOver(inner.box(), next, u)))
	inner.hi[3]++
	err := loop.Run(t.Context(), lattice.DiffuseOver(inner.box(), next, u))
	require.ErrorIs(t, err, hybrid.ErrRange)
	require.ErrorContains(t, err, "on axis 3 of u")
}

func TestFourAxesInOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		r, loop := rand.New(rand.NewPCG(4, 4)), hybrid.NewFor(rt, "lattice")
		offset := func() lattice.Offset {
			step := func() int { return []int{0, 0, -1, 1}[r.IntN(4)] }
			return lattice.Offset{T: step(), Z: step(), Y: step(), X: step()}
		}
		for trial := range 30 {
			shape := []int{3 + r.IntN(12), 3 + r.IntN(8), 3 + r.IntN(8), 3 + r.IntN(60)}
			n, a, b := inside(shape, 1), offset(), offset()
			if trial%5 == 4 {
				n.colour = r.IntN(2)
			}
			for axis := range n.reversed {
				n.reversed[axis] = r.IntN(4) == 0
			}
			want, wantTrace := noise[float64](5, shape[0]*shape[1]*shape[2]*shape[3]), make([]float64, shape[0]*shape[2]*shape[3])
			u, trace := from(t, rt, want, shape...), zeros[float64](t, rt, shape[0], shape[2], shape[3])
			var sum, wantSum float64
			var count, wantCount int
			var peak hybrid.Extremum[float64]
			require.NoError(t, loop.Run(t.Context(), lattice.PullOver(n.box(), u, a, b), lattice.PullAndCountOver(n.box(), u, b, a, &sum, &count),
				lattice.TraceOver(n.box(), trace, u), lattice.PeakOver(n.box(), u, &peak)))

			grid, planes, wantPeak := gridOf(want, shape), rowsOf(rowsOf(wantTrace, shape[3]), shape[2]), hybrid.Extremum[float64]{Value: math.Inf(-1)}
			n.each(func(t, z, y, x int) { lattice.Pull(t, z, y, x, grid, a, b) })
			n.each(func(t, z, y, x int) {
				term, negative := lattice.PullAndCount(t, z, y, x, grid, b, a)
				wantSum, wantCount = wantSum+term, wantCount+negative
			})
			n.each(func(t, z, y, x int) {
				if lattice.Trace(t, z, y, x, planes, grid); grid[t][z][y][x] > wantPeak.Value {
					wantPeak = hybrid.Extremum[float64]{Value: grid[t][z][y][x], At: [4]int{t, z, y, x}}
				}
			})
			what := fmt.Sprintf("%+v, %+v, %+v", n, a, b)
			same(t, slices.Concat(want, wantTrace), slices.Concat(read(t, u), read(t, trace)), what)
			require.Equal(t, []any{wantSum, wantCount, wantPeak}, []any{sum, count, peak}, what)
		}
	})
}
