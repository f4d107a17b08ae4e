package footprint

import (
	"slices"

	"github.com/troika/troika/abi"
)

// A Sub forgets that t/h and t%h belong together, so to it a butterfly's t/h*2*h + t%h seems to
// repeat. Here such a subscript is kept exactly, as a sum of multiples of digits.

// digit is a loop index, or the quotient or remainder of a division that rounds down.
type digit struct {
	axis      int       // of an index
	of        *division // nil for an index
	remainder bool
}

// division divides a sum of digits by a constant.
type division struct {
	dividend *exact
	divisor  int
	width    int // the greatest quotient less the least
}

type multiple struct {
	digit
	times int
}

// exact is a sum of multiples of digits, plus an offset that follows no loop index.
type exact struct {
	sum    []multiple
	offset Sub
}

func (d digit) equal(e digit) bool {
	return d.axis == e.axis && d.remainder == e.remainder && d.of.equal(e.of)
}

func (d *division) equal(e *division) bool {
	if d == nil || e == nil || d == e {
		return d == e
	}
	return d.divisor == e.divisor && d.dividend.offset.Min == e.dividend.offset.Min && d.dividend.sameSum(e.dividend)
}

// sameSum reports whether x and y differ only by their offsets.
func (x *exact) sameSum(y *exact) bool {
	return len(x.sum) == len(y.sum) && !slices.ContainsFunc(x.sum, func(m multiple) bool {
		return !slices.ContainsFunc(y.sum, func(n multiple) bool { return m.times == n.times && m.equal(n.digit) })
	})
}

// plus returns x + k*y, or nil if either is nil or a number is too large.
func (x *exact) plus(k int, y *exact, box *Box) *exact {
	if x == nil || y == nil {
		return nil
	}
	var c Checked
	total := &exact{slices.Clone(x.sum), add(x.offset, mul(y.offset, between(k, k), box), box)}
	for _, m := range y.sum {
		i := slices.IndexFunc(total.sum, func(n multiple) bool { return m.equal(n.digit) })
		if i < 0 {
			i, total.sum = len(total.sum), append(total.sum, multiple{digit: m.digit})
		}
		total.sum[i].times = c.Add(total.sum[i].times, c.Mul(k, m.times))
	}
	if c.Overflow || !total.offset.bounded() {
		return nil
	}
	total.sum = slices.DeleteFunc(total.sum, func(m multiple) bool { return m.times == 0 })
	return total
}

func exactly(n int) *exact { return &exact{offset: between(n, n)} }

func (d digit) exact() *exact { return &exact{[]multiple{{d, 1}}, between(0, 0)} }

// divide returns the quotient of x, which lies within bounds, rounded down, or else the remainder.
func (x *exact) divide(bounds Sub, divisor int, remainder bool, box *Box) *exact {
	if x == nil || !x.offset.constant() || !bounds.bounded() {
		return nil
	}
	lo, hi := FloorDiv(bounds.Min, divisor), FloorDiv(bounds.Max, divisor)
	switch {
	case remainder && lo == hi:
		return x.plus(-divisor, exactly(lo), box)
	case divisor == 1:
		return x
	}
	return digit{of: &division{x, divisor, hi - lo}, remainder: remainder}.exact()
}

// divides reports whether x has a quotient or a remainder in it.
func divides(x *abi.Expr) bool {
	return x != nil && (x.Op == abi.Div || x.Op == abi.Mod || x.Op == abi.Shr || divides(x.X) || divides(x.Y))
}

func (e *evaluator) exactSubscripts(index []*abi.Expr) []*exact {
	all := make([]*exact, len(index))
	for axis, x := range index {
		all[axis], _ = e.exact(x)
	}
	return all
}

