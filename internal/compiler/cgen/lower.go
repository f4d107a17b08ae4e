package cgen

import (
	"math"

	"github.com/troika/troika/internal/compiler/ir"
)

// lower returns the vector code of an operator with a varying operand. Integer
// vectors are unsigned in C, so that they wrap.
func (b *builder) lower(op ir.Op, t ir.Type, args []*node) *node {
	x, y := args[0], args[len(args)-1]
	apply := func(in instr) *node { return b.vector(t, in.doing(op), args...) }
	switch {
	case op.IsComparison():
		return b.lowerCompare(op, x, y)
	case t == ir.Bool && op == ir.Not:
		return apply(opMaskNot)
	case t == ir.Bool && op == ir.And && y.op == ir.Not && y.varying:
		return b.vector(t, opMaskAndNot, x, y.operands[0])
	case t == ir.Bool && op == ir.And && x.op == ir.Not && y.varying:
		return b.vector(t, opMaskAndNot, y, x.operands[0])
	case t == ir.Bool:
		return apply(opMaskLogic)
	}
	switch op {
	case ir.Select:
		if x.uniform() {
			return apply(opChoose)
		}
		return apply(opTernary)
	case ir.Neg:
		return apply(opNegate)
	case ir.Not:
		return apply(opComplement)
	case ir.Min, ir.Max:
		if t.IsFloat() {
			return b.lowerFloatMinMax(op, x, y)
		}
		return apply(opMinMax)
	case ir.Shl, ir.Shr:
		return b.lowerShift(op, x, y)
	case ir.Convert:
		return b.lowerConvert(t, x)
	case ir.Bitcast:
		return apply(opBitcast)
	case ir.Abs, ir.Sqrt:
		return apply(opUnary)
	case ir.Floor, ir.Ceil, ir.Trunc, ir.RoundToEven:
		return apply(opRound)
	case ir.FMA:
		return apply(opTernary)
	case ir.MulHigh:
		return emulated(b.lowerMulHigh(x, y))
	case ir.DivWide, ir.RemWide:
		return b.lowerDivideWide(op, x, args[1], y)
	case ir.OnesCount, ir.LeadingZeros, ir.TrailingZeros:
		return emulated(b.lowerCount(op, x))
	}
	switch {
	case t.IsFloat():
		return apply(opFloatInfix)
	case op == ir.Div, op == ir.Rem:
		return b.lowerDivide(op, x, y)
	case op == ir.Mul && t.Size() == 8 && x.bounds.fits(ir.U32) && y.bounds.fits(ir.U32):
		return b.mulLow(x, y)
	}
	return apply(opInfix)
}

// emulated marks a value that takes one scalar instruction, and many on some vector units.
func emulated(n *node) *node {
	n.emulated = n.varying
	return n
}

// smallStride reports whether n is linear with a small constant stride, and returns it.
func smallStride(n *node, limit int64) (int64, bool) {
	if !n.linear() {
		return 0, false
	}
	s, ok := n.stride.integer()
	return s, ok && -limit <= s && s <= limit
}

// maxRampStride keeps the lanes of a linear value within 32 bits of each other.
const maxRampStride = 1 << 16

func (b *builder) lowerCompare(op ir.Op, x, y *node) *node {
	sx, okx := smallStride(x, maxRampStride)
	sy, oky := smallStride(y, maxRampStride)
	switch {
	case b.wide || !okx:
	case sx == 1 && y.uniform() && op == ir.Eq:
		return b.vector(ir.Bool, opOneLane, x.args[0], y)
	case sx == 1 && y.uniform() && op == ir.Ne:
		return b.vector(ir.Bool, opOtherLanes, x.args[0], y)
	case x.t == ir.I64 && (oky || y.uniform()):
		if oky {
			y = y.args[0]
		}
		x, y = b.vector(ir.I32, opRampOrder.with(sx, sy), x.args[0], y), b.zero(ir.I32)
	}
	return b.vector(ir.Bool, opCompare.doing(op), x, y)
}

