package kmath_test

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/kmath"
	"github.com/troika/troika/kmath/internal/exact"
)

var (
	samples = flag.Int("samples", 2000, "arguments of each function to check against math/big")
	stride  = flag.Int("stride", 20011, "check every nth float32 against the float64 function")
)

// draw makes a random argument.
type draw func(*rand.Rand) float64

func between(lo, hi float64) draw {
	return func(r *rand.Rand) float64 { return math.FMA(hi-lo, r.Float64(), lo) }
}

// binades draws from the positive numbers with exponents from lo up to hi.
func binades(lo, hi int) draw {
	return func(r *rand.Rand) float64 { return math.Ldexp(between(1, 2)(r), lo+r.IntN(hi-lo)) }
}

func nearQuarterTurns(r *rand.Rand) float64 { return math.Floor(binades(0, 40)(r)) * (math.Pi / 2) }

func nearOne(r *rand.Rand) float64 { return math.FMA(between(-1, 1)(r), binades(-50, -2)(r), 1) }

func signed(d draw) draw {
	return func(r *rand.Rand) float64 { return math.Copysign(d(r), between(-1, 1)(r)) }
}

func shifted(by float64, d draw) draw { return func(r *rand.Rand) float64 { return by + d(r) } }

func nearIntegers(lo, hi float64) draw {
	return func(r *rand.Rand) float64 { return math.Floor(between(lo, hi)(r)) + signed(binades(-45, -2))(r) }
}

var (
	angles           = []draw{between(-1, 1), between(0.75, 0.82), between(-100, 100), binades(-30, 34), binades(30, 1023), nearQuarterTurns}
	positives        = []draw{between(0.5, 1.5), between(0.68, 0.72), binades(-4, 4), binades(-1074, 1023), nearOne}
	sines            = []draw{between(-1, 1), between(0.45, 0.6), signed(shifted(-1, binades(-53, -2))), binades(-60, 0), binades(-1074, -1000)}
	hyperbolicAngles = []draw{between(-1, 1), between(0.3, 0.45), between(-25, 25), between(690, 710.47), binades(-60, 9), binades(-1074, -1000)}
)

