package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// call lowers a call or conversion and returns its results.
func (l *lowerer) call(e *ast.CallExpr) []value {
	if results, ok := l.kept(e); ok {
		return results
	}
	l.calls++
	l.checkSize()
	if l.info.Types[e.Fun].IsType() {
		return []value{l.convert(e)}
	}
	switch fun := ast.Unparen(e.Fun).(type) {
	case *ast.Ident:
		if builtin, ok := l.info.Uses[fun].(*types.Builtin); ok {
			return l.builtin(builtin.Name(), e)
		}
	case *ast.SelectorExpr:
		if builtin, ok := l.info.Uses[fun.Sel].(*types.Builtin); ok { // of package unsafe
			return l.builtin(builtin.Name(), e)
		}
		if sel := l.info.Selections[fun]; sel != nil && sel.Kind() != types.FieldVal {
			return l.methodCall(e, fun, sel)
		}
	}
	f := l.eval(e.Fun).(function)
	return f(l.arguments(e, l.typeOf(e.Fun).Underlying().(*types.Signature)), e.Pos())
}

// function is a function value. It inlines a call at some position, and returns its results.
type function func(args []value, pos token.Pos) []value

// declared returns the value of a declared function, which e names by id.
func (l *lowerer) declared(fn *types.Func, id *ast.Ident, e ast.Expr) function {
	decl, targs := l.callee(fn, e), l.substAll(l.info.Instances[id].TypeArgs)
	return func(args []value, pos token.Pos) []value {
		if decl.Pkg.Std {
			return l.intrinsic(fn.Name(), args, pos)
		}
		return l.invoke(decl, targs, args, pos)
	}
}

// closure returns the value of a function literal. It cannot outlive the variables that it
// sees, since a function is never stored or assigned.
func (l *lowerer) closure(e *ast.FuncLit) function {
	outer, sig := l.fn, l.info.TypeOf(e).(*types.Signature)
	return func(args []value, pos token.Pos) []value {
		return l.inline(&frame{outer: outer, decl: outer.decl, targs: outer.targs, call: pos, sig: sig}, e.Body, args)
	}
}

// callee returns the declaration to inline for fn, or fn's own if it is an intrinsic.
func (l *lowerer) callee(fn *types.Func, e ast.Expr) load.Decl {
	decl, ok := l.prog.DeclOf(fn)
	switch {
	case !ok:
		l.fail(e.Pos(), "%s is called through an interface, which a kernel cannot do; use a concrete type or a generic helper", text(e))
	case decl.Pkg.Std:
		return l.standard(decl, e)
	}
	return decl
}

func (l *lowerer) methodCall(e *ast.CallExpr, fun *ast.SelectorExpr, sel *types.Selection) []value {
	receiver, call := l.method(fun, sel)
	var args []value
	if sel.Kind() == types.MethodVal {
		args = append(args, l.eval(fun.X))
	}
	args = append(args, l.arguments(e, l.info.TypeOf(fun).(*types.Signature))...)
	args[0] = receiver(args[0])
	return call(args, e.Pos())
}

// methodValue returns x.m, which holds a copy of its receiver, or T.m.
func (l *lowerer) methodValue(e *ast.SelectorExpr, sel *types.Selection) function {
	receiver, call := l.method(e, sel)
	if sel.Kind() == types.MethodExpr {
		return func(args []value, pos token.Pos) []value {
			args[0] = receiver(args[0])
			return call(args, pos)
		}
	}
	bound := l.capture(receiver(l.eval(e.X)))
	if p, ok := bound.(place); ok {
		bound = l.bind("", p.typ, p, false) // so that no call takes it over
	}
	return func(args []value, pos token.Pos) []value { return call(slices.Insert(args, 0, bound), pos) }
}

