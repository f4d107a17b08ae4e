// Lbm rolls two shear layers up into vortices, by the lattice Boltzmann method.
// The kernels and the loop that runs them are in package lattice.
//
//	go run ./examples/lbm -png lbm.png
package main

import (
	"context"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/lbm/lattice"
)

func main() {
	demo.Main(demo.Defaults{N: 384, Steps: 9000}, func(ctx context.Context, run *demo.Run) error {
		fluid, err := lattice.New(ctx, run.Runtime, run.N)
		if err != nil {
			return err
		}
		if err := run.Step(ctx, fluid); err != nil {
			return err
		}
		f, err := demo.Values(fluid.F)
		if err != nil {
			return err
		}
		vorticity := func(y, x int) float64 {
			_, ux, uy := lattice.Moments(lattice.Cell(f, run.N, y, x))
			_, above, _ := lattice.Moments(lattice.Cell(f, run.N, y+1, x))
			_, _, beside := lattice.Moments(lattice.Cell(f, run.N, y, x+1))
			return (beside - uy) - (above - ux)
		}
		return run.Finish(f, demo.Picture{Width: run.N, Height: run.N, At: vorticity})
	})
}
