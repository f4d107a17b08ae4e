package overhead

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// peakMemory returns the most bytes that this process has had.
func peakMemory() (float64, error) {
	if runtime.GOOS != "linux" {
		return 0, harness.NotMeasured("peak memory is read from Linux's /proc")
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if peak == nil {
		return 0, harness.NotMeasured("this kernel does not report peak memory")
	}
	kB, err := strconv.ParseFloat(string(peak[1]), 64)
	return 1024 * kB, err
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
	peak, err := peakMemory()
	return []float64{float64(2 * 8 * s.State.Len()), peak}, err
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

// dropChild makes, uses and drops so many arrays of 8 MB, and returns its peak. Every second
// one wraps a slice.
var dropChild = &harness.Child{Name: "drop", Run: func(ctx context.Context, args []int) ([]float64, error) {
	const n = 1 << 20
	rt, err := hybrid.Open()
	if err != nil {
		return nil, err
	}
	defer rt.Close()
	for i := range args[0] {
		var a *hybrid.Array[float64]
		if i%2 == 0 {
			a, err = hybrid.NewArray[float64](rt, n)
		} else {
			a, err = hybrid.Wrap(rt, make([]float64, n))
		}
		if err != nil {
			return nil, err
		}
		if err := hybrid.NewFor(rt, "drop").Run(ctx, incrementOver(hybrid.Range1(0, n), a)); err != nil {
			return nil, err
		}
	}
	peak, err := peakMemory()
	return []float64{peak}, err
}}

func droppedArrays(b *harness.B) error {
	arrays := harness.Pick(b, 10_000, 200)
	peak, err := b.Spawn(dropChild, nil, arrays)
	if err != nil {
		return err
	}
	b.Figure(harness.Figure{Value: peak[0] / 1e6, Unit: "MB at the peak", Target: harness.AtMost(408), Note: fmt.Sprint(arrays, " arrays of 8 MB")})
	return nil
}
