package kmath

import "math"

// Tanh returns the hyperbolic tangent of x. Its largest measured error is 0.86 ulp.
func Tanh(x float64) float64 {
	// tanh a = n/(n+2), where n = exp(2a) - 1. Both are kept in two parts.
	a := math.Abs(x)
	if a > 20 { // the result rounds to 1
		a = 20
	}
	rounded, r, lo := reduceExp(2 * a)
	power := scale(1, rounded)
	lead := math.FMA(power, r, power-1)
	leadLo := math.FMA(power, r, power-1-lead)
	n, nLo := addSmall(lead, math.FMA(power, expTail(r, lo), leadLo))
	d := n + 2
	back := d - n
	dLo := (n - (d - back)) + (2 - back) + nLo

	inverse := 1 / d
	q := float64(n * inverse)
	remainder := math.FMA(-q, dLo, math.FMA(-q, d, n)+nLo)
	return flip(math.FMA(remainder, inverse, q), math.Float64bits(x))
}

// Tanh32 returns the hyperbolic tangent of x. Its largest measured error is 0.96 ulp.
func Tanh32(x float32) float32 {
	a := Abs32(x)
	z := a * a
	// Most of the correction is z/4, which is exact.
	result := a + float32(a*(float32(z*tanhPoly32(z))-float32(0.25*z)))
	if a > 1 {
		result = 1 - 2/(scale32(expParts32(float32(2*a)))+1)
		if a > 10 {
			result = 1
		}
	}
	return flip32(result, math.Float32bits(x))
}

// Erf returns the error function of x. Its largest measured error is 0.90 ulp.
func Erf(x float64) float64 {
	a := math.Abs(x)
	result := math.FMA(a, erfPoly(a*a), a)
	if a > 1 {
		rounded, r, lo := reduceExp(erfcPoly(a - 1))
		result = math.FMA(-0.25, scale(expNearZero(r, lo), rounded), 1)
		if a > 6 {
			result = 1
		}
	}
	return flip(result, math.Float64bits(x))
}

// Erf32 returns the error function of x. Its largest measured error is 0.97 ulp.
func Erf32(x float32) float32 {
	a := Abs32(x)
	result := a + float32(a*erfPoly32(a*a))
	if a > 0.875 {
		result = 1 - float32(0.25*scale32(expParts32(erfcPoly32(a-0.875))))
		if a > 4 {
			result = 1
		}
	}
	return flip32(result, math.Float32bits(x))
}
