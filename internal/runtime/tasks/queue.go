// Package tasks orders tasks by the data that they use, places each on a site, and has
// package run run it there.
package tasks

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"unsafe"
	"weak"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/depend"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/run"
)

// MaxPending is the most unfinished tasks that one queue holds.
const MaxPending = 1 << 14

// maxErrors is how many failures one Wait describes. It counts the rest.
const maxErrors = 16

// Queue is the inside of a hybrid.Task.
type Queue struct {
	s     *Scheduler
	loop  *run.Loop
	forms formCache

	// Guarded by the intake's lock. seenEnded lags behind ended, so that Submit seldom reads
	// what the workers write.
	submitted, seenEnded int64

	_ [64]byte // the scheduler's lock guards the rest

	tally           *tally
	admitted, ended int64
	running         int
	all             depend.Datum[job] // every task reads it, and a barrier writes it
	waiters         []*waiter
	outcome
}

// outcome is what the next Wait reports.
type outcome struct {
	failure         *depend.Failure
	errs            []error
	failed, skipped int
}

// NewQueue returns an empty queue.
func (s *Scheduler) NewQueue(name string) *Queue {
	return &Queue{s: s, loop: s.Loop(name), tally: s.tallyNamed(name)}
}

func (q *Queue) name() string { return q.loop.Record.Name }

// Submit adds one task, unless it returns an error.
func (q *Queue) Submit(ctx context.Context, calls []*chain.Call) error {
	if q.s.Ranks.Size() > 1 {
		return fmt.Errorf("hybrid: %w", errs.Invalid("tasks run in no fixed order, so not across ranks; use a For, or the runtime that Detach lends"))
	}
	j := submission{queue: q, ctx: ctx}
	err := q.take(&j, calls)
	if err == nil {
		err = q.s.submit(&j)
	}
	if err != nil {
		return fmt.Errorf("hybrid: task for %q: %w", q.name(), err)
	}
	return nil
}

// Wait returns once the queue is empty, with the failures since the last Wait that did so.
func (q *Queue) Wait(ctx context.Context) error {
	outcome, err := q.s.await(ctx, &waiter{queue: q})
	if err != nil {
		return fmt.Errorf("hybrid: waiting for %q: %w", q.name(), err)
	}
	return outcome
}

// takeOutcome returns the failures of an empty queue, and makes it as good as new.
func (q *Queue) takeOutcome() error {
	if more := q.failed - len(q.errs); more > 0 {
		q.errs = append(q.errs, fmt.Errorf("hybrid: %d more tasks of %q failed", more, q.name()))
	}
	if q.skipped > 0 {
		err := fmt.Errorf("hybrid: %d tasks of %q were %w", q.skipped, q.name(), errs.ErrSkipped)
		if q.failed == 0 { // it was in another queue
			err = fmt.Errorf("%w: %w", err, q.failure.Cause)
		}
		q.errs = append(q.errs, err)
	}
	if q.failure != nil {
		q.s.graph.Forgive(q.failure)
	}
	err := errors.Join(q.errs...)
	q.outcome = outcome{}
	return err
}

// noteFailure records a task that failed, or else was skipped because of err, and returns
// the mark for its data.
func (j *job) noteFailure(err error, skipped bool) *depend.Failure {
	q := j.queue
	if skipped {
		q.skipped++
		q.tally.skipped++
	} else {
		err = &errs.TaskError{Queue: q.name(), Task: j.number, Err: err}
		q.failed++
		q.tally.failed++
		if q.failed <= maxErrors {
			q.errs = append(q.errs, err)
		}
	}
	if q.failure == nil {
		q.failure = depend.NewFailure(err)
	}
	j.uses(func(*memory.Array, bool) {}, func(m chain.MemoryUse) {
		if m.Write {
			q.s.graph.Memory(uintptr(m.At), m.Size).MarkWhile(watchLife(m.At))
		}
	})
	return q.failure
}

// watchLife returns a function that reports whether some memory has yet to be collected. It is
// nil for memory that is not Go's, such as a mapped file.
func watchLife(at unsafe.Pointer) (exists func() bool) {
	// Given such memory AddCleanup panics, whereas weak.Make would end the program.
	defer func() { _ = recover() }()
	runtime.AddCleanup((*byte)(at), func(struct{}) {}, struct{}{}).Stop()
	pointer := weak.Make((*byte)(at))
	return func() bool { return pointer.Value() != nil }
}
