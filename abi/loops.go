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

// DivWide returns the quotient of the two words hi and lo by y, or 0 if it does not fit in one.
func DivWide(hi, lo, y uint64) (quotient uint64) {
	if hi < y {
		quotient, _ = bits.Div64(hi, lo, y)
	}
	return quotient
}

// RemWide returns the remainder that DivWide leaves, or 0 if the quotient does not fit.
func RemWide(hi, lo, y uint64) (remainder uint64) {
	if hi < y {
		_, remainder = bits.Div64(hi, lo, y)
	}
	return remainder
}

// Select returns x if cond holds, and otherwise y.
func Select[T any](cond bool, x, y T) T {
	if cond {
		y = x
	}
	return y
}

// FoldLanes returns the sum of a leaf's lanes in the fixed order. Rotating the
// lanes only swaps the two sides of some additions, so it changes no bit.
func FoldLanes[T float32 | float64](lane *[Lanes]T) T {
	quad := func(j int) T { return (lane[j] + lane[j+16]) + (lane[j+8] + lane[j+24]) }
	return ((quad(0) + quad(4)) + (quad(2) + quad(6))) + ((quad(1) + quad(5)) + (quad(3) + quad(7)))
}
