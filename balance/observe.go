package balance

import (
	"math"
	"slices"
)

const (
	confirmations = 3 // outliers in a row that show a change of speed
	// Added to the tolerance: for a split's first timings, and to blame its device for them.
	newSplitSlack, changeSlack = 0.1, 0.2
)

// outliers holds the latest surprising rounds: each device's time over its mean.
type outliers struct {
	ratios [confirmations][]float64
	count  int
}

// Tell reports the round that ran under the latest Plan. It may be left out for
// rounds that were not timed. A round in which a working device has no positive,
// finite time is ignored, and so are isolated outliers.
func (b *Balancer) Tell(r Round) {
	c := b.class
	if c == nil {
		return
	}
	shares, slowest, ok := b.read(r)
	if !ok {
		return
	}
	extra := 0.0
	if plausible(r.Wall) {
		extra = max(0, r.Wall-slowest)
	}
	steps := float64(max(r.Steps, 1))
	b.steps += steps
	b.Clock++
	if c != b.placedIn || !slices.Equal(shares, b.placed) {
		b.noteMove(shares, r.Moving)
	}

	if c.entry == nil || c.entry.Stale || !c.entry.resembles(shares) {
		c.entry = c.find(shares)
		c.held = 0
	}
	e := c.entry
	for d, s := range shares {
		ref := s
		if e != nil {
			ref = e.Shares[d]
		}
		if s > 0 && (s != ref || b.problem.Size != c.Size) {
			b.sample[d] /= 1 + c.elasticity[d]*(b.problem.Size*s/(c.Size*ref)-1)
		}
	}
	switch {
	case e == nil:
		b.begin(c, shares, extra)
		return
	case e.Doubt:
		if !b.confirm(c, extra) {
			return
		}
	case !b.update(c, extra):
		return
	}
	e.Seen = b.Clock
	b.spent += steps * (slowest + e.Extra)
	b.count(c)
}

func plausible(seconds float64) bool { return seconds >= minSeconds && seconds <= maxSeconds }

// read checks a round and copies its times to b.sample.
func (b *Balancer) read(r Round) (shares []float64, slowest float64, ok bool) {
	shares = b.shares
	if r.Shares != nil && !slices.Equal(r.Shares, shares[:len(b.problem.Limits)]) {
		if len(r.Shares) > len(shares) || !whole(r.Shares) {
			return nil, 0, false
		}
		if shares = r.Shares; len(shares) < b.Devices {
			shares = append(slices.Clone(shares), make([]float64, b.Devices-len(shares))...)
		}
	}
	sound := true
	for d, s := range shares {
		t := 0.0
		if s > 0 {
			if d < len(r.Seconds) && plausible(r.Seconds[d]) {
				t = r.Seconds[d]
			} else {
				t, sound = r.Wall, false
			}
		}
		b.sample[d] = t
		if t > slowest {
			slowest = t
		}
	}
	if sound {
		b.unusable = 0
		return shares, slowest, true
	}
	// A device whose clock never works would freeze the split, so in the end it
	// is taken to need the whole round.
	b.unusable++
	return shares, slowest, b.unusable > 2*confirmations && plausible(r.Wall)
}

// whole reports whether shares are fractions that sum to 1.
func whole(shares []float64) bool {
	sum := 0.0
	for _, s := range shares {
		if s != 0 && !(s >= tiny*tiny) {
			return false
		}
		sum += s
	}
	return math.Abs(sum-1) < 1e-3
}

// noteMove learns the cost of moving rows from a change of split.
func (b *Balancer) noteMove(shares []float64, seconds float64) {
	if b.placedIn == b.class && (seconds == 0 || plausible(seconds)) {
		const keep = 0.8
		b.MovedSeconds = keep*b.MovedSeconds + seconds
		b.MovedPoints = keep*b.MovedPoints + moved(b.placed, shares)*b.problem.Size
	}
	copy(b.placed, shares)
	b.placedIn = b.class
}

// tolerance returns the factor by which a timing may differ from its mean
// without surprise.
func (m *memory) tolerance() float64 { return 1.03 + 3.3*m.noise() }

func within(a, b, factor float64) bool { return a <= b*factor && b <= a*factor }

// begin starts the entry of a split that has just run for the first time. If the
// times are not what was expected, the split runs again before they are believed:
// a first launch often pays for a compile or a cold cache.
func (b *Balancer) begin(c *class, shares []float64, extra float64) {
	e := &entry{Shares: slices.Clone(shares), Seconds: slices.Clone(b.sample), Extra: extra, Count: 1, Seen: b.Clock}
	e.Doubt = extra > 2*c.extra+0.2*slices.Max(e.Seconds)
	for d, t := range e.Seconds {
		e.Doubt = e.Doubt || t > 0 && !within(t, c.expected[d], b.tolerance()+newSplitSlack)
	}
	c.add(e)
	c.entry = e
	if !e.Doubt {
		b.count(c)
	}
}

