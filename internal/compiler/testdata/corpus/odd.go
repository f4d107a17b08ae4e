package corpus

import (
	"cmp"
	. "math"
)

// These kernels are degenerate. What is generated for them must still compile and pass vet.

//troika:kernel
func nothing(int) {}

//troika:kernel
func untouched(_, _, _ int, a [][][][][]bool, _ struct{}, _ [0]int) {}

//troika:kernel reduce=min,sum
func alwaysFaults(i int, a []int) (float32, uint8) {
	zero := 0
	var none [0]int
	a[i] = i/zero + none[i]
	return 1, 2
}

//troika:kernel reduce=sum
func spins(i int, a []int) float64 {
	for {
		a[i] = a[i]
		i++
	}
}

//troika:kernel reduce=max
func constants(i int, a []float32, on []bool) int8 {
	x, y, big := int8(-128), float32(0), uint64(1<<63)
	a[i] = -y + 1/y + float32(NaN()) + float32(big) - -a[i] + float32(Floor(float64(a[i])))
	on[i] = i == 1 && i == 2 || on[i] == true || i != 3 || i != 4
	on[i] = !on[i] && !on[i]
	return x/-1 + int8(i) - x + -(-int8(i)) + x>>uint(i) + int8(a[i]/0)
}

func larger[T cmp.Ordered](a, b T) T {
	if a > b {
		return a
	}
	return b
}

type gauge float32

func (g *gauge) raise() { *g++ }

func raised[T any, P interface {
	*T
	raise()
}](v T) T {
	P(&v).raise()
	return v
}

//troika:kernel
func 核(i int, int32 []gauge, double, L0, j, lo gauge) {
	int32[i] = larger(raised(double), L0) + raised[gauge](j)*lo
}
