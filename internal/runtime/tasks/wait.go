package tasks

import (
	"context"
	"slices"
	"time"

	"github.com/petermattis/goid"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
)

// waiter is a goroutine that waits for a queue to be empty, or to have room.
//
// It may be a task's function. That gives up its place meanwhile, since the tasks that it
// waits for may need it.
type waiter struct {
	queue *Queue
	// submitted, if it waits for room, is the queue's count when that was found full.
	submitted int64
	worker    *worker // if it is a task's function
	answer    chan answer
}

type answer struct {
	outcome error // of the queue's tasks
	err     error // why the wait is over without one
}

// loanPeriod is how often a waiter looks whether it holds up the tasks itself.
const loanPeriod = 5 * time.Millisecond

var (
	errOwnQueue = errs.Invalid("a task's function cannot wait for its own queue, which would wait for the function")
	errDeadlock = errs.Invalid("a task's function is waiting for tasks that cannot start until it returns, since they use its data or follow it")
	errLent     = errs.Invalid("a function that works on an array in place is waiting for tasks that need the array; use a Do")
	errInTask   = errs.Invalid("a task's function cannot close the Runtime, which would wait for the function")
)

// await blocks until a waiter is answered, or ctx ends.
func (s *Scheduler) await(ctx context.Context, w *waiter) (outcome, err error) {
	w.answer = make(chan answer, 1)
	s.mu.Lock()
	w.worker = s.callingWorker()
	if w.worker != nil && w.submitted == 0 && w.worker.task.Task.queue == w.queue {
		s.mu.Unlock()
		return nil, errOwnQueue
	}
	s.enrol(w)
	s.drain()
	s.answerWaiters(w.queue, true)
	s.dispatch(nil)
	s.mu.Unlock()

	// Only a wait that has lasted looks for loans, since that reads the list of all arrays.
	var look <-chan time.Time
	if w.worker == nil && len(w.answer) == 0 {
		look = time.After(loanPeriod)
	}
	for {
		select {
		case a := <-w.answer:
			return a.outcome, a.err
		case <-ctx.Done():
			return s.abandon(w, errs.WithCause(ctx, ctx.Err()))
		case <-look:
		}
		if !s.Memory.LentToCaller() {
			continue
		}
		if s.waitsForCaller(w.queue) {
			return s.abandon(w, errLent)
		}
		look = time.After(loanPeriod)
	}
}

// abandon ends a wait with an error, unless it has just been answered.
func (s *Scheduler) abandon(w *waiter, why error) (outcome, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(w.queue.waiters, w) {
		s.reply(w, answer{err: why})
	}
	a := <-w.answer
	return a.outcome, a.err
}

// waitsForCaller reports whether a queue cannot end while the caller, which is no task, has
// its arrays on loan: a task of the queue needs one, or all that could still run do.
func (s *Scheduler) waitsForCaller(q *Queue) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	stuck, going := 0, 0
	for _, site := range s.sites {
		going += len(site.running) - site.waiting
		for _, w := range site.running {
			if j := &w.task.Task; j.needsLoan() {
				if stuck++; j.queue == q {
					return true
				}
			}
		}
	}
	return stuck > 0 && stuck >= going
}

// needsLoan reports whether a task needs an array that the caller has on loan.
func (j *job) needsLoan() bool {
	for i, c := range j.calls() {
		for arg, a := range c.Arrays {
			if (memory.Use{Array: a, Write: j.writes(i, c, arg)}).WaitsForCaller() {
				return true
			}
		}
	}
	return false
}

// callingWorker returns the worker whose task is running on the caller's goroutine, if any.
func (s *Scheduler) callingWorker() *worker {
	self := goid.Get()
	for _, site := range s.sites {
		for _, w := range site.running {
			if w.goroutine.Load() == self {
				return w
			}
		}
	}
	return nil
}

func (s *Scheduler) enrol(w *waiter) {
	w.queue.waiters, s.waiters = append(w.queue.waiters, w), append(s.waiters, w)
	if w.worker != nil {
		s.dismiss(w.worker)
		s.setWaiting(w.worker, 1)
	}
}

func (s *Scheduler) reply(w *waiter, a answer) {
	isThis := func(other *waiter) bool { return other == w }
	w.queue.waiters, s.waiters = slices.DeleteFunc(w.queue.waiters, isThis), slices.DeleteFunc(s.waiters, isThis)
	if w.worker != nil {
		s.setWaiting(w.worker, -1)
	}
	w.answer <- a
}

// setWaiting adds 1 when a worker gives up its place, and -1 when it takes it back.
func (s *Scheduler) setWaiting(w *worker, change int) {
	s.sites[w.Site].waiting += change
	if w.Site == 0 {
		s.busy -= change * w.Cores
	}
}

// answerWaiters ends the waits for a queue that can end. Waking a Submit for every tiny task
// would cost more than the tasks, so unless eager is set it waits for plenty of room.
func (s *Scheduler) answerWaiters(q *Queue, eager bool) {
	full := int64(MaxPending)
	if !eager {
		full = MaxPending * 3 / 4
	}
	var outcome error
	taken := false
	for i := len(q.waiters) - 1; i >= 0; i-- {
		switch w := q.waiters[i]; {
		case w.submitted != 0:
			if w.submitted-q.ended < full || s.Memory.Closed() {
				s.reply(w, answer{})
			}
		case q.ended == q.admitted:
			if !taken {
				outcome, taken = q.takeOutcome(), true
			}
			s.reply(w, answer{outcome: outcome})
		}
	}
}

// answerAll is an eager answerWaiters for every queue.
func (s *Scheduler) answerAll() {
	for _, w := range slices.Clone(s.waiters) {
		s.answerWaiters(w.queue, true)
	}
}

// extraPlaces returns how many tasks the host may run beyond its cores. A goroutine that a
// function has started, and is waiting for, cannot be told from any other. So while functions
// hold every place, each waiter whose queue has nothing running is given one.
func (s *Scheduler) extraPlaces() (places int) {
	for _, w := range s.waiters {
		if w.worker == nil && w.queue.running == 0 {
			places++
		}
	}
	if places > 0 && slices.ContainsFunc(s.sites[0].running, func(w *worker) bool { return !w.task.Task.form.hasFunc }) {
		return 0
	}
	return places
}

// breakDeadlock fails the latest wait of a function, if nothing else can ever happen.
func (s *Scheduler) breakDeadlock() {
	if s.board.Len() > 0 || slices.ContainsFunc(s.sites, func(t *site) bool { return len(t.running) > t.waiting || t.list.Len() > 0 }) {
		return
	}
	before := len(s.waiters)
	s.answerAll()
	if len(s.waiters) < before {
		return
	}
	for _, w := range slices.Backward(s.waiters) {
		if w.worker != nil {
			s.reply(w, answer{err: errDeadlock})
			return
		}
	}
}

// CheckClose returns an error if the caller is a task's function.
func (s *Scheduler) CheckClose() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callingWorker() != nil {
		return errInTask
	}
	return nil
}

// Close waits for the running tasks of a runtime that has been shut, and saves what was
// learned. The other tasks fail as their turn comes.
func (s *Scheduler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.answerAll()
	s.dispatch(nil)
	if s.pending > 0 {
		s.idle = make(chan struct{})
		idle := s.idle
		s.mu.Unlock()
		<-idle
		s.mu.Lock()
	}
	s.saveKinds()
}
