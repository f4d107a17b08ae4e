// Laplace finds the electric potential inside a cube from its values on the
// faces. The kernels and the loop that runs them are in jacobi/jacobi.go.
//
//	go run ./examples/laplace -png laplace.png
package main

import (
	"context"
	"flag"
	"fmt"
	"math"

	"github.com/troika/troika/cluster"
	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/laplace/jacobi"
)

func main() {
	tol := demo.Positive(flag.CommandLine, "tol", 1e-4, "without -steps, stop once the residual is below this `value`")
	demo.Main(demo.Defaults{N: 80, Steps: demo.UntilDone, Resumes: true}, func(ctx context.Context, run *demo.Run) error {
		n := run.N
		cube, err := jacobi.New(ctx, run.Runtime, n)
		if err != nil {
			return err
		}
		if err := run.Keep("laplace", nil, cluster.Array("u", cube.U)); err != nil {
			return err
		}
		if run.Steps == demo.UntilDone {
			err = converge(ctx, run, cube, *tol)
		} else {
			err = run.Step(ctx, cube)
		}
		if err != nil {
			return err
		}
		residual, err := cube.Residual(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		fmt.Printf("residual %.3g\n", residual)
		u := run.Elements(cube.U)
		return run.FinishArray(cube.U, demo.Picture{Width: n, Height: n, At: func(y, x int) float64 { return u((n/2*n+y)*n + x) }})
	})
}

// converge iterates until the residual is below tol. It looks at fixed step
// numbers, so that the result depends neither on speed nor on where a run resumed.
func converge(ctx context.Context, run *demo.Run, cube *jacobi.Cube, tol float64) error {
	const batch = 100
	first, last := 0.0, math.Inf(1)
	return run.Until(cube.Cells(), func() (steps int, progress float64, err error) {
		if steps = batch - run.Done()%batch; first == 0 && run.Done() > 0 {
			steps %= batch // the checkpoint may be where it stopped
		}
		if err := cube.Advance(ctx, steps); err != nil {
			return 0, 0, err
		}
		residual, err := cube.Residual(ctx)
		switch {
		case err != nil || residual < tol:
			return steps, 1, err
		case residual >= last: // in exact arithmetic it always falls
			return steps, 0, fmt.Errorf("rounding stops the residual at %.3g; choose a larger -tol", last)
		}
		first, last = max(first, residual), residual
		return steps, min(0.999, math.Log(first/residual)/(math.Log(first)-math.Log(tol)+1e-9)), nil
	})
}
