package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Limits on a job.
const (
	MaxTasks    = 1 << 32
	MaxPriority = 1 << 20
)

var (
	// ErrInvalid is wrapped by the error for a job or worker that is refused.
	ErrInvalid = errors.New("schedule: invalid argument")
	// ErrClosed is returned after Close, and ends the jobs that Close finds
	// unfinished.
	ErrClosed = errors.New("schedule: scheduler is closed")
	// ErrDeadlock is wrapped by the error of a [Ticket.Wait], inside a Run or a
	// Commit, that could never return.
	ErrDeadlock = errors.New("schedule: deadlock")
)

// Job is a batch of elementary tasks, numbered from 0, that may run in any order.
type Job struct {
	// Name labels the job in reports and errors. The default is Kind.
	Name string
	// Kind is required. Speeds are learned for each kind, so its tasks should
	// cost about the same, in this job and in others.
	Kind string
	// Tasks is at most MaxTasks. A job of none is finished at once.
	Tasks uint64
	// Priority is what missing the deadline costs beside other jobs, from 1 to
	// MaxPriority. 0 means 1.
	Priority int
	// Deadline is when the job should be finished; the zero time is none. A job
	// that cannot keep it, or is past it already, still runs.
	Deadline time.Time
	// Input is handed to the workers, which must only read it.
	Input any
	// Commit, if not nil, receives the results. Its ranges come in any order,
	// never overlap, and cover every task if the job succeeds. Calls for one
	// job never overlap, and all return before the job is done. An error or a
	// panic ends the job. While results queue for a slow Commit, the workers
	// turn to other jobs. It may submit, cancel and wait for those.
	Commit func(r Range, result any) error
}

func (j *Job) validate() error {
	switch {
	case j.Kind == "":
		return fmt.Errorf("%w: job %q has no Kind; name the sort of task, so that speeds can be learned", ErrInvalid, j.Name)
	case j.Tasks > MaxTasks:
		return fmt.Errorf("%w: job %q has %d tasks and the limit is 2^32; split it, or make its tasks larger", ErrInvalid, j.Name, j.Tasks)
	case j.Priority < 0 || j.Priority > MaxPriority:
		return fmt.Errorf("%w: job %q has priority %d; use 1 to %d", ErrInvalid, j.Name, j.Priority, MaxPriority)
	}
	return nil
}

// Range is the tasks from Lo up to but not including Hi.
type Range struct{ Lo, Hi uint64 }

// Len returns the number of tasks.
func (r Range) Len() uint64 { return r.Hi - r.Lo }

// Chunk is the part of a job that a worker is asked to run.
type Chunk struct {
	Range
	Kind  string
	Input any
}

// Worker is anything that can run chunks.
type Worker interface {
	// Name is unique within a scheduler. Speeds are stored under it, so it
	// should name the same hardware in every run.
	Name() string

	// Run computes a chunk's result for the job's Commit. It is called for one
	// chunk at a time. The result may be thrown away, and another worker may be
	// running the same tasks, so Run must have no effect that cannot be
	// repeated. It should return soon after ctx ends.
	//
	// After an error or a panic the tasks are tried again. An error that wraps
	// [errors.ErrUnsupported] says that the worker never runs this kind.
	Run(ctx context.Context, c Chunk) (result any, err error)
}

// Func returns a worker with the given name and Run method.
func Func(name string, run func(ctx context.Context, c Chunk) (any, error)) Worker {
	return &funcWorker{name, run}
}

type funcWorker struct {
	name string
	run  func(context.Context, Chunk) (any, error)
}

func (w *funcWorker) Name() string                                  { return w.name }
func (w *funcWorker) Run(ctx context.Context, c Chunk) (any, error) { return w.run(ctx, c) }

// TaskError ends a job when one of its tasks keeps failing on every worker.
type TaskError struct {
	Job    string
	Task   uint64
	Worker string // the last to try
	Err    error  // what it returned
}

func (e *TaskError) Error() string {
	return fmt.Sprintf("schedule: task %d of job %q failed on every worker, last on %s: %v", e.Task, e.Job, e.Worker, e.Err)
}

func (e *TaskError) Unwrap() error { return e.Err }

// PanicError is a panic in a worker's Run or a job's Commit.
type PanicError struct {
	Value any // nil if the goroutine exited without one
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
