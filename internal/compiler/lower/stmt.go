package lower

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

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
			l.update(s.X, op, s.TokPos, func() value { return l.constant(constant.MakeInt64(1), l.typeOf(s.X)) })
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

func (l *lowerer) assignStmt(s *ast.AssignStmt) {
	if l.assignExtreme(s) {
		return
	}
	l.order(slices.Concat(s.Lhs, s.Rhs)...)
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		op := s.Tok - token.ADD_ASSIGN + token.ADD
		l.update(s.Lhs[0], op, s.TokPos, func() value {
			if op == token.SHL || op == token.SHR {
				return l.shiftCount(s.Rhs[0])
			}
			return l.read(l.eval(s.Rhs[0]))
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
		id, _ := ast.Unparen(e).(*ast.Ident)
		if id != nil && (id.Name == "_" || l.info.Defs[id] != nil) {
			setters[i] = func(v value) { l.declare(l.info.Defs[id], v) }
		} else if variable, ok := l.fn.lookUp(l.info.Uses[id]).(*sliceVariable); ok {
			setters[i] = func(v value) { l.setSlice(variable, v.(slice)) }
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
		l.fail(e.Pos(), "cannot assign to %s: in a kernel a pointer, function or string keeps its first value, as does a slice that is not a variable of its own; declare a new variable, or choose an index", text(e))
	}
	return p
}

// update lowers "lhs op= rhs".
func (l *lowerer) update(lhs ast.Expr, op token.Token, pos token.Pos, rhs func() value) {
	p := l.target(lhs)
	y := rhs()
	l.pos = pos
	if l.updateBin(p, op, y) {
		return
	}
	l.store(p, l.operate(op, p, y, pos))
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
	branch := &ir.If{Cond: cond, Then: l.nested(then), Else: l.nested(otherwise)}
	if site, ok := onlyFaults(branch); ok && l.fn.decl.Pkg != l.prog.Support {
		l.emit(&ir.Assert{Cond: not(cond), Site: site})
		return
	}
	l.emit(branch)
}

// onlyFaults matches a branch that is only a guard round a panic.
func onlyFaults(branch *ir.If) (site int, ok bool) {
	if len(branch.Then) != 1 || len(branch.Else) > 0 {
		return 0, false
	}
	test, ok := branch.Then[0].(*ir.Assert)
	if !ok {
		return 0, false
	}
	_, always := test.Cond.(*ir.Const)
	return test.Site, always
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

// forStmt needs no copy of the loop's variables for each iteration: since no
// closure or pointer outlives one, nothing could tell the copies apart.
func (l *lowerer) forStmt(s *ast.ForStmt, name string) {
	l.stmt(s.Init, "")
	exit := l.label()
	l.loop(exit, func() {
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
	})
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
	key := func(i ir.Expr) value { return i }
	switch a, isArray := t.(*types.Array); {
	case scalarType(t).IsInt():
		over.len = l.hold(l.scalar(s.X))
	case isString(t):
		var offsets slice
		offsets, over = l.eval(s.X).(constantString).runes()
		key = func(i ir.Expr) value { return l.inRange(offsets, i, s.X) }
	case isArray && len(lhs) < 2 && !l.hasCall(s.X):
		over.len = integer(int(a.Len())) // Go does not evaluate the array
	default:
		if _, ok := t.(*types.Signature); ok {
			l.rangeOverFunc(s, lhs, name)
			return
		}
		over = l.indexable(l.capture(l.eval(s.X)))
	}
	exit := l.label()
	l.count(exit, over.len, func(i ir.Expr) {
		l.order(lhs...)
		l.assign(lhs, func() []value {
			if len(lhs) < 2 {
				return []value{key(i)}
			}
			return []value{key(i), l.inRange(over, i, s.X)}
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
