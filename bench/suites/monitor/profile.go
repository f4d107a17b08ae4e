package monitor

import (
	"errors"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/ceiling"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/testkernels"
)

// profile times chains with and without the timings that serve only the report, in turns of a few
// milliseconds on the same arrays. It also compares the time that the report gives with the truth.
func profile(b *harness.B, rt *hybrid.Runtime) error {
	for _, c := range []struct {
		name, note        string
		side, runs, steps int
		do                bool
		target            harness.Target
	}{
		{"tiled", "a stencil and its walls on 2000², in tiles", 2000, 1, 32, false, harness.AtMost(1)},
		{"in-cache", "the same on 300²", 300, 1, 200, false, harness.AtMost(1)},
		{"do", "with a Do in each step", 300, 1, 200, true, harness.AtMost(1)},
		{"runs", "with a Run for each step", 300, 200, 1, false, harness.AtMost(1)},
		{"tiny", "the same on 10², where a Run is mostly overhead", 10, 5000, 1, false, harness.AtMost(1)},
	} {
		u, errU := hybrid.NewArray[float64](rt, c.side, c.side)
		v, errV := hybrid.NewArray[float64](rt, c.side, c.side)
		if err := errors.Join(errU, errV); err != nil {
			return err
		}
		calls := []hybrid.Call{
			testkernels.HeatOver(hybrid.Range2(1, c.side-1, 1, c.side-1), v, u, 0.1), testkernels.WallsOver(hybrid.Range1(0, c.side), v), hybrid.Swap(u, v),
		}
		if c.do {
			calls = append(calls, hybrid.Do(func() error { return nil }))
		}
		loop := hybrid.NewFor(rt, c.name)
		turn := func() (seconds float64, err error) {
			began := time.Now()
			for i := 0; i < c.runs && err == nil; i++ {
				err = loop.Repeat(b.Context(), c.steps, calls...)
			}
			return time.Since(began).Seconds(), err
		}
		counted, err := countedPart(rt, c.name, turn)
		if err != nil {
			return err
		}
		cost, err := profileCost(rt, harness.Pick(b, 301, 21), turn)
		if err != nil {
			return err
		}
		b.Figure(harness.Figure{Name: c.name, Value: 100 * cost, Unit: "%", Target: c.target, Note: c.note})
		b.Figure(harness.Figure{Name: c.name + "/counted", Value: counted, Target: harness.AtLeast(0.9), Note: "the loop's time in the report, over the truth"})
	}
	return nil
}

// countedPart also warms the loop up, and then holds its tuners still.
func countedPart(rt *hybrid.Runtime, loop string, turn func() (float64, error)) (float64, error) {
	total := 0.0
	for total < 0.2 {
		seconds, err := turn()
		if err != nil {
			return 0, err
		}
		total += seconds
	}
	report := rt.Report()
	if len(report.AllTuners()) == 0 {
		return report.Loop(loop).Seconds / total, nil
	}
	return report.Loop(loop).Seconds / total, rt.Steer(hybrid.Steering{Pause: []string{"*"}})
}

// profileCost returns the median part by which a profiled turn is longer than the one beside it.
func profileCost(rt *hybrid.Runtime, pairs int, turn func() (float64, error)) (float64, error) {
	machine := (*engine.Runtime)(rt).Parts().Machine
	defer func() { machine.Unprofiled = false }()
	var extra []float64
	for pair := range pairs {
		seconds := map[bool]float64{}
		for _, machine.Unprofiled = range []bool{pair%2 == 0, pair%2 != 0} {
			var err error
			if seconds[machine.Unprofiled], err = turn(); err != nil {
				return 0, err
			}
		}
		extra = append(extra, seconds[false]/seconds[true]-1)
	}
	return harness.Median(extra), nil
}

// ceilings compares the report's quick reading with the harness's, which takes a gigabyte.
func ceilings(b *harness.B) error {
	long := b.Ceilings()
	if long == nil {
		return harness.NotMeasured("the harness has no ceilings")
	}
	for began := time.Now(); !ceiling.Due(b.Threads()) && time.Since(began) < 11*time.Second; { // an earlier case may have taken a reading
		time.Sleep(100 * time.Millisecond)
	}
	began := time.Now()
	ceiling.Measure(b.Threads())
	seconds, quick := time.Since(began).Seconds(), ceiling.Best(b.Threads())
	if quick.Memory == 0 {
		return harness.NotMeasured("this build or processor has no quick reading")
	}
	b.Figure(harness.Figure{Name: "reading", Value: 1e3 * seconds, Unit: "ms", Target: harness.AtMost(100), Note: "at most once in 10 s"})
	b.Figure(harness.Figure{Name: "memory", Value: quick.Memory / 1e9 / long.GBps, Note: "the report's ceiling over the harness's"})
	b.Figure(harness.Figure{Name: "arithmetic", Value: quick.Flops64 / 1e9 / long.Gflops, Note: "likewise"})
	return nil
}
