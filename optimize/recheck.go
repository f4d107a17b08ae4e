package optimize

import (
	"cmp"
	"math"
	"slices"
)

const (
	maxRecheckTimes = 12   // timings of a rival by which a recheck is decided
	clearLead       = 0.05 // of log cost, beyond the noise, that decides it at the first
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
	lead      float64 // log of this point's cost over the best's, as races claim it
	checkNext bool    // the last recheck belied such a claim, so the next is checked at once
}

// A recheck sets each timing of a rival between two of the best point.
type recheck struct {
	leads         window  // the rival's log cost over the mean of its neighbours'
	before, rival float64 // the latest timings, or NaN
	jitter        float64 // the largest step between two of the best point's
}

func (d *recheck) tell(x float64, best bool) {
	if !best {
		d.rival = x
		return
	}
	if lead := d.rival - (d.before+x)/2; !math.IsNaN(lead) {
		d.leads.add(lead)
		d.jitter = max(d.jitter, math.Abs(x-d.before))
	}
	d.before, d.rival = x, math.NaN()
}

func (o *Online) rechecking() bool { return o.race != nil && o.race.recheck != nil }

func (o *Online) unverified() bool { return !slices.Equal(o.best, o.verified.point) }

// startRecheck starts a recheck if the best point is unverified, and reports whether it did.
func (o *Online) startRecheck() bool {
	if o.unverified() && o.failed.has(o.verified.point) {
		o.markVerified(o.verified.gain + o.verified.lead)
	}
	if !o.unverified() {
		return false
	}
	o.race = &race{point: o.verified.point, recheck: &recheck{before: math.NaN(), rival: math.NaN()}}
	return true
}

func (o *Online) markVerified(gain float64) {
	o.verified.point, o.verified.gain, o.verified.lead = o.best, gain, 0
}

// stepRecheck takes the recheck a step further, and reports whether it is over.
func (o *Online) stepRecheck() bool {
	d := o.race.recheck
	if math.IsNaN(d.before) || !math.IsNaN(d.rival) {
		return false
	}
	n := d.leads.added
	lead, spread := 0.0, math.Inf(1)
	if n > 0 {
		lead = d.leads.centre(n)
		spread = max(1.25*o.noise.sigma(), d.leads.deviation()) / math.Sqrt(float64(n))
	}
	// The standard errors that decide it, either way, shrink with each timing.
	toKeep, toRevert := 3-2.2*float64(n)/maxRecheckTimes, 1.5-0.2*float64(n)
	switch {
	case n == 1 && min(lead-d.jitter, o.verified.lead) > 4*spread+clearLead, n > 1 && lead > minGain+toKeep*spread:
		o.keepBest(lead, spread)
	case n >= maxRecheckTimes, n > 1 && lead < minGain-toRevert*spread:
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
	if gain := p.gain + lead; slices.Equal(o.best, o.start) {
		o.markVerified(0)
	} else if slices.Equal(p.point, o.start) || gain > largeLead+6*o.noise.sigma() {
		o.markVerified(gain)
	} else {
		p.point, p.gain, p.lead = o.start, 0, gain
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
