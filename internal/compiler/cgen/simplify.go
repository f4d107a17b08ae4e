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

// op returns the value of an operator, whose types are all lane types.
func (b *builder) op(op ir.Op, t ir.Type, args ...*node) *node {
	commutes := op == ir.Add || op == ir.Mul || op == ir.And || op == ir.Or || op == ir.Xor || op == ir.Min || op == ir.Max
	if len(args) == 2 && !args[0].t.IsFloat() && rank(args[0]) < rank(args[1]) {
		if commutes {
			args = []*node{args[1], args[0]}
		} else if op.IsComparison() {
			op, args = mirrored[op], []*node{args[1], args[0]}
		}
	}
	for _, rule := range [...]func(ir.Op, ir.Type, []*node) *node{b.folded, b.affine, b.eagerPiece, b.resized} {
		if n := rule(op, t, args); n != nil {
			return n
		}
	}
	before := b.count
	var n *node
	switch divides := t.IsInt() && (op == ir.Div || op == ir.Rem); {
	case slices.ContainsFunc(args, isVarying):
		n = b.lower(op, t, args)
	case divides && args[1].span.lo <= 0: // a scalar may be computed when no point needs it
		n = b.scalar(t, opSafeDivide.doing(op), args[0], args[1], args[1])
	default:
		n = b.scalar(t, opScalar.doing(op), args...)
	}
	if n.id > before && n.constant == nil {
		if n.op == 0 {
			n.op, n.operands = op, args
		}
		if t.IsInt() {
			n.span = bound(op, args).within(t)
		}
	}
	return n
}

// rank orders the operands of a commutative operator: constants go last.
func rank(n *node) int {
	switch {
	case n.constant != nil:
		return 0
	case n.uniform():
		return 1
	}
	return 2
}

func (b *builder) add(x, y *node) *node { return b.op(ir.Add, x.t, x, y) }
func (b *builder) sub(x, y *node) *node { return b.op(ir.Sub, x.t, x, y) }
func (b *builder) mul(x, y *node) *node { return b.op(ir.Mul, x.t, x, y) }
func (b *builder) and(x, y *node) *node { return b.op(ir.And, x.t, x, y) }
func (b *builder) or(x, y *node) *node  { return b.op(ir.Or, x.t, x, y) }
func (b *builder) not(x *node) *node    { return b.op(ir.Not, x.t, x) }

func (b *builder) compare(op ir.Op, x, y *node) *node { return b.op(op, ir.Bool, x, y) }
func (b *builder) choose(c, x, y *node) *node         { return b.op(ir.Select, x.t, c, x, y) }
func (b *builder) convert(t ir.Type, x *node) *node   { return b.op(ir.Convert, t, x) }

// with applies op to x and a constant.
func (b *builder) with(op ir.Op, x *node, c int64) *node { return b.op(op, x.t, x, b.number(x.t, c)) }

// wrap brings a 32-bit x into the range of t.
func (b *builder) wrap(t ir.Type, x *node) *node {
	switch pad := int64(32 - t.Bits()); {
	case laneType(t) == t || x.span.fits(t):
		return x
	case t.IsSigned():
		return b.with(ir.Shr, b.with(ir.Shl, x, pad), pad)
	}
	return b.with(ir.And, x, 1<<t.Bits()-1)
}

// folded applies the identities that change no bit.
func (b *builder) folded(op ir.Op, t ir.Type, args []*node) *node {
	x, y := args[0], args[len(args)-1]
	if !slices.ContainsFunc(args, func(a *node) bool { return a.constant == nil }) {
		return b.constant(ir.Apply(op, t, mapped(args, func(a *node) ir.Expr { return a.constant })...).(*ir.Const))
	}
	switch {
	case op == ir.Select:
		return b.foldedSelect(x, args[1], y)
	case op == ir.Convert && x.t == t:
		return x
	case op == ir.Convert && x.op == ir.Convert && x.t.IsInt() && x.operands[0].t.IsInt():
		// The first conversion keeps the value, or the bits that the second wants.
		if inner := x.operands[0]; inner.span.fits(x.t) || t.IsInt() && t.Size() <= x.t.Size() {
			return b.convert(t, inner)
		}
	case (op == ir.Not || op == ir.Neg || op == ir.Bitcast) && x.op == op:
		return x.operands[0]
	case op == ir.Add && t.IsFloat() && x.constant != nil && x.constant.Bits == 0 && y.op == ir.Mul && y.operands[0] == y.operands[1]:
		return y // the start of a sum of squares; a square is never -0
	case op == ir.Ne && x.t == ir.Bool:
		return b.op(ir.Xor, t, x, y)
	case op == ir.Eq && x.t == ir.Bool:
		return b.not(b.op(ir.Xor, t, x, y))
	case op.IsComparison():
		if result, ok := decided(op, x.span, y.span); ok {
			return b.truth(result)
		}
	case t == ir.Bool && (op == ir.And || op == ir.Or):
		switch absorbing := b.truth(op == ir.Or); {
		case y == absorbing, x.op == ir.Not && x.operands[0] == y, y.op == ir.Not && y.operands[0] == x:
			return absorbing
		case x == y, y.constant != nil:
			return x
		}
	case t.IsInt() && len(args) == 2:
		return b.foldedInt(op, x, y)
	}
	return nil
}

