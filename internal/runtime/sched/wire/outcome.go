package wire

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Outcome is what a worker made of a chunk, in a form that can be encoded.
type Outcome struct {
	Result              any
	Error               string
	Failed, Unsupported bool
}

// Failure returns the outcome that stands for err.
func Failure(err error) Outcome {
	return Outcome{Failed: true, Error: err.Error(), Unsupported: errors.Is(err, errors.ErrUnsupported)}
}

// Attempt calls f and returns its outcome, which may be a panic.
func Attempt(f func() (any, error)) Outcome {
	done := make(chan Outcome)
	go func() { // of its own, in case f exits it
		var o Outcome
		returned := false
		defer func() {
			if !returned {
				o = Outcome{Failed: true, Error: fmt.Sprintf("panic: %v\n%s", recover(), debug.Stack())}
			}
			done <- o
		}()
		result, err := f()
		if o = (Outcome{Result: result}); err != nil {
			o = Failure(err)
		}
		returned = true
	}()
	return <-done
}

// Values undoes [Attempt]. Of an error it keeps the text, and whether it wraps
// [errors.ErrUnsupported].
func (o Outcome) Values() (result any, err error) {
	switch {
	case o.Unsupported:
		return nil, unsupported(o.Error)
	case o.Failed:
		return nil, errors.New(o.Error)
	}
	return o.Result, nil
}

type unsupported string

func (e unsupported) Error() string { return string(e) }
func (unsupported) Unwrap() error   { return errors.ErrUnsupported }
