package optimize

import (
	"math"
	"slices"
)

const (
	reviewAfter = 300  // timings held before the first review
	reviewShare = 0.01 // of the time held, that a review may lose
	auditEvery  = 16   // timings held between looks at whether an audit is due
	maxRest     = 60   // seconds between reviews, which grow this far apart
	maxPasses   = 4    // repeats of a round that has ended early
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
	races   pointMap[int] // how many each challenger has run
	exploration

	entered        bool // the best point has its baseline
	holding        bool
	coarse         bool // races are short: while large gains remain, a wrong call between near equals loses less than delay
	sinceLargeGain int  // challengers since the last large gain
	converged      bool // the descent has ended since the last large gain
	finished       bool
	review         bool
	passes         int // repeats before this one
	progress

	lostExploring float64 // the part of lost that went on exploring
	exploring     bool    // the latest challenger came from exploring
	reviewBudget  float64

	drift      driftMeter
	drifted    bool
	restedAt   float64 // elapsed seconds
	restedFrom int     // timings of the best point
	remembered float64 // the log cost in an earlier run, or NaN
}

// progress is the part of a round that its repeats share.
type progress struct {
	byDrift  bool    // drift began the round
	stale    bool    // conditions changed during the round
	gained   float64 // by this round, as a logarithm
	gainless int     // rounds in a row that gained nothing

	began     float64 // elapsed seconds when the round began
	resumed   float64 // and when it last left a rest
	resumedAt int     // iterations by then
	level     float64 // the log cost that the start would have had when it began
	lost      float64 // seconds lost on trials
}

// Restart searches afresh from the best point, with a new allowance.
func (o *Online) Restart() {
	o.round.gainless = 0
	o.newRound(firstStep)
}

func (o *Online) newRound(step float64) {
	search := newSearch(o.sampler, o.best, onlineScan)
	o.round = round{
		search: search, descent: newDescent(search, step), races: pointMap[int]{},
		coarse: step == firstStep, remembered: math.NaN(),
		progress: progress{gainless: o.round.gainless, began: o.elapsed, resumed: o.elapsed, resumedAt: o.iterations},
	}
	o.race, o.next, o.gain, o.audit.running = nil, o.best, o.verified.gain+o.verified.lead, false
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
	if round.entered = true; round.passes == 0 {
		round.level = o.times.centre(recentTimes) + o.gain
	}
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
	saved := (o.elapsed - o.round.began) * min(math.Expm1(o.round.gained), 1)
	return length*o.hints.share()*(1+min(3*o.round.gained, 2))/float64(int(1)<<min(o.round.gainless, 3)) + saved/4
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
		r.converged = false
	}
}

// distinctChallenger is challenger, but a point that is like one already raced gets that one's cost.
func (o *Online) distinctChallenger() Point {
	for range maxRound {
		p, s := o.challenger(), o.round.search
		if p == nil || s.Inert == nil || s.seen.has(p) {
			return p
		}
		at := slices.IndexFunc(s.ranked, func(r *result) bool { return s.alike(p, r.point) })
		if at < 0 {
			return p
		}
		s.Tell(p, s.ranked[at].cost*(1+1e-9))
		o.round.sinceLargeGain = max(o.round.sinceLargeGain-1, 0)
	}
	return nil
}

// challenger returns the next point to try, or nil to run the best one.
func (o *Online) challenger() Point {
	round := &o.round
	if round.stale && o.hints.Settle == 0 {
		if !o.startRecheck() {
			o.drifted(round.lost)
		}
		return nil
	}
	if full := len(round.search.seen) >= maxRound; full || round.lost >= o.allowance() || o.overdue() || o.hints.ending(o.iterations, o.elapsed) {
		o.rest(round.converged || round.passes > 0 || round.review || full)
		return nil
	}
	for len(o.suggested) > 0 {
		next := o.suggested[0]
		if o.suggested = o.suggested[1:]; round.search.fresh(next) {
			return next
		}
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
		if o.hints.Settle > 0 {
			if next := o.polish(); next != nil {
				round.exploring = true
				return next
			}
		}
		if o.elapsed < round.nextModel {
			return nil
		}
		if next := o.explore(); next != nil {
			round.exploring = true
			return next
		}
	}
	if o.elapsed-round.resumed < o.hints.Settle.Seconds()/3 && round.passes < maxPasses && !round.review {
		o.repeatRound()
	} else {
		o.rest(true)
	}
	return nil
}

// repeatRound forgets the round's verdicts once its winner is verified, since there is time to correct the unlucky ones.
func (o *Online) repeatRound() {
	if o.startRecheck() {
		return
	}
	before := o.round
	o.newRound(firstStep / 2)
	round := &o.round
	round.progress, round.passes = before.progress, before.passes+1
}

// overdue reports whether the round has gone on for as long as the hints allow, and finds no more large gains.
func (o *Online) overdue() bool {
	round := &o.round
	return o.hints.Settle > 0 && o.elapsed-round.resumed > o.hints.Settle.Seconds() && o.iterations-round.resumedAt > shortRun/2 &&
		(!round.coarse || round.gained < largeLead)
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
	round.drift.patience = o.hints.Settle.Seconds() / 10 / o.pace
	if expected := round.level - o.gain; round.stale && math.Abs(round.drift.level-expected) > 3*o.tolerance() {
		round.drift.level, round.drift.count = expected, math.Inf(1) // if the change lasts, it counts as drift
	}
	round.stale = false
	o.startAudit()
}

// drifted starts a round because conditions have changed, with a debt in seconds.
func (o *Online) drifted(debt float64) {
	if round := &o.round; round.gained >= largeGain {
		round.gainless = 0
	} else if round.byDrift {
		round.gainless++
	}
	o.outdateGain()
	o.newRound(firstStep)
	o.round.byDrift, o.round.lost = true, debt/2
}

// wake reports whether to search again, and prepares for it. It runs on every
// timing while holding, so its usual path is short.
func (o *Online) wake() bool {
	round := &o.round
	rested, settle := o.elapsed-round.restedAt, o.hints.Settle.Seconds()
	reviewDue := o.times.added-round.restedFrom >= reviewAfter && rested >= max(min(round.restedAt, maxRest), round.lost/2/reviewShare, 3*settle)
	switch {
	case len(o.sampler.free) == 0 || o.hints.ending(o.iterations, o.elapsed):
		return false
	case round.drifted && rested >= 10*round.lost*float64(round.gainless):
		o.drifted(0)
		o.times, o.sawJump = window{}, false
	case !round.finished && round.lost < 0.8*o.allowance() && (rested > settle || !o.overdue()):
		if round.holding = false; rested > settle {
			round.resumed, round.resumedAt = o.elapsed, o.iterations
		}
		return true
	case round.finished && reviewDue:
		// The best point may have been overtaken while its own time stayed the same.
		round.gainless = max(round.gainless-1, 0)
		o.newRound(firstStep / 2)
		round.review, round.reviewBudget = true, rested*reviewShare
	case o.times.added%auditEvery == 0:
		o.startAudit()
	}
	return false
}
