package abi

// InOrder holds the loops of an ordered kernel that take a span's points one after another,
// the first index slowest, as the span's Walk says.
type InOrder struct {
	Go     func(*Frame, *Span) // it takes no notice of the Walk's skew
	Scalar []Loop              // in C, best first; empty without cgo

	// Totals has bit a set if the kernel writes the same elements all along axis a, as
	// c[i] += a[i][j] does, and its C has a loop for InnerAxis. It has at most one bit.
	Totals int

	Diagonals *Diagonals // nil unless the kernel is such a stencil
	Inspector *Inspector // nil unless index arrays alone decide what its points share
}

// Walk says how to take the points of a span in order.
type Walk struct {
	// Reverse has bit a set if axis a runs downward.
	Reverse int

	// The skew. Count a plane's rows r and a row's points n from 0, in loop order. Only points
	// with From <= n + r*Lag < To are run. If Interleave is not 0, neighbouring rows may take
	// turns: point n of a row then comes just after point n + Lag of the row before.
	Lag, From, To, Interleave int

	// A kernel with a float sum cannot add its terms in this order. It stores each point's
	// results in Span.Out, so many words apart along each axis, from the span's lowest corner.
	// Along a fourth axis they are adjacent. Any other kernel stores one set for the span.
	TermStride [3]int
}

// VectorRows is the Interleave which also says that the skew covers the span, and that the points
// of a row are independent. A loop may then take whole rows in order, as vectors.
const VectorRows = 2

// InnerAxis is the Interleave which says that the skew covers the span, that points depend on each
// other only along the axis of InOrder.Totals, which runs upward, and that no array that is written
// overlaps another. A loop may then take that axis innermost, with the others in vector lanes.
const InnerAxis = 3

// InOrderForm is the Form of the loops in InOrder.Scalar.
const InOrderForm = "in_order"

// Nth returns the index that a loop takes in its nth turn, counted from 0, along one of a span's first three axes.
func (s *Span) Nth(axis, n int) int {
	if s.Walk.Reverse>>axis&1 != 0 {
		return s.Hi[axis] - 1 - n
	}
	return s.Lo[axis] + n
}
