package kmath

import "math"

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

// Erfc returns 1 - Erf(x), and is accurate where that is tiny too. Its largest measured error is 0.80 ulp.
func Erfc(x float64) float64 {
	lead, leadLo := addSmall(1, -x)
	result := lead + math.FMA(-x, erfPoly(x*x), leadLo)
	if a := math.Abs(x); a > 0.625 {
		result = erfcTail(a)
		if x < 0 {
			result = 2 - result
		}
	}
	return result
}

// erfcTail returns erfc(a) as exp(-a²) (1+p) / (13/8 (a + ½)). The divisor keeps the polynomial p, and so its rounding error, small.
func erfcTail(a float64) float64 {
	if a > 28 { // the result rounds to 0
		a = 28
	}
	square, squareLo := multiply(a, a)
	rounded, r, lo := reduceExp(-square)
	sum, err := addSmall(1, r)
	tail := err + expTail(r, lo-squareLo)
	n, nLo := addSmall(sum, math.FMA(sum+tail, erfcFinePoly((a-4)/(a+4)), tail))
	d, dLo := multiplyAdd(13.0/8, a, 13.0/16)
	y, yLo := divideParts(n, nLo, d, dLo)
	return finishExp(-4-square, y+yLo, rounded) // d is about e⁴ where the result underflows
}

// Erfc32 is Erfc for float32. It computes in float64, and its largest measured error is 0.57 ulp.
func Erfc32(x float32) float32 {
	a := float64(Abs32(x))
	w := 3 / (a + 3)
	result := float64(roughExp2(float64(a*a*-math.Log2E)) * (w * erfcRoughPoly(w)))
	if x < 0 {
		result = 2 - result
	}
	return float32(result)
}