func (b *builder) lowerShift(op ir.Op, x, count *node) *node {
	top := b.number(count.t, int64(x.t.Bits()-1))
	limited := b.convert(x.t.Unsigned(), b.Apply(ir.Min, count.t, count, top))
	if op == ir.Shr && x.t.IsSigned() {
		return b.vector(x.t, opSignedInfix.doing(op), x, limited)
	}
	shifted := b.vector(x.t, opShift.doing(op), limited, x)
	return b.choose(b.compare(ir.Le, count, top), shifted, b.zero(x.t))
}

func (b *builder) lowerConvert(t ir.Type, x *node) *node {
	plain := func(x *node) *node { return b.vector(t, opConvert, x) }
	_, isRamp := smallStride(x, maxRampStride)
	switch {
	case x.linear() && t.IsInt():
		return b.vector(t, opRamp.of(ir.I32), x.args...)
	case isRamp && x.t == ir.I64:
		return b.vector(t, opRampFloat, x.args...)
	case x.t.IsInt() && t.IsInt() && x.t.Size() == t.Size():
		return b.vector(t, opCopyVector, x)
	case t == ir.F64 && (x.t == ir.I64 || x.t == ir.U64 && x.bounds.inside(interval{0, 0x1p53})):
		return b.vector(t, opSignedToF64, x)
	case x.t.IsInt() && t.IsFloat() && x.t != ir.I32 && x.bounds.fits(ir.I32):
		return plain(b.vector(ir.I32, opConvert, x))
	case isInt(x.t, 8) && t.IsFloat():
		return emulated(plain(x))
	case x.t.IsInt() || t.IsFloat():
		return plain(x)
	}
	// C leaves a float out of range undefined, so those lanes convert a zero.
	low, high := limits(t)
	r := rangeOf(t)
	bottom, top := b.Constant(ir.Float(x.t, r.lo)), b.Constant(ir.Float(x.t, math.Ldexp(1, t.Bits())+r.lo))
	fits := b.and(b.compare(ir.Ge, x, bottom), b.compare(ir.Lt, x, top))
	inRange, convert := b.choose(fits, x, b.zero(x.t)), opConvert
	if x.t == ir.F64 && t == ir.I64 {
		convert = opF64ToSigned
	}
	n := b.choose(b.compare(ir.Ge, x, top), b.Constant(high), b.vector(t, convert, inRange))
	if t.IsSigned() {
		n = b.choose(b.compare(ir.Lt, x, bottom), b.Constant(low), n)
	}
	if t.Size() == 8 {
		return emulated(n)
	}
	return n
}

func (b *builder) lowerDivide(op ir.Op, x, y *node) *node {
	t := x.t
	c, _ := y.integer()
	needsProduct := op == ir.Div && c > 2 && c <= math.MaxInt32 && !powerOfTwo(c)
	if needsProduct && x.bounds.fits(ir.U16) {
		// A small dividend needs only the low half of a product with 2^s/c.
		for s, top := int64(1), int64(x.bounds.hi); s < 31; s++ {
			m := (1<<s)/c + 1
			if excess := m*c - (1 << s); top*excess < 1<<s && top*m <= math.MaxInt32 {
				return b.with(ir.Shr, b.with(ir.Mul, x, m), s)
			}
		}
	}
	switch {
	case t.Size() == 8 && y.uniform() && !powerOfTwo(c):
		return b.divideByReciprocal(op, x, y)
	case y.constant != nil && x.bounds.lo >= 0 && y.bounds.lo >= 0:
		return b.vector(t, opInfix.doing(op), x, y)
	case y.constant != nil:
		return b.vector(t, opSignedInfix.doing(op), x, y)
	case t.Size() == 8:
		n := b.vector(t, opDivide.doing(op), x, y)
		n.remark = divisorRemark
		return n
	case op == ir.Rem:
		return b.sub(x, b.mul(b.Apply(ir.Div, t, x, y), y))
	}
	// A float quotient never rounds across an integer if the dividend is exact.
	y = b.choose(b.compare(ir.Eq, y, b.zero(t)), b.number(t, 1), y)
	f := ir.F64
	if x.bounds.inside(interval{-0x1p23, 0x1p23}) {
		f = ir.F32
	}
	q := b.convert(t, b.Apply(ir.Div, f, b.convert(f, x), b.convert(f, y)))
	if t.IsSigned() && x.bounds.lo == math.MinInt32 {
		q = b.choose(b.compare(ir.Eq, y, b.number(t, -1)), b.Apply(ir.Neg, t, x), q)
	}
	return b.vector(t, opCopyVector, q)
}

