package overhead

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
)

// crowdedTime is how long a child runs, tuning included.
const crowdedTime = 1500 * time.Millisecond

// heatChild returns the steps a second on a plate with a side.
var heatChild = &harness.Child{Name: "crowded-heat", Run: func(ctx context.Context, args []int) ([]float64, error) {
	const steps = 100
	s, rt, err := rig.Example(rig.Heat).On(ctx, "cpu", args[0])
	if err != nil {
		return nil, err
	}
	defer rt.Close()
	start, done := time.Now(), 0
	for ; time.Since(start) < crowdedTime && err == nil; done += steps {
		err = s.Advance(ctx, steps)
	}
	return []float64{float64(done) / time.Since(start).Seconds()}, err
}}

var busyChild = &harness.Child{Name: "busy", Run: func(context.Context, []int) ([]float64, error) {
	turns := 0.0
	for start := time.Now(); time.Since(start) < crowdedTime; {
		turns++
	}
	return []float64{turns}, nil
}}

// crowdedCores compares the defaults with the best pinned number of threads, where Go or
// another process makes the machine seem larger than it is.
func crowdedCores(b *harness.B) error {
	for _, c := range []struct {
		name, env string
		side      int
		neighbour bool
	}{
		{"GOMAXPROCS", fmt.Sprint("GOMAXPROCS=", 32*b.Threads()), 512, false},
		{"busy-neighbour", "TROIKA_PARAMS=", 128, true},
	} {
		settings := []string{c.env}
		for threads := b.Threads(); threads >= 1; threads = min(threads*3/4, threads-1) {
			settings = append(settings, fmt.Sprint("TROIKA_PARAMS=threads=", threads))
		}
		speeds := make([][]float64, len(settings))
		for range harness.Pick(b, 3, 1) {
			for i, setting := range settings {
				speed, err := heatSpeed(b, setting, c.side, c.neighbour)
				if err != nil {
					return err
				}
				speeds[i] = append(speeds[i], speed...)
			}
		}
		best := 0.0
		for _, pinned := range speeds[1:] {
			best = max(best, harness.Median(pinned))
		}
		b.Figure(harness.Figure{
			Name: c.name, Value: harness.Median(speeds[0]) / best, Unit: "× the best thread count", Target: harness.AtLeast(0.9),
			Note: fmt.Sprintf("heat, %d²", c.side),
		})
	}
	return nil
}

func heatSpeed(b *harness.B, setting string, side int, neighbour bool) ([]float64, error) {
	var busy sync.WaitGroup
	var busyErr error
	if neighbour {
		busy.Go(func() { _, busyErr = b.Spawn(busyChild, nil) })
	}
	speed, err := b.Spawn(heatChild, []string{setting}, side)
	busy.Wait()
	return speed, errors.Join(err, busyErr)
}
