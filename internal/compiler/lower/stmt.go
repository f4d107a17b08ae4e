package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/ir"
)

func (l *lowerer) stmts(list []ast.Stmt) {
	for _, s := range list {
		l.stmt(s, "")
	}
}

// stmt lowers s, which may be nil and may carry a label.
func (l *lowerer) stmt(s ast.Stmt, label string) {
	if s == nil {
		return
	}
	l.try(func() {
		l.pos = s.Pos()
		switch s := s.(type) {
		case *ast.EmptyStmt:
		case *ast.BlockStmt:
			l.stmts(s.List)
		case *ast.LabeledStmt:
			l.stmt(s.Stmt, s.Label.Name)
		case *ast.ExprStmt:
			l.order(s.X)
			if call, ok := ast.Unparen(s.X).(*ast.CallExpr); ok {
				l.call(call)
			} else {
				l.eval(s.X)
			}
		case *ast.DeclStmt:
			l.declStmt(s.Decl.(*ast.GenDecl))
		case *ast.AssignStmt:
			l.assignStmt(s)
		case *ast.IncDecStmt:
			op := token.ADD
			if s.Tok == token.DEC {
				op = token.SUB
			}
			l.order(s.X)
			l.update(s.X, op, s.TokPos, func(t ir.Type) ir.Expr { return ir.Apply(ir.Convert, t, integer(1)) })
		case *ast.IfStmt:
			l.ifStmt(s)
		case *ast.SwitchStmt:
			l.switchStmt(s, label)
		case *ast.ForStmt:
			l.forStmt(s, label)
		case *ast.RangeStmt:
			l.rangeStmt(s, label)
		case *ast.BranchStmt:
			l.branch(s)
		case *ast.ReturnStmt:
			l.returnStmt(s)
		case *ast.GoStmt:
			l.fail(s.Pos(), "a go statement is not supported in a kernel; points already run in parallel, so call the function directly")
		case *ast.DeferStmt:
			l.fail(s.Pos(), "defer is not supported in a kernel; make the call before each return")
		case *ast.TypeSwitchStmt:
			l.fail(s.Pos(), "a type switch is not supported in a kernel; switch on an integer")
		default:
			l.fail(s.Pos(), "channels and select are not supported in a kernel; points cannot communicate, so write to a slice or return a reduction")
		}
	})
}

// declare gives a new variable its first value.
func (l *lowerer) declare(obj types.Object, v value) {
	if obj == nil || obj.Name() == "_" || obj.Name() == "" {
		return
	}
	t := l.subst(obj.Type())
	if _, ok := t.Underlying().(*types.Interface); ok {
		l.checkType(t)
	}
	switch p := l.read(v).(type) {
	case ir.Expr:
		if _, constant := p.(*ir.Const); constant && l.table != nil && !l.mayChange(obj) {
			v = p // so that it can be the length that make needs
		} else {
			v = l.own(obj.Name(), t, p)
		}
	case place:
		if _, constant := p.mem.(*fixed); constant && !l.mayChange(obj) {
			p.typ = t
			v = p // no need for a copy
		} else {
			v = l.own(obj.Name(), t, p)
		}
	}
	l.fn.vars[obj] = v
}

// mayChange reports whether the current function may assign to part of obj or take its address.
func (l *lowerer) mayChange(obj types.Object) bool {
	decl := l.fn.decl.Node
	if l.mutated[decl] == nil {
		changed := map[types.Object]bool{}
		ast.Inspect(decl, func(n ast.Node) bool {
			targets := decls.Targets(n)
			switch n := n.(type) {
			case *ast.UnaryExpr:
				if n.Op == token.AND {
					targets = []ast.Expr{n.X}
				}
			case *ast.SliceExpr:
				targets = []ast.Expr{n.X}
			case *ast.SelectorExpr:
				if m, ok := l.info.Uses[n.Sel].(*types.Func); ok && wantsPointer(m) {
					targets = []ast.Expr{n.X}
				}
			}
			for _, e := range targets {
				changed[l.info.Uses[decls.Root(e)]] = true
			}
			return true
		})
		l.mutated[decl] = changed
	}
	return l.mutated[decl][obj]
}

func (l *lowerer) declStmt(d *ast.GenDecl) {
	if d.Tok != token.VAR {
		return
	}
	for _, spec := range d.Specs {
		spec := spec.(*ast.ValueSpec)
		l.order(spec.Values...)
		values := l.evalAll(spec.Values)
		for i, name := range spec.Names {
			obj := l.info.Defs[name]
			if l.pos = name.Pos(); len(values) > 0 {
				l.declare(obj, values[i])
			} else {
				l.fn.vars[obj] = l.zero(l.temporary(name.Name, l.subst(obj.Type())))
			}
		}
	}
}

