package hybrid

import "github.com/troika/troika/internal/runtime/footprint"

// Box is a set of loop indices: a [Box1], [Box2] or [Box3].
type Box interface{ indices() footprint.Box }

type (
	// Box1 is the indices of a loop with one axis.
	Box1 struct{ one footprint.Box }
	// Box2 is the indices of a loop with two axes.
	Box2 struct{ two footprint.Box }
	// Box3 is the indices of a loop with three axes.
	Box3 struct{ three footprint.Box }
)

// Range1 returns the indices from lo up to, but not including, hi. A call over
// an empty box does nothing; one over a reversed box is an error.
func Range1(lo, hi int) Box1 { return Box1{footprint.Box{Lo: [3]int{lo}, Hi: [3]int{hi}}} }

// Range2 is [Range1] for two axes, the slowest first.
func Range2(y0, y1, x0, x1 int) Box2 {
	return Box2{footprint.Box{Lo: [3]int{y0, x0}, Hi: [3]int{y1, x1}}}
}

// Range3 is [Range1] for three axes, the slowest first.
func Range3(z0, z1, y0, y1, x0, x1 int) Box3 {
	return Box3{footprint.Box{Lo: [3]int{z0, y0, x0}, Hi: [3]int{z1, y1, x1}}}
}

// Checker keeps the points whose index is colour modulo 2.
func (b Box1) Checker(colour int) Box1 { return Box1{checker(b.one, colour)} }

// Checker keeps the points whose indices sum to colour modulo 2. Overlap is
// judged on those points, so a red-black sweep can run in place.
func (b Box2) Checker(colour int) Box2 { return Box2{checker(b.two, colour)} }

// Checker keeps the points whose indices sum to colour modulo 2.
func (b Box3) Checker(colour int) Box3 { return Box3{checker(b.three, colour)} }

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

// checkBox refuses a reversed or oversized box, and trims ends of the wrong
// colour from a box that is a single line.
func checkBox(b *footprint.Box) error {
	points, long, axes := 1.0, 0, 0
	for a := range b.Rank {
		lo, hi := b.Lo[a], b.Hi[a]
		if lo > hi {
			return invalid("the box is reversed on axis %d: %d to %d", a, lo, hi)
		}
		if lo < -footprint.MaxIndex || hi > footprint.MaxIndex {
			return invalid("the box runs from %d to %d on axis %d, and the limit is ±2^56", lo, hi, a)
		}
		if points *= float64(hi - lo); hi-lo > 1 {
			long, axes = a, axes+1
		}
	}
	if points > footprint.MaxPoints {
		return invalid("the box has %.3g points, and the limit is 2^56", points)
	}
	if b.Checker != 0 && points > 0 && axes <= 1 {
		b.Lo[long] += (b.Lo[0] + b.Lo[1] + b.Lo[2] + b.Checker - 1) & 1
		if width := b.Hi[long] - b.Lo[long]; width > 0 && width%2 == 0 {
			b.Hi[long]--
		}
	}
	return nil
}
