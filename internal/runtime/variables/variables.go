// Package variables follows the package variables that kernels read, and picks
// the form of a kernel that fits their present values.
package variables

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/padding"
)

// Value is what a variable held at some moment. It never changes.
type Value struct {
	Address any            // of the variable
	Data    []byte         // with zeros for any padding
	raw     []byte         // as it was found
	Elem    reflect.Type   // of the innermost elements
	len     int            // of a slice; otherwise 1, or 0 for a nil pointer
	at      unsafe.Pointer // where the elements lay
	sum     func() uint64
}

// variable is one package variable, however many kernels read it.
type variable struct {
	address  any
	at       unsafe.Pointer
	kind     reflect.Kind
	elem     reflect.Type
	elemSize int

	mu     sync.Mutex // lets concurrent runs agree on one new Value
	latest atomic.Pointer[Value]
}

var known sync.Map // of addresses to *variable

func variableAt(address any) *variable {
	p := reflect.ValueOf(address)
	v := &variable{address: address, at: p.UnsafePointer(), elem: p.Type().Elem()}
	if v.kind = v.elem.Kind(); v.kind == reflect.Slice || v.kind == reflect.Pointer {
		v.elem = v.elem.Elem()
	}
	for v.elemSize = int(v.elem.Size()); v.elem.Kind() == reflect.Array; {
		v.elem = v.elem.Elem()
	}
	stored, _ := known.LoadOrStore(address, v)
	return stored.(*variable)
}

// locate returns the address of the variable's elements, and their number.
//
// A task may be assigning the variable when [Watcher.Memory] asks. That uses only the bounds,
// for which any mixture of old and new will do, so the race detector is not told.
//
//go:norace
func (v *variable) locate() (at unsafe.Pointer, n int) {
	at, n = v.at, 1
	switch v.kind {
	case reflect.Slice:
		s := *(*[]struct{})(at)
		at, n = unsafe.Pointer(unsafe.SliceData(s)), len(s)
	case reflect.Pointer:
		if at = *(*unsafe.Pointer)(at); at == nil {
			n = 0
		}
	}
	return at, n
}

func (v *variable) bytes(at unsafe.Pointer, n int) []byte {
	return unsafe.Slice((*byte)(at), n*v.elemSize)
}

func (v *variable) holds(x *Value) bool {
	at, n := v.locate()
	return x != nil && n == x.len && at == x.at && bytes.Equal(v.bytes(at, n), x.raw)
}

func (v *variable) value() *Value {
	v.mu.Lock()
	defer v.mu.Unlock()
	if x := v.latest.Load(); v.holds(x) {
		return x
	}
	at, n := v.locate()
	data := v.bytes(at, n)
	words := make([]uint64, (len(data)+7)/8) // for its alignment
	x := &Value{Address: v.address, Data: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), len(data)), Elem: v.elem, len: n, at: at}
	copy(x.Data, data)
	x.raw = x.Data
	if mask := padding.Of(v.elem); mask != nil {
		x.raw = bytes.Clone(x.Data)
		mask.Clear(x.Data)
	}
	x.sum = sync.OnceValue(func() uint64 { return abi.Checksum(x.Data) })
	v.latest.Store(x)
	return x
}

// Choice is a form of a kernel with the values for its inputs. It never changes.
type Choice struct {
	Kernel *abi.Kernel
	Arrays []*Value // those that follow the call's own
	Err    error    // if no form fits

	scalars []uint64 // the whole block, less the call's own
	values  []*Value // by variable; nil if no form reads it
}

// Scalars returns the form's scalar block for a call that has these of its own.
func (c *Choice) Scalars(own []uint64) []uint64 {
	return append(own[:len(own):len(own)], c.scalars[len(own):]...)
}

// Watcher follows the variables of one kernel. It is safe for concurrent use.
type Watcher struct {
	kernel    *abi.Kernel
	variables []*variable // nil if no form reads it
	watched   []int       // those that can change
	latest    atomic.Pointer[Choice]
}

