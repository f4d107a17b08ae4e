package workload

import (
	"context"
	"math"

	"github.com/troika/troika/examples/cg/sparse"
	"github.com/troika/troika/examples/euler/gas"
	"github.com/troika/troika/examples/heat/plate"
	"github.com/troika/troika/examples/kmeans/lloyd"
	"github.com/troika/troika/examples/lbm/lattice"
	"github.com/troika/troika/examples/nbody/gravity"
	"github.com/troika/troika/hybrid"
)

// The examples. n is the side of a square or, for CG, of a cube; KMeans and NBody have n points.
// A name that ends in "step" makes each step a run of its own, so that none is fused with the next.
var (
	Heat     = Workload{"heat", "Gcell/s", 8192, 301, newHeat}
	HeatStep = Workload{"heat-step", "Gcell/s", 8192, 301, stepwise(newHeat, 2*8)}
	LBM      = Workload{"lbm", "Gcell/s", 2048, 67, newLBM}
	LBMStep  = Workload{"lbm-step", "Gcell/s", 2048, 67, stepwise(newLBM, 2*9*8)}
	Euler    = Workload{"euler", "Gcell/s", 2048, 75, newEuler}
	CG       = Workload{"cg", "Grow/s", 80, 19, newCG}
	KMeans   = Workload{"kmeans", "Gpoint/s", 1 << 20, 5003, newKMeans}
	NBody    = Workload{"nbody", "Gpair/s", 4096, 301, newNBody}
)

type solver interface {
	Stepper
	Cells() int
}

func solving[T any](s solver, state *hybrid.Array[T]) *Instance {
	const checkSteps = 12 // enough to be fused
	return &Instance{Stepper: s, Work: float64(s.Cells()) / giga, CheckSteps: checkSteps, Result: contents(state)}
}

func newHeat(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	p, err := plate.New(ctx, rt, n)
	if err != nil {
		return nil, err
	}
	return solving(p, p.U), nil
}

func newLBM(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	f, err := lattice.New(ctx, rt, n)
	if err != nil {
		return nil, err
	}
	return solving(f, f.F), nil
}

func newEuler(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	endless := gas.Riemann(n)
	endless.End = math.Inf(1)
	f, err := gas.New(ctx, rt, endless)
	if err != nil {
		return nil, err
	}
	return solving(f, f.Q), nil
}

func newCG(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	a, b, err := sparse.Poisson(n)
	if err != nil {
		return nil, err
	}
	s, err := sparse.New(ctx, rt, a, b)
	if err != nil {
		return nil, err
	}
	in := solving(s, s.X)
	in.MaxSteps = n // it converges, and stops, after more than that
	in.Inputs = [][]byte{bytesOf(a.Start), bytesOf(a.Column), bytesOf(a.Value), bytesOf(b)}
	return in, nil
}

func newKMeans(_ context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	const groups = 64
	m, err := lloyd.New(rt, lloyd.Blobs(n, groups), groups)
	if err != nil {
		return nil, err
	}
	return solving(m, m.Centres), nil
}

func newNBody(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
	s, err := gravity.New(ctx, rt, n)
	if err != nil {
		return nil, err
	}
	return solving(s, s.Bodies), nil
}

type constructor = func(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error)

func stepwise(whole constructor, bytesPerCell float64) constructor {
	return func(ctx context.Context, rt *hybrid.Runtime, n int) (*Instance, error) {
		in, err := whole(ctx, rt, n)
		if err != nil {
			return nil, err
		}
		all := in.Stepper
		in.Stepper = functions{all.Reset, oneByOne(func(ctx context.Context) error { return all.Advance(ctx, 1) })}
		in.Bytes = bytesPerCell * in.Work * giga
		return in, nil
	}
}

// functions is a Stepper. reset is nil if every step gives the same result.
type functions struct {
	reset   func(ctx context.Context) error
	advance func(ctx context.Context, steps int) error
}

func (f functions) Advance(ctx context.Context, steps int) error { return f.advance(ctx, steps) }

func (f functions) Reset(ctx context.Context) error {
	if f.reset == nil {
		return nil
	}
	return f.reset(ctx)
}

func oneByOne(step func(ctx context.Context) error) func(context.Context, int) error {
	return func(ctx context.Context, steps int) error {
		for range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}
