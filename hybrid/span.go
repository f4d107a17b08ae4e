package hybrid

import (
	"unsafe"

	"github.com/troika/troika/internal/runtime/rowset"
)

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// count returns the number of b's elements.
func (b *block) count() int {
	n := 1
	for _, length := range b.Len[:b.Rank] {
		n *= length
	}
	return n
}

// offset returns the bytes from b's start to the element with a row-major index.
func (b *block) offset(index int) int {
	at := 0
	for axis := b.Rank - 1; axis >= 0; axis-- {
		at, index = at+index%b.Len[axis]*b.Stride[axis], index/b.Len[axis]
	}
	return at * b.ElemSize
}

// eachSpan calls f with each contiguous run of the elements whose row-major indices
// go from lo up to hi, and with the index of its first.
func (b *block) eachSpan(lo, hi int, f func(at int, run []byte) error) error {
	dense := 1
	for axis := b.Rank - 1; axis >= 0 && b.Stride[axis] == dense; axis-- {
		dense *= b.Len[axis]
	}
	for lo < hi {
		n := min(hi-lo, dense-lo%dense)
		if err := f(lo, bytesAt(unsafe.Add(b.data, b.offset(lo)), n*b.ElemSize)); err != nil {
			return err
		}
		lo += n
	}
	return nil
}

// eachSegment calls f, in order, with each range of the row-major indices from lo
// up to hi that lies in some rows of an axis.
func (b *block) eachSegment(axis int, rows rowset.Set, lo, hi int, f func(lo, hi int) error) error {
	if lo >= hi || len(rows) == 0 {
		return nil
	}
	row := 1
	for _, length := range b.Len[axis+1 : b.Rank] {
		row *= length
	}
	period := row * b.Len[axis]
	for start := lo - lo%period; start < hi; start += period {
		for _, r := range rows {
			if from, to := max(start+r.Lo*row, lo), min(start+r.Hi*row, hi); from < to {
				if err := f(from, to); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// eachSpanIn is eachSpan for the elements that lie in some rows of an axis.
func (b *block) eachSpanIn(axis int, rows rowset.Set, lo, hi int, f func(at int, run []byte) error) error {
	return b.eachSegment(axis, rows, lo, hi, func(lo, hi int) error { return b.eachSpan(lo, hi, f) })
}
