package hybrid_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/lattice"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// openInBlocks returns a runtime whose tiles are cut into the narrowest blocks.
func openInBlocks(t *testing.T) *hybrid.Runtime {
	shrink(t)
	t.Setenv("TROIKA_PARAMS", "tile_steps=4,tile_rows=8,block_kib=16")
	return open(t, "cpu")
}

// Short rows that follow each other in memory run as one, which no block may cut.
func TestBlocksBesideShortRows(t *testing.T) {
	const ny, nx, short, steps = 64, 900, 3, 8
	rt, by := openInBlocks(t), 1.0
	u, next, narrow := zeros[float64](t, rt, ny, nx), zeros[float64](t, rt, ny, nx), zeros[float64](t, rt, ny, short)
	require.NoError(t, hybrid.NewFor(rt, "narrow").Repeat(t.Context(), steps,
		k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), next, u, 0.2), k.NudgeOver(hybrid.Range2(0, ny, 0, short), narrow, &by), hybrid.Swap(u, next)))
	for i, got := range read(t, narrow) {
		require.Equal(t, 0.5*steps, got, i)
	}
}

func TestBlocksAlongAFourthAxis(t *testing.T) {
	const ny, nx, watched, steps = 64, 900, 20, 8
	rt, now, spare := openInBlocks(t), noise[float64](1, ny*nx), make([]float64, ny*nx)
	shape, want := []int{2, 1, watched, nx}, make([]float64, 2*watched*nx)
	u, next, sums := from(t, rt, now, ny, nx), zeros[float64](t, rt, ny, nx), zeros[float64](t, rt, shape...)
	require.NoError(t, hybrid.NewFor(rt, "watch").Repeat(t.Context(), steps,
		k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), next, u, 0.2), lattice.WatchOver(inside(shape, 0).box(), sums, next), hybrid.Swap(u, next)))
	for range steps {
		to, from, all := rowsOf(spare, nx), rowsOf(now, nx), gridOf(want, shape)
		for i := range (ny - 2) * (nx - 2) {
			k.Heat(1+i/(nx-2), 1+i%(nx-2), to, from, 0.2)
		}
		inside(shape, 0).each(func(t, z, y, x int) { lattice.Watch(t, z, y, x, all, to) })
		now, spare = spare, now
	}
	same(t, want, read(t, sums))
}

// The rows are short too, so that they run as one.
func TestAFaultInABlockNamesItsIndex(t *testing.T) {
	rt, shape := openInBlocks(t), []int{16, 64, 16, 4}
	at := make([]float64, 16*64*16*4)
	gridOf(at, shape)[11][2][9][1] = 77
	call := lattice.LookOver(inside(shape, 0).box(), zeros[float64](t, rt, shape...), from(t, rt, at, shape...), zeros[float64](t, rt, 5))
	err := hybrid.NewFor(rt, "look").Repeat(t.Context(), 8, call, call)
	require.ErrorContains(t, err, "at point [11 2 9 1] the index is 77 and the length is 5")
}
