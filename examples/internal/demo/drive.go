package demo

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/troika/troika/hybrid"
)

// Solver is a simulation that moves in steps.
type Solver interface {
	Cells() int // updated by one step
	Advance(ctx context.Context, steps int) error
}

// minBatch leaves the runtime room to fuse steps between updates of the bar.
const minBatch = 64

// Step runs s for r.Steps steps, as Until does.
func (r *Run) Step(ctx context.Context, s Solver) error {
	batch := r.Steps
	if r.showsBar() {
		batch = min(max(minBatch, r.Steps/50), 1000)
	}
	if r.save != nil {
		batch = min(batch, r.every)
	}
	return r.Until(s.Cells(), func() (steps int, progress float64, err error) {
		steps = min(batch, r.Steps-r.done)
		if err := s.Advance(ctx, steps); err != nil || r.Steps == 0 {
			return 0, 1, err
		}
		return steps, float64(r.done+steps) / float64(r.Steps), nil
	})
}

// Until calls batch until its progress reaches 1, and draws a bar on a terminal.
// The steps that batch returns leave out those counted by its error.
//
// An interrupt is not an error here: the arrays hold a whole number of steps,
// so the example can go on to show them.
func (r *Run) Until(cells int, batch func() (steps int, progress float64, err error)) error {
	const ticks = 1000
	bar := progressbar.NewOptions(ticks,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(r.showsBar()),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionClearOnFinish())
	defer func() { _ = bar.Finish() }() // a terminal that has gone away is no reason to lose the result

	r.cells = cells
	defer func(start time.Time) { r.elapsed += time.Since(start) }(time.Now())
	for {
		steps, progress, err := batch()
		r.done += steps
		if stopped, ok := errors.AsType[*hybrid.StepError](err); ok {
			r.done += stopped.Steps
		}
		if r.interrupted = errors.Is(err, context.Canceled); r.interrupted {
			return r.saveAfter(1)
		}
		if err == nil && progress >= 1 {
			return r.saveAfter(1)
		}
		if err == nil {
			err = r.saveAfter(r.every)
		}
		if err != nil {
			return err
		}
		_ = bar.Set(int(progress * ticks))
	}
}

// showsBar is false on a cluster, where only some ranks might have a terminal.
func (r *Run) showsBar() bool { return r.Runtime.Ranks() == 1 && term.IsTerminal(int(os.Stderr.Fd())) }
