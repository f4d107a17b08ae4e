// Cg solves Poisson's equation in a cube by conjugate gradients on a sparse matrix.
// The kernels and the loop that runs them are in package sparse.
//
//	go run ./examples/cg -png cg.png
package main

import (
	"context"
	"fmt"

	"github.com/troika/troika/examples/cg/sparse"
	"github.com/troika/troika/examples/internal/demo"
)

func main() {
	demo.Main(demo.Defaults{N: 80, Steps: 120}, func(ctx context.Context, run *demo.Run) error {
		n := run.N
		a, b, err := sparse.Poisson(n)
		if err != nil {
			return err
		}
		s, err := sparse.New(ctx, run.Runtime, a, b)
		if err != nil {
			return err
		}
		if err := run.Step(ctx, s); err != nil {
			return err
		}
		x, err := demo.Values(s.X)
		if err != nil {
			return err
		}
		fmt.Printf("relative residual %.3g\n", s.Residual())
		return run.Finish(x, demo.Picture{Width: n, Height: n, At: func(j, i int) float64 { return x[(n/2*n+j)*n+i] }})
	})
}
