package onkernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// arguments returns pairs of special values, then runs of usual ones that fill
// whole vectors, then a mixture of both with arbitrary bit patterns.
func arguments[T float32 | float64]() (x, y []T) {
	var special []T
	for _, v := range []float64{0, 0x1p-1070, 0x1p-140, 0.5, 0.875, 1, 2, 3, 88, 100, 709, 740, 0x1p32, math.Inf(1), math.NaN()} {
		special = append(special, T(v), T(-v))
	}
	for _, a := range special {
		x, y = append(x, slices.Repeat([]T{a}, len(special))...), append(y, special...)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		x, y = append(x, T(8*r.Float64())), append(y, T(10*r.NormFloat64()))
	}
	for range 2001 {
		x = append(x, T(math.Float64frombits(r.Uint64())), T(math.Float32frombits(r.Uint32())), T(300*r.NormFloat64()), T(r.NormFloat64()))
		y = append(y, T(math.Float64frombits(r.Uint64())), T(r.NormFloat64()), T(r.IntN(9)-4), T(r.NormFloat64()))
	}
	return x, y
}

func array[T any](t *testing.T, rt *hybrid.Runtime, data []T) *hybrid.Array[T] {
	a, err := hybrid.FromSlice(rt, data, len(data))
	require.NoError(t, err)
	return a
}

// compare runs a kernel with the given number of outputs both as plain Go and
// through the runtime.
func compare[T float32 | float64](t *testing.T, rt *hybrid.Runtime, outputs, n int,
	plain func(i int, out [][]T), call func(hybrid.Box1, *hybrid.Array[T]) hybrid.Call,
) {
	want, got := make([]T, outputs*n), make([]T, outputs*n)
	rows := slices.Collect(slices.Chunk(want, n))
	for i := range n {
		plain(i, rows)
	}
	out, err := hybrid.NewArray[T](rt, outputs, n)
	require.NoError(t, err)
	require.NoError(t, hybrid.NewFor(rt, t.Name()).Run(t.Context(), call(hybrid.Range1(0, n), out)))
	require.NoError(t, out.Read(got))
	for i, w := range want {
		if g := got[i]; math.Float64bits(float64(g)) != math.Float64bits(float64(w)) && (g == g || w == w) {
			t.Fatalf("output %d, point %d: got %v, want %v", i/n, i%n, g, w)
		}
	}
}

// check compares a kernel of up to ten functions with its plain Go.
func check[T float32 | float64](t *testing.T, rt *hybrid.Runtime, name string,
	plain func(i int, out [][]T, x, y []T), over func(box hybrid.Box1, out, x, y *hybrid.Array[T]) hybrid.Call,
) {
	t.Run(name, func(t *testing.T) {
		x, y := arguments[T]()
		compare(t, rt, 10, len(x), func(i int, out [][]T) { plain(i, out, x, y) },
			func(box hybrid.Box1, out *hybrid.Array[T]) hybrid.Call {
				return over(box, out, array(t, rt, x), array(t, rt, y))
			})
	})
}

func TestKernelsGiveTheBitsOfPlainGo(t *testing.T) {
	for _, device := range []string{"cpu", "opencl", "cuda"} {
		t.Run(device, func(t *testing.T) {
			rt, err := hybrid.Open(hybrid.WithDevices(device))
			if err != nil && device == "cuda" {
				t.Skip(err)
			} else if err != nil && device == "opencl" {
				testenv.Missing(t, err.Error())
			}
			require.NoError(t, err)
			defer rt.Close()

			check(t, rt, "exponential", exponential, exponentialOver)
			check(t, rt, "exponential32", exponential32, exponential32Over)
			check(t, rt, "circular", circular, circularOver)
			check(t, rt, "circular32", circular32, circular32Over)
			check(t, rt, "hyperbolic", hyperbolic, hyperbolicOver)
			check(t, rt, "hyperbolic32", hyperbolic32, hyperbolic32Over)
			check(t, rt, "special", special, specialOver)
			check(t, rt, "special32", special32, special32Over)
			t.Run("random", func(t *testing.T) {
				const seed = 0xfedcba9876543210
				compare(t, rt, 5, 1003, func(i int, out [][]float64) { random(i, out, seed) },
					func(box hybrid.Box1, out *hybrid.Array[float64]) hybrid.Call { return randomOver(box, out, seed) })
			})
		})
	}
}
