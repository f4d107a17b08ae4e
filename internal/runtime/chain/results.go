package chain

import (
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/reduce"
)

// indices is the variable that a Position goes to.
type indices = [abi.MaxAxes]int

// SetPointers takes a kernel's *T parameters, and then a pointer for each result of its Go function.
func (c *Call) SetPointers(given []unsafe.Pointer) {
	loads := len(c.Kernel.Pointers)
	copy(c.Pointers[:loads], given)
	variable := loads - 1
	for i, r := range c.Kernel.Results {
		if !r.Continues {
			variable++
		}
		if variable < len(given) && given[variable] != nil { // or else Check refuses the call
			c.Pointers[loads+i] = unsafe.Add(given[variable], r.Offset)
		}
	}
}

// variableOf returns the number, from 1, of the Go function's result that holds result i.
func variableOf(results []abi.Result, i int) (n int) {
	for _, r := range results[:i+1] {
		if !r.Continues {
			n++
		}
	}
	return n
}

// resultBytes is the size of the memory that a result goes to.
func resultBytes(r abi.Result) int {
	if r.Op == abi.Position {
		return int(unsafe.Sizeof(indices{}))
	}
	return reduce.Size(r)
}

// numbering returns the part of the scalars of a kernel that has a Position.
func (c *Call) numbering() []abi.Numbering {
	return unsafe.Slice((*abi.Numbering)(unsafe.Pointer(&c.Scalars[c.Kernel.NumberingAt/8])), c.Box.Rank)
}

// numberPoints fills in the numbering, given a sound box.
func (c *Call) numberPoints() {
	n, box, step := c.numbering(), &c.Box, 1
	for axis := box.Rank - 1; axis >= 0; axis-- {
		n[axis].First, n[axis].Step = box.Lo[axis], step
		if box.Reverse>>axis&1 != 0 {
			n[axis].First, n[axis].Step = box.Hi[axis]-1, -step
		}
		step *= box.Len(axis)
	}
}

// pointAt returns the indices of the point that has a position.
func (c *Call) pointAt(position int) (at indices) {
	if position == abi.NoPosition {
		return indices{-1, -1, -1, -1}
	}
	for axis, n := range c.numbering() {
		at[axis], position = n.First+position/n.Step, position%n.Step
	}
	return at
}

// StoreResults writes a word for each of a kernel's results to the user's variables.
func (c *Call) StoreResults(words []uint64) {
	pointers := c.Pointers[len(c.Kernel.Pointers):]
	for i, r := range c.Kernel.Results {
		if r.Op == abi.Position {
			*(*indices)(pointers[i]) = c.pointAt(int(words[i]))
		} else {
			reduce.Store(pointers[i], r, words[i])
		}
	}
}
