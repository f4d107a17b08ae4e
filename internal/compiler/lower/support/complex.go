package support

import "math"

// ComplexQuotient is (a+bi) / (c+di). Like Go it uses Smith's method, which scales by the
// divisor's larger part, and recovers the infinities and zeros of C99's annex G.
func ComplexQuotient(a, b, c, d float64) (re, im float64) {
	// Only the operands depend on which part is larger, so that a vector divides three times, not six.
	realIsLarger := math.Abs(c) >= math.Abs(d)
	larger, smaller := d, c
	if realIsLarger {
		larger, smaller = c, d
	}
	ratio := smaller / larger
	re, im = a*ratio+b, b*ratio-a
	if realIsLarger {
		re, im = a+b*ratio, b-a*ratio
	}
	scale := larger + ratio*smaller
	if re, im = re/scale, im/scale; re == re || im == im {
		return re, im
	}

	switch {
	case c == 0 && d == 0:
		scale = Copysign(Inf(1), c)
		return scale * a, scale * b
	case eitherIsInf(a, b) && bothAreFinite(c, d):
		scale, a, b = Inf(1), direction(a), direction(b)
	case eitherIsInf(c, d) && bothAreFinite(a, b):
		scale, c, d = 0, direction(c), direction(d)
	default:
		return re, im
	}
	return scale * (a*c + b*d), scale * (b*c - a*d)
}

func eitherIsInf(x, y float64) bool { return IsInf(x, 0) || IsInf(y, 0) }

func bothAreFinite(x, y float64) bool {
	return math.Abs(x) <= math.MaxFloat64 && math.Abs(y) <= math.MaxFloat64
}

// direction is 1 for an infinity and otherwise 0, with the sign of x.
func direction(x float64) float64 {
	size := 0.0
	if IsInf(x, 0) {
		size = 1
	}
	return Copysign(size, x)
}

// ComplexAbs is cmplx.Abs.
func ComplexAbs(z complex128) float64 {
	x, y := math.Abs(real(z)), math.Abs(imag(z))
	larger := max(x, y)
	ratio := min(x, y) / larger
	length := larger * math.Sqrt(1+ratio*ratio)
	if larger == 0 {
		length = 0
	}
	if eitherIsInf(x, y) {
		length = Inf(1)
	}
	return length
}

// ComplexConj is cmplx.Conj.
func ComplexConj(z complex128) complex128 { return complex(real(z), -imag(z)) }

// ComplexInf is cmplx.Inf.
func ComplexInf() complex128 { return complex(Inf(1), Inf(1)) }

// ComplexNaN is cmplx.NaN.
func ComplexNaN() complex128 { return complex(NaN(), NaN()) }

// ComplexIsInf is cmplx.IsInf.
func ComplexIsInf(z complex128) bool { return eitherIsInf(real(z), imag(z)) }

// ComplexIsNaN is cmplx.IsNaN.
func ComplexIsNaN(z complex128) bool { return (IsNaN(real(z)) || IsNaN(imag(z))) && !ComplexIsInf(z) }
