package devices

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/hybrid"
)

// realBalance runs Euler with one core as cpu and one as PoCL. The efficiency
// is the time of the best pinned split over the time of the balancer's.
func realBalance(b *harness.B) error {
	if b.Threads() < 2 {
		return harness.NotMeasured("it needs two cores")
	}
	env := []string{"GOMAXPROCS=1", "POCL_MAX_PTHREAD_COUNT=1", "POCL_CPU_MAX_CU_COUNT=1"} // PoCL 4 renamed its setting
	v, err := b.Spawn(balanceChild, env, 1024, harness.Pick(b, 20, 8), harness.Pick(b, 5, 3))
	if err != nil {
		return err
	}
	balanced, best, share, alone := v[0], v[1], v[2], v[3]
	b.Figure(harness.Figure{
		Value: best / balanced, Unit: "of the best pinned split", Target: harness.AtLeast(0.97),
		Note: fmt.Sprintf("that split gives PoCL %.0f%%; the balancer is %.2f× the cpu alone", 100*share, alone/balanced),
	})
	return nil
}

var balanceChild = &harness.Child{Name: "balance", Run: measureBalance}

// race is one problem on several runtimes, which take turns.
type race struct {
	ctx      context.Context
	n, steps int
	runtimes []*hybrid.Runtime
	solvers  []rig.Solver
}

// enter adds a runtime, warms it with 20 iterations, and times some more.
func (r *race) enter(devices string) (seconds float64, err error) {
	s, rt, err := rig.Example(rig.Euler).On(r.ctx, devices, r.n)
	if err != nil {
		return 0, err
	}
	r.runtimes, r.solvers = append(r.runtimes, rt), append(r.solvers, s)
	if err := s.Advance(r.ctx, 20); err != nil {
		return 0, err
	}
	return r.time(s)
}

func (r *race) time(s rig.Solver) (seconds float64, err error) {
	start := time.Now()
	err = s.Advance(r.ctx, r.steps)
	return time.Since(start).Seconds(), err
}

// measureBalance takes the grid's side, the steps in a sample and the rounds.
// It returns the times of the balancer and of the best pinned split, PoCL's
// share in that split, and the time of the cpu alone.
func measureBalance(ctx context.Context, args []int) ([]float64, error) {
	found, _ := opencl.Find()
	i := slices.IndexFunc(found, func(f device.Found) bool { return f.Info.HostCPU })
	if i < 0 {
		return nil, harness.NotMeasured("PoCL is not installed")
	}
	pocl := found[i].Info.ID()
	r := &race{ctx: ctx, n: args[0], steps: args[1]}
	defer func() {
		for _, rt := range r.runtimes {
			rt.Close()
		}
	}()

	cpuTime, err := r.enter("cpu")
	if err != nil {
		return nil, err
	}
	poclTime, err := r.enter(pocl) // which also fills the cache of binaries
	if err != nil {
		return nil, err
	}
	shares := []float64{0, 1}
	for _, factor := range []float64{0.6, 0.8, 0.9, 1, 1.1, 1.25} { // around the split that would end both at once
		share := min(0.99, factor*cpuTime/(cpuTime+poclTime))
		if _, err := r.enter(fmt.Sprintf("cpu=%g,%s=%g", 1-share, pocl, share)); err != nil {
			return nil, err
		}
		shares = append(shares, share)
	}
	if _, err := r.enter("cpu," + pocl); err != nil {
		return nil, err
	}

	times := make([][]float64, len(r.solvers))
	for range args[2] {
		for i, s := range r.solvers {
			seconds, err := r.time(s)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], seconds)
		}
	}
	host := make([]float64, r.solvers[0].State.Len())
	var medians []float64
	var checks []uint64
	for i, s := range r.solvers {
		if err := s.State.Read(host); err != nil {
			return nil, err
		}
		medians, checks = append(medians, harness.Median(times[i])), append(checks, harness.Checksum(host))
	}
	if slices.Min(checks) != slices.Max(checks) {
		return nil, fmt.Errorf("results differ between splits: %x", checks)
	}
	best := slices.Min(medians[:len(shares)])
	return []float64{medians[len(shares)], best, shares[slices.Index(medians, best)], medians[0]}, nil
}
