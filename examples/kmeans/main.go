// Kmeans finds groups among random points in eight dimensions.
// The kernels and the loop that runs them are in package lloyd.
//
//	go run ./examples/kmeans -png kmeans.png
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/examples/kmeans/lloyd"
)

// maxPoints take 4 GiB.
const maxPoints = 1 << 26

func main() {
	k := demo.Count(flag.CommandLine, "k", 64, 1, "the `number` of groups")
	demo.Main(demo.Defaults{N: 1 << 20, Steps: 50, Counts: "points"}, func(ctx context.Context, run *demo.Run) error {
		if run.N > maxPoints {
			return fmt.Errorf("-n %d is too large; the limit is %d", run.N, maxPoints)
		}
		points := lloyd.Blobs(run.N, *k)
		m, err := lloyd.New(run.Runtime, points, *k)
		if err != nil {
			return err
		}
		if err := run.Step(ctx, m); err != nil {
			return err
		}
		centres, err := m.Coordinates()
		if err != nil {
			return err
		}
		fmt.Printf("mean squared distance %.4g\n", m.Inertia/float64(run.N))
		return run.Finish(centres, demo.Scatter(*k, 12, func(c int) (y, x float64) { return centres[c*lloyd.Dims+1], centres[c*lloyd.Dims] }))
	})
}
