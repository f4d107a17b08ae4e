package programs

import (
	"errors"
	"fmt"
	"math"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

// thinProducts times products that have a side of 1 to 4, and whose largest matrix has about side² elements.
func thinProducts(b *harness.B, rt *hybrid.Runtime, side int) (err error) {
	long := side * side / 8
	for _, s := range [][3]int{{side, side, 1}, {1, side, side}, {long, 3, 3}, {long, 3, 1}, {3, long, 3}, {3, 3, long}, {1, 2 * long, 1}} {
		err = errors.Join(err, thinProduct(b, rt, s[0], s[1], s[2]))
	}
	return err
}

func thinProduct(b *harness.B, rt *hybrid.Runtime, m, k, n int) error {
	x, y, want := coarse(1, m*k), coarse(2, k*n), make([]float64, m*n)
	left, e1 := hybrid.FromSlice(rt, x, m, k)
	right, e2 := hybrid.FromSlice(rt, y, k, n)
	product, e3 := hybrid.NewArray[float64](rt, m, n)
	if err := errors.Join(e1, e2, e3); err != nil {
		return err
	}
	loops := []plainLoop{{"plain Go", func() {
		rig.Parallel(min(b.Threads(), m), 0, m, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				rowTimes(want[i*n:][:n], x[i*k:][:k], y)
			}
		})
	}}}
	if m*n == 1 { // MatMul promises one chain of FMAs, each of which takes longer than an addition
		loops = append([]plainLoop{{"Go with FMA", func() {
			sum := 0.0
			for i, v := range x {
				sum = math.FMA(v, y[i], sum)
			}
			want[0] = sum
		}}}, loops...)
	}
	r := race[float64]{fmt.Sprintf("%dx%dx%d", m, k, n), m * k * n, 1, kernels.MatMul(product, left, right), product, want, loops}
	if m*n == 1 {
		r.target = 0.9 // the two are the same instructions
	}
	return r.compare(b, rt)
}

// rowTimes multiplies a row by a matrix, in the order of loops that suits the matrix's width.
func rowTimes(out, row, matrix []float64) {
	const narrow = 8
	n := len(out)
	if n > narrow {
		clear(out)
		for j, v := range row {
			for i, u := range matrix[j*n:][:n] {
				out[i] += v * u
			}
		}
		return
	}
	for i := range out {
		sum := 0.0
		for j, v := range row {
			sum += v * matrix[j*n+i]
		}
		out[i] = sum
	}
}
