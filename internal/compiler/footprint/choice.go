package footprint

import (
	"fmt"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// test is a comparison of signed integers: d >= 0, or if exact, d == 0.
type test struct {
	d       form
	exact   bool
	negated bool   // only if exact
	sides   []form // what is compared
}

func (t test) not() test {
	if t.exact {
		t.negated = !t.negated
	} else {
		t.d = t.d.times(-1).offset(-1)
	}
	return t
}

// test returns cond as a test, or nil.
func (a *analysis) test(cond ir.Expr) *test {
	if v, ok := cond.(*ir.Var); ok {
		return a.tests[v]
	}
	call, ok := cond.(*ir.Call)
	if ok && call.Op == ir.Not {
		if t := a.test(call.Args[0]); t != nil {
			return new(t.not())
		}
	}
	if !ok || !call.Op.IsComparison() || !call.Args[0].Type().IsSigned() {
		return nil
	}
	t := test{sides: []form{a.eval(call.Args[0]), a.eval(call.Args[1])}}
	t.d = t.sides[0].minus(t.sides[1])
	switch call.Op {
	case ir.Eq, ir.Ne:
		t.exact, t.negated = true, call.Op == ir.Ne
	case ir.Gt, ir.Le:
		t.d = t.d.offset(-1)
	}
	if call.Op == ir.Lt || call.Op == ir.Le {
		t = t.not()
	}
	return &t
}

// choice returns x if cond, and otherwise y. It recognises the ways in which
// branches clamp an index or wrap it round, since those are halos.
func (a *analysis) choice(cond ir.Expr, x, y form) form {
	t := a.test(cond)
	if t == nil || x.equals(y) {
		return a.either(x, y)
	}
	if !t.exact {
		if gap := x.minus(y).minus(t.d); gap.is(0) || gap.is(1) {
			return a.clamp(abi.Most, t.sides, x, y)
		}
		if gap := y.minus(x).minus(t.d); gap.is(0) || gap.is(1) {
			return a.clamp(abi.Least, t.sides, x, y)
		}
	}
	if p := wrapping(*t, x, y); p != nil {
		return a.wrapped(p, x, y)
	}
	if p := wrapping(t.not(), y, x); p != nil {
		return a.wrapped(p, x, y)
	}
	return a.either(x, y)
}

// clamp returns the Least or Most of x and y, which a comparison of sides has chosen
// between. "if k < 16 { j = k-1 } else { j = 15 }" is such a clamp only while k-1
// does not wrap round, and a float that saturates makes it do so.
func (a *analysis) clamp(op abi.Op, sides []form, x, y form) form {
	value, arms := a.apply(op, x, y), []form{x, y}
	for _, f := range slices.Concat(sides, arms) {
		unshifted := slices.ContainsFunc(sides, f.equals) && slices.ContainsFunc(arms, f.equals)
		if unshifted || f.span() != anyInt || followsIndex(f) {
			continue
		}
		// The runtime sees a uniform value overflow, but the tests that a span removes do not.
		if f.class() == other || value.span() != x.span().hull(y.span()) {
			return a.either(x, y)
		}
	}
	return value
}

// periodic says that a value is index modulo n while index lies from first to last.
type periodic struct {
	index, n    form
	first, last form
}

// wrapping recognises "special if t, else usual" as one end of a periodic axis.
// The other end may be in usual already.
func wrapping(t test, special, usual form) *periodic {
	var inner *periodic
	if w := usual.only(); w != nil && w.periodic != nil {
		inner, usual = w.periodic, w.periodic.index
		unwrap := func(x *atom) (form, bool) { return usual, x == w }
		t.d, special = t.d.replace(unwrap), special.replace(unwrap)
	}
	if t.negated || usual.class() == uniform {
		return nil
	}
	p := &periodic{index: usual}
	below := t.d.plus(1, usual).is(-1) || t.exact && t.d.minus(usual).is(1)
	if below {
		p.n, p.first = special.offset(1), constant(-1)
		if p.n.class() != uniform {
			p.n = special.minus(usual)
			if !t.exact {
				p.first = p.n.times(-1)
			}
		}
		p.last = p.n.offset(-1)
	} else {
		if p.n = usual.minus(t.d); t.exact && p.n.class() != uniform {
			p.n = usual.plus(1, t.d)
		}
		p.last = p.n
		if subtracts := special.equals(usual.minus(p.n)); subtracts && !t.exact {
			p.last = p.n.times(2).offset(-1)
		} else if !subtracts && !special.is(0) {
			return nil
		}
	}
	switch {
	case p.n.class() != uniform:
		return nil
	case inner == nil:
	case !inner.n.equals(p.n):
		return nil
	case below && inner.first.is(0):
		p.last = inner.last
	case !below && inner.last.equals(p.n.offset(-1)):
		p.first = inner.first
	default:
		return nil
	}
	return p
}

// wrapped returns the value that p describes, which is one of x and y.
func (a *analysis) wrapped(p *periodic, x, y form) form {
	s := a.either(x, y).span()
	mod := a.apply(abi.Mod, p.index.plus(1, p.n), p.n)
	value := a.provided(mod, s, p.index.minus(p.first), p.last.minus(p.index), p.n.offset(-1))
	name := fmt.Sprintf("wrap(%s, %s)", p.index, p.n)
	return a.fresh(atom{op: abi.Add, x: value, name: name, class: other, span: s, periodic: p})
}
