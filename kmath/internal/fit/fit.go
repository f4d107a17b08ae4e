package main

import (
	"math"
	"math/big"

	"github.com/troika/troika/kmath/internal/exact"
)

// polynomial describes one approximation.
type polynomial struct {
	name   string
	doc    string // what it approximates
	bits   int    // 32 or 64
	terms  int
	lo, hi float64
	target func(x *big.Float) *big.Float
	// weight converts an error in the polynomial at x to a relative error in the
	// function that uses it.
	weight func(x float64) float64
}

const (
	nodes      = 200 // even, so that none falls on zero
	reweighs   = 12
	solverPrec = 512
)

type sample struct {
	x, y   *big.Float
	weight float64
	mass   float64 // its part in the sum of squares
}

// fit returns the coefficients, lowest first, and their largest weighted error.
//
// It is Lawson's method: least squares on Chebyshev nodes, with the nodes that err
// most gaining mass, tends to the minimax fit. The coefficients are then rounded one
// at a time, and the later ones fitted again to make up for it.
func (p polynomial) fit() (coefficients []float64, worst float64) {
	samples := make([]sample, nodes)
	for i := range samples {
		// Rounding hides the last bit of math.Cos, which differs between machines.
		at := float64(float32(math.Cos(math.Pi * (float64(i) + 0.5) / nodes)))
		x := math.FMA(at, (p.hi-p.lo)/2, (p.hi+p.lo)/2)
		weight := float64(float32(p.weight(x)))
		samples[i] = sample{exact.New(x).SetPrec(solverPrec), p.target(exact.New(x)), weight, 1}
	}
	for range reweighs {
		errs := weightedErrors(samples, leastSquares(samples, nil, p.terms))
		for i, e := range errs {
			samples[i].mass *= math.Sqrt(e / errs[0])
		}
	}
	var rounded []*big.Float
	for i := range p.terms {
		c := exact.Float(leastSquares(samples, rounded, p.terms)[i])
		if p.bits == 32 {
			c = float64(float32(c))
		}
		coefficients, rounded = append(coefficients, c), append(rounded, exact.New(c))
	}
	for _, e := range weightedErrors(samples, rounded) {
		worst = max(worst, e)
	}
	return coefficients, worst
}

func residual(s sample, coefficients []*big.Float) *big.Float {
	sum := exact.New(0)
	for i := range coefficients {
		sum = exact.Add(exact.Mul(sum, s.x), coefficients[len(coefficients)-1-i])
	}
	return exact.Sub(s.y, sum)
}

func weightedErrors(samples []sample, coefficients []*big.Float) []float64 {
	errs := make([]float64, len(samples))
	for i, s := range samples {
		errs[i] = math.Abs(exact.Float(residual(s, coefficients))) * s.weight
	}
	return errs
}

// leastSquares extends the fixed leading coefficients to the given number of terms.
func leastSquares(samples []sample, fixed []*big.Float, terms int) []*big.Float {
	moments, right := make([]big.Float, 2*terms), make([]big.Float, terms)
	for _, s := range samples {
		power, r := exact.New(s.mass*s.weight*s.weight), residual(s, fixed)
		for k := range moments {
			power.SetPrec(solverPrec)
			moments[k].Add(&moments[k], power)
			if k < terms {
				right[k].Add(&right[k], exact.Mul(power, r))
			}
			power.Mul(power, s.x)
		}
	}
	// Gauss-Jordan elimination; the matrix is positive definite, so it needs no pivoting.
	var rows [][]*big.Float
	for i := len(fixed); i < terms; i++ {
		var row []*big.Float
		for j := len(fixed); j < terms; j++ {
			row = append(row, &moments[i+j])
		}
		rows = append(rows, append(row, &right[i]))
	}
	for i, pivot := range rows {
		for k, row := range rows {
			if k != i {
				factor := exact.Quo(row[i], pivot[i])
				for j := i; j < len(row); j++ {
					row[j] = exact.Sub(row[j], exact.Mul(factor, pivot[j]))
				}
			}
		}
	}
	all := append([]*big.Float(nil), fixed...)
	for i, row := range rows {
		all = append(all, exact.Quo(row[len(rows)], row[i]))
	}
	return all
}
