package cgen

import (
	"cmp"
	"math"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// A kernel with no 64-bit vector gets twice the lanes, so integer operations
// are moved to 32 bits wherever that gives the same result. If the kernel turns
// out to need 64-bit lanes anyway, it is built again with wide set, and then
// hashes and generators stay in them instead of going to and fro.

func isInt(t ir.Type, size int) bool { return t.IsInt() && t.Size() == size }

// widenedFrom returns the 32-bit integer that n extends, or nil.
func widenedFrom(n *node) *node {
	if n.op == ir.Convert && isInt(n.t, 8) && isInt(n.operands[0].t, 4) {
		return n.operands[0]
	}
	return nil
}

// truncatedFrom returns the 64-bit vector whose low half n is, or nil.
func truncatedFrom(n *node) *node {
	if n.op == ir.Convert && isInt(n.t, 4) && isInt(n.operands[0].t, 8) && n.operands[0].varying {
		return n.operands[0]
	}
	return nil
}

// narrowable reports whether n can be had as a t without a 64-bit vector.
func narrowable(n *node, t ir.Type) bool {
	return n.bounds.fits(t) && (n.uniform() || widenedFrom(n) != nil)
}

// keepsLowBits reports whether the low half of op's result depends on nothing
// but the low halves of its operands.
func keepsLowBits(op ir.Op) bool {
	return op == ir.Add || op == ir.Sub || op == ir.Mul || op == ir.And || op == ir.Or || op == ir.Xor
}

// resized moves a varying integer operation to the other width, if that pays.
func (b *builder) resized(op ir.Op, t ir.Type, args []*node) *node {
	x := args[len(args)-1]
	if !x.t.IsInt() || !slices.ContainsFunc(args, isVarying) {
		return nil
	}
	switch {
	case b.wide && op == ir.Convert && isInt(t, 8) && x.t == ir.U32 && truncatedFrom(x) != nil:
		return b.convert(t, b.with(ir.And, truncatedFrom(x), math.MaxUint32))
	case !b.wide && op == ir.Convert && isInt(t, 4) && x.t.Size() == 8:
		return b.lowHalf(t, x)
	case b.wide && t == ir.U32 && keepsLowBits(op) && op != ir.Mul:
		if slices.ContainsFunc(args, func(a *node) bool { return truncatedFrom(a) != nil }) {
			whole := mapped(args, func(a *node) *node { return b.convert(ir.U64, cmp.Or(truncatedFrom(a), a)) })
			return b.convert(t, b.Apply(op, ir.U64, whole...))
		}
	default:
		return b.narrowed(op, t, args)
	}
	return nil
}

// narrowed computes in 32 bits a 64-bit operation on small values.
func (b *builder) narrowed(op ir.Op, t ir.Type, args []*node) *node {
	values, rest := args, []*node(nil)
	switch op {
	case ir.Convert, ir.Bitcast, ir.MulHigh:
		return nil
	case ir.Select:
		values = args[1:]
	case ir.Shl, ir.Shr:
		values, rest = args[:1], args[1:]
	}
	result := bound(op, args)
	resultFits := t == ir.Bool || (result.fits(ir.I32) && result.fits(t))
	unsuited := func(a *node) bool { return a.t.Size() != 8 || !narrowable(a, ir.I32) }
	if !resultFits || slices.ContainsFunc(values, unsuited) {
		return nil
	}
	small := append(mapped(values, func(a *node) *node { return b.convert(ir.I32, a) }), rest...)
	switch {
	case t == ir.Bool:
		return b.Apply(op, t, small...)
	case op == ir.Select:
		return b.convert(t, b.choose(args[0], small[0], small[1]))
	}
	return b.convert(t, b.Apply(op, ir.I32, small...))
}

// lowHalf returns x truncated to t, if that needs no 64-bit vector.
func (b *builder) lowHalf(t ir.Type, x *node) *node {
	if x.op == ir.Shr && x.operands[1].equals(32) { // the high word of bits.Mul32
		if p := x.operands[0]; p.op == ir.Mul && narrowable(p.operands[0], ir.U32) && narrowable(p.operands[1], ir.U32) {
			return b.convert(t, b.vector(ir.U32, opMulHigh, b.convert(ir.U32, p.operands[0]), b.convert(ir.U32, p.operands[1])))
		}
	}
	if !keepsLowBits(x.op) || !truncatable(x, maxTruncated) {
		return nil
	}
	return b.Apply(x.op, t, b.convert(t, x.operands[0]), b.convert(t, x.operands[1]))
}

const maxTruncated = 6 // operators deep

// truncatable reports whether the low half of n follows from values that are not 64-bit vectors.
func truncatable(n *node, depth int) bool {
	if n.affine() || widenedFrom(n) != nil {
		return true
	}
	return depth > 0 && keepsLowBits(n.op) && truncatable(n.operands[0], depth-1) && truncatable(n.operands[1], depth-1)
}
