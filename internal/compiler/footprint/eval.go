package footprint

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// spanOf returns the values of an integer type. A U64 is taken as the I64 of the same bits.
func spanOf(t ir.Type) span {
	if t.Size() == 8 {
		return anyInt
	}
	lo, hi := t.Range()
	return span{lo, int64(hi)}
}

// eval returns the value of an integer expression.
func (a *analysis) eval(e ir.Expr) form {
	t := e.Type()
	switch e := e.(type) {
	case *ir.Const:
		return constant(e.Int())
	case *ir.Var:
		if e.Once {
			return a.once[e]
		}
		return a.vars[e]
	case *ir.Index:
		return a.shared(atom{op: abi.Index, n: e.Axis, name: a.names.Indices[e.Axis], class: affine, span: anyInt})
	case *ir.Param:
		size := t.Size()
		if t.IsSigned() || size == 8 {
			size = -size
		}
		return a.shared(atom{op: abi.Scalar, n: e.Offset, m: size, name: a.names.Scalar(e.Offset), span: spanOf(t)})
	case *ir.Len:
		name := a.k.Desc.Arrays[e.Array.ID].Name
		for range e.Axis {
			name += "[0]"
		}
		return a.shared(atom{op: abi.Len, n: e.Array.ID, m: e.Axis, name: "len(" + name + ")", span: span{0, 1 << 62}})
	case *ir.TableElem:
		return a.entry(e.Table)
	case *ir.Call:
		if f, ok := a.call(e); ok {
			if f.size() > maxSize {
				f = a.opaque(f.span())
			}
			return a.cut(f, t)
		}
	}
	return a.opaque(spanOf(t))
}

// maxParamTable is the longest parameter whose least and greatest entries are spelt out.
const maxParamTable = 27

// entry returns any value of a table.
func (a *analysis) entry(table *ir.Table) form {
	if _, ok := table.Elems[0].(*ir.Const); ok {
		s := span{math.MaxInt64, math.MinInt64}
		for _, e := range table.Elems {
			v := e.(*ir.Const).Int()
			s = s.hull(span{v, v})
		}
		return a.opaque(s)
	}
	if len(table.Elems) > maxParamTable {
		return a.opaque(spanOf(table.T))
	}
	f := a.eval(table.Elems[0])
	for _, e := range table.Elems[1:] {
		f = a.either(f, a.eval(e))
	}
	return f
}

var nonlinear = map[ir.Op]abi.Op{ir.Div: abi.Div, ir.Rem: abi.Mod, ir.Shr: abi.Shr, ir.Min: abi.Least, ir.Max: abi.Most}

// call returns e's value before it is cut to e's type.
func (a *analysis) call(e *ir.Call) (f form, ok bool) {
	switch {
	case e.Op == ir.Select:
		return a.choice(e.Args[0], a.eval(e.Args[1]), a.eval(e.Args[2])), true
	case !e.Args[0].Type().IsInt():
		return f, false
	}
	x, y := a.eval(e.Args[0]), form{}
	if len(e.Args) > 1 {
		y = a.eval(e.Args[1])
	}
	switch e.Op {
	case ir.Convert:
		return x, true
	case ir.Add:
		return x.plus(1, y), true
	case ir.Sub:
		return x.minus(y), true
	case ir.Neg:
		return x.times(-1), true
	case ir.Not:
		return x.times(-1).offset(-1), true
	case ir.Mul:
		return a.apply(abi.Mul, x, y), true
	case ir.Shl:
		if y.isConst() {
			return x.times(1 << uint64(y.c)), true
		}
		power := a.apply(abi.Shl, constant(1), y)
		return a.apply(abi.Mul, x, power), true
	case ir.Div, ir.Rem, ir.Shr, ir.Min, ir.Max:
		if f = a.apply(nonlinear[e.Op], x, y); e.T != ir.U64 {
			return f, true
		}
		s := anyInt // signed and unsigned agree only below 2^63
		if e.Op == ir.Shr && y.isConst() && y.c > 0 {
			s = span{0, int64(uint64(math.MaxUint64) >> y.c)}
		} else if (e.Op == ir.Rem || e.Op == ir.Min) && y.isNonNegative() {
			s = span{0, y.span().hi}
			if e.Op == ir.Rem {
				s.hi = max(s.hi-1, 0)
			}
		}
		if x.span() == anyInt && x.class() == other {
			return a.opaque(s), true
		}
		return a.provided(f, s, x, y), true
	case ir.And, ir.Or, ir.Xor:
		return a.bitwise(e.Op, x, y)
	case ir.OnesCount, ir.LeadingZeros, ir.TrailingZeros:
		return a.opaque(span{0, 64}), true
	}
	return f, false
}

