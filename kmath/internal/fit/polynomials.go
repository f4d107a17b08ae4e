package main

import (
	"math"
	"math/big"

	"github.com/troika/troika/kmath/internal/exact"
)

// The ranges that the reductions in kmath leave, with a margin.
const (
	expRange   = 0.3467 // ln 2 / 2
	expSquared = 0.1203
	atanhRange = 0.0295 // ((√2-1)/(√2+1))²
	octant     = 0.617  // (π/4)²
	quadrant   = 2.468  // (π/2)²
)

var polynomials = []polynomial{
	{"expPoly", "(exp(x) - 1 - x) / x²", 64, 11, -expRange, expRange, expTail, math.Abs},
	{"expPoly32", "(exp(x) - 1 - x) / x²", 32, 5, -expRange, expRange, expTail, power(2)},
	{"expm1Poly", "(exp(x) - 1 - x - x²/2) / x³", 64, 10, -expRange, expRange, expm1Tail, power(2)},
	{"exp2Poly", "2^x", 64, 7, -0.5, 0.5, exact.Exp2, power(0)},
	{"exp2m1Poly", "(2^x - 1) / x", 64, 7, -0.5, 0.5, exp2Slope, power(0)},
	{"logPoly", "(2 atanh(s) - 2s) / s³, where x = s²,", 64, 7, 0, atanhRange, atanhTail, power(1)},
	{"logPoly32", "(2 atanh(s) - 2s) / s³, where x = s²,", 32, 3, 0, atanhRange, atanhTail, power(1)},
	{"logFinePoly", "(2 atanh(s) - 2s - 2s³/3) / s⁵, where x = s²,", 64, 8, 0, atanhRange, atanhFineTail, power(2)},
	{"log2Poly", "2 atanh(s) / (s ln 2), where x = s²,", 64, 5, 0, atanhRange, atanhBase2, power(0)},
	{"sinPoly", "(sin(r) - r) / r³, where x = r²,", 64, 6, 0, octant, oddTail(exact.Sin), power(1)},
	{"cosPoly", "(cos(r) - 1 + r²/2) / r⁴, where x = r²,", 64, 6, 0, octant, cosTail, power(2)},
	{"sinWidePoly", "(sin(r) - r) / r³, where x = r²,", 64, 4, 0, quadrant, oddTail(exact.Sin), power(1)},
	{"atanPoly", "(atan(r) - r) / r³, where x = r²,", 64, 12, 0, 0.25, oddTail(exact.Atan), power(1)},
	{"atanWidePoly", "(atan(r) - r) / r³, where x = r²,", 64, 9, 0, 1, oddTail(exact.Atan), power(1)},
	{"asinPoly", "(asin(r) - r) / r³, where x = r²,", 64, 13, 0, 0.25, oddTail(exact.Asin), power(1)},
	{"asinRoughPoly", "(asin(r) - r) / r³, where x = r²,", 64, 5, 0, 0.25, oddTail(exact.Asin), power(1)},
	{"sinhPoly", "(sinh(r) - r) / r³, where x = r²,", 64, 5, 0, expSquared, oddTail(exact.Sinh), power(1)},
	{"coshPoly", "(cosh(r) - 1) / r², where x = r²,", 64, 5, 0, expSquared, coshTail, power(1)},
	{"cbrtPoly", "1 / ∛x", 64, 7, 0.89, 1.11, inverseCbrt, power(0)},
	{"tanhPoly32", "(tanh(r) - r) / r³ + 1/4, where x = r²,", 32, 8, 0, 1, tanhTail, power(1)},
	{"erfPoly", "erf(r)/r - 1, where x = r²,", 64, 13, 0, 1, erfTail, power(0)},
	{"erfPoly32", "erf(r)/r - 1, where x = r²,", 32, 7, 0, 0.875 * 0.875, erfTail, power(0)},
	{"erfcPoly", "log(4 erfc(1 + x))", 64, 18, 0, 5, logErfc(1), erfcWeight(1, 1e-15)},
	{"erfcPoly32", "log(4 erfc(0.875 + x))", 32, 8, 0, 3.125, logErfc(0.875), erfcWeight(0.875, 1e-7)},
	{"erfcFinePoly", "13/8 (a + ½) exp(a²) erfc(a) - 1, where x = (a-4) / (a+4),", 64, 22, -0.73, 0.75, erfcFineTail, power(0)},
	{"erfcRoughPoly", "exp(a²) erfc(a) / x, where x = 3 / (a+3),", 64, 11, 0.22, 1, erfcRoughFactor, power(-1)},
	{"gammaPoly", "(Γ(2+x) - 1) / x", 64, 18, -0.5, 0.5, gammaSlope, math.Abs},
	{"lgammaPoly", "log Γ(2+x), less its terms in x and x², over x³", 64, 16, -0.5, 0.5, lgammaTail, power(2)},
	{"lgammaRoughPoly", "log Γ(2+x) / x", 64, 10, -0.5, 0.5, lgammaSlope, power(0)},
	{"stirlingRoughPoly", "what stirlingPoly does,", 64, 4, 0, 0.16, stirlingTail, math.Sqrt},
	{"stirlingPoly", "a times the error of Stirling's formula for log Γ(a), where x = 1/a²,", 64, 13, 0, 0.16, stirlingTail, math.Sqrt},
}

