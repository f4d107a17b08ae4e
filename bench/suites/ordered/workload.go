package ordered

import (
	"context"

	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// GaussSeidel is the workload whose run makes some sweeps over an n × n grid.
func GaussSeidel(n, sweeps int) rig.Workload {
	return func(ctx context.Context, rt *hybrid.Runtime) (func() error, error) {
		u, err := hybrid.FromSlice(rt, noise(0, n*n), n, n)
		loop := hybrid.NewFor(rt, "gauss-seidel")
		return func() error { return loop.Repeat(ctx, sweeps, gaussSeidelOver(hybrid.Range2(1, n-1, 1, n-1), u)) }, err
	}
}
