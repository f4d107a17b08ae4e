package kmath

import "math"

// Sinh returns the hyperbolic sine of x. Its largest measured error is 0.79 ulp.
func Sinh(x float64) float64 { return flip(meanOfExps(math.Abs(x), -1), math.Float64bits(x)) }

// Cosh returns the hyperbolic cosine of x. Its largest measured error is 0.67 ulp.
func Cosh(x float64) float64 { return meanOfExps(math.Abs(x), 1) }

// meanOfExps returns (exp(a) + sign·exp(-a)) / 2, for a ≥ 0.
func meanOfExps(a, sign float64) float64 {
	// By the addition theorem it is c cosh(t) + s sinh(t), where c and s are (2^k ± 2^-k) / 2.
	rounded, r, lo := reduceExp(a)
	up, down := scale(0.5, rounded), scale(0.5*sign, 2*rounder-rounded)
	c, cLo := addSmall(up, down)
	s := up - down // its error is -cLo
	lead, leadLo := multiplyAdd(s, r, c)
	t := r + lo
	z := t * t
	tail := math.FMA(s, math.FMA(t*z, sinhPoly(z), lo), math.FMA(cLo, 1-r, leadLo))
	result := lead + math.FMA(c*z, coshPoly(z), tail)
	if !(a < 700) {
		result = finishExp(a-math.Ln2, expNearZero(r, lo), rounded-1)
	}
	return result
}

// Tanh returns the hyperbolic tangent of x. Its largest measured error is 0.86 ulp.
func Tanh(x float64) float64 {
	// tanh a = n/(n+2), where n = exp(2a) - 1. Both are kept in two parts.
	a := math.Abs(x)
	if a > 20 { // the result rounds to 1
		a = 20
	}
	rounded, r, lo := reduceExp(2 * a)
	power := scale(1, rounded)
	lead, leadLo := multiplyAdd(power, r, power-1)
	n, nLo := addSmall(lead, math.FMA(power, expTail(r, lo), leadLo))
	d, dLo := add(n, 2)
	dLo += nLo

	inverse := 1 / d
	q := float64(n * inverse)
	remainder := math.FMA(-q, dLo, math.FMA(-q, d, n)+nLo)
	return flip(math.FMA(remainder, inverse, q), math.Float64bits(x))
}

// Asinh returns the inverse hyperbolic sine of x. Its largest measured error is 0.66 ulp.
func Asinh(x float64) float64 {
	a := math.Abs(x)
	root, rootLo := squareRoot(multiplyAdd(a, a, 1))
	u, uLo := addSmall(root, a)
	result := inverseHyperbolic(a, u, uLo+rootLo)
	if !(a > 0x1p-28 && a <= math.MaxFloat64) {
		result = a
	}
	return flip(result, math.Float64bits(x))
}

// Acosh returns the inverse hyperbolic cosine of x. Its largest measured error is 0.64 ulp.
func Acosh(x float64) float64 {
	square, squareLo := multiply(x, x)
	root, rootLo := squareRoot(addSmall(square-1, squareLo))
	u, uLo := addSmall(x, root)
	result := inverseHyperbolic(x, u, uLo+rootLo)
	if !(x >= 1 && x <= math.MaxFloat64) {
		result = math.Sqrt(x - 1) // NaN or +Inf
	}
	return result
}

// inverseHyperbolic returns the logarithm of u+uLo = a + √(a² ± 1), which it does not look at if a² may overflow.
func inverseHyperbolic(a, u, uLo float64) float64 {
	doublings := 0.0
	if a > 0x1p500 {
		u, uLo, doublings = a, 0, 1
	}
	return logOfSum(u, uLo, doublings)
}

// Atanh returns the inverse hyperbolic tangent of x. Its largest measured error is 0.67 ulp.
func Atanh(x float64) float64 {
	a := math.Abs(x)
	n, nLo := addSmall(1, a)
	d, dLo := addSmall(1, -a)
	u, uLo := divideParts(n, nLo, d, dLo)
	result := finishLog(u, float64(0.5*logOfSum(u, uLo, 0)))
	if a < 0x1p-28 {
		result = a
	}
	return flip(result, math.Float64bits(x))
}

// Sinh32 is Sinh for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Sinh32(x float32) float32 {
	n := roughExpm1(float64(Abs32(x)))
	return flip32(float32(0.5*(n+n/(n+1))), math.Float32bits(x))
}

// Cosh32 is Cosh for float32. It computes in float64, and its largest measured error is 0.54 ulp.
func Cosh32(x float32) float32 {
	e := roughExp2(float64(float64(x) * math.Log2E))
	return float32(0.5 * (e + 1/e))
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

// Asinh32 is Asinh for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Asinh32(x float32) float32 {
	a := float64(Abs32(x))
	result := float32(roughLog(a + math.Sqrt(math.FMA(a, a, 1))))
	if a < 0x1p-13 {
		result = Abs32(x)
	}
	return flip32(result, math.Float32bits(x))
}

// Acosh32 is Acosh for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Acosh32(x float32) float32 {
	a := float64(x)
	return float32(roughLog(a + math.Copysign(math.Sqrt(math.FMA(a, a, -1)), a)))
}

// Atanh32 is Atanh for float32. It computes in float64, and its largest measured error is 0.51 ulp.
func Atanh32(x float32) float32 {
	a := float64(Abs32(x))
	result := float32(0.5 * roughLog((1+a)/(1-a)))
	if a < 0x1p-13 {
		result = Abs32(x)
	}
	return flip32(result, math.Float32bits(x))
}
