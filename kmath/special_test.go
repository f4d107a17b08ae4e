package kmath_test

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/kmath"
)

func same(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) || a != a && b != b }

func bothSigns(xs ...float64) []float64 {
	for _, x := range xs {
		xs = append(xs, -x)
	}
	return xs
}

// agree requires zeros, ones, infinities and NaN to match exactly, and the rest nearly.
func agree(t *testing.T, want, got, tolerance float64, call ...any) {
	t.Helper()
	if a := math.Abs(want); a == 0 || a == 1 || a > math.MaxFloat64 || a != a {
		assert.True(t, same(want, got), "%v: got %v, want %v", call, got, want)
	} else {
		assert.InEpsilon(t, want, got, tolerance, "%v", call)
	}
}

func TestSpecialValues(t *testing.T) {
	for _, fn := range functions {
		for _, x := range bothSigns(0, 1, 2, 0x1p-100, 800, 0x1p100, math.MaxFloat32, math.Inf(1), math.NaN()) {
			agree(t, fn.std(x), fn.f(x), 1e-14, fn.name, x)
			agree(t, float64(float32(fn.std(x))), float64(fn.f32(float32(x))), 2e-7, fn.name+"32", x)
		}
	}
	for _, fn := range functions {
		for _, x := range bothSigns(1e200, math.MaxFloat64) {
			agree(t, fn.std(x), fn.f(x), 1e-14, fn.name, x)
		}
	}
	assert.Equal(t, math.SmallestNonzeroFloat64, kmath.Exp(-745.13))
	assert.Zero(t, kmath.Exp(-745.14))
	assert.Less(t, kmath.Exp(709.7827), math.MaxFloat64)
	assert.Equal(t, math.Inf(1), kmath.Exp(709.7828))
}

func TestSpecialValuesOfPow(t *testing.T) {
	values := bothSigns(0, 0.25, 0.5, 1, 1.5, 2, 3, 1<<23+1, 1<<53, 0x1p100, math.Inf(1), math.NaN())
	for _, x := range values {
		for _, y := range values {
			want := math.Pow(x, y)
			agree(t, want, kmath.Pow(x, y), 1e-14, x, y)
			agree(t, float64(float32(want)), float64(kmath.Pow32(float32(x), float32(y))), 2e-7, "32", x, y)
		}
	}
	assert.Equal(t, -1.0, kmath.Pow(-1, 1<<53-1))
	assert.Equal(t, 1.0, kmath.Pow(-1, math.MaxFloat64))
	assert.Equal(t, math.Inf(1), kmath.Pow(10, math.MaxFloat64))
}

func TestSpecialValuesOfPairs(t *testing.T) {
	values := bothSigns(0, 0x1p-140, 1, 3, 0x1p127, math.Inf(1), math.NaN())
	for _, fn := range pairs {
		for _, x := range values {
			for _, y := range values {
				want := fn.std(x, y)
				agree(t, want, fn.f(x, y), 1e-15, fn.name, x, y)
				agree(t, float64(float32(want)), float64(fn.f32(float32(x), float32(y))), 2e-7, fn.name+"32", x, y)
			}
		}
	}
}

func TestSincosGivesTheBitsOfSinAndCos(t *testing.T) {
	r, xs := rand.New(rand.NewPCG(1, 2)), bothSigns(0, math.Inf(1), math.NaN())
	for i := range 3000 {
		xs = append(xs, signed(angles[i%len(angles)])(r))
	}
	for _, x := range xs {
		sin, cos := kmath.Sincos(x)
		assert.True(t, same(sin, kmath.Sin(x)) && same(cos, kmath.Cos(x)), "%v", x)
	}
}

func TestSignOfLgamma(t *testing.T) {
	for _, x := range bothSigns(0, 0x1p-149, 0.5, 1, 1.5, 2, 2.5, 9.5, 10, 10.5, 11.5, 1e6+0.5, 1e6+1.5, 0x1p60, math.Inf(1), math.NaN()) {
		_, want := math.Lgamma(x)
		_, got := kmath.Lgamma(x)
		_, got32 := kmath.Lgamma32(float32(x))
		assert.Equal(t, [2]int{want, want}, [2]int{got, got32}, "%v", x)
	}
}

func TestWholeResultsAreExact(t *testing.T) {
	for e := -1074; e < 1024; e++ {
		assert.Equal(t, math.Ldexp(1, e), kmath.Exp2(float64(e)))
		assert.Equal(t, float64(e), kmath.Log2(math.Ldexp(1, e)))
		if e >= -149 && e < 128 {
			assert.Equal(t, float32(math.Ldexp(1, e)), kmath.Exp232(float32(e)))
			assert.Equal(t, float32(e), kmath.Log232(float32(math.Ldexp(1, e))))
		}
	}
	for n, factorial := 1.0, 1.0; n <= 23; n, factorial = n+1, factorial*n {
		assert.Equal(t, factorial, kmath.Gamma(n))
		assert.Equal(t, n-1, kmath.Log10(math.Pow10(int(n-1))))
	}
	for n := -255.0; n < 256; n++ {
		assert.Equal(t, n, kmath.Cbrt(n*n*n))
		assert.Equal(t, float32(n), kmath.Cbrt32(float32(n*n*n)))
		assert.Equal(t, 5*math.Abs(n), kmath.Hypot(3*n, 4*n))
	}
}

func TestExactPowersAreExact(t *testing.T) {
	for x := 2.0; x < 200; x++ {
		for y, want := 1.0, x; want < 1<<53; y, want = y+1, want*x {
			assert.Equal(t, want, kmath.Pow(x, y))
			if want < 1<<24 {
				assert.Equal(t, float32(want), kmath.Pow32(float32(x), float32(y)))
			}
		}
		assert.Equal(t, x, kmath.Pow(x*x, 0.5))
	}
	for e := -1074; e < 1024; e++ {
		assert.Equal(t, math.Ldexp(1, e), kmath.Pow(2, float64(e)))
	}
}

func TestAbsAndSqrt32(t *testing.T) {
	for _, x := range bothSigns(0, 2.25, 0x1p-148, math.Inf(1), math.NaN()) {
		assert.True(t, same(math.Abs(x), float64(kmath.Abs32(float32(x)))), "%v", x)
		assert.True(t, same(math.Sqrt(x), float64(kmath.Sqrt32(float32(x)))), "%v", x)
	}
}

// The digest was taken on amd64, where Go fuses nothing. It fails on a machine that
// fuses a product that was left unwrapped, and on any change to the results.
func TestSameBitsOnEveryMachine(t *testing.T) {
	r, digest := rand.New(rand.NewPCG(3, 4)), fnv.New64a()
	add := func(xs ...float64) {
		for _, x := range xs {
			if x == x {
				digest.Write(binary.LittleEndian.AppendUint64(nil, math.Float64bits(x)))
			}
		}
	}
	for i := range 20000 {
		for _, fn := range functions {
			x := fn.draws[i%len(fn.draws)](r)
			add(fn.f(x), float64(fn.f32(float32(x))))
		}
		x, y := binades(-3, 3)(r), between(-300, 300)(r)
		add(kmath.Pow(x, y), float64(kmath.Pow32(float32(x), float32(y/8))))
		for _, fn := range pairs {
			add(fn.f(x, y), float64(fn.f32(float32(x), float32(y))))
		}
		add(kmath.Normal2(1, 2, uint64(i)))
	}
	assert.Equal(t, uint64(0x901e90c064a663b5), digest.Sum64())
}
