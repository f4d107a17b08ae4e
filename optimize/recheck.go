package optimize

import (
	"cmp"
	"math"
	"slices"
)

const (
	maxRecheckTimes = 12   // timings of a rival by which a recheck is decided, unless they are very noisy
	maxNoisyTimes   = 48   // and if they are
	noisyError      = 0.05 // the standard error of a lead, beyond which they are
	clearLead       = 0.05 // of log cost, beyond the noise, that decides it at the first
	quiet           = 0.1  // the most noise under which races alone are believed
	luck            = 1.5  // times the standard error, by which a lead that has won may be wrong
	largeLead       = 0.2  // over the start, beyond which that is not measured directly
)

// verified is the latest point that has won a recheck, or else the start.
//
// Races are quick, and of many some are won by luck, or because the machine sped
// up. So their winner is unverified until it beats this point again, and then
// the start, in timings that alternate and that had no part in choosing it.
type verified struct {
	point     Point
	gain      float64 // log of the start's cost over this point's, as rechecks measured it
	stdErr    float64 // of gain; infinite if that was measured under other conditions
	lead      float64 // log of this point's cost over the best's, as races claim it
	checkNext bool    // the last recheck belied such a claim, so the next is checked at once
}

func (o *Online) rechecking() bool { return o.race != nil && o.race.recheck != nil }

func (o *Online) unverified() bool { return !slices.Equal(o.best, o.verified.point) }

// clearlyAhead reports whether the best point may stand for the verified one before its recheck.
func (o *Online) clearlyAhead() bool {
	v, sigma := &o.verified, o.noise.cautious()
	if o.trials == 0 || o.untimedPoints > 0 || o.failed.has(v.point) { // there is nothing better to go by
		return true
	}
	return !v.checkNext && sigma < quiet && v.lead > clearErrors*sigma && (o.times.added == 0 || o.times.excess() < clearErrors*quiet)
}

// startRecheck starts a recheck if the best point is unverified, and reports whether it did.
func (o *Online) startRecheck() bool {
	if o.unverified() && o.failed.has(o.verified.point) {
		o.trustRaces()
	}
	if !o.unverified() {
		return false
	}
	o.race = &race{point: o.verified.point, recheck: new(newDuel())}
	return true
}

func (o *Online) markVerified(gain, stdErr float64) {
	o.verified = verified{point: o.best, gain: gain, stdErr: stdErr, checkNext: o.verified.checkNext}
	o.audit.reset()
}

// trustRaces takes the best point for verified, when its rival can no longer be timed.
func (o *Online) trustRaces() {
	o.markVerified(o.verified.gain+o.verified.lead, math.Hypot(o.verified.stdErr, 2*o.noise.sigma()))
}

// stepRecheck takes the recheck a step further, and reports whether it is over.
func (o *Online) stepRecheck() bool {
	d := o.race.recheck
	if !d.rivalsTurn() {
		return false
	}
	n := len(d.leads)
	lead, spread := d.lead(o.noise.cautious())
	// The standard errors that decide it, either way, shrink with each timing. To keep a point
	// they shrink only as far as a mistake would be cheap.
	progress := min(float64(n)/maxRecheckTimes, 1)
	toKeep, toRevert := max(3-2.2*progress, min(2*spread/noisyError, 3)), 1.5-2.4*progress
	if spread > noisyError {
		toRevert = max(toRevert, -0.5)
	}
	switch {
	case n == 1 && min(lead-d.jitter, o.verified.lead) > 4*spread+clearLead, n > 1 && lead > minGain+toKeep*spread:
		o.keepBest(lead, spread)
	case n >= maxNoisyTimes, n >= maxRecheckTimes && spread <= noisyError, n > 1 && lead < minGain-toRevert*spread:
		o.revertBest(lead)
	default:
		o.next = o.race.point
		return false
	}
	return true
}

// keepBest ends a recheck that the best point has won.
func (o *Online) keepBest(lead, spread float64) {
	p := &o.verified
	o.race, p.checkNext = nil, lead < p.lead/2-spread
	o.round.gained = max(o.round.gained+lead-p.lead, 0)
	// Narrow wins would add up their luck, so a modest gain is measured directly.
	before, stdErr := o.verifiedGain()
	if gain := before + lead; slices.Equal(o.best, o.start) {
		o.markVerified(0, 0)
	} else if slices.Equal(p.point, o.start) || gain > largeLead+6*o.noise.sigma() {
		o.markVerified(gain, math.Hypot(stdErr, luck*spread))
		o.startAudit()
	} else {
		p.point, p.gain, p.stdErr, p.lead = o.start, 0, 0, gain
		o.audit.reset()
	}
}

// revertBest ends a recheck by going back to the rival.
func (o *Online) revertBest(lead float64) {
	round, s := &o.round, o.round.search
	round.gained = max(round.gained-o.verified.lead, 0)
	o.pace *= math.Exp(lead)
	o.gain -= max(o.verified.lead, 0)
	cost := math.Exp(-o.gain)
	for _, r := range s.ranked { // in place, since descents point to them
		r.cost = max(r.cost, cost*math.Exp(max(-lead, 1e-9)))
	}
	slices.SortStableFunc(s.ranked, func(a, b *result) int { return cmp.Compare(a.cost, b.cost) })
	o.best, o.next, o.times, o.race = o.race.point, o.race.point, o.race.times, nil
	s.Tell(o.best, cost)
	o.verified.lead, o.verified.checkNext = 0, true
}
