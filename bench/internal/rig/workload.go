package rig

import (
	"context"

	"github.com/troika/troika/hybrid"
)

// A Workload puts a problem on a runtime, and returns a function that does one run of it.
// Runs may follow each other without end, and each does as much work as the last.
type Workload func(ctx context.Context, rt *hybrid.Runtime) (run func() error, err error)

// Steps returns the workload whose run advances a problem with a size by some steps.
func Steps[P interface {
	Advance(ctx context.Context, steps int) error
}](open func(context.Context, *hybrid.Runtime, int) (P, error), size, steps int) Workload {
	return func(ctx context.Context, rt *hybrid.Runtime) (func() error, error) {
		p, err := open(ctx, rt, size)
		return func() error { return p.Advance(ctx, steps) }, err
	}
}
