// Package exact computes elementary functions from their series in math/big. It
// is the reference that kmath is fitted to and tested against. No function changes
// its arguments.
package exact

import (
	"math"
	"math/big"
	"sync"
)

// Prec is the precision of results, in bits. The last 20 or so may be wrong.
const Prec = 192

// widePrec is enough to reduce the largest float64 by multiples of π.
const widePrec = 1408

// New returns x as a big number.
func New(x float64) *big.Float { return new(big.Float).SetPrec(Prec).SetFloat64(x) }

// Add returns x+y. Like Sub, Mul and Quo it rounds to the greater precision of the two.
func Add(x, y *big.Float) *big.Float { return new(big.Float).Add(x, y) }

// Sub returns x-y.
func Sub(x, y *big.Float) *big.Float { return new(big.Float).Sub(x, y) }

// Mul returns x*y.
func Mul(x, y *big.Float) *big.Float { return new(big.Float).Mul(x, y) }

// Quo returns x/y.
func Quo(x, y *big.Float) *big.Float { return new(big.Float).Quo(x, y) }

// Neg returns -x.
func Neg(x *big.Float) *big.Float { return new(big.Float).Neg(x) }

// Abs returns the absolute value of x.
func Abs(x *big.Float) *big.Float { return new(big.Float).Abs(x) }

// Sqrt returns the square root of x.
func Sqrt(x *big.Float) *big.Float { return new(big.Float).Sqrt(x) }

// Ldexp returns x times 2 to the power e.
func Ldexp(x *big.Float, e int) *big.Float { return new(big.Float).SetMantExp(x, e) }

// Float returns the float64 nearest to x.
func Float(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

// series sums the terms from first on, of which term n is the one before times x
// and the fraction ratio(n).
func series(first, x *big.Float, ratio func(n int64) (num, den int64)) *big.Float {
	sum, term := new(big.Float).Copy(first), new(big.Float).Copy(first)
	var factor big.Float
	for n := int64(1); term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(sum.Prec()); n++ {
		num, den := ratio(n)
		term.Mul(term, x)
		term.Mul(term, factor.SetInt64(num))
		term.Quo(term, factor.SetInt64(den))
		sum.Add(sum, term)
	}
	return sum
}

// oddPowers sums x + x·z/3 + x·z²/5 + …, which is atanh x if z = x² and atan x if z = -x².
func oddPowers(x, z *big.Float) *big.Float {
	return series(x, z, func(n int64) (int64, int64) { return 2*n - 1, 2*n + 1 })
}

// Pi returns π to 1408 bits, by Machin's formula.
var Pi = sync.OnceValue(func() *big.Float {
	acot := func(n float64) *big.Float {
		x := Quo(New(1).SetPrec(widePrec), New(n))
		return oddPowers(x, Mul(x, Neg(x)))
	}
	return Sub(Ldexp(acot(5), 4), Ldexp(acot(239), 2))
})

// Ln2 returns the natural logarithm of 2.
var Ln2 = sync.OnceValue(func() *big.Float { return logNearOne(New(2)) })

func logNearOne(x *big.Float) *big.Float {
	s := Quo(Sub(x, New(1)), Add(x, New(1)))
	return Ldexp(oddPowers(s, Mul(s, s)), 1)
}

// Log returns the natural logarithm of a positive x.
func Log(x *big.Float) *big.Float {
	e := Mul(x, New(math.Sqrt2)).MantExp(nil) - 1
	return Add(logNearOne(Ldexp(x, -e)), Mul(New(float64(e)), Ln2()))
}

// Exp returns e to the power x.
func Exp(x *big.Float) *big.Float {
	k := math.Round(Float(x) / math.Ln2)
	return Ldexp(Add(New(1), expm1(Sub(x, Mul(New(k), Ln2())))), int(k))
}

func expm1(x *big.Float) *big.Float {
	return series(x, x, func(n int64) (int64, int64) { return 1, n + 1 })
}

// Pow returns a positive x to the power y.
func Pow(x, y *big.Float) *big.Float { return Exp(Mul(y, Log(x))) }

// Expm1 returns exp(x) - 1.
func Expm1(x *big.Float) *big.Float {
	if x.MantExp(nil) < 0 {
		return expm1(x)
	}
	return Sub(Exp(x), New(1))
}

// Exp2 returns 2 to the power x.
func Exp2(x *big.Float) *big.Float { return Exp(Mul(x, Ln2())) }

// Log1p returns the natural logarithm of 1+x.
func Log1p(x *big.Float) *big.Float {
	if x.MantExp(nil) > -2 {
		return Log(Add(x, New(1)))
	}
	s := Quo(x, Add(x, New(2)))
	return Ldexp(oddPowers(s, Mul(s, s)), 1)
}

// Log2 returns the binary logarithm of a positive x.
func Log2(x *big.Float) *big.Float { return Quo(Log(x), Ln2()) }

var ln10 = sync.OnceValue(func() *big.Float { return Log(New(10)) })

// Log10 returns the decimal logarithm of a positive x.
func Log10(x *big.Float) *big.Float { return Quo(Log(x), ln10()) }

// Cbrt returns the cube root of a positive x.
func Cbrt(x *big.Float) *big.Float { return Exp(Quo(Log(x), New(3))) }

// Hypot returns the square root of x² + y².
func Hypot(x, y *big.Float) *big.Float { return Sqrt(Add(Mul(x, x), Mul(y, y))) }
