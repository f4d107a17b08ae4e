package hybrid_test

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// In some calls the totals are also read as terms, through the same array or another over its memory.
func TestTotalsAlongAnAxisGiveThePlainLoopsBits(t *testing.T) {
	const side = 80
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range trials(200) {
		runtime.GOMAXPROCS(1 + seed%3)
		r, rt := rand.New(rand.NewPCG(uint64(seed), 43)), open(t, "cpu")
		n := nest{rank: 2 + seed%2, colour: max(r.IntN(12)-10, -1)}
		for axis := range n.rank {
			n.lo[axis], n.reversed[axis] = r.IntN(4), r.IntN(3) == 0
			n.hi[axis] = n.lo[axis] + 1 + r.IntN([]int{side - 4, 20, side - 4}[axis])
		}
		want, got, terms := noise[float64](1, side*side), noise[float64](1, side*side), noise[float64](2, side*side)
		totals, u, rows, termRows := wrap(t, rt, got, side, side), from(t, rt, terms, side, side), rowsOf(want, side), rowsOf(terms, side)
		switch r.IntN(8) {
		case 0:
			u, termRows = totals, rows
		case 1:
			u, termRows = wrap(t, rt, got, side, side), rows
		}
		column := r.IntN(20)
		call := k.RowTotalOver(boxOf(nest{reversed: [3]bool{n.reversed[0], n.reversed[1]}, colour: n.colour}, hybrid.Range2(n.lo[0], n.hi[0], n.lo[1], n.hi[1])), totals, u, column)
		point := func(i [3]int) { k.RowTotal(i[0], i[1], rows, termRows, column) }
		if n.rank == 3 {
			call = k.ProductOver(boxOf(n, hybrid.Range3(n.lo[0], n.hi[0], n.lo[1], n.hi[1], n.lo[2], n.hi[2])), totals, u, from(t, rt, terms, side, side))
			b := rowsOf(terms, side)
			point = func(i [3]int) { k.Product(i[0], i[1], i[2], rows, termRows, b) }
		}
		n.each(point)
		require.NoError(t, hybrid.NewFor(rt, "totals").Run(t.Context(), call))
		require.NoError(t, differ("the totals", want, got), "seed %d: %+v", seed, n)
		require.NoError(t, rt.Close())
	}
}