// method returns the method that fun selects, and a function that makes its receiver of fun's operand.
func (l *lowerer) method(fun *ast.SelectorExpr, sel *types.Selection) (receiver func(value) value, call function) {
	// Look again: the receiver's type may have been a type parameter.
	obj, path, _ := types.LookupFieldOrMethod(l.subst(sel.Recv()), true, sel.Obj().Pkg(), sel.Obj().Name())
	fn := obj.(*types.Func)
	decl, t := l.callee(fn, fun), fn.Signature().Recv().Type()
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		t = p.Elem()
	}
	targs := slices.Collect(types.Unalias(t).(*types.Named).TypeArgs().Types())
	receiver = func(operand value) value {
		v := indirect(l.fieldPath(operand, path[:len(path)-1]))
		if !wantsPointer(fn) {
			return v
		}
		if !addressable(v) {
			l.fail(fun.Pos(), "a pointer to a slice is not supported in a kernel; give %s a value receiver", fn.Name())
		}
		return pointer{v}
	}
	return receiver, func(args []value, pos token.Pos) []value { return l.invoke(decl, targs, args, pos) }
}

func wantsPointer(fn *types.Func) bool {
	recv := fn.Signature().Recv()
	if recv == nil {
		return false
	}
	_, ok := types.Unalias(recv.Type()).(*types.Pointer)
	return ok
}

// arguments evaluates e's arguments, and gathers what a variadic function takes into a slice.
func (l *lowerer) arguments(e *ast.CallExpr, sig *types.Signature) []value {
	args := l.evalAll(e.Args)
	l.pos = e.Pos()
	if !sig.Variadic() || e.Ellipsis.IsValid() {
		return args
	}
	last := sig.Params().Len() - 1
	return append(args[:last], l.gather(l.subst(sig.Params().At(last).Type()).(*types.Slice).Elem(), args[last:]))
}

// gather returns a new slice of some values.
func (l *lowerer) gather(elem types.Type, values []value) slice {
	l.checkType(elem)
	list := l.temporary("", types.NewArray(elem, int64(len(values))))
	for i, v := range values {
		l.store(list.at(integer(i)), v)
	}
	return sliceOf(list)
}

func (l *lowerer) invoke(decl load.Decl, targs []types.Type, args []value, pos token.Pos) []value {
	syntax := decl.Node.(*ast.FuncDecl)
	// A helper that takes a function may be called again from that, as in two nested loops.
	takesFunction := slices.ContainsFunc(args, func(v value) bool { _, ok := v.(function); return ok })
	for fn := l.fn; fn != nil && !takesFunction; fn = fn.parent {
		if fn.decl.Decl == decl.Decl {
			l.fail(pos, "%s is recursive, which a kernel cannot be; rewrite it as a loop", decl.Name)
		}
	}
	sig := l.info.Defs[syntax.Name].(*types.Func).Signature()
	params := sig.TypeParams()
	if sig.Recv() != nil {
		params = sig.RecvTypeParams()
	}
	return l.inline(&frame{decl: decl, call: pos, sig: sig, targs: typeArguments(params, targs)}, syntax.Body, args)
}

func (l *lowerer) inline(fn *frame, body *ast.BlockStmt, args []value) []value {
	depth := 0
	for f := l.fn; f != nil; f = f.parent {
		depth++
	}
	if depth > maxCalls {
		l.fail(fn.call, "calls are nested over %d deep; rewrite recursion as a loop", maxCalls)
	}
	fn.parent, fn.vars = l.fn, map[types.Object]value{}
	l.fn = fn
	params := slices.Collect(fn.sig.Params().Variables())
	if recv := fn.sig.Recv(); recv != nil {
		params = slices.Insert(params, 0, recv)
	}
	for i, p := range params {
		l.declare(p, args[i])
	}
	results := l.body(body)
	l.fn, l.pos = fn.parent, fn.call
	return results
}

