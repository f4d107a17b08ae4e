package balance

import (
	"cmp"
	"math"
	"slices"
)

const (
	minSize, maxSize       = 1e-3, 1e30      // sizes are clamped to this range
	minSeconds, maxSeconds = 1e-15, 1e9      // timings outside this range are ignored
	classWidth             = 1.09            // sizes within this factor share a split
	maxEntries             = 12              // splits among several devices kept for one size
	window                 = 32              // rounds over which an entry's means are taken
	tiny                   = 1.0 / (1 << 40) // slack for rounding in sums of shares
)

// memory is what a Balancer has learned. Its exported fields are what is saved.
type memory struct {
	Devices int
	Classes []*class // by increasing size
	Clock   int64    // rounds told

	Variance float64 // of a timing, relative to its mean
	Samples  float64 // timings behind Variance

	// Decaying totals whose ratio is the cost of moving one point.
	MovedSeconds, MovedPoints float64
}

// class holds the timings of problems of about one size, and the split in use
// for them.
type class struct {
	Size    float64
	Entries []*entry

	shares     []float64 // the split held
	entry      *entry    // its timings, nil until it has run
	expected   []float64 // each device's seconds as of the last review; 0 if unknown
	elasticity []float64 // the part of those seconds that grows with the work
	extra      float64   // entry.Extra as of the last review
	lower      float64
	upper      float64

	epoch        int
	due          bool // the next Ask reviews the split
	trial        bool // the split was chosen to learn from, not for its speed
	held         int  // rounds under this split
	sinceChange  int  // rounds since the last large change
	rounds       int  // rounds in all
	longShotsEnd int  // the round after which no long shot is tried
	retryAt      int  // the round at which idle devices are next considered
	backoff      int  // rounds between such times
}

// entry holds the mean timings of one split of one size.
type entry struct {
	Shares  []float64
	Seconds []float64
	Extra   float64 // how much longer the round took than its slowest device
	Count   float64 // rounds in the means, at most window
	Seen    int64   // memory.Clock when it last ran
	Doubt   bool    // one surprising round, not yet repeated
	Stale   bool    // the device has since slowed in company, and may have alone
}

// noise returns the relative standard deviation of one timing.
func (m *memory) noise() float64 {
	const guess, weight = 0.04, 2 // stands in until there are samples
	return math.Sqrt((m.Variance*m.Samples + guess*guess*weight) / (m.Samples + weight))
}

// moveCost returns the seconds that it takes to move the given number of points.
func (m *memory) moveCost(points float64) float64 {
	if m.MovedPoints == 0 {
		return 0
	}
	return points * m.MovedSeconds / m.MovedPoints
}

// classOf returns the class that covers size, adding one if need be.
func (m *memory) classOf(size float64) *class {
	i, _ := slices.BinarySearchFunc(m.Classes, size/classWidth, func(c *class, low float64) int {
		return cmp.Compare(c.Size, low)
	})
	if i < len(m.Classes) && m.Classes[i].Size <= size*classWidth {
		if i+1 < len(m.Classes) && m.Classes[i+1].Size-size < size-m.Classes[i].Size {
			i++
		}
		return m.Classes[i]
	}
	c := &class{
		Size:         size,
		shares:       make([]float64, m.Devices),
		expected:     make([]float64, m.Devices),
		elasticity:   make([]float64, m.Devices),
		longShotsEnd: refineRounds,
		due:          true,
	}
	m.Classes = slices.Insert(m.Classes, i, c)
	return c
}

func (c *class) covers(size float64) bool {
	return size <= c.Size*classWidth && c.Size <= size*classWidth
}

func (c *class) settled() bool { return c.sinceChange >= refineRounds && !c.trial }

// add stores e in place of any entry of the same split, and forgets the oldest
// split among several devices when there are too many.
func (c *class) add(e *entry) {
	c.Entries = slices.DeleteFunc(c.Entries, func(old *entry) bool { return slices.Equal(old.Shares, e.Shares) })
	c.Entries = append(c.Entries, e)
	shared, oldest := 0, -1
	for i, old := range c.Entries {
		if soleDevice(old.Shares) < 0 {
			shared++
			if oldest < 0 || old.Seen < c.Entries[oldest].Seen {
				oldest = i
			}
		}
	}
	if shared > maxEntries {
		c.Entries = slices.Delete(c.Entries, oldest, oldest+1)
	}
}

// find returns the entry that a round with these shares belongs to, or nil.
func (c *class) find(shares []float64) *entry {
	for _, e := range c.Entries {
		if !e.Doubt && !e.Stale && slices.Equal(e.Shares, shares) {
			return e
		}
	}
	return nil
}

// resembles reports whether shares are e's, give or take rounding to rows.
func (e *entry) resembles(shares []float64) bool {
	for d, s := range e.Shares {
		if !(math.Abs(shares[d]-s) <= 0.15*s) {
			return false
		}
	}
	return true
}
