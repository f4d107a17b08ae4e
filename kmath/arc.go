package kmath

import "math"

// Each inverse function of trigonometry finds its angle as some eighths of a turn, plus a small angle t.

// addEighths returns eighths·π/4 + t + tail.
func addEighths(eighths, t, tail float64) float64 {
	sum, err := addSmall(float64(eighths*(halfPiHi/2)), t) // halfPiHi ends in zeros, so the product is exact
	return sum + (math.FMA(eighths, halfPiMid/2, err) + tail)
}

// Atan returns the arctangent of x, in radians. Its largest measured error is 0.69 ulp.
func Atan(x float64) float64 {
	a := math.Abs(x)
	if a > 0x1p60 { // the result rounds to π/2
		a = 0x1p60
	}
	small, big := order(a, 1)
	return flip(angle(small, big, a > 1, false), math.Float64bits(x))
}

// Atan2 returns the angle of the point (x, y), from -π to π. Its largest measured error is 0.67 ulp.
func Atan2(y, x float64) float64 {
	rise, run := math.Abs(y), math.Abs(x)
	small, big := order(rise, run)
	if !(small > 0x1p-400 && big < 0x1p400) {
		small, big = sameRatio(small, big)
	}
	return flip(angle(small, big, rise > run, math.Signbit(x)), math.Float64bits(y))
}

// sameRatio returns numbers in the ratio of two extreme ones, which angle can divide with no overflow or underflow.
func sameRatio(small, big float64) (float64, float64) {
	switch ratio := small / big; {
	case small == 0 && big == 0:
		return 0, 1
	case small == big:
		return 1, 1
	case ratio < 0x1p-60:
		return ratio, 1
	case big < 1:
		return float64(small * 0x1p600), float64(big * 0x1p600)
	}
	return float64(small * 0x1p-600), float64(big * 0x1p-600)
}

// angle returns atan(small/big), taken from π/2 if steep is set, and then from π if left is.
func angle(small, big float64, steep, left bool) float64 {
	// Beyond a ratio of ½, the point is turned back by an eighth.
	eighths := 0.0
	if small+small > big {
		eighths = 1
	}
	n := math.FMA(-eighths, big, small)
	d, dLo := multiplyAdd(eighths, small, big)
	eighths, n = mirror(eighths, n, steep, left)
	t, tLo := divideParts(n, 0, d, dLo)
	z := float64(t * t)
	return addEighths(eighths, t, math.FMA(t*z, atanPoly(z), math.FMA(-z, tLo, tLo)))
}

// mirror takes an angle from π/2 if steep is set, and then from π if left is.
func mirror(eighths, t float64, steep, left bool) (float64, float64) {
	if steep {
		eighths, t = 2-eighths, -t
	}
	if left {
		eighths, t = 4-eighths, -t
	}
	return eighths, t
}

// Asin returns the arcsine of x, in radians. Its largest measured error is 0.61 ulp.
func Asin(x float64) float64 {
	t, tLo, z, far := reduceAsin(math.Abs(x))
	eighths := 0.0
	if far {
		eighths, t, tLo = 2, -t, -tLo
	}
	return flip(addEighths(eighths, t, math.FMA(t*z, asinPoly(z), tLo)), math.Float64bits(x))
}

// Acos returns the arccosine of x, in radians. Its largest measured error is 0.59 ulp.
func Acos(x float64) float64 {
	t, tLo, z, far := reduceAsin(math.Abs(x))
	eighths, sign := mirror(0, 1, !far, x < 0)
	return addEighths(eighths, float64(sign*t), float64(sign*math.FMA(t*z, asinPoly(z), tLo)))
}

// reduceAsin returns arguments for the series t + tLo + t z asinPoly(z). That gives asin(a),
// or if far is set acos(a), which is 2 asin √((1-a)/2).
func reduceAsin(a float64) (t, tLo, z float64, far bool) {
	t, z, far = a, a*a, a > 0.5
	if far {
		z = math.FMA(-0.5, a, 0.5)
		t, tLo = squareRoot(float64(4*z), 0)
	}
	return t, tLo, z, far
}

// Atan32 is Atan for float32. It computes in float64, and its largest measured error is 0.54 ulp.
func Atan32(x float32) float32 {
	a := float64(Abs32(x))
	small, big := order(a, 1)
	return flip32(roughAngle(small/big, a > 1, false), math.Float32bits(x))
}

// Atan232 is Atan2 for float32. It computes in float64, and its largest measured error is 0.54 ulp.
func Atan232(y, x float32) float32 {
	rise, run := float64(Abs32(y)), float64(Abs32(x))
	small, big := order(rise, run)
	ratio := small / big
	if small == big { // perhaps both are zero, or both infinite
		ratio = 0
		if big > 0 {
			ratio = 1
		}
	}
	return flip32(roughAngle(ratio, rise > run, math.Signbit(float64(x))), math.Float32bits(y))
}

func roughAngle(ratio float64, steep, left bool) float32 {
	z := ratio * ratio
	return addEighths32(mirror(0, math.FMA(ratio*z, atanWidePoly(z), ratio), steep, left))
}

func addEighths32(eighths, t float64) float32 { return float32(math.FMA(eighths, math.Pi/4, t)) }

// Asin32 is Asin for float32. It computes in float64, and its largest measured error is 0.59 ulp.
func Asin32(x float32) float32 {
	t, far := roughAsin(x)
	return flip32(addEighths32(mirror(0, t, far, false)), math.Float32bits(x))
}

// Acos32 is Acos for float32. It computes in float64, and its largest measured error is 0.59 ulp.
func Acos32(x float32) float32 {
	t, far := roughAsin(x)
	return addEighths32(mirror(0, t, !far, x < 0))
}

// roughAsin returns asin |x|, or acos |x| if far is set.
func roughAsin(x float32) (angle float64, far bool) {
	t, _, z, far := reduceAsin(float64(Abs32(x)))
	return math.FMA(t*z, asinRoughPoly(z), t), far
}
