package deadline

import (
	"cmp"
	"math"
	"slices"
)

// Shortest returns the least length of a chunk. It is greater in a large pool,
// whose chunks would otherwise end faster than one driver can deal them.
func Shortest(quantum float64, workers int) float64 {
	return quantum * min(max(1.0/64, float64(workers)/2048), 1)
}

func (p *Planner) shortest() float64 { return Shortest(p.cfg.Quantum, len(p.workers)) }

// Deal gives idle workers their next leases. The driver calls it after every
// event and when [Planner.Alarm] comes. The slice is valid until the next call.
func (p *Planner) Deal(now float64) []*Lease {
	p.advance(now)
	p.expire(now)
	clear(p.deals)
	p.deals = p.deals[:0]
	if len(p.idle) == 0 && len(p.hasRoom) == 0 {
		return nil
	}
	p.refresh(now)
	p.fill(now)
	if len(p.idle) > 0 && p.rescue(now) {
		p.fill(now)
	}
	p.dealAhead(now)
	return p.deals
}

// fill finds work for the idle workers, the fastest at the front job first.
func (p *Planner) fill(now float64) {
	front := slices.IndexFunc(p.order, func(j *Job) bool { return j.waiting > 0 })
	if front < 0 {
		return
	}
	speeds := p.order[front].kind.speeds
	slices.SortStableFunc(p.idle, func(a, b *Worker) int { return cmp.Compare(speeds[b.index], speeds[a.index]) })
	p.idle = slices.DeleteFunc(p.idle, func(w *Worker) bool {
		for front < len(p.order) && p.order[front].waiting == 0 {
			front++
		}
		j := p.choose(now, w, p.order[front:])
		if j == nil {
			return false
		}
		if p.deal(now, w, j); w.remote {
			p.hasRoom = append(p.hasRoom, w)
		}
		return true
	})
}

// deal gives w a lease of j, or of the job that the background share is due to.
func (p *Planner) deal(now float64, w *Worker, j *Job) {
	// Chunks shrink as a job ends, so that its workers finish together.
	seconds := p.cfg.Quantum
	if c := j.kind.capacity; c > 0 {
		seconds = min(max(float64(j.waiting)/c/2, p.shortest()), seconds)
	}
	behind := p.behind(now, w, j)
	l := p.lease(now, w, cmp.Or(behind, j), seconds)
	length := l.end - l.start
	if behind != nil {
		p.credit -= length
	}
	p.credit = min(p.credit+backgroundShare*length, max(p.cfg.Quantum, length))
}

// choose returns the job that the plan has next for w, or any that it can run.
func (p *Planner) choose(now float64, w *Worker, order []*Job) *Job {
	// No plan is sound until the worker has been timed on every kind.
	for _, k := range p.active {
		if e := &k.estimates[w.index]; !e.refused && e.failures == 0 && !e.trusted(p.cfg.Quantum) {
			for _, j := range order {
				if j.kind == k && p.open(now, w, j) >= 0 {
					return j
				}
			}
		}
	}
	var spare *Job
	for _, j := range order {
		if p.open(now, w, j) < 0 {
			continue
		}
		if p.suits(now, w, j) {
			return j
		}
		if spare == nil || j.kind.worth(w) > spare.kind.worth(w) {
			spare = j
		}
	}
	return spare
}

func (k *kind) worth(w *Worker) float64 {
	if k.capacity == 0 {
		return 0
	}
	return k.price * k.speeds[w.index] / k.capacity
}

// suits reports whether the plan has w on j, and one task there would not hold
// the job up.
func (p *Planner) suits(now float64, w *Worker, j *Job) bool {
	k := j.kind
	if k.tiers[w.index] > j.reach {
		return false
	}
	speed := k.speeds[w.index]
	return speed == 0 || 1/speed <= max(j.finish-now, 0)+1/k.fastest+p.shortest()
}

