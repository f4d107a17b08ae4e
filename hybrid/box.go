package hybrid

import "github.com/troika/troika/internal/runtime/footprint"

// Box is a set of loop indices: a [Box1], [Box2], [Box3] or [Box4].
type Box interface{ indices() footprint.Box }

type (
	// Box1 is the indices of a loop with one axis.
	Box1 struct{ one footprint.Box }
	// Box2 is the indices of a loop with two axes.
	Box2 struct{ two footprint.Box }
	// Box3 is the indices of a loop with three axes.
	Box3 struct{ three footprint.Box }
	// Box4 is the indices of a loop with four axes.
	Box4 struct{ four footprint.Box }
)

// Range1 returns the indices from lo up to, but not including, hi. A call over
// an empty box does nothing; one over a reversed box is an error.
func Range1(lo, hi int) Box1 {
	return Box1{footprint.Box{Lo: footprint.PerAxis{lo}, Hi: footprint.PerAxis{hi}}}
}

// Range2 is [Range1] for two axes, the slowest first.
func Range2(y0, y1, x0, x1 int) Box2 {
	return Box2{footprint.Box{Lo: footprint.PerAxis{y0, x0}, Hi: footprint.PerAxis{y1, x1}}}
}

// Range3 is [Range1] for three axes, the slowest first.
func Range3(z0, z1, y0, y1, x0, x1 int) Box3 {
	return Box3{footprint.Box{Lo: footprint.PerAxis{z0, y0, x0}, Hi: footprint.PerAxis{z1, y1, x1}}}
}

// Range4 is [Range1] for four axes, the slowest first, as in a batch of volumes or a lattice in
// space and time.
func Range4(t0, t1, z0, z1, y0, y1, x0, x1 int) Box4 {
	return Box4{footprint.Box{Lo: footprint.PerAxis{t0, z0, y0, x0}, Hi: footprint.PerAxis{t1, z1, y1, x1}}}
}

// Checker keeps the points whose index is colour modulo 2.
func (b Box1) Checker(colour int) Box1 { return Box1{checker(b.one, colour)} }

// Checker keeps the points whose indices sum to colour modulo 2. Overlap is
// judged on those points, so a red-black sweep can run in place.
func (b Box2) Checker(colour int) Box2 { return Box2{checker(b.two, colour)} }

// Checker keeps the points whose indices sum to colour modulo 2.
func (b Box3) Checker(colour int) Box3 { return Box3{checker(b.three, colour)} }

// Checker keeps the points whose indices sum to colour modulo 2.
func (b Box4) Checker(colour int) Box4 { return Box4{checker(b.four, colour)} }

// Reverse has an ordered kernel take an axis downward. Axes count from 0. Other kernels give
// the same result in any order, except that a tie for an [Extremum] goes to the first point in this one.
func (b Box1) Reverse(axis int) Box1 { return Box1{b.one.Reversed(axis)} }

// Reverse is [Box1.Reverse] for two axes.
func (b Box2) Reverse(axis int) Box2 { return Box2{b.two.Reversed(axis)} }

// Reverse is [Box1.Reverse] for three axes.
func (b Box3) Reverse(axis int) Box3 { return Box3{b.three.Reversed(axis)} }

// Reverse is [Box1.Reverse] for four axes.
func (b Box4) Reverse(axis int) Box4 { return Box4{b.four.Reversed(axis)} }

func checker(b footprint.Box, colour int) footprint.Box {
	if b.Checker == 2-colour&1 { // no point has both colours
		b.Hi[0] = min(b.Hi[0], b.Lo[0])
	}
	b.Checker = 1 + colour&1
	return b
}

func (b Box1) indices() footprint.Box { b.one.Rank = 1; return b.one }
func (b Box2) indices() footprint.Box { b.two.Rank = 2; return b.two }
func (b Box3) indices() footprint.Box { b.three.Rank = 3; return b.three }
func (b Box4) indices() footprint.Box { b.four.Rank = 4; return b.four }

// setIndices is for generated code, which passes only these types. A call through the interface
// would move the box to the heap.
func setIndices(to *footprint.Box, box Box) {
	switch b := box.(type) {
	case Box1:
		*to, to.Rank = b.one, 1
	case Box2:
		*to, to.Rank = b.two, 2
	case Box3:
		*to, to.Rank = b.three, 3
	case Box4:
		*to, to.Rank = b.four, 4
	}
}
