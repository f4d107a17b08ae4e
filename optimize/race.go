package optimize

import "math"

const (
	minGain      = 0.004 // a smaller gain is not worth a change
	coarseGain   = 0.015 // the same while large gains are still being found
	recentTimes  = 6     // timings of the best point that a challenger is compared with
	maxRaceTimes = 5     // timings of a challenger by which the race is decided

	// Differences of log cost.
	outlier      = 3.4  // 30 times the rest, which may be a fault of the measurement
	disagreement = 0.05 // between two timings of one point, beyond four times the noise
	clearGain    = 0.04 // the least that wins on one timing
	driftGain    = 0.1  // the most that a machine which has sped up would explain
	unlikelyGain = 1    // too good to believe at once
	// The standard errors by which a challenger must lead: to win on one timing while large
	// gains are still being found, to win on one timing later, and to end a race early.
	coarseErrors, clearErrors, earlyErrors = 1.5, 3.5, 2
	// The standard errors by which a lead must pass driftGain to need no new timing of the best point.
	driftErrors = 3
	// The standard errors by which a challenger may trail after its first timing,
	// and how far that has fallen by its last, when it must lead.
	firstDoubt, doubtFall = 0.6, 1.4
	freshWithin           = 3 // timings of challengers for which the best point's last is fresh
)

// A race compares a challenger with the best point. Timing a good challenger
// again loses nothing and timing a bad one does, so one bad timing ends the
// race, while a close win takes several.
type race struct {
	point     Point
	times     window
	confirmed bool  // the best point has been timed since the challenger first was
	recheck   *duel // set if the point is an old best, against which the present one is audited
}

type verdict int

const (
	timeChallenger verdict = iota
	timeBest
	lost
	won
)

// judge decides the race if it can, and returns the challenger's log cost relative to the best point's.
func (o *Online) judge() (verdict, float64) {
	r, sigma := o.race, o.noise.sigma()
	n := r.times.added
	if n == 0 {
		return timeChallenger, 0
	}
	diff := r.times.centre(n) - o.times.centre(recentTimes)
	stdErr := sigma * math.Sqrt(1/float64(n)+1/float64(min(o.times.added, recentTimes)))
	maybeOutlier := n == 1 && diff > outlier && !o.trustOutliers
	disagree := n == 2 && math.Abs(r.times.back(0)-r.times.back(1)) > 4*sigma+disagreement
	if maybeOutlier || disagree {
		return timeChallenger, diff // one more timing says which to believe
	}
	believable := !o.sawJump && diff > -unlikelyGain
	if o.round.coarse && believable {
		switch {
		case diff > stdErr/2-coarseGain, n > 1 && diff > -coarseGain:
			return lost, diff
		case n == 1 && diff > -coarseErrors*stdErr-coarseGain:
			return timeChallenger, diff
		case o.sinceBest <= staleAfter:
			return won, diff
		}
	}
	doubt := firstDoubt - doubtFall*float64(min(n, maxRaceTimes)-1)/(maxRaceTimes-1)
	bestIsFresh := o.sinceBest <= freshWithin
	switch {
	case diff+minGain > doubt*stdErr:
		return lost, diff
	case n == 1 && believable && bestIsFresh && diff < -max(clearErrors*stdErr, clearGain):
		return won, diff
	case n == 1, n < maxRaceTimes && diff+minGain > -earlyErrors*stdErr:
		return timeChallenger, diff
	case !r.confirmed && (diff > -driftGain-driftErrors*stdErr || !bestIsFresh || o.sawJump):
		return timeBest, diff // the machine may just have become faster
	}
	return won, diff
}