// body lowers the current function, whose parameters are declared, and returns its results.
func (l *lowerer) body(body *ast.BlockStmt) []value {
	fn, results := l.fn, l.fn.sig.Results()
	if body == nil {
		l.fail(fn.decl.Node.Pos(), "%s has no Go body; write it in Go", fn.decl.Name)
	}
	if l.runsToEnd(body) { // the results need no variables, and so may be slices or pointers
		l.stmts(body.List)
		if len(fn.results) < results.Len() {
			panic(abandon{}) // the return had an error
		}
		return fn.results
	}
	for r := range results.Variables() {
		l.pos = r.Pos()
		fn.vars[r] = l.zero(l.temporary(r.Name(), l.subst(r.Type())))
		fn.results = append(fn.results, fn.vars[r])
	}
	fn.exit = l.label()
	l.deeper(func() { l.block(fn.exit, func() { l.stmts(body.List) }) })
	values := make([]value, len(fn.results))
	for i, r := range fn.results {
		values[i] = l.read(r)
	}
	return values
}

// runsToEnd reports whether the current function's only return, if it has one, comes
// last and gives results that nothing else names.
func (l *lowerer) runsToEnd(body *ast.BlockStmt) bool {
	results, plain := slices.Collect(l.fn.sig.Results().Variables()), true
	ends := len(results) == 0
	ast.Inspect(body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ReturnStmt:
			ends = n == body.List[len(body.List)-1] && len(n.Results) > 0 == (len(results) > 0)
			plain = plain && ends
		case *ast.Ident:
			v, _ := l.info.Uses[n].(*types.Var)
			plain = plain && !slices.Contains(results, v)
		case *ast.FuncLit: // it may name a result
			plain = plain && (len(results) == 0 || results[0].Name() == "")
			return false
		}
		return true
	})
	return plain && ends
}

func (l *lowerer) returnStmt(s *ast.ReturnStmt) {
	l.order(s.Results...)
	values := l.evalAll(s.Results)
	for i, v := range values {
		values[i] = l.capture(v)
		l.pos = s.Pos()
		if t := l.subst(l.fn.sig.Results().At(i).Type()); types.IsInterface(t) {
			l.checkType(t)
		}
	}
	if l.fn.exit == nil {
		l.fn.results = values
		return
	}
	for i, v := range values {
		l.store(l.fn.results[i].(place), v)
	}
	l.emit(&ir.Break{Label: l.fn.exit})
}

func (l *lowerer) convert(e *ast.CallExpr) value {
	t := l.typeOf(e.Fun)
	to := scalarType(t)
	if c := l.info.Types[e.Args[0]]; c.Value != nil && to.IsInt() && !scalarType(l.subst(c.Type)).IsFloat() {
		return l.constant(c.Value, t) // to a type parameter
	} else if c.Value != nil && isComplex(t) {
		return l.constant(c.Value, t)
	}
	v := l.read(l.eval(e.Args[0]))
	l.pos = e.Pos()
	switch u := t.Underlying().(type) {
	case *types.Slice:
		if s, ok := v.(constantString); ok {
			return l.convertString(s, u)
		}
		return v
	case *types.Signature:
		return v
	case *types.Pointer:
		if _, ok := v.(slice); ok {
			l.fail(e.Pos(), "a slice cannot become an array pointer in a kernel; index %s itself, or convert it to %s", text(e.Args[0]), l.typeName(u.Elem()))
		}
		return v
	}
	if _, ok := v.(record); ok && IsRecord(t) {
		return v
	}
	l.checkType(t)
	switch v := v.(type) {
	case ir.Expr:
		return ir.Apply(ir.Convert, to, v)
	case slice:
		p := l.temporary("", t)
		n := t.Underlying().(*types.Array).Len()
		l.count(l.label(), integer(int(n)), func(i ir.Expr) { l.store(p.at(i), l.index(v, i, e)) })
		return p
	}
	p := v.(place)
	if isComplex(t) {
		re, im := l.parts(p)
		return l.complex(t, re, im)
	}
	p.typ = t
	return p
}
