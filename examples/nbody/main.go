// Nbody lets a spinning cloud of bodies fall together.
// The kernels and the loop that runs them are in package gravity.
//
//	go run ./examples/nbody -png nbody.png
package main

import (
	"context"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/nbody/gravity"
)

func main() {
	demo.Main(demo.Defaults{N: 4096, Steps: 1000, Counts: "bodies"}, func(ctx context.Context, run *demo.Run) error {
		s, err := gravity.New(ctx, run.Runtime, run.N)
		if err != nil {
			return err
		}
		if err := run.Step(ctx, s); err != nil {
			return err
		}
		xyz, err := s.Positions()
		if err != nil {
			return err
		}
		return run.Finish(xyz, demo.Scatter(run.N, 3, func(i int) (y, x float64) { return xyz[3*i+1], xyz[3*i] }))
	})
}
