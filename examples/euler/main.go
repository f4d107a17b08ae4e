// Euler solves problems of gas dynamics with shocks. The kernels are in
// gas/kernels.go, and the chain of calls that makes a time step in gas/flow.go.
//
//	go run ./examples/euler -case mach -png mach.png
//	go run ./examples/euler -left 1,0,1 -right 0.125,0,0.1 -t 0.25 -nx 800 -csv out.csv
package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"

	"github.com/troika/troika/cluster"
	"github.com/troika/troika/examples/euler/gas"
	"github.com/troika/troika/examples/internal/demo"
)

func main() {
	opt := newOptions(flag.CommandLine)
	demo.Main(demo.Defaults{Steps: demo.UntilDone, Resumes: true}, func(ctx context.Context, run *demo.Run) error {
		problem, err := opt.problem(run.N)
		if err != nil {
			return err
		}
		if run.Steps != demo.UntilDone {
			problem.End = math.Inf(1)
		}
		flow, err := gas.New(ctx, run.Runtime, problem)
		if err != nil {
			return err
		}
		if err := run.Keep(fmt.Sprint(problem), flow.Clock(), cluster.Array("q", flow.Q)); err != nil {
			return err
		}
		if run.Steps == demo.UntilDone {
			err = toEnd(ctx, run, flow)
		} else {
			err = run.Step(ctx, flow)
		}
		if err != nil {
			return err
		}
		fmt.Printf("time %.6g\n", flow.Time)
		q := run.Elements(flow.Q)
		if *opt.csv != "" {
			if text := profile(problem, q); run.Runtime.Rank() == 0 {
				err = os.WriteFile(*opt.csv, text, 0o644)
			}
			if err := run.Runtime.Agree("the CSV file", err); err != nil {
				return err
			}
		}
		return run.FinishArray(flow.Q, demo.Picture{Width: flow.NX, Height: flow.NY, At: func(y, x int) float64 { return flow.Cell(q, y, x).Rho }})
	})
}

func toEnd(ctx context.Context, run *demo.Run, flow *gas.Flow) error {
	return run.Until(flow.Cells(), func() (steps int, progress float64, err error) {
		before := flow.Steps
		if err := flow.Advance(ctx, 50); err != nil {
			return 0, 0, err
		}
		return flow.Steps - before, flow.Time / flow.End, nil
	})
}

// profile returns a shock tube as CSV, with a row for the centre of each cell.
func profile(tube gas.Problem, q func(int) float64) []byte {
	text := []byte("x,rho,u,p\n")
	for x := range tube.NX {
		s := tube.Cell(q, 0, x)
		text = fmt.Appendf(text, "%v,%v,%v,%v\n", (float64(x)+0.5)/float64(tube.NX), s.Rho, s.U, s.P)
	}
	return text
}
