package optimize

import (
	"math"
	"slices"
)

const (
	reviewAfter = 300  // timings held before the first review
	reviewShare = 0.01 // of the time held, that a review may lose
	maxRest     = 60   // seconds between reviews, which grow this far apart
	maxRound    = 1024 // points in one round
	shortRun    = 50   // iterations, under which a run has none to spare for its baseline

	// Differences of log cost.
	largeGain     = 0.02 // one that shows a round to be worth its time
	minDrift      = 0.08 // the least that reopens the search
	recalledDrift = 0.4  // the same against another process, on another day
)

// A round is the state of one round of search, and of the rest after it. A round
// descends to a local minimum, explores beyond it, and descends again from
// whatever that finds. Costs in its search are relative to the start's.
type round struct {
	search  *Search
	descent *descent
	exploration

	entered        bool // the best point has its baseline
	holding        bool
	coarse         bool // races are short: while large gains remain, a wrong call between near equals loses less than delay
	sinceLargeGain int  // challengers since the last large gain
	converged      bool // the descent has ended at least once
	finished       bool
	review         bool
	byDrift        bool    // drift began the round
	stale          bool    // conditions changed during the round
	gained         float64 // by this round, as a logarithm
	gainless       int     // rounds in a row that gained nothing

	began         float64 // elapsed seconds when the round began
	lost          float64 // seconds lost on trials
	lostExploring float64 // the part of lost that went on exploring
	exploring     bool    // the latest challenger came from exploring
	reviewBudget  float64

	drift      driftMeter
	drifted    bool
	restedAt   float64 // elapsed seconds
	restedFrom int     // timings of the best point
	remembered float64 // the log cost in an earlier run, or NaN
}

// Restart searches afresh from the best point, with a new allowance.
func (o *Online) Restart() {
	o.round.gainless = 0
	o.newRound(firstStep)
}

func (o *Online) newRound(step float64) {
	search := newSearch(o.sampler, o.best, onlineScan)
	o.round = round{
		search: search, descent: newDescent(search, step),
		coarse: step == firstStep, gainless: o.round.gainless, began: o.elapsed, remembered: math.NaN(),
	}
	o.race, o.next, o.gain = nil, o.best, o.verified.gain+o.verified.lead
}

// enter reports whether the best point has been timed enough for a round to begin.
func (o *Online) enter() bool {
	round, baseline := &o.round, baselineTimes
	if o.hints.length(o.pace) < shortRun*o.pace {
		baseline--
	}
	if o.times.added < baseline || round.holding && o.times.added < recentTimes {
		return false
	}
	round.entered = true
	round.search.Tell(o.best, math.Exp(-o.gain))
	if round.holding {
		o.hold()
		round.drifted = math.Abs(round.drift.level-round.remembered) > recalledDrift
	}
	return true
}

// allowance is the seconds that the round may lose. A run that outlasts its
// expected length is expected to go on, and so earns more.
func (o *Online) allowance() float64 {
	if o.round.review {
		return o.round.reviewBudget
	}
	length := o.hints.length(o.pace)
	length = max(length, o.elapsed-o.round.began+length/2)
	// A round that is gaining pays for itself.
	return length * o.hints.share() * (1 + min(3*o.round.gained, 2)) / float64(int(1)<<min(o.round.gainless, 3))
}

// charge books a loss and returns the part booked: no outlier may end a round.
func (o *Online) charge(loss float64) float64 {
	loss = min(loss, max(o.allowance()/3, o.pace))
	o.round.lost += loss
	if o.round.exploring {
		o.round.lostExploring += loss
	}
	return loss
}

func (r *round) improved(diff float64) {
	if r.gained -= diff; diff < -largeGain {
		r.sinceLargeGain, r.misses, r.side, r.lostExploring = 0, 0, nil, r.lostExploring/2
	}
}

// challenger returns the next point to try, or nil to run the best one.
func (o *Online) challenger() Point {
	round := &o.round
	if round.stale {
		if !o.startRecheck() {
			o.drifted(round.lost)
		}
		return nil
	}
	if full := len(round.search.seen) >= maxRound; full || round.lost >= o.allowance() || o.hints.ending(o.iterations, o.elapsed) {
		o.rest(round.converged || round.review || full)
		return nil
	}
	if round.coarse {
		round.descent.flat = max(o.noise.sigma(), coarseGain)
		if next := round.descent.propose(); next != nil && round.sinceLargeGain <= 2*len(round.search.free)+2 {
			round.sinceLargeGain++
			return next
		}
		if o.refine(); o.startRecheck() {
			return nil
		}
	}
	round.descent.flat = max(o.noise.sigma(), minGain)
	if next := round.descent.propose(); next != nil {
		round.exploring = false
		return next
	}
	round.converged = true
	if round.lostExploring < o.allowance()/2 {
		if o.elapsed < round.nextModel {
			return nil
		}
		if next := o.explore(); next != nil {
			round.exploring = true
			return next
		}
	}
	o.rest(true)
	return nil
}

// rest holds the best point, once it has proved itself.
func (o *Online) rest(finished bool) {
	if !o.startRecheck() {
		o.round.finished = finished
		o.hold()
	}
}

// refine ends the coarse stage, and forgets the verdicts that were too close to trust.
func (o *Online) refine() {
	round, best := &o.round, math.Exp(-o.gain)
	round.coarse = false
	doubtful := best * math.Exp(2*o.noise.sigma())
	for _, r := range slices.Clone(round.search.ranked) {
		if r.cost < doubtful && !slices.Equal(r.point, o.best) {
			round.search.forget(r)
		}
	}
	round.descent.reopen()
}

// tolerance is the change of log cost that counts as drift. False alarms widen it.
func (o *Online) tolerance() float64 {
	return max(minDrift, 1.5*o.noise.sigma()) * (1 + 0.5*float64(min(o.round.gainless, 4)))
}

func (o *Online) hold() {
	round := &o.round
	round.holding = true
	round.restedAt, round.restedFrom = o.elapsed, o.times.added
	round.drift = driftMeter{level: o.times.centre(recentTimes), tolerance: o.tolerance(), count: float64(min(o.times.added, recentTimes))}
}

// drifted starts a round because conditions have changed, with a debt in seconds.
func (o *Online) drifted(debt float64) {
	if round := &o.round; round.gained >= largeGain {
		round.gainless = 0
	} else if round.byDrift {
		round.gainless++
	}
	o.newRound(firstStep)
	o.round.byDrift, o.round.lost = true, debt/2
}

// wake reports whether to search again, and prepares for it. It runs on every
// timing while holding, so its usual path is short.
func (o *Online) wake() bool {
	round := &o.round
	round.drifted = round.drift.changed(o.times.back(0)) || round.drifted
	rested := o.elapsed - round.restedAt
	reviewDue := o.times.added-round.restedFrom >= reviewAfter && rested >= max(min(round.restedAt, maxRest), round.lost/2/reviewShare)
	switch {
	case len(o.sampler.free) == 0 || o.hints.ending(o.iterations, o.elapsed):
		return false
	case round.drifted && rested >= 10*round.lost*float64(round.gainless):
		o.drifted(0)
		o.times, o.sawJump = window{}, false
	case !round.finished && round.lost < 0.8*o.allowance():
		round.holding = false
		return true
	case round.finished && reviewDue:
		// The best point may have been overtaken while its own time stayed the same.
		round.gainless = max(round.gainless-1, 0)
		o.newRound(firstStep / 2)
		round.review, round.reviewBudget = true, rested*reviewShare
	}
	return false
}
