package hybrid_test

import (
	"context"
	"fmt"
	"log"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// HeatOver and TotalOver are what troikagen writes for kernels Heat and Total.
func Example() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	const n = 64
	plate := make([]float64, n*n)
	plate[n/2*n+n/2] = 100
	u, _ := hybrid.FromSlice(rt, plate, n, n)
	next, _ := hybrid.NewArray[float64](rt, n, n)
	inner := hybrid.Range2(1, n-1, 1, n-1)

	// Step until half of the heat has left through the edges.
	var heat float64
	steps := 0
	err = hybrid.NewFor(rt, "heat").Repeat(context.Background(), 1_000_000,
		k.HeatOver(inner, next, u, 0.2),
		hybrid.Swap(next, u),
		k.TotalOver(inner, u, &heat),
		hybrid.Do(func() error {
			if steps++; heat < 50 {
				return hybrid.Stop
			}
			return nil
		}))
	fmt.Println(steps, err)
	// Output: 1175 <nil>
}

func ExampleNewKernel() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	scale, err := hybrid.NewKernel(hybrid.KernelSpec{
		Name: "scale", Rank: 1,
		Arrays: []hybrid.ArrayUse{hybrid.Writes("a", hybrid.Index(0))},
		Variants: []hybrid.Variant{
			{Go: func(p hybrid.Part) error {
				a, _ := hybrid.Data[float32](p, 0)
				by := hybrid.Scalar[float32](p, 0)
				for i := p.Lo[0]; i < p.Hi[0]; i++ {
					a[i] *= by
				}
				return nil
			}},
			{CUDA: `extern "C" __global__ void scale(long long lo, long long hi, float *a, long long a0, float by) {
				long long i = lo + (long long)blockIdx.x * BLOCK_X + threadIdx.x;
				if (i < hi) a[a0 + i] *= by;
			}`},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	data := []float32{1, 2, 3}
	a, _ := hybrid.Wrap(rt, data)
	err = hybrid.NewFor(rt, "scale").Run(context.Background(), scale.Over(hybrid.Range1(0, 3), a, float32(2)))
	fmt.Println(data, err)
	// Output: [2 4 6] <nil>
}
