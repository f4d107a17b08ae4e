package overhead

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// lateness cancels a run at various times, and returns the most milliseconds that it then went on.
func lateness(ctx context.Context, run func(ctx context.Context) error) (float64, error) {
	var worst time.Duration
	for after := 10 * time.Millisecond; after < time.Second; after = after * 8 / 5 {
		short, cancel := context.WithTimeout(ctx, after)
		err := run(short)
		deadline, _ := short.Deadline()
		worst = max(worst, time.Since(deadline))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return 0, fmt.Errorf("the run was not cancelled: %w", err)
		}
	}
	return 1e3 * worst.Seconds(), nil
}

// cancellation tries a loop that has been timed with a cheaper scalar, and a tiled one from its first step on.
func cancellation(b *harness.B) error {
	const n = 1_000_000
	ctx := b.Context()
	heat, rt, err := rig.Example(rig.Heat).On(ctx, "", harness.Pick(b, 8192, 2048))
	if err != nil {
		return err
	}
	defer rt.Close()
	a, err := hybrid.NewArray[float64](rt, n)
	if err != nil {
		return err
	}
	loop, box := hybrid.NewFor(rt, "relax"), hybrid.Range1(0, n)
	for _, c := range []struct {
		name string
		run  func(ctx context.Context) error
	}{
		{"dearer-scalar", func(short context.Context) error {
			return errors.Join(loop.Repeat(ctx, 10, relaxOver(box, a, 1)), loop.Repeat(short, math.MaxInt, relaxOver(box, a, 200)))
		}},
		{"tiles", func(short context.Context) error { return heat.Advance(short, math.MaxInt32) }},
	} {
		worst, err := lateness(ctx, c.run)
		if err != nil {
			return err
		}
		b.Figure(harness.Figure{Name: c.name, Value: worst, Unit: "ms at worst", Target: harness.AtMost(200)})
	}
	return nil
}
