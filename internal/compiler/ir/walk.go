package ir

import "slices"

// Walk calls f for each statement in list and, after it, for those nested in it.
func Walk(list []Stmt, f func(Stmt)) {
	for _, s := range list {
		f(s)
		switch s := s.(type) {
		case *If:
			Walk(s.Then, f)
			Walk(s.Else, f)
		case *Loop:
			Walk(s.Body, f)
		case *Block:
			Walk(s.Body, f)
		}
	}
}

// Exprs returns the expressions that s itself holds, the target of a Store or
// Accumulate first. The variable that an Assign sets is not among them.
func Exprs(s Stmt) []Expr {
	switch s := s.(type) {
	case *Assign:
		return []Expr{s.Value}
	case *Store:
		return []Expr{s.To, s.Value}
	case *Accumulate:
		return []Expr{s.To, s.Value}
	case *Bounds:
		return []Expr{s.Index, s.Len}
	case *Assert:
		return []Expr{s.Cond}
	case *If:
		return []Expr{s.Cond}
	}
	return nil
}

// Operands returns the expressions directly below e. Callers must not change them.
func Operands(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *Elem:
		if e.Dyn != nil {
			return append(e.Index[:len(e.Index):len(e.Index)], e.Dyn)
		}
		return e.Index
	case *LocalElem:
		return []Expr{e.Index}
	case *Reserve:
		return []Expr{e.Len}
	case *TableElem:
		return []Expr{e.Index}
	}
	return nil
}

// Inspect calls f for e and then for every expression below it.
func Inspect(e Expr, f func(Expr)) {
	f(e)
	for _, x := range Operands(e) {
		Inspect(x, f)
	}
}

// Contains reports whether f holds for e or for any expression below it.
func Contains(e Expr, f func(Expr) bool) bool {
	return f(e) || slices.ContainsFunc(Operands(e), func(x Expr) bool { return Contains(x, f) })
}
