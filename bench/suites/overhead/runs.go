package overhead

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
)

// A small run has smallPoints, whose own time counts as overhead too. A sample has smallRuns.
const smallPoints, smallRuns = 100, 100_000

// nanosecondsOf returns the median time of a call of run, which is given its number.
func nanosecondsOf(b *harness.B, run func(i int) error) (median float64, calls int, err error) {
	var times []float64
	for range harness.Pick(b, 41, 11) {
		start := time.Now()
		for range smallRuns {
			if err := run(calls); err != nil {
				return 0, 0, err
			}
			calls++
		}
		times = append(times, float64(time.Since(start).Nanoseconds())/smallRuns)
	}
	return harness.Median(times), calls, nil
}

// expect fails unless an array's middle element has a value.
func expect(a *hybrid.Array[float64], want int) error {
	got := make([]float64, 1)
	if err := a.ReadAt(got, a.Len()/2); err != nil || got[0] == float64(want) {
		return err
	}
	return fmt.Errorf("the runs counted to %g, not %d", got[0], want)
}

// smallRun uses the devices that a program would get by default.
func smallRun(b *harness.B) error {
	rt, err := hybrid.Open()
	if err != nil {
		return err
	}
	defer rt.Close()
	a, err := hybrid.NewArray[float64](rt, smallPoints)
	if err != nil {
		return err
	}
	ctx, loop, call := b.Context(), hybrid.NewFor(rt, "small"), incrementOver(hybrid.Range1(0, smallPoints), a)
	median, calls, err := nanosecondsOf(b, func(int) error { return loop.Run(ctx, call) })
	if err := errors.Join(err, expect(a, calls)); err != nil {
		return err
	}
	allocs := testing.AllocsPerRun(smallRuns, func() { err = loop.Run(ctx, call) })
	b.Figure(harness.Figure{Value: median, Unit: "ns", Target: harness.AtMost(162), Note: "100 elements, their work included"})
	b.Figure(harness.Figure{Name: "allocations", Value: allocs, Target: harness.AtMost(0)})
	return err
}

// changingRun builds a call for each run, with something new in it.
func changingRun(b *harness.B) error {
	rt, err := hybrid.Open()
	if err != nil {
		return err
	}
	defer rt.Close()
	var a [3]*hybrid.Array[float64]
	for i := range a {
		if a[i], err = hybrid.NewArray[float64](rt, smallPoints+2000); err != nil {
			return err
		}
	}
	ctx, loop, box := b.Context(), hybrid.NewFor(rt, "changing"), hybrid.Range1(1000, 1000+smallPoints)
	for _, c := range []struct {
		name   string
		target float64
		run    func(i int) error
		check  func(calls int) error
	}{
		{"arrays", 400,
			func(i int) error { return loop.Run(ctx, addToOver(box, a[(i+1)%3], a[i%3], 1)) },
			func(calls int) error { return expect(a[calls%3], calls) }},
		{"scalars", 400,
			func(i int) error { return loop.Run(ctx, addToOver(box, a[1], a[0], float64(i))) },
			func(calls int) error { return expect(a[1], calls-1) }},
		{"box", 400,
			func(i int) error {
				return loop.Run(ctx, addToOver(hybrid.Range1(960+i%89, 1060+i%89+i%7), a[0], a[0], 1))
			},
			func(calls int) error { return expect(a[0], calls) }},
		{"For", 600,
			func(int) error { return hybrid.NewFor(rt, "new").Run(ctx, addToOver(box, a[0], a[0], 1)) },
			func(calls int) error { return expect(a[0], calls) }},
	} {
		if err := a[0].Write(make([]float64, a[0].Len())); err != nil {
			return err
		}
		median, calls, err := nanosecondsOf(b, c.run)
		if err := errors.Join(err, c.check(calls)); err != nil {
			return err
		}
		b.Figure(harness.Figure{Name: "new-" + c.name, Value: median, Unit: "ns", Target: harness.AtMost(c.target), Note: "building the call included"})
	}
	return nil
}

// longChain compares the time for each call of a long chain's first run with that of a short one's.
func longChain(b *harness.B) error {
	const length = 8
	for _, c := range []struct {
		name        string
		short, long int
		wrapped     bool
	}{{"arrays", 500, 50_000, false}, {"wrapped-arrays", 500, 10_000, true}} {
		var perCall [2]float64
		for i, n := range []int{c.short, c.long} {
			var times []float64
			for range 5 {
				seconds, err := firstRun(b, n, length, c.wrapped)
				if err != nil {
					return err
				}
				times = append(times, seconds/float64(n))
			}
			perCall[i] = harness.Median(times)
		}
		b.Figure(harness.Figure{ // the long one leaves the cache
			Name: c.name, Value: perCall[1] / perCall[0], Unit: "× the time a call", Target: harness.AtMost(2),
			Note: fmt.Sprintf("%d calls take %.1f ms, and %d take %.1f ms", c.short, 1e3*perCall[0]*float64(c.short), c.long, 1e3*perCall[1]*float64(c.long)),
		})
	}
	return nil
}

// firstRun returns the seconds of a chain of n calls, each of which reads the array of the one before.
func firstRun(b *harness.B, n, length int, wrapped bool) (float64, error) {
	rt, err := hybrid.Open()
	if err != nil {
		return 0, err
	}
	defer rt.Close()
	newArray := hybrid.FromSlice[float64]
	if wrapped {
		newArray = hybrid.Wrap[float64]
	}
	var calls []hybrid.Call
	var last *hybrid.Array[float64]
	for data := range slices.Chunk(make([]float64, (n+1)*length), length) {
		a, err := newArray(rt, data)
		if err != nil {
			return 0, err
		}
		if last != nil {
			calls = append(calls, addToOver(hybrid.Range1(0, length), a, last, 1))
		}
		last = a
	}
	start := time.Now()
	err = hybrid.NewFor(rt, "long").Run(b.Context(), calls...)
	return time.Since(start).Seconds(), errors.Join(err, expect(last, n))
}
