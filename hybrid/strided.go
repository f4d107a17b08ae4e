package hybrid

import (
	"unsafe"

	"github.com/troika/troika/internal/runtime/footprint"
)

// WrapStrided is [Wrap] for data with gaps, such as part of a matrix or of an
// image. Element (i, j, …) is data[i*strides[0] + j*strides[1] + …]. The last
// stride must be 1, and each other one must step over all that the later axes
// span. No device reads or writes the gaps.
//
//	m := dense.RawMatrix()
//	a, err := hybrid.WrapStrided(rt, m.Data, []int{m.Rows, m.Cols}, []int{m.Stride, 1})
func WrapStrided[T any](rt *Runtime, data []T, shape, strides []int) (*Array[T], error) {
	a, err := describe[T](rt, shape)
	var l footprint.Layout
	if err == nil {
		l, err = a.strided(strides, len(data))
	}
	if err == nil {
		a.borrow(hostBlock(unsafe.Pointer(unsafe.SliceData(data)), l))
	}
	return adopt[T]("WrapStrided", a, err)
}

// strided lays the array out in a slice of n elements.
func (a *array) strided(strides []int, n int) (footprint.Layout, error) {
	l := a.dense(nil).Layout
	switch {
	case len(strides) != a.rank:
		return l, invalid("shape %v needs %d strides, not %v", a.dims(), a.rank, strides)
	case a.len() == 0:
		return l, nil
	case n == 0:
		return l, a.checkLen(n)
	}
	span := 1 // of the axes after this one
	for axis := a.rank - 1; axis >= 0; axis-- {
		stride, steps := strides[axis], a.shape[axis]-1
		switch {
		case steps == 0: // the stride is never used
			stride = span
		case axis == a.rank-1 && stride != 1:
			return l, invalid("strides %v: the last must be 1; to wrap a column, add an axis of length 1", strides)
		case stride < span:
			return l, invalid("strides %v overlap or are out of order for shape %v: that of axis %d must be at least %d", strides, a.dims(), axis, span)
		case stride > (n-span)/steps:
			return l, invalid("shape %v with strides %v runs past the slice's %d elements; strides count elements, not bytes", a.dims(), strides, n)
		}
		l.Stride[axis], span = stride, span+steps*stride
	}
	return l, nil
}
