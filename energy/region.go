package energy

import (
	"fmt"
	"slices"
	"sync"
)

// A counter moves only once a tick, and costs microseconds to read. So a region
// reads it around intervals: a long call, or short calls that follow each other
// closely. What the intervals show gives the region's power.
const (
	intervalTicks = 2  // the least length of an interval
	idlePart      = 4  // an interval is given up if more than 1/idlePart of it is outside the region
	enoughTicks   = 8  // of intervals in all, for a figure
	maxRest       = 64 // ticks without a try, after intervals were given up
)

// A Region is a named part of a program. It is charged all that the meters count
// while it is open, so regions that nest or overlap are each charged in full.
// It is safe for concurrent use, and is open while any of its calls is.
type Region struct {
	m    *Monitor
	name string

	mu        sync.Mutex
	depth     int
	since     int64 // when the tally was last brought up to date, while open
	tally     tally
	intervals []interval // by counter
}

// A tally is a region's running totals.
type tally struct {
	calls, nanos int64
	meters       []sample // by counter
}

// A sample is the joules of some of a region's time.
type sample struct {
	joules float64
	nanos  int64
}

type interval struct {
	open         bool
	began, busy  int64
	total        float64
	rest, resume int64
}

// Region returns the region with a name, which a loop of that name shares. Keep
// it, to save the look-up. Regions past the first 4,096 are left out of reports.
func (m *Monitor) Region(name string) *Region {
	m.mu.RLock()
	r := m.regions[name]
	m.mu.RUnlock()
	if r != nil {
		return r
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if r = m.regions[name]; r == nil {
		r = &Region{m: m, name: name, intervals: make([]interval, len(m.counters))}
		if r.tally.meters = make([]sample, len(m.counters)); len(m.regions) < maxRegions {
			m.regions[name] = r
		}
	}
	return r
}

// Begin starts a call of the region. Each needs one End, from any goroutine.
func (r *Region) Begin() {
	r.mu.Lock()
	r.depth++
	opened := r.depth == 1
	if opened {
		r.since = r.m.now()
		r.openIntervals()
		r.m.nesting.Load().opened(r.name)
	}
	r.mu.Unlock()
	if g := r.m.governor.Load(); g != nil && opened {
		g.follow(r)
	}
}

// End finishes a call. One with no Begin is ignored.
func (r *Region) End() {
	r.mu.Lock()
	if r.depth == 0 {
		r.mu.Unlock()
		return
	}
	r.depth--
	r.tally.calls++
	closed := r.depth == 0
	if closed {
		r.settle()
		r.m.nesting.Load().closed(r.name)
	}
	r.mu.Unlock()
	if g := r.m.governor.Load(); g != nil && closed {
		g.follow(r)
	}
}

// Do runs f as one call of the region.
func (r *Region) Do(f func()) {
	r.Begin()
	defer r.End()
	f()
}

func (r *Region) openIntervals() {
	now := r.since
	for i, c := range r.m.counters {
		s := &r.intervals[i]
		if length := now - s.began; s.open && (length-s.busy)*idlePart > max(length, intervalTicks*c.tick) {
			s.open, s.resume = false, now+s.rest
			s.rest = min(2*s.rest+c.tick, maxRest*c.tick)
		}
		if !s.open && now >= s.resume {
			total, err := c.read(now)
			s.open, s.began, s.busy, s.total = err == nil, now, 0, total
		}
	}
}

// settle brings the tally up to date, and ends the intervals that are long enough.
func (r *Region) settle() {
	now := r.m.now()
	nanos := now - r.since
	r.since, r.tally.nanos = now, r.tally.nanos+nanos
	for i, c := range r.m.counters {
		s := &r.intervals[i]
		if nanos >= intervalTicks*c.tick {
			s.rest, s.resume = 0, 0
		}
		if s.busy += nanos; s.open && now-s.began >= intervalTicks*c.tick {
			if total, err := c.read(now); err == nil {
				r.tally.meters[i].joules += (total - s.total) * float64(s.busy) / float64(now-s.began)
				r.tally.meters[i].nanos += s.busy
			}
			s.open, s.rest = false, 0
		}
	}
}

func (r *Region) isOpen() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.depth > 0
}

// snapshot returns the tally, with any call that is still running.
func (r *Region) snapshot() tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.depth > 0 {
		r.settle()
		r.openIntervals()
	}
	t := r.tally
	t.meters = slices.Clone(t.meters)
	return t
}

// plus returns t + sign × other. The zero tally is nothing.
func (t tally) plus(other tally, sign int64) tally {
	sum := tally{t.calls + sign*other.calls, t.nanos + sign*other.nanos, make([]sample, max(len(t.meters), len(other.meters)))}
	copy(sum.meters, t.meters)
	for i, s := range other.meters {
		sum.meters[i].joules += float64(sign) * s.joules
		sum.meters[i].nanos += sign * s.nanos
	}
	return sum
}

func (t tally) seconds() float64 { return float64(t.nanos) / 1e9 }

// share returns the joules that one counter gives a tally, or why they are unknown.
func (m *Monitor) share(t tally, counter int) (joules float64, reason string) {
	c, s := m.counters[counter], sample{}
	if counter < len(t.meters) {
		s = t.meters[counter]
	}
	switch _, err := c.read(m.now()); {
	case err != nil:
		return 0, fmt.Sprintf("%s: %v", c.Name, err)
	case s.nanos < enoughTicks*c.tick || 2*s.nanos < t.nanos:
		return 0, fmt.Sprintf("too short for %s, which ticks every %v", c.Name, c.Tick)
	case !(s.joules > 0):
		return 0, fmt.Sprintf("%s did not move", c.Name)
	}
	return s.joules * float64(t.nanos) / float64(s.nanos), ""
}

// joules is share for all counters together.
func (m *Monitor) joules(t tally) (sum float64, reason string) {
	if len(m.counters) == 0 {
		return 0, ErrNoMeter.Error()
	}
	for i := range m.counters {
		joules, reason := m.share(t, i)
		if reason != "" {
			return 0, reason
		}
		sum += joules
	}
	return sum, ""
}
