package gemm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func check[T Float](t *testing.T, u *unit, fma func(x, y, z T) T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(rows, columns int) Matrix[T] {
		m := Matrix[T]{make([]T, rows*(columns+3)), columns + 3} // the gaps are guards
		for i := range m.Data {
			m.Data[i] = T(rng.NormFloat64())
		}
		return m
	}
	for _, size := range [][3]int{{1, 1, 1}, {6, 64, 5}, {13, 71, 259}, {7, 515, 3}, {12, 128, 257}, {19, 1, 40}, {9, 17, 3}, {17, 45, 2}, {1, 99, 33}, {8, 50, 16},
		{21, 7, 3}, {21, 3, 70}, {1, 1, 70}, {4, 111, 19}, {3, 3, 70}, {2, 63, 1}} {
		rows, columns, depth := size[0], size[1], size[2]
		a, b, c := random(rows, depth), random(depth, columns), random(rows+1, columns)
		want := slices.Clone(c.Data)
		for y := range rows {
			for x := range columns {
				var sum T
				for k := range depth {
					sum = fma(a.from(y, k).Data[0], b.from(k, x).Data[0], sum)
				}
				want[y*c.Stride+x] = sum
			}
		}
		multiply(u, c, a, b, rows, columns, depth)
		require.Equal(t, want, c.Data, size)
	}
}

func TestEveryUnitKeepsTheChain(t *testing.T) {
	for _, u := range units {
		t.Run(u.name, func(t *testing.T) {
			check(t, &u, fma32)
			check(t, &u, math.FMA)
		})
	}
}

// The exact sums lie just either side of a tie between two float32s, and both
// round to that tie in float64.
func TestFMA32RoundsOnce(t *testing.T) {
	const odd = 1 + 0x1p-23
	require.Equal(t, float32(odd), fma32(0x1p-24*odd, 1-0x1p-23, odd))
	require.Equal(t, float32(odd), fma32(-0x1p-24*odd, 1-0x1p-23, odd))
	require.Equal(t, float32(math.Inf(1)), fma32(1, 1, float32(math.Inf(1))))
}
