package footprint

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

func TestSeparateDistancesAreThoseOfThePoints(t *testing.T) {
	const n = 7
	r, judged := rand.New(rand.NewPCG(5, 6)), 0
	layout := &Layout{ElemSize: 8, Rank: 2, Len: Shape{n, n}, Stride: Shape{n, 1}}
	subscript := func(axis int) *abi.Expr {
		from := r.IntN(7) - 2
		offsets := &abi.Expr{Op: abi.Between, X: num(from), Y: num(from + r.IntN(3))}
		return []*abi.Expr{offsets, bin(abi.Add, idx(axis), offsets), idx(axis), idx(1 - axis)}[r.IntN(4)]
	}
	share := func(x, y *abi.Expr, p, q [2]int) bool {
		ys := values(y, q)
		for v := range values(x, p) {
			if ys[v] && v >= 0 && v < n {
				return true
			}
		}
		return false
	}
	for trial := range 1000 {
		box := Box{Rank: 2, Lo: PerAxis{r.IntN(5) - 1, r.IntN(4)}}
		box.Hi = PerAxis{box.Lo[0] + 1 + r.IntN(4), box.Lo[1] + 1 + r.IntN(4)}
		x, y := evaluate(box, subscript(0), subscript(1)), evaluate(box, subscript(0), subscript(1))
		met := map[[2]int]bool{}
		eachPoint(box, func(p [2]int) {
			eachPoint(box, func(q [2]int) {
				if share(x.Index[0], y.Index[0], p, q) && share(x.Index[1], y.Index[1], p, q) {
					met[[2]int{q[0] - p[0], q[1] - p[1]}] = true
				}
			})
		})
		known, ok := separateDistances(&box, x, y, layout)
		if ok {
			judged++
		}
		searched := searchedMeeting(&box, x, y, layout, layout)
		for i := range 9 * 9 {
			at := [2]int{i/9 - 4, i%9 - 4}
			d := distances{{at[0], at[0]}, {at[1], at[1]}}
			require.Equal(t, met[at], searched.possibleAt(d), "trial %d, searched at %v", trial, at)
			require.True(t, !ok || met[at] == known.meets(d, box.Rank), "trial %d at %v", trial, at)
		}
	}
	assert.Greater(t, judged, 300)
}
