package rig

import (
	"context"
	"math"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/examples/euler/gas"
	"github.com/troika/troika/examples/heat/plate"
	"github.com/troika/troika/examples/laplace/jacobi"
	"github.com/troika/troika/hybrid"
)

type stepper interface {
	Reset(ctx context.Context) error
	Advance(ctx context.Context, steps int) error
	Cells() int
}

// Solver is one of the examples' solvers, with the array that holds its state.
type Solver struct {
	stepper
	State *hybrid.Array[float64]
}

// Example makes a solver with n points along a side.
type Example func(ctx context.Context, rt *hybrid.Runtime, n int) (Solver, error)

// Heat is the Example in examples/heat.
func Heat(ctx context.Context, rt *hybrid.Runtime, n int) (Solver, error) {
	p, err := plate.New(ctx, rt, n)
	if err != nil {
		return Solver{}, err
	}
	return Solver{p, p.U}, nil
}

// Laplace is the Example in examples/laplace.
func Laplace(ctx context.Context, rt *hybrid.Runtime, n int) (Solver, error) {
	c, err := jacobi.New(ctx, rt, n)
	if err != nil {
		return Solver{}, err
	}
	return Solver{c, c.U}, nil
}

// Euler is the Example in examples/euler: its Riemann problem, with no end time.
func Euler(ctx context.Context, rt *hybrid.Runtime, n int) (Solver, error) {
	endless := gas.Riemann(n)
	endless.End = math.Inf(1)
	f, err := gas.New(ctx, rt, endless)
	if err != nil {
		return Solver{}, err
	}
	return Solver{f, f.Q}, nil
}

// On makes the solver on a runtime of its own, which the caller must close.
func (e Example) On(ctx context.Context, devices string, n int) (Solver, *hybrid.Runtime, error) {
	rt, err := Open(devices)
	if err != nil {
		return Solver{}, nil, err
	}
	s, err := e(ctx, rt, n)
	if err != nil {
		rt.Close()
		return Solver{}, nil, err
	}
	return s, rt, nil
}

// Contender times that many steps from the start, and reads each result into host.
func (s Solver) Contender(ctx context.Context, name string, steps int, host []float64) harness.Contender {
	return harness.Timed(name,
		func() error { return s.Reset(ctx) },
		func() error { return s.Advance(ctx, steps) },
		func() (uint64, error) {
			err := s.State.Read(host)
			return harness.Checksum(host), err
		})
}
