package kmath

import "math"

// Pow returns x to the power y. Its largest measured error is 0.75 ulp.
func Pow(x, y float64) float64 {
	hi, lo := logFine(math.Abs(x))
	t, tLo := multiply(y, hi)
	result := expOfParts(t, math.FMA(y, lo, tLo))
	if unusualPow(x, y) {
		result = specialPow(x, y, result)
	}
	return result
}

// Pow32 returns x to the power y. It computes in float64, and its largest measured
// error is 0.54 ulp.
func Pow32(x, y float32) float32 {
	base, exponent := float64(x), float64(y)
	result := roughExp2(float64(exponent * roughLog2(math.Abs(base))))
	if unusualPow(base, exponent) {
		result = specialPow(base, exponent, result)
	}
	return float32(result)
}

// unusualPow reports whether x is not positive and finite, or y is not finite.
func unusualPow(x, y float64) bool {
	return notPositiveAndFinite(x) || math.Float64bits(y)&infBits == infBits
}

// specialPow returns x to the power y, given |x| to the power y if both are finite
// and x is not zero.
func specialPow(x, y, magnitude float64) float64 {
	a := math.Abs(x)
	integer := math.Floor(y) == y
	switch {
	case y == 0 || x == 1 || a == 1 && math.Abs(y) > math.MaxFloat64:
		return 1
	case x != x || y != y || x < 0 && a <= math.MaxFloat64 && !integer:
		return math.Float64frombits(nanBits)
	case a == 0 || a > math.MaxFloat64 || math.Abs(y) > math.MaxFloat64:
		magnitude = 0
		if (a > 1) == (y > 0) {
			magnitude = math.Float64frombits(infBits)
		}
	}
	if half := float64(0.5 * y); integer && math.Floor(half) != half {
		return flip(magnitude, math.Float64bits(x))
	}
	return magnitude
}