// Watch returns a Watcher for a kernel that has an Origin. steady reports
// whether a variable is known never to change.
func Watch(k *abi.Kernel, steady func(*abi.Variable) bool) *Watcher {
	o := k.Origin
	w := &Watcher{kernel: k, variables: make([]*variable, len(o.Variables))}
	for _, f := range o.Forms {
		for _, in := range f.Inputs {
			if i := in.Variable; w.variables[i] == nil {
				if w.variables[i] = variableAt(o.Addresses[i]); !steady(&o.Variables[i]) {
					w.watched = append(w.watched, i)
				}
			}
		}
	}
	return w
}

// Current returns the first form that fits the variables as they are now. While
// they stay so it returns the same pointer, at the cost of comparing each.
func (w *Watcher) Current() *Choice {
	c := w.latest.Load()
	if c == nil || !w.Holds(c) {
		c = w.choose(0)
		w.latest.Store(c)
	}
	return c
}

// Holds reports whether the variables are as they were when a choice was made.
func (w *Watcher) Holds(c *Choice) bool {
	for _, i := range w.watched {
		if !w.variables[i].holds(c.values[i]) {
			return false
		}
	}
	return true
}

// Last is Current for the kernel's last form, whether or not an earlier one fits.
func (w *Watcher) Last() *Choice { return w.choose(len(w.kernel.Origin.Forms) - 1) }

func (w *Watcher) choose(first int) *Choice {
	o := w.kernel.Origin
	c := &Choice{values: make([]*Value, len(w.variables))}
	for i, v := range w.variables {
		if v != nil {
			c.values[i] = v.value()
		}
	}
	for _, f := range o.Forms[first:] {
		if c.Err = w.misfit(f, c.values); c.Err != nil {
			continue
		}
		if c.Kernel = f.Kernel; c.Kernel == nil {
			c.Kernel = w.kernel
		}
		c.scalars = make([]uint64, (c.Kernel.ScalarBytes+7)/8)
		for _, in := range f.Inputs {
			c.pass(in, c.values[in.Variable])
		}
		break
	}
	return c
}

// misfit says which of a form's assumptions fails.
func (w *Watcher) misfit(f abi.Form, values []*Value) error {
	o := w.kernel.Origin
	for _, in := range f.Inputs {
		v, x := &o.Variables[in.Variable], values[in.Variable]
		if w.variables[in.Variable].kind == reflect.Pointer && x.len == 0 {
			return fmt.Errorf("package variable %s is nil", v.Name)
		}
		if in.Way != abi.InArray && x.len != v.Len || in.Way == abi.Folded && x.sum() != v.Sum {
			return fmt.Errorf("package variable %s has changed, and the kernel cannot be translated for other values: %s", v.Name, o.Limit)
		}
	}
	return nil
}

func (c *Choice) pass(in abi.Input, x *Value) {
	switch in.Way {
	case abi.InScalars:
		copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(c.scalars))), 8*len(c.scalars))[in.Offset:], x.Data)
	case abi.InArray: // the ranks of a cluster compare their scalars
		c.Arrays, c.scalars[in.Offset/8] = append(c.Arrays, x), x.sum()
	}
	for _, r := range in.Ranges {
		least, most := extremes(x.Data, in.ElemSize, r)
		c.scalars[r.Offset/8], c.scalars[r.Offset/8+1] = uint64(least), uint64(most)
	}
}

func extremes(data []byte, elemSize int, r abi.Range) (least, most int64) {
	if len(data) == 0 {
		return 0, 0
	}
	least, most = math.MaxInt64, math.MinInt64
	size := max(r.Size, -r.Size)
	for at := r.Field; at < len(data); at += elemSize {
		var word [8]byte
		copy(word[:], data[at:at+size])
		n := int64(binary.LittleEndian.Uint64(word[:]))
		if spare := 64 - 8*size; r.Size < 0 {
			n = n << spare >> spare
		}
		least, most = min(least, n), max(most, n)
	}
	return least, most
}

// Memory yields the address and the size of each variable that can change and, for a slice or a
// pointer, of what it refers to now.
func (w *Watcher) Memory(yield func(at unsafe.Pointer, size int) bool) {
	for _, i := range w.watched {
		v := w.variables[i]
		at, n := v.locate()
		if size := n * v.elemSize; at != v.at && !yield(v.at, 1) || at != nil && size > 0 && !yield(at, size) {
			return
		}
	}
}
