package footprint

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

// spread is t/h*gap + t%h.
func spread(t *abi.Expr, h, gap int) *abi.Expr {
	return bin(abi.Add, times(bin(abi.Div, t, num(h)), gap), bin(abi.Mod, t, num(h)))
}

func TestButterfliesAreDistinct(t *testing.T) {
	const n = 1 << 30
	box, layout := Box{Rank: 2, Hi: PerAxis{5, n / 4}}, &Layout{ElemSize: 1, Rank: 1, Len: Shape{5 * n}, Stride: Shape{1}}
	collide := func(x, y *abi.Expr) bool {
		row := times(idx(0), n)
		return Collide(&box, evaluate(box, bin(abi.Add, row, x)), evaluate(box, bin(abi.Add, row, y)), layout, layout)
	}
	for _, h := range []int{1, 2, 3, 8, 1000, 1 << 14, 1 << 26} {
		for radix := 2; radix <= 3; radix++ {
			i := spread(idx(1), h, radix*h)
			for leg := range radix {
				assert.False(t, collide(i, plus(i, leg*h)), "h %d, leg %d of %d", h, leg, radix)
			}
			legs := bin(abi.Add, i, times(&abi.Expr{Op: abi.Between, N: 1, X: num(0), Y: num(radix - 1)}, h))
			assert.False(t, collide(legs, legs), "h %d, a loop over %d legs", h, radix)
			assert.True(t, collide(i, plus(i, radix*h)), "h %d, the next group", h)
			assert.Equal(t, h > 1, collide(i, plus(i, h-1)), "h %d, a partner that is too near", h)
		}
	}
}

// randomDigits returns a sum of multiples of quotients and remainders.
func randomDigits(r *rand.Rand, depth int) *abi.Expr {
	if depth == 0 {
		return []*abi.Expr{idx(1), idx(1), idx(1), plus(idx(1), r.IntN(7)-3), bin(abi.Add, times(idx(0), r.IntN(20)), idx(1))}[r.IntN(5)]
	}
	t, h := randomDigits(r, r.IntN(depth)), 1+r.IntN(5)
	switch r.IntN(8) {
	case 0:
		return bin(abi.Sub, times(t, 2), bin(abi.Mod, t, num(h)))
	case 1:
		return bin(abi.Add, bin(abi.Shl, bin(abi.Shr, t, num(h/2)), num(r.IntN(4))), bin(abi.Mod, t, num(1<<(h/2))))
	case 2:
		return bin(abi.Add, bin(abi.Div, t, num(h)), times(bin(abi.Mod, t, num(h+r.IntN(2))), r.IntN(12)-2))
	case 3:
		return bin(abi.Add, spread(t, h, 2*h), randomExpr(r, 1))
	}
	return spread(t, h, h*(1+r.IntN(3))+r.IntN(3)-1)
}

func TestDigitsNeverHideAMeeting(t *testing.T) {
	r, proved := rand.New(rand.NewPCG(5, 6)), 0
	const trials = 6000
	for trial := range trials {
		box := Box{Rank: 2, Lo: PerAxis{r.IntN(2), r.IntN(8) - 2}}
		box.Hi = PerAxis{box.Lo[0] + 1 + r.IntN(4)/3, box.Lo[1] + 2 + r.IntN(16)}
		ex := randomDigits(r, 2)
		ey := []*abi.Expr{ex, plus(ex, r.IntN(13)-6), bin(abi.Add, ex, randomExpr(r, 1)), randomDigits(r, 1)}[r.IntN(4)]
		if !apartByDigits(&box, evaluate(box, ex), evaluate(box, ey)) {
			continue
		}
		proved++
		reachedBy := map[int][][2]int{}
		eachPoint(box, func(p [2]int) {
			for v := range values(ex, p) {
				reachedBy[v] = append(reachedBy[v], p)
			}
		})
		eachPoint(box, func(q [2]int) {
			for v := range values(ey, q) {
				for _, p := range reachedBy[v] {
					require.True(t, p == q, "trial %d: %v and %v meet at %d", trial, p, q, v)
				}
			}
		})
	}
	assert.Greater(t, proved, trials/10)
}
