package chain

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/scratch"
)

// Call is a kernel with its arguments, a swap of two arrays, an assignment, a count or a function.
// It never changes once it is made.
type Call struct {
	Kernel   *abi.Kernel // nil for the other kinds
	Box      footprint.Box
	Arrays   []*memory.Array
	Scalars  []uint64
	Pointers []unsafe.Pointer // the *T parameters, then the results
	Err      error            // why no chain may hold it

	Hand *HandCall // if the kernel is hand-written
	Func *Func     // if it is a function

	// Source, if it is set, gives the call to run in this one's place.
	Source Source
}

// Source follows the Go code behind a call.
type Source interface {
	// Settled reports whether the call will always stand for itself.
	Settled() bool
	// Current is asked when a run starts, after each function and when a task is submitted.
	Current(*memory.Manager) *Call
	// Variables returns the memory of the package variables that the call reads. It may be
	// asked while they are being written.
	Variables() []MemoryUse
	// Origin returns that of the kernel's first form.
	Origin() *abi.Origin
}

// Origin ties the call's kernel, in whichever form, to its Go code. It may be nil.
func (c *Call) Origin() *abi.Origin {
	if c.Source != nil {
		return c.Source.Origin()
	}
	return c.Kernel.Origin
}

// Variables returns the memory of the package variables that the call reads.
func (c *Call) Variables() []MemoryUse {
	if c == nil || c.Source == nil {
		return nil
	}
	return c.Source.Variables()
}

func (c *Call) varies() bool { return c != nil && c.Source != nil && !c.Source.Settled() }

// HandCall is what a call of a hand-written kernel has besides.
type HandCall struct {
	*handwritten.Kernel
	Values []any // its scalars
}

// Func is a step on the host.
type Func struct {
	Run  func() error
	code uintptr // of the user's function, which Run may wrap; 0 if it is not Declared
	// Declared says that it touches only the call's arrays, and Memory.
	Declared bool
	InPlace  bool   // it works in its arrays' own memory
	Writes   []bool // by array
	Memory   []MemoryUse
}

// Code tells functions apart by their source, whatever they have captured.
func (f *Func) Code() uintptr {
	if f.Declared {
		return f.code
	}
	return reflect.ValueOf(f.Run).Pointer()
}

// MemoryUse is some bytes that a call reads or writes.
type MemoryUse struct {
	At    unsafe.Pointer
	Size  int
	Write bool
}

// Layout describes the bytes as an array of one element.
func (m MemoryUse) Layout() footprint.Layout {
	return footprint.Layout{Address: int(uintptr(m.At)), ElemSize: m.Size}
}

// Refused returns a call that stops any chain that holds it from starting.
func Refused(err error) *Call { return &Call{Err: err} }

// NewCall returns a call of a kernel, with room for its own arguments, which leave out any
// package variables. The caller fills them in, and then calls Check.
func NewCall(k *abi.Kernel, arrays, scalarBytes int) *Call {
	// Most calls take one allocation, of 288 bytes.
	room := &struct {
		Call
		arrays   [4]*memory.Array
		pointers [1]unsafe.Pointer
		scalars  [2]uint64
	}{}
	c := &room.Call
	c.Kernel = k
	c.Arrays = sized(room.arrays[:], arrays)
	c.Scalars = sized(room.scalars[:], (scalarBytes+7)/8)
	c.Pointers = sized(room.pointers[:], len(k.Pointers)+len(k.Results))
	return c
}

// sized returns n elements, in room if that is large enough. They are not cleared.
func sized[T any](room []T, n int) []T {
	if n <= cap(room) {
		return room[:n]
	}
	return make([]T, n)
}

// Check sets Err if a kernel's arguments are wrong, and otherwise completes its scalars.
func (c *Call) Check() {
	if err := c.checkArguments(); err != nil {
		c.Err = fmt.Errorf("kernel %s: %w", c.Kernel.Name, err)
		return
	}
	if c.Kernel.HasPosition() {
		c.numberPoints()
	}
	if o := c.Kernel.Origin; c.Kernel.Scratch != nil && (o == nil || len(o.Variables) == 0) {
		if err := c.FitScratch(); err != nil {
			c.Err = fmt.Errorf("kernel %s: %w", c.Kernel.Name, err)
		}
	}
}

// FitScratch gives a call that has all its arguments, package variables included, the kernel with room for its scratch.
func (c *Call) FitScratch() error {
	if c.Kernel.Scratch == nil {
		return nil
	}
	views := make([]abi.View, len(c.Arrays))
	for i, a := range c.Arrays {
		views[i].Len = a.Shape
	}
	k, err := scratch.Fit(c.Kernel, &abi.Frame{Views: unsafe.SliceData(views), Scalars: unsafe.Pointer(unsafe.SliceData(c.Scalars))})
	if err != nil {
		return errs.Invalid("%v", err)
	}
	c.Kernel = k
	return nil
}

