package optimize

import (
	"math"
	"slices"
)

const (
	reviewAfter = 300  // iterations held before the first review
	reviewShare = 0.01 // of the time held, that a review may lose
	maxRound    = 1024 // points in one round
	// A light model takes about this many seconds for a proposal, which must stay
	// under 1% of the iterations. Shorter iterations get mutations instead.
	modelSeconds = 150e-6
	modelPace    = 2e-3
)

// A plan is the state of one round of search, and of the rest after it. A round
// descends to a local minimum, looks farther afield, and descends again from
// whatever that finds. Costs in its search are relative to the start's.
type plan struct {
	search  *Search
	descent *descent
	model   proposer

	entered   bool // the best point has its baseline
	holding   bool
	converged bool // the descent has ended at least once
	finished  bool
	review    bool
	stale     bool    // conditions changed during the round
	gained    float64 // by this round, as a logarithm
	fruitless int     // rounds in a row that gained nothing

	began       float64 // elapsed seconds when the round began
	lost        float64 // seconds lost on trials
	lostAfield  float64 // the part of lost that went on looking afield
	afield      bool    // the latest challenger came from looking afield
	misses      int     // challengers from afield since the last gain
	reviewFunds float64
	nextModel   float64 // elapsed seconds before which the model is not consulted

	drift      driftMeter
	drifted    bool
	restedAt   float64 // elapsed seconds
	restedFrom int     // iterations
	remembered float64 // the log cost in an earlier run, or NaN
}

// Restart searches afresh from the best point, with a new allowance.
func (o *Online) Restart() {
	o.plan.fruitless = 0
	o.newRound(firstStep)
}

func (o *Online) newRound(step float64) {
	search := newSearch(o.sampler, o.best, onlineScan)
	o.plan = plan{
		search: search, descent: newDescent(search, step),
		fruitless: o.plan.fruitless, began: o.elapsed, remembered: math.NaN(),
	}
	o.race, o.next = nil, o.best
}

// enter reports whether the best point has been timed enough for a round to begin.
func (o *Online) enter() bool {
	p := &o.plan
	if o.times.added < baselineTimes || p.holding && o.times.added < recentTimes {
		return false
	}
	p.entered = true
	p.search.Tell(o.best, math.Exp(-o.gain))
	if p.holding {
		o.hold()
		// Another process on another day: only a large difference means much.
		p.drifted = math.Abs(p.drift.level-p.remembered) > 0.4
	}
	return true
}

// allowance is the seconds that the round may lose. A run that outlasts its
// expected length is expected to go on, and so earns more.
func (o *Online) allowance() float64 {
	if o.plan.review {
		return o.plan.reviewFunds
	}
	length := o.hints.length(o.pace)
	length = max(length, o.elapsed-o.plan.began+length/2)
	// A round that is gaining pays for itself.
	return length * o.hints.share() * (1 + min(3*o.plan.gained, 2)) / float64(int(1)<<min(o.plan.fruitless, 3))
}

// charge books a loss and returns the part booked: no one timing may end a round.
func (o *Online) charge(loss float64) float64 {
	loss = min(loss, o.allowance()/3)
	o.plan.lost += loss
	if o.plan.afield {
		o.plan.lostAfield += loss
	}
	return loss
}

func (p *plan) improved(diff float64) {
	p.gained -= diff
	if diff < -0.02 {
		p.misses, p.lostAfield = 0, p.lostAfield/2
	}
}

// challenger returns the next point to try, or nil to run the best one.
func (o *Online) challenger() Point {
	p := &o.plan
	if p.lost >= o.allowance() || o.hints.ending(o.iterations, o.elapsed) || len(p.search.seen) >= maxRound {
		p.finished = p.converged || p.review || len(p.search.seen) >= maxRound
		o.hold()
		return nil
	}
	p.descent.flat = max(o.noise.sigma(), minGain)
	if next := p.descent.propose(); next != nil {
		p.afield = false
		return next
	}
	p.converged = true
	patience := float64(6+3*len(o.sampler.free)) * o.hints.share() / defaultShare
	if p.review {
		patience /= 2
	}
	if float64(p.misses) < patience && p.lostAfield < o.allowance()/3 {
		if o.elapsed < p.nextModel {
			return nil
		}
		if next := o.afield(); next != nil {
			p.afield = true
			p.misses++
			return next
		}
	}
	p.finished = true
	o.hold()
	return nil
}

// afield proposes a point beyond the reach of the descent.
func (o *Online) afield() Point {
	p, s := &o.plan, o.plan.search
	if o.pace >= modelPace && len(s.free) <= 12 && p.misses%3 != 2 {
		if p.model == nil {
			p.model = newModel(s, light)
		}
		p.nextModel = o.elapsed + 100*modelSeconds - o.pace
		if next := p.model.propose(); next != nil {
			return next
		}
	}
	next := slices.Clone(o.best)
	for range 1 + s.rng.IntN(2) {
		if len(s.free) > 0 {
			i := s.free[s.rng.IntN(len(s.free))]
			next[i] = s.randomLevel(i)
		}
	}
	if next = s.repair(next); next == nil {
		next = s.draw()
	}
	return next
}

// tolerance is the change of log cost that counts as drift. False alarms widen it.
func (o *Online) tolerance() float64 {
	return max(0.08, 1.5*o.noise.sigma()) * (1 + 0.5*float64(min(o.plan.fruitless, 4)))
}

func (o *Online) hold() {
	p := &o.plan
	p.holding, p.drifted = true, p.stale
	p.restedAt, p.restedFrom = o.elapsed, o.iterations
	p.drift = driftMeter{level: o.times.centre(recentTimes), tolerance: o.tolerance(), count: float64(min(o.times.added, recentTimes))}
}

// wake reports whether to search again, and prepares for it. It runs on every
// timing while holding, so its usual path is short.
func (o *Online) wake() bool {
	p := &o.plan
	p.drifted = p.drift.changed(o.times.back(0)) || p.drifted
	rested := o.elapsed - p.restedAt
	switch {
	case len(o.sampler.free) == 0 || o.hints.ending(o.iterations, o.elapsed):
		return false
	case p.drifted && rested >= 10*p.lost*float64(p.fruitless):
		if p.gained >= 0.02 {
			p.fruitless = 0
		} else if p.drift.count > 0 && p.began > 0 && !p.review {
			p.fruitless++
		}
		o.newRound(firstStep)
		o.times = window{}
	case !p.finished && p.lost < 0.8*o.allowance():
		p.holding = false
		return true
	case p.finished && o.iterations-p.restedFrom >= reviewAfter && rested >= max(p.restedAt/4, p.lost/2/reviewShare) ||
		p.finished && o.iterations-p.restedFrom >= 64*reviewAfter && rested >= max(10, p.lost/reviewShare):
		// The best point may have been overtaken while its own time stayed the same.
		p.fruitless = max(p.fruitless-1, 0)
		o.newRound(firstStep / 2)
		p.review, p.reviewFunds = true, rested*reviewShare
	}
	return false
}