// The bounds are the ones in the documentation.
var functions = []struct {
	name           string
	f              func(float64) float64
	f32            func(float32) float32
	std            func(float64) float64
	exact          func(*big.Float) *big.Float
	bound, bound32 float64
	draws          []draw
}{
	{"Exp", kmath.Exp, kmath.Exp32, math.Exp, exact.Exp, 0.77, 0.78,
		[]draw{between(-1, 1), between(-30, 30), between(-746, 709.78), between(-710, -707), binades(-60, 0)}},
	{"Log", kmath.Log, kmath.Log32, math.Log, exact.Log, 0.74, 0.84, positives},
	{"Sin", kmath.Sin, kmath.Sin32, math.Sin, exact.Sin, 0.71, 0.63, angles},
	{"Cos", kmath.Cos, kmath.Cos32, math.Cos, exact.Cos, 0.70, 0.63, angles},
	{"Tanh", kmath.Tanh, kmath.Tanh32, math.Tanh, exact.Tanh, 0.86, 0.96,
		[]draw{between(-1, 1), between(0.1, 0.3), between(-21, 21), binades(-60, 0), binades(-1074, -1000)}},
	{"Erf", kmath.Erf, kmath.Erf32, math.Erf, exact.Erf, 0.90, 0.97,
		[]draw{between(-1, 1), between(0.8, 1.3), between(-6.5, 6.5), binades(-60, 0), binades(-1074, -1000)}},
	{"Exp2", kmath.Exp2, kmath.Exp232, math.Exp2, exact.Exp2, 0.78, 0.54,
		[]draw{between(-1, 1), between(-40, 40), between(-1076, 1024), between(-1025, -1020), binades(-60, 0)}},
	{"Expm1", kmath.Expm1, kmath.Expm132, math.Expm1, exact.Expm1, 0.71, 0.51,
		[]draw{between(-1, 1), between(0.3, 0.45), between(-45, 45), between(-750, 709.78), signed(binades(-60, 0)), binades(-1074, -1000)}},
	{"Log2", kmath.Log2, kmath.Log232, math.Log2, exact.Log2, 0.68, 0.51, positives},
	{"Log10", kmath.Log10, kmath.Log1032, math.Log10, exact.Log10, 0.63, 0.51, positives},
	{"Log1p", kmath.Log1p, kmath.Log1p32, math.Log1p, exact.Log1p, 0.61, 0.51,
		[]draw{between(-1, 1), between(-0.35, 0.45), signed(binades(-60, 0)), binades(0, 60), binades(-1074, 1024), binades(1020, 1024)}},
	{"Tan", kmath.Tan, kmath.Tan32, math.Tan, exact.Tan, 0.80, 0.63, angles},
	{"Asin", kmath.Asin, kmath.Asin32, math.Asin, exact.Asin, 0.61, 0.59, sines},
	{"Acos", kmath.Acos, kmath.Acos32, math.Acos, exact.Acos, 0.59, 0.59, sines},
	{"Atan", kmath.Atan, kmath.Atan32, math.Atan, exact.Atan, 0.69, 0.54,
		[]draw{between(-1, 1), between(0.4, 0.6), between(-4, 4), binades(-60, 70), binades(-1074, 1024)}},
	{"Sinh", kmath.Sinh, kmath.Sinh32, math.Sinh, exact.Sinh, 0.79, 0.51, hyperbolicAngles},
	{"Cosh", kmath.Cosh, kmath.Cosh32, math.Cosh, exact.Cosh, 0.67, 0.54, hyperbolicAngles},
	{"Asinh", kmath.Asinh, kmath.Asinh32, math.Asinh, exact.Asinh, 0.66, 0.51,
		[]draw{between(-1, 1), between(-10, 10), binades(-60, 60), binades(-1074, 1024), binades(1020, 1024)}},
	{"Acosh", kmath.Acosh, kmath.Acosh32, math.Acosh, exact.Acosh, 0.64, 0.51,
		[]draw{between(1, 1.2), between(1, 10), shifted(1, binades(-52, 0)), binades(0, 60), binades(0, 1024)}},
	{"Atanh", kmath.Atanh, kmath.Atanh32, math.Atanh, exact.Atanh, 0.67, 0.51, sines},
	{"Cbrt", kmath.Cbrt, kmath.Cbrt32, math.Cbrt, exact.Cbrt, 0.51, 0.52, positives},
	{"Erfc", kmath.Erfc, kmath.Erfc32, math.Erfc, exact.Erfc, 0.80, 0.57,
		[]draw{between(-1, 1), between(0.5, 1), between(-6.5, 6.5), between(0, 27.5), between(26, 27.5), signed(binades(-60, 0))}},
	{"Gamma", kmath.Gamma, kmath.Gamma32, math.Gamma, exact.Gamma, 0.74, 0.54,
		[]draw{between(0, 3), between(-12, 12), between(10, 171.6), between(-185, -10), signed(binades(-70, 0)), nearIntegers(-30, 30)}},
	{"Lgamma", first(kmath.Lgamma), first(kmath.Lgamma32), first(math.Lgamma), exact.Lgamma, 1.11, 0.52,
		[]draw{between(-2, 4), between(1.3, 1.5), between(-20, 20), nearIntegers(-20, 3), binades(-1074, 1010), binades(3, 60), signed(binades(-70, 30))}},
}

// first drops a function's second result.
func first[T, U any](f func(T) (T, U)) func(T) T {
	return func(x T) T {
		result, _ := f(x)
		return result
	}
}

// ulps returns the error of got, for a format with the given precision and least exponent.
func ulps(got float64, want *big.Float, precision, least int) float64 {
	if math.IsNaN(got) {
		return math.Inf(1)
	}
	last := max(want.MantExp(nil)-precision, least)
	return math.Abs(exact.Float(exact.Ldexp(exact.Sub(exact.New(got), want), -last)))
}

func ulps64(got float64, want *big.Float) float64 { return ulps(got, want, 53, -1074) }

// worst keeps the largest error and its arguments.
type worst struct{ ulps, x, y float64 }

func (w *worst) note(ulps, x, y float64) {
	if ulps > w.ulps {
		*w = worst{ulps, x, y}
	}
}

func (w *worst) check(t *testing.T, bound float64) {
	t.Helper()
	t.Logf("%.4f ulp at %v, %v", w.ulps, w.x, w.y)
	assert.LessOrEqual(t, w.ulps, bound)
	assert.Greater(t, w.ulps, 0.45, "rounding alone errs this much")
}

func TestAccuracy(t *testing.T) {
	for _, fn := range functions {
		t.Run(fn.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			var w worst
			for i := range *samples {
				x := fn.draws[i%len(fn.draws)](r)
				got, want := fn.f(x), fn.exact(exact.New(x))
				if fn.name == "Lgamma" && x < -1 && math.Abs(got) < 1 { // near a zero, only the absolute error is small
					w.note(math.Abs(exact.Float(exact.Sub(exact.New(got), want)))*0x1p52, x, 0)
				} else {
					w.note(ulps64(got, want), x, 0)
				}
			}
			w.check(t, fn.bound)
		})
	}
}

