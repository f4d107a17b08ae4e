// Atoms melts a crystal of Lennard-Jones atoms in a periodic cube.
// The kernels and the loop that runs them are in package liquid.
//
//	go run ./examples/atoms -png atoms.png
package main

import (
	"context"

	"github.com/troika/troika/examples/atoms/liquid"
	"github.com/troika/troika/examples/internal/demo"
)

func main() {
	demo.Main(demo.Defaults{N: 20, Steps: 1000, Counts: "unit cells, of four atoms each, along a side"}, func(ctx context.Context, run *demo.Run) error {
		s, err := liquid.New(ctx, run.Runtime, run.N)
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
		half := s.Side() / 2
		return run.Finish(xyz, demo.Scatter(s.Cells(), half, func(i int) (y, x float64) { return xyz[3*i+1] - half, xyz[3*i] - half }))
	})
}
