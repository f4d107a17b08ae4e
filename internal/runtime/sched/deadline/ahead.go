package deadline

import "slices"

// A remote worker would idle for a round trip between chunks. So it is dealt a second
// lease, which is queued until the first is settled.
const (
	// tripsInChunk is how many round trips a chunk lasts at least, so that the next arrives in time.
	tripsInChunk = 2
	// tripsToIgnore is how many round trips make a chunk so long that the wait after it does not matter.
	tripsToIgnore = 200
	// remoteChunks is how many chunks all the remote workers end in one quantum at most.
	// Each costs the driver two messages.
	remoteChunks = 125
)

// JoinRemote is [Planner.Join] for a worker across a network. It may hold two leases,
// which the driver may settle in either order.
func (p *Planner) JoinRemote(owner any) *Worker {
	w := p.Join(owner)
	w.remote = true
	p.remotes++
	return w
}

// grain returns the seconds in the shortest chunk that is worth dealing to w.
func (p *Planner) grain(w *Worker, e *estimate) float64 {
	if !w.remote {
		return e.Grain
	}
	return max(e.Grain, tripsInChunk*w.RoundTrip, p.cfg.Quantum*float64(p.remotes)/remoteChunks)
}

// leases returns the worker's leases in order.
func (w *Worker) leases() []*Lease {
	switch {
	case w.lease == nil:
		return nil
	case w.next == nil:
		return []*Lease{w.lease}
	}
	return []*Lease{w.lease, w.next}
}

// advance starts the queued leases whose turn has come.
func (p *Planner) advance(now float64) {
	for _, w := range p.hasRoom {
		if l := w.lease; l != nil && l.queued {
			p.begin(now, l)
		}
	}
}

// dealAhead queues a lease for the remote workers that have one. A worker that
// gets none is not tried again until it settles a lease.
func (p *Planner) dealAhead(now float64) {
	for _, w := range p.hasRoom {
		l := w.lease
		if l == nil || w.next != nil || w.stalled || l.end-now > 2*p.cfg.Quantum+tripsToIgnore*w.RoundTrip+p.grain(w, l.estimate()) {
			continue
		}
		j := p.choose(now, w, p.order)
		if j == nil || !l.estimate().proven() || !j.kind.estimates[w.index].proven() {
			continue
		}
		// The last of the work is left to whoever comes free first.
		outlasts := float64(j.waiting) >= j.kind.capacity*(l.end-now-w.RoundTrip)
		if outlasts || slices.ContainsFunc(p.order, func(other *Job) bool { return other != j && other.waiting > 0 }) {
			p.deal(now, w, j)
		}
	}
	clear(p.hasRoom)
	p.hasRoom = p.hasRoom[:0]
}

// proven reports whether the length of the worker's next chunk can be relied on.
func (e *estimate) proven() bool { return e.settled && !e.untried && e.failures == 0 }
