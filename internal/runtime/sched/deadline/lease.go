package deadline

import (
	"math"
	"slices"
)

// span is a run of tasks that are not yet counted, with its history.
type span struct {
	lo, hi   uint64
	limit    uint64    // largest chunk to cut from it, or 0 for any
	copies   int       // times it has been offered again while running
	attempts int       // failures as a single task
	failedBy []*Worker // shared between spans: never changed in place
}

func (j *Job) push(s span) {
	j.pending = append(j.pending, s)
	j.waiting += s.hi - s.lo
}

// pushOutside pushes the parts of s that lie outside cut.
func (j *Job) pushOutside(s, cut span) {
	above, below := s, s
	above.lo, below.hi = max(s.lo, cut.hi), min(s.hi, cut.lo)
	for _, part := range []span{above, below} {
		if part.lo < part.hi {
			j.push(part)
		}
	}
}

// take cuts at most n tasks from the start of pending span i.
func (j *Job) take(i int, n uint64) span {
	s := j.pending[i]
	if s.limit > 0 {
		n = min(n, s.limit)
	}
	if n < s.hi-s.lo {
		s.hi = s.lo + n
		j.pending[i].lo = s.hi
	} else {
		j.pending = slices.Delete(j.pending, i, i+1)
	}
	j.waiting -= s.hi - s.lo
	return s
}

// Lease is a chunk of a job in a worker's hands. The driver settles it once,
// with [Planner.Done], [Planner.Fail], [Planner.Refuse] or [Planner.Return].
//
// Every uncounted task is in exactly one place: its job's pending spans, or a
// lease that is not spare. A spare lease is one whose tasks have been offered
// again while it runs. Among leases that overlap, the first to be done counts
// and the others become void.
type Lease struct {
	Job    *Job
	Worker *Worker

	span
	start, end, due float64
	patience        float64 // from start to due
	spare, isVoid   bool
	queued          bool // behind another lease, so it has no due time yet
}

func (l *Lease) estimate() *estimate { return &l.Job.kind.estimates[l.Worker.index] }

// begin starts the clock of a lease that its worker has turned to.
func (p *Planner) begin(now float64, l *Lease) {
	l.start, l.end, l.due, l.queued = now, now+(l.end-l.start), now+l.patience, false
	p.alarm = min(p.alarm, l.due)
}

// Range returns the lease's tasks, from lo up to but not including hi.
func (l *Lease) Range() (lo, hi uint64) { return l.lo, l.hi }

// Done settles a lease that succeeded after running for the given seconds, and
// reports whether its result counts. The leases that it has beaten are void, and
// the driver may interrupt them.
func (p *Planner) Done(l *Lease, seconds float64) (counts bool, beaten []*Lease) {
	e := p.release(l)
	e.observe(l.hi-l.lo, seconds, p.cfg.Quantum)
	if e.failures >= maxFailures || math.Abs(e.Rate-e.planned) > drift*e.planned {
		p.deviations++
		p.stale = p.stale || !l.Job.kind.known
	}
	e.failures = 0
	if l.isVoid {
		return false, nil
	}
	p.void(l)

	j := l.Job
	if l.spare {
		pending := j.pending
		j.pending, j.waiting = nil, 0
		for _, s := range pending {
			j.pushOutside(s, l.span)
		}
		p.deviations++
	}
	for _, other := range j.leases {
		if other.lo < l.hi && l.lo < other.hi {
			beaten = append(beaten, other)
		}
	}
	for _, other := range beaten {
		if !other.spare {
			j.pushOutside(other.span, l.span)
		}
		p.void(other)
	}
	if j.done += l.hi - l.lo; j.Complete() {
		j.gone, p.stale = true, true
	}
	return true, beaten
}

