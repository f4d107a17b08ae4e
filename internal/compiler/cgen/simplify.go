package cgen

import (
	"math/bits"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// laneType is the type that holds a t. Small integers are kept extended to 32 bits.
func laneType(t ir.Type) ir.Type {
	if t.IsInt() && t.Size() < 4 {
		return ir.I32
	}
	return t
}

// Parts implements ir.Algebra.
func (b *builder) Parts(n *node) (*ir.Const, ir.Op, []*node) { return n.constant, n.op, n.operands }

// Apply returns the value of an operator, whose types are all lane types.
func (b *builder) Apply(op ir.Op, t ir.Type, args ...*node) *node {
	if len(args) == 2 && !args[0].t.IsFloat() && operandRank(args[0]) < operandRank(args[1]) {
		if op.Commutes() || op == ir.Min || op == ir.Max {
			args = []*node{args[1], args[0]}
		} else if op.IsComparison() {
			op, args = op.Mirrored(), []*node{args[1], args[0]}
		}
	}
	if n := ir.Simplify(b, op, t, args); n != nil {
		return n
	}
	for _, rule := range [...]func(ir.Op, ir.Type, []*node) *node{b.maskLogic, b.byRange, b.reassociate, b.cutRow, b.resized} {
		if n := rule(op, t, args); n != nil {
			return n
		}
	}
	before := b.count
	var n *node
	switch divides := t.IsInt() && (op == ir.Div || op == ir.Rem); {
	case slices.ContainsFunc(args, isVarying):
		n = b.lower(op, t, args)
	case divides && args[1].bounds.lo <= 0: // a scalar may be computed when no point needs it
		n = b.scalar(t, opSafeDivide.doing(op), args[0], args[1], args[1])
	default:
		n = b.scalar(t, opScalar.doing(op), args...)
	}
	if n.id > before && n.constant == nil {
		if n.op == 0 {
			n.op, n.operands = op, args
		}
		if t.IsInt() {
			n.bounds = bound(op, args).within(t)
		}
	}
	return n
}

// operandRank orders the operands of a commutative operator: constants go last.
func operandRank(n *node) int {
	switch {
	case n.constant != nil:
		return 0
	case n.uniform():
		return 1
	}
	return 2
}

func (b *builder) add(x, y *node) *node { return b.Apply(ir.Add, x.t, x, y) }
func (b *builder) sub(x, y *node) *node { return b.Apply(ir.Sub, x.t, x, y) }
func (b *builder) mul(x, y *node) *node { return b.Apply(ir.Mul, x.t, x, y) }
func (b *builder) and(x, y *node) *node { return b.Apply(ir.And, x.t, x, y) }
func (b *builder) or(x, y *node) *node  { return b.Apply(ir.Or, x.t, x, y) }
func (b *builder) not(x *node) *node    { return b.Apply(ir.Not, x.t, x) }

func (b *builder) compare(op ir.Op, x, y *node) *node { return b.Apply(op, ir.Bool, x, y) }
func (b *builder) choose(c, x, y *node) *node         { return b.Apply(ir.Select, x.t, c, x, y) }
func (b *builder) convert(t ir.Type, x *node) *node   { return b.Apply(ir.Convert, t, x) }

// with applies op to x and a constant.
func (b *builder) with(op ir.Op, x *node, c int64) *node {
	return b.Apply(op, x.t, x, b.number(x.t, c))
}

// wrap brings a 32-bit x into the range of t.
func (b *builder) wrap(t ir.Type, x *node) *node {
	switch pad := int64(32 - t.Bits()); {
	case laneType(t) == t || x.bounds.fits(t):
		return x
	case t.IsSigned():
		return b.with(ir.Shr, b.with(ir.Shl, x, pad), pad)
	}
	return b.with(ir.And, x, 1<<t.Bits()-1)
}

// maskLogic does without the operators that masks lack.
func (b *builder) maskLogic(op ir.Op, _ ir.Type, args []*node) *node {
	switch x, y := args[0], args[len(args)-1]; {
	case y.t != ir.Bool:
	case op == ir.Select:
		return b.or(b.and(x, args[1]), b.and(b.not(x), y))
	case op == ir.Ne:
		return b.Apply(ir.Xor, ir.Bool, x, y)
	case op == ir.Eq:
		return b.not(b.Apply(ir.Xor, ir.Bool, x, y))
	}
	return nil
}

// byRange simplifies an integer operation by what is known of its operands' values.
func (b *builder) byRange(op ir.Op, t ir.Type, args []*node) *node {
	x, y := args[0], args[len(args)-1]
	c, _ := y.integer()
	switch {
	case !x.t.IsInt():
	case op == ir.Convert && x.op == ir.Convert && x.operands[0].t.IsInt():
		// The first conversion keeps the value, or the bits that the second wants.
		if inner := x.operands[0]; inner.bounds.fits(x.t) || (t.IsInt() && t.Size() <= x.t.Size()) {
			return b.convert(t, inner)
		}
	case op.IsComparison():
		if result, ok := decided(op, x.bounds, y.bounds); ok {
			return b.truth(result)
		}
	case op == ir.Min, op == ir.Max:
		if less, ok := decided(ir.Le, x.bounds, y.bounds); ok && less == (op == ir.Min) {
			return x
		} else if ok {
			return y
		}
	case op == ir.And && powerOfTwo(c+1) && x.bounds.exact() && x.bounds.inside(interval{0, float64(c)}):
		return x
	case op == ir.Div && powerOfTwo(c) && x.bounds.lo >= 0 && !x.affine():
		return b.with(ir.Shr, x, int64(bits.TrailingZeros64(uint64(c))))
	}
	return nil
}

// powerOfTwo reports whether c is 2, 4, 8 and so on.
func powerOfTwo(c int64) bool { return c > 1 && c&(c-1) == 0 }

// splitConstant splits a scalar into a value and a constant that is added to it.
func splitConstant(n *node) (*node, int64) {
	if n.op == ir.Add {
		if c, ok := n.operands[1].integer(); ok {
			return n.operands[0], c
		}
	}
	return n, 0
}

// reassociate keeps sums and multiples of the loop index linear. In scalars it moves
// constants outward, so that neighbouring elements share a pointer.
func (b *builder) reassociate(op ir.Op, t ir.Type, args []*node) *node {
	x, y := args[0], args[len(args)-1]
	if !isInt(t, 8) || slices.ContainsFunc(args, func(a *node) bool { return !a.affine() }) {
		return nil
	}
	if op == ir.Select {
		if p := args[1]; x.uniform() && p.linear() && p.stride == y.stride {
			return b.ramp(t, b.choose(x, p.offset, y.offset), p.stride)
		}
		return nil
	}
	if x.uniform() && y.uniform() {
		p, c := splitConstant(x)
		q, d := splitConstant(y)
		k, isConst := y.integer()
		switch {
		case op == ir.Mul && isConst && c != 0:
			return b.with(ir.Add, b.mul(p, y), c*k)
		case op == ir.Add && !isConst && c|d != 0:
			return b.with(ir.Add, b.add(p, q), c+d)
		case op == ir.Sub && x == y:
			return b.zero(t)
		}
		return nil
	}
	parts := func(n *node) (offset, stride *node) {
		if n.linear() {
			return n.offset, n.stride
		}
		return b.convert(ir.I64, n), b.i64(0)
	}
	xo, xs := parts(x)
	yo, ys := parts(y)
	switch {
	case op == ir.Add, op == ir.Sub:
		return b.ramp(t, b.Apply(op, ir.I64, xo, yo), b.Apply(op, ir.I64, xs, ys))
	case op == ir.Mul && y.uniform(), op == ir.Shl && y.constant != nil:
		return b.ramp(t, b.Apply(op, ir.I64, xo, yo), b.Apply(op, ir.I64, xs, yo))
	case op == ir.Neg:
		return b.sub(b.zero(t), x)
	case op == ir.Convert:
		return b.ramp(t, xo, xs)
	}
	return nil
}

// ramp returns offset + stride*i, where i is the last loop index.
func (b *builder) ramp(t ir.Type, offset, stride *node) *node {
	if stride.equals(0) {
		return b.convert(t, offset)
	}
	first := b.add(offset, b.mul(b.firstIndex(perVector), stride))
	return b.intern(&node{
		t: t, instr: opRamp.of(ir.I64), args: []*node{first, stride}, varying: true, offset: offset, stride: stride,
	}, 0)
}

// firstIndex is the last loop index at the start of the vector, or of the segment.
func (b *builder) firstIndex(at level) *node {
	if at == perVector {
		return b.leaf(ir.I64, perVector, opVectorStart)
	}
	return b.leaf(ir.I64, perSegment, opSegmentStart)
}

// valueAt returns what a linear n is where the last loop index is i.
func (b *builder) valueAt(n, i *node) *node {
	return b.convert(n.t, b.add(n.offset, b.mul(i, n.stride)))
}
