// Package functions races each function of kmath, in a kernel, against package math on goroutines.
package functions

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

// Suite holds each function in both precisions, on arrays that fit in the cache and on larger ones.
var Suite = harness.Suite{Name: "kmath", Cases: append(cases("cached/", 1<<15, 64), cases("large/", 1<<21, 1)...)}

type float interface{ float32 | float64 }

type constructor[T float] func(box hybrid.Box1, out, x, y *hybrid.Array[T]) hybrid.Call

// function is one function in three forms. Its arguments are drawn evenly from lo to hi.
type function struct {
	name   string
	lo, hi float64
	double constructor[float64]
	single constructor[float32]
	plain  func(data) // a literal, so that Go calls the function directly
}

var functions = []function{
	{"Exp", -20, 20, expOver, expOf32Over, func(d data) { d.apply(math.Exp) }},
	{"Exp2", -20, 20, exp2Over, exp2Of32Over, func(d data) { d.apply(math.Exp2) }},
	{"Expm1", -2, 2, expm1Over, expm1Of32Over, func(d data) { d.apply(math.Expm1) }},
	{"Log", 0.01, 100, logOver, logOf32Over, func(d data) { d.apply(math.Log) }},
	{"Log2", 0.01, 100, log2Over, log2Of32Over, func(d data) { d.apply(math.Log2) }},
	{"Log10", 0.01, 100, log10Over, log10Of32Over, func(d data) { d.apply(math.Log10) }},
	{"Log1p", -0.9, 2, log1pOver, log1pOf32Over, func(d data) { d.apply(math.Log1p) }},
	{"Sin", -10, 10, sinOver, sinOf32Over, func(d data) { d.apply(math.Sin) }},
	{"Cos", -10, 10, cosOver, cosOf32Over, func(d data) { d.apply(math.Cos) }},
	{"Tan", -10, 10, tanOver, tanOf32Over, func(d data) { d.apply(math.Tan) }},
	{"Asin", -1, 1, asinOver, asinOf32Over, func(d data) { d.apply(math.Asin) }},
	{"Acos", -1, 1, acosOver, acosOf32Over, func(d data) { d.apply(math.Acos) }},
	{"Atan", -4, 4, atanOver, atanOf32Over, func(d data) { d.apply(math.Atan) }},
	{"Sinh", -5, 5, sinhOver, sinhOf32Over, func(d data) { d.apply(math.Sinh) }},
	{"Cosh", -5, 5, coshOver, coshOf32Over, func(d data) { d.apply(math.Cosh) }},
	{"Tanh", -5, 5, tanhOver, tanhOf32Over, func(d data) { d.apply(math.Tanh) }},
	{"Asinh", -10, 10, asinhOver, asinhOf32Over, func(d data) { d.apply(math.Asinh) }},
	{"Acosh", 1, 10, acoshOver, acoshOf32Over, func(d data) { d.apply(math.Acosh) }},
	{"Atanh", -1, 1, atanhOver, atanhOf32Over, func(d data) { d.apply(math.Atanh) }},
	{"Cbrt", -100, 100, cbrtOver, cbrtOf32Over, func(d data) { d.apply(math.Cbrt) }},
	{"Erf", -4, 4, erfOver, erfOf32Over, func(d data) { d.apply(math.Erf) }},
	{"Erfc", -4, 4, erfcOver, erfcOf32Over, func(d data) { d.apply(math.Erfc) }},
	{"Gamma", 0.01, 20, gammaOver, gammaOf32Over, func(d data) { d.apply(math.Gamma) }},
	{"Pow", 0.1, 10, powOver, powOf32Over, func(d data) { d.apply2(math.Pow) }},
	{"Atan2", -1, 1, atan2Over, atan2Of32Over, func(d data) { d.apply2(math.Atan2) }},
	{"Hypot", -100, 100, hypotOver, hypotOf32Over, func(d data) { d.apply2(math.Hypot) }},
	{"Sincos", -10, 10, sincosOver, sincosOf32Over, func(d data) { d.apply(sinTimesCos) }},
	{"Lgamma", 0.01, 20, lgammaOver, lgammaOf32Over, func(d data) { d.apply(logOfGamma) }},
}

func sinTimesCos(x float64) float64 {
	sin, cos := math.Sincos(x)
	return sin * cos
}

func logOfGamma(x float64) float64 {
	lgamma, _ := math.Lgamma(x)
	return lgamma
}

// data is the work of package math. It stays in float64 beside a float32 form, since Go's conversions would slow it.
type data struct{ out, x, y []float64 }

func (d data) apply(f func(float64) float64) {
	for i, x := range d.x {
		d.out[i] = f(x)
	}
}

func (d data) apply2(f func(x, y float64) float64) {
	for i, x := range d.x {
		d.out[i] = f(x, d.y[i])
	}
}

// cases returns races on n elements, whose samples have so many runs.
func cases(prefix string, n, runs int) (cs []harness.Case) {
	for _, f := range functions {
		cs = append(cs,
			rig.OnCPU(prefix+f.name, race(f, n, runs, 1e-13, f.double)),
			rig.OnCPU(prefix+f.name+"32", race(f, n, runs, 1e-6, f.single)))
	}
	return cs
}

func race[T float](f function, n, runs int, tolerance float64, over constructor[T]) func(*harness.B, *hybrid.Runtime) error {
	return func(b *harness.B, rt *hybrid.Runtime) error {
		r, got := rand.New(rand.NewPCG(1, 2)), make([]T, n)
		draw := func() ([]T, []float64) {
			values, wide := make([]T, n), make([]float64, n)
			for i := range n {
				values[i] = T(f.lo + (f.hi-f.lo)*r.Float64())
				wide[i] = float64(values[i])
			}
			return values, wide
		}
		xs, wideX := draw()
		ys, wideY := draw()
		want := make([]float64, n)
		f.plain(data{want, wideX, wideY})
		out, errOut := hybrid.NewArray[T](rt, n)
		x, errX := hybrid.FromSlice(rt, xs, n)
		y, errY := hybrid.FromSlice(rt, ys, n)
		if err := errors.Join(errOut, errX, errY); err != nil {
			return err
		}
		loop, call := hybrid.NewFor(rt, f.name), over(hybrid.Range1(0, n), out, x, y)
		ours := func() (err error) {
			for i := 0; i < runs && err == nil; i++ {
				err = loop.Run(b.Context(), call)
			}
			return err
		}
		theirs := func() error {
			rig.Parallel(b.Threads(), 0, n, func(_, lo, hi int) {
				for range runs {
					f.plain(data{want[lo:hi], wideX[lo:hi], wideY[lo:hi]})
				}
			})
			return nil
		}
		// The two differ in their last bits, so they are compared here and not by checksum.
		check := func() (uint64, error) { return 0, errors.Join(out.Read(got), agree(got, want, tolerance)) }
		return b.Compare(harness.Comparison{
			Work: float64(runs*n) / 1e6, Unit: "Mpoint/s", Target: harness.AtLeast(3), Warm: harness.Pick(b, time.Second/20, 0),
			Rounds: harness.Pick(b, 9, 3),
			Troika: harness.Timed("Troika", nil, ours, check),
			Peers:  []harness.Contender{harness.Timed("math", nil, theirs, func() (uint64, error) { return 0, nil })},
		})
	}
}

func agree[T float](got []T, want []float64, tolerance float64) error {
	for i, w := range want {
		if near := math.Abs(float64(got[i])-w) <= tolerance*max(1, math.Abs(w)); !near && got[i] != T(w) {
			return fmt.Errorf("element %d is %v, and package math gives %v", i, got[i], w)
		}
	}
	return nil
}
