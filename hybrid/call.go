package hybrid

import (
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/origin"
)

// Call is one link of a chain: a kernel bound to its arguments, a [Swap], an [Assign], a [Count] or a
// [Do]. It never changes, and can be run any number of times. A mistake in its arguments is
// reported when it is run.
type Call struct{ c *chain.Call }

// inner returns the same memory as the calls that it holds.
func inner(calls []Call) []*chain.Call {
	return unsafe.Slice((**chain.Call)(pointerTo(calls)), len(calls))
}

// Operand is an *[Array] of any element type.
type Operand interface{ array() *memory.Array }

// Bind makes a Call of a generated kernel. It is for generated code: programs use the kernel's
// own constructor, which checks the arguments' types.
func Bind(k *abi.Kernel, box Box, scalars unsafe.Pointer, arrays []Operand, pointers ...unsafe.Pointer) Call {
	scalarBytes := k.ScalarBytes
	if k.Origin != nil {
		scalarBytes = k.Origin.ScalarBytes
	}
	c := chain.NewCall(k, len(arrays), scalarBytes)
	setIndices(&c.Box, box)
	copy(memory.BytesOf(c.Scalars), memory.BytesAt(scalars, scalarBytes))
	for i, a := range arrays {
		c.Arrays[i] = a.array()
	}
	if len(pointers) > 0 {
		c.SetPointers(pointers)
	}
	c.Check()
	if c.Err == nil && k.Origin != nil {
		origin.Follow(c)
	}
	return Call{c}
}

// Swap exchanges the contents of two arrays of one shape, in constant time.
func Swap[T any](a, b *Array[T]) Call { return Call{chain.NewSwap(a.array(), b.array())} }

// Refuse returns a call that stops any chain that holds it from starting, with err as the
// cause. It lets a function that builds calls report a mistake.
func Refuse(err error) Call {
	if err == nil {
		err = errs.Invalid("Refuse of a nil error")
	}
	return Call{chain.Refused(err)}
}
