// Spectral follows a quantum wave packet round a trap, with fast Fourier transforms, and compares
// it with the exact solution. The kernels and the loop that runs them are in quantum/quantum.go.
//
//	go run ./examples/spectral -png spectral.png
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/troika/troika/cluster"
	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/spectral/quantum"
)

func main() {
	dt := demo.Positive(flag.CommandLine, "dt", 0.002, "the `time` of one step; an orbit takes 2π")
	demo.Main(demo.Defaults{N: 512, Steps: 1000, Resumes: true}, func(ctx context.Context, run *demo.Run) error {
		wave, err := quantum.New(ctx, run.Runtime, run.N, *dt)
		if err != nil {
			return err
		}
		if err := run.Keep(fmt.Sprint("spectral with steps of ", *dt), nil, cluster.Array("psi", wave.Psi)); err != nil {
			return err
		}
		if err := run.Step(ctx, wave); err != nil {
			return err
		}
		miss, probability, err := wave.Compare(context.WithoutCancel(ctx), run.Done())
		if err != nil {
			return err
		}
		fmt.Printf("error %.2g, total probability %.9f\n", miss, probability)
		density := run.Elements(wave.Density)
		return run.FinishArray(wave.Density, demo.Picture{Width: run.N, Height: run.N, At: func(y, x int) float64 { return density(y*run.N + x) }})
	})
}
