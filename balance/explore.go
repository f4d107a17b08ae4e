package balance

import (
	"math"
	"slices"
)

// explore may replace shares, whose round is expected to take the given seconds,
// with a split that will teach something. It reports whether it did.
func (b *Balancer) explore(c *class, shares []float64, seconds float64) bool {
	if seconds < shortRound && b.limits[0] > 0 && shares[0] == 1 {
		c.sinceChange = max(c.sinceChange, refineRounds)
		return false
	}
	trial := make([]float64, len(shares))
	// The other trials wait until the split has been measured and kept.
	steady := c.entry != nil && !c.trial && moved(c.shares, shares) < 0.1
	ok := b.tryNewcomers(c, trial, shares, seconds) ||
		steady && b.tryAlone(c, trial, shares, seconds) ||
		steady && b.tryIdle(c, trial, shares, seconds)
	if ok {
		copy(shares, trial)
	}
	if c.retryAt <= c.rounds {
		c.retryAt = 0
		if working(shares) < b.usable || ok {
			c.backoff = min(max(2*c.backoff, minBackoff), maxBackoff)
			c.retryAt = c.rounds + c.backoff
		}
	}
	return ok
}

// trialCost returns the time lost by running trial twice and coming back.
func (b *Balancer) trialCost(trial, shares []float64, seconds float64) float64 {
	slower := 0.0
	if b.predictable(trial) {
		slower = max(0, b.model.round(trial)-seconds)
	}
	return 2 * (slower + b.moveCost(moved(shares, trial)*b.model.size))
}

// afford charges a trial to the budget, if it costs at most outright or fits in
// the given part of the loop's time.
func (b *Balancer) afford(cost, outright, part, seconds float64) bool {
	if cost > outright {
		if b.explored+cost > part*(b.spent+float64(b.problem.Steps)*seconds) {
			return false
		}
		b.explored += cost
	}
	return true
}

// tryNewcomers gives a modest share to the idle devices that have not been timed
// near this size.
func (b *Balancer) tryNewcomers(c *class, trial, shares []float64, seconds float64) bool {
	clear(trial)
	for d, dev := range b.model.devices {
		if b.limits[d] > 0 && shares[d] == 0 && !dev.near && dev.fixed < seconds {
			trial[d] = 1
		}
	}
	n := working(trial)
	for d := range trial {
		trial[d] *= probeShare / float64(max(n, 1))
	}
	if n == 0 || !b.admit(trial, shares) {
		return false
	}
	cost := 2 * (launchGuess + b.moveCost(moved(shares, trial)*c.Size))
	if !b.afford(cost, b.horizon()*seconds/2, firstLookBudget, seconds) {
		return false
	}
	c.sinceChange, c.longShotsEnd = 0, c.rounds+refineRounds
	return true
}

// admit completes trial, which holds the shares of some idle devices, with the
// present shares of the rest. It reports whether an idle device got any rows.
func (b *Balancer) admit(trial, shares []float64) bool {
	rest := 1.0
	for d, s := range trial {
		if s > 0 && b.problem.Rows > 0 {
			trial[d] = max(s, 1/float64(b.problem.Rows))
		}
		rest -= trial[d]
	}
	for d, s := range shares {
		trial[d] += s * max(rest, 0)
	}
	spread(trial, b.limits)
	roundShares(trial, b.limits, b.problem.Rows)
	for d, s := range trial {
		if s > 0 && shares[d] == 0 {
			return true
		}
	}
	return false
}

// tryAlone runs one device by itself. Devices that share a memory bus or cores
// slow one another, and no timing of a shared round can show by how much.
func (b *Balancer) tryAlone(c *class, trial, shares []float64, seconds float64) bool {
	// Beside the best device, those are tried at the outset or after a change that
	// would win if company slows them by this factor.
	const worstSlowdown = 3.5
	if soleDevice(shares) >= 0 {
		return false
	}
	pick, fastest, measured, leaderTried := -1, 0.0, false, false
	for d, dev := range b.model.devices {
		if !dev.known || b.limits[d] < 1 {
			continue
		}
		t, rounds := b.model.alone(d)
		closeCall := rounds < window/4 && t < seconds*(1+2.5*b.model.noise/math.Sqrt(rounds))
		if (rounds == 0 || closeCall) && (pick < 0 || t < fastest) {
			pick, fastest, measured = d, t, rounds > 0
		}
		leaderTried = leaderTried || rounds > 0 && shares[d] > slices.Max(shares)/2
	}
	reach := b.tolerance()
	if c.rounds < c.longShotsEnd {
		reach = worstSlowdown
	}
	if pick < 0 || leaderTried && fastest > reach*seconds {
		return false
	}
	clear(trial)
	trial[pick] = 1
	cost := b.trialCost(trial, shares, seconds)
	if measured {
		return b.afford(cost+launchGuess, 0, retryBudget, seconds)
	}
	return b.afford(cost, min(firstLookRounds, b.horizon()/4)*seconds, firstLookBudget, seconds)
}

// tryIdle gives the idle devices another chance, in case they have become faster
// or were misjudged. Each gets what it could do in the round but for its fixed cost.
func (b *Balancer) tryIdle(c *class, trial, shares []float64, seconds float64) bool {
	if c.retryAt == 0 || c.rounds < c.retryAt {
		return false
	}
	clear(trial)
	for d, dev := range b.model.devices {
		if dev.known && b.limits[d] > 0 && shares[d] == 0 {
			trial[d] = max(seconds/(seconds+dev.fixed+dev.whole)/float64(b.usable-1), tiny)
		}
	}
	return b.admit(trial, shares) &&
		b.afford(b.trialCost(trial, shares, seconds)+launchGuess, 0, retryBudget, seconds)
}
