// Package energy measures the frequency planner, against an exact solver and on
// simulated processors, and the cost of marking a region. It changes no clock.
package energy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/energy"
	sim "github.com/troika/troika/internal/testsupport/energysim"
)

// Suite is the energy suite.
var Suite = harness.Suite{Name: "energy", Cases: []harness.Case{
	{Name: "planner", Run: planner},
	{Name: "against-one-frequency", Run: againstOneFrequency},
	{Name: "mark-a-region", Run: mark},
}}

func planner(b *harness.B) error {
	var excess, seconds []float64
	over := 0.0
	for seed := range harness.Pick(b, 20, 5) {
		rng := rand.New(rand.NewPCG(uint64(seed), 8))
		profile, slowdown := sim.Rough(rng, 200, 12), []float64{7, 1, 0, 15, 3}[seed%5]
		if p := sim.NewProcessor(rng, 12); seed%2 == 0 {
			profile = p.Profile(sim.NewProgram(rng, 200), p.MHz)
		}
		began := time.Now()
		plan, err := energy.NewPlan(profile, energy.PlanOptions{Slowdown: slowdown})
		if err != nil {
			return err
		}
		seconds = append(seconds, time.Since(began).Seconds())
		best, limit := sim.Exact(profile, slowdown, plan.Joules)
		if excess = append(excess, max(100*(plan.Joules/best-1), 0)); plan.Seconds > limit || best > plan.Joules*(1+1e-9) {
			over++
		}
	}
	note := fmt.Sprintf("worst of %d profiles of 200 regions × 12 frequencies", len(excess))
	b.Figure(harness.Figure{Name: "over-the-optimum", Value: slices.Max(excess), Unit: "%", Target: harness.AtMost(0.1), Note: note})
	b.Figure(harness.Figure{Name: "over-the-bound", Value: over, Unit: "plans", Target: harness.AtMost(0)})
	b.Figure(harness.Figure{
		Name: "time", Value: slices.Max(seconds), Unit: "s", Target: harness.AtMost(1),
		Note: "the worst, with the whole front",
	})
	return b.Context().Err()
}

// againstOneFrequency judges plans by the processor's true figures. Efficiency
// is work for each joule.
func againstOneFrequency(b *harness.B) error {
	const slowdown = 7
	var overSingle, overTop, predicted, predictedSlowdown []float64
	for seed := range harness.Pick(b, 100, 10) {
		rng := rand.New(rand.NewPCG(uint64(seed), 9))
		p, regions := sim.NewProcessor(rng, 12), sim.NewProgram(rng, 2+seed%11)
		plan, err := energy.NewPlan(p.Profile(regions, p.MHz), energy.PlanOptions{Slowdown: slowdown})
		if err != nil {
			return err
		}
		single := p.BestSingle(regions, slowdown)
		overSingle, overTop = append(overSingle, 100*(single/plan.Joules-1)), append(overTop, 100*(plan.Baseline.Joules/plan.Joules-1))

		profile, err := p.Profile(regions, []int{p.MHz[11], p.MHz[7], p.MHz[3]}).Predict(p.MHz, nil)
		if err == nil {
			plan, err = energy.NewPlan(profile, energy.PlanOptions{Slowdown: slowdown})
		}
		if err != nil {
			return err
		}
		var truth energy.Total
		for _, r := range regions {
			row := p.Row(r, plan.MHz[r.Name])
			if truth.Seconds, truth.Joules = truth.Seconds+row.Seconds, truth.Joules+row.Joules; row.MHz < p.MHz[11] {
				truth.Seconds += 2 * energy.DefaultSwitch.Seconds() * float64(r.Calls)
			}
		}
		predicted = append(predicted, 100*(single/truth.Joules-1))
		predictedSlowdown = append(predictedSlowdown, 100*(truth.Seconds/plan.Baseline.Seconds-1))
	}
	gain := func(name string, gains []float64, more string) {
		b.Figure(harness.Figure{
			Name: name, Value: slices.Min(gains), Unit: "%", Target: harness.AtLeast(0),
			Note: fmt.Sprintf("worst gain in efficiency on %d simulated processors, 7%% slowdown allowed; mean %.1f%%, best %.1f%%%s",
				len(gains), stat.Mean(gains, nil), slices.Max(gains), more),
		})
	}
	gain("best", overSingle, "")
	gain("highest", overTop, "")
	gain("best-from-three-runs", predicted, fmt.Sprintf("; true slowdown up to %.2f%% before backing off", slices.Max(predictedSlowdown)))
	return b.Context().Err()
}

func mark(b *harness.B) error {
	began := time.Now()
	read := func() (float64, error) { return 50 * time.Since(began).Seconds(), nil }
	m, err := energy.Open(nil, energy.WithMeters(
		energy.Meter{Name: "processor", Joules: read, Tick: time.Millisecond},
		energy.Meter{Name: "card", Joules: read, Tick: 100 * time.Millisecond}))
	if err != nil {
		return err
	}
	region, samples := m.Region("empty"), make([]float64, 7)
	for i := range samples {
		const calls = 200_000
		start := time.Now()
		for range calls {
			region.Begin()
			region.End()
		}
		samples[i] = float64(time.Since(start).Nanoseconds()) / calls
	}
	b.Figure(harness.Figure{Value: harness.Median(samples), Unit: "ns", Target: harness.AtMost(200), Note: "Begin and End, with two simulated meters"})
	return m.Close()
}
