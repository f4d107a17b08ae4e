package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// scalar lowers an expression whose type is a number or bool.
func (l *lowerer) scalar(e ast.Expr) ir.Expr {
	x, ok := l.read(l.eval(e)).(ir.Expr)
	if !ok {
		l.fail(e.Pos(), "%s is not a number or bool", text(e))
	}
	return x
}

// test lowers a bool that is evaluated by itself: a condition, or a side of && or ||.
func (l *lowerer) test(e ast.Expr) ir.Expr {
	l.order(e)
	return l.scalar(e)
}

// evalAll lowers a list of expressions, or one call with several results.
func (l *lowerer) evalAll(list []ast.Expr) []value {
	if len(list) == 1 {
		if _, ok := l.info.TypeOf(list[0]).(*types.Tuple); ok {
			if call, ok := ast.Unparen(list[0]).(*ast.CallExpr); ok {
				return l.call(call)
			}
		}
	}
	values := make([]value, len(list))
	for i, e := range list {
		l.try(func() { values[i] = l.eval(e) })
	}
	if slices.Contains(values, nil) {
		panic(abandon{})
	}
	return values
}

func (l *lowerer) eval(e ast.Expr) value {
	l.pos = e.Pos()
	if results, ok := l.kept(e); ok {
		return results[0]
	}
	if tv := l.info.Types[e]; tv.Value != nil {
		return l.constant(tv.Value, l.subst(tv.Type))
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.eval(e.X)
	case *ast.Ident:
		return l.variable(e, e)
	case *ast.SelectorExpr:
		sel := l.info.Selections[e]
		if sel == nil {
			return l.variable(e.Sel, e)
		}
		if sel.Kind() == types.FieldVal {
			return l.fieldPath(l.eval(e.X), sel.Index())
		}
		return l.methodValue(e, sel)
	case *ast.StarExpr:
		return l.eval(e.X).(pointer).to
	case *ast.IndexExpr:
		if _, generic := l.typeOf(e.X).Underlying().(*types.Signature); !generic {
			s := l.indexable(l.eval(e.X))
			return l.index(s, l.subscript(e.Index), e)
		}
		return l.eval(e.X)
	case *ast.IndexListExpr:
		return l.eval(e.X)
	case *ast.FuncLit:
		return l.closure(e)
	case *ast.SliceExpr:
		return l.reslice(e)
	case *ast.CompositeLit:
		return l.literal(e)
	case *ast.CallExpr:
		return l.call(e)[0]
	case *ast.UnaryExpr:
		return l.unary(e)
	case *ast.BinaryExpr:
		return l.binary(e)
	}
	l.fail(e.Pos(), "a type assertion is not supported in a kernel; use a concrete type")
	return nil
}

// variable returns the value of id, which is e or its last part.
func (l *lowerer) variable(id *ast.Ident, e ast.Expr) value {
	switch obj := l.info.Uses[id].(type) {
	case *types.Var:
		if obj.Parent() == obj.Pkg().Scope() {
			return l.global(obj, id.Pos())
		}
		switch v := l.fn.lookUp(obj).(type) {
		case nil:
			panic(abandon{}) // its declaration had an error
		case *sliceVariable:
			return l.current(v)
		default:
			return v
		}
	case *types.Func:
		return l.declared(obj, id, e)
	}
	l.fail(id.Pos(), "nil is not supported in a kernel; pass a bool, or test len")
	return nil
}

func indirect(v value) value {
	if p, ok := v.(pointer); ok {
		return p.to
	}
	return v
}

func (l *lowerer) fieldPath(v value, path []int) value {
	for _, i := range path {
		if r, ok := indirect(v).(record); ok {
			v = r[i]
		} else {
			v = indirect(v).(place).field(i)
		}
	}
	return v
}

// addressable reports whether a kernel can point to v.
func addressable(v value) bool {
	switch v.(type) {
	case place, record:
		return true
	}
	return false
}

// indexable views a slice, a string, an array or a pointer to one as a slice.
func (l *lowerer) indexable(v value) slice {
	switch v := indirect(v).(type) {
	case place:
		return sliceOf(v)
	case constantString:
		return v.bytes()
	}
	return v.(slice)
}

// subscript returns e as a held int. A uint64 too large for that turns negative, and so is out of range.
func (l *lowerer) subscript(e ast.Expr) ir.Expr {
	return l.hold(ir.Apply(ir.Convert, ir.I64, l.scalar(e)))
}

// below returns 0 <= x < n, or with Le 0 <= x <= n, for n that is not negative.
func below(op ir.Op, x, n ir.Expr) ir.Expr {
	return binary(op, ir.Apply(ir.Convert, ir.U64, x), ir.Apply(ir.Convert, ir.U64, n))
}

