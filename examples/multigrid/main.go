// Multigrid solves Poisson's equation on a square with red-black V-cycles.
// The kernels and the loop that runs them are in package vcycle.
//
//	go run ./examples/multigrid -png multigrid.png
package main

import (
	"context"
	"fmt"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/multigrid/vcycle"
)

func main() {
	demo.Main(demo.Defaults{N: 2049, Steps: 8}, func(ctx context.Context, run *demo.Run) error {
		g, err := vcycle.New(ctx, run.Runtime, run.N)
		if err != nil {
			return err
		}
		if err := run.Step(ctx, g); err != nil {
			return err
		}
		residual, err := g.Residual(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		u, err := demo.Values(g.U)
		if err != nil {
			return err
		}
		fmt.Printf("largest residual %.3g\n", residual)
		return run.Finish(u, demo.Picture{Width: run.N, Height: run.N, At: func(y, x int) float64 { return u[y*run.N+x] }})
	})
}
