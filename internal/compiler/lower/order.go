package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// Go's specification does not say whether a variable is read before or after a call in
// the same statement, as in t[n] = next(&n). Kernels do what Go's compiler does (see
// its walk/order.go), which with one exception, in hoistBinary, is the same with and
// without inlining and optimisation.
//
// It first hoists some operations out of the statement, and runs them innermost first
// and from left to right: calls, built-in ones included; && and ||; and slicing. Each
// reads its own operands when it runs. All else is read after the last of them.

// order runs the hoisted operations of a statement's expressions, which may be nil.
// eval then finds their results. It does nothing if no call can change a variable.
func (l *lowerer) order(list ...ast.Expr) {
	if slices.ContainsFunc(list, l.mayWrite) {
		l.hoist(list...)
	}
}

// mayWrite reports whether e holds a call that is given a way to its caller's memory.
func (l *lowerer) mayWrite(e ast.Expr) bool {
	if e == nil {
		return false
	}
	for n := range ast.Preorder(e) {
		call, ok := n.(*ast.CallExpr)
		if !ok || l.info.Types[call.Fun].IsType() {
			continue
		}
		switch callee := typeutil.Callee(l.info, call).(type) {
		case *types.Builtin:
			if callee.Name() == "copy" || callee.Name() == "append" {
				return true
			}
			continue
		case *types.Var, nil: // it may be a closure
			return true
		}
		if fun, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			if sel := l.info.Selections[fun]; sel != nil {
				if m, ok := sel.Obj().(*types.Func); ok && wantsPointer(m) || isReference(l.subst(sel.Recv())) {
					return true
				}
			}
		}
		if slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return isReference(l.typeOf(arg)) }) {
			return true
		}
	}
	return false
}

// isReference reports whether t holds a pointer, slice or function, or is a call's results
// with one among them.
func isReference(t types.Type) bool {
	results, ok := t.(*types.Tuple)
	if !ok {
		return load.HoldsReferences(t)
	}
	for v := range results.Variables() {
		if _, generic := types.Unalias(v.Type()).(*types.TypeParam); generic || isReference(v.Type()) {
			return true
		}
	}
	return false
}

func (l *lowerer) hoist(list ...ast.Expr) {
	for _, e := range list {
		if e != nil {
			ast.Inspect(e, l.hoistNode)
		}
	}
}

// hoistNode reports whether what lies below n is still to be looked at.
func (l *lowerer) hoistNode(n ast.Node) bool {
	e, _ := n.(ast.Expr)
	if l.info.Types[e].Value != nil {
		return false
	}
	switch e := e.(type) {
	case *ast.FuncLit:
	case *ast.CallExpr:
		if l.info.Types[e.Fun].IsType() {
			return true
		}
		if builtin, ok := typeutil.Callee(l.info, e).(*types.Builtin); ok && builtin.Name() == "panic" {
			return false // whose argument is not evaluated
		}
		l.hoist(e.Fun)
		l.hoist(e.Args...)
		l.pos = e.Pos()
		l.keep(e, l.call(e)...)
	case *ast.SliceExpr:
		l.hoist(e.X)
		for _, bound := range []ast.Expr{e.Low, e.High, e.Max} {
			// A bound is read before the next one's calls, unless it is just a variable.
			if l.hoist(bound); bound != nil && !l.isVariable(bound) {
				l.keep(bound, l.subscript(bound))
			}
		}
		l.keep(e, l.eval(e))
	case *ast.BinaryExpr:
		return l.hoistBinary(e)
	default:
		return true
	}
	return false
}

func (l *lowerer) hoistBinary(e *ast.BinaryExpr) (descend bool) {
	if e.Op == token.LAND || e.Op == token.LOR {
		l.keep(e, l.capture(l.eval(e)))
		return false
	}
	switch l.typeOf(e.X).Underlying().(type) {
	case *types.Array, *types.Struct:
		// These are compared in memory, so one that has no address is copied there and then.
		l.hoist(e.X, e.Y)
		for _, side := range []ast.Expr{e.X, e.Y} {
			switch whole := l.wholeOf(side).(type) {
			case *ast.CompositeLit:
				l.keep(side, l.capture(l.eval(side)))
			case *ast.CallExpr:
				if l.info.Types[whole.Fun].IsType() {
					l.keep(side, l.capture(l.eval(side)))
				} else if l.isGeneric(whole) { // its result has an address only if it is not inlined
					l.keepIfTimeless(side)
				}
			}
		}
		return false
	}
	return true
}

// isVariable reports whether the compiler sees e as the bare name of a variable.
func (l *lowerer) isVariable(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return true
	case *ast.SelectorExpr:
		return l.info.Selections[e] == nil
	}
	return false
}

// wholeOf returns the struct or array that e is a part of, or else e.
func (l *lowerer) wholeOf(e ast.Expr) ast.Expr {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		if !isReference(l.typeOf(e.X)) {
			return l.wholeOf(e.X)
		}
	case *ast.SelectorExpr:
		if l.info.Selections[e] != nil && !isReference(l.typeOf(e.X)) {
			return l.wholeOf(e.X)
		}
	}
	return ast.Unparen(e)
}

// isGeneric reports whether e calls a generic function, or a method of a generic type.
func (l *lowerer) isGeneric(e *ast.CallExpr) bool {
	fn, ok := typeutil.Callee(l.info, e).(*types.Func)
	return ok && fn.Origin().Signature().TypeParams().Len()+fn.Origin().Signature().RecvTypeParams().Len() > 0
}

// hoisted is the results of an expression, until the rest of its statement is lowered.
type hoisted struct {
	results []value
	// If reads is not nil, Go may evaluate the expression later, so the statements
	// from l.out[from] on must not change what these have read.
	reads []ir.Stmt
	from  int
}

func (l *lowerer) keep(e ast.Expr, results ...value) {
	if l.fn.hoisted == nil {
		l.fn.hoisted = map[ast.Expr]*hoisted{}
	}
	l.fn.hoisted[e] = &hoisted{results: results}
}

// keepIfTimeless hoists e, and has the statement refused if that could show.
func (l *lowerer) keepIfTimeless(e ast.Expr) {
	start := len(l.out)
	l.keep(e, l.capture(l.eval(e)))
	l.fn.hoisted[e].reads, l.fn.hoisted[e].from = l.out[start:], len(l.out)
}

// kept returns the results of e, once, if it has been hoisted.
func (l *lowerer) kept(e ast.Expr) ([]value, bool) {
	h := l.fn.hoisted[e]
	if h == nil {
		return nil, false
	}
	delete(l.fn.hoisted, e)
	if h.reads != nil && changes(l.out[h.from:], h.reads) {
		l.fail(e.Pos(), "a later call in this statement may change a subscript of %s, and which Go does first depends on inlining; assign %[1]s to a variable beforehand", text(e))
	}
	return h.results, true
}

// changes reports whether writes may set anything that reads uses.
func changes(writes, reads []ir.Stmt) (found bool) {
	memory := func(e ir.Expr) any {
		switch e := e.(type) {
		case *ir.LocalElem:
			return e.Local
		case *ir.Elem:
			return "the slices" // two of which may be the same
		}
		return e
	}
	written := map[any]bool{}
	ir.Walk(writes, func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Assign:
			written[s.Var] = true
		case *ir.Store:
			written[memory(s.To)] = true
		}
	})
	ir.InspectAll(reads, func(e ir.Expr) { found = found || written[memory(e)] })
	return found
}
