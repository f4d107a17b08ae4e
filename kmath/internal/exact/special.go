package exact

import (
	"math/big"
	"sync"
)

var rootPi = sync.OnceValue(func() *big.Float { return Sqrt(New(0).Set(Pi())) })

// Erf returns the error function of x. Its time grows as x².
func Erf(x *big.Float) *big.Float {
	z := Mul(x, x)
	sum := series(x, z, func(n int64) (int64, int64) { return 2, 2*n + 1 })
	return Quo(Ldexp(sum, 1), Mul(rootPi(), Exp(z)))
}

// Erfc returns 1 - erf(x). Up to 60 of its last bits may be wrong.
func Erfc(x *big.Float) *big.Float {
	if Float(x) < 5 {
		return Sub(New(1), Erf(x))
	}
	fraction := x // Laplace's continued fraction
	for n := 100.0; n > 0; n-- {
		fraction = Add(x, Quo(New(n/2), fraction))
	}
	return Quo(Exp(Mul(x, Neg(x))), Mul(rootPi(), fraction))
}

// stirlingTerms returns B(2n) / (2n (2n-1)) for n from 1 to 24, where B are Bernoulli's numbers.
var stirlingTerms = sync.OnceValue(func() (terms []*big.Float) {
	var row []*big.Rat // of the Akiyama-Tanigawa triangle
	for m := range int64(49) {
		row = append(row, big.NewRat(1, m+1))
		for j := m; j > 0; j-- {
			row[j-1].Mul(row[j-1].Sub(row[j-1], row[j]), big.NewRat(j, 1))
		}
		if m > 0 && m%2 == 0 {
			terms = append(terms, Quo(New(0).SetRat(row[0]), New(float64(m*(m-1)))))
		}
	}
	return terms
})

// LogRootTwoPi returns the natural logarithm of √(2π).
var LogRootTwoPi = sync.OnceValue(func() *big.Float { return Add(Log(rootPi()), Ldexp(Ln2(), -1)) })

// Stirling returns (x - ½) log x - x + log √(2π), which Lgamma approaches as x grows.
func Stirling(x *big.Float) *big.Float {
	return Add(Sub(Mul(Sub(x, New(0.5)), Log(x)), x), LogRootTwoPi())
}

// Lgamma returns the natural logarithm of |Γ(x)|, where x is not a pole.
func Lgamma(x *big.Float) *big.Float {
	if x.Sign() < 0 {
		return Sub(Log(Abs(Quo(New(0).Set(Pi()), sinPi(x)))), Lgamma(Sub(New(1), x)))
	}
	product := New(1)
	for ; Float(x) < 40; x = Add(x, New(1)) {
		product = Mul(product, x)
	}
	sum, power, square := Stirling(x), x, Mul(x, x)
	for _, term := range stirlingTerms() {
		sum, power = Add(sum, Quo(term, power)), Mul(power, square)
	}
	return Sub(sum, Log(product))
}

// Gamma returns Γ(x), where x is not a pole.
func Gamma(x *big.Float) *big.Float {
	if x.Sign() < 0 && sinPi(x).Sign() < 0 {
		return Neg(Exp(Lgamma(x)))
	}
	return Exp(Lgamma(x))
}

func sinPi(x *big.Float) *big.Float { return Sin(Mul(x, Pi())) }
