package footprint

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
)

// randomAffine returns a subscript whose coefficients and offsets may be a length.
func randomAffine(r *rand.Rand) *abi.Expr {
	factor := func() *abi.Expr {
		if r.IntN(5) == 0 {
			return &abi.Expr{Op: abi.Len, N: 1}
		}
		return num([]int{0, 0, 1, 1, 1, -1, 2, 3, 7}[r.IntN(9)])
	}
	x := bin(abi.Add, bin(abi.Mul, idx(0), factor()), bin(abi.Mul, factor(), idx(1)))
	if r.IntN(4) == 0 {
		x = bin(abi.Add, x, bin(abi.Mul, bin(abi.Between, num(0), num(r.IntN(3))), factor()))
	}
	return bin([]abi.Op{abi.Add, abi.Sub}[r.IntN(2)], x, factor())
}

// withLength replaces the length in a subscript by its value.
func withLength(x *abi.Expr, length int) *abi.Expr {
	switch {
	case x == nil:
		return nil
	case x.Op == abi.Len:
		return num(length)
	}
	return &abi.Expr{Op: x.Op, N: x.N, X: withLength(x.X, length), Y: withLength(x.Y, length)}
}

func TestWhatIsProvedHoldsAtEveryPoint(t *testing.T) {
	r, proved := rand.New(rand.NewPCG(5, 6)), 0
	for trial := range 30_000 {
		box := Box{Rank: 2, Lo: PerAxis{r.IntN(4), r.IntN(4)}}
		box.Hi = PerAxis{box.Lo[0] + 1 + r.IntN(4), box.Lo[1] + 1 + r.IntN(4)}
		shapes := []Shape{{10 + r.IntN(40), 10 + r.IntN(40)}, {1 + r.IntN(6)}}
		write := []*abi.Expr{randomAffine(r), randomAffine(r)}
		read := []*abi.Expr{plus(write[0], r.IntN(3)-1), write[1]}
		if r.IntN(2) == 0 {
			read[r.IntN(2)] = randomAffine(r)
		}
		k := &abi.Kernel{Rank: 2, Arrays: make([]abi.Array, 2), Accesses: []abi.Access{
			{Index: write, Write: true, Unchecked: true}, {Index: read, Unchecked: true},
		}}
		if !NewProver(k, []int{0, 1}).Proves(&box, shapes, nil) {
			continue
		}
		proved++
		writers := map[[2]int][2]int{}
		for _, a := range k.Accesses {
			eachPoint(box, func(p [2]int) {
				for y := range values(withLength(a.Index[0], shapes[1][0]), p) {
					for x := range values(withLength(a.Index[1], shapes[1][0]), p) {
						writer, written := writers[[2]int{y, x}]
						require.True(t, y >= 0 && y < shapes[0][0] && x >= 0 && x < shapes[0][1], "trial %d leaves the array", trial)
						require.True(t, !written || writer == p, "trial %d: %v meets %v", trial, p, writer)
						if a.Write {
							writers[[2]int{y, x}] = p
						}
					}
				}
			})
		}
	}
	require.Greater(t, proved, 2000)
}
