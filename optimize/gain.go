package optimize

import (
	"math"
	"slices"
)

const (
	gainError     = 0.035 // the standard error to which the log of the gain is measured
	roughError    = 0.09  // and while the search goes on
	auditShare    = 0.07  // of the run so far, that measuring it may lose
	minAuditTimes = 2     // timings of the start in one go
	maxAuditTimes = 128   // and in all, for one best point under the same conditions
	sureErrors    = 2.5   // standard errors by which the best point should lead the start
	keepErrors    = 1.5   // and by which it must, after the most timings
)

// An audit measures the gain of the verified point, by timing the start in turns with it.
//
// Rechecks stop as soon as they can tell which of two points is the faster, and are passed by the
// lucky. So under much noise they say little of how large a gain is, and nothing once conditions
// have changed.
type audit struct {
	duel
	running bool
	goal    int     // the number of leads at which this go ends
	lost    float64 // seconds, in all audits
}

// Gain returns the cost of the start over that of [Online.Best], as timing them in turns has measured it.
func (o *Online) Gain() float64 {
	gain, _ := o.estimate()
	return math.Exp(gain)
}

// GainError returns the standard error of [Online.Gain], as a part of it. It is infinite if
// the gain was measured under other conditions than the present ones, or not at all.
func (o *Online) GainError() float64 {
	_, stdErr := o.estimate()
	if o.round.drifted && !slices.Equal(o.Best(), o.start) {
		return math.Inf(1)
	}
	return stdErr
}

// estimate returns the log of the gain, and its standard error.
func (o *Online) estimate() (gain, stdErr float64) {
	gain, stdErr = o.verifiedGain()
	if lead, sigma := o.verified.lead, o.noise.sigma(); o.unverified() && o.clearlyAhead() { // races are won with some luck
		return gain + max(lead-sigma, lead/2), math.Hypot(stdErr, 2*sigma)
	}
	return gain, stdErr
}

// verifiedGain is estimate for the verified point, from its rechecks and its audit.
func (o *Online) verifiedGain() (gain, stdErr float64) {
	v := &o.verified
	lead, spread := o.audit.lead(o.noise.cautious())
	switch {
	case math.IsInf(spread, 1):
		return v.gain, v.stdErr
	case o.auditBelies(), v.stdErr > max(2*gainError, spread):
		return lead, spread
	case v.stdErr > 2*gainError:
		return v.gain, v.stdErr
	}
	weight := v.stdErr * v.stdErr / (v.stdErr*v.stdErr + spread*spread)
	return v.gain + weight*(lead-v.gain), spread * math.Sqrt(weight)
}

// auditBelies reports whether the audit differs from the rechecks by more than noise could.
func (o *Online) auditBelies() bool {
	lead, spread := o.audit.lead(o.noise.cautious())
	return len(o.audit.leads) >= minAuditTimes && math.Abs(lead-o.verified.gain) > clearErrors*math.Hypot(o.verified.stdErr, spread)
}

// outdateGain notes that conditions have changed since the gain was measured.
func (o *Online) outdateGain() {
	o.verified.gain, _ = o.verifiedGain()
	if !slices.Equal(o.verified.point, o.start) {
		o.verified.stdErr = math.Inf(1)
	}
	o.audit.reset()
}

func (a *audit) reset() { a.duel, a.running = newDuel(), false }

// gainInDoubt reports whether the gain is imprecise, or may be none.
func (o *Online) gainInDoubt() bool {
	gain, stdErr := o.estimate()
	precise := gainError
	if !o.round.holding { // the search has better uses for its time, unless noise may have fooled it
		if o.noise.cautious() < quiet || math.IsInf(o.verified.stdErr, 1) || stdErr < gainError {
			return false
		}
		precise = roughError
	}
	return stdErr > precise || gain < sureErrors*stdErr
}

// startAudit begins some timings of the start, if they are needed and the run can afford them.
func (o *Online) startAudit() {
	a := &o.audit
	if a.lost > auditShare*o.elapsed || len(a.leads) >= maxAuditTimes || o.unverified() || slices.Equal(o.best, o.start) ||
		o.failed.has(o.start) || o.hints.ending(o.iterations, o.elapsed) || !o.gainInDoubt() {
		return
	}
	a.running, a.goal, a.before, a.rival = true, len(a.leads)+minAuditTimes, math.NaN(), math.NaN()
}

func (o *Online) auditing(p Point) bool { return o.audit.running && slices.Equal(p, o.start) }

// stepAudit takes the audit a step further. It goes back to the start if that is no slower.
func (o *Online) stepAudit() {
	a := &o.audit
	if !a.rivalsTurn() {
		return
	}
	gain, stdErr := o.estimate()
	switch n := len(a.leads); {
	case n < a.goal:
		o.next = o.start
	case gain+stdErr < minGain, n >= maxRecheckTimes && gain < minGain, n >= maxAuditTimes && gain < keepErrors*stdErr:
		// A gain that was luck leaves nothing to search for. One that has gone shows a change of conditions.
		wasLuck := o.round.holding && !math.IsInf(o.verified.stdErr, 1) && !o.auditBelies()
		o.best, o.next, o.times = o.start, o.start, window{}
		o.markVerified(0, 0)
		o.newRound(firstStep)
		o.round.holding, o.round.finished = wasLuck, wasLuck
	case n < maxAuditTimes && a.lost <= 2*auditShare*o.elapsed && o.gainInDoubt():
		o.next = o.start
	default:
		a.running = false
	}
}
