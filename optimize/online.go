package optimize

import (
	"fmt"
	"math"
	"slices"
)

const (
	baselineTimes    = 3    // timings of the best point before the first challenger
	staleAfter       = 5    // timings of challengers after which the best point is timed again
	maxUndefined     = 3    // unusable timings in a row that disqualify a point
	maxUntimedPoints = 32   // points in a row without a timing, after which that is reported
	maxFailures      = 4096 // failed points remembered
	onlineScan       = 4096 // points that one proposal may test against the constraints
	minJump          = 0.03 // the least change of log cost for which the best point is timed again
)

// A Sample is the measurement of one or more iterations at one point.
type Sample struct {
	Seconds    float64 // their total time
	Work       float64 // their total work, in any fixed unit; 0 means 1 for each iteration
	Cost       float64 // the total of what is minimised, if that is not Seconds
	Iterations int     // 0 means 1
}

// Online chooses the point for each iteration of a running program, so as to
// minimise the time of the whole run. It searches while the time lost on
// trials stays within an allowance, then holds the best point. It searches
// again when timings drift, and reviews its choice now and then.
//
// Points are compared by cost for each unit of work, and only with recent
// timings. A cost that is not positive and finite is ignored.
type Online struct {
	sampler   *sampler
	hints     Hints
	start     Point // legal
	failed    pointMap[struct{}]
	suggested []Point

	best      Point
	times     window  // log costs of best
	sinceBest int     // timings of challengers since the last of best
	gain      float64 // minus the log of best's cost in the round's search
	verified  verified
	audit     audit
	race      *race
	next      Point
	round     round

	noise         noiseMeter
	sawJump       bool  // timings have jumped, so no single one is trusted
	trustOutliers bool  // an outlier has proved real, so the next is believed at once
	undefined     int   // unusable timings in a row at the point being timed
	untimedPoints int   // points in a row that gave no timing
	fallback      Point // a point that ran without a usable timing

	iterations, trials int
	elapsed, pace      float64 // seconds in all, and in one iteration at best
}

// NewOnline starts at the space's Start, or at a legal point like it.
func NewOnline(space Space, hints Hints, seed uint64) (*Online, error) {
	if err := hints.Check(); err != nil {
		return nil, err
	}
	sampler, err := newSampler(space, seed)
	if err != nil {
		return nil, err
	}
	start, err := sampler.anyLegal()
	if err != nil {
		return nil, err
	}
	o := &Online{sampler: sampler, hints: hints, start: start, best: start, next: start, verified: verified{point: start}, failed: pointMap[struct{}]{}}
	sampler.Legal = func(p Point) bool { return (space.Legal == nil || space.Legal(p)) && !o.failed.has(p) }
	o.audit.reset()
	o.Restart()
	return o, nil
}

// Ask returns the point for the next iteration. The caller must not change it.
func (o *Online) Ask() Point { return o.next }

// Best returns the best point known: one that has won in timings that alternate, or else leads by
// far more than the noise. The caller must not change it.
func (o *Online) Best() Point {
	if o.unverified() && !o.clearlyAhead() {
		return o.verified.point
	}
	return o.best
}

// Holding reports whether the search is at rest on the best point.
func (o *Online) Holding() bool { return o.round.holding && !o.audit.running }

// Suggest has the search try a point before any of its own choosing, such as one that was best
// for a like problem. A point that is illegal or outside the space is ignored.
func (o *Online) Suggest(p Point) {
	if o.sampler.contains(p) {
		o.suggested = append(o.suggested, slices.Clone(p))
	}
}

// Trials returns how many challengers have been tried.
func (o *Online) Trials() int { return o.trials }

// Err wraps [ErrAllFailed] while no point is known to run and many, or all, have failed.
func (o *Online) Err() error {
	if o.untimedPoints >= maxUntimedPoints && o.fallback == nil {
		return fmt.Errorf("%w (%d tried)", ErrAllFailed, len(o.failed))
	}
	return nil
}

