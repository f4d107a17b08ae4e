package cgen

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// smallLoop is a loop with lanes of 8 or 16 bits, and so with more of them than usual, for a
// kernel that goes from small integers to small integers, as an image filter does. Sums,
// products and bit operations give the right low bits whatever their range. Every
// other operator needs its operands to fit.
type smallLoop struct {
	unsigned, signed ir.Type         // of a lane
	forms            map[*node]*node // of each vector and store
}

// inSmallLanes returns the loop's form with the smallest lanes, or nil if it needs 32 bits.
func (v *vectorLoop) inSmallLanes() *smallLoop {
	if v.full == nil || v.copies > 1 || v.late != nil || len(v.k.Results) > 0 {
		return nil
	}
	if slices.ContainsFunc(v.full.body, func(n *node) bool { return n.live && n.is(opFail) }) {
		return nil // a check that the segment's guard does not cover
	}
	for _, s := range []*smallLoop{{ir.U8, ir.I8, map[*node]*node{}}, {ir.U16, ir.I16, map[*node]*node{}}} {
		if s.admitAll(v.masked.body) {
			return s
		}
	}
	return nil
}

func (s *smallLoop) laneBits() int64 { return 8 * int64(s.unsigned.Size()) }

func (s *smallLoop) admitAll(body []*node) bool {
	for _, n := range body {
		switch {
		case !n.live, n.isScalar(), n.is(opFail), n.is(opMask):
		case n.region, !s.admit(n):
			return false
		}
	}
	return true
}

// admit finds the small form of a vector or a store, if there is any.
func (s *smallLoop) admit(n *node) bool {
	in, args := s.instrFor(n)
	for i, a := range args {
		switch {
		case !in.takesVector(i), s.forms[a] != nil:
		case a.varying, a.t == ir.Bool, !a.live && a.constant == nil:
			return false
		}
	}
	s.forms[n] = &node{instr: in, args: args}
	return args != nil
}

// instrFor returns what computes n in small lanes, or no arguments if nothing does.
func (s *smallLoop) instrFor(n *node) (none instr, args []*node) {
	if n.is(opLoad) || n.is(opStore) || n.is(opStream) {
		switch mask := n.args[len(n.args)-1]; {
		case !mask.is(opMask), n.elem.Size() > s.unsigned.Size():
			return none, nil
		case n.is(opLoad):
			return opSmallLoad.of(n.elem), n.args[:1]
		case n.is(opStream):
			return opSmallStream.of(n.elem), n.args[:2]
		}
		return opSmallStore.of(n.elem), n.args[:2]
	}
	if n.is(opMaskAndNot) {
		return opSmallAndNot, n.args
	}
	if len(n.operands) == 0 || n.t.IsFloat() || n.linear() {
		return none, nil
	}
	x, y := n.operands[0], n.operands[len(n.operands)-1]
	count, constant := y.integer()
	shortShift := constant && count >= 0 && count < s.laneBits()
	lane, fits := s.laneFor(x, y)
	switch op := n.op; {
	case x.t.IsFloat():
	case op == ir.Convert && x.t.IsInt():
		return opCopyVector, n.operands
	case op == ir.Mul && !constant && s.unsigned == ir.U8: // no instruction multiplies bytes
	case keepsLowBits(op):
		return opInfix.doing(op), n.operands
	case op == ir.Neg:
		return opNegate, n.operands
	case op == ir.Not:
		return opComplement, n.operands
	case op == ir.Select:
		return opSmallSelect, n.operands
	case op == ir.Shl && shortShift:
		return opSmallShiftLeft.with(count), n.operands[:1]
	case op == ir.Shr && shortShift && fits:
		return opSmallShiftRight.of(lane).with(count), n.operands[:1]
	case op == ir.Shr && constant && count > 0 && count < 32 && x.op == ir.Mul && x.bounds.lo >= 0 && s.unsigned == ir.U16:
		// As in a division by a constant: the product is too large, but its high half will do.
		factor, isConst := x.operands[1].integer()
		up := max(16-count, 0)
		if isConst && x.operands[0].bounds.fits(ir.U16) && bits.Len64(uint64(factor))+int(up) <= 16 {
			return opSmallMulHigh.with(factor<<up, count+up-16), x.operands[:1]
		}
	case !fits || x.t == ir.Bool:
	case op.IsComparison(), (op == ir.Div || op == ir.Rem) && constant && count > 0 && s.unsigned == ir.U16:
		return opSmallInfix.doing(op).of(lane), n.operands
	case op == ir.Min, op == ir.Max:
		return opSmallMinMax.doing(op).of(lane), n.operands
	}
	return none, nil
}

// laneFor returns a type of lane that holds every value of x and y, if one does.
func (s *smallLoop) laneFor(x, y *node) (t ir.Type, ok bool) {
	if x.bounds.fits(s.signed) && y.bounds.fits(s.signed) {
		return s.signed, true
	}
	return s.unsigned, x.bounds.fits(s.unsigned) && y.bounds.fits(s.unsigned)
}

// maxAddressPairs bounds the loads times the stores of a loop that may do points twice.
const maxAddressPairs = 64

// write prints the loop. It aligns its first store, and its last vector ends with the segment. For both it
// does some points again, unless they read what they write. What is too short for it is left to the next loop.
func (s *smallLoop) write(p *printer, body []*node, guard string) {
	name := func(n *node) string { return fmt.Sprint("s", n.id) }
	p.directive("#ifdef TK_HAS_SMALL")
	p.open("TK_SMALL_LOOP(%s, %s)", suffix(s.unsigned), guard)
	p.line("TK_SMALL_TYPES(%s);", suffix(s.unsigned))
	var loads, stores, apart []string
	var aligned *node
	rows := map[*node]bool{}
	for _, n := range body {
		if n.live && n.isScalar() {
			p.node(instance{n, 0}, false)
		}
		small := s.forms[n]
		if small == nil {
			continue
		}
		var args []string
		for i, a := range small.args {
			switch c, isConst := a.integer(); {
			case !small.takesVector(i):
				args = append(args, p.spell(a, 0).String())
			case isConst:
				args = append(args, fmt.Sprintf("TK_SMALL_SPLAT(%d)", uint16(c)))
			case a.uniform():
				args = append(args, call("TK_SMALL_SPLAT", p.spell(a, 0).String()))
			default:
				args = append(args, name(a))
			}
		}
		if small.is(opSmallLoad) {
			loads, rows[n.from.pointer] = append(loads, args[0]), true
		}
		if n.t == ir.Invalid {
			stores, aligned = append(stores, args[0]), cmp.Or(aligned, n)
			p.line("%s;", small.fill(args))
		} else {
			p.line("vsmall %s = %s;", name(n), small.fill(args))
		}
	}
	if len(rows) == 1 {
		p.line("TK_SMALL_FETCH(%s);", loads[0])
	}
	if aligned != nil && len(loads)*len(stores) <= maxAddressPairs {
		for _, to := range stores {
			apart = append(apart, mapped(loads, func(from string) string { return from + " != " + to })...)
		}
		p.line("TK_SMALL_BACK_UP(%s, %s, %s);", suffix(aligned.elem), stores[0], strings.Join(append(apart, "1"), " && "))
	}
	p.close("")
	p.directive("#endif")
}
