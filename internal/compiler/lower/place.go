package lower

import (
	"go/types"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// value is an ir.Expr, a place, a pointer, a slice, a record, a function or a constantString.
// Complex numbers, arrays and other structs are always places. A place is not read until its
// value is used.
type value any

// place is part of some memory. Its byte offset is base plus each subscript
// times its stride. The scalars that share a base form a column, which is one
// flat array.
type place struct {
	typ  types.Type
	mem  any // *object, *element or *fixed
	base int
	subs []subscript
}

type subscript struct {
	index       ir.Expr // held, and in range
	len, stride int
}

// pointer points to a place or a record.
type pointer struct{ to value }

// slice is a run along the next axis of array, or if that is nil, of backing.
type slice struct {
	array   *ir.Array
	prefix  []ir.Expr  // subscripts of the earlier axes
	elem    types.Type // of array
	backing place      // a fixed array

	start, len, cap ir.Expr // held
	loops           int     // of scratch: at least the loops round its call of make
}

// object is a variable or temporary.
type object struct {
	name    string
	typ     types.Type
	vars    map[int]*ir.Var // by base
	locals  map[int]*ir.Local
	arena   *ir.Arena // if it is scratch
	unnamed bool      // nothing else refers to it, so a variable may take it over
}

// element is one element of a slice parameter.
type element struct {
	array *ir.Array
	index []ir.Expr
	site  int
}

// fixed is a parameter or a package variable.
type fixed struct {
	why   string // it cannot be written
	leaf  func(offset int, t ir.Type) ir.Expr
	input *input // if it is a variable that the runtime passes in
}

type column struct {
	mem  *fixed
	base int
}

func wholeAxis(a *ir.Array, prefix []ir.Expr, elem types.Type) slice {
	n := &ir.Len{Array: a, Axis: len(prefix)}
	return slice{array: a, prefix: prefix, elem: elem, start: integer(0), len: n, cap: n}
}

func sliceOf(p place) slice {
	n := integer(int(p.typ.Underlying().(*types.Array).Len()))
	return slice{backing: p, start: integer(0), len: n, cap: n}
}

// field returns a field of a struct, or a part of a complex number.
func (p place) field(i int) place {
	if isComplex(p.typ) {
		p.typ = partOf(p.typ)
		p.base += i * sizeOf(p.typ)
		return p
	}
	s := p.typ.Underlying().(*types.Struct)
	p.typ = s.Field(i).Type()
	p.base += int(load.Sizes.Offsetsof(slices.Collect(s.Fields()))[i])
	return p
}

func (p place) at(index ir.Expr) place {
	a := p.typ.Underlying().(*types.Array)
	p.typ = a.Elem()
	p.subs = append(slices.Clip(p.subs), subscript{index, int(a.Len()), sizeOf(a.Elem())})
	return p
}

// flat returns p's index in its column, and the column's length.
func (p place) flat() (index ir.Expr, n int) {
	index, n = integer(0), 1
	for _, s := range p.subs {
		index = binary(ir.Add, binary(ir.Mul, index, integer(s.len)), s.index)
		n *= s.len
	}
	return index, n
}

// offset returns p's byte offset, as a constant and a part that may be nil.
func (p place) offset() (off int, dyn ir.Expr) {
	off = p.base
	for _, s := range p.subs {
		if c, ok := s.index.(*ir.Const); ok {
			off += int(c.Int()) * s.stride
		} else if term := binary(ir.Mul, s.index, integer(s.stride)); dyn == nil {
			dyn = term
		} else {
			dyn = binary(ir.Add, dyn, term)
		}
	}
	return off, dyn
}

// temporary returns a new object, which the caller must fill at once.
func (l *lowerer) temporary(name string, t types.Type) place {
	t = types.Default(t)
	l.checkType(t)
	return place{typ: t, mem: &object{name: name, typ: t, vars: map[int]*ir.Var{}, locals: map[int]*ir.Local{}}}
}

// cell returns the expression that denotes the scalar p.
func (l *lowerer) cell(p place) ir.Expr {
	t := scalarType(p.typ)
	off, dyn := p.offset()
	index, n := p.flat()
	switch m := p.mem.(type) {
	case *element:
		return &ir.Elem{T: t, Array: m.array, Index: m.index, Offset: off, Dyn: dyn, Site: m.site}
	case *fixed:
		if n == 0 {
			return ir.Int(t, 0) // never reached
		}
		if m.input != nil {
			return l.inputCell(m, p)
		}
		return l.fixedCell(m, p)
	}
	m := p.mem.(*object)
	if len(p.subs) == 0 {
		if m.vars[p.base] == nil {
			panic(abandon{}) // its initialiser had an error
		}
		return m.vars[p.base]
	}
	if m.locals[p.base] == nil {
		m.locals[p.base] = &ir.Local{T: t, Len: n}
		if m.arena != nil {
			m.locals[p.base] = &ir.Local{T: t, Arena: m.arena, PerElement: n / endless}
		}
	}
	return &ir.LocalElem{Local: m.locals[p.base], Index: index}
}

func (l *lowerer) fixedCell(m *fixed, p place) ir.Expr {
	t := scalarType(p.typ)
	if off, dyn := p.offset(); dyn == nil {
		return m.leaf(off, t)
	}
	key := column{m, p.base}
	if l.columns[key] == nil {
		l.columns[key] = &ir.Table{T: t, Elems: m.column(p.base, p.subs, t)}
	}
	index, _ := p.flat()
	return &ir.TableElem{Table: l.columns[key], Index: index}
}

func (m *fixed) column(off int, subs []subscript, t ir.Type) (elems []ir.Expr) {
	if len(subs) == 0 {
		return []ir.Expr{m.leaf(off, t)}
	}
	for i := range subs[0].len {
		elems = append(elems, m.column(off+i*subs[0].stride, subs[1:], t)...)
	}
	return elems
}

// read returns v, with a scalar place replaced by its contents.
func (l *lowerer) read(v value) value {
	p, ok := v.(place)
	if !ok || scalarType(p.typ) == ir.Invalid {
		return v
	}
	l.refuseBins(p)
	return l.cell(p)
}

// number returns the contents of v, which Go's rules allow to be a number or a string.
func (l *lowerer) number(v value) ir.Expr {
	if _, ok := v.(constantString); ok {
		l.checkType(types.Typ[types.String])
	}
	return l.read(v).(ir.Expr)
}

// store copies v to p.
func (l *lowerer) store(p place, v value) {
	if m, ok := p.mem.(*fixed); ok {
		l.fail(l.pos, "cannot assign: %s", m.why)
	}
	l.refuseBins(p)
	switch v := l.read(v).(type) {
	case place:
		if _, inArray := p.mem.(*element); inArray && isComplex(p.typ) { // so that nothing comes between the two stores
			re, im := l.parts(v)
			l.store(p.field(0), re)
			l.store(p.field(1), im)
			return
		}
		l.eachScalar(p, v, true, func(to, from place) { l.store(to, from) })
	case ir.Expr:
		if m, ok := p.mem.(*object); !ok || len(p.subs) > 0 {
			l.emit(&ir.Store{To: l.cell(p), Value: v})
		} else if m.vars[p.base] == nil {
			m.vars[p.base] = l.define(m.name, v)
		} else {
			l.emit(&ir.Assign{Var: m.vars[p.base], Value: v})
		}
	}
}

func (l *lowerer) zero(p place) place {
	l.eachScalar(p, p, true, func(p, _ place) { l.store(p, ir.Int(scalarType(p.typ), 0)) })
	return p
}

// maxSpelled is the most scalars of an array that are handled one by one, not in a loop.
const maxSpelled = 64

// eachScalar calls f for the matching scalars of a and b, which have one layout.
func (l *lowerer) eachScalar(a, b place, blanks bool, f func(a, b place)) {
	switch u := a.typ.Underlying().(type) {
	case *types.Struct:
		for i := range u.NumFields() {
			if field := u.Field(i); (blanks || field.Name() != "_") && sizeOf(field.Type()) > 0 {
				l.eachScalar(a.field(i), b.field(i), blanks, f)
			}
		}
	case *types.Array:
		step := func(i ir.Expr) { l.eachScalar(a.at(i), b.at(i), blanks, f) }
		if u.Len() > maxSpelled || sizeOf(u) > 8*maxSpelled {
			l.count(l.label(), integer(int(u.Len())), step)
			return
		}
		for i := range int(u.Len()) {
			step(integer(i))
		}
	default:
		if isComplex(u) {
			f(a.field(0), b.field(0))
			f(a.field(1), b.field(1))
		} else {
			f(a, b)
		}
	}
}

// count emits a loop from 0 up to n, which is held.
func (l *lowerer) count(label *ir.Label, n ir.Expr, body func(i ir.Expr)) {
	i := l.define("i", ir.Int(n.Type(), 0))
	l.loop(label, func() {
		l.breakUnless(binary(ir.Lt, i, n), label)
		body(i)
		l.emit(&ir.Assign{Var: i, Value: binary(ir.Add, i, ir.Int(i.T, 1))})
	})
}

func (l *lowerer) breakUnless(cond ir.Expr, label *ir.Label) {
	l.emit(&ir.If{Cond: not(cond), Then: []ir.Stmt{&ir.Break{Label: label}}})
}

// capture returns the present value of v in a form that later statements cannot change.
func (l *lowerer) capture(v value) value {
	switch v := l.read(v).(type) {
	case ir.Expr:
		return l.hold(v)
	case place:
		if _, ok := v.mem.(*fixed); ok {
			return v
		}
		p := l.own("", v.typ, v)
		p.mem.(*object).unnamed = true
		return p
	case record:
		return v.mapped(func(field value) value {
			if p, ok := field.(place); ok {
				return l.bind("", p.typ, p, false)
			}
			return l.capture(field)
		})
	}
	return v
}

// own returns an object that holds v and that nothing else refers to.
func (l *lowerer) own(name string, t types.Type, v value) place {
	if p, ok := v.(place); ok {
		if m, ok := p.mem.(*object); ok && m.unnamed && types.Identical(m.typ.Underlying(), p.typ.Underlying()) {
			m.unnamed, p.typ = false, t
			return p
		}
	}
	p := l.temporary(name, t)
	l.store(p, v)
	return p
}