func (l *lowerer) assignStmt(s *ast.AssignStmt) {
	if l.assignExtreme(s) {
		return
	}
	l.order(slices.Concat(s.Lhs, s.Rhs)...)
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		op := s.Tok - token.ADD_ASSIGN + token.ADD
		l.update(s.Lhs[0], op, s.TokPos, func(ir.Type) ir.Expr {
			if op == token.SHL || op == token.SHR {
				return l.shiftCount(s.Rhs[0])
			}
			return l.scalar(s.Rhs[0])
		})
		return
	}
	if l.clearsLongValue(s) {
		p := l.target(s.Lhs[0])
		l.pos = s.Pos()
		l.zero(p)
		return
	}
	l.assign(s.Lhs, func() []value { return l.evalAll(s.Rhs) })
}

// clearsLongValue reports whether s is "x = T{}" for a large T, which is better not built first.
func (l *lowerer) clearsLongValue(s *ast.AssignStmt) bool {
	literal, _ := s.Rhs[0].(*ast.CompositeLit)
	if s.Tok != token.ASSIGN || len(s.Lhs) > 1 || literal == nil || len(literal.Elts) > 0 {
		return false
	}
	if id, ok := ast.Unparen(s.Lhs[0]).(*ast.Ident); ok && id.Name == "_" {
		return false
	}
	t := l.typeOf(literal)
	l.checkType(t)
	return sizeOf(t) > maxSpelled // a smaller one is never copied in a loop
}

// assign evaluates the operands on the left, then the right, and only then stores.
func (l *lowerer) assign(lhs []ast.Expr, rhs func() []value) {
	setters := make([]func(value), len(lhs))
	for i, e := range lhs {
		setters[i] = func(value) {}
		if id, ok := ast.Unparen(e).(*ast.Ident); ok && (id.Name == "_" || l.info.Defs[id] != nil) {
			setters[i] = func(v value) { l.declare(l.info.Defs[id], v) }
		} else {
			l.try(func() {
				p := l.target(e)
				setters[i] = func(v value) { l.store(p, v) }
			})
		}
	}
	values := rhs()
	if len(values) > 1 {
		for i, v := range values {
			values[i] = l.capture(v)
		}
	}
	for i, set := range setters {
		l.pos = lhs[i].Pos()
		set(values[i])
	}
}

func (l *lowerer) target(e ast.Expr) place {
	p, ok := l.eval(e).(place)
	if !ok {
		l.fail(e.Pos(), "cannot assign to %s: in a kernel a slice or pointer keeps its first value; declare a new variable, or choose an index", text(e))
	}
	return p
}

// update lowers "lhs op= rhs".
func (l *lowerer) update(lhs ast.Expr, op token.Token, pos token.Pos, rhs func(ir.Type) ir.Expr) {
	p := l.target(lhs)
	y := rhs(scalarType(p.typ))
	l.pos = pos
	if l.updateBin(p, op, y) {
		return
	}
	l.store(p, l.operate(op, l.read(p).(ir.Expr), y, pos))
}

// condition lowers e. After an error it returns something that is not constant,
// so that the code under it is still looked at.
func (l *lowerer) condition(e ast.Expr) ir.Expr {
	var cond ir.Expr = &ir.Param{T: ir.Bool}
	l.try(func() { cond = l.test(e) })
	return cond
}

func (l *lowerer) ifStmt(s *ast.IfStmt) {
	// A chain of else-ifs is a run of Ifs in one Block, so it does not nest.
	if _, chain := s.Else.(*ast.IfStmt); chain {
		done := l.label()
		l.block(done, func() {
			var rest ast.Stmt = s
			for s, ok := s, true; ok; s, ok = rest.(*ast.IfStmt) {
				l.stmt(s.Init, "")
				l.choose(l.condition(s.Cond), func() { l.stmt(s.Body, ""); l.emit(&ir.Break{Label: done}) }, func() {})
				rest = s.Else
			}
			l.deeper(func() { l.stmt(rest, "") })
		})
		return
	}
	l.stmt(s.Init, "")
	l.choose(l.condition(s.Cond), func() { l.stmt(s.Body, "") }, func() { l.stmt(s.Else, "") })
}

// choose emits an If. Code that a constant turns off need not be kernel Go.
func (l *lowerer) choose(cond ir.Expr, then, otherwise func()) {
	if c, ok := cond.(*ir.Const); ok && c.Bits == 0 {
		then = func() {}
	} else if ok {
		otherwise = func() {}
	}
	l.emit(&ir.If{Cond: cond, Then: l.nested(then), Else: l.nested(otherwise)})
}

// target is a statement that break or continue can name.
type target struct {
	name       string
	exit, next *ir.Label // next is nil for a switch
}

func (l *lowerer) within(t target, f func()) {
	fn := l.fn
	fn.targets = append(fn.targets, t)
	defer func() { fn.targets = fn.targets[:len(fn.targets)-1] }()
	f()
}

