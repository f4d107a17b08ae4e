package hybrid

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// Part is the piece of a box that a Go variant is to run: the indices from Lo up
// to Hi on each axis. It, and the slices got from it, are valid until the
// variant returns.
type Part struct {
	Lo, Hi [3]int

	call  *call
	views []abi.View
}

// Data returns the elements of a part's nth array, counted from 0, and the
// strides of its axes. Element (y, x) is data[y*stride[0]+x]; rows may be
// padded, and the last stride is 1. Only the declared footprint is current. It
// panics if the array's elements are not of type T.
func Data[T any](p Part, n int) (data []T, stride [abi.MaxRank]int) {
	a, v := p.call.arrays[n], &p.views[n]
	if a.elem != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("array %d has elements of type %v, not %v", n, a.elem, reflect.TypeFor[T]()))
	}
	l := footprint.Layout{ElemSize: 1, Rank: a.rank, Len: v.Len, Stride: v.Stride}
	return unsafe.Slice((*T)(v.Data), l.End()), v.Stride
}

// Scalar returns a part's nth scalar, counted from 0. It panics if that is not
// of type T.
func Scalar[T any](p Part, n int) T { return p.call.values[n].(T) }

// Len returns the length of a part's nth array along an axis.
func (p Part) Len(n, axis int) int { return p.views[n].Len[axis] }

// runGo runs a Go variant, and turns its failure into a fault.
func (v *Variant) runGo(c *call, views []abi.View, box *footprint.Box) (err error) {
	if v == nil { // the host stood by for a device, with nothing sound to run
		return fmt.Errorf("%w: kernel %s: no Go variant can take over from the device that failed", ErrDevice, c.kernel.Name)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		if errors.Is(err, Stop) { // wrapped, it would end the run with no error
			err = errors.New("only a Do may return hybrid.Stop")
		}
		if err != nil {
			err = fmt.Errorf("%w: kernel %s: variant %s: %w", ErrFault, c.kernel.Name, v.Name, err)
		}
	}()
	return v.Go(Part{Lo: box.Lo, Hi: box.Hi, call: c, views: views})
}
