package opt

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// maxElseDepth is how deep early exits are turned into nested branches.
const maxElseDepth = 12

// dropBreaks rewrites list, which ends where label does, to need fewer Breaks to it.
// "if c { a; break }; b" becomes "if c { a } else { b }".
func dropBreaks(list []ir.Stmt, label *ir.Label, depth int) []ir.Stmt {
	exits := func(arm []ir.Stmt) bool { return endsInBreak(arm) && ir.Breaks(arm, label) }
	for i, s := range list {
		branch, ok := s.(*ir.If)
		if !ok || depth <= 0 {
			continue
		}
		if exits(branch.Then) {
			branch.Else = slices.Concat(branch.Else, list[i+1:])
		} else if exits(branch.Else) {
			branch.Then = slices.Concat(branch.Then, list[i+1:])
		} else {
			continue
		}
		list = list[:i+1]
		break
	}
	if len(list) == 0 {
		return nil
	}
	switch last := list[len(list)-1].(type) {
	case *ir.Break:
		if last.Label == label {
			return list[:len(list)-1]
		}
	case *ir.If:
		last.Then, last.Else = dropBreaks(last.Then, label, depth-1), dropBreaks(last.Else, label, depth-1)
	}
	return list
}

func endsInBreak(list []ir.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	switch last := list[len(list)-1].(type) {
	case *ir.Break:
		return true
	case *ir.If:
		return endsInBreak(last.Then) && endsInBreak(last.Else)
	}
	return false
}

// maxSpeculated is the size of the largest branch that runs whatever its condition.
const maxSpeculated = 40

// toSelects emits a branch that only picks an integer as Selects, which
// footprints can see through. It reports whether it could.
func (s *simplifier) toSelects(branch *ir.If) bool {
	x, okThen := onlyAssignment(branch.Then)
	y, okElse := onlyAssignment(branch.Else)
	if !okThen || !okElse {
		return false
	}
	cond := s.name("cond", branch.Cond)
	pick := func(v *ir.Var, x, y ir.Expr) {
		s.out = append(s.out, &ir.Assign{Var: v, Value: ir.Apply(ir.Select, v.T, cond, x, y)})
	}
	for _, stmt := range slices.Concat(branch.Then, branch.Else) {
		if stmt.(*ir.Assign).Define {
			s.out = append(s.out, stmt)
		}
	}
	if x != nil && y != nil && x.Var == y.Var {
		pick(x.Var, x.Value, y.Value)
		x, y = nil, nil
	}
	if x != nil {
		pick(x.Var, x.Value, x.Var)
	}
	if y != nil {
		pick(y.Var, y.Var, y.Value)
	}
	s.changed = true
	return true
}

// onlyAssignment reports whether arm is cheap, safe to run for any point, and
// changes at most one outer variable, in its last statement, which it returns.
func onlyAssignment(arm []ir.Stmt) (last *ir.Assign, ok bool) {
	for _, s := range arm {
		a, ok := s.(*ir.Assign)
		if !ok || last != nil {
			return nil, false
		}
		if !a.Define {
			last = a
		}
	}
	ok = size(arm) <= maxSpeculated
	ir.InspectAll(arm, func(e ir.Expr) {
		ok = ok && !e.Type().IsFloat() && !ir.Guarded(e)
	})
	return last, ok
}
