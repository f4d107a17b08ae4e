package kernels_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	"github.com/troika/troika/kernels"
)

// onEachSplit runs a test on the CPU and, unless tests are short, shared between
// the CPU and each accelerator.
func onEachSplit(t *testing.T, test func(t *testing.T, rt *hybrid.Runtime)) {
	on := func(t *testing.T, devices string) {
		t.Setenv("TROIKA_TUNE", "off") // each trial would cost a compile
		rt, err := hybrid.Open(hybrid.WithDevices(devices))
		require.NoError(t, err)
		defer rt.Close()
		test(t, rt)
	}
	t.Run("cpu", func(t *testing.T) { on(t, "cpu") })
	if !testing.Short() {
		accel.EachFound(t, func(t *testing.T, found device.Found) { on(t, "cpu=0.4,"+found.Info.ID()+"=0.6") })
	}
}

func normals[T kernels.Summable](seed uint64, n int) []T {
	rng, values := rand.New(rand.NewPCG(seed, 0)), make([]T, n)
	for i := range values {
		values[i] = T(100 * rng.NormFloat64())
	}
	return values
}

func arrayOf[T any](t *testing.T, rt *hybrid.Runtime, data []T, shape ...int) *hybrid.Array[T] {
	a, err := hybrid.FromSlice(rt, data, shape...)
	require.NoError(t, err)
	return a
}

func contents[T any](t *testing.T, a *hybrid.Array[T]) []T {
	data := make([]T, a.Len())
	require.NoError(t, a.Read(data))
	return data
}

func runCalls(t *testing.T, rt *hybrid.Runtime, calls ...hybrid.Call) error {
	return hybrid.NewFor(rt, "test").Run(t.Context(), calls...)
}

func TestMatMulIsAChainOfFMAs(t *testing.T) {
	onEachSplit(t, func(t *testing.T, rt *hybrid.Runtime) {
		for _, size := range [][3]int{{131, 37, 75}, {1, 1, 1}, {0, 2, 3}} {
			m, k, n := size[0], size[1], size[2]
			a, b, want := normals[float64](1, m*k), normals[float64](2, k*n), make([]uint64, m*n)
			for i := 0; i < k && m > 1; i++ { // the last element underflows to -0
				a[(m-1)*k+i], b[i*n+n-1] = -1e-200, 1e-200
			}
			c := arrayOf(t, rt, normals[float64](3, m*n), m, n)
			require.NoError(t, runCalls(t, rt, kernels.MatMul(c, arrayOf(t, rt, a, m, k), arrayOf(t, rt, b, k, n))))
			got := slices.Clone(want)
			for at, v := range contents(t, c) {
				sum := 0.0
				for i := range k {
					sum = math.FMA(a[at/n*k+i], b[i*n+at%n], sum)
				}
				want[at], got[at] = math.Float64bits(sum), math.Float64bits(v)
			}
			require.Equal(t, want, got, size)
		}
	})
}

func TestMatMulFloat32(t *testing.T) {
	var first []float32
	onEachSplit(t, func(t *testing.T, rt *hybrid.Runtime) {
		const n = 100
		a, b, c := normals[float32](1, n*n), normals[float32](2, n*n), arrayOf(t, rt, make([]float32, n*n), n, n)
		require.NoError(t, runCalls(t, rt, kernels.MatMul(c, arrayOf(t, rt, a, n, n), arrayOf(t, rt, b, n, n))))
		if first == nil {
			first = contents(t, c)
		}
		require.Equal(t, first, contents(t, c))
		corner := 0.0
		for k := range n {
			corner += float64(a[k]) * float64(b[k*n+n-1])
		}
		require.InDelta(t, corner, first[n-1], 1)
	})
}

func checkVectors[T kernels.Float](t *testing.T, rt *hybrid.Runtime) {
	const n = 5003
	x, y := make([]T, n), make([]T, n)
	var want, got T // of small integers, so exact in any order
	for i := range x {
		x[i], y[i] = T(i%7), T(i%11-5)
		want += x[i] * (y[i] + 3*x[i])
	}
	ax, ay := arrayOf(t, rt, x), arrayOf(t, rt, y)
	require.NoError(t, runCalls(t, rt, kernels.Axpy(3, ax, ay), kernels.Dot(ax, ay, &got)))
	require.Equal(t, want, got)
}

