package kernels

import (
	"context"
	"fmt"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
)

// A routine that plans its own launches joins a chain as a function that declares its data. That
// moves no array but a wrapped one, and leaves the routine free to hold the arrays and to take
// its turn at a device. Cancellation waits for the end of the step, so it gets no context.

// argument is an array of one axis that a routine reads or writes.
type argument struct {
	name    string
	array   hybrid.Operand
	handle  *direct.Handle
	written bool
}

func input[T any](name string, a *hybrid.Array[T]) argument {
	return argument{name, a, handle(a), false}
}

func output[T any](name string, a *hybrid.Array[T]) argument {
	return argument{name, a, handle(a), true}
}

// arguments are those of one routine.
type arguments []argument

// check refuses an array that is nil, has several axes, or is written and shares memory with another.
func (args arguments) check(function string) error {
	for i, arg := range args {
		a := arg.handle.Array()
		if a == nil {
			return badArgument(function, "%s is nil", arg.name)
		}
		if a.Rank != 1 {
			return badArgument(function, "%s has shape %v, and should have one axis", arg.name, a.Dims())
		}
		for _, other := range args[:i] {
			if (arg.written || other.written) && a.SharesMemory(other.handle.Array()) {
				return blame(function, fmt.Errorf("%w: %s and %s share memory; give each its own", hybrid.ErrOverlap, other.name, arg.name))
			}
		}
	}
	return nil
}

// sameLength refuses two arrays that have passed check, unless they are as long as each other.
func sameLength(function string, a, b argument) error {
	if m, n := a.handle.Array().Len, b.handle.Array().Len; m != n {
		return badArgument(function, "%s has %d elements and %s has %d; they must be equal", a.name, m, b.name, n)
	}
	return nil
}

func (args arguments) runtime() *hybrid.Runtime { return (*hybrid.Runtime)(args[0].handle.Runtime()) }

// hold calls f with the arrays locked. Those that are written come first.
func (args arguments) hold(f func(*direct.Runtime, []*direct.Array) error) error {
	handles, written := make([]*direct.Handle, len(args)), 0
	for i, arg := range args {
		if handles[i] = arg.handle; arg.written {
			written++
		}
	}
	return holding(context.Background(), args.runtime(), written, handles, f)
}

// call returns the call that runs a routine, which touches only the arrays and any more data.
func (args arguments) call(routine func() error, more ...hybrid.Use) hybrid.Call {
	for _, arg := range args {
		if arg.written {
			more = append(more, hybrid.Out(arg.array))
		} else {
			more = append(more, hybrid.In(arg.array))
		}
	}
	return hybrid.Do(routine).Using(more...)
}
