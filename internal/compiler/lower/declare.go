package lower

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/ir"
)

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
			t := l.subst(obj.Type())
			_, isSlice := t.Underlying().(*types.Slice)
			switch l.pos = name.Pos(); {
			case len(values) > 0:
				l.declare(obj, values[i])
			case isSlice:
				l.fn.vars[obj] = l.newSliceVariable(name.Name, nil)
			default:
				l.fn.vars[obj] = l.zero(l.temporary(name.Name, t))
			}
		}
	}
}

// declare gives a new variable its first value.
func (l *lowerer) declare(obj types.Object, v value) {
	if obj == nil || obj.Name() == "_" || obj.Name() == "" {
		return
	}
	t, how := l.subst(obj.Type()), l.changeOf(obj)
	if _, ok := t.Underlying().(*types.Interface); ok {
		l.checkType(t)
	}
	if s, ok := v.(slice); ok && how&assigned != 0 {
		l.fn.vars[obj] = l.newSliceVariable(obj.Name(), &s)
		return
	}
	if l.table != nil && how == 0 {
		if c, ok := l.read(v).(*ir.Const); ok {
			l.fn.vars[obj] = c // so that it can be the length that make needs
			return
		}
	}
	l.fn.vars[obj] = l.bind(obj.Name(), t, v, how != 0)
}

// bind returns what a variable or field of type t is once it has been given v.
func (l *lowerer) bind(name string, t types.Type, v value, mayChange bool) value {
	switch v := l.read(v).(type) {
	case ir.Expr:
		return l.own(name, t, v)
	case place:
		if _, constant := v.mem.(*fixed); constant && !mayChange {
			v.typ = t
			return v // no need for a copy
		}
		return l.own(name, t, v)
	case record:
		fields := make(record, len(v))
		for i, field := range v {
			f := t.Underlying().(*types.Struct).Field(i)
			fields[i] = l.bind(f.Name(), f.Type(), field, mayChange)
		}
		return fields
	}
	return v
}

// change is the ways in which a function may change one of its variables.
type change uint8

const (
	assigned change = 1 << iota // as a whole, by name
	altered                     // in part, or through its address
)

// changeOf returns those of a variable of the current function.
func (l *lowerer) changeOf(obj types.Object) change {
	decl := l.fn.decl.Node
	if l.changes[decl] != nil {
		return l.changes[decl][obj]
	}
	changes := map[types.Object]change{}
	for n := range ast.Preorder(decl) {
		for _, e := range decls.Targets(n) {
			if id, ok := ast.Unparen(e).(*ast.Ident); ok {
				changes[l.info.Uses[id]] |= assigned
			} else {
				changes[l.holder(e)] |= altered
			}
		}
		changes[l.holder(l.addressed(n))] |= altered
	}
	l.changes[decl] = changes
	return changes[obj]
}

// addressed returns the operand whose address n may take, or nil.
func (l *lowerer) addressed(n ast.Node) ast.Expr {
	switch n := n.(type) {
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			return n.X
		}
	case *ast.SliceExpr:
		if !l.isSlice(n.X) {
			return n.X
		}
	case *ast.SelectorExpr:
		if m, ok := l.info.Uses[n.Sel].(*types.Func); ok && wantsPointer(m) {
			return n.X
		}
	}
	return nil
}

// holder returns the variable that e may be a part of, or nil. A slice's elements are not part of it.
func (l *lowerer) holder(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return l.info.Uses[e]
	case *ast.SelectorExpr:
		return l.holder(e.X)
	case *ast.IndexExpr:
		if !l.isSlice(e.X) {
			return l.holder(e.X)
		}
	}
	return nil
}

func (l *lowerer) isSlice(e ast.Expr) bool {
	_, ok := l.info.TypeOf(e).Underlying().(*types.Slice)
	return ok
}
