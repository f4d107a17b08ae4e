package policy

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// A step of discoveryFactor times the least that repays a launch starts the search for devices.
	discoveryFactor = 25
	// A chain's arrays may fill so much of an accelerator's memory, and of its largest buffer.
	memoryShare, bufferShare = 0.85, 0.9
)

// awaitCompiles waits until the devices that must work have built the kernels.
func (t *Tracker) awaitCompiles(ctx context.Context, hostOut error) error {
	sites := t.loop.policy.Sites
	if err := sites.Wait(ctx); err != nil {
		return err
	}
	devices, pins := sites.Devices(), sites.Pins()
	if hostOut != nil && (len(devices) == 0 || pins != nil && pins[0] > 0) {
		return fmt.Errorf("%w: %w", errs.ErrDevice, hostOut)
	}
	needed := slices.DeleteFunc(slices.Clone(devices), func(d *accelerators.Device) bool { return pins != nil && pins[d.Site] == 0 })
	for _, d := range needed { // start them all first; chooseShares meets any error again
		_, _ = sites.Compile(ctx, t.x.Chain, d, launch.Config{}, false)
	}
	for _, d := range needed {
		_ = t.awaitCompile(ctx, d)
	}
	return ctx.Err()
}

// awaitCompile waits until a device has built the kernels.
func (t *Tracker) awaitCompile(ctx context.Context, d *accelerators.Device) error {
	defer d.Trace(timeline.Waits, "wait for the compiler", 0)()
	if _, err := t.loop.policy.Sites.Compile(ctx, t.x.Chain, d, launch.Config{}, true); err != nil {
		return errs.Device(d.ID, err)
	}
	return ctx.Err()
}

// limit returns the largest share that an accelerator can take now, or why it sits the chain out.
func (t *Tracker) limit(ctx context.Context, d *accelerators.Device, state *siteState) (float64, error) {
	if err := execute.Unfit(t.x.Chain, d); err != nil {
		return 0, err
	}
	if !state.ready && state.out == nil {
		state.ready, state.out = t.loop.policy.Sites.Compile(ctx, t.x.Chain, d, launch.Config{}, false)
	}
	if !state.ready || state.out != nil {
		return 0, state.out
	}
	total, largest := t.bytes()
	limit := min(1, memoryShare*float64(d.Info.Memory)/float64(total), bufferShare*float64(d.Info.MaxBuffer)/float64(largest))
	if state.limit > 0 {
		limit = min(limit, state.limit/float64(total))
	}
	return limit, nil
}

// siteLimits returns the largest share that each site can take. It fails if a device that
// must work cannot.
func (t *Tracker) siteLimits(ctx context.Context, devices []*accelerators.Device) ([]float64, error) {
	p, limits := t.loop.policy, make([]float64, 1+len(devices))
	if !t.x.Choice.HostBarred {
		limits[0] = 1
	}
	var failure error
	for i, d := range devices {
		if pins := p.Sites.Pins(); pins != nil && pins[d.Site] == 0 {
			continue
		}
		state := &t.learner.sites[i]
		limit, out := t.limit(ctx, d, state)
		limits[d.Site] = limit
		if out != nil || state.limit == 0 { // a failed allocation stays the reason for a small share
			t.loop.noteState(d, out, !state.ready)
		}
		if out != nil {
			failure = errs.Device(d.ID, out)
		}
	}
	if failure != nil && (p.Selection.Strict() || slices.Max(limits) == 0) {
		return nil, failure
	}
	return limits, nil
}

// chooseShares splits the round as the user pinned it, as a heavier loop has its arrays
// split or, if it is worth devices, as the balancer says.
func (t *Tracker) chooseShares(ctx context.Context, devices []*accelerators.Device, left, n int, worth bool) error {
	led := t.leadersShares(left, n)
	if t.split = bySpeed; !worth {
		t.split = bySize
	}
	if led == nil && !worth {
		return nil
	}
	limits, err := t.siteLimits(ctx, devices)
	if err != nil {
		return err
	}
	shares, last := t.x.Choice.Shares, t.learner.last
	switch pins := t.loop.policy.Sites.Pins(); {
	case pins != nil:
		t.split = byPins
		copy(shares, pins)
	case len(devices) == 1 && limits[0] == 0:
		shares[0], shares[1] = 0, 1
	case led != nil && within(led, limits):
		t.split = byLeader
		copy(shares, led)
	case !worth:
	case t.sharesForGoal(limits):
		t.split = byObjective
		t.takeLead(n)
	case t.owner || len(last) != len(limits):
		t.askBalancer(limits, left)
		t.takeLead(n)
	case !t.x.Chain.Aliased && (!t.x.Chain.Ordered || within(last, limits)):
		copy(shares, last)
	}
	return nil
}

// within reports whether each site can take its share.
func within(shares, limits []float64) bool {
	return slices.EqualFunc(shares, limits, func(share, limit float64) bool { return share <= limit })
}

func (t *Tracker) askBalancer(limits []float64, left int) {
	l, b, c, record := t.loop, t.x.Chain, &t.x.Choice, t.learner.chainRecord
	l.recallSplit(record)
	rows := b.Main.Box.Hi[0] - b.Main.Box.Lo[0]
	if b.Main.Facts.FloatSum {
		rows = work.LeafCount(&b.Main.Box, 0)
	}
	split := record.balancer.Ask(balance.Problem{Size: float64(t.ownPart(b.Points)), Rows: t.ownPart(rows), Steps: left, Limits: limits})
	copy(c.Shares, split.Shares)
	record.last = append(record.last[:0], split.Shares...)
	t.balanced, c.Settled, t.x.Timings.Moving = true, split.Settled, split.Changed
	if split.Changed {
		record.unsaved = true
		l.policy.Log.Debug("split changed", "loop", l.Name, "shares", slices.Clone(split.Shares), "settled", split.Settled)
	}
	if split.Settled && split.Only != 0 && record.unsaved && time.Since(record.savedAt) >= saveEvery {
		l.saveSplit(record)
	}
}

// tellBalancer adds to each accelerator's time its part of the seconds of Reads that a step bears.
func (t *Tracker) tellBalancer(steps int, reading float64) {
	timings, n := &t.x.Timings, float64(steps)
	round := balance.Round{Steps: steps, Shares: t.loop.shares, Wall: (timings.Wall - timings.Moved) / n, Moving: timings.Moved}
	for site, done := range timings.Sites {
		round.Seconds = append(round.Seconds, done.Seconds/n)
		if site > 0 {
			round.Seconds[site] += reading * round.Shares[site]
			round.Wall += reading * round.Shares[site]
		}
	}
	t.learner.balancer.Tell(round)
}