// Fail settles a lease that gave no result. Its tasks are offered again in
// smaller chunks, which corners a bad task, and the worker rests
// for longer with each failure in a row.
//
// It reports whether the job is beyond hope: the lease is a single task that
// has used its attempts and failed on every worker that might run it.
func (p *Planner) Fail(now float64, l *Lease) (exhausted bool) {
	e := p.release(l)
	n := l.hi - l.lo
	if l.isVoid {
		// It was interrupted, which is no fault unless it was overdue.
		if now > l.due {
			e.setRate(min(e.Rate, float64(n)/(now-l.start)))
			p.backOff(now, e, l.Job)
		}
		return false
	}
	p.backOff(now, e, l.Job)
	l.blame()
	if n == 1 {
		l.attempts++
	}
	l.limit = (n + 15) / 16
	exhausted = !l.spare && l.attempts >= p.cfg.Attempts && p.allTried(l.Job, &l.span)
	p.requeue(l)
	p.void(l)
	return exhausted
}

// backOff rests a worker. While all its failures are on one job, the fault may be
// that job's, so it rests from that one alone.
func (p *Planner) backOff(now float64, e *estimate, j *Job) {
	if e.failures == 0 {
		e.suspect = j.id
	} else if e.suspect != j.id {
		e.suspect = 0
	}
	e.restUntil = now + math.Ldexp(p.cfg.Quantum, min(e.failures, 6))
	e.failures++
	p.rests = append(p.rests, e.restUntil)
	p.alarm = min(p.alarm, e.restUntil)
	p.deviations++
}

// blame has the lease's tasks go to other workers first.
func (l *Lease) blame() {
	if !slices.Contains(l.failedBy, l.Worker) {
		l.failedBy = append(slices.Clip(l.failedBy), l.Worker)
	}
}

// Refuse settles a lease whose worker cannot run that kind of job at all.
func (p *Planner) Refuse(l *Lease) {
	l.estimate().refused = true
	p.Return(l)
}

// Return settles a lease that was not run, through no fault of its worker's.
func (p *Planner) Return(l *Lease) {
	p.release(l)
	p.requeue(l)
	p.void(l)
}

// Alarm returns the time at which to call [Planner.Deal] if nothing has
// happened by then, or +Inf.
func (p *Planner) Alarm() float64 { return p.alarm }

// expire offers the tasks of overdue leases to other workers.
func (p *Planner) expire(now float64) {
	if now < p.alarm {
		return
	}
	p.alarm = math.Inf(1)
	p.rests = slices.DeleteFunc(p.rests, func(until float64) bool { return until <= now })
	for _, until := range p.rests {
		p.alarm = min(p.alarm, until)
	}
	for _, w := range p.workers {
		switch l := w.lease; {
		case l == nil || w.stalled:
		case now < l.due:
			p.alarm = min(p.alarm, l.due)
		default:
			w.stalled = true
			p.deviations++
			l.copies++
			l.blame()
			for _, held := range w.leases() {
				p.requeue(held)
			}
		}
	}
}

// allTried reports whether no worker is left that might succeed with s.
func (p *Planner) allTried(j *Job, s *span) bool {
	for i, w := range p.workers {
		if !w.stalled && !j.kind.estimates[i].refused && !slices.Contains(s.failedBy, w) {
			return false
		}
	}
	return true
}

// release takes a lease from its worker, and returns the worker's estimate for the kind.
func (p *Planner) release(l *Lease) *estimate {
	w := l.Worker
	if l == w.lease {
		if w.stalled {
			p.deviations++
		}
		w.lease, w.stalled = w.next, false
	}
	if w.next = nil; w.lease == nil {
		p.idle = append(p.idle, w)
	} else {
		p.hasRoom = append(p.hasRoom, w)
	}
	return l.estimate()
}

// requeue makes l spare by offering its tasks again.
func (p *Planner) requeue(l *Lease) {
	if !l.spare && !l.isVoid {
		l.spare = true
		p.deviations++
		l.Job.push(l.span)
	}
}

// void parts l from its job.
func (p *Planner) void(l *Lease) {
	l.isVoid = true
	l.Job.leases = remove(l.Job.leases, l)
}
