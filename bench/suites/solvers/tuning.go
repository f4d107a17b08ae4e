package solvers

import (
	"fmt"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// onNewRuntime calls f with the problem on a runtime that has learned nothing.
func (p problem) onNewRuntime(b *harness.B, n int, f func(rig.Solver) error) error {
	return b.WithFreshCache(func() error {
		in, rt, err := p.open.On(b.Context(), "cpu", n)
		if err != nil {
			return err
		}
		defer rt.Close()
		return f(in)
	})
}

// tuning compares a tuned runtime with one that keeps its starting values.
func (p problem) tuning(name string, s size) harness.Case {
	return rig.OnCPU(name, func(b *harness.B, rt *hybrid.Runtime) error {
		steps := harness.Pick(b, s.steps, s.steps/4)
		tuned, err := p.open(b.Context(), rt, s.n)
		if err != nil {
			return err
		}
		host := make([]float64, tuned.State.Len())
		return harness.WithEnv("TROIKA_TUNE", "off", func() error {
			return p.onNewRuntime(b, s.n, func(untuned rig.Solver) error {
				return b.Compare(harness.Comparison{
					Work: float64(tuned.Cells()*steps) / 1e9, Unit: "Gcell/s",
					Troika: tuned.Contender(b.Context(), "tuned", steps, host),
					Peers:  []harness.Contender{untuned.Contender(b.Context(), "untuned", steps, host)},
					Warm:   harness.Pick(b, 4*time.Second, time.Second), Rounds: 3,
					Note: fmt.Sprint("n = ", s.n),
				})
			})
		})
	})
}

// coldRun compares the first run of heat on a new runtime with later ones.
// The steps are chosen, on rt, so that a warm run takes about five seconds.
func coldRun(b *harness.B, rt *hybrid.Runtime) error {
	n, length := harness.Pick(b, 8192, 4096), harness.Pick(b, 5*time.Second, time.Second)
	timed := func(in rig.Solver, steps int) (float64, error) {
		start := time.Now()
		err := in.Advance(b.Context(), steps)
		return time.Since(start).Seconds(), err
	}
	pilot, err := heat.open(b.Context(), rt, n)
	if err != nil {
		return err
	}
	steps := 48
	for range 2 {
		seconds, err := timed(pilot, steps)
		if err != nil {
			return err
		}
		steps = max(1, int(float64(steps)*length.Seconds()/5/seconds))
	}
	steps *= 5

	return heat.onNewRuntime(b, n, func(in rig.Solver) error {
		var runs [3]float64
		for i := range runs {
			if runs[i], err = timed(in, steps); err != nil {
				return err
			}
		}
		cold, warm := runs[0], min(runs[1], runs[2])
		b.Figure(harness.Figure{
			Value: cold / warm, Unit: "× warm", Target: harness.AtMost(1.1),
			Note: fmt.Sprintf("heat, %d steps: %.2f s cold, %.2f s warm", steps, cold, warm),
		})
		return nil
	})
}
