package schedule

import (
	"context"
	"fmt"
	"slices"

	"github.com/petermattis/goid"
)

// attemptKey finds the attempt in the context that its Run was given.
type attemptKey struct{}

// A waiter is a Run or a Commit that is waiting for a job of its own scheduler.
type waiter struct {
	*attempt
	inCommit bool
	awaited  *Ticket
	refuse   context.CancelCauseFunc
}

// The methods below need s.mu held.

// caller returns the attempt whose Run or Commit is calling, or nil.
func (s *Scheduler) caller(ctx context.Context) *attempt {
	if a := s.goroutines[goid.Get()]; a != nil {
		return a
	}
	if a, _ := ctx.Value(attemptKey{}).(*attempt); a != nil && s.inFlight[a.lease] != nil {
		return a
	}
	return nil
}

// breakDeadlocks refuses waits, the latest first, until all that are left can end.
func (s *Scheduler) breakDeadlocks() {
	for len(s.waiters) > 0 {
		stuck := slices.Clone(s.waiters)
		for i := 0; i < len(stuck); i++ {
			if !s.heldUp(stuck[i].awaited, stuck) {
				stuck, i = slices.Delete(stuck, i, i+1), -1 // which may free those before it
			}
		}
		if len(stuck) == 0 {
			return
		}
		last := stuck[len(stuck)-1]
		last.refuse(fmt.Errorf("%w: job %q cannot end while job %q waits for it; wait outside Run and Commit", ErrDeadlock, last.awaited.job.Name, last.ticket.job.Name))
		s.removeWaiter(last)
	}
}

// heldUp reports whether a job cannot end while some waiters wait: one of them is
// its own, or they occupy every worker that could run it.
func (s *Scheduler) heldUp(t *Ticket, waiters []*waiter) bool {
	needsWorkers := t.err == nil && t.finished.IsZero() && !t.planned.Complete()
	if slices.ContainsFunc(waiters, func(w *waiter) bool { return w.ticket == t && (w.inCommit || needsWorkers) }) {
		return true
	}
	if s.expecting > 0 {
		return false
	}
	occupied := false
	for _, m := range s.members {
		switch {
		case !needsWorkers || s.planner.RefusedBy(m.slot, t.job.Kind):
		case slices.ContainsFunc(waiters, func(w *waiter) bool { return m.local != nil && w.member.turn == m.turn && !w.inCommit }):
			occupied = true
		default:
			return false
		}
	}
	return occupied
}

func (s *Scheduler) removeWaiter(w *waiter) {
	s.waiters = slices.DeleteFunc(s.waiters, func(other *waiter) bool { return other == w })
}
