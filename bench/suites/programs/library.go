package programs

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/sys/cpu"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

var openBLAS = func() *harness.Peer {
	p := twin("openblas")
	p.Packages, p.Needs = []string{"openblas"}, "libopenblas-dev"
	return p
}()

// coarse returns n numbers in [1, 2) of nine bits, so that sums of them and of
// their products are exact in any order.
func coarse(seed, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Floor(256*rig.Noise(seed, i)) / 256
	}
	return values
}

func matMul(b *harness.B, rt *hybrid.Runtime, n int) error {
	const runs = 3
	x, y, z := mat.NewDense(n, n, coarse(1, n*n)), mat.NewDense(n, n, coarse(2, n*n)), mat.NewDense(n, n, nil)
	left, e1 := hybrid.FromSlice(rt, x.RawMatrix().Data, n, n)
	right, e2 := hybrid.FromSlice(rt, y.RawMatrix().Data, n, n)
	product, e3 := hybrid.NewArray[float64](rt, n, n)
	file, e4 := writeInputs(x.RawMatrix().Data, y.RawMatrix().Data)
	defer os.Remove(file)
	if err := errors.Join(e1, e2, e3, e4); err != nil {
		return err
	}
	loop := hybrid.NewFor(rt, "matmul")
	gonum := harness.Timed("gonum", nil, func() error {
		for range runs {
			z.Mul(x, y)
		}
		return nil
	}, func() (uint64, error) { return harness.Checksum(z.RawMatrix().Data), nil })

	// OpenBLAS falls back to slow code on a CPU newer than itself, and its own
	// threads would all inherit the core to which OpenMP binds the first.
	blas := b.Peer("OpenBLAS", openBLAS, file, n, runs)
	blas = withEnv(blas, "OMP_PROC_BIND", "false")
	if cpu.X86.HasAVX512VL && os.Getenv("OPENBLAS_CORETYPE") == "" {
		blas = withEnv(blas, "OPENBLAS_CORETYPE", "SkylakeX")
	}
	err := b.Compare(harness.Comparison{
		Work: 2 * runs * math.Pow(float64(n), 3) / 1e9, Unit: "Gflop/s", Target: harness.AtLeast(5), Rounds: 3, Note: fmt.Sprint("n = ", n),
		Troika: harness.Timed("Troika", nil, func() error { return loop.Repeat(b.Context(), runs, kernels.MatMul(product, left, right)) }, exactly(product)),
		Peers:  []harness.Contender{gonum, blas},
	})
	ratioTo(b, blas.Name, "over-openblas", harness.Target{})
	return err
}

func withEnv(c harness.Contender, key, value string) harness.Contender {
	return harness.Contender{Name: c.Name, Run: func() (s harness.Sample, err error) {
		err = harness.WithEnv(key, value, func() error { s, err = c.Run(); return err })
		return s, err
	}}
}

func scan(b *harness.B, rt *hybrid.Runtime, n int) error {
	host, sums := coarse(1, n), make([]float64, n)
	src, e1 := hybrid.FromSlice(rt, host)
	dst, e2 := hybrid.NewArray[float64](rt, n)
	if err := errors.Join(e1, e2); err != nil {
		return err
	}
	return b.Compare(harness.Comparison{
		Work: float64(n) / 1e9, Unit: "Gelem/s", Warm: harness.Pick(b, 2*time.Second, time.Second/2),
		Troika: harness.Timed("Troika", nil, func() error { return kernels.Scan(b.Context(), rt, dst, src) }, exactly(dst)),
		Peers: []harness.Contender{harness.Timed("gonum", nil,
			func() error { floats.CumSum(sums, host); return nil },
			func() (uint64, error) { return harness.Checksum(sums), nil })},
	})
}

func histogram(b *harness.B, rt *hybrid.Runtime, n, bins int) error {
	host, counts := make([]float64, n), make([]int64, bins)
	for i := range host {
		host[i] = rig.Noise(1, i)
	}
	values, e1 := hybrid.FromSlice(rt, host)
	wrapped, e2 := hybrid.Wrap(rt, counts)
	if err := errors.Join(e1, e2); err != nil {
		return err
	}
	loop := hybrid.NewFor(rt, "histogram")
	contender := func(name string, work func() error) harness.Contender {
		return harness.Timed(name, func() error { clear(counts); return nil }, work, func() (uint64, error) { return harness.Checksum(counts), nil })
	}
	return b.Compare(harness.Comparison{
		Name: fmt.Sprint(bins, "-bins"), Work: float64(n) / 1e9, Unit: "Gelem/s", Warm: harness.Pick(b, time.Second, time.Second/4),
		Troika: contender("Troika", func() error { return loop.Run(b.Context(), kernels.Histogram(wrapped, values, 1, 2)) }),
		Peers: []harness.Contender{contender("plain Go", func() error {
			parts := make([][]int64, b.Threads())
			rig.Parallel(len(parts), 0, n, func(part, lo, hi int) {
				own := make([]int64, bins)
				for _, v := range host[lo:hi] {
					if v >= 1 && v <= 2 {
						own[min(int((v-1)*float64(bins)), bins-1)]++
					}
				}
				parts[part] = own
			})
			for _, own := range parts {
				for i, count := range own {
					counts[i] += count
				}
			}
			return nil
		})},
	})
}
