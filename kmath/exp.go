package kmath

import "math"

// Exp returns e to the power x. Its largest measured error is 0.77 ulp.
func Exp(x float64) float64 {
	rounded, r, lo := reduceExp(x)
	return finishExp(x, expNearZero(r, lo), rounded)
}

// reduceExp writes x as k ln 2 + r + lo, with k in the low bits of rounded.
func reduceExp(x float64) (rounded, r, lo float64) {
	rounded = math.FMA(x, math.Log2E, rounder)
	k := rounded - rounder
	return rounded, math.FMA(k, -ln2Hi, x), float64(k * -ln2Lo)
}

// expTail returns exp(r+lo) - 1 - r.
func expTail(r, lo float64) float64 {
	x := r + lo
	return math.FMA(x*x, expPoly(x), lo)
}

// expNearZero returns exp(r+lo).
func expNearZero(r, lo float64) float64 {
	sum, err := addSmall(1, r)
	return sum + (err + expTail(r, lo))
}

// finishExp returns exp(x), which is y times 2^k.
func finishExp(x, y, rounded float64) float64 {
	result := scale(y, rounded)
	if !(math.Abs(x) < 708) {
		switch {
		case x > 710:
			result = math.Float64frombits(infBits)
		case x > 0:
			result = float64(scale(y, rounded-64) * 0x1p64)
		case x < -746:
			result = 0
		case x < 0:
			result = float64(scale(y, rounded+64) * 0x1p-64)
		default:
			result = x
		}
	}
	return result
}

// ln 2 in two parts, the first short enough for its product with an exponent to be exact.
const (
	ln2Hi32 = 0x1.62e4p-1
	ln2Lo32 = math.Ln2 - ln2Hi32
)

// Exp32 returns e to the power x. Its largest measured error is 0.78 ulp.
func Exp32(x float32) float32 {
	y, rounded := expParts32(x)
	result := scale32(y, rounded)
	if !(Abs32(x) < 87) {
		switch {
		case x > 89:
			result = math.Float32frombits(infBits32)
		case x > 0:
			result = float32(scale32(y, rounded-32) * 0x1p32)
		case x < -104:
			result = 0
		case x < 0:
			result = float32(scale32(y, rounded+32) * 0x1p-32)
		default:
			result = x
		}
	}
	return result
}

// expParts32 returns exp(x) as y times 2^k, with k in the low bits of rounded.
func expParts32(x float32) (y, rounded float32) {
	rounded = float32(x*math.Log2E) + rounder32
	k := rounded - rounder32
	r, lo := x-float32(k*ln2Hi32), float32(k*-ln2Lo32)
	t := r + lo
	tail := float32(t*t*expPoly32(t)) + lo
	sum := 1 + r
	return sum + ((1 - sum) + r + tail), rounded
}
