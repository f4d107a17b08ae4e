// Heat lets a chessboard of hot squares spread across a metal plate.
// The kernel and the loop that runs it are in plate/plate.go.
//
//	go run ./examples/heat -png heat.png
package main

import (
	"context"

	"github.com/troika/troika/examples/heat/plate"
	"github.com/troika/troika/examples/internal/demo"
)

func main() {
	demo.Main(demo.Defaults{N: 2048, Steps: 2000}, func(ctx context.Context, run *demo.Run) error {
		p, err := plate.New(ctx, run.Runtime, run.N)
		if err != nil {
			return err
		}
		if err := run.Step(ctx, p); err != nil {
			return err
		}
		u, err := p.Finish()
		if err != nil {
			return err
		}
		return run.Finish(u, demo.Picture{Width: run.N, Height: run.N, At: func(y, x int) float64 { return u[y*run.N+x] }})
	})
}
