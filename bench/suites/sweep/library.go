package sweep

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/kmath"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

var libraryProbes = []probe{
	product("MatMul-odd", 1000, 2e7, func(n int) (_, _, _ int) { n = int(math.Cbrt(float64(n))) | 1; return n, n + 2, n + 4 }),
	product("MatMul-column", 1000, 1e6, func(n int) (_, _, _ int) { return side(n), side(n), 1 }),
	product("MatMul-row", 1000, 1e6, func(n int) (_, _, _ int) { return 1, side(n), side(n) }),
	product("MatMul-tall", 100, 1e5, func(n int) (_, _, _ int) { return n, 3, 3 }),
	product("MatMul-deep", 100, 1e5, func(n int) (_, _, _ int) { return 5, n, 5 }),
	{"Dot", "gonum", 1000, 1e6, func(e *env, n int) job {
		x, y, sum := random[float64](1, n, 1000), random[float64](2, n, 1000), make([]float64, 1)
		return job{e.running(kernels.Dot(wrap(e, x), wrap(e, y), &sum[0])), func() { sum[0] = floats.Dot(x, y) }, digest(sum)}
	}},
	{"Axpy", "gonum", 1000, 1e6, func(e *env, n int) job {
		x, y := random[float64](1, n, 1000), make([]float64, n)
		return job{e.running(kernels.Axpy(3, wrap(e, x), wrap(e, y))), func() { floats.AddScaled(y, 3, x) }, digest(y)}
	}},
	scan[float64]("Scan-float64"),
	scan[int32]("Scan-int32"),
	histogram[uint8]("Histogram-uint8"),
	histogram[float32]("Histogram-float32"),
	{"Sort", "slices.Sort", 100, 1e5, func(e *env, n int) job {
		input, keys := random[int64](1, n, n), make([]int64, n)
		return job{func() { copy(keys, input); check(kernels.Sort(e.ctx, e.rt, keys)) }, func() { copy(keys, input); slices.Sort(keys) }, digest(keys)}
	}},
	{"SortPairs", "slices.SortFunc", 100, 5e4, func(e *env, n int) job {
		input, keys, values, pairs := random[int](1, n, 1<<40), make([]int, n), make([]int, n), make([][2]int, n)
		return job{ours: func() { copy(keys, input); check(kernels.SortPairs(e.ctx, e.rt, keys, values)) }, theirs: func() {
			for i, key := range input {
				pairs[i] = [2]int{key, i}
			}
			slices.SortFunc(pairs, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
		}}
	}},
	{"Search", "slices.BinarySearch", 10, 1e4, func(e *env, n int) job {
		sorted, wanted, at := random[int32](1, 10*n, 1<<30), random[int32](2, n, 1<<30), make([]int, n)
		slices.Sort(sorted)
		return job{func() { check(kernels.Search(e.ctx, e.rt, sorted, wanted, at)) }, func() {
			for i, key := range wanted {
				at[i], _ = slices.BinarySearch(sorted, key)
			}
		}, digest(at)}
	}},
	scalar("kmath.Exp", kmath.Exp, math.Exp),
	scalar("kmath.Log", kmath.Log, math.Log),
	scalar("kmath.Sin", kmath.Sin, math.Sin),
	scalar("kmath.Erf", kmath.Erf, math.Erf),
	scalar("kmath.Pow", func(x float64) float64 { return kmath.Pow(x, 1.7) }, func(x float64) float64 { return math.Pow(x, 1.7) }),
}

func product(name string, small, usual int, shape func(n int) (rows, depth, columns int)) probe {
	return probe{name, "gonum", small, usual, func(e *env, size int) job {
		m, k, n := shape(size)
		a, b, c := random[float64](1, m*k, 100), random[float64](2, k*n, 100), make([]float64, m*n)
		x, y, z := mat.NewDense(m, k, a), mat.NewDense(k, n, b), mat.NewDense(m, n, c)
		theirs := func() { z.Mul(x, y) }
		if n == 1 {
			theirs = func() { mat.NewVecDense(m, c).MulVec(x, mat.NewVecDense(k, b)) }
		}
		return job{e.running(kernels.MatMul(wrap(e, c, m, n), wrap(e, a, m, k), wrap(e, b, k, n))), theirs, digest(c)}
	}}
}

func scan[T int32 | float64](name string) probe {
	return probe{name, "serial Go", 1000, 1e6, func(e *env, n int) job {
		dst, src := make([]T, n), random[T](1, n, 100)
		to, from := wrap(e, dst), wrap(e, src)
		return job{func() { check(kernels.Scan(e.ctx, e.rt, to, from)) }, func() {
			var sum T
			for i, v := range src {
				sum += v
				dst[i] = sum
			}
		}, digest(dst)}
	}}
}

func histogram[T uint8 | float32](name string) probe {
	return probe{name, "serial Go", 1000, 1e6, func(e *env, n int) job {
		counts, values := make([]int64, 64), random[T](1, n, 256)
		return job{e.running(kernels.Histogram(wrap(e, counts), wrap(e, values), 0, 256)), func() {
			for _, v := range values {
				counts[int(v/4)]++
			}
		}, digest(counts)}
	}}
}

// scalar times a function of kmath as plain Go, outside any kernel.
func scalar(name string, ours, theirs func(float64) float64) probe {
	return probe{name, "math", 10, 1000, func(_ *env, n int) job {
		out, in := make([]float64, n), random[float64](1, n, 1000)
		apply := func(f func(float64) float64) func() {
			return func() {
				for i, v := range in {
					out[i] = f(0.01 + v/300)
				}
			}
		}
		return job{ours: apply(ours), theirs: apply(theirs)}
	}}
}

func bowl(p optimize.Point) float64 {
	cost := 1.0
	for i, level := range p {
		cost += math.Abs(float64(level-7*i-5)) / 40
	}
	return cost
}

var sixAxes = optimize.Space{Dims: slices.Repeat([]optimize.Dim{{Len: 50, Ordered: true}}, 6)}

var learningProbes = []probe{
	{"Search-evaluations", "", 10, 100, func(_ *env, n int) job {
		return job{ours: func() {
			search := must(optimize.New(sixAxes, optimize.Options{}))
			for range n {
				p, _ := search.Ask()
				search.Tell(p, bowl(p))
			}
		}}
	}},
	{"Online-iterations", "", 100, 1e4, func(_ *env, n int) job {
		return job{ours: func() {
			search := must(optimize.NewOnline(sixAxes, optimize.Hints{}, 1))
			for range n {
				search.Tell(search.Ask(), optimize.Sample{Seconds: bowl(search.Ask()) / 1000})
			}
		}}
	}},
	{"Tuner-parameters", "", 1, 10, func(e *env, n int) job {
		params := make([]param.Any, n)
		for i := range params {
			params[i] = param.Int("p"+strconv.Itoa(i), 1, 1000, 10)
		}
		return job{ours: func() {
			tuner := hybrid.NewTuner(e.rt, "sweep", params...)
			tuner.Restart()
			for range 200 {
				check(tuner.Run(func() error { return nil }))
			}
		}}
	}},
	{"Balancer-devices", "", 2, 4, func(_ *env, n int) job {
		problem, seconds := balance.Problem{Size: 1e7, Rows: 4000, Limits: slices.Repeat([]float64{1}, n)}, make([]float64, n)
		return job{ours: func() {
			var b balance.Balancer
			for range 100 {
				for i, share := range b.Ask(problem).Shares {
					seconds[i] = share / float64(10+7*i)
				}
				b.Tell(balance.Round{Seconds: seconds})
			}
		}}
	}},
	{"store-entries", "", 10, 300, func(_ *env, n int) job {
		data := make([]byte, 300)
		return job{ours: func() {
			for i := range n {
				check(store.Put("sweep", data, strconv.Itoa(i)))
				store.Get("sweep", strconv.Itoa(i))
			}
		}}
	}},
}
