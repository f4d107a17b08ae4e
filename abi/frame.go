package abi

import "unsafe"

// MaxRank is the most axes that an array can have.
const MaxRank = 5

// MaxAxes is the most loop indices that a kernel can have.
const MaxAxes = 4

// View locates an array's elements. Element (i, j, …) is number
// Offset + i*Stride[0] + j*Stride[1] + … counted from Data. The last axis
// always has stride 1. Memory may exist only for the rows that a span needs.
type View struct {
	Data   unsafe.Pointer
	Offset int
	Len    [MaxRank]int
	Stride [MaxRank]int
}

// Frame holds a call's arguments. Loops only read it, so threads share it.
type Frame struct {
	Views   *View          // first of len(Kernel.Arrays)
	Scalars unsafe.Pointer // a Go struct of the other parameters, 8-byte aligned
}

// A float sum is cut into leaves: runs along the last axis that start at
// multiples of LeafLen and never span rows. Within a leaf, index i is added to
// lane i mod Lanes in rising order, and lanes start at +0. The lanes are then
// folded by halves: lane[j] += lane[j+h] for h = 16, 8, 4, 2, 1.
const (
	LeafLen = 1024
	Lanes   = 32
)

// Span is the part of a box that one invocation of a loop covers, and what it
// reports back. The points are independent and may run in any order.
type Span struct {
	Lo, Hi [3]int // half-open and never empty; only the first Kernel.Rank axes count

	// Checker is 0 for all points, or 1 + c to keep those whose indices sum to
	// c modulo 2. Other points are neither written nor checked.
	Checker int

	// Stream, if not 0, hints that what is written will not be read soon.
	Stream int

	// Out receives the results, one word each, zero-extended from the result's
	// own bits. A kernel with a float sum writes a set for each leaf, in row-major
	// order; any other writes one set for the span.
	Out *uint64

	// Fault is set to 1 + the index of a Site that faulted, and otherwise left
	// alone. A faulting point makes no access out of range and still ends.
	Fault int

	Walk Walk // only for the loops of an InOrder

	Padding Padding

	// Lo3 and Hi3 are the bounds of a fourth axis. They come last, so that the layout that loops of
	// fewer axes know, whenever they were generated, stays as it is.
	Lo3, Hi3 int
}

// SetBounds sets those of every axis.
func (s *Span) SetBounds(lo, hi *[MaxAxes]int) {
	s.Lo, s.Hi, s.Lo3, s.Hi3 = [3]int(lo[:]), [3]int(hi[:]), lo[3], hi[3]
}

// Bounds returns those of one axis.
func (s *Span) Bounds(axis int) (lo, hi int) {
	if axis == len(s.Lo) {
		return s.Lo3, s.Hi3
	}
	return s.Lo[axis], s.Hi[axis]
}

// Padding says from where a loop may read up to PaddingBytes before and after the elements that it needs.
// What it finds there changes no result.
type Padding int

// The zero Padding allows it nowhere.
const (
	Padded       Padding = 1 + iota // from every point
	PaddedInside                    // from all but the span's first and last index on the first axis
)

// PaddingBytes is the most by which a loop reads too far: two of the widest vectors.
const PaddingBytes = 128