func (b *builder) foldedSelect(c, x, y *node) *node {
	switch {
	case x == y, c.equals(1):
		return x
	case c.equals(0):
		return y
	case c.op == ir.Not:
		return b.choose(c.operands[0], y, x)
	case x.t == ir.Bool:
		return b.or(b.and(c, x), b.and(b.not(c), y))
	}
	return nil
}

func (b *builder) foldedInt(op ir.Op, x, y *node) *node {
	c, isConst := y.integer()
	switch {
	case op == ir.Min || op == ir.Max:
		if less, ok := decided(ir.Le, x.span, y.span); ok && less == (op == ir.Min) {
			return x
		} else if ok {
			return y
		}
	case !isConst:
	case c == 0 && (op == ir.Mul || op == ir.And || op == ir.Div || op == ir.Rem), c == 1 && op == ir.Rem:
		return b.zero(x.t)
	case c == 0 && op != ir.MulHigh, c == 1 && (op == ir.Mul || op == ir.Div):
		return x
	case op == ir.Sub:
		return b.with(ir.Add, x, -c)
	case op == ir.And && c > 0 && c&(c+1) == 0 && x.span.exact() && x.span.inside(interval{0, float64(c)}):
		return x
	case op == ir.Div && c > 0 && c&(c-1) == 0 && x.span.lo >= 0 && !x.flat():
		return b.with(ir.Shr, x, int64(bits.TrailingZeros64(uint64(c))))
	case c == -1 && x.t.IsSigned() && op == ir.Div:
		return b.op(ir.Neg, x.t, x)
	case c == -1 && x.t.IsSigned() && op == ir.Rem:
		return b.zero(x.t)
	}
	return nil
}

// term splits a scalar into a value and a constant that is added to it.
func term(n *node) (*node, int64) {
	if n.op == ir.Add {
		if c, ok := n.operands[1].integer(); ok {
			return n.operands[0], c
		}
	}
	return n, 0
}

// affine keeps sums and multiples of the loop index linear. In scalars it moves
// constants outward, so that neighbouring elements share a pointer.
func (b *builder) affine(op ir.Op, t ir.Type, args []*node) *node {
	x, y := args[0], args[len(args)-1]
	if !t.IsInt() || t.Size() != 8 || slices.ContainsFunc(args, func(a *node) bool { return !a.flat() }) {
		return nil
	}
	if op == ir.Select {
		if p := args[1]; x.uniform() && p.linear() && p.stride == y.stride {
			return b.ramp(t, b.choose(x, p.offset, y.offset), p.stride)
		}
		return nil
	}
	if x.uniform() && y.uniform() {
		p, c := term(x)
		q, d := term(y)
		k, isConst := y.integer()
		switch {
		case op == ir.Add && isConst && c != 0:
			return b.with(ir.Add, p, c+k)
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
		return b.ramp(t, b.op(op, ir.I64, xo, yo), b.op(op, ir.I64, xs, ys))
	case op == ir.Mul && y.uniform(), op == ir.Shl && y.constant != nil:
		return b.ramp(t, b.op(op, ir.I64, xo, yo), b.op(op, ir.I64, xs, yo))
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
	first := b.add(offset, b.mul(b.x(perVector), stride))
	return b.intern(&node{
		t: t, instr: opRamp.of(ir.I64), args: []*node{first, stride}, varying: true, offset: offset, stride: stride,
	}, 0)
}

// x is the last loop index at the start of the vector, or of the segment.
func (b *builder) x(at level) *node {
	if at == perVector {
		return b.leaf(ir.I64, perVector, opVectorStart)
	}
	return b.leaf(ir.I64, perSegment, opSegmentStart)
}

// valueAt returns what a linear n is where the last loop index is i.
func (b *builder) valueAt(n, i *node) *node {
	return b.convert(n.t, b.add(n.offset, b.mul(i, n.stride)))
}
