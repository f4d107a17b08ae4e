package balance

import "slices"

// Balancer learns the split of one loop. The zero value is ready to use. It is
// not safe for concurrent use and must not be copied.
type Balancer struct {
	memory

	// What the latest Ask saw and answered.
	problem Problem   // its Limits is a copy of the caller's
	limits  []float64 // problem.Limits made feasible, one for every device ever seen
	usable  int       // devices with a positive limit
	class   *class
	shares  []float64
	only    int

	epoch    int       // advances when every held split must be reconsidered
	steps    float64   // steps run by this process
	spent    float64   // seconds that they took
	explored float64   // seconds charged to trials
	placed   []float64 // the shares that last ran
	placedIn *class
	unusable int // consecutive rounds with a timing that made no sense

	sample   []float64 // the round being told, at the size and shares of its entry
	outliers outliers
	model    model
}

// Ask returns the split for the next round. While a split is held, Ask and Tell
// allocate nothing.
func (b *Balancer) Ask(p Problem) Plan {
	if !(p.Size >= minSize) { // also NaN
		p.Size = minSize
	}
	p.Size = min(p.Size, maxSize)
	stale := p.Rows != b.problem.Rows
	b.problem.Size, b.problem.Rows, b.problem.Steps = p.Size, p.Rows, p.Steps
	if !slices.Equal(p.Limits, b.problem.Limits) || b.limits == nil {
		stale = b.setLimits(p.Limits) || stale
	}
	if b.usable == 0 {
		b.class = nil
		changed := slices.Max(b.shares) > 0
		clear(b.shares)
		return Plan{Shares: b.shares[:len(p.Limits)], Only: -1, Changed: changed, Settled: true}
	}

	c := b.class
	if c == nil || !c.covers(p.Size) {
		c = b.classOf(p.Size)
		b.class, stale = c, true
		// Other sizes have run since, and may have taught more than c's own rounds.
		c.due = c.due || b.usable > 1 && (c.entry == nil || c.entry.Doubt)
	}
	if c.due || c.epoch != b.epoch || stale && !b.allowed(c.shares) {
		b.review(c)
		stale = true
	}
	changed := false
	if stale {
		copy(b.sample, c.shares)
		roundShares(b.sample, b.limits, p.Rows)
		changed = !slices.Equal(b.sample, b.shares)
		copy(b.shares, b.sample)
		b.only = soleDevice(b.shares)
	}
	return Plan{Shares: b.shares[:len(p.Limits)], Only: b.only, Changed: changed, Settled: b.usable == 1 || c.settled()}
}

// Thresholds returns the two thresholds learned for the size last asked about.
// A share under lower is not worth sending. When the largest share would be
// above upper, one device takes all.
func (b *Balancer) Thresholds() (lower, upper float64) {
	if b.class == nil {
		return minShare, 1
	}
	return b.class.lower, b.class.upper
}

// Predict returns the seconds that a device is expected to take, alone, for one
// step of a problem of the given size. It reports false if the device has never
// been timed.
func (b *Balancer) Predict(device int, size float64) (seconds float64, ok bool) {
	if device < 0 || device >= b.Devices || !(size >= minSize && size <= maxSize) {
		return 0, false
	}
	b.model.fit(&b.memory, size)
	if !b.model.devices[device].known {
		return 0, false
	}
	seconds, _ = b.model.alone(device)
	return seconds, true
}

// setLimits stores new limits and reports whether they differ in effect.
func (b *Balancer) setLimits(limits []float64) bool {
	b.problem.Limits = append(b.problem.Limits[:0], limits...)
	b.grow(max(len(limits), b.Devices, 1))
	next := b.sample
	clear(next)
	sum, first := 0.0, -1
	b.usable = 0
	for d, limit := range limits {
		if limit > 0 {
			next[d] = min(limit, 1)
			sum += next[d]
			b.usable++
			if first < 0 {
				first = d
			}
		}
	}
	if first >= 0 && sum < 1 {
		next[first] += 1 - sum
	}
	for d, limit := range next {
		// A limit that merely follows the size of the problem is checked by Ask.
		cameOrWent, sameSize := (limit > 0) != (b.limits[d] > 0), b.class != nil && b.class.covers(b.problem.Size)
		if cameOrWent || sameSize && limit > b.limits[d] {
			b.epoch++
			break
		}
	}
	changed := !slices.Equal(next, b.limits)
	copy(b.limits, next)
	return changed
}

// allowed reports whether shares is a whole split within the limits.
func (b *Balancer) allowed(shares []float64) bool {
	sum := 0.0
	for d, s := range shares {
		if s > b.limits[d]+tiny || s > 0 && b.limits[d] == 0 {
			return false
		}
		sum += s
	}
	return sum > 0
}

// grow makes room for n devices.
func (b *Balancer) grow(n int) {
	if len(b.limits) == n {
		return
	}
	b.Devices = n
	pad := func(lists ...*[]float64) {
		for _, list := range lists {
			*list = append(*list, make([]float64, n-len(*list))...)
		}
	}
	pad(&b.limits, &b.shares, &b.placed, &b.sample)
	b.outliers.count = 0
	for i := range b.outliers.ratios {
		pad(&b.outliers.ratios[i])
	}
	for _, c := range b.Classes {
		pad(&c.shares, &c.expected, &c.elasticity)
		for _, e := range c.Entries {
			pad(&e.Shares, &e.Seconds)
		}
	}
}
