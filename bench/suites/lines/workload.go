package lines

import (
	"context"
	"slices"

	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// Diffusion is the workload whose run solves along each axis of a cube, with ordered kernels.
func Diffusion(n int) rig.Workload {
	return func(ctx context.Context, rt *hybrid.Runtime) (func() error, error) {
		q, err := newCube(rt, n)
		step, loop := slices.Concat(ordered(q, 'x'), ordered(q, 'y'), ordered(q, 'z')), hybrid.NewFor(rt, "diffusion")
		return func() error { return loop.Run(ctx, step...) }, err
	}
}
