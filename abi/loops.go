package abi

import (
	"math"
	"math/bits"
)

// ToInt truncates f. It saturates, and NaN gives 0, where Go's own conversion
// differs between processors.
func ToInt(f float64) int {
	switch {
	case f >= -0x1p63 && f < 0x1p63:
		return int(f)
	case f > 0:
		return math.MaxInt
	case f < 0:
		return math.MinInt
	}
	return 0
}

// ToUint64 is ToInt for the unsigned range.
func ToUint64(f float64) uint64 {
	switch {
	case f >= 0x1p64:
		return math.MaxUint64
	case f > 0:
		return uint64(f)
	}
	return 0
}

// MulHigh returns the upper word of x*y.
func MulHigh(x, y uint64) uint64 {
	hi, _ := bits.Mul64(x, y)
	return hi
}

// Select returns x if cond holds, and otherwise y.
func Select[T any](cond bool, x, y T) T {
	if cond {
		y = x
	}
	return y
}

// FoldLanes returns the sum of a leaf's lanes in the fixed order. It overwrites them.
func FoldLanes[T float32 | float64](lane *[Lanes]T) T {
	for h := Lanes / 2; h > 0; h /= 2 {
		for j := range h {
			lane[j] += lane[j+h]
		}
	}
	return lane[0]
}
