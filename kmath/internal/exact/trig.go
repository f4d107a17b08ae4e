package exact

import "math/big"

// Sin returns the sine of x.
func Sin(x *big.Float) *big.Float {
	turns, _ := Quo(x, Pi()).Int(nil)
	r := Sub(x, Mul(new(big.Float).SetInt(turns), Pi())).SetPrec(Prec)
	if turns.Bit(0) == 1 {
		r.Neg(r)
	}
	return series(r, Mul(r, r), func(n int64) (int64, int64) { return -1, 2 * n * (2*n + 1) })
}

// Cos returns the cosine of x.
func Cos(x *big.Float) *big.Float { return Sin(Add(x, Ldexp(Pi(), -1))) }

// Tan returns the tangent of x.
func Tan(x *big.Float) *big.Float { return Quo(Sin(x), Cos(x)) }

// Atan returns the arctangent of x.
func Atan(x *big.Float) *big.Float {
	if x.Sign() != 0 && x.MantExp(nil) > -3 { // halve the angle
		return Ldexp(Atan(Quo(x, Add(New(1), Hypot(x, New(1))))), 1)
	}
	return oddPowers(x, Mul(x, Neg(x)))
}

// Atan2 returns the angle of the point (x, y), where neither is zero.
func Atan2(y, x *big.Float) *big.Float {
	angle := Atan(Quo(y, x))
	if x.Sign() < 0 {
		return Add(angle, Mul(Pi(), New(float64(y.Sign()))))
	}
	return angle
}

// Asin returns the arcsine of x.
func Asin(x *big.Float) *big.Float {
	return Ldexp(Atan(Quo(x, Add(New(1), Sqrt(Sub(New(1), Mul(x, x)))))), 1)
}

// Acos returns the arccosine of x.
func Acos(x *big.Float) *big.Float { return Ldexp(Asin(Sqrt(Ldexp(Sub(New(1), x), -1))), 1) }

// Sinh returns the hyperbolic sine of x.
func Sinh(x *big.Float) *big.Float { return Ldexp(Sub(Expm1(x), Expm1(Neg(x))), -1) }

// Cosh returns the hyperbolic cosine of x.
func Cosh(x *big.Float) *big.Float { return Ldexp(Add(Exp(x), Exp(Neg(x))), -1) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x *big.Float) *big.Float {
	n := Expm1(Ldexp(x, 1))
	return Quo(n, Add(n, New(2)))
}

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x *big.Float) *big.Float {
	size := Log1p(Add(Abs(x), Quo(Mul(x, x), Add(New(1), Hypot(x, New(1))))))
	return Mul(size, New(float64(x.Sign())))
}

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x *big.Float) *big.Float { return Log(Add(x, Sqrt(Sub(Mul(x, x), New(1))))) }

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x *big.Float) *big.Float { return Ldexp(Sub(Log1p(x), Log1p(Neg(x))), -1) }
