package tuning

import (
	"cmp"
	"context"

	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/bench/suites/halide"
	"github.com/troika/troika/bench/suites/lines"
	"github.com/troika/troika/bench/suites/ordered"
	"github.com/troika/troika/examples/atoms/liquid"
	"github.com/troika/troika/examples/cg/sparse"
	"github.com/troika/troika/examples/lbm/lattice"
	"github.com/troika/troika/examples/multigrid/vcycle"
	"github.com/troika/troika/hybrid"
)

type chain struct {
	name     string
	workload rig.Workload
}

// chains have runs of at most some tens of milliseconds, so that a sweep takes seconds.
var chains = []chain{
	{"heat-256", rig.Steps(rig.Heat, 256, 512)},
	{"heat-2500", rig.Steps(rig.Heat, 2500, 64)},
	{"laplace-180", rig.Steps(rig.Laplace, 180, 24)},
	{"acoustic-192", halide.Acoustic(192, 12)},
	{"lbm-768", rig.Steps(lattice.New, 768, 24)},
	{"multigrid-1025", rig.Steps(vcycle.New, 1025, 2)},
	{"euler-768", rig.Steps(rig.Euler, 768, 4)},
	{"harris-2048", halide.Harris(2048)},
	{"gauss-seidel-1500", ordered.GaussSeidel(1500, 8)},
	{"diffusion-96", lines.Diffusion(96)},
	{"cg-48", conjugateGradients(48, 16)},
	{"atoms-16", rig.Steps(liquid.New, 16, 2)},
}

// upsetChains are also tuned from bad values, and beside a neighbour.
var upsetChains = []string{"heat-2500", "laplace-180", "harris-2048"}

// conjugateGradients starts again in each run, or else it would converge.
func conjugateGradients(n, steps int) rig.Workload {
	return func(ctx context.Context, rt *hybrid.Runtime) (func() error, error) {
		a, rhs, err := sparse.Poisson(n)
		if err != nil {
			return nil, err
		}
		s, err := sparse.New(ctx, rt, a, rhs)
		return func() error { return cmp.Or(s.Reset(ctx), s.Advance(ctx, steps)) }, err
	}
}