// scanned is the definition of Scan.
func scanned[T kernels.Summable](src []T) []T {
	sums := make([]T, len(src))
	var carry, sum T
	for i, v := range src {
		if i%1000 == 0 {
			carry, sum = carry+sum, 0
		}
		sum += v
		sums[i] = carry + sum
	}
	return sums
}

func checkScan[T kernels.Summable](t *testing.T, rt *hybrid.Runtime) {
	for _, n := range []int{0, 1, 1000, 1001, 37123, 171001} {
		src := normals[T](1, n)
		want := scanned(src)
		from, to := arrayOf(t, rt, src), arrayOf(t, rt, src)
		require.NoError(t, kernels.Scan(t.Context(), rt, to, from))
		require.Equal(t, want, contents(t, to))
		require.NoError(t, kernels.Scan(t.Context(), rt, from, from))
		require.Equal(t, want, contents(t, from))
	}
}

func checkHistogram[T uint8 | kernels.Summable](t *testing.T, rt *hybrid.Runtime, outside ...T) {
	values := outside
	for i := range 148 * 20 {
		values = append(values, T(1+i%148))
	}
	counts := arrayOf(t, rt, []int64{5, 0, 0}) // edges at 1, 50, 99 and 148
	require.NoError(t, runCalls(t, rt, kernels.Histogram(counts, arrayOf(t, rt, values), 1, 148)))
	require.Equal(t, []int64{5 + 49*20, 49 * 20, 50 * 20}, contents(t, counts))
}

func TestVectorsOnEachSplit(t *testing.T) {
	onEachSplit(t, func(t *testing.T, rt *hybrid.Runtime) {
		checkVectors[float64](t, rt)
		checkScan[float32](t, rt)
		checkHistogram(t, rt, math.NaN(), math.Inf(1), 0.999, 148.001)
	})
}

func TestOtherTypesAndMistakes(t *testing.T) {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	defer rt.Close()
	checkVectors[float32](t, rt)
	for _, check := range []func(*testing.T, *hybrid.Runtime){checkScan[int], checkScan[int32], checkScan[int64], checkScan[float64]} {
		check(t, rt)
	}
	checkHistogram[uint8](t, rt, 0, 255)
	checkHistogram[int](t, rt, math.MinInt)
	checkHistogram[int32](t, rt, -1)
	checkHistogram[int64](t, rt, 149)
	checkHistogram[float32](t, rt, 148.5)

	square, two, three := arrayOf(t, rt, []float64{1, 2, 3, 4}, 2, 2), arrayOf(t, rt, []float64{1, 2}), arrayOf(t, rt, []float64{1, 2, 3})
	wide, tall, counts := arrayOf(t, rt, []float64{}, 0, 2), arrayOf(t, rt, []float64{}, 2, 0), arrayOf(t, rt, []int64{0})
	for says, call := range map[string]hybrid.Call{
		"cannot give":     kernels.MatMul(square, wide, tall),
		"rank 2":          kernels.MatMul(square, two, square),
		"is nil":          kernels.Axpy(1, nil, two),
		"lengths 2 and 3": kernels.Dot(two, three, new(float64)),
		"must rise":       kernels.Histogram(counts, two, 1, math.NaN()),
		"no bins":         kernels.Histogram(arrayOf(t, rt, []int64{}), two, 0, 1),
	} {
		err := runCalls(t, rt, kernels.Axpy(1, two, two), call)
		require.ErrorIs(t, err, hybrid.ErrInvalid)
		require.ErrorContains(t, err, says)
	}
	require.Equal(t, []float64{1, 2}, contents(t, two))
	require.ErrorIs(t, kernels.Scan(t.Context(), rt, two, three), hybrid.ErrInvalid)
	require.ErrorIs(t, runCalls(t, rt, kernels.MatMul(square, square, square)), hybrid.ErrOverlap)
	require.NoError(t, runCalls(t, rt, kernels.MatMul(square, tall, wide)))
	require.Equal(t, make([]float64, 4), contents(t, square))
}