// lowerFloatMinMax takes one instruction if an operand is a constant that cannot win a tie of zeros.
func (b *builder) lowerFloatMinMax(op ir.Op, x, y *node) *node {
	if x.constant != nil {
		x, y = y, x
	}
	switch bound := y.constant; {
	case bound == nil, math.IsNaN(bound.Float()), bound.Float() == 0 && bound.Bits != 0:
		return b.vector(x.t, opFloatMinMax.doing(op), x, y)
	case op == ir.Min:
		return b.vector(x.t, opAtMost, y, x)
	case bound.Bits == 0: // adding it turns -0 into +0
		return b.vector(x.t, opInfix.doing(ir.Add), b.vector(x.t, opAtLeast, y, x), y)
	}
	return b.vector(x.t, opAtLeast, y, x)
}

// mulLow multiplies the low halves of x and y.
func (b *builder) mulLow(x, y *node) *node {
	unmasked := func(n *node) *node {
		if n.op == ir.And && n.operands[1].equals(math.MaxUint32) {
			return n.operands[0]
		}
		return n
	}
	return b.vector(x.t, opMulLow, unmasked(x), unmasked(y))
}

func (b *builder) lowerMulHigh(x, y *node) *node {
	high := func(n *node) *node { return b.with(ir.Shr, n, 32) }
	low := func(n *node) *node { return b.with(ir.And, n, math.MaxUint32) }
	t := b.add(b.mul(high(x), low(y)), high(b.mul(low(x), low(y))))
	u := b.add(b.mul(low(x), high(y)), low(t))
	return b.add(b.add(b.mul(high(x), high(y)), high(t)), high(u))
}

// bitLength is bits.Len64. It reads the exponent of a half of x, plus 0.5, which a float64 holds exactly.
func (b *builder) bitLength(x *node) *node {
	const bitsOf2To52, exponentOfHalf = 0x4330000000000000, 1022
	skipped := b.zero(ir.U64)
	if !x.bounds.fits(ir.U32) {
		high := b.with(ir.Shr, x, 32)
		short := b.compare(ir.Eq, high, skipped)
		x, skipped = b.choose(short, x, high), b.choose(short, skipped, b.number(ir.U64, 32))
	}
	offset := b.Apply(ir.Bitcast, ir.F64, b.with(ir.Or, x, bitsOf2To52)) // 2^52 + x
	float := b.sub(offset, b.Constant(ir.Float(ir.F64, 1<<52-0.5)))
	return b.add(b.with(ir.Add, b.with(ir.Shr, b.Apply(ir.Bitcast, ir.U64, float), 52), -exponentOfHalf), skipped)
}

// lowerCount counts zeros by a length, and ones by adding ever wider fields.
func (b *builder) lowerCount(op ir.Op, x *node) *node {
	switch op {
	case ir.LeadingZeros:
		return b.sub(b.number(ir.U64, 64), b.bitLength(x))
	case ir.TrailingZeros:
		return b.bitLength(b.and(b.not(x), b.with(ir.Add, x, -1)))
	}
	for i, field := range []int64{0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f} {
		x = b.add(b.with(ir.And, x, field), b.with(ir.And, b.with(ir.Shr, x, 1<<i), field))
	}
	for s := int64(8); s < 64; s *= 2 {
		x = b.add(x, b.with(ir.Shr, x, s))
	}
	return b.with(ir.And, x, 127)
}
