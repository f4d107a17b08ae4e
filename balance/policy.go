package balance

import (
	"math"
	"slices"
)

const (
	// refineRounds is how long after a large change small gains are still taken.
	refineRounds = 12
	refineGain   = 0.004 // the least relative gain worth a move in that time
	holdGain     = 0.008 // and after it, before an allowance for noise
	largeGain    = 0.1   // a gain that starts the refining again

	minShare   = 0.002   // the floor of the lower threshold
	probeShare = 1.0 / 8 // what devices never timed get, together

	// smallSize is the size under which a loop starts on one device.
	smallSize = 1 << 16
	// shortRound is the time under which no second device can repay its launch.
	shortRound = 10e-6
	// launchGuess is what a trial is assumed to cost, beyond what is predicted.
	launchGuess = 100e-6

	firstLookRounds = 16   // a first look may cost this many rounds outright
	firstLookBudget = 0.02 // or else this part of the loop's time
	retryBudget     = 0.01 // the part that second looks may cost
	minBackoff      = 32   // rounds between second looks
	maxBackoff      = 1024
	defaultHorizon  = 64 // steps: a loop that is called step by step is seldom called only a few times
)

// review decides the split of c: the best known, or one to learn from.
func (b *Balancer) review(c *class) {
	if c.epoch != b.epoch {
		c.sinceChange, c.backoff, c.retryAt = 0, 0, 0
	}
	c.epoch, c.due = b.epoch, false
	c.lower, c.upper = minShare, 1
	m := &b.model
	m.fit(&b.memory, c.Size)

	next := make([]float64, b.Devices)
	trial := false
	if best := b.choose(c, next); best == 0 {
		b.firstSplit(next)
	} else if b.usable > 1 {
		trial = b.explore(c, next, best)
	}
	roundShares(next, b.limits, b.problem.Rows)
	if !slices.Equal(next, c.shares) {
		c.shares, c.entry, c.held = next, nil, 0
	}
	c.trial = trial

	c.extra = m.joinCost * float64(working(next))
	for d := range next {
		total, variable := m.seconds(next, d)
		c.expected[d], c.elasticity[d] = total, 1
		if total > 0 {
			c.elasticity[d] = variable / total
		}
	}
	if e := c.entry; e != nil && !e.Doubt {
		copy(c.expected, e.Seconds)
		c.extra = e.Extra
	} else if d := soleDevice(next); d >= 0 && m.devices[d].known {
		c.expected[d], _ = m.alone(d)
	}
}

// firstSplit is the split when the devices that have been timed cannot hold the
// problem: equal shares, or the first device alone if the problem is small.
func (b *Balancer) firstSplit(shares []float64) {
	clear(shares)
	if b.problem.Size >= smallSize {
		for d := range shares {
			shares[d] = min(b.limits[d], 1/float64(b.usable))
		}
	}
	spread(shares, b.limits)
}

// choose writes to shares the split to hold, and returns its expected time, or 0
// if nothing can be predicted.
func (b *Balancer) choose(c *class, shares []float64) float64 {
	m := &b.model
	if !m.split(shares, b.limits, b.problem.Rows, minShare) {
		return 0
	}
	// A share is worth sending if it saves more than its device costs to join.
	c.lower = min(minShare+m.joinCost/m.round(shares), 0.5)
	if c.lower > minShare {
		m.split(shares, b.limits, b.problem.Rows, c.lower)
	}
	best := b.score(shares)

	if d, alone := b.bestAlone(); d >= 0 {
		// A shared round lengthens with its largest share, and at the upper threshold
		// it is as long as the round of the best device alone.
		largest := slices.Max(shares)
		c.upper = min(1, largest*alone/best)
		if largest >= c.upper {
			clear(shares)
			shares[d], best = 1, alone
		}
	}

	current := c.shares
	if !b.allowed(current) || !b.predictable(current) {
		return best
	}
	count := 0.0
	if c.entry != nil {
		current, count = c.entry.Shares, c.entry.Count
	}
	now := b.score(current)
	least := refineGain
	if c.settled() {
		least = holdGain + 4*m.noise/max(count, 1)
	}
	gain := now - best
	if c.trial || count == 0 {
		least = 0 // there is no settled split to protect
	}
	if gain <= least*now || gain*b.horizon() < b.moveCost(moved(current, shares)*c.Size) {
		copy(shares, c.shares)
		return now
	}
	if gain > largeGain*now && !c.trial {
		c.sinceChange = 0
	}
	c.sinceChange = min(c.sinceChange, refineRounds-4)
	return best
}

// score is the time by which splits are compared. A device alone gets the benefit
// of the doubt, so that one unlucky timing cannot keep a slower shared split.
func (b *Balancer) score(shares []float64) float64 {
	if d := soleDevice(shares); d >= 0 {
		return b.scoreAlone(d)
	}
	return b.model.round(shares)
}

func (b *Balancer) scoreAlone(d int) float64 {
	t, rounds := b.model.alone(d)
	if rounds == 0 {
		return t
	}
	return t / (1 + 1.5*b.model.noise/math.Sqrt(rounds))
}

// bestAlone returns the device that is fastest by itself and its score, or -1.
func (b *Balancer) bestAlone() (device int, seconds float64) {
	device = -1
	for d, dev := range b.model.devices {
		if dev.known && b.limits[d] == 1 {
			if t := b.scoreAlone(d); device < 0 || t < seconds {
				device, seconds = d, t
			}
		}
	}
	return device, seconds
}

func (b *Balancer) predictable(shares []float64) bool {
	for d, s := range shares {
		if s > 0 && !b.model.devices[d].known {
			return false
		}
	}
	return true
}

// horizon returns the number of steps over which a move may repay its cost.
func (b *Balancer) horizon() float64 {
	ahead := float64(b.problem.Steps)
	if ahead <= 1 {
		ahead = defaultHorizon
	}
	return max(ahead, 2*b.steps)
}
