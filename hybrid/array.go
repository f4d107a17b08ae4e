package hybrid

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// maxArrayBytes is beyond any machine, and keeps offsets far from overflow.
const maxArrayBytes = 1 << 50

// Array is a row-major array of one to five axes, whose rows live on whichever
// devices use them. T is a number, a bool, or a pointer-free struct or array.
type Array[T any] struct{ a *array }

type array struct {
	rt       *Runtime
	id       uint64 // locks are taken in this order
	rank     int
	shape    footprint.Shape
	elem     reflect.Type
	elemSize int
	home     *store // the caller's slice, if it is wrapped

	mu    sync.RWMutex
	store *store // nil once closed; a Swap moves it to another array

	usedBy, writtenBy atomic.Pointer[lead] // the latest loops to balance over it

	tasks   arrayTasks
	cleanup runtime.Cleanup // guarded by mu
}

// NewArray returns a zeroed array.
func NewArray[T any](rt *Runtime, shape ...int) (*Array[T], error) {
	a, err := describe[T](rt, shape)
	if err == nil {
		a.store, err = a.newStore()
	}
	return adopt[T]("NewArray", a, err)
}

// FromSlice returns an array holding a copy of data, which is in row-major
// order. With no shape it has one axis.
func FromSlice[T any](rt *Runtime, data []T, shape ...int) (*Array[T], error) {
	a, err := describeSlice(rt, data, shape)
	if err == nil {
		a.store, err = newStore(a.elemSize, a.rank, a.shape)
	}
	if err == nil {
		rt.copyBlock(a.store.block, a.dense(unsafe.Pointer(unsafe.SliceData(data))), false)
	}
	return adopt[T]("FromSlice", a, err)
}

// Wrap returns an array that borrows data, with no copy. Whenever a run
// returns, data holds this array's contents, and the next run sees the caller's
// edits. During a run, a Do included, reach it only through Read and Write.
// With no shape it has one axis.
func Wrap[T any](rt *Runtime, data []T, shape ...int) (*Array[T], error) {
	a, err := describeSlice(rt, data, shape)
	if err == nil {
		a.borrow(a.dense(unsafe.Pointer(unsafe.SliceData(data))))
	}
	return adopt[T]("Wrap", a, err)
}

func describeSlice[T any](rt *Runtime, data []T, shape []int) (*array, error) {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	a, err := describe[T](rt, shape)
	if err == nil {
		err = a.checkLen(len(data))
	}
	return a, err
}

func describe[T any](rt *Runtime, shape []int) (*array, error) {
	elem := reflect.TypeFor[T]()
	switch {
	case rt == nil:
		return nil, invalid("the Runtime is nil")
	case !plainData(elem) || elem.Size() == 0:
		return nil, invalid("elements of type %v: use numbers, bools, and structs or arrays of them", elem)
	case len(shape) == 0 || len(shape) > abi.MaxRank:
		return nil, invalid("shape %v: an array has 1 to %d axes", shape, abi.MaxRank)
	case slices.Min(shape) < 0:
		return nil, invalid("shape %v has a negative length", shape)
	}
	bytes := float64(elem.Size())
	for _, n := range shape {
		bytes *= float64(max(n, 1))
	}
	if bytes > maxArrayBytes {
		return nil, invalid("shape %v takes %.3g bytes, and the limit is 2^50", shape, bytes)
	}
	a := &array{rt: rt, rank: len(shape), elem: elem, elemSize: int(elem.Size())}
	copy(a.shape[:], shape)
	return a, nil
}

func plainData(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return plainData(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !plainData(f.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128
}

// adopt hands a new array to its runtime, or reports why there is none.
func adopt[T any](by string, a *array, err error) (*Array[T], error) {
	if a != nil && a.rt.ranks != nil {
		err = a.rt.ranks.admit(by, a, err)
	}
	if err == nil {
		a.store.holder.Store(a)
		if err = a.rt.register(a); err != nil {
			a.store.free()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("hybrid: %s: %w", by, err)
	}
	handle := &Array[T]{a}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.store != nil { // the runtime may have closed it already
		a.cleanup = runtime.AddCleanup(handle, (*array).close, a)
	}
	return handle, nil
}

func (x *Array[T]) inner() *array {
	if x == nil {
		return nil
	}
	return x.a
}

// Shape returns the length of each axis.
func (x *Array[T]) Shape() []int { return slices.Clone(x.a.dims()) }

// Len returns the number of elements.
func (x *Array[T]) Len() int { return x.a.len() }

// Read copies the array to dst, which must have exactly Len elements.
func (x *Array[T]) Read(dst []T) error {
	defer runtime.KeepAlive(x)
	if err := x.inner().read(unsafe.Pointer(unsafe.SliceData(dst)), len(dst)); err != nil {
		return fmt.Errorf("hybrid: Read: %w", err)
	}
	return nil
}

// Write replaces the array's contents with src, which must have exactly Len
// elements.
func (x *Array[T]) Write(src []T) error {
	defer runtime.KeepAlive(x)
	if err := x.inner().write(unsafe.Pointer(unsafe.SliceData(src)), len(src)); err != nil {
		return fmt.Errorf("hybrid: Write: %w", err)
	}
	return nil
}

// Close frees the array's memory on every device, once no run is using it.
// Closing twice is harmless. An array that is dropped without Close is freed
// after the garbage collector finds it.
func (x *Array[T]) Close() error {
	if a := x.inner(); a != nil {
		a.close()
	}
	return nil
}

func (a *array) dims() []int { return a.shape[:a.rank] }

func (a *array) len() int {
	n := 1
	for _, length := range a.dims() {
		n *= length
	}
	return n
}

func (a *array) checkLen(n int) error {
	if a == nil {
		return invalid("the array is nil")
	}
	if n != a.len() {
		return invalid("the slice has %d elements, but shape %v has %d", n, a.dims(), a.len())
	}
	return nil
}

// dense describes a slice that has the array's shape.
func (a *array) dense(data unsafe.Pointer) block {
	return hostBlock(data, layOut(a.elemSize, a.rank, a.shape, 0))
}

var errArrayClosed = fmt.Errorf("the array is %w", ErrClosed)

func (a *array) read(dst unsafe.Pointer, n int) error {
	if err := a.checkLen(n); err != nil {
		return err
	}
	to := a.dense(dst)
	if a.reclaimIfShared(&to); a.rt.ranks != nil {
		return a.readAt(dst, 0, n)
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.store == nil {
		return errArrayClosed
	}
	if err := a.gatherFor(a.writtenBy.Load()); err != nil {
		return err
	}
	a.rt.copyBlock(to, a.store.block, false)
	return nil
}

func (a *array) write(src unsafe.Pointer, n int) error {
	if err := a.checkLen(n); err != nil {
		return err
	}
	from := a.dense(src)
	if a.reclaimIfShared(&from); a.rt.ranks != nil {
		return a.writeOnRanks(from)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.store == nil {
		return errArrayClosed
	}
	a.store.renew()
	a.rt.copyBlock(a.store.block, from, false)
	return nil
}

func (a *array) close() {
	for closed := false; !closed; {
		a.returnSlices()
		a.mu.Lock()
		if closed = a.displaced() == nil; closed && a.store != nil {
			a.store.free()
			a.store = nil
			a.cleanup.Stop() // it holds the runtime, which may lead back to the handle
		}
		a.mu.Unlock()
	}
	a.rt.unregister(a)
}