// exact returns x as a sum of digits, or nil, and what eval makes of it.
func (e *evaluator) exact(x *abi.Expr) (value *exact, bounds Sub) {
	switch {
	case x != nil && x.Op == abi.Index:
		return digit{axis: x.N}.exact(), e.eval(x)
	case x == nil || x.Op < abi.Between:
		bounds = e.eval(x)
	default:
		left, leftBounds := e.exact(x.X)
		right, rightBounds := e.exact(x.Y)
		if bounds = e.binary(x, leftBounds, rightBounds); !bounds.constant() {
			value = e.combine(x.Op, left, right, leftBounds, rightBounds)
		}
	}
	switch {
	case !bounds.bounded():
		return nil, bounds
	case bounds.constant():
		return exactly(bounds.Min), bounds
	case value == nil && !bounds.Follows():
		return &exact{offset: bounds}, bounds
	}
	return value, bounds
}

// combine applies an operator to two values within the given bounds, or returns nil.
func (e *evaluator) combine(op abi.Op, x, y *exact, xBounds, yBounds Sub) *exact {
	k := yBounds.Min
	switch shift := k >= 0 && k < maxShift; {
	case op == abi.Add:
		return x.plus(1, y, e.box)
	case op == abi.Sub:
		return x.plus(-1, y, e.box)
	case op == abi.Mul && xBounds.constant():
		return exactly(0).plus(xBounds.Min, y, e.box)
	case !yBounds.constant():
	case op == abi.Mul:
		return exactly(0).plus(k, x, e.box)
	case op == abi.Shl && shift:
		return exactly(0).plus(1<<k, x, e.box)
	case op == abi.Shr && shift:
		return x.divide(xBounds, 1<<k, false, e.box)
	case (op == abi.Div || op == abi.Mod) && k > 0 && xBounds.Min >= 0: // Go's division then rounds down
		return x.divide(xBounds, k, op == abi.Mod, e.box)
	}
	return nil
}

// differences holds equations in how much each digit differs between two points.
type differences struct {
	system
	indices   PerAxis     // their variables
	divisions []*division // those that have been met
	quotients []int       // their variables; each remainder's is the next
}

// of returns how much x's sum differs.
func (s *differences) of(x *exact) (total linear) {
	for _, m := range x.sum {
		v := s.indices[m.axis]
		if m.of != nil {
			if v = s.quotient(m.of); m.remainder {
				v++
			}
		}
		s.plus(&total, m.times, v)
	}
	return total
}

func (s *differences) quotient(d *division) int {
	if i := slices.IndexFunc(s.divisions, d.equal); i >= 0 {
		return s.quotients[i]
	}
	eq, q := s.of(d.dividend), s.variable(-d.width, d.width)
	s.plus(&eq, -d.divisor, q)
	s.plus(&eq, -1, s.variable(1-d.divisor, d.divisor-1))
	s.require(eq)
	s.divisions, s.quotients = append(s.divisions, d), append(s.quotients, q)
	return q
}

// plusOffset adds k times any value of an offset to l.
func (s *differences) plusOffset(l *linear, k int, offset Sub) {
	l.constant = s.Add(l.constant, k*offset.Lo)
	for _, t := range offset.terms {
		s.plus(l, k*abs(t.step), s.variable(0, t.last))
	}
}

// apartByDigits reports whether the subscripts that two accesses have in common, but for their
// offsets, show that no two points meet.
func apartByDigits(box *Box, x, y *Access) bool {
	if x.exact == nil || y.exact == nil {
		return false
	}
	var s differences
	for axis := range box.Rank {
		width := box.Hi[axis] - box.Lo[axis] - 1
		s.indices[axis] = s.variable(-width, width)
	}
	for axis, u := range x.exact {
		if v := y.exact[axis]; u != nil && v != nil && u.sameSum(v) {
			eq := s.of(u)
			s.plusOffset(&eq, 1, u.offset)
			s.plusOffset(&eq, -1, v.offset)
			s.require(eq)
		}
	}
	return !(&meeting{rank: box.Rank, system: s.system, distance: s.indices[:box.Rank]}).differ()
}