func (c *Call) checkArguments() error {
	k := c.Kernel
	for i, a := range c.Arrays {
		want := &k.Arrays[i]
		if a == nil {
			return errs.Invalid("array %s is nil, or was not made by this package", want.Name)
		}
		if a.Rank != want.Rank {
			return errs.Invalid("%s has rank %d, but its array has shape %v", want.Name, want.Rank, a.Dims())
		}
	}
	switch i := slices.Index(c.Pointers, nil); {
	case i >= len(k.Pointers):
		return errs.Invalid("the pointer for result %d is nil", variableOf(k.Results, i-len(k.Pointers)))
	case i >= 0:
		return errs.Invalid("pointer %s is nil", k.Pointers[i].Name)
	}
	if c.Box.Reverse>>c.Box.Rank != 0 {
		return errs.Invalid("Reverse of an axis that the box lacks; it has axes 0 to %d", c.Box.Rank-1)
	}
	return checkBox(&c.Box)
}

// checkBox refuses a reversed or oversized box, and trims ends of the wrong colour
// from a box that is a single line.
func checkBox(b *footprint.Box) error {
	points, long, longAxes := 1.0, 0, 0
	for axis := range b.Rank {
		lo, hi := b.Lo[axis], b.Hi[axis]
		if lo > hi {
			return errs.Invalid("the box is reversed on axis %d: %d to %d", axis, lo, hi)
		}
		if lo < -footprint.MaxIndex || hi > footprint.MaxIndex {
			return errs.Invalid("the box runs from %d to %d on axis %d, and the limit is ±2^56", lo, hi, axis)
		}
		points *= float64(hi - lo)
		if hi-lo > 1 {
			long, longAxes = axis, longAxes+1
		}
	}
	if points > footprint.MaxPoints {
		return errs.Invalid("the box has %.3g points, and the limit is 2^56", points)
	}
	if b.Checker != 0 && points > 0 && longAxes <= 1 {
		b.Lo[long] += (b.Lo[0] + b.Lo[1] + b.Lo[2] + b.Lo[3] + b.Checker - 1) & 1
		if width := b.Hi[long] - b.Lo[long]; width > 0 && width%2 == 0 {
			b.Hi[long]--
		}
	}
	return nil
}

// NewSwap returns a call that exchanges the contents of two arrays.
func NewSwap(a, b *memory.Array) *Call {
	switch {
	case a == nil || b == nil:
		return Refused(errs.Invalid("Swap of a nil array"))
	case a.Temp != nil || b.Temp != nil:
		return Refused(fmt.Errorf("an array of a Swap: %w", memory.ErrTemp))
	case a.Rank != b.Rank || a.Shape != b.Shape:
		return Refused(errs.Invalid("Swap of arrays with shapes %v and %v", a.Dims(), b.Dims()))
	}
	room := &struct {
		Call
		arrays [2]*memory.Array
	}{arrays: [2]*memory.Array{a, b}}
	room.Arrays = room.arrays[:]
	return &room.Call
}

// NewDeclaredFunc returns a call of a function, with no data yet. code is the user's function.
func NewDeclaredFunc[F any](code F) *Call {
	room := &struct {
		Call
		f      Func
		memory [1]MemoryUse
	}{}
	room.Func = &room.f
	room.f.Declared, room.f.code, room.f.Memory = true, reflect.ValueOf(code).Pointer(), room.memory[:0]
	return &room.Call
}

// NewAssign returns a call that copies some bytes. Its one scalar is their number, and its
// pointers are the source and then the destination.
func NewAssign(dst, src unsafe.Pointer, size int) *Call {
	room := &struct {
		Call
		size     [1]uint64
		pointers [2]unsafe.Pointer
	}{size: [1]uint64{uint64(size)}, pointers: [2]unsafe.Pointer{src, dst}}
	room.Scalars, room.Pointers = room.size[:], room.pointers[:]
	return &room.Call
}

// IsSwap reports whether the call was made by NewSwap.
func (c *Call) IsSwap() bool { return c.Kernel == nil && c.Func == nil && c.Pointers == nil }

// IsAssign reports whether the call was made by NewAssign.
func (c *Call) IsAssign() bool { return c.Kernel == nil && len(c.Pointers) == 2 }

// Assign carries out an assignment.
func (c *Call) Assign() {
	size := int(c.Scalars[0])
	copy(memory.BytesAt(c.Pointers[1], size), memory.BytesAt(c.Pointers[0], size))
}

// Pointee returns the memory behind one of the call's pointers.
func (c *Call) Pointee(i int) MemoryUse {
	if c.Kernel == nil {
		return MemoryUse{c.Pointers[i], int(c.Scalars[0]), i == len(c.Pointers)-1}
	}
	loads := c.Kernel.Pointers
	if i < len(loads) {
		return MemoryUse{c.Pointers[i], loads[i].Size, false}
	}
	return MemoryUse{c.Pointers[i], resultBytes(c.Kernel.Results[i-len(loads)]), true}
}

// Touches reports whether a function may read, and whether it may write, the memory
// that an array wraps.
func (c *Call) Touches(wrapped *memory.Array) (touches, writes bool) {
	if !c.Func.Declared {
		return true, true
	}
	for i, a := range c.Arrays {
		if wrapped.SharesMemory(a) {
			touches, writes = true, writes || c.Func.Writes[i]
		}
	}
	for _, m := range c.Func.Memory {
		if l := m.Layout(); wrapped.Wraps(&l) {
			touches, writes = true, writes || m.Write
		}
	}
	return touches, writes
}