// index returns s[i], which e stands for.
func (l *lowerer) index(s slice, i ir.Expr, e ast.Expr) value {
	what := abi.BadIndex + text(e)
	switch s.len.(type) {
	case *ir.Len, *ir.Const:
		l.emit(&ir.Bounds{Index: i, Len: s.len, Site: l.site(e.Pos(), what)})
	default:
		l.assert(below(ir.Lt, i, s.len), e.Pos(), what)
	}
	_, fixedLen := s.len.(*ir.Const)
	if _, fixedCap := s.cap.(*ir.Const); s.array == nil && (!fixedLen || !fixedCap) {
		l.emit(&ir.Bounds{Index: binary(ir.Add, i, s.start), Len: sliceOf(s.backing).len, Site: l.site(e.Pos(), what), Implied: true})
	}
	return l.inRange(s, i, e)
}

// inRange returns s[i] for an i that needs no test.
func (l *lowerer) inRange(s slice, i ir.Expr, e ast.Expr) value {
	i = l.hold(binary(ir.Add, i, s.start))
	if s.array == nil {
		return s.backing.at(i)
	}
	index := append(slices.Clip(s.prefix), i)
	if len(index) < s.array.Rank {
		return wholeAxis(s.array, index, s.elem)
	}
	return place{typ: s.elem, mem: &element{s.array, index, l.site(e.Pos(), abi.BadIndex+text(e))}}
}

func (l *lowerer) reslice(e *ast.SliceExpr) slice {
	if isString(l.typeOf(e.X)) {
		l.fail(e.Pos(), "a string cannot be sliced in a kernel; index it, or slice []byte(%s)", text(e.X))
	}
	s := l.indexable(l.eval(e.X))
	bounds := []ir.Expr{integer(0), s.len, s.cap}
	for i, b := range []ast.Expr{e.Low, e.High, e.Max} {
		if b != nil {
			bounds[i] = l.subscript(b)
		}
	}
	lo, hi, limit := bounds[0], bounds[1], bounds[2]
	if e.Low == nil && e.High == nil {
		return s
	}
	what := "slice bounds out of range in " + text(e)
	if e.Max != nil {
		l.assert(below(ir.Le, limit, s.cap), e.Pos(), what)
	}
	l.assert(binary(ir.And, below(ir.Le, hi, limit), below(ir.Le, lo, hi)), e.Pos(), what)
	s.start = l.hold(binary(ir.Add, s.start, lo))
	s.len, s.cap = l.hold(binary(ir.Sub, hi, lo)), l.hold(binary(ir.Sub, limit, lo))
	if c, ok := s.len.(*ir.Const); ok && c.Int() < 0 {
		s.len = integer(0) // the assertion has failed
	}
	return s
}

func (l *lowerer) literal(e *ast.CompositeLit) value {
	t := l.typeOf(e)
	ptr, elided := t.Underlying().(*types.Pointer)
	if elided {
		t = ptr.Elem()
	}
	var values []ast.Expr
	var slots []int
	filled := map[int]bool{}
	next, length := 0, 0
	for _, elt := range e.Elts {
		if kv, ok := elt.(*ast.KeyValueExpr); ok {
			switch u := t.Underlying().(type) {
			case *types.Struct:
				next = slices.IndexFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return f.Name() == kv.Key.(*ast.Ident).Name })
			case *types.Array, *types.Slice:
				next = int(l.subscript(kv.Key).(*ir.Const).Int())
			}
			elt = kv.Value
		}
		values, slots = append(values, elt), append(slots, next)
		filled[next] = true
		next++
		length = max(length, next)
	}
	if IsRecord(t) {
		l.checkFields(t)
		return l.recordLiteral(e, t, slots, l.evalAll(values))
	}
	s, isSlice := t.Underlying().(*types.Slice)
	if isSlice {
		t = types.NewArray(s.Elem(), int64(length))
	}
	p := l.temporary("", t)
	part, parts := p.field, 0
	switch u := t.Underlying().(type) {
	case *types.Struct:
		parts = u.NumFields()
	case *types.Array:
		part, parts = func(i int) place { return p.at(integer(i)) }, int(u.Len())
	}
	given := l.evalAll(values)
	if parts-len(slots) > maxSpelled {
		l.zero(p)
	} else if parts > len(slots) {
		for i := range parts {
			if !filled[i] {
				l.zero(part(i))
			}
		}
	}
	for i, v := range given {
		l.store(part(slots[i]), v)
	}
	if isSlice {
		return sliceOf(p)
	}
	p.mem.(*object).unnamed = true
	return p
}

