// Heat lets a chessboard of hot squares spread across a metal plate.
// The kernel and the loop that runs it are in plate/plate.go.
//
//	go run ./examples/heat -png heat.png
package main

import (
	"context"

	"github.com/troika/troika/cluster"
	"github.com/troika/troika/examples/heat/plate"
	"github.com/troika/troika/examples/internal/demo"
)

func main() {
	demo.Main(demo.Defaults{N: 2048, Steps: 2000, Resumes: true}, func(ctx context.Context, run *demo.Run) error {
		p, err := plate.New(ctx, run.Runtime, run.N)
		if err != nil {
			return err
		}
		if err := run.Keep("heat", nil, cluster.Array("u", p.U)); err != nil {
			return err
		}
		if err := run.Step(ctx, p); err != nil {
			return err
		}
		u := run.Elements(p.U)
		return run.FinishArray(p.U, demo.Picture{Width: run.N, Height: run.N, At: func(y, x int) float64 { return u(y*run.N + x) }})
	})
}