func (a *analysis) bitwise(op ir.Op, x, y form) (form, bool) {
	sx, sy := x.span(), y.span()
	switch {
	case op == ir.And && y.isConst() && y.c > 0 && y.c < 1<<32 && y.c&(y.c+1) == 0:
		return a.low(x, bits.Len64(uint64(y.c)), span{0, y.c}), true
	case op == ir.And && y.isConst() && y.c < 0 && -y.c&(-y.c-1) == 0: // rounds down to a power of two
		return a.apply(abi.Shr, x, constant(int64(bits.TrailingZeros64(uint64(y.c))))).times(-y.c), true
	case op == ir.And && isMask(y) && x.class() == affine && isComplement(y): // as in x&^(n-1)
		n := y.times(-1)
		return a.apply(abi.Mul, a.provided(a.apply(abi.Div, x, n), anyInt, x, n.offset(-1), a.ifPowerOfTwo(n)), n), true
	case op == ir.And && isMask(y) && x.class() == affine:
		return a.masked(x, y), true
	case op == ir.And && isMask(x) && y.class() == affine:
		return a.masked(y, x), true
	case op == ir.And && sy.lo >= 0:
		return a.opaque(span{0, sy.hi}), true
	case op == ir.And && sx.lo >= 0:
		return a.opaque(span{0, sx.hi}), true
	case op != ir.And && (fitsBelow(y, x) || fitsBelow(x, y)):
		return x.plus(1, y), true
	case op != ir.And && sx.lo >= 0 && sy.lo >= 0:
		return a.opaque(span{0, 1<<bits.Len64(uint64(sx.hi|sy.hi)) - 1}), true
	case op == ir.Or && sy.lo >= 0:
		return x.plus(1, a.opaque(span{0, sy.hi})), true
	case op == ir.Xor && sy.lo >= 0:
		return x.plus(1, a.opaque(span{-sy.hi, sy.hi})), true
	}
	if op == ir.And {
		return x, false
	}
	if f, ok := a.joined(x, y); ok {
		return f, true
	}
	return a.joined(y, x)
}

// fitsBelow reports whether both follow an index, and low has bits only below the lowest of high.
func fitsBelow(low, high form) bool {
	all := high.c
	for _, t := range high.terms {
		all |= t.coef
	}
	s := low.span()
	return followsIndex(low) && followsIndex(high) && s.lo >= 0 && s.hi < all&-all
}

// joined returns high|low, if high is a multiple of a scalar. That is their sum in calls
// where the scalar is a power of two and low is less.
func (a *analysis) joined(high, low form) (form, bool) {
	if len(high.terms) != 1 || high.c != 0 || !followsIndex(low) {
		return form{}, false
	}
	unit, product := constant(high.terms[0].coef), high.terms[0].atom
	switch {
	case product.op != abi.Mul:
		return form{}, false
	case product.y.class() == uniform:
		unit = product.y.times(unit.c)
	case product.x.class() == uniform:
		unit = product.x.times(unit.c)
	default:
		return form{}, false
	}
	return a.provided(high.plus(1, low), anyInt, low, unit.minus(low).offset(-1), a.ifPowerOfTwo(unit)), true
}

// ifPowerOfTwo returns a value that, for a positive n, is negative unless n is a power of two.
func (a *analysis) ifPowerOfTwo(n form) form { return a.apply(abi.Mod, constant(1<<60), n).times(-1) }

// isComplement reports whether a mask looks negative, as one that clears low bits does.
func isComplement(mask form) bool {
	return mask.c <= 0 && !slices.ContainsFunc(mask.terms, func(t term) bool { return t.coef > 0 })
}

// isMask reports whether f is known only when a call starts, and its type bounds little.
func isMask(f form) bool {
	s := f.span()
	return f.class() == uniform && !f.isConst() && (s.lo < 0 || s.hi >= math.MaxInt32)
}

// masked returns x&mask, which is periodic in calls where mask+1 is a power of two.
func (a *analysis) masked(x, mask form) form {
	n, s := mask.offset(1), anyInt
	if mask.isNonNegative() {
		s = span{0, mask.span().hi}
	}
	mod := a.apply(abi.Mod, a.apply(abi.Mod, x, n).plus(1, n), n)
	value := a.provided(mod, s, mask, a.ifPowerOfTwo(n))
	return a.fresh(atom{op: abi.Add, x: value, name: x.operand() + "&" + mask.operand(), class: other, span: s})
}

// ring says that an atom equals of, modulo 2^bits.
type ring struct {
	of   form
	bits int
}

// cut returns f wrapped to t.
func (a *analysis) cut(f form, t ir.Type) form {
	if t.Size() == 8 {
		return f
	}
	return a.low(f, t.Bits(), spanOf(t))
}

// low returns the value in s, which holds 2^width values, with f's low bits.
func (a *analysis) low(f form, width int, s span) form {
	if f.span().within(s) {
		return f
	}
	f = f.replace(func(x *atom) (form, bool) {
		if x.ring != nil && x.ring.bits >= width {
			return x.ring.of, true
		}
		return form{}, false
	})
	if f.span().within(s) {
		return f
	}
	name := fmt.Sprintf("low%d(%s)", width, f)
	var value form
	switch period := constant(1 << width); {
	case f.class() == other && !followsIndex(f):
		return a.opaque(s)
	case width == 32 && f.class() != uniform:
		// An index that is narrowed nearly always fits, and should stay affine.
		name = f.String()
		value = a.provided(f, s, f.offset(-s.lo), constant(s.hi).minus(f))
	default:
		value = a.apply(abi.Mod, a.apply(abi.Mod, f.offset(-s.lo), period).plus(1, period), period).offset(s.lo)
	}
	key := fmt.Sprint(f.key(), s)
	if a.atoms[key] == nil {
		a.atoms[key] = a.fresh(atom{op: abi.Add, x: value, name: name, class: value.class(), span: s, ring: &ring{f, width}}).only()
	}
	return a.atoms[key].form()
}

// followsIndex reports whether more is known of f than its span.
func followsIndex(f form) bool {
	follows := false
	for _, t := range f.terms {
		if t.atom.op == abi.Unknown {
			return false
		}
		follows = follows || t.atom.op == abi.Index || followsIndex(t.atom.x) || followsIndex(t.atom.y)
	}
	return follows
}
