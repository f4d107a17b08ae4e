package hybrid

import (
	"fmt"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/verify"
)

// Errors of this package wrap one of these, and name the cause.
var (
	// ErrClosed is the use of a closed Array or Runtime.
	ErrClosed = errs.ErrClosed
	// ErrInvalid is a wrong shape, box or argument, or a call that would wait for ever.
	ErrInvalid = errs.ErrInvalid
	// ErrRange is a box that takes a kernel outside an array.
	ErrRange = errs.ErrRange
	// ErrOverlap is a call in which one point may write what another touches, unless the
	// kernel is marked ordered.
	ErrOverlap = errs.ErrOverlap
	// ErrStale is a call of a kernel that has changed, or whose helpers, types or constants
	// have, since 'go generate' last ran.
	ErrStale = verify.ErrStale
	// ErrFault is an index out of range, a negative shift or a division by zero met while a
	// kernel ran.
	ErrFault = errs.ErrFault
	// ErrPoisoned is the use of an array whose contents were lost to a fault or with a
	// device. Writing the whole array clears it.
	ErrPoisoned = errs.ErrPoisoned
	// ErrDevice is a named device that cannot be opened or cannot do the work.
	ErrDevice = errs.ErrDevice
	// ErrSkipped reports tasks that did not run because they depend on one that failed.
	ErrSkipped = errs.ErrSkipped
	// ErrPanic is a panic, or a call of runtime.Goexit, in a task's function.
	ErrPanic = errs.ErrPanic
	// ErrMismatch says that the ranks of a cluster made different calls. From then on their
	// runtimes can only be closed.
	ErrMismatch = errs.ErrMismatch
	// ErrUnknownName is a name that matches no tuner or parameter of a runtime.
	ErrUnknownName = errs.ErrUnknownName
)

// ErrBadConfig is for a tuned function to wrap in its error when the present values cannot
// work. The tuner then avoids them.
var ErrBadConfig = errs.ErrBadConfig

// Stop, returned by the function of a [Do], skips the rest of the step and ends the run with
// no error.
var Stop = errs.Stop

// StepError is the error of a run that was cancelled, or that failed once it had begun. It
// unwraps to Err. Its fields are:
//
//	Loop  string
//	Steps int // whole steps that ran
//	Of    int // steps asked for
//	Err   error
type StepError = errs.StepError

// TaskError is the failure of one task. It unwraps to Err. Its fields are:
//
//	Queue string // the name given to NewTask
//	Task  int64  // counted from 1, in the order in which that Task accepted them
//	Err   error
type TaskError = errs.TaskError

// RankError is an error that arose on one rank of a cluster. Every rank returns it. It
// unwraps to Err. Its fields are:
//
//	Rank int
//	Err  error
//
// Err is the error itself on that rank. On the others it has the same text, and matches the
// same errors of this package, device, context and io/fs.
type RankError = errs.RankError

// blame says which function an error, if there is one, comes from.
func blame(function string, err error) error {
	if err != nil {
		return fmt.Errorf("hybrid: %s: %w", function, err)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("hybrid: %w", errs.Invalid(format, args...))
}