func (l *lowerer) branch(s *ast.BranchStmt) {
	switch s.Tok {
	case token.FALLTHROUGH:
		return // see switchStmt
	case token.GOTO:
		l.fail(s.Pos(), "goto is not supported in a kernel; use a labelled break or continue")
	}
	for _, t := range slices.Backward(l.fn.targets) {
		label := t.exit
		if s.Tok == token.CONTINUE {
			label = t.next
		}
		if label != nil && (s.Label == nil || s.Label.Name == t.name) {
			l.emit(&ir.Break{Label: label})
			return
		}
	}
}

func (l *lowerer) switchStmt(s *ast.SwitchStmt, name string) {
	l.stmt(s.Init, "")
	var tag value = ir.Truth(true)
	if s.Tag != nil {
		l.order(s.Tag)
		tag = l.capture(l.eval(s.Tag))
	}
	exit := l.label()
	// A clause that falls through gets its own copy of the next.
	run := func(clauses []ast.Stmt) {
		for _, c := range clauses {
			body := c.(*ast.CaseClause).Body
			l.within(target{name: name, exit: exit}, func() { l.stmts(body) })
			if !fallsThrough(body) {
				break
			}
		}
		l.emit(&ir.Break{Label: exit})
	}
	l.block(exit, func() {
		var otherwise []ast.Stmt
		for i, c := range s.Body.List {
			cases := c.(*ast.CaseClause).List
			if cases == nil {
				otherwise = s.Body.List[i:]
				continue
			}
			l.try(func() {
				var match ir.Expr = ir.Truth(false)
				for _, e := range cases {
					match = l.logical(false, match, func() ir.Expr {
						if s.Tag == nil {
							return l.test(e)
						}
						l.order(e)
						return l.equal(tag, l.eval(e))
					})
				}
				l.choose(match, func() { run(s.Body.List[i:]) }, func() {})
			})
		}
		l.deeper(func() { run(otherwise) })
	})
}

func fallsThrough(body []ast.Stmt) bool {
	for _, s := range slices.Backward(body) {
		switch s := s.(type) {
		case *ast.EmptyStmt:
			continue
		case *ast.LabeledStmt:
			return fallsThrough([]ast.Stmt{s.Stmt})
		case *ast.BranchStmt:
			return s.Tok == token.FALLTHROUGH
		}
		break
	}
	return false
}

func (l *lowerer) loopBody(body *ast.BlockStmt, name string, exit *ir.Label) {
	next := l.label()
	l.block(next, func() { l.within(target{name, exit, next}, func() { l.stmts(body.List) }) })
}

// forStmt needs no copy of the loop's variables for each iteration: with no
// closures and no stored pointers, nothing could tell the copies apart.
func (l *lowerer) forStmt(s *ast.ForStmt, name string) {
	l.stmt(s.Init, "")
	exit := l.label()
	l.emit(&ir.Loop{Label: exit, Body: l.nested(func() {
		// "a && b" is two tests, so that a can be seen to count the loop.
		var test func(e ast.Expr)
		test = func(e ast.Expr) {
			if and, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && and.Op == token.LAND {
				test(and.X)
				test(and.Y)
			} else if e != nil {
				l.breakUnless(l.condition(e), exit)
			}
		}
		test(s.Cond)
		l.loopBody(s.Body, name, exit)
		l.stmt(s.Post, "")
	})})
}

func (l *lowerer) rangeStmt(s *ast.RangeStmt, name string) {
	var lhs []ast.Expr
	if s.Key != nil {
		lhs = append(lhs, s.Key)
	}
	if id, _ := s.Value.(*ast.Ident); s.Value != nil && (id == nil || id.Name != "_") {
		lhs = append(lhs, s.Value)
	}
	t := l.typeOf(s.X).Underlying()
	if p, ok := t.(*types.Pointer); ok {
		t = p.Elem().Underlying()
	}
	l.order(s.X)
	var over slice
	switch a, isArray := t.(*types.Array); {
	case scalarType(t).IsInt():
		over.len = l.hold(l.scalar(s.X))
	case isArray && len(lhs) < 2 && !l.hasCall(s.X):
		over.len = integer(int(a.Len())) // Go does not evaluate the array
	default:
		if _, ok := t.(*types.Signature); ok {
			l.fail(s.Pos(), "range over a function is not supported in a kernel; range over an integer, array or slice")
		}
		over = l.indexable(l.capture(l.eval(s.X)))
	}
	exit := l.label()
	l.count(exit, over.len, func(i ir.Expr) {
		l.order(lhs...)
		l.assign(lhs, func() []value {
			if len(lhs) < 2 {
				return []value{i}
			}
			return []value{i, l.inRange(over, i, s.X)}
		})
		l.loopBody(s.Body, name, exit)
	})
}

// hasCall reports whether e holds a call that is neither constant nor a conversion.
func (l *lowerer) hasCall(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		if call, ok := n.(*ast.CallExpr); ok && l.info.Types[call].Value == nil && !l.info.Types[call.Fun].IsType() {
			return true
		}
	}
	return false
}
