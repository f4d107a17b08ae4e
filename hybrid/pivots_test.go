package hybrid_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Some calls have no pivot row, some have two, and some reach it through another array over the same memory.
func TestStepsCutAtPivotsGiveThePlainLoopsBits(t *testing.T) {
	const side = 64
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	ways := map[string]int{}
	for seed := range trials(200) {
		runtime.GOMAXPROCS(1 + seed%3)
		r := rand.New(rand.NewPCG(uint64(seed), 47))
		kind := r.IntN(8)
		rt := open(t, []string{"cpu", "cpu", "cpu", "cpu=1,sim=1"}[kind%4], &simdev.Device{})
		n := nest{rank: 3, colour: max(r.IntN(12)-10, -1)}
		for axis := range n.rank {
			n.lo[axis], n.reversed[axis] = margin+r.IntN(12), r.IntN(3) == 0
			n.hi[axis] = n.lo[axis] + 2 + r.IntN(side-20)
		}
		want, got := noise[float64](1, side*side), noise[float64](1, side*side)
		a, rows := wrap(t, rt, got, side, side), rowsOf(want, side)
		b, otherRows := a, rows
		switch other := noise[float64](2, side*side); kind {
		case 0:
			b = wrap(t, rt, got, side, side)
		case 1:
			b, otherRows = from(t, rt, other, side, side), rowsOf(other, side)
		}
		row, column := r.IntN(5)-2, r.IntN(5)-2
		corner := row + r.IntN(6)/5
		n.each(func(i [3]int) { k.Eliminate(i[0], i[1], i[2], rows, otherRows, row, column, corner) })

		name, box := fmt.Sprint("seed ", seed), boxOf(n, hybrid.Range3(n.lo[0], n.hi[0], n.lo[1], n.hi[1], n.lo[2], n.hi[2]))
		require.NoError(t, hybrid.NewFor(rt, name).Run(t.Context(), k.EliminateOver(box, a, b, row, column, corner)))
		require.NoError(t, differ("a", want, got), "%s: %+v", name, n)
		ways[rt.Report().Loop(name).Ordered[0].Way]++
		require.NoError(t, rt.Close())
	}
	assert.Positive(t, ways["pivots"])
	assert.Positive(t, ways["one core"])
}
