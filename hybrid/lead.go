package hybrid

import (
	"slices"
	"sync"
	"time"
)

// Loops that take turns at the same arrays, such as a stencil and its boundary,
// must not each choose a split: the rows would cross the bus between any two
// runs. The heaviest one balances, and the others run where it left the rows.
const (
	// roundTripByte and roundTrip estimate the time to take arrays off a device and back.
	roundTripByte = 2e-10
	roundTrip     = 40e-6
	// A loop with takeOver times its leader's work in a run leads in its place.
	takeOver = 1.5
	// A leader is forgotten once others have run, without it, for patience round trips of its arrays.
	patience = 8
)

// lead is the latest split of a loop that balances.
type lead struct {
	mu     sync.Mutex
	shares []float64
	work   float64 // seconds of its run on one thread
	credit float64 // seconds for which others still follow it

	// Reading its arrays back is a cost of the split too, though no run meets it.
	reading      float64 // seconds of the latest Reads, had no row been on the host
	every, since int     // steps between those Reads and the ones before, and after them
	outdated     bool    // reading is of earlier Reads than those
}

// gatherFor is gather for a Read, whose time counts against the loop that wrote the array.
func (a *array) gatherFor(l *lead) error {
	if l == nil {
		return a.store.gather()
	}
	began, resident := time.Now(), a.store.resident.Load()
	err := a.store.gather()
	seconds := time.Since(began).Seconds()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.since > 0 {
		l.every, l.since, l.outdated = l.since, 0, true
	}
	if away := 1 - l.shares[0]; resident && away > 0 {
		if l.outdated {
			l.reading, l.outdated = 0, false
		}
		l.reading += seconds / away
	}
	return err
}

// ran counts steps, and returns the seconds of Reads that each would bear if all
// its rows were on accelerators.
func (l *lead) ran(steps int) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.since += steps
	return l.reading / float64(max(l.every, l.since))
}

// serialGuess returns the time of a step on one thread, measured or not.
func (p *plan) serialGuess() (seconds float64) {
	for i := range p.ops {
		if o := &p.ops[i]; o.pace > 0 {
			seconds += o.pace * float64(o.points)
		} else if o.points > 0 {
			seconds += o.work() * guessOperation
		}
	}
	return seconds
}

// takeLead offers the round's split to the other loops that use the arrays.
func (p *plan) takeLead(n int) {
	l := &p.learner.lead
	bytes, _ := p.bytes()
	l.mu.Lock()
	l.shares, l.work = append(l.shares[:0], p.choice.shares...), p.serialGuess()*float64(n)
	l.credit = patience * (roundTrip + roundTripByte*float64(bytes))
	l.mu.Unlock()
	for _, u := range p.arrays {
		if u.home != nil { // its rows go back after every run in any case
			continue
		}
		if u.usedBy.Store(l); u.write {
			u.writtenBy.Store(l)
		}
	}
}

// leader returns the split of another loop that the plan should run under, or nil.
func (p *plan) leader(left, n int) []float64 {
	var l *lead
	largest, bytes := 0, 0
	for _, u := range p.arrays {
		by := u.writtenBy.Load()
		if u.write {
			by = u.usedBy.Load()
		}
		if size := u.len() * u.elemSize; by != nil && by != &p.learner.lead {
			if bytes += size; size > largest {
				l, largest = by, size
			}
		}
	}
	if l == nil {
		return nil
	}
	work := p.serialGuess() * float64(n)
	l.mu.Lock()
	defer l.mu.Unlock()
	onHost := work / float64(p.learner.class.cores)
	if l.credit <= 0 || work > takeOver*l.work || onHost > roundTrip+roundTripByte*float64(bytes) {
		return nil
	}
	if left == n {
		l.credit -= max(onHost, p.stepSeconds*float64(n))
	}
	return slices.Clone(l.shares)
}

// within reports whether each site can take its share.
func within(shares, limits []float64) bool {
	return slices.EqualFunc(shares, limits, func(share, limit float64) bool { return share <= limit })
}

// resident reports whether accelerators have rows of the plan's arrays.
func (p *plan) resident() bool {
	for i := range p.arrays {
		if p.arrays[i].store.resident.Load() {
			return true
		}
	}
	return false
}
