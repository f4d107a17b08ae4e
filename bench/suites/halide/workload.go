package halide

import (
	"context"

	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// Harris is the workload whose run finds the corners of an n × n image.
func Harris(n int) rig.Workload { return workload(harrisChain, n, 2, 1) }

// Acoustic is the workload whose run advances a wave in a cube by some steps of a 25-point stencil.
func Acoustic(n, steps int) rig.Workload { return workload(acousticChain, n, 3, steps) }

func workload(build func(*grids[float32]) calls, side, rank, steps int) rig.Workload {
	return func(ctx context.Context, rt *hybrid.Runtime) (func() error, error) {
		g := &grids[float32]{rt: rt, side: side, rank: rank, inputs: map[*hybrid.Array[float32]][]float32{}}
		chain, loop := build(g), hybrid.NewFor(rt, "workload")
		if g.err != nil {
			return nil, g.err
		}
		return func() error { return loop.Repeat(ctx, steps, chain...) }, g.reset()
	}
}