// Tell reports iterations that ran at p. They need not be the latest asked for.
func (o *Online) Tell(p Point, s Sample) {
	count := max(s.Iterations, 1)
	o.iterations += count
	if s.Work == 0 {
		s.Work = float64(count)
	}
	if s.Cost == 0 {
		s.Cost = s.Seconds
	}
	atBest := slices.Equal(p, o.best)
	if cold := o.iterations-count < max(o.hints.Warmup, 1); cold || !atBest && !o.racing(p) && !o.auditing(p) {
		return
	}
	x := math.Log(s.Cost / s.Work)
	if !(s.Seconds > 0 && s.Work > 0) || math.IsNaN(x) || math.IsInf(x+s.Seconds, 0) {
		o.tellUndefined(atBest)
		return
	}
	if o.undefined = 0; o.rechecking() {
		o.race.recheck.tell(x, atBest)
	}
	if o.audit.running {
		o.audit.tell(x, atBest)
	}
	switch {
	case atBest:
		o.tellBest(x, s.Seconds, count)
	case o.audit.running:
		o.audit.lost += min(o.loss(x, s.Seconds), o.elapsed)
	default:
		o.tellChallenger(x, s.Seconds)
	}
	o.decide()
}

func (o *Online) racing(p Point) bool { return o.race != nil && slices.Equal(p, o.race.point) }

func (o *Online) tellBest(x, seconds float64, count int) {
	each := seconds / float64(count)
	if o.times.added == 0 {
		o.failed.remove(o.best)
		o.untimedPoints, o.fallback = 0, nil
	}
	if o.pace == 0 || each < o.pace && o.times.added < baselineTimes {
		o.pace = each
	}
	each = min(each, 4*o.pace) // an outlier must not buy trials
	o.pace += (each - o.pace) / 8
	o.elapsed += each * float64(count)

	o.times.add(x)
	o.noise.observe(&o.times)
	if round := &o.round; round.holding && round.entered {
		round.drifted = round.drift.changed(x) || round.drifted
	}
	o.sinceBest = 0
	if o.race != nil && o.race.times.added > 0 {
		o.race.confirmed = true
	}
}

func (o *Online) tellChallenger(x, seconds float64) {
	o.race.times.add(x)
	o.noise.observe(&o.race.times)
	o.sinceBest++
	loss := o.loss(x, seconds)
	o.elapsed += seconds - loss + o.charge(loss)
}

// loss returns the part of some seconds at a log cost that the best point would have saved.
func (o *Online) loss(x, seconds float64) float64 {
	return seconds * max(1-math.Exp(o.times.centre(recentTimes)-x), 0)
}

func (o *Online) tellUndefined(atBest bool) {
	if o.undefined++; o.undefined < maxUndefined {
		return
	}
	o.undefined = 0
	switch {
	case o.audit.running:
		o.audit.running, o.audit.lost, o.next = false, math.Inf(1), o.best
	case !atBest:
		if o.race.recheck != nil {
			o.trustRaces()
		}
		o.round.search.Fail(o.race.point)
		o.race = nil
		o.decide()
	case o.times.added == 0 && o.untimedPoints < maxUntimedPoints:
		if o.fallback == nil {
			o.fallback = o.best
		}
		o.replaceBest()
	case o.times.added == 0:
		o.fallback = o.best
		o.round.holding = true
	}
}

// Fail reports that p cannot run. It is not proposed again, unless nothing else runs either.
func (o *Online) Fail(p Point) {
	o.iterations++
	if !o.sampler.contains(p) {
		return
	}
	o.round.search.Fail(p)
	if len(o.failed) >= maxFailures {
		clear(o.failed)
	}
	o.failed.put(p, struct{}{})
	if slices.Equal(p, o.fallback) {
		o.fallback = nil
	}
	if o.auditing(p) {
		o.audit.running, o.next = false, o.best
	} else if o.racing(p) {
		o.race = nil
		o.elapsed += o.charge(o.pace) // the iteration's work is still to do
		o.decide()
	} else if slices.Equal(p, o.best) {
		o.replaceBest()
	}
}