// behind returns the job that gets the background share, if that is due. It goes to the
// oldest job, which bounds every job's wait, but every other turn goes round the
// started jobs, so that none stops.
func (p *Planner) behind(now float64, w *Worker, front *Job) *Job {
	if p.credit < p.cfg.Quantum/2 {
		return nil
	}
	p.turn++
	n := len(p.byAge)
	eligible := func(j *Job) bool { return j.kind.tiers[w.index] == 0 && p.open(now, w, j) >= 0 }
	if p.turn%2 == 0 {
		for i := range n {
			if at := (p.turn/2 + i) % n; p.byAge[at].started && p.byAge[at] != front && eligible(p.byAge[at]) {
				p.turn = 2 * at
				return p.byAge[at]
			}
		}
	}
	if i := slices.IndexFunc(p.byAge, eligible); i >= 0 {
		return p.byAge[i]
	}
	return nil
}

// open returns the index of the span of j that w would take next, or -1. A
// worker leaves a span that it has failed to those that have not.
func (p *Planner) open(now float64, w *Worker, j *Job) int {
	e := &j.kind.estimates[w.index]
	if resting := now < e.restUntil && (e.suspect == 0 || e.suspect == j.id); resting || e.refused || j.Paused {
		return -1
	}
	for i := len(j.pending) - 1; i >= 0; i-- {
		if s := &j.pending[i]; !slices.Contains(s.failedBy, w) || p.allTried(j, s) {
			return i
		}
	}
	return -1
}

// lease cuts a chunk of about the given length from j for w.
func (p *Planner) lease(now float64, w *Worker, j *Job, seconds float64) *Lease {
	e := &j.kind.estimates[w.index]
	fair := float64(j.waiting) / float64(len(p.workers))
	if speed := j.kind.speeds[w.index]; speed > 0 {
		fair = float64(j.waiting) * speed / j.kind.capacity
	}
	if w.lease != nil { // the others have a head start
		fair -= e.Rate * max(w.lease.end-now, 0)
	}
	size := min(float64(e.nextProbe()), math.Ceil(fair))
	if e.settled {
		if e.untried {
			seconds = min(seconds, 4*p.shortest())
		}
		size = max(e.Rate*max(seconds, w.RoundTrip), min(e.Rate*p.grain(w, e), math.Ceil(fair)))
	}
	s := j.take(p.open(now, w, j), uint64(min(max(size, 1), maxChunk)))

	// A worker's first chunk may include a compile or a connection.
	expected, grace := 0.0, 20*p.cfg.Quantum
	if e.Rate > 0 {
		expected = float64(s.hi-s.lo) / e.Rate
		if !e.untried {
			grace = 4*p.cfg.Quantum + e.Grain
		}
	}
	// Each copy is given longer, or one slow task would occupy every worker.
	l := &Lease{Job: j, Worker: w, span: s, end: expected, patience: math.Ldexp(3*(expected+w.RoundTrip)+grace, 2*s.copies)}
	if w.lease == nil {
		w.lease = l
		p.begin(now, l)
	} else {
		w.next, l.queued = l, true
		l.start = max(now, w.lease.end)
		l.end, l.due = l.start+expected, never
	}
	j.leases, j.started = append(j.leases, l), true
	p.dealt++
	p.deals = append(p.deals, l)
	return l
}

// rescue offers again the long leases that an idle worker would end far sooner,
// and reports whether there were any.
func (p *Planner) rescue(now float64) bool {
	offered := 0
	for _, w := range p.workers {
		for _, l := range w.leases() {
			if l.spare || l.isVoid || l.end-now < 2*p.cfg.Quantum || offered == len(p.idle) {
				continue
			}
			if slices.ContainsFunc(p.idle, func(other *Worker) bool {
				e := &l.Job.kind.estimates[other.index]
				return !e.refused && e.failures == 0 && 2*float64(l.hi-l.lo) < e.Rate*(l.end-now-other.RoundTrip)
			}) {
				l.copies++
				p.requeue(l)
				offered++
			}
		}
	}
	return offered > 0
}
