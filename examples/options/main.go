// Options prices an Asian and a European call by Monte Carlo.
// The kernels and the loop that runs them are in package pricing.
//
//	go run ./examples/options -n 1000000
package main

import (
	"context"
	"fmt"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/options/pricing"
)

func main() {
	demo.Main(demo.Defaults{N: 1 << 18, Steps: 64, Counts: "paths in a step"}, func(ctx context.Context, run *demo.Run) error {
		p := pricing.New(run.Runtime, pricing.Sample, run.N)
		if err := run.Step(ctx, p); err != nil {
			return err
		}
		asian, european, stdErr := p.Prices()
		fmt.Printf("Asian call %.4f ± %.4f, European call %.4f\n", asian, stdErr, european)
		// The picture is a bar for each price.
		prices := []float64{asian, european}
		return run.Finish(prices, demo.Picture{Width: 256, Height: 128, At: func(y, x int) float64 {
			return min(max(20*prices[y/64]-float64(x), 0), 1)
		}})
	})
}
