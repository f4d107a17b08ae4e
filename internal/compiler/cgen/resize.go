package cgen

import (
	"math"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// A kernel with no 64-bit vector gets twice the lanes, so integer operations
// are moved to 32 bits wherever that gives the same result. If the kernel turns
// out to need 64-bit lanes anyway, it is built again with wide set, and then
// hashes and generators stay in them instead of going to and fro.

// widenedFrom returns the 32-bit integer that n extends, or nil.
func widenedFrom(n *node) *node {
	if n.op == ir.Convert && n.t.IsInt() && n.t.Size() == 8 {
		if x := n.operands[0]; x.t.IsInt() && x.t.Size() == 4 {
			return x
		}
	}
	return nil
}

// truncatedFrom returns the 64-bit vector whose low half n is, or nil.
func truncatedFrom(n *node) *node {
	if n.op == ir.Convert && n.t.IsInt() && n.t.Size() == 4 {
		if x := n.operands[0]; x.t.IsInt() && x.t.Size() == 8 && x.varying {
			return x
		}
	}
	return nil
}

// narrowable reports whether n can be had as a t without a 64-bit vector.
func narrowable(n *node, t ir.Type) bool {
	return n.span.fits(t) && (n.uniform() || widenedFrom(n) != nil)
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
	case op == ir.Convert && b.wide && t.Size() == 8 && t.IsInt() && x.t == ir.U32 && truncatedFrom(x) != nil:
		return b.convert(t, b.with(ir.And, truncatedFrom(x), math.MaxUint32))
	case op == ir.Convert && !b.wide && t.Size() == 4 && t.IsInt() && x.t.Size() == 8:
		return b.lowHalf(t, x)
	case b.wide && t == ir.U32 && keepsLowBits(op) && op != ir.Mul:
		if slices.ContainsFunc(args, func(a *node) bool { return truncatedFrom(a) != nil }) {
			whole := mapped(args, func(a *node) *node {
				if from := truncatedFrom(a); from != nil {
					a = from
				}
				return b.convert(ir.U64, a)
			})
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
	if values[0].t.Size() != 8 || t != ir.Bool && !bound(op, args).fits(ir.I32) || t == ir.U64 && bound(op, args).lo < 0 {
		return nil
	}
	if slices.ContainsFunc(values, func(a *node) bool { return !narrowable(a, ir.I32) }) {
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
	if !keepsLowBits(x.op) || !truncatable(x, 6) {
		return nil
	}
	return b.Apply(x.op, t, b.convert(t, x.operands[0]), b.convert(t, x.operands[1]))
}

func truncatable(n *node, depth int) bool {
	return n.flat() || widenedFrom(n) != nil ||
		depth > 0 && keepsLowBits(n.op) && truncatable(n.operands[0], depth-1) && truncatable(n.operands[1], depth-1)
}
