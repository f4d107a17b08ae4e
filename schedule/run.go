package schedule

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"time"

	"github.com/petermattis/goid"

	"github.com/troika/troika/internal/runtime/sched/deadline"
)

// dispatch starts the chunks that the planner deals. s.mu is held.
func (s *Scheduler) dispatch() {
	if s.closed() {
		return
	}
	for _, l := range s.planner.Deal(s.now()) {
		t, m := l.Job.Owner.(*Ticket), l.Worker.Owner.(*member)
		ctx, cancel := context.WithCancel(t.ctx)
		s.inFlight[l] = cancel
		s.busy++
		r := &attempt{scheduler: s, ticket: t, member: m, lease: l}
		r.tasks.Lo, r.tasks.Hi = l.Range()
		go r.run(context.WithValue(ctx, attemptKey{}, r))
	}
	s.breakDeadlocks()
	s.setAlarm(s.planner.Alarm())
}

// setAlarm has dispatch called at the given time, when a chunk is overdue or a
// worker has rested. s.mu is held.
func (s *Scheduler) setAlarm(at float64) {
	if at == s.alarm {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.alarm = at; !math.IsInf(at, 1) {
		s.timer = time.AfterFunc(time.Until(s.clock(at))+time.Microsecond, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.alarm = math.NaN() // spent, so any time sets a new one
			s.dispatch()
		})
	}
}

// interrupt cancels chunks whose results can no longer count. s.mu is held.
func (s *Scheduler) interrupt(leases []*deadline.Lease) {
	for _, l := range leases {
		s.inFlight[l]()
	}
}

// attempt is one worker's try at one chunk.
type attempt struct {
	scheduler *Scheduler
	ticket    *Ticket
	member    *member
	lease     *deadline.Lease
	tasks     Range
}

func (a *attempt) run(ctx context.Context) {
	s, self := a.scheduler, goid.Get()
	s.mu.Lock()
	s.goroutines[self] = a
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.goroutines, self)
		if s.busy--; s.busy == 0 && s.closed() {
			close(s.stopped)
		}
	}()
	var result any
	var timing Timing
	guard(func() (err error) {
		result, timing, err = a.member.run(ctx, a.ticket, a.tasks)
		return err
	}, func(err error) {
		if err != nil {
			a.failed(ctx, err)
		} else {
			a.succeeded(result, timing)
		}
	})
}

// guard calls f and then after, with f's error. It does so from a deferred call
// since nothing else outlives runtime.Goexit.
func guard(f func() error, after func(error)) {
	var err error
	returned := false
	defer func() {
		if !returned {
			err = &PanicError{Value: recover(), Stack: debug.Stack()}
		}
		after(err)
	}()
	err, returned = f(), true
}

// endRun ends the attempt's flight, and reports whether the planner still expects
// to hear of it. s.mu is held.
func (a *attempt) endRun() bool {
	s := a.scheduler
	a.ticket.checkContext() // what a worker made of a cancellation is neither a result nor its fault
	s.inFlight[a.lease]()
	delete(s.inFlight, a.lease)
	return a.member.slot != nil
}

func (a *attempt) failed(ctx context.Context, err error) {
	s, t := a.scheduler, a.ticket
	if ctx.Err() == nil {
		s.log.Warn("chunk failed", "job", t.job.Name, "worker", a.member.name, "lo", a.tasks.Lo, "hi", a.tasks.Hi, "err", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !a.endRun():
	case errors.Is(err, errors.ErrUnsupported):
		s.planner.Refuse(a.lease)
		if s.unrunnable(t.job.Kind) {
			for other := range s.tickets {
				if other.job.Kind == t.job.Kind {
					other.fail(unsupported(other.job, err))
				}
			}
		}
	case a.member.remote != nil && errors.Is(err, ErrInvalid):
		s.planner.Return(a.lease)
		t.fail(fmt.Errorf("job %q: %w", t.job.Name, err))
	case s.planner.Fail(s.now(), a.lease):
		t.fail(&TaskError{Job: t.job.Name, Task: a.tasks.Lo, Worker: a.member.name, Err: err})
	}
	s.dispatch()
}

// succeeded is told the time in Run alone. Counting the wait that follows would
// shrink the chunks of a congested scheduler, and congest it further.
func (a *attempt) succeeded(result any, timing Timing) {
	s, t, m := a.scheduler, a.ticket, a.member
	counts := false
	s.mu.Lock()
	if a.endRun() {
		var beaten []*deadline.Lease
		counts, beaten = s.planner.Done(a.lease, timing.Work.Seconds())
		s.interrupt(beaten)
		speed, _ := s.planner.Speed(m.slot, t.job.Kind)
		m.kind, m.speed, m.slot.RoundTrip = t.job.Kind, speed.Rate, timing.RoundTrip.Seconds()
	}
	if counts {
		t.countResults(+1)
		m.done += a.tasks.Len()
	}
	s.dispatch()
	s.mu.Unlock()
	if !counts {
		return
	}

	t.turn <- struct{}{}
	defer func() { <-t.turn }()
	s.mu.Lock()
	t.checkContext()
	t.committing = t.err == nil
	failed := !t.committing
	s.mu.Unlock()
	if failed {
		return
	}
	guard(func() error {
		if t.job.Commit == nil {
			return nil
		}
		return t.job.Commit(a.tasks, result)
	}, a.committed)
}

func (a *attempt) committed(err error) {
	s, t := a.scheduler, a.ticket
	var speeds []storedSpeed
	s.mu.Lock()
	if err != nil {
		t.fail(fmt.Errorf("schedule: job %q: committing tasks %d to %d: %w", t.job.Name, a.tasks.Lo, a.tasks.Hi-1, err))
	} else if t.committed += a.tasks.Len(); t.committed == t.job.Tasks {
		t.err = nil // a cancellation came too late to matter
		speeds = s.dueSpeeds(t.job.Kind)
	}
	if t.committing = false; t.err != nil || t.committed == t.job.Tasks {
		t.finish()
	}
	paused := t.planned.Paused
	if t.countResults(-1); paused {
		s.dispatch()
	}
	s.mu.Unlock()
	s.storeSpeeds(speeds)
}
