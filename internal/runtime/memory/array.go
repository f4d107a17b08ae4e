package memory

import (
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/gate"
)

// maxBytes is beyond any machine, and keeps offsets far from overflow.
const maxBytes = 1 << 50

// Array is a row-major array. Its exported fields never change once it is registered.
type Array struct {
	Manager  *Manager
	Rank     int
	Shape    footprint.Shape
	Len      int
	Elem     reflect.Type
	ElemSize int
	// Home is the user's own memory, if the array wraps that.
	Home *Store
	Temp *Temp // nil unless the array is temporary

	id      uint64 // locks are taken in this order
	index   int    // among the manager's arrays; a later array may have it again
	cleanup runtime.Cleanup

	mu     gate.Mutex
	store  *Store // nil once closed
	writes uint64
	loans  loans
}

// Describe returns an array with no store yet, or what is wrong with its shape.
func (m *Manager) Describe(elem reflect.Type, shape []int) (*Array, error) {
	switch {
	case !IsPlainData(elem):
		return nil, errs.Invalid("elements of type %v: use numbers, bools, and structs or arrays of them", elem)
	case len(shape) == 0 || len(shape) > abi.MaxRank:
		return nil, errs.Invalid("shape %v: an array has 1 to %d axes", shape, abi.MaxRank)
	case slices.Min(shape) < 0:
		return nil, errs.Invalid("shape %v has a negative length", shape)
	}
	a := &Array{Manager: m, Rank: len(shape), Len: 1, Elem: elem, ElemSize: int(elem.Size())}
	bytes := float64(a.ElemSize)
	for axis, n := range shape {
		a.Shape[axis], a.Len, bytes = n, a.Len*n, bytes*float64(max(n, 1))
	}
	if bytes > maxBytes {
		return nil, errs.Invalid("shape %v takes %.3g bytes, and the limit is 2^50", shape, bytes)
	}
	return a, nil
}

// IsPlainData reports whether a type has a size, and only numbers and bools in it.
func IsPlainData(t reflect.Type) bool { return t.Size() > 0 && pointerFree(t) }

func pointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return pointerFree(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !pointerFree(f.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128
}

// Allocate gives the array zeroed memory, of which one part in so many will be used.
func (a *Array) Allocate(parts int) (err error) {
	a.store, err = a.Manager.newStore(a.ElemSize, a.Rank, a.Shape, parts)
	return err
}

// AllocateCopy gives the array memory that holds a copy of dense data.
func (a *Array) AllocateCopy(data unsafe.Pointer) error {
	if err := a.Allocate(1); err != nil {
		return err
	}
	a.store.Renew()
	a.Manager.Copy(a.store.Block, a.Dense(data))
	return nil
}

// ID numbers a manager's arrays in the order of their making.
func (a *Array) ID() uint64 { return a.id }

// Store returns the contents of an array that the caller has locked.
func (a *Array) Store() *Store { return a.store }

// Dims returns the length of each axis. The caller must not change them.
func (a *Array) Dims() []int { return a.Shape[:a.Rank] }

// Bytes returns the size of the elements, without padding.
func (a *Array) Bytes() int { return a.Len * a.ElemSize }

// CheckLen returns an error unless a slice of n elements fits the array exactly.
func (a *Array) CheckLen(n int) error {
	if n != a.Len {
		return errs.Invalid("the slice has %d elements, but shape %v has %d", n, a.Dims(), a.Len)
	}
	return nil
}

// Dense describes a slice that has the array's shape.
func (a *Array) Dense(data unsafe.Pointer) Block {
	return HostBlock(data, LayOut(a.ElemSize, a.Rank, a.Shape, 0))
}

// Close frees the array's memory on every device, once no run is using it.
func (a *Array) Close() error {
	for closed := false; !closed; {
		if err := a.ReturnSlices(); err != nil {
			return err
		}
		if err := (Use{a, true}).lock(nil); err != nil {
			return err
		}
		closed = a.displaced() == nil // or else another run has swapped it meanwhile
		if closed && a.store != nil {
			a.store.Free()
			a.store = nil
			a.cleanup.Stop()
			a.Manager.unregister(a.index, a.id)
		}
		a.mu.Unlock()
	}
	return nil
}

// Swap exchanges the contents of two arrays that the caller has locked for writing.
func Swap(a, b *Array) {
	a.store, b.store = b.store, a.store
	if a.store.Wrapped() {
		a.store.holder.Store(a)
	}
	if b.store.Wrapped() {
		b.store.holder.Store(b)
	}
}
