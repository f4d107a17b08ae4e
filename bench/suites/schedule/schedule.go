// Package schedule measures the deadline planner against its rivals, in
// simulated time, and the real time that it takes to plan.
package schedule

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/internal/runtime/sched/deadline"
	"github.com/troika/troika/internal/runtime/sched/replay"
	"github.com/troika/troika/internal/runtime/sched/swf"
)

// Suite holds the scheduler's targets.
var Suite = harness.Suite{Name: "schedule", Cases: []harness.Case{
	{Name: "makespan", Run: makespan(replay.Set{Kinds: 1})},
	{Name: "makespan-cold", Run: makespan(replay.Set{Kinds: 1, Cold: true})},
	{Name: "makespan-3-kinds", Run: makespan(replay.Set{Kinds: 3})},
	{Name: "overload-batch", Run: overload(replay.Set{Kinds: 1})},
	{Name: "overload-stream", Run: overload(replay.Set{Kinds: 1, Load: 1.5})},
	{Name: "overload-stream-3-kinds", Run: overload(replay.Set{Kinds: 3, Load: 1.5})},
	{Name: "logs", Run: logs},
	{Name: "replan", Run: replan},
}}

// Positions in replay.Policies.
const troika, roundRobin, throttled, edf = 0, 1, 2, 3

// sets replays 30 sets like the given one under every policy.
func sets(b *harness.B, set replay.Set, each func(*replay.Workload, []*replay.Result) error) error {
	for set.Seed = range uint64(harness.Pick(b, 30, 5)) {
		w := set.Workload()
		results, err := replay.RunAll(b.Context(), w)
		if err == nil {
			err = each(w, results)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func makespan(set replay.Set) func(*harness.B) error {
	return func(b *harness.B) error {
		var over, worst, n float64
		var saved [edf + 1]float64
		err := sets(b, set, func(w *replay.Workload, results []*replay.Result) error {
			bound, err := w.LowerBound()
			ours := results[troika].Makespan()
			over, worst, n = over+ours/bound-1, max(worst, ours/bound-1), n+1
			for i, r := range results {
				saved[i] += 1 - ours/r.Makespan()
			}
			return err
		})
		if err != nil {
			return err
		}
		b.Figure(harness.Figure{Name: "over-bound", Value: 100 * over / n, Unit: "%", Target: harness.AtMost(2), Note: fmt.Sprintf("mean; worst set %.1f%%", 100*worst)})
		b.Figure(harness.Figure{Name: "under-round-robin", Value: 100 * saved[roundRobin] / n, Unit: "%", Note: "published: 36%"})
		b.Figure(harness.Figure{Name: "under-throttled", Value: 100 * saved[throttled] / n, Unit: "%", Note: "published: 11%"})
		b.Figure(harness.Figure{Name: "under-edf", Value: 100 * saved[edf] / n, Unit: "%"})
		return nil
	}
}

// lateness adds up missed deadlines and prediction errors over replays.
type lateness struct {
	ours, edf int
	errs      []float64
}

func (l *lateness) add(_ *replay.Workload, results []*replay.Result) error {
	_, ours := results[troika].Missed()
	_, theirs := results[edf].Missed()
	l.ours, l.edf, l.errs = l.ours+ours, l.edf+theirs, append(l.errs, results[troika].PredictionErrors()...)
	return nil
}

func (l *lateness) report(b *harness.B, prefix string) {
	b.Figure(harness.Figure{
		Name: prefix + "missed-over-edf", Value: float64(l.ours) / float64(max(l.edf, 1)), Unit: "×", Target: harness.AtMost(0.5),
		Note: fmt.Sprintf("summed priority of late jobs: %d against %d", l.ours, l.edf),
	})
	slices.Sort(l.errs)
	b.Figure(harness.Figure{
		Name: prefix + "prediction-error", Value: 100 * harness.Median(l.errs), Unit: "%", Target: harness.AtMost(10),
		Note: fmt.Sprintf("median; %d%% of jobs within 10%%", 100*sort.SearchFloat64s(l.errs, 0.1)/len(l.errs)),
	})
}

func overload(set replay.Set) func(*harness.B) error {
	return func(b *harness.B) error {
		var l lateness
		if err := sets(b, set, l.add); err != nil {
			return err
		}
		l.report(b, "")
		return nil
	}
}

// logs replays each log with half as much work again as the workers can do.
func logs(b *harness.B) error {
	paths, _ := filepath.Glob(filepath.Join(b.Data, "jobs", "*.swf*"))
	if b.Data == "" || len(paths) == 0 {
		return harness.NotMeasured("needs -data DIR, with Standard Workload Format logs in DIR/jobs")
	}
	for _, path := range paths {
		log, err := swf.ReadFile(path)
		if err != nil {
			return err
		}
		jobs := log.Jobs[:min(len(log.Jobs), harness.Pick(b, math.MaxInt, 300))]
		w, err := replay.FromLog(jobs, replay.Machine{Workers: 16, Load: 1.5}, 1)
		if err != nil {
			return err
		}
		results, err := replay.RunAll(b.Context(), w)
		if err != nil {
			return err
		}
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		response := func(policy int) float64 { return results[policy].Response() / 86400 }
		b.Figure(harness.Figure{
			Name: name + "/summed-response", Value: response(troika), Unit: "days",
			Note: fmt.Sprintf("Round Robin %.0f, Throttled %.0f, EDF %.0f", response(roundRobin), response(throttled), response(edf)),
		})
		ours := results[troika].Makespan()
		b.Figure(harness.Figure{
			Name: name + "/under-round-robin", Value: 100 * (1 - ours/results[roundRobin].Makespan()), Unit: "%",
			Note: fmt.Sprintf("makespan; %.0f%% under Throttled", 100*(1-ours/results[throttled].Makespan())),
		})
		var l lateness
		_ = l.add(w, results)
		l.report(b, name+"/")
	}
	return nil
}

// replan times a plan, with predictions, of 1,000 jobs on 1,000 busy workers.
// About twice as much is due as can be done.
func replan(b *harness.B) error {
	for _, kinds := range []int{1, 4, 16} {
		rng := rand.New(rand.NewPCG(1, 0))
		p := deadline.New(deadline.Config{Quantum: 0.05, Attempts: 1})
		for range 1000 {
			w := p.Join(nil)
			for kind := range kinds {
				p.SetSpeed(w, strconv.Itoa(kind), deadline.Speed{Rate: 1e4 * math.Exp2(3*rng.Float64())})
			}
		}
		for range 1000 {
			p.Submit(0, &deadline.Job{
				Kind: strconv.Itoa(rng.IntN(kinds)), Tasks: uint64(math.Exp2(18 + 6*rng.Float64())),
				Priority: float64(1 + rng.IntN(5)), Deadline: 50 * rng.Float64(),
			})
		}
		p.Deal(0)
		times := make([]float64, 21)
		for i := range times {
			start := time.Now()
			p.Replan(0)
			times[i] = time.Since(start).Seconds() * 1e3
		}
		b.Figure(harness.Figure{Name: fmt.Sprintf("kinds=%d", kinds), Value: harness.Median(times), Unit: "ms", Target: harness.AtMost(10)})
	}
	return nil
}
