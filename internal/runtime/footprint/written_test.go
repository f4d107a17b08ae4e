package footprint

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

// TestWrittenAgreesWithCounting gives each access random strides, an inner loop and a random box.
func TestWrittenAgreesWithCounting(t *testing.T) {
	const side = 70
	r, shape := rand.New(rand.NewPCG(1, 1)), Shape{side, side}
	number := func(n int) *abi.Expr { return &abi.Expr{Op: abi.Const, N: n} }
	plus := func(sum *abi.Expr, coef int, x *abi.Expr) *abi.Expr {
		return &abi.Expr{Op: abi.Add, X: sum, Y: &abi.Expr{Op: abi.Mul, X: x, Y: number(coef)}}
	}
	random := func(size int) (*Access, *Box, map[[2]int]bool) {
		box := Box{Rank: 2, Lo: PerAxis{-r.IntN(size), -r.IntN(size)}, Hi: PerAxis{2 + r.IntN(size), 2 + r.IntN(size)}, Checker: max(r.IntN(8)-5, 0)}
		coefs, trips := [2]PerAxis{{1, 0, 0}, {0, 1, 0}}, 1+r.IntN(3)
		for range r.IntN(3) {
			coefs[r.IntN(2)][r.IntN(3)] = r.IntN(5) - 2
		}
		access, centre := abi.Access{Unchecked: true}, [2]int{side/2 + r.IntN(2), side/2 - r.IntN(2)}
		for axis, c := range coefs {
			x := plus(plus(number(centre[axis]), c[0], &abi.Expr{Op: abi.Index}), c[1], &abi.Expr{Op: abi.Index, N: 1})
			access.Index = append(access.Index, plus(x, c[2], &abi.Expr{Op: abi.Between, N: 1, X: number(0), Y: number(trips - 1)}))
		}
		reached := map[[2]int]bool{}
		for y := box.Lo[0]; y < box.Hi[0]; y++ {
			for x := box.Lo[1]; x < box.Hi[1]; x++ {
				for v := 0; v < trips && (box.Checker == 0 || (y+x)&1 == box.Checker-1); v++ {
					at := func(axis int) int { return centre[axis] + coefs[axis][0]*y + coefs[axis][1]*x + coefs[axis][2]*v }
					reached[[2]int{at(0), at(1)}] = true
				}
			}
		}
		return &Evaluate(&abi.Kernel{Accesses: []abi.Access{access}}, box, []Shape{shape}, nil)[0], &box, reached
	}
	verdicts := map[bool]int{}
	for range 3000 {
		w, written := Written{Rank: 2, Shape: shape}, map[[2]int]bool{}
		for range r.IntN(5) {
			a, box, reached := random(6)
			w.Add(a, box)
			for at := range reached {
				written[at] = true
			}
		}
		a, box, reached := random(2)
		want := false
		for at := range reached {
			want = want || !written[at]
		}
		at, lacks := w.Lacks(a, box)
		require.Equal(t, want, lacks)
		if verdicts[lacks]++; lacks {
			require.True(t, reached[[2]int(at)] && !written[[2]int(at)], at)
		}
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 500)
}
