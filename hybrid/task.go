package hybrid

import (
	"context"

	"github.com/troika/troika/internal/runtime/tasks"
)

// MaxPending, 16,384, is the most unfinished tasks that one [Task] holds. Submit blocks while it
// has so many.
const MaxPending = tasks.MaxPending

// Task is a queue of tasks: chains of calls that each run whole on one device. The result is that
// of running them one by one in the order of submission, which holds across all the queues of a
// Runtime. Tasks whose arrays and pointers do not conflict run at the same time.
//
// Nothing else is ordered with tasks. A For, Read, Write or Close takes its turn at an array
// between any two of them, so Wait first; and until then leave alone the wrapped slices and the
// variables that they use.
//
// A Task is safe for concurrent use. It holds no goroutine while it is empty, and need not be closed.
type Task struct{ queue *tasks.Queue }

// NewTask returns an empty queue, with a name for reports and for stored tuning.
func NewTask(rt *Runtime, name string) *Task {
	if rt == nil {
		return &Task{}
	}
	return &Task{rt.engine().Tasks().NewQueue(name)}
}

var errNoRuntime = invalid("the Task has no Runtime")

// Submit adds one task, which runs the calls in order, and returns without waiting for it. While
// [MaxPending] tasks are unfinished it blocks until there is room or ctx ends. If it returns an
// error it has added nothing.
//
// If ctx ends before the task starts, the task fails with the context's error.
//
// A [Do] may touch anything, so a task that has one waits for all the earlier tasks of this queue,
// and all the later ones wait for it. [Call.Using] and [Func] declare a function's data instead.
func (t *Task) Submit(ctx context.Context, calls ...Call) error {
	if t.queue == nil {
		return errNoRuntime
	}
	return t.queue.Submit(ctx, inner(calls))
}

// Wait returns once the queue is empty, with the failures since the last Wait that did so: each
// is a [*TaskError], and skipped tasks add [ErrSkipped]. Until then, a task is skipped if it uses
// what a failed or skipped one was to write.
//
// If ctx ends first, Wait returns its error and the tasks carry on.
//
// A task's function may wait for another queue. If that queue cannot empty until the function
// returns, or is the task's own, Wait returns [ErrInvalid].
func (t *Task) Wait(ctx context.Context) error {
	if t.queue == nil {
		return errNoRuntime
	}
	return t.queue.Wait(ctx)
}