// confirm settles an entry that is in doubt with a second round, and reports
// whether it could. When the two disagree and nothing was expected, a third decides.
func (b *Balancer) confirm(c *class, extra float64) bool {
	e := c.entry
	for d, first := range e.Seconds {
		if e.Count == 1 && first > 0 && c.expected[d] == 0 && !within(first, b.sample[d], 2) {
			copy(c.expected, e.Seconds)
			copy(e.Seconds, b.sample)
			e.Count, e.Extra = 2, min(e.Extra, extra)
			return false
		}
	}
	e.Count, e.Extra = 2, min(e.Extra, extra)
	for d, first := range e.Seconds {
		second, want := b.sample[d], c.expected[d]
		switch {
		case first == 0:
			continue
		case within(first, second, b.tolerance()+newSplitSlack):
			b.noteNoise(second/first, 1)
			e.Seconds[d] = (first + second) / 2
		case want == 0:
			e.Seconds[d], e.Count = min(first, second), 1
		default:
			e.Count = 1
			if math.Abs(math.Log(second/want)) < math.Abs(math.Log(first/want)) {
				e.Seconds[d] = second
			}
		}
		// A surprise on rows that the device has run before is a change in the
		// device. Elsewhere it is news about the rows, which the fit explains.
		if want > 0 && !within(e.Seconds[d], want, b.tolerance()+changeSlack) && c.familiar(e, d) {
			b.rescale(d, e.Seconds[d]/want, e)
		}
	}
	e.Doubt = false
	return true
}

// familiar reports whether device d has run nearly the rows that it has in e.
func (c *class) familiar(e *entry, d int) bool {
	return slices.ContainsFunc(c.Entries, func(old *entry) bool {
		return old != e && old.Shares[d] > 0 && soleDevice(old.Shares) == soleDevice(e.Shares) &&
			distance(old.Shares, e.Shares, d) < 0.01
	})
}

// update adds a round to the means of the split held, unless it is an outlier.
func (b *Balancer) update(c *class, extra float64) bool {
	e := c.entry
	tolerance := b.tolerance()
	ratios := b.outliers.ratios[b.outliers.count]
	surprising, slowest := false, 0.0
	for d, mean := range e.Seconds {
		ratio := 1.0
		if mean > 0 {
			ratio = b.sample[d] / mean
			clipped := ratio
			if !within(ratio, 1, tolerance) {
				// Outliers count toward the noise, so frequent ones become the rule.
				surprising, clipped = true, tolerance
			}
			b.noteNoise(clipped, e.Count)
		}
		ratios[d] = ratio
		if mean > slowest {
			slowest = mean
		}
	}
	if surprising {
		if b.outliers.count++; b.outliers.count < confirmations {
			return false
		}
		b.outliers.count = 0
		return b.followChange(c, tolerance)
	}
	b.outliers.count = 0
	if e.Count < window {
		e.Count++
	}
	weight := 1 / e.Count
	for d, mean := range e.Seconds {
		e.Seconds[d] += weight * (b.sample[d] - mean)
	}
	e.Extra += weight * (min(extra, 3*e.Extra+slowest) - e.Extra)
	return true
}

// noteNoise takes in the ratio of a timing to the mean of count others.
func (m *memory) noteNoise(ratio, count float64) {
	if m.Samples < 8*window {
		m.Samples++
	}
	m.Variance += ((ratio-1)*(ratio-1)*count/(count+1) - m.Variance) / m.Samples
}

// followChange rescales the devices that were off, the same way, in all the
// suspect rounds, and reports whether there were any.
func (b *Balancer) followChange(c *class, tolerance float64) (found bool) {
	r := &b.outliers.ratios
	for d := range c.entry.Seconds {
		three := [confirmations]float64{r[0][d], r[1][d], r[2][d]}
		slices.Sort(three[:])
		if margin := math.Sqrt(tolerance); three[0] > margin || three[2] < 1/margin {
			c.entry.Seconds[d] = clampSeconds(c.entry.Seconds[d] * three[1])
			b.rescale(d, three[1], c.entry)
			found = true
		}
	}
	if found {
		c.entry.Count, c.held = 2, 0
	}
	return found
}

func clampSeconds(t float64) float64 { return min(max(t, minSeconds), maxSeconds) }

// rescale brings the table up to date with a change in device d's speed, seen in
// the entry current.
func (b *Balancer) rescale(d int, ratio float64, current *entry) {
	// A device that slows in company may only be suffering from the company, so
	// its times alone stand until they are measured again.
	keepAlone := ratio > 1 && soleDevice(current.Shares) < 0
	for _, c := range b.Classes {
		c.longShotsEnd = c.rounds + refineRounds
		for _, e := range c.Entries {
			if e == current || e.Shares[d] == 0 {
				continue
			}
			if soleDevice(e.Shares) >= 0 && (keepAlone || e.Stale) {
				e.Stale = true
			} else {
				e.Count = 1
				e.Seconds[d] = clampSeconds(e.Seconds[d] * ratio)
			}
		}
	}
	b.epoch++
}

// count notes one more believed round of c, and decides whether its split is due
// for review.
func (b *Balancer) count(c *class) {
	c.held++
	c.sinceChange++
	c.rounds++
	switch e, powerOfTwo := c.entry, c.held&(c.held-1) == 0; {
	case b.usable == 1:
	case powerOfTwo || c.sinceChange == refineRounds-1 || c.rounds == c.retryAt:
		c.due = true
	case c.held%8 == 0:
		limit := 1.015 + 0.7*b.noise()
		for d, t := range e.Seconds {
			c.due = c.due || t > 0 && !within(t+e.Extra, c.expected[d]+c.extra, limit)
		}
	}
}
