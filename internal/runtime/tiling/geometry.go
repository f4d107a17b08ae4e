package tiling

import "github.com/troika/troika/internal/runtime/footprint"

// Call is what the geometry needs to know of a call.
type Call struct {
	Box      footprint.Box
	Accesses []footprint.Access
	// Classes numbers the call's arrays. Arrays that are swapped with each other
	// have one number, and so lie on the grid in the same way.
	Classes []int
	Shapes  []footprint.Shape
}

// MaxRank is the most axes that a grid has. A call's fourth axis is never cut.
const MaxRank = 3

// Geometry is a chain's grid.
type Geometry struct {
	Rank int
	// Fourth is the length of the largest call's fourth axis, or 0.
	Fourth int
	// Ring is the period of an axis whose ends are neighbours, or 0.
	Ring   [3]int
	Places []Place // one for each call
}

// Place is how a call lies on the grid.
type Place struct {
	Axes  [3]Axis
	Reach [][3]Reach // for each of the call's arrays
	// Linked says that arrays tie the call's first axis to the largest call's.
	Linked bool
}

// Axis gives a point's position: floor(index*Num/Den) + Shift for the loop
// index Loop, or Shift alone if Loop is -1.
type Axis struct{ Loop, Num, Den, Shift int }

// Reach bounds the position of an element less that of the point that touches
// it, modulo the period on a ring.
type Reach struct{ Read, Write footprint.Interval }

// Positions returns the half-open range that a box covers.
func (x *Axis) Positions(b *footprint.Box) (lo, hi int) {
	if x.Loop < 0 {
		return x.Shift, x.Shift + 1
	}
	return x.Position(b.Lo[x.Loop]), x.Position(b.Hi[x.Loop]-1) + 1
}

// Position returns the position of a loop index.
func (x *Axis) Position(index int) int { return footprint.FloorDiv(index*x.Num, x.Den) + x.Shift }

// Index returns the first loop index at or past a position.
func (x *Axis) Index(position int) int {
	if x.Num == x.Den {
		return position - x.Shift
	}
	return footprint.CeilDiv((position-x.Shift)*x.Den, x.Num)
}

// Clip narrows b to the positions from lo up to hi, and reports whether any
// point is left.
func (x *Axis) Clip(b *footprint.Box, lo, hi int) bool {
	first, end := x.Positions(b)
	lo, hi = max(lo, first), min(hi, end)
	return lo < hi && (x.Loop < 0 || x.narrow(b, lo, hi))
}

func (x *Axis) narrow(b *footprint.Box, lo, hi int) bool {
	b.Lo[x.Loop], b.Hi[x.Loop] = max(b.Lo[x.Loop], x.Index(lo)), min(b.Hi[x.Loop], x.Index(hi))
	return b.Lo[x.Loop] < b.Hi[x.Loop]
}
