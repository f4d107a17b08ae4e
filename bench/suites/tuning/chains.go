package tuning

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/param"
)

// A tuner has coldRun and then restOfTuning to reach its values.
const coldRun, restOfTuning, warmRun = 3 * time.Second, 2 * time.Second, time.Second

// badStarts are several times slower than the best.
var badStarts = param.Settings{"tile_steps": "64", "tile_kib": "16", "tile_rows": "1", "threads": "1"}

func chainCases() (cases []harness.Case) {
	add := func(kind string, c chain, run func(*harness.B, rig.Workload) error) {
		cases = append(cases, harness.Case{Name: kind + "/" + c.name, Run: func(b *harness.B) error { return run(b, c.workload) }})
	}
	for _, c := range chains {
		add("chains", c, fromDefaults)
	}
	cases = append(cases, harness.Case{Name: "chains/all", Run: summary})
	for _, c := range chains {
		if slices.Contains(upsetChains, c.name) {
			add("bad-start", c, fromBadStart)
			add("busy-core", c, besideNeighbour(takesCore))
			add("busy-cache", c, besideNeighbour(takesCache))
		}
	}
	return append(cases, harness.Case{Name: "long-steps", Run: longSteps})
}

// fromDefaults judges what a tuner reaches in a program's first five seconds.
func fromDefaults(b *harness.B, w rig.Workload) error {
	return withSubject(b, w, func(s *subject) {
		s.runFor(0) // it takes the page faults
		cold := s.runFor(s.scaled(coldRun))
		s.runFor(s.scaled(restOfTuning))
		tuner := s.tuner()
		warm := s.runFor(s.scaled(warmRun))
		overBest, overStart, best := s.judge(tuner.Best, tuner.Start)

		b.Figure(harness.Figure{
			Name: "over-best", Value: overBest, Unit: "x", Target: harness.AtLeast(0.92),
			Note: fmt.Sprintf("tuned %s; the sweep's %s", changes(tuner.Start, tuner.Best), changes(tuner.Start, best)),
		})
		b.Figure(harness.Figure{
			Name: "over-untuned", Value: overStart, Unit: "x", Target: harness.AtLeast(0.98),
			Note: fmt.Sprintf("the tuner says %.2f %s", tuner.Gain, tuner.GainNote),
		})
		holding := 0.0
		if tuner.Phase == "holding" {
			holding = 1
		}
		b.Figure(harness.Figure{Name: "holding", Value: holding, Target: harness.AtLeast(1), Note: fmt.Sprint(tuner.Trials, " trials")})
		b.Figure(harness.Figure{Name: "cold", Value: cold / warm, Unit: "x warm", Target: harness.AtMost(1.1)})
	})
}

// judge sweeps from some tuned values and from others. It then times the tuned ones afresh, in
// turns with the sweep's best and with the others, so that the sweep's luck does not count.
func (s *subject) judge(tuned, others param.Settings) (overBest, overOthers float64, best param.Settings) {
	best = s.sweep(tuned, others)
	overOthers = s.speedOver(tuned, others)
	return min(s.speedOver(tuned, best), overOthers, 1), overOthers, best // both can be pinned too
}

// changes lists the values that differ from a start.
func changes(start, values param.Settings) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != start[name] {
			list = append(list, name+"="+values[name])
		}
	}
	return "{" + strings.Join(list, " ") + "}"
}

func summary(b *harness.B) error {
	values := map[string][]float64{}
	for _, c := range chains {
		for _, figure := range []string{"over-best", "over-untuned", "cold"} {
			row, ok := b.Earlier("tuning/chains/" + c.name + "/" + figure)
			if !ok {
				return harness.NotMeasured("it needs the figures of all the chains")
			}
			values[figure] = append(values[figure], row.Value)
		}
	}
	gains := values["over-untuned"]
	b.Figure(harness.Figure{Name: "over-best", Value: stat.Mean(values["over-best"], nil), Unit: "x", Target: harness.AtLeast(0.97)})
	b.Figure(harness.Figure{
		Name: "over-untuned", Value: stat.Mean(gains, nil), Unit: "x",
		Note: fmt.Sprintf("from %.2f to %.2f; ttgLib reports 1.2 to 1.9, on other programs", floats.Min(gains), floats.Max(gains)),
	})
	b.Figure(harness.Figure{Name: "cold", Value: stat.Mean(values["cold"], nil), Unit: "x warm", Target: harness.AtMost(1.1)})
	return nil
}

// defaults returns the values that a workload usually starts from.
func defaults(b *harness.B, w rig.Workload) (start param.Settings, err error) {
	err = withSubject(b, w, func(s *subject) {
		s.runFor(0)
		s.runFor(0) // a short chain has no tuner until it has been timed
		start = s.tuner().Start
	})
	return start, err
}

func fromBadStart(b *harness.B, w rig.Workload) error {
	usual, err := defaults(b, w)
	if err != nil {
		return err
	}
	return withSubject(b, w, func(s *subject) {
		s.runFor(s.scaled(coldRun + restOfTuning))
		s.reportRecovery(b, usual)
	}, engine.WithStarts(badStarts))
}

// reportRecovery adds the figure of a tuner that has had to adapt.
func (s *subject) reportRecovery(b *harness.B, usual param.Settings) {
	tuner := s.tuner()
	overBest, overUsual, best := s.judge(tuner.Best, usual)
	b.Figure(harness.Figure{
		Value: overBest, Unit: "x best", Target: harness.AtLeast(0.95),
		Note: fmt.Sprintf("%.2f times the defaults' speed, after %d trials; tuned %s; the sweep's %s",
			overUsual, tuner.Trials, changes(usual, tuner.Best), changes(usual, best)),
	})
}

// longSteps tunes from a bad start in a few runs of a grid of 1 GB.
func longSteps(b *harness.B) error {
	const runs, steps = 8, 16
	w := rig.Steps(rig.Heat, harness.Pick(b, 8192, 512), steps)
	usual, err := defaults(b, w)
	if err != nil {
		return err
	}
	return withSubject(b, w, func(s *subject) {
		for range runs {
			s.runFor(0)
		}
		tuner := s.tuner()
		b.Figure(harness.Figure{
			Value: s.speedOver(tuner.Best, usual), Unit: "x defaults",
			Note: fmt.Sprintf("after %d runs of %d steps, which held %d trials; tuned %s", runs, steps, tuner.Trials, changes(usual, tuner.Best)),
		})
	}, engine.WithStarts(badStarts))
}
