package hybrid

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

// worthDevices is the least time for a step on one thread at which an
// accelerator's launch could repay itself.
var worthDevices = 40e-6

// choice is how a round runs. None of it can change a result.
type choice struct {
	measuring   bool    // time every round, however short
	stepSeconds float64 // what a step of this size has taken before

	hostShape

	onDevices bool
	balanced  bool // the balancer chose the shares
	settled   bool
	shares    []float64       // by site
	limits    []float64       // by site; nil unless the split is free
	configs   []launch.Config // by site
	settings  map[settingKey]setting
	exchange  int // steps between exchanges of halos
}

// hostShape is the tuned constants of the host's work.
type hostShape struct {
	threads    int // 0 for all
	stream     int
	depth      int // steps in a tile; 0 for no tiles
	rows       int
	tilePoints int
}

// choose asks the balancer and the tuners how to run the next round.
func (r *runner) choose(ctx context.Context, left, n int) error {
	p, s, l, c := r.plan, &r.sample, r.loop, &r.plan.choice
	mustWait := r.post == nil && (r.rt.selection.pinned() || r.hostOut() != nil)
	if mustWait && (p.learner == nil || !c.onDevices) {
		if err := r.compile(ctx); err != nil {
			return err
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	devices := r.rt.accelerators() // under the lock, so that the loop never sees the list shrink
	learner := l.learnerFor(p, n)
	serial := 0.0
	for i := range p.ops {
		o := &p.ops[i]
		if p.learner != learner && o.pace == 0 {
			o.pace = learner.paces[i]
		}
		serial += o.pace * float64(o.points)
	}
	p.learner, c.stepSeconds = learner, learner.stepSeconds
	if p.cyclic && p.brief == nil {
		p.brief = l.briefCounter(p)
	}
	if s.owner = learner.owner == nil; s.owner {
		learner.owner = r
	}
	s.sites = append(s.sites[:0], make([]siteSample, 1+len(devices))...)
	s.moving, s.moved, s.tuning = false, 0, false

	c.shares = append(append(c.shares[:0], 1), make([]float64, len(devices))...)
	c.balanced, c.settled, c.limits = false, true, nil
	r.chooseThrifty()
	if serial >= 25*worthDevices {
		r.rt.discover()
	}
	if r.post != nil {
		r.post.share(p)
	} else if len(devices) > 0 {
		if err := r.chooseShares(ctx, devices, left, n, mustWait || serial >= worthDevices); err != nil {
			return err
		}
	}
	c.onDevices = c.shares[0] < 1
	return r.chooseConstants(ctx, devices, serial)
}

var errHostNotNamed = errors.New("cpu is not named")

// hostOut returns why the host may not work on the chain, if it may not.
func (r *runner) hostOut() error {
	if !r.rt.selection.wants(device.CPU) && r.post == nil { // it may finish a task that a device gives up
		return errHostNotNamed
	}
	return r.plan.lacking(device.CPU)
}

// compile waits until the devices that must work have built the kernels.
func (r *runner) compile(ctx context.Context) error {
	if err := r.rt.WaitDevices(ctx); err != nil {
		return err
	}
	if r.rt.closed.Load() {
		return errRuntimeClosed
	}
	devices, pins := r.rt.accelerators(), r.rt.inventory.Load().shares
	if out := r.hostOut(); out != nil && (len(devices) == 0 || pins != nil && pins[0] > 0) {
		return fmt.Errorf("%w: %w", ErrDevice, out)
	}
	for _, wait := range []bool{false, true} { // start them all first
		for i, d := range devices {
			if pins == nil || pins[i+1] > 0 {
				span := d.span(timeline.Waits, "wait for the compiler", 0)
				_, _ = r.plan.built(ctx, d, launch.Config{}, wait) // chooseShares meets any error again
				if wait {
					r.rt.trace(span)
				}
			}
		}
	}
	return ctx.Err()
}

// built reports whether d has compiled every kernel of the plan.
func (p *plan) built(ctx context.Context, d *accelerator, config launch.Config, wait bool) (bool, error) {
	if err := p.lacking(d.info.Kind); err != nil {
		return false, err
	}
	all := true
	for i := range p.ops {
		if o := &p.ops[i]; o.hand != nil { // pickVariants deals with a failure
			_, done, _ := d.prepareSource(ctx, o.hand, o.hand.starts[o.hand.variantsFor(d.info.Kind)[0]], wait)
			all = all && done
		} else if o.kernel != nil {
			done, err := d.prepare(ctx, o.kernel, config, wait)
			if err != nil {
				return false, err
			}
			all = all && done
		}
	}
	return all, nil
}

var errAliased = errors.New("the chain writes a wrapped slice that it also reaches through another array or a pointer")

// limit returns the largest share that an accelerator can take now, or why it
// sits the chain out.
func (r *runner) limit(ctx context.Context, d *accelerator, state *siteState) (float64, error) {
	if lost := d.lost.Load(); lost != nil {
		return 0, *lost
	}
	if r.plan.aliased {
		return 0, errAliased
	}
	if !state.ready && state.out == nil {
		state.ready, state.out = r.plan.built(ctx, d, launch.Config{}, false)
	}
	if !state.ready || state.out != nil {
		return 0, state.out
	}
	total, largest := r.plan.bytes()
	limit := min(1, 0.85*float64(d.info.Memory)/float64(total), 0.9*float64(d.info.MaxBuffer)/float64(largest))
	if state.limit > 0 {
		limit = min(limit, state.limit/float64(total))
	}
	return limit, nil
}

// chooseShares splits the round as the user pinned it, as a heavier loop has
// its arrays split or, if it is worth devices, as the balancer says.
func (r *runner) chooseShares(ctx context.Context, devices []*accelerator, left, n int, worth bool) error {
	p, l, c, selection := r.plan, r.loop, &r.plan.choice, r.rt.selection
	led := p.leader(left, n)
	if led == nil && !worth {
		return nil
	}
	chain, pins := p.learner.chain, r.rt.inventory.Load().shares
	chain.sites = append(chain.sites, make([]siteState, len(devices)-len(chain.sites))...)
	limits := make([]float64, 1+len(devices))
	if r.hostOut() == nil {
		limits[0] = 1
	}
	var failure error
	for i, d := range devices {
		if pins != nil && pins[i+1] == 0 {
			continue
		}
		var out error
		limits[i+1], out = r.limit(ctx, d, &chain.sites[i])
		if out != nil || chain.sites[i].limit == 0 { // a failed allocation stays the reason for a small share
			l.noteReason(i+1, d, out, !chain.sites[i].ready)
		}
		if out != nil {
			failure = fmt.Errorf("%w: %s: %w", ErrDevice, d.id, out)
		}
	}
	if failure != nil && (selection.strict() || slices.Max(limits) == 0) {
		return failure
	}
	switch {
	case pins != nil:
		copy(c.shares, pins)
	case len(devices) == 1 && limits[0] == 0:
		c.shares[0], c.shares[1] = 0, 1
	case led != nil && within(led, limits):
		copy(c.shares, led)
	case !worth:
	case r.thriftyShares(limits):
		p.takeLead(n)
	case r.sample.owner || len(chain.last) != len(limits):
		r.askBalancer(limits, left)
		p.takeLead(n)
	default:
		copy(c.shares, chain.last)
		if p.aliased {
			clear(c.shares)
			c.shares[0] = 1
		}
	}
	return nil
}

func (l *loop) noteReason(site int, d *accelerator, out error, compiling bool) {
	reason := ""
	if out != nil {
		reason = out.Error()
	} else if compiling {
		reason = "compiling"
	}
	if record := l.site(site); record.reason != reason {
		if record.reason = reason; out != nil {
			l.rt.log.Warn("device sits out", "loop", l.name, "device", d.id, "reason", reason)
		} else if !compiling {
			l.rt.log.Debug("device ready", "loop", l.name, "device", d.id)
		}
	}
}

func (r *runner) askBalancer(limits []float64, left int) {
	p, l, c, chain := r.plan, r.loop, &r.plan.choice, r.plan.learner.chain
	l.recall(chain)
	rows := p.main.box.Hi[0] - p.main.box.Lo[0]
	if p.main.info.ordered {
		rows = leafCount(&p.main.box, 0)
	}
	plan := chain.balancer.Ask(balance.Problem{Size: float64(p.ownPart(p.points)), Rows: p.ownPart(rows), Steps: left, Limits: limits})
	copy(c.shares, plan.Shares)
	chain.last = append(chain.last[:0], plan.Shares...)
	c.balanced, c.settled, r.sample.moving = true, plan.Settled, plan.Changed
	if plan.Changed {
		chain.unsaved = true
		l.rt.log.Debug("split changed", "loop", l.name, "shares", slices.Clone(plan.Shares), "settled", plan.Settled)
	}
	if plan.Settled && plan.Only != 0 && chain.saveDue() {
		l.saveSplit(chain)
	}
}

func (r *runner) tellBalancer(steps int, reading float64) {
	s, n := &r.sample, float64(steps)
	round := balance.Round{Steps: steps, Shares: r.loop.shares, Wall: (s.wall - s.moved) / n, Moving: s.moved}
	for i, site := range s.sites {
		if round.Seconds = append(round.Seconds, site.seconds/n); i > 0 {
			round.Seconds[i] += reading * round.Shares[i]
			round.Wall += reading * round.Shares[i]
		}
	}
	r.plan.learner.balancer.Tell(round)
}

// drop takes an accelerator that has failed out of the round, and gives its
// share to the others. If the user's choice of devices leaves none, the host
// finishes what has begun, and the round ends in an error, which drop returns.
func (r *runner) drop(site int, cause error) error {
	l, d, c := r.loop, r.rt.accelerators()[site-1], &r.plan.choice
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.post != nil {
		r.post.dropped = cause
	}
	share := c.shares[site]
	if c.shares[site] = 0; !slices.ContainsFunc(c.shares, sharing) {
		c.shares[0] = 1
	}
	c.balanced, c.settled = false, false // the round's timings mean nothing
	if r.rt.selection.strict() || c.shares[0] > 0 && r.hostOut() != nil {
		r.sample.failure = fmt.Errorf("%w: %s: %w", ErrDevice, d.id, cause)
		return r.sample.failure
	}
	state := &r.plan.learner.sites[site-1]
	if total, _ := r.plan.bytes(); errors.Is(cause, device.ErrNoMemory) && share > 0.02 {
		state.limit = 0.7 * share * float64(total)
	} else {
		state.out = cause
	}
	l.noteReason(site, d, cause, false)
	return nil
}
