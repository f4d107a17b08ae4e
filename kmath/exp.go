package kmath

import "math"

// Exp returns e to the power x. Its largest measured error is 0.77 ulp.
func Exp(x float64) float64 {
	rounded, r, lo := reduceExp(x)
	return finishExp(x, expNearZero(r, lo), rounded)
}

// Exp2 returns 2 to the power x. Its largest measured error is 0.78 ulp.
func Exp2(x float64) float64 {
	rounded := x + rounder
	f := x - (rounded - rounder)
	r, lo := multiply(f, ln2Hi)
	return finishExp(x*math.Ln2, expNearZero(r, math.FMA(f, ln2Lo, lo)), rounded)
}

// Expm1 returns e to the power x, minus 1, and is accurate near zero too. Its largest measured error is 0.71 ulp.
func Expm1(x float64) float64 {
	// The result is 2^k - 1 + 2^k (r + tail).
	rounded, r, lo := reduceExp(x)
	power := scale(1, rounded)
	less, lessLo := addSmall(power, -1)
	lead, leadLo := multiplyAdd(power, r, less)
	t := r + lo
	tail := math.FMA(0.5*r, r, math.FMA(t*t*t, expm1Poly(t), math.FMA(lo, r, lo)))
	result := math.Copysign(lead+math.FMA(power, tail, leadLo+lessLo), x)
	if !(math.Abs(x) < 708) {
		result = Exp(x) - 1
	}
	return result
}

// reduceExp writes x as k ln 2 + r + lo, with k in the low bits of rounded.
func reduceExp(x float64) (rounded, r, lo float64) {
	rounded = math.FMA(x, math.Log2E, rounder)
	k := rounded - rounder
	return rounded, math.FMA(k, -ln2Hi, x), float64(k * -ln2Lo)
}

// expOfParts returns exp(x+xLo).
func expOfParts(x, xLo float64) float64 {
	rounded, r, lo := reduceExp(x)
	return finishExp(x, expNearZero(r, lo+xLo), rounded)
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

// Exp232 is Exp2 for float32. It computes in float64, and its largest measured error is 0.54 ulp.
func Exp232(x float32) float32 { return float32(roughExp2(float64(x))) }

// Expm132 is Expm1 for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Expm132(x float32) float32 {
	return float32(math.Copysign(roughExpm1(float64(x)), float64(x)))
}

// reduceExp2 writes t as k + f with |f| ≤ ½, and returns 2^k. It moves a t whose power is far outside float32 closer.
func reduceExp2(t float64) (power, f float64) {
	if math.Abs(t) > 200 {
		t = flip(200, math.Float64bits(t))
	}
	rounded := t + rounder
	return scale(1, rounded), t - (rounded - rounder)
}

func roughExp2(t float64) float64 {
	power, f := reduceExp2(t)
	return float64(power * exp2Poly(f))
}

func roughExpm1(x float64) float64 {
	power, f := reduceExp2(float64(x * math.Log2E))
	return math.FMA(power*f, exp2m1Poly(f), power-1)
}
