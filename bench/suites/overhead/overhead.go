// Package overhead measures what the runtime costs beyond the kernels' work.
package overhead

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

// Suite holds the overheads' cases.
var Suite = harness.Suite{
	Name: "overhead",
	Cases: []harness.Case{
		{Name: "small-run", Run: smallRun},
		{Name: "fork-join", Run: forkJoin},
		{Name: "open", Run: open},
		{Name: "memory", Run: memory},
	},
	Peers:    []*harness.Peer{forkPeer},
	Children: []*harness.Child{openChild, memoryChild},
}

//troika:kernel
func increment(i int, a []float64) { a[i]++ }

// smallRun counts the kernel's own time as overhead too. It uses the devices
// that a program would get by default.
func smallRun(b *harness.B) error {
	const n, runs = 100, 100_000
	rt, err := hybrid.Open()
	if err != nil {
		return err
	}
	defer rt.Close()
	a, err := hybrid.NewArray[float64](rt, n)
	if err != nil {
		return err
	}
	ctx, loop, call := b.Context(), hybrid.NewFor(rt, "small"), incrementOver(hybrid.Range1(0, n), a)
	done := 0.0
	run := func() {
		if done++; err == nil {
			err = loop.Run(ctx, call)
		}
	}

	var times []float64
	for range harness.Pick(b, 41, 11) {
		start := time.Now()
		for range runs {
			run()
		}
		times = append(times, float64(time.Since(start).Nanoseconds())/runs)
	}
	allocs := testing.AllocsPerRun(runs, run)
	if err != nil {
		return err
	}
	result := make([]float64, n)
	if err := a.Read(result); err != nil {
		return err
	}
	if result[0] != done || result[n-1] != done {
		return fmt.Errorf("%g runs counted to %g and %g", done, result[0], result[n-1])
	}
	b.Figure(harness.Figure{Value: harness.Median(times), Unit: "ns", Target: harness.AtMost(200), Note: "100 elements, their work included"})
	b.Figure(harness.Figure{Name: "allocations", Value: allocs, Target: harness.AtMost(0)})
	return nil
}

var openChild = &harness.Child{Name: "open", Run: func(context.Context, []int) ([]float64, error) {
	start := time.Now()
	rt, err := hybrid.Open()
	if err != nil {
		return nil, err
	}
	return []float64{time.Since(start).Seconds() * 1e3}, rt.Close()
}}

// open times the first hybrid.Open of a process, with no device named.
func open(b *harness.B) error {
	var times []float64
	for range harness.Pick(b, 9, 3) {
		ms, err := b.Spawn(openChild, []string{"TROIKA_DEVICES="})
		if err != nil {
			return err
		}
		times = append(times, ms...)
	}
	b.Figure(harness.Figure{Value: harness.Median(times), Unit: "ms", Target: harness.AtMost(20)})
	return nil
}

var examples = []struct {
	name         string
	open         rig.Example
	small, large int
}{
	{"heat", rig.Heat, 3000, 6000},
	{"laplace", rig.Laplace, 200, 330},
	{"euler", rig.Euler, 1400, 2800},
}

// memoryChild returns the bytes in an example's two arrays, and its own peak.
var memoryChild = &harness.Child{Name: "memory", Run: func(ctx context.Context, args []int) ([]float64, error) {
	if runtime.GOOS != "linux" {
		return nil, harness.NotMeasured("peak memory is read from Linux's /proc")
	}
	s, rt, err := examples[args[0]].open.On(ctx, "cpu", args[1])
	if err != nil {
		return nil, err
	}
	defer rt.Close()
	for start := time.Now(); time.Since(start) < time.Second; { // long enough for the tuner to try things
		if err := s.Advance(ctx, 16); err != nil {
			return nil, err
		}
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return nil, err
	}
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if peak == nil {
		return nil, harness.NotMeasured("this kernel does not report peak memory")
	}
	kB, err := strconv.ParseFloat(string(peak[1]), 64)
	return []float64{float64(2 * 8 * s.State.Len()), 1024 * kB}, err
}}

// memory fits a line through the peaks at two sizes, to tell what grows with
// the arrays from what is constant.
func memory(b *harness.B) error {
	for i, e := range examples {
		small, err := b.Spawn(memoryChild, nil, i, e.small)
		if err != nil {
			return err
		}
		large, err := b.Spawn(memoryChild, nil, i, e.large)
		if err != nil {
			return err
		}
		slope := (large[1] - small[1]) / (large[0] - small[0])
		b.Figure(harness.Figure{
			Name: e.name, Value: 100 * (slope - 1), Unit: "% over the arrays", Target: harness.AtMost(5),
			Note: fmt.Sprintf("plus %.0f MB", (large[1]-slope*large[0])/1e6),
		})
	}
	return nil
}
