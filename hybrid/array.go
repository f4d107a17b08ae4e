package hybrid

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
)

// Array is a row-major array of one to five axes, whose rows live on whichever devices use
// them. T is a number, a bool, or a pointer-free struct or array.
type Array[T any] engine.Handle

// NewArray returns a zeroed array.
func NewArray[T any](rt *Runtime, shape ...int) (*Array[T], error) {
	return newArray[T](rt, "NewArray", shape, func(a *memory.Array) error { return a.Allocate(rt.Ranks()) })
}

// FromSlice returns an array holding a copy of data, which is in row-major order. With no
// shape it has one axis.
func FromSlice[T any](rt *Runtime, data []T, shape ...int) (*Array[T], error) {
	return newArray[T](rt, "FromSlice", shapeOf(data, shape), func(a *memory.Array) error {
		if err := a.CheckLen(len(data)); err != nil {
			return err
		}
		return a.AllocateCopy(pointerTo(data))
	})
}

// Wrap returns an array that borrows data, with no copy. Whenever a run returns or reaches a
// [Do], data holds this array's contents, and the runs that follow see the caller's edits.
// With no shape it has one axis.
func Wrap[T any](rt *Runtime, data []T, shape ...int) (*Array[T], error) {
	return newArray[T](rt, "Wrap", shapeOf(data, shape), func(a *memory.Array) error {
		if err := a.CheckLen(len(data)); err != nil {
			return err
		}
		a.Wrap(a.Dense(pointerTo(data)))
		return nil
	})
}

// WrapStrided is [Wrap] for data with gaps, such as part of a matrix or of an image. Element
// (i, j, …) is data[i*strides[0] + j*strides[1] + …]. The last stride must be 1, and each other
// one must step over all that the later axes span. No device reads or writes the gaps.
//
//	m := dense.RawMatrix()
//	a, err := hybrid.WrapStrided(rt, m.Data, []int{m.Rows, m.Cols}, []int{m.Stride, 1})
func WrapStrided[T any](rt *Runtime, data []T, shape, strides []int) (*Array[T], error) {
	return newArray[T](rt, "WrapStrided", shape, func(a *memory.Array) error {
		return a.WrapStrided(pointerTo(data), len(data), strides)
	})
}

func shapeOf[T any](data []T, shape []int) []int {
	if len(shape) == 0 {
		return []int{len(data)}
	}
	return shape
}

func pointerTo[T any](data []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

// newArray makes an array, to which fill gives its memory.
func newArray[T any](rt *Runtime, by string, shape []int, fill func(*memory.Array) error) (*Array[T], error) {
	if rt == nil {
		return nil, blame(by, errs.Invalid("the Runtime is nil"))
	}
	a, err := rt.engine().Parts().Memory.Describe(reflect.TypeFor[T](), shape)
	if err != nil {
		return nil, blame(by, err)
	}
	handle, err := rt.engine().Register(by, a, fill(a))
	return (*Array[T])(handle), blame(by, err)
}

func (x *Array[T]) handle() *engine.Handle { return (*engine.Handle)(x) }
func (x *Array[T]) array() *memory.Array   { return x.handle().Array() }

// Shape returns the length of each axis.
func (x *Array[T]) Shape() []int { return slices.Clone(x.array().Dims()) }

// Len returns the number of elements.
func (x *Array[T]) Len() int { return x.array().Len }

// Close frees the array's memory on every device, once no run is using it. Closing twice is
// harmless. An array that is dropped without Close is freed by the garbage collector.
func (x *Array[T]) Close() error {
	if a := x.array(); a != nil {
		return blame("Close", a.Close())
	}
	return nil
}
