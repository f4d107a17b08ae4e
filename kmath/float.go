package kmath

import "math"

const (
	signBit     = 1 << 63
	infBits     = 0x7ff << 52
	nanBits     = 0xfff << 51
	oneBits     = 1023 << 52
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

// addSmall returns a+b rounded and the error of that rounding. It needs |a| ≥ |b|,
// or a to be a multiple of the last place of b.
func addSmall(a, b float64) (sum, err float64) {
	sum = a + b
	return sum, (a - sum) + b
}

// multiply returns a*b rounded and the error of that rounding.
func multiply(a, b float64) (product, err float64) {
	product = float64(a * b)
	return product, math.FMA(a, b, -product)
}
