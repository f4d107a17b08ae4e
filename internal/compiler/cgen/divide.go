package cgen

import (
	"math"

	"github.com/troika/troika/internal/compiler/ir"
)

// No vector unit divides 64-bit integers. If all lanes have one divisor, a scalar
// division finds its reciprocal, and the lanes multiply by that.

const divisorRemark = "a 64-bit division runs lane by lane, as its divisor differs between points"

// quotientOrRemainder returns one of the two as a new node, so that the node can keep its operator.
func (b *builder) quotientOrRemainder(wantsQuotient bool, q, r *node) *node {
	if wantsQuotient {
		r = q
	}
	return emulated(b.vector(r.t, opCopyVector, r))
}

// mendQuotient corrects an unsigned quotient that may be 1 too small, and its remainder.
func (b *builder) mendQuotient(q, r, y *node) (quotient, remainder *node) {
	right := b.compare(ir.Lt, r, y)
	return b.choose(right, q, b.with(ir.Add, q, 1)), b.choose(right, r, b.sub(r, y))
}

// negatedIf returns -x where c holds, and otherwise x.
func (b *builder) negatedIf(c, x *node) *node { return b.choose(c, b.Apply(ir.Neg, x.t, x), x) }

// divideByReciprocal lowers Div or Rem, for a uniform y.
func (b *builder) divideByReciprocal(op ir.Op, x, y *node) *node {
	t, negative := x.t, func(n *node) *node { return b.truth(false) }
	if t.IsSigned() {
		negative = func(n *node) *node { return b.compare(ir.Lt, n, b.zero(t)) }
	}
	top, bottom := b.convert(ir.U64, b.negatedIf(negative(x), x)), b.convert(ir.U64, b.negatedIf(negative(y), y))
	q := b.Apply(ir.MulHigh, ir.U64, top, b.Apply(ir.Div, ir.U64, b.number(ir.U64, -1), bottom))
	q, r := b.mendQuotient(q, b.sub(top, b.mul(q, bottom)), bottom)
	q = b.negatedIf(b.compare(ir.Ne, negative(x), negative(y)), b.convert(t, q))
	return b.quotientOrRemainder(op == ir.Div, q, b.negatedIf(negative(x), b.convert(t, r)))
}

// lowerDivideWide lowers DivWide or RemWide, by the method of Möller and Granlund.
func (b *builder) lowerDivideWide(op ir.Op, hi, lo, y *node) *node {
	if y.varying {
		n := b.vector(ir.U64, opDivideWide.doing(op), hi, lo, y)
		n.remark = divisorRemark
		return n
	}
	apply := func(op ir.Op, args ...*node) *node { return b.Apply(op, ir.U64, args...) }
	const lastBit = 63

	// All three are shifted until y's top bit is set.
	up := b.with(ir.And, apply(ir.LeadingZeros, y), lastBit)
	hi = b.or(apply(ir.Shl, hi, up), apply(ir.Shr, b.with(ir.Shr, lo, 1), b.with(ir.Xor, up, lastBit)))
	lo, y = apply(ir.Shl, lo, up), apply(ir.Shl, y, up)
	reciprocal := apply(ir.DivWide, b.not(y), b.Constant(&ir.Const{T: ir.U64, Bits: math.MaxUint64}), y)

	fraction := b.add(b.mul(hi, reciprocal), lo)
	q := b.add(apply(ir.MulHigh, hi, reciprocal), hi)
	q = b.choose(b.compare(ir.Lt, fraction, lo), b.with(ir.Add, q, 1), q)
	r := b.sub(lo, b.mul(q, y))

	// q is now up to 2 too small, and r has lost its 65th bit.
	less := b.sub(r, y)
	right := b.compare(ir.Gt, less, fraction)
	q, r = b.mendQuotient(b.choose(right, q, b.with(ir.Add, q, 1)), b.choose(right, r, less), y)
	return b.quotientOrRemainder(op == ir.DivWide, q, apply(ir.Shr, r, up))
}
