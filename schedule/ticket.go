package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/troika/troika/internal/runtime/sched/deadline"
)

// Prediction is when a job will finish if workers keep their speeds and jobs go
// on arriving as they lately have.
type Prediction struct {
	// Finish is the zero time if no available worker has yet been timed on the
	// job's kind, in this run or an earlier one.
	Finish time.Time
	// Late says that Finish is past the deadline, or that the deadline has
	// passed already.
	Late bool
}

// Status is a job's progress at one moment.
type Status struct {
	Name, Kind  string
	Priority    int
	Deadline    time.Time
	Tasks, Done uint64 // Done counts the committed tasks
	Workers     int    // running the job now

	// Prediction is up to date. For a finished job it is what happened.
	Prediction
	Finished bool
	Err      error

	serial uint64
}

// Ticket follows a submitted job. It is safe for concurrent use.
type Ticket struct {
	// Prediction is the answer to the submission, and does not change. The job
	// runs even if it is Late, unless it is cancelled.
	Prediction Prediction

	scheduler *Scheduler
	job       Job
	ctx       context.Context
	turn      chan struct{} // holds a token while a result is being committed
	done      chan struct{}

	// Guarded by scheduler.mu.
	planned    *deadline.Job
	serial     uint64
	unwatch    func() bool
	committed  uint64
	results    int // that count, and have yet to be committed
	committing bool
	finished   time.Time
	err        error
}

// Done is closed when the job has finished, failed or been cancelled. No call of
// its Commit is then running or still to come, though a worker that is slow to
// notice its cancellation may still be reading Input.
func (t *Ticket) Done() <-chan struct{} { return t.done }

// Wait returns the job's outcome, which is nil if every task was committed, in
// time or not. If ctx ends first Wait returns its cause, and the job goes on.
//
// A worker's Run or a job's Commit may call it. If the job then cannot end, because
// it needs the caller or every worker is waiting, Wait returns [ErrDeadlock].
func (t *Ticket) Wait(ctx context.Context) error {
	s := t.scheduler
	s.mu.Lock()
	if a := s.caller(ctx); a != nil {
		w := &waiter{attempt: a, inCommit: s.inFlight[a.lease] == nil, awaited: t}
		ctx, w.refuse = context.WithCancelCause(ctx)
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			w.refuse(nil)
			s.removeWaiter(w)
		}()
		s.waiters = append(s.waiters, w)
		s.breakDeadlocks()
	}
	s.mu.Unlock()
	if !wait(ctx, t.done) {
		return context.Cause(ctx)
	}
	return t.err
}

// Cancel ends the job with [context.Canceled], unless it has ended already. What
// has been committed stays so.
func (t *Ticket) Cancel() { t.abort(context.Canceled) }

// Status returns the job's progress and a fresh prediction.
func (t *Ticket) Status() Status {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	return t.status()
}

func (t *Ticket) abort(err error) {
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	t.fail(err)
}

// The methods below need scheduler.mu held.

func (t *Ticket) status() Status {
	st := Status{
		Name: t.job.Name, Kind: t.job.Kind, Priority: t.job.Priority, Deadline: t.job.Deadline,
		Tasks: t.job.Tasks, Done: t.committed, Prediction: t.predict(), serial: t.serial,
	}
	if st.Finished = !t.finished.IsZero(); st.Finished {
		st.Err = t.err
	} else {
		st.Workers = t.planned.Running()
	}
	return st
}

func (t *Ticket) predict() Prediction {
	p := Prediction{Finish: t.finished}
	if s := t.scheduler; p.Finish.IsZero() {
		if at, ok := s.planner.Finish(s.now(), t.planned); ok {
			p.Finish = s.clock(at)
		}
	}
	earliest := p.Finish
	if earliest.IsZero() {
		earliest = time.Now()
	}
	p.Late = !t.job.Deadline.IsZero() && earliest.After(t.job.Deadline)
	return p
}

// countResults follows the queue for Commit. Once each worker could have a result
// in it, the job is paused, or they would pile up behind a slow Commit.
func (t *Ticket) countResults(change int) {
	t.results += change
	t.planned.Paused = t.results > max(len(t.scheduler.members), 1)
}

// checkContext ends the job if its context has ended, which its watcher may not
// have had time to see.
func (t *Ticket) checkContext() {
	if t.ctx.Err() != nil {
		t.fail(context.Cause(t.ctx))
	}
}

// fail ends the job with err, as soon as any Commit in progress has returned.
func (t *Ticket) fail(err error) {
	if t.err != nil || !t.finished.IsZero() {
		return
	}
	t.err = err
	t.scheduler.interrupt(t.scheduler.planner.Drop(t.planned))
	if !t.committing {
		t.finish()
	}
}

func (t *Ticket) finish() {
	s := t.scheduler
	t.finished = time.Now()
	t.unwatch()
	delete(s.tickets, t)
	if len(s.recent) == recentJobs {
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	s.recent = append(s.recent, t.status())
	close(t.done)
}
