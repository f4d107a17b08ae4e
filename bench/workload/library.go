package workload

import (
	"cmp"
	"context"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/kmath"
)

// The kernels of package kernels, on n elements or on n × n matrices. A step is one call.
var (
	Dot        = Workload{"dot", "GB/s", 1 << 25, 100_003, newDot}
	ScanInts   = Workload{"scan-int32", "GB/s", 1 << 26, 100_003, newScan(digit)}
	ScanFloats = Workload{"scan-float64", "GB/s", 1 << 25, 100_003, newScan(fraction[float64])}
	Histogram  = Workload{"histogram", "GB/s", 1 << 26, 100_003, newHistogram}
	MatMul     = Workload{"matmul-float32", "Gflop/s", 4096, 131, newMatMul}
)

// HistogramBins is the number of bins of [Histogram], whose values are int32s below it.
const HistogramBins = 256

// digit is from 0 up to HistogramBins.
func digit(bits uint64) int32 { return int32(bits % HistogramBins) }

// fraction is from -1 up to 1, and uses all of T's precision, so that a sum shows its order.
func fraction[T kernels.Float](bits uint64) T { return T(int64(bits)) / (1 << 63) }

func random[T any](seed uint64, n int, value func(bits uint64) T) []T {
	values := make([]T, n)
	for i := range values {
		bits, _ := kmath.Bits(seed, 0, uint64(i))
		values[i] = value(bits)
	}
	return values
}

// streaming describes work whose speed is the bytes that it moves.
func streaming(s Stepper, bytes int, result func() ([]byte, error), inputs ...[]byte) *Instance {
	return &Instance{Stepper: s, Work: float64(bytes) / giga, Bytes: float64(bytes), CheckSteps: 2, Result: result, Inputs: inputs}
}

// repeating is the Stepper of a chain of one call.
func repeating(rt *hybrid.Runtime, name string, call hybrid.Call) functions {
	loop := hybrid.NewFor(rt, name)
	return functions{advance: func(ctx context.Context, steps int) error { return loop.Repeat(ctx, steps, call) }}
}

func newDot(_ context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	xs, ys := random(1, n, fraction[float64]), random(2, n, fraction[float64])
	x, e1 := hybrid.FromSlice(rt, xs)
	y, e2 := hybrid.FromSlice(rt, ys)
	if err := cmp.Or(e1, e2); err != nil {
		return nil, err
	}
	var sum float64
	result := func() ([]byte, error) { return bytesOf([]float64{sum}), nil }
	return streaming(repeating(rt, "dot", kernels.Dot(x, y, &sum)), 2*len(bytesOf(xs)), result, bytesOf(xs), bytesOf(ys)), nil
}

func newScan[T kernels.Summable](value func(bits uint64) T) constructor {
	return func(_ context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
		values := random(1, n, value)
		src, e1 := hybrid.FromSlice(rt, values)
		dst, e2 := hybrid.NewArray[T](rt, n)
		if err := cmp.Or(e1, e2); err != nil {
			return nil, err
		}
		scan := oneByOne(func(ctx context.Context) error { return kernels.Scan(ctx, rt, dst, src) })
		return streaming(functions{advance: scan}, 2*len(bytesOf(values)), contents(dst), bytesOf(values)), nil
	}
}

func newHistogram(_ context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	digits := random(1, n, digit)
	values, e1 := hybrid.FromSlice(rt, digits)
	counts, e2 := hybrid.NewArray[int64](rt, HistogramBins)
	if err := cmp.Or(e1, e2); err != nil {
		return nil, err
	}
	s := repeating(rt, "histogram", kernels.Histogram(counts, values, 0, HistogramBins))
	s.reset = func(context.Context) error { return counts.Write(make([]int64, HistogramBins)) }
	return streaming(s, len(bytesOf(digits)), contents(counts), bytesOf(digits)), nil
}

func newMatMul(_ context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	as, bs := random(1, n*n, fraction[float32]), random(2, n*n, fraction[float32])
	a, e1 := hybrid.FromSlice(rt, as, n, n)
	b, e2 := hybrid.FromSlice(rt, bs, n, n)
	c, e3 := hybrid.NewArray[float32](rt, n, n)
	if err := cmp.Or(e1, e2, e3); err != nil {
		return nil, err
	}
	side := float64(n)
	return &Instance{
		Stepper: repeating(rt, "matmul", kernels.MatMul(c, a, b)), Work: 2 * side * side * side / giga,
		CheckSteps: 1, Result: contents(c), Inputs: [][]byte{bytesOf(as), bytesOf(bs)},
	}, nil
}
