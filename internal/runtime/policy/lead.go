package policy

import (
	"slices"
	"sync"
	"time"

	"github.com/troika/troika/internal/runtime/memory"
)

// Loops that take turns at the same arrays, such as a stencil and its boundary, must not
// each choose a split: the rows would cross the bus between any two runs. The heaviest one
// balances, and the others run where it left the rows.

const (
	// roundTripByte and roundTrip estimate the time to take arrays off a device and back.
	roundTripByte, roundTrip = 2e-10, 40e-6
	// A loop with takeOver times its leader's work in a run leads in its place.
	takeOver = 1.5
	// A leader is forgotten once others have run, without it, for patience round trips of its arrays.
	patience = 8

	// GuessOperation is the seconds for a unit of a kernel's Cost, before any has run.
	GuessOperation = 0.2e-9
)

// arrayLeads is the latest loops to balance over an array.
type arrayLeads struct{ usedBy, writtenBy *lead }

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

// GatherToRead brings an array that the caller has locked to the host. That time counts
// against the split of the loop that wrote it.
func (p *Policy) GatherToRead(a *memory.Array) error {
	var l *lead
	if p.led.Load() {
		p.leadsMu.Lock()
		l = p.leads.At(a).writtenBy
		p.leadsMu.Unlock()
	}
	if l == nil {
		return a.Store().Gather()
	}
	began, resident := time.Now(), a.Store().Resident()
	err := a.Store().Gather()
	l.read(resident, time.Since(began).Seconds())
	return err
}

func (l *lead) read(resident bool, seconds float64) {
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
}

// ran counts steps, and returns the seconds of Reads that each would bear if all its rows
// were on accelerators.
func (l *lead) ran(steps int) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.since += steps
	return l.reading / float64(max(l.every, l.since))
}

// guessSerial returns the time of a step on one thread, measured or not.
func (t *Tracker) guessSerial() (seconds float64) {
	for i := range t.x.Ops {
		if o := &t.x.Ops[i]; o.Seconds() > 0 {
			seconds += o.Seconds()
		} else if o.Points > 0 {
			seconds += o.Work() * GuessOperation
		}
	}
	return seconds
}

// takeLead offers the round's split to the other loops that use the arrays.
func (t *Tracker) takeLead(n int) {
	p, b, l := t.loop.policy, t.x.Chain, &t.learner.lead
	bytes, _ := t.bytes()
	l.mu.Lock()
	l.shares, l.work = append(l.shares[:0], t.x.Choice.Shares...), t.guessSerial()*float64(n)
	l.credit = patience * (roundTrip + roundTripByte*float64(bytes))
	l.mu.Unlock()

	p.led.Store(true)
	p.leadsMu.Lock()
	defer p.leadsMu.Unlock()
	for slot, a := range b.Arrays {
		if a.Home != nil { // its rows go back after every run in any case
			continue
		}
		leads := p.leads.At(a)
		leads.usedBy = l
		if b.Slots[slot].Write {
			leads.writtenBy = l
		}
	}
}

// findLeader returns the other loop that leads the largest of the chain's arrays, if any,
// and the bytes of all those that others lead.
func (t *Tracker) findLeader() (leader *lead, bytes int) {
	p, b, largest := t.loop.policy, t.x.Chain, 0
	if !p.led.Load() {
		return nil, 0
	}
	p.leadsMu.Lock()
	defer p.leadsMu.Unlock()
	for slot, a := range b.Arrays {
		by := p.leads.At(a).writtenBy
		if b.Slots[slot].Write {
			by = p.leads.At(a).usedBy
		}
		if by == nil || by == &t.learner.lead {
			continue
		}
		bytes += a.Bytes()
		if a.Bytes() > largest {
			leader, largest = by, a.Bytes()
		}
	}
	return leader, bytes
}

// leadersShares returns the split of another loop that the round should run under, or nil.
func (t *Tracker) leadersShares(left, n int) []float64 {
	l, bytes := t.findLeader()
	if l == nil {
		return nil
	}
	work := t.guessSerial() * float64(n)
	onHost := work / float64(t.learner.class.cores)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.credit <= 0 || work > takeOver*l.work || onHost > roundTrip+roundTripByte*float64(bytes) {
		return nil
	}
	if left == n {
		l.credit -= max(onHost, t.stepSeconds*float64(n))
	}
	return slices.Clone(l.shares)
}
