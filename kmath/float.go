package kmath

import "math"

const (
	signBit     = 1 << 63
	infBits     = 0x7ff << 52
	nanBits     = 0xfff << 51
	oneBits     = 1023 << 52
	twoTo52Bits = 0x433 << 52
	minNormal   = 0x1p-1022
	signBit32   = 1 << 31
	oneBits32   = 127 << 23
	infBits32   = 0xff << 23
	nanBits32   = 0x1ff << 22
	minNormal32 = 0x1p-126

	// Adding rounder to a small number rounds it to an integer, and leaves that
	// integer in the low bits of the sum.
	rounder   = 0x1.8p52
	rounder32 = 0x1.8p23
)

// Abs32 returns the absolute value of x.
func Abs32(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ signBit32) }

// Sqrt32 returns the square root of x, correctly rounded.
func Sqrt32(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func notPositiveAndFinite(x float64) bool { return math.Float64bits(x)-1 >= infBits-1 }

// flip negates x if the top bit of sign is set.
func flip(x float64, sign uint64) float64 {
	return math.Float64frombits(math.Float64bits(x) ^ sign&signBit)
}

func flip32(x float32, sign uint32) float32 {
	return math.Float32frombits(math.Float32bits(x) ^ sign&signBit32)
}

// scale returns x times 2^k, where k is the integer in the low bits of rounded.
// Both x and the result must be normal.
func scale(x, rounded float64) float64 {
	return math.Float64frombits(math.Float64bits(x) + math.Float64bits(rounded)<<52)
}

func scale32(x, rounded float32) float32 {
	return math.Float32frombits(math.Float32bits(x) + math.Float32bits(rounded)<<23)
}

// order returns the lesser and the greater of a and b. Unlike min and max, it keeps a NaN to one of them.
func order(a, b float64) (small, big float64) {
	if a > b {
		return b, a
	}
	return a, b
}