// The float64 functions are 2²⁹ times more accurate than this needs.
func TestAccuracy32(t *testing.T) {
	for _, fn := range functions {
		t.Run(fn.name, func(t *testing.T) {
			var w worst
			for bits := 0; bits < 1<<32; bits += *stride {
				x := math.Float32frombits(uint32(bits))
				got, want := fn.f32(x), fn.f(float64(x))
				if rounded := float32(want); want != want || rounded == 0 && got == 0 || math.IsInf(float64(rounded), 0) {
					if !same(float64(got), float64(rounded)) {
						t.Fatalf("at %v: got %v, want %v", x, got, rounded)
					}
					continue
				}
				exponent := max(math.Float64bits(want)>>52&0x7ff, 1023-126)
				if err := math.Abs(float64(got)-want) / math.Float64frombits((exponent-23)<<52); err != err {
					t.Fatalf("at %v: got NaN", x)
				} else {
					w.note(err, float64(x), 0)
				}
			}
			w.check(t, fn.bound32)
		})
	}
}

func TestAccuracyOfPow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	bases := []draw{between(0.6, 1.5), between(1.39, 1.43), binades(-4, 4), binades(-126, 127), nearOne, binades(-1074, 1023)}
	var w, w32 worst
	for i := range *samples {
		// The exponent is chosen to spread the results over the whole range.
		x, part := bases[i%len(bases)](r), between(-1.04, 1)(r)
		if i%5 == 0 {
			part /= 100
		}
		if y := 709 * part / kmath.Log(x); x != 1 {
			w.note(ulps64(kmath.Pow(x, y), exact.Pow(exact.New(x), exact.New(y))), x, y)
		}
		if x = float64(float32(x)); x != 1 && x != 0 && !math.IsInf(x, 0) {
			y := float64(float32(88 * part / kmath.Log(x)))
			w32.note(ulps(float64(kmath.Pow32(float32(x), float32(y))), exact.Pow(exact.New(x), exact.New(y)), 24, -149), x, y)
		}
	}
	w.check(t, 0.75)
	w32.check(t, 0.54)
}

// pairs are the functions of two arguments, apart from Pow.
var pairs = []struct {
	name           string
	f, std         func(x, y float64) float64
	f32            func(x, y float32) float32
	exact          func(x, y *big.Float) *big.Float
	bound, bound32 float64
}{
	{"Atan2", kmath.Atan2, math.Atan2, kmath.Atan232, exact.Atan2, 0.67, 0.54},
	{"Hypot", kmath.Hypot, math.Hypot, kmath.Hypot32, exact.Hypot, 1.03, 0.51},
}

var coordinates = []draw{between(1, 1.05), binades(-4, 4), binades(-149, 126), binades(-1074, 1022), binades(-1074, -960), binades(960, 1022)}

func TestAccuracyOfPairs(t *testing.T) {
	for _, fn := range pairs {
		t.Run(fn.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			var w, w32 worst
			for i := range *samples {
				d := signed(coordinates[i%len(coordinates)])
				x, y := d(r), d(r)
				w.note(ulps64(fn.f(x, y), fn.exact(exact.New(x), exact.New(y))), x, y)
				if i%len(coordinates) < 3 { // they fit in a float32
					x, y = float64(float32(x)), float64(float32(y))
					w32.note(ulps(float64(fn.f32(float32(x), float32(y))), fn.exact(exact.New(x), exact.New(y)), 24, -149), x, y)
				}
			}
			w.check(t, fn.bound)
			w32.check(t, fn.bound32)
		})
	}
}

func TestAnglesNearestToQuarterTurns(t *testing.T) {
	// The first is the float64 nearest to a multiple of π/2.
	for _, x := range []float64{math.Ldexp(6381956970095103, 797), math.Pi, math.Pi / 2, 1e22, 0x1p32, 0x1p32 - 0x1p-21, math.MaxFloat64} {
		assert.Less(t, ulps64(kmath.Sin(x), exact.Sin(exact.New(x))), 0.8, "Sin(%v)", x)
		assert.Less(t, ulps64(kmath.Cos(x), exact.Cos(exact.New(x))), 0.8, "Cos(%v)", x)
		assert.Less(t, ulps64(kmath.Tan(x), exact.Tan(exact.New(x))), 0.8, "Tan(%v)", x)
	}
}

func TestReferenceAgreesWithPackageMath(t *testing.T) {
	for _, fn := range functions {
		for _, x := range []float64{1e-9, 0.3, 0.9, 2.5, 5} {
			if want := fn.std(x); want == want {
				assert.InEpsilon(t, want, exact.Float(fn.exact(exact.New(x))), 1e-15, "%s(%v)", fn.name, x)
			}
		}
	}
}
