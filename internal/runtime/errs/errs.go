// Package errs holds the errors that the runtime's packages share. Package hybrid
// publishes and documents them.
package errs

import (
	"context"
	"errors"
	"fmt"
)

// The kinds of error.
var (
	ErrClosed      = errors.New("closed")
	ErrInvalid     = errors.New("invalid argument")
	ErrRange       = errors.New("out of range")
	ErrOverlap     = errors.New("overlapping access")
	ErrFault       = errors.New("kernel fault")
	ErrPoisoned    = errors.New("array is poisoned")
	ErrDevice      = errors.New("device unavailable")
	ErrBadConfig   = errors.New("bad configuration")
	ErrMismatch    = errors.New("the ranks made different calls")
	ErrSkipped     = errors.New("skipped after a failure")
	ErrUnknownName = errors.New("unknown name")
	ErrPanic       = errors.New("panic")

	ErrRuntimeClosed = fmt.Errorf("the Runtime is %w", ErrClosed)
	ErrArrayClosed   = fmt.Errorf("the array is %w", ErrClosed)
)

// Stop ends a run with no error.
var Stop = errors.New("hybrid: stop") //nolint:staticcheck // a signal, like fs.SkipAll

// Invalid returns an error that wraps ErrInvalid.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// Device returns an error that wraps ErrDevice, and says why a device cannot work.
func Device(id string, why error) error { return fmt.Errorf("%w: %s: %w", ErrDevice, id, why) }

// TellsOfPoison reports whether an error warns its reader that contents are lost.
func TellsOfPoison(err error) bool { return errors.Is(err, ErrPoisoned) || errors.Is(err, ErrFault) }

// WithCause adds the cause of a context's end to an error that stems from that end.
func WithCause(ctx context.Context, err error) error {
	if err == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	if cause := context.Cause(ctx); !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

// StepError is the error of a run that was cancelled, or that failed once it had begun.
type StepError struct {
	Loop  string
	Steps int // whole steps that ran
	Of    int // steps asked for
	Err   error
}

func (e *StepError) Error() string {
	return fmt.Sprintf("hybrid: loop %q stopped after %d of %d steps: %v", e.Loop, e.Steps, e.Of, e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }

// TaskError is the failure of one task.
type TaskError struct {
	Queue string // the name given to NewTask
	Task  int64  // counted from 1, in the order in which that queue accepted them
	Err   error
}

func (e *TaskError) Error() string {
	return fmt.Sprintf("hybrid: task %d of %q: %v", e.Task, e.Queue, e.Err)
}

func (e *TaskError) Unwrap() error { return e.Err }

// RankError is an error that arose on one rank of a cluster.
type RankError struct {
	Rank int
	Err  error
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }

func (e *RankError) Unwrap() error { return e.Err }
