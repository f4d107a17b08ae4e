package hybrid

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
)

// Part is the piece of a box that a Go variant is to run: the indices from Lo up to Hi on each
// axis. It, and the slices got from it, are valid until the variant returns.
type Part struct {
	Lo, Hi [3]int

	args handwritten.Arguments
}

// Data returns the elements of a part's nth array, counted from 0, and the strides of its axes.
// Element (y, x) is data[y*stride[0]+x]; rows may be padded, and the last stride is 1. Only the
// declared footprint is current. It panics if the array's elements are not of type T.
func Data[T any](p Part, n int) (data []T, stride [abi.MaxRank]int) {
	a, v := p.args.Arrays[n], &p.args.Views[n]
	if a.Elem != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("array %d has elements of type %v, not %v", n, a.Elem, reflect.TypeFor[T]()))
	}
	l := footprint.Layout{ElemSize: 1, Rank: a.Rank, Len: v.Len, Stride: v.Stride}
	return unsafe.Slice((*T)(v.Data), l.End()), v.Stride
}

// Scalar returns a part's nth scalar, counted from 0. It panics if that is not of type T.
func Scalar[T any](p Part, n int) T { return p.args.Values[n].(T) }

// Len returns the length of a part's nth array along an axis.
func (p Part) Len(n, axis int) int { return p.args.Views[n].Len[axis] }
