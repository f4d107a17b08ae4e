package hybrid

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/internal/runtime/depend"
)

// MaxPending is the most unfinished tasks that one [Task] holds. Submit blocks
// while it has so many.
const MaxPending = 1 << 14

// maxTaskErrors is how many failures one Wait describes. It counts the rest.
const maxTaskErrors = 16

var (
	// ErrSkipped reports tasks that did not run because they depend on one that failed.
	ErrSkipped = errors.New("skipped after a failure")
	// ErrPanic is a panic, or a call of runtime.Goexit, in a task's function.
	ErrPanic = errors.New("panic")
)

// TaskError is the failure of one task.
type TaskError struct {
	Queue string // the name given to NewTask
	Task  int64  // counted from 1, in the order in which that Task accepted them
	Err   error
}

func (e *TaskError) Error() string {
	return fmt.Sprintf("hybrid: task %d of %q: %v", e.Task, e.Queue, e.Err)
}

func (e *TaskError) Unwrap() error { return e.Err }

// Task is a queue of tasks: chains of calls that each run whole on one device.
// The result is that of running them one by one in the order of submission,
// which holds across all the queues of a Runtime. Tasks whose arrays and
// pointers do not conflict run at the same time.
//
// Nothing else is ordered with tasks. A For, Read, Write or Close takes its turn
// at an array between any two of them, so Wait first; and until then leave alone
// the wrapped slices and the variables that they use.
//
// A Task is safe for concurrent use. It holds no goroutine while it is empty,
// and need not be closed.
type Task struct {
	s     *scheduler
	loop  *loop
	forms formCache

	// Guarded by the intake's lock. seenEnded lags behind ended, so that Submit
	// seldom reads what the workers write.
	submitted, seenEnded int64

	_ [64]byte
	queueState
}

// queueState is the part of a Task that the scheduler's lock guards.
type queueState struct {
	tally           *TaskReport
	admitted, ended int64
	seenSubmitted   int64             // when Submit last found it full
	all             depend.Datum[job] // every task reads it, and a barrier writes it
	waiters         []chan error
	outcome
}

// outcome is what the next Wait reports.
type outcome struct {
	failure         *depend.Failure
	errs            []error
	failed, skipped int
	marked          map[unsafe.Pointer]bool // kept alive, lest new data take a marked address
}

// NewTask returns an empty queue, with a name for reports and for stored tuning.
func NewTask(rt *Runtime, name string) *Task {
	if rt == nil {
		return &Task{}
	}
	s := rt.scheduler()
	return &Task{s: s, loop: rt.loopNamed(name), queueState: queueState{tally: s.tallyNamed(name)}}
}

var errNoRuntime = fmt.Errorf("hybrid: %w", invalid("the Task has no Runtime"))

// Submit adds one task, which runs the calls in order, and returns without
// waiting for it. While [MaxPending] tasks are unfinished it blocks until there
// is room or ctx ends. If it returns an error it has added nothing.
//
// If ctx ends before the task starts, the task fails with the context's error.
//
// A [Do] may touch anything, so a task that has one waits for all the earlier
// tasks of this queue, and all the later ones wait for it. [Call.Using] and
// [Func] declare a function's data instead. A task's function must not call Wait
// or close the Runtime, which would wait for the task itself.
func (q *Task) Submit(ctx context.Context, calls ...Call) error {
	if q.s == nil {
		return errNoRuntime
	}
	if q.s.rt.ranks != nil {
		return fmt.Errorf("hybrid: %w", invalid("tasks run in no fixed order, so not across ranks; use a For, or the runtime that Detach lends"))
	}
	if slices.ContainsFunc(calls, Call.varies) {
		calls = q.s.rt.current(calls)
	}
	f, err := q.forms.find(q.s.rt, calls)
	if err == nil {
		j := submission{queue: q, form: f, ctx: ctx}
		if len(calls) == 1 {
			j.one[0] = calls[0]
		} else {
			j.many = slices.Clone(calls)
		}
		err = q.s.submit(&j)
	}
	if err != nil {
		return fmt.Errorf("hybrid: task for %q: %w", q.loop.name, err)
	}
	return nil
}

// Wait returns once the queue is empty, with the failures since the last Wait
// that did so: each is a [*TaskError], and skipped tasks add [ErrSkipped]. Until
// then, a task is skipped if it uses what a failed or skipped one was to write.
//
// If ctx ends first, Wait returns its error and the tasks carry on.
func (q *Task) Wait(ctx context.Context) error {
	s := q.s
	if s == nil {
		return errNoRuntime
	}
	answer := make(chan error, 1)
	s.mu.Lock()
	q.waiters = append(q.waiters, answer)
	s.drain()
	s.answer(q)
	s.dispatch(nil)
	s.mu.Unlock()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(q.waiters, answer)
	if at < 0 {
		return <-answer
	}
	q.waiters = slices.Delete(q.waiters, at, at+1)
	return fmt.Errorf("hybrid: waiting for %q: %w", q.loop.name, whyDone(ctx))
}

// whyDone returns a context's error, with its cause if that says more.
func whyDone(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

// answer ends a queue's Waits if it is empty.
func (s *scheduler) answer(q *Task) {
	if len(q.waiters) == 0 || q.ended < q.admitted {
		return
	}
	if more := q.failed - len(q.errs); more > 0 {
		q.errs = append(q.errs, fmt.Errorf("hybrid: %d more tasks of %q failed", more, q.loop.name))
	}
	if q.skipped > 0 {
		err := fmt.Errorf("hybrid: %d tasks of %q were %w", q.skipped, q.loop.name, ErrSkipped)
		if q.failed == 0 { // it was in another queue
			err = fmt.Errorf("%w: %w", err, q.failure.Cause)
		}
		q.errs = append(q.errs, err)
	}
	for _, answer := range q.waiters {
		answer <- errors.Join(q.errs...)
	}
	if q.failure != nil {
		s.graph.Forgive(q.failure)
	}
	q.waiters, q.outcome = q.waiters[:0], outcome{}
}

// noteFailure records a task that failed, or else was skipped because of err,
// and returns the mark for its data.
func (j *job) noteFailure(err error, skipped bool) *depend.Failure {
	q := j.queue
	if skipped {
		q.skipped++
		q.tally.Skipped++
	} else {
		err = &TaskError{Queue: q.loop.name, Task: j.number, Err: err}
		if q.failed++; q.failed <= maxTaskErrors {
			q.errs = append(q.errs, err)
		}
		q.tally.Failed++
	}
	if q.failure == nil {
		q.failure, q.marked = depend.NewFailure(err), map[unsafe.Pointer]bool{}
	}
	j.uses(func(*array, bool) {}, func(m memoryUse) {
		if m.write {
			q.marked[m.at] = true
		}
	})
	return q.failure
}