var one = exact.New(1)

func power(n float64) func(float64) float64 {
	return func(x float64) float64 { return math.Pow(x, n) }
}

func expTail(x *big.Float) *big.Float {
	return exact.Quo(exact.Sub(exact.Exp(x), exact.Add(one, x)), exact.Mul(x, x))
}

func expm1Tail(x *big.Float) *big.Float { return exact.Quo(exact.Sub(expTail(x), exact.New(0.5)), x) }

func exp2Slope(x *big.Float) *big.Float { return exact.Quo(exact.Sub(exact.Exp2(x), one), x) }

// atanhRatio returns 2 atanh(s) / s for s = √z.
func atanhRatio(z *big.Float) *big.Float {
	s := exact.Sqrt(z)
	return exact.Quo(exact.Log(exact.Quo(exact.Add(one, s), exact.Sub(one, s))), s)
}

func atanhTail(z *big.Float) *big.Float { return exact.Quo(exact.Sub(atanhRatio(z), exact.New(2)), z) }

func atanhFineTail(z *big.Float) *big.Float {
	return exact.Quo(exact.Sub(atanhTail(z), exact.Quo(exact.New(2), exact.New(3))), z)
}

func atanhBase2(z *big.Float) *big.Float { return exact.Quo(atanhRatio(z), exact.Ln2()) }

// oddTail returns the function (f(r) - r) / r³ of z = r².
func oddTail(f func(*big.Float) *big.Float) func(*big.Float) *big.Float {
	return func(z *big.Float) *big.Float {
		r := exact.Sqrt(z)
		return exact.Quo(exact.Sub(f(r), r), exact.Mul(r, z))
	}
}

func cosTail(z *big.Float) *big.Float {
	return exact.Quo(exact.Add(exact.Sub(exact.Cos(exact.Sqrt(z)), one), exact.Ldexp(z, -1)), exact.Mul(z, z))
}

func tanhTail(z *big.Float) *big.Float { return exact.Add(oddTail(exact.Tanh)(z), exact.New(0.25)) }

func erfTail(z *big.Float) *big.Float { return exact.Mul(oddTail(exact.Erf)(z), z) }

// logErfc has a factor of 4, which keeps the logarithm, and so its rounding error,
// small where erfc is largest.
func logErfc(from float64) func(*big.Float) *big.Float {
	return func(x *big.Float) *big.Float {
		return exact.Log(exact.Ldexp(exact.Sub(one, exact.Erf(exact.Add(x, exact.New(from)))), 2))
	}
}

// erfcWeight has a floor because an error in a logarithm is a relative error only
// while it is small.
func erfcWeight(from, floor float64) func(float64) float64 {
	return func(x float64) float64 { return max(math.Erfc(from+x), floor) }
}

func coshTail(z *big.Float) *big.Float {
	return exact.Quo(exact.Sub(exact.Cosh(exact.Sqrt(z)), one), z)
}

func inverseCbrt(x *big.Float) *big.Float { return exact.Quo(one, exact.Cbrt(x)) }

// scaledErfc returns exp(a²) erfc(a).
func scaledErfc(a *big.Float) *big.Float { return exact.Mul(exact.Exp(exact.Mul(a, a)), exact.Erfc(a)) }

func erfcFineTail(x *big.Float) *big.Float {
	a := exact.Mul(exact.New(4), exact.Quo(exact.Add(one, x), exact.Sub(one, x)))
	return exact.Sub(exact.Mul(exact.Mul(exact.New(13.0/8), exact.Add(a, exact.New(0.5))), scaledErfc(a)), one)
}

func erfcRoughFactor(x *big.Float) *big.Float {
	return exact.Quo(scaledErfc(exact.Sub(exact.Quo(exact.New(3), x), exact.New(3))), x)
}

func gammaSlope(x *big.Float) *big.Float {
	return exact.Quo(exact.Sub(exact.Gamma(exact.Add(x, exact.New(2))), one), x)
}

func lgammaSlope(x *big.Float) *big.Float {
	return exact.Quo(exact.Lgamma(exact.Add(x, exact.New(2))), x)
}

// The first two coefficients in the series of log Γ(2+x): 1 - γ, as a difference quotient, and (π²/6 - 1)/2.
var (
	lgammaLinear = lgammaSlope(exact.New(0x1p-88))
	lgammaSquare = exact.Sub(exact.Quo(exact.Mul(exact.Pi(), exact.Pi()), exact.New(12)), exact.New(0.5))
)

func lgammaTail(x *big.Float) *big.Float {
	return exact.Quo(exact.Sub(exact.Quo(exact.Sub(lgammaSlope(x), lgammaLinear), x), lgammaSquare), x)
}

func stirlingTail(z *big.Float) *big.Float {
	a := exact.Quo(one, exact.Sqrt(z))
	return exact.Mul(a, exact.Sub(exact.Lgamma(a), exact.Stirling(a)))
}
