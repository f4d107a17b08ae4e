package footprint

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/troika/troika/abi"
)

// form is an integer value: a constant plus multiples of atoms, modulo 2^64.
// That the runtime treats overflow as unbounded is what makes it safe to
// reorder and cancel terms.
type form struct {
	terms []term // by rising atom id
	c     int64
}

type term struct {
	coef int64
	atom *atom
}

// atom is one value of a running point. Two opaque values are never one atom,
// however alike their bounds, so equal atoms may cancel.
type atom struct {
	id    int
	op    abi.Op
	n, m  int
	x, y  form
	name  string // for -explain, in place of the operator's own text
	class class
	loops []int // the loop variables in it
	size  int
	span

	ring     *ring     // if it is a value cut to fewer bits
	periodic *periodic // if it is an index wrapped by branches
}

// class says how a value varies. Each includes those before it.
type class uint8

const (
	uniform class = iota // exact, and the same for all points
	affine               // exact, and affine in the loop indices and loop variables
	other
)

// span bounds a value whatever the call.
type span struct{ lo, hi int64 }

var anyInt = span{math.MinInt64, math.MaxInt64}

func (s span) within(t span) bool { return s.lo >= t.lo && s.hi <= t.hi }

func (s span) hull(t span) span { return span{min(s.lo, t.lo), max(s.hi, t.hi)} }

// corners bounds op(x, y) for an op that is monotonic in each argument.
func corners(x, y span, op func(z, x, y *big.Int) *big.Int) span {
	if x == anyInt || y == anyInt {
		return anyInt
	}
	out := span{math.MaxInt64, math.MinInt64}
	for _, a := range [...]int64{x.lo, x.hi} {
		for _, b := range [...]int64{y.lo, y.hi} {
			z := op(new(big.Int), big.NewInt(a), big.NewInt(b))
			if !z.IsInt64() {
				return anyInt
			}
			out = out.hull(span{z.Int64(), z.Int64()})
		}
	}
	return out
}

func constant(c int64) form { return form{c: c} }

func (f form) isConst() bool { return len(f.terms) == 0 }

func (f form) is(c int64) bool { return f.isConst() && f.c == c }

// only returns f's atom if f is nothing more.
func (f form) only() *atom {
	if len(f.terms) == 1 && f.c == 0 && f.terms[0].coef == 1 {
		return f.terms[0].atom
	}
	return nil
}

func (a *atom) form() form { return form{terms: []term{{1, a}}} }

// plus returns f + k*g.
func (f form) plus(k int64, g form) form {
	out := form{slices.Clone(f.terms), f.c + k*g.c}
	for _, t := range g.terms {
		i, found := slices.BinarySearchFunc(out.terms, t.atom.id, func(u term, id int) int { return u.atom.id - id })
		if !found {
			out.terms = slices.Insert(out.terms, i, term{0, t.atom})
		}
		out.terms[i].coef += k * t.coef
	}
	out.terms = slices.DeleteFunc(out.terms, func(t term) bool { return t.coef == 0 })
	return out
}

func (f form) minus(g form) form   { return f.plus(-1, g) }
func (f form) offset(c int64) form { return form{f.terms, f.c + c} }
func (f form) times(k int64) form  { return form{}.plus(k, f) }
func (f form) equals(g form) bool  { return f.c == g.c && slices.Equal(f.terms, g.terms) }
func (f form) isNonNegative() bool { return f.span().lo >= 0 }

// replace returns f with each atom that with answers for replaced.
func (f form) replace(with func(*atom) (form, bool)) form {
	out := constant(f.c)
	for _, t := range f.terms {
		g, ok := with(t.atom)
		if !ok {
			g = t.atom.form()
		}
		out = out.plus(t.coef, g)
	}
	return out
}

func (f form) class() (c class) {
	for _, t := range f.terms {
		c = max(c, t.atom.class)
	}
	return c
}

func (f form) loops() (ids []int) {
	for _, t := range f.terms {
		ids = append(ids, t.atom.loops...)
	}
	return ids
}

func (f form) size() int {
	n := 1
	for _, t := range f.terms {
		n += t.atom.size
	}
	return n
}

func (f form) span() span {
	s := span{f.c, f.c}
	for _, t := range f.terms {
		s = corners(s, corners(t.atom.span, span{t.coef, t.coef}, (*big.Int).Mul), (*big.Int).Add)
	}
	return s
}

func (f form) key() string {
	b := strconv.AppendInt(nil, f.c, 10)
	for _, t := range f.terms {
		b = strconv.AppendInt(append(strconv.AppendInt(append(b, ' '), t.coef, 10), '*'), int64(t.atom.id), 10)
	}
	return string(b)
}