// replaceBest abandons the best point for the next best, or for any that is untried.
func (o *Online) replaceBest() {
	s := o.round.search
	s.Fail(o.best)
	o.race, o.times, o.undefined = nil, window{}, 0
	o.untimedPoints++
	o.audit.reset()
	var p Point
	switch {
	case len(s.ranked) > 0:
		p = s.ranked[0].point
		o.gain = -math.Log(s.ranked[0].cost)
	case o.fallback != nil && o.untimedPoints >= maxUntimedPoints:
	case s.fresh(o.start):
		p, o.gain = o.start, 0
	default:
		if o.gain = 0; o.untimedPoints <= 2 { // the start was probably chosen with care
			p = s.repair(o.start)
		}
		if p == nil {
			p = s.draw()
		}
	}
	if p == nil {
		o.untimedPoints = max(o.untimedPoints, maxUntimedPoints)
		if p = o.fallback; p == nil {
			p = o.start
		}
	}
	o.best, o.next = p, p
	switch { // only races have measured the replacement
	case slices.Equal(p, o.start):
		o.markVerified(0, 0)
	case o.failed.has(o.start):
		o.markVerified(min(o.gain, o.verified.gain), math.Inf(1))
	default:
		o.verified = verified{point: o.start, lead: o.gain, checkNext: true}
	}
	if o.untimedPoints == 1 || len(s.seen) > maxFailures {
		o.newRound(firstStep)
	}
	o.round.holding, o.round.entered = false, false
}

// decide sets the point for the next iteration, after a result.
func (o *Online) decide() {
	o.next = o.best
	if !o.round.entered && !o.enter() {
		return
	}
	if o.audit.running && !o.round.drifted {
		o.stepAudit()
		return
	}
	o.audit.running = false
	if o.round.holding && !o.wake() {
		return
	}
	if o.sinceBest == 0 && o.shifted() {
		return
	}
	if o.rechecking() && (!o.stepRecheck() || o.audit.running || o.startRecheck()) {
		return
	}
	if o.race != nil {
		switch verdict, diff := o.judge(); verdict {
		case timeChallenger:
			o.next = o.race.point
			return
		case timeBest:
			return
		case lost:
			o.trustOutliers = o.trustOutliers || diff > outlier
			// Never better than best, so that the strategies agree on which is best.
			o.round.search.Tell(o.race.point, math.Exp(max(diff, 1e-9)-o.gain))
		case won:
			o.promote(diff)
		}
		if o.race = nil; o.verified.checkNext && o.startRecheck() {
			return
		}
	}
	// A best point that won on one timing gets another before it has beaten two more.
	if o.sinceBest < min(staleAfter, 2*o.times.added) {
		if p := o.distinctChallenger(); p != nil {
			o.race, o.next = &race{point: p}, p
			o.trials++
			races, _ := o.round.races.get(p)
			o.round.races.put(p, races+1)
		}
	}
}

func (o *Online) promote(diff float64) {
	o.gain -= diff
	o.verified.lead -= diff
	o.pace *= math.Exp(diff)
	o.best, o.next, o.times, o.sinceBest = o.race.point, o.race.point, o.race.times, 0
	o.round.search.Tell(o.best, math.Exp(-o.gain))
	if o.round.improved(diff); !o.unverified() {
		o.round.gained, o.verified.lead = max(o.round.gained-o.verified.lead, 0), 0
	}
}

// shifted reports whether the best point's latest timing is so unlike the others
// that it must be repeated. If the change lasts, the older timings are dropped.
func (o *Online) shifted() bool {
	if o.times.added < baselineTimes {
		return false
	}
	older := o.times
	older.added -= 2
	level, limit := older.centre(recentTimes), max(3*o.noise.sigma(), minJump)
	last, before := o.times.back(0)-level, o.times.back(1)-level
	if math.Abs(last) <= limit {
		return false
	}
	if math.Abs(before) <= limit || last*before < 0 {
		return true
	}
	o.times = window{}
	o.times.add(level + before)
	o.times.add(level + last)
	if min(math.Abs(last), math.Abs(before)) > 2*o.tolerance() {
		o.round.stale, o.sawJump = true, true
	}
	if o.race != nil {
		o.race = &race{point: o.race.point, recheck: o.race.recheck}
	}
	return false
}
