package hybrid

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// Call is one link of a chain: a kernel bound to its arguments, a [Swap] or a
// [Do]. It never changes, and can be run any number of times. A mistake in its
// arguments is reported when it is run.
type Call struct{ c *call }

type call struct {
	kernel   *abi.Kernel  // nil for a Swap or a Do
	do       func() error // nil unless it is a Do
	box      footprint.Box
	arrays   []*array
	scalars  []uint64
	pointers []unsafe.Pointer // the *T parameters, then the results
	err      error

	hand   *Kernel // if the kernel is hand-written
	values []any   // its scalars

	declared *declaration // if it is a function that has declared its data

	// current, if it is set, gives the call to run in this one's place. It is asked
	// when a run starts, after each Do and when a task is submitted.
	current func(*Runtime) *call

	operands []Operand // an Array that nothing refers to is closed
}

// Operand is an *[Array] of any element type.
type Operand interface{ inner() *array }

// Bind makes a Call of a generated kernel. It is for generated code: programs
// use the kernel's own constructor, which checks the arguments' types.
func Bind(k *abi.Kernel, box Box, scalars unsafe.Pointer, arrays []Operand, pointers ...unsafe.Pointer) Call {
	c := &call{kernel: k, box: box.indices(), pointers: pointers}
	given := k.ScalarBytes
	if k.Origin != nil {
		given = k.Origin.ScalarBytes
	}
	c.scalars = make([]uint64, (given+7)/8)
	copy(bytesOf(c.scalars), unsafe.Slice((*byte)(scalars), given))
	c.setOperands(arrays)
	if err := c.checkArguments(); err != nil {
		c.err = fmt.Errorf("kernel %s: %w", k.Name, err)
	} else if k.Origin != nil {
		c.follow(k.Origin)
	}
	return Call{c}
}

func (c *call) setOperands(operands []Operand) {
	c.operands, c.arrays = operands, make([]*array, len(operands))
	for i, o := range operands {
		c.arrays[i] = o.inner()
	}
}

func (c *call) checkArguments() error {
	k := c.kernel
	for i, a := range c.arrays {
		want := &k.Arrays[i]
		if a == nil {
			return invalid("array %s is nil, or was not made by this package", want.Name)
		}
		if a.rank != want.Rank {
			return invalid("%s has rank %d, but its array has shape %v", want.Name, want.Rank, a.dims())
		}
	}
	switch i := slices.Index(c.pointers, nil); {
	case i >= len(k.Pointers):
		return invalid("the pointer for result %d is nil", i-len(k.Pointers)+1)
	case i >= 0:
		return invalid("pointer %s is nil", k.Pointers[i].Name)
	}
	return checkBox(&c.box)
}

// Swap exchanges the contents of two arrays of one shape, in constant time.
func Swap[T any](a, b *Array[T]) Call {
	c := &call{}
	c.setOperands([]Operand{a, b})
	switch x, y := c.arrays[0], c.arrays[1]; {
	case x == nil || y == nil:
		c.err = invalid("Swap of a nil array")
	case x.rank != y.rank || x.shape != y.shape:
		c.err = invalid("Swap of arrays with shapes %v and %v", x.dims(), y.dims())
	}
	return Call{c}
}

// Do is a step on the host. It runs on the caller's goroutine once the calls
// before it have finished and stored their results. It may Read and Write
// arrays and run other loops; the chain's arrays are not locked meanwhile.
// An error from f ends the run and is returned wrapped, unless it is [Stop].
func Do(f func() error) Call {
	if f == nil {
		return Call{&call{err: invalid("Do of a nil function")}}
	}
	return Call{&call{do: f}}
}

// Refuse returns a call that stops any chain that holds it from starting, with
// err as the cause. It lets a function that builds calls report a mistake.
func Refuse(err error) Call {
	if err == nil {
		err = invalid("Refuse of a nil error")
	}
	return Call{&call{err: err}}
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}
