package ir

import "slices"

// Counter describes a loop of the form "for ; Var Cmp Bound; Var += Step".
type Counter struct {
	Var   *Var
	Cmp   Op    // Lt, Le, Gt, Ge or Ne
	Bound Expr  // holds no variable that the loop changes
	Step  int64 // not 0
	Body  []Stmt
}

// Counter is Induction for a loop whose bound reads no memory, and so cannot change.
func (l *Loop) Counter() (c Counter, ok bool) {
	c, ok = l.Induction()
	return c, ok && !Loads(c.Bound)
}

// Induction recognises a loop that tests an integer first and steps it last, and
// assigns it nowhere else. Its Body is what lies between.
func (l *Loop) Induction() (c Counter, ok bool) {
	if len(l.Body) < 2 {
		return c, false
	}
	test, _ := l.Condition().(*Call)
	post, _ := l.Body[len(l.Body)-1].(*Assign)
	if test == nil || post == nil || !post.Var.T.IsInt() {
		return c, false
	}
	next, _ := post.Value.(*Call)
	tests := test.Op.IsComparison() && test.Op != Eq && test.Args[0] == post.Var
	steps := next != nil && (next.Op == Add || next.Op == Sub) && next.Args[0] == post.Var
	if !tests || !steps {
		return c, false
	}
	step, _ := next.Args[1].(*Const)
	if step == nil || step.Bits == 0 {
		return c, false
	}
	c = Counter{post.Var, test.Op, test.Args[1], step.Int(), l.Body[1 : len(l.Body)-1]}
	if next.Op == Sub {
		c.Step = -c.Step
	}
	changed := Assigned(c.Body)
	return c, !changed[c.Var] && !Contains(c.Bound, func(e Expr) bool {
		v, isVar := e.(*Var)
		return isVar && (changed[v] || v == c.Var)
	})
}

// Loads reports whether e reads memory that a Store may change.
func Loads(e Expr) bool {
	switch e.(type) {
	case *Elem, *LocalElem:
		return true
	}
	return slices.ContainsFunc(Operands(e), Loads)
}

// Condition returns cond if the loop starts with "If !cond { Break }", and otherwise nil.
func (l *Loop) Condition() Expr {
	if len(l.Body) == 0 {
		return nil
	}
	head, _ := l.Body[0].(*If)
	if head == nil || len(head.Then) != 1 || len(head.Else) != 0 {
		return nil
	}
	if exit, _ := head.Then[0].(*Break); exit == nil || exit.Label != l.Label {
		return nil
	}
	return Apply(Not, Bool, head.Cond)
}

// Assigned returns the variables that list sets, at any depth.
func Assigned(list []Stmt) map[*Var]bool {
	vars := map[*Var]bool{}
	Walk(list, func(s Stmt) {
		if a, ok := s.(*Assign); ok {
			vars[a.Var] = true
		}
	})
	return vars
}

// Breaks reports whether list holds a Break to label, at any depth.
func Breaks(list []Stmt, label *Label) (found bool) {
	Walk(list, func(s Stmt) {
		if b, ok := s.(*Break); ok && b.Label == label {
			found = true
		}
	})
	return found
}

// Leaves reports whether list holds a Break to a label outside it.
func Leaves(list []Stmt) (found bool) {
	inside := map[*Label]bool{}
	Walk(list, func(s Stmt) {
		switch s := s.(type) {
		case *Loop:
			inside[s.Label] = true
		case *Block:
			inside[s.Label] = true
		case *Break:
			found = found || !inside[s.Label]
		}
	})
	return found
}

// InspectAll calls f for every expression in list, at any depth.
func InspectAll(list []Stmt, f func(Expr)) {
	Walk(list, func(s Stmt) {
		for _, e := range Exprs(s) {
			Inspect(e, f)
		}
	})
}

// Filter removes, in place and at any depth, the statements that keep rejects.
// It sees a statement after those nested in it.
func Filter(list []Stmt, keep func(Stmt) bool) []Stmt {
	out := list[:0]
	for _, s := range list {
		switch s := s.(type) {
		case *If:
			s.Then, s.Else = Filter(s.Then, keep), Filter(s.Else, keep)
		case *Loop:
			s.Body = Filter(s.Body, keep)
		case *Block:
			s.Body = Filter(s.Body, keep)
		}
		if keep(s) {
			out = append(out, s)
		}
	}
	return out
}

// Guarded reports whether e itself, apart from its operands, is safe only where it stands.
func Guarded(e Expr) bool {
	switch e := e.(type) {
	case *Elem, *LocalElem, *TableElem:
		return true
	case *Call:
		_, byConstant := e.Args[len(e.Args)-1].(*Const)
		return (e.Op == Div || e.Op == Rem) && e.T.IsInt() && !byConstant
	}
	return false
}
