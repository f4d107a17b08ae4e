// Package monitor measures what watching a program costs it.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/monitor"
)

// Suite holds the monitor's cases.
var Suite = harness.Suite{Name: "monitor", Cases: []harness.Case{
	rig.OnCPU("slowdown", slowdown),
	rig.OnCPU("memory", memory),
	rig.OnCPU("profile", profile),
	{Name: "ceilings", Run: ceilings},
}}

// poll asks for what an open page asks for.
func poll(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"api/view", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the monitor answers %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// slowdown times a stencil that keeps every core busy, with and without each
// kind of watching. The monitor works once a second, so a second of it is put
// into each of many short runs, and the cost is spread over that second. That
// resolves far less than the noise between runs of a second.
func slowdown(b *harness.B, rt *hybrid.Runtime) error {
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	solver, err := rig.Heat(ctx, rt, 1000)
	if err != nil {
		return err
	}
	const steps = 256
	for began := time.Now(); time.Since(began) < harness.Pick(b, 3*time.Second, time.Second); { // gives the tuner a history to report
		if err := solver.Advance(ctx, steps); err != nil {
			return err
		}
	}
	if err := rt.Steer(hybrid.Steering{Pause: []string{"*"}}); err != nil {
		return err
	}
	url, err := monitor.Serve(ctx, rt, "localhost:0")
	if err != nil {
		return err
	}

	advance := func() error { return solver.Advance(ctx, steps) }
	beside := func(work func() error) func() error {
		return func() error {
			done := make(chan error)
			go func() { done <- work() }()
			return errors.Join(advance(), <-done)
		}
	}
	sample := func() error { rt.Report(); return nil }
	runs := []func() error{
		advance,
		beside(sample),
		beside(func() error { return errors.Join(sample(), poll(ctx, url)) }),
		func() error { defer rt.StartTimeline().Stop(); return advance() },
	}
	var alone []float64
	extra := make([][]float64, len(runs))
	for round := range harness.Pick(b, 101, 15) {
		seconds := make([]float64, len(runs))
		for i := range runs {
			i = (i + round) % len(runs)
			began := time.Now()
			if err := runs[i](); err != nil {
				return err
			}
			seconds[i] = time.Since(began).Seconds()
		}
		alone = append(alone, seconds[0])
		for i := range runs {
			extra[i] = append(extra[i], seconds[i]-seconds[0])
		}
	}
	b.Figure(harness.Figure{Name: "no-page", Value: 100 * harness.Median(extra[1]), Unit: "%", Target: harness.AtMost(0.2), Note: "a report each second"})
	b.Figure(harness.Figure{
		Name: "page-open", Value: 100 * harness.Median(extra[2]), Unit: "%", Target: harness.AtMost(1),
		Note: "a report and the page's request each second; the browser is taken to be on another machine",
	})
	b.Figure(harness.Figure{Name: "timeline", Value: 100 * harness.Median(extra[3]) / harness.Median(alone), Unit: "%", Note: "while recording"})
	return nil
}

// memory runs a tiny loop for many steps with a page open and a timeline
// recording, and compares the heap after the first half with that at the end.
func memory(b *harness.B, rt *hybrid.Runtime) error {
	const chunk = 500_000
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	url, err := monitor.Serve(ctx, rt, "localhost:0")
	if err != nil {
		return err
	}
	defer rt.StartTimeline().Stop()
	state, err := hybrid.NewArray[uint32](rt, 4)
	if err != nil {
		return err
	}
	loop, call := hybrid.NewFor(rt, "tiny"), testkernels.SpinOver(hybrid.Range1(0, 4), state, 1)
	for range 100_000 { // fills the timeline
		if err := loop.Run(ctx, call); err != nil {
			return err
		}
	}
	total := harness.Pick(b, 100_000_000, 4_000_000)
	var heap [2]runtime.MemStats
	for half := range heap {
		for range total / chunk / 2 {
			if err := errors.Join(loop.Repeat(ctx, chunk, call), poll(ctx, url)); err != nil {
				return err
			}
		}
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&heap[half])
	}
	b.Figure(harness.Figure{
		Value: (float64(heap[1].HeapAlloc) - float64(heap[0].HeapAlloc)) / 1024, Unit: "KiB", Target: harness.AtMost(256),
		Note: fmt.Sprintf("the heap's growth in the second half of %d steps", total),
	})
	return nil
}
