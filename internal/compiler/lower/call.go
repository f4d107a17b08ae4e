package lower

import (
	"go/ast"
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
	fun := ast.Unparen(e.Fun)
	switch instance := fun.(type) {
	case *ast.IndexExpr:
		fun = ast.Unparen(instance.X)
	case *ast.IndexListExpr:
		fun = ast.Unparen(instance.X)
	}
	var name *ast.Ident
	switch fun := fun.(type) {
	case *ast.Ident:
		name = fun
	case *ast.SelectorExpr:
		if sel := l.info.Selections[fun]; sel != nil && sel.Kind() != types.FieldVal {
			return l.method(e, fun, sel)
		}
		name = fun.Sel
	case *ast.FuncLit:
		if l.table != nil {
			sig := l.info.TypeOf(fun).(*types.Signature)
			return l.inline(&frame{decl: l.fn.decl, call: e.Pos(), sig: sig}, fun.Body, l.arguments(e, sig))
		}
	}
	switch obj := l.info.Uses[name].(type) {
	case *types.Builtin:
		return l.builtin(obj.Name(), e)
	case *types.Func:
		decl := l.callee(obj, e)
		args := l.arguments(e, l.info.TypeOf(e.Fun).(*types.Signature))
		if decl.Pkg.Std {
			return l.intrinsic(obj.Name(), args, e.Pos())
		}
		return l.invoke(decl, l.substAll(l.info.Instances[name].TypeArgs), args, e)
	}
	l.fail(e.Pos(), "a closure or function value is not supported in a kernel; declare a function and call it by name")
	return nil
}

// callee returns the declaration to inline for fn, or fn's own if it is an intrinsic.
func (l *lowerer) callee(fn *types.Func, e *ast.CallExpr) load.Decl {
	decl, ok := l.prog.DeclOf(fn)
	switch {
	case !ok:
		l.fail(e.Pos(), "%s is called through an interface, which a kernel cannot do; use a concrete type or a generic helper", text(e.Fun))
	case decl.Pkg.Std:
		return l.standard(decl, e)
	}
	return decl
}

func (l *lowerer) method(e *ast.CallExpr, fun *ast.SelectorExpr, sel *types.Selection) []value {
	// Look again: the receiver's type may have been a type parameter.
	t := l.subst(sel.Recv())
	obj, path, _ := types.LookupFieldOrMethod(t, true, sel.Obj().Pkg(), sel.Obj().Name())
	fn := obj.(*types.Func)
	decl := l.callee(fn, e)

	sig := l.info.TypeOf(fun).(*types.Signature)
	var args []value
	if sel.Kind() == types.MethodVal {
		args = append(args, l.eval(fun.X))
	}
	args = append(args, l.arguments(e, sig)...)
	recv := indirect(l.fieldPath(args[0], path[:len(path)-1]))
	if p, ok := recv.(place); wantsPointer(fn) {
		if !ok {
			l.fail(e.Pos(), "a pointer to a slice is not supported in a kernel; give %s a value receiver", fn.Name())
		}
		recv = pointer{p}
	}
	args[0] = recv

	t = fn.Signature().Recv().Type()
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		t = p.Elem()
	}
	return l.invoke(decl, slices.Collect(types.Unalias(t).(*types.Named).TypeArgs().Types()), args, e)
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
	elem := l.subst(sig.Params().At(last).Type()).(*types.Slice).Elem()
	l.checkType(elem)
	rest := l.temporary("", types.NewArray(elem, int64(len(args)-last)))
	for i, v := range args[last:] {
		l.store(rest.at(integer(i)), v)
	}
	return append(args[:last], sliceOf(rest))
}

func (l *lowerer) invoke(decl load.Decl, targs []types.Type, args []value, e *ast.CallExpr) []value {
	syntax := decl.Node.(*ast.FuncDecl)
	for fn := l.fn; fn != nil; fn = fn.parent {
		if fn.decl.Decl == decl.Decl {
			l.fail(e.Pos(), "%s is recursive, which a kernel cannot be; rewrite it as a loop", decl.Name)
		}
	}
	sig := l.info.Defs[syntax.Name].(*types.Func).Signature()
	fn := &frame{decl: decl, call: e.Pos(), sig: sig, targs: map[*types.TypeParam]types.Type{}}
	params := sig.TypeParams()
	if sig.Recv() != nil {
		params = sig.RecvTypeParams()
	}
	for i, t := range targs {
		fn.targs[params.At(i)] = t
	}
	return l.inline(fn, syntax.Body, args)
}

func (l *lowerer) inline(fn *frame, body *ast.BlockStmt, args []value) []value {
	depth := 0
	for f := l.fn; f != nil; f = f.parent {
		depth++
	}
	if depth > maxCalls {
		l.fail(fn.call, "calls are nested over %d deep; use a loop", maxCalls)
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
		case *ast.FuncLit: // only in a table's initialiser, where it may name a result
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
	}
	v := l.read(l.eval(e.Args[0]))
	l.pos = e.Pos()
	switch u := t.Underlying().(type) {
	case *types.Slice:
		return v
	case *types.Pointer:
		if _, ok := v.(slice); ok {
			l.fail(e.Pos(), "a slice cannot become an array pointer in a kernel; index %s itself, or convert it to %s", text(e.Args[0]), l.typeName(u.Elem()))
		}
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
	p.typ = t
	return p
}

func (l *lowerer) builtin(name string, e *ast.CallExpr) []value {
	switch {
	case name == "len":
		return []value{l.indexable(l.eval(e.Args[0])).len}
	case name == "min" || name == "max":
		op := ir.Min
		if name == "max" {
			op = ir.Max
		}
		args := l.evalAll(e.Args)
		x := l.read(args[0]).(ir.Expr)
		for _, y := range args[1:] {
			x = binary(op, x, l.read(y).(ir.Expr))
		}
		return []value{l.hold(x)}
	case name == "panic" && l.fn.decl.Pkg == l.prog.Support:
		l.assert(ir.Truth(false), e.Pos(), badQuotient)
		return nil
	case name == "make" && l.table != nil && len(e.Args) == 2:
		s, isSlice := l.typeOf(e).Underlying().(*types.Slice)
		if n, ok := l.subscript(e.Args[1]).(*ir.Const); ok && isSlice && n.Int() >= 0 {
			return []value{sliceOf(l.zero(l.temporary("", types.NewArray(s.Elem(), n.Int()))))}
		}
	}
	if l.table != nil && (name == "make" || name == "append") {
		l.fail(e.Pos(), "a table's initialiser can only make a slice of constant length, as in t := make([]T, 64), and then set its elements; or pass the table as a slice parameter")
	}
	way := "use a plain loop or assignment"
	switch name {
	case "make", "new", "append":
		way = "kernels cannot allocate, so use a fixed array or a slice parameter"
	case "panic", "recover":
		way = "return early, and count such points with a reduction"
	case "print", "println":
		way = "to debug a kernel, call it as a plain function"
	case "cap":
		way = "use len"
	case "complex", "real", "imag":
		way = "use a struct of two floats"
	}
	l.fail(e.Pos(), "%s is not supported in a kernel; %s", text(e.Fun), way)
	return nil
}
