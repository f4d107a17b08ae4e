package opt

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// hoistHead returns the statements that should run before l instead of at the
// start of each trip, and removes them from it. Without this a condition such
// as k < len(a[i]) or k < end[i] hides that the loop is counted.
func hoistHead(l *ir.Loop) (before []ir.Stmt) {
	changed, stores := ir.Assigned(l.Body), false
	again := map[*ir.Var]bool{}
	ir.Walk(l.Body, func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Assign:
			again[s.Var] = !s.Define
		case *ir.Store:
			stores = stores || written(s) == nil
		}
	})
	varies := func(e ir.Expr) bool {
		return ir.Contains(e, func(e ir.Expr) bool {
			switch e := e.(type) {
			case *ir.Var:
				return changed[e]
			case *ir.Elem:
				return stores
			}
			_, local := e.(*ir.LocalElem)
			return local
		})
	}
	for len(l.Body) > 0 && !slices.ContainsFunc(ir.Exprs(l.Body[0]), varies) {
		switch s := l.Body[0].(type) {
		case *ir.Bounds, *ir.Assert:
		case *ir.Assign:
			if again[s.Var] {
				return before
			}
			delete(changed, s.Var)
		default:
			return before
		}
		before, l.Body = append(before, l.Body[0]), l.Body[1:]
	}

	test, _ := l.Condition().(*ir.Call)
	if test == nil || !test.Op.IsComparison() {
		return before
	}
	op, x, bound := test.Op, test.Args[0], test.Args[1]
	if !varies(x) {
		op, x, bound = op.Mirrored(), bound, x
	}
	if len(ir.Operands(bound)) > 0 && !varies(bound) {
		v := &ir.Var{Name: "end", T: bound.Type()}
		before, bound = append(before, &ir.Assign{Var: v, Value: bound, Define: true}), v
	}
	l.Body[0].(*ir.If).Cond = ir.Apply(ir.Not, ir.Bool, ir.Apply(op, ir.Bool, x, bound))
	return before
}
