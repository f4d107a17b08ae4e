package cgen

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// halves writes a loop with lanes of 16 bits, twice as many as usual, for a kernel
// that goes from small integers to small integers, as an image filter does. Sums,
// products and bit operations give the right low bits whatever their range. Every
// other operator needs its operands to fit.
type halves map[*node]*node // the 16-bit form of each vector and store

// in16Bits returns the loop's 16-bit form, or nil if it has none.
func (v *vectorLoop) in16Bits() halves {
	if v.full == nil || v.rows*v.copies > 1 || v.late != nil || len(v.k.Results) > 0 {
		return nil
	}
	if slices.ContainsFunc(v.full.body, func(n *node) bool { return n.live && n.is(opFail) }) {
		return nil // a check that the segment's guard does not cover
	}
	h := halves{}
	for _, n := range v.masked.body {
		switch {
		case !n.live, n.isScalar(), n.is(opFail), n.is(opMask):
		case n.region, !h.admit(n):
			return nil
		}
	}
	return h
}

// admit finds the 16-bit form of a vector or a store, if there is any.
func (h halves) admit(n *node) bool {
	in, args := halfInstr(n)
	for i, a := range args {
		switch {
		case !in.takesVector(i), h[a] != nil:
		case a.varying, a.t == ir.Bool, !a.live && a.constant == nil:
			return false
		}
	}
	h[n] = &node{instr: in, args: args}
	return args != nil
}

// halfInstr returns what computes n in 16 bits, or no arguments if nothing does.
func halfInstr(n *node) (none instr, args []*node) {
	if (n.is(opLoad) || n.is(opStore)) && n.elem.Size() < 4 {
		switch mask := n.args[len(n.args)-1]; {
		case !mask.is(opMask):
			return none, nil
		case n.is(opLoad):
			return opHalfLoad.of(n.elem), n.args[:1]
		}
		return opHalfStore.of(n.elem), n.args[:2]
	}
	if len(n.operands) == 0 || n.t.IsFloat() || n.linear() {
		return none, nil
	}
	x, y := n.operands[0], n.operands[len(n.operands)-1]
	count, constant := y.integer()
	shortShift := constant && count >= 0 && count < 16
	lane, fits := halfLane(x, y)
	switch op := n.op; {
	case x.t.IsFloat():
	case op == ir.Convert && x.t.IsInt():
		return opCopyVector, n.operands
	case keepsLowBits(op):
		return opInfix.doing(op), n.operands
	case op == ir.Neg:
		return opNegate, n.operands
	case op == ir.Not:
		return opComplement, n.operands
	case op == ir.Select:
		return opHalfSelect, n.operands
	case op == ir.Shl && shortShift:
		return opHalfShiftLeft.with(count), n.operands[:1]
	case op == ir.Shr && shortShift && fits:
		return opHalfShiftRight.of(lane).with(count), n.operands[:1]
	case op == ir.Shr && constant && count > 0 && count < 32 && x.op == ir.Mul && x.bounds.lo >= 0:
		// As in a division by a constant: the product is too large, but its high half will do.
		factor, isConst := x.operands[1].integer()
		up := max(16-count, 0)
		if isConst && x.operands[0].bounds.fits(ir.U16) && bits.Len64(uint64(factor))+int(up) <= 16 {
			return opHalfMulHigh.with(factor<<up, count+up-16), x.operands[:1]
		}
	case !fits || x.t == ir.Bool:
	case op.IsComparison():
		return opHalfCompare.doing(op).of(lane), n.operands
	case op == ir.Min, op == ir.Max:
		return opHalfMinMax.doing(op).of(lane), n.operands
	}
	return none, nil
}

// halfLane returns a 16-bit type that holds every value of x and y, if one does.
func halfLane(x, y *node) (t ir.Type, ok bool) {
	if x.bounds.fits(ir.I16) && y.bounds.fits(ir.I16) {
		return ir.I16, true
	}
	return ir.U16, x.bounds.fits(ir.U16) && y.bounds.fits(ir.U16)
}

// write prints the loop, which leaves what is too short for it to the next.
func (h halves) write(p *printer, body []*node, guard string) {
	name := func(n *node) string { return fmt.Sprint("h", n.id) }
	p.directive("#ifdef TK_HALVES")
	p.open("for (; %s && end - x >= TK_HALVES; x += TK_HALVES)", guard)
	for _, n := range body {
		if n.live && n.isScalar() {
			p.node(instance{n, 0}, false)
		}
		half := h[n]
		if half == nil {
			continue
		}
		var args []string
		for i, a := range half.args {
			switch c, isConst := a.integer(); {
			case !half.takesVector(i):
				args = append(args, p.spell(a, 0).String())
			case isConst:
				args = append(args, fmt.Sprintf("TK_HALF_SPLAT(%d)", uint16(c)))
			case a.uniform():
				args = append(args, call("TK_HALF_SPLAT", p.spell(a, 0).String()))
			default:
				args = append(args, name(a))
			}
		}
		if n.t == ir.Invalid {
			p.line("%s;", half.fill(args))
		} else {
			p.line("tk_halves %s = %s;", name(n), half.fill(args))
		}
	}
	p.close("")
	p.directive("#endif")
}