func (l *lowerer) unary(e *ast.UnaryExpr) value {
	switch e.Op {
	case token.AND:
		v := l.eval(e.X)
		if !addressable(v) {
			l.fail(e.Pos(), "a pointer to a slice or pointer is not supported in a kernel; pass %s itself", text(e.X))
		}
		p, _ := v.(place)
		if m, ok := p.mem.(*object); ok {
			m.unnamed = false
		}
		return pointer{v}
	case token.ARROW:
		l.fail(e.Pos(), "a channel receive is not supported in a kernel; points cannot communicate, so pass the data in a slice")
	case token.ADD:
		return l.read(l.eval(e.X))
	}
	if t := l.typeOf(e); isComplex(t) {
		re, im := l.parts(l.eval(e.X).(place))
		return l.complex(t, ir.Apply(ir.Neg, re.Type(), re), ir.Apply(ir.Neg, im.Type(), im))
	}
	x := l.scalar(e.X)
	if e.Op == token.SUB {
		return ir.Apply(ir.Neg, x.Type(), x)
	}
	return ir.Apply(ir.Not, x.Type(), x)
}

var operators = map[token.Token]ir.Op{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.AND_NOT: ir.And, token.SHL: ir.Shl, token.SHR: ir.Shr,
	token.EQL: ir.Eq, token.NEQ: ir.Ne, token.LSS: ir.Lt, token.LEQ: ir.Le, token.GTR: ir.Gt, token.GEQ: ir.Ge,
}

func (l *lowerer) binary(e *ast.BinaryExpr) value {
	switch e.Op {
	case token.LAND, token.LOR:
		return l.logical(e.Op == token.LAND, l.test(e.X), func() ir.Expr { return l.test(e.Y) })
	case token.SHL, token.SHR:
		return l.operate(e.Op, l.scalar(e.X), l.shiftCount(e.Y), e.OpPos)
	}
	v := l.evalAll([]ast.Expr{e.X, e.Y})
	l.pos = e.OpPos
	switch e.Op {
	case token.EQL:
		return l.equal(v[0], v[1])
	case token.NEQ:
		return not(l.equal(v[0], v[1]))
	}
	return l.operate(e.Op, v[0], v[1], e.OpPos)
}

func (l *lowerer) shiftCount(e ast.Expr) ir.Expr {
	if c := l.info.Types[e].Value; c != nil {
		return l.scalarConstant(c, types.Typ[types.Uint64])
	}
	return l.scalar(e)
}

// operate applies an arithmetic operator or an ordering, after any test that it needs.
func (l *lowerer) operate(tok token.Token, left, right value, pos token.Pos) value {
	if z, ok := left.(place); ok && isComplex(z.typ) {
		return l.operateOnComplex(tok, z, right.(place), pos)
	}
	x, y := l.number(left), l.number(right)
	op, t := operators[tok], y.Type()
	switch {
	case tok == token.AND_NOT:
		y = ir.Apply(ir.Not, t, y)
	case (op == ir.Div || op == ir.Rem) && t.IsInt():
		y = l.hold(y)
		l.assert(binary(ir.Ne, y, ir.Int(t, 0)), pos, "division by zero")
	case (op == ir.Shl || op == ir.Shr) && t.IsSigned():
		y = l.hold(y)
		l.assert(binary(ir.Ge, y, ir.Int(t, 0)), pos, "negative shift amount")
		y = ir.Apply(ir.Convert, t.Unsigned(), y)
	}
	return binary(op, x, y)
}

// logical returns x && y or x || y, and runs y's statements only if Go would.
func (l *lowerer) logical(and bool, x ir.Expr, y func() ir.Expr) ir.Expr {
	op, undecided := ir.And, x
	if !and {
		op, undecided = ir.Or, not(x)
	}
	if c, ok := undecided.(*ir.Const); ok && c.Bits == 0 {
		return x
	}
	var right ir.Expr
	effects := l.nested(func() { right = y() })
	if len(effects) == 0 {
		return l.hold(binary(op, x, right))
	}
	result := l.define("ok", x)
	if undecided = result; !and {
		undecided = not(result)
	}
	l.emit(&ir.If{Cond: undecided, Then: append(effects, &ir.Assign{Var: result, Value: right})})
	return result
}

func (l *lowerer) equal(x, y value) ir.Expr {
	switch x := l.read(x).(type) {
	case ir.Expr:
		return binary(ir.Eq, x, l.read(y).(ir.Expr))
	case place:
		same := l.define("same", ir.Truth(true))
		l.eachScalar(x, y.(place), false, func(a, b place) {
			l.emit(&ir.Assign{Var: same, Value: binary(ir.And, same, l.equal(a, b))})
		})
		return same
	case constantString:
		return ir.Truth(x == y)
	}
	l.fail(l.pos, "a kernel cannot compare pointers; compare indices or values")
	return nil
}