// algebra makes atoms.
type algebra struct {
	atoms map[string]*atom
	count int
}

// maxSize is the most nodes in a subscript's bound. Past it only its span is kept.
const maxSize = 250

// fresh returns a as a value unlike any other.
func (g *algebra) fresh(a atom) form {
	if a.size = 1 + a.x.size() + a.y.size(); a.size > maxSize {
		return g.opaque(a.span)
	}
	g.count++
	a.id = g.count
	a.loops = slices.Concat(a.loops, a.x.loops(), a.y.loops())
	return a.form()
}

// shared returns a, which its fields determine, as the same atom each time.
func (g *algebra) shared(a atom) form {
	key := fmt.Sprint(a.op, a.n, a.m, a.x.key(), ",", a.y.key(), a.name)
	if g.atoms[key] == nil {
		g.atoms[key] = g.fresh(a).only()
	}
	return g.atoms[key].form()
}

// opaque returns a value of which only s is known.
func (g *algebra) opaque(s span) form {
	if s.hi-s.lo < 0 || s.hi-s.lo >= math.MaxInt32 {
		return g.fresh(atom{op: abi.Unknown, class: other, span: s})
	}
	return g.fresh(atom{op: abi.Between, x: constant(s.lo), y: constant(s.hi), class: other, span: s})
}

// apply returns op on x and y, for an op that is not linear.
func (g *algebra) apply(op abi.Op, x, y form) form {
	switch {
	case op == abi.Mul && x.isConst():
		return y.times(x.c)
	case op == abi.Mul && y.isConst():
		return x.times(y.c)
	}
	a := atom{op: op, x: x, y: y, class: other, span: anyInt}
	if c := x.class() + y.class(); c == uniform || c == affine && op == abi.Mul {
		a.class = c
	}
	sx, sy := x.span(), y.span()
	switch op {
	case abi.Mul:
		a.span = corners(sx, sy, (*big.Int).Mul)
	case abi.Div:
		if sy.lo > 0 {
			a.span = corners(sx, sy, (*big.Int).Quo)
		}
	case abi.Shr:
		if a.span = (span{min(sx.lo, 0), max(sx.hi, 0)}); y.isConst() && y.c >= 0 {
			a.span = span{sx.lo >> y.c, sx.hi >> y.c}
		}
	case abi.Mod:
		most := int64(math.MaxInt64)
		if sy.lo > math.MinInt64 {
			most = max(-sy.lo, sy.hi, 1) - 1
		}
		a.span = span{max(min(sx.lo, 0), -most), min(max(sx.hi, 0), most)}
	case abi.Least:
		a.span = span{min(sx.lo, sy.lo), min(sx.hi, sy.hi)}
	case abi.Most:
		a.span = span{max(sx.lo, sy.lo), max(sx.hi, sy.hi)}
	}
	return g.shared(a)
}

func (g *algebra) either(x, y form) form {
	if x.equals(y) {
		return x
	}
	return g.fresh(atom{op: abi.Either, x: x, y: y, class: other, span: x.span().hull(y.span())})
}

// provided returns a value within s that equals f wherever no condition is
// negative. It is f + Unknown*miss, where miss is 0 if none is.
func (g *algebra) provided(f form, s span, conditions ...form) form {
	miss := constant(0)
	for _, c := range conditions {
		if !c.isNonNegative() {
			miss = g.apply(abi.Most, c.times(-1), miss)
		}
	}
	if miss.is(0) {
		return f
	}
	slack := g.apply(abi.Mul, g.opaque(anyInt), miss)
	return g.fresh(atom{op: abi.Add, x: f, y: slack, class: other, span: s})
}

// expr returns f for the runtime.
func (f form) expr() *abi.Expr {
	number := func(c int64) *abi.Expr { return &abi.Expr{Op: abi.Const, N: int(c)} }
	var sum *abi.Expr
	for _, t := range f.terms {
		a := t.atom
		e := &abi.Expr{Op: a.op, N: a.n, M: a.m}
		if a.op >= abi.Between {
			e.X, e.Y = a.x.expr(), a.y.expr()
		}
		if t.coef != 1 {
			e = &abi.Expr{Op: abi.Mul, X: e, Y: number(t.coef)}
		}
		if sum != nil {
			e = &abi.Expr{Op: abi.Add, X: sum, Y: e}
		}
		sum = e
	}
	switch {
	case sum == nil:
		return number(f.c)
	case f.c != 0:
		return &abi.Expr{Op: abi.Add, X: sum, Y: number(f.c)}
	}
	return sum
}
