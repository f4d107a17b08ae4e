package hybrid

import (
	"errors"
	"fmt"
)

// Errors of this package wrap one of these, and name the cause.
var (
	// ErrClosed is the use of a closed Array or Runtime.
	ErrClosed = errors.New("closed")
	// ErrInvalid is a wrong shape, box or argument.
	ErrInvalid = errors.New("invalid argument")
	// ErrRange is a box that takes a kernel outside an array.
	ErrRange = errors.New("out of range")
	// ErrOverlap is a call in which one point may write what another touches.
	ErrOverlap = errors.New("overlapping access")
	// ErrFault is an index out of range, a negative shift or a division by zero
	// met while a kernel ran.
	ErrFault = errors.New("kernel fault")
	// ErrPoisoned is the use of an array whose contents were lost to a fault or
	// with a device. Writing the whole array clears it.
	ErrPoisoned = errors.New("array is poisoned")
	// ErrDevice is a named device that cannot be opened or cannot do the work.
	ErrDevice = errors.New("device unavailable")
)

// Stop, returned by the function of a [Do], skips the rest of the step and ends
// the run with no error.
var Stop = errors.New("hybrid: stop") //nolint:staticcheck // a signal, like fs.SkipAll

// StepError is the error of a run that was cancelled, or that failed once it
// had begun.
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

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
