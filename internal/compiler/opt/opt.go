// Package opt tidies the intermediate form. No pass changes a bit of any result
// or removes a fault.
//
// The compilers downstream would do much of this too. It is done here because
// footprints and vectorisation depend on it: a table indexed by an unrolled
// loop becomes constants, and a small array becomes variables.
package opt

import "github.com/troika/troika/internal/compiler/ir"

// maxRounds bounds the passes. Each round opens chances for the next.
const maxRounds = 8

// Run optimises k in place.
func Run(k *ir.Kernel) {
	u := &unroller{budget: maxGrowth}
	for range maxRounds {
		changed := simplify(k, u)
		changed = splitLocals(k) || changed
		if Sweep(k); !changed {
			break
		}
	}
	simplify(k, &unroller{})
	Sweep(k)
}

// Sweep removes what has no effect, and numbers the variables, locals, tables
// and labels that remain.
func Sweep(k *ir.Kernel) {
	for before, after := -1, size(k.Body); after != before; before, after = after, size(k.Body) {
		live := liveness(k)
		k.Body = ir.Filter(k.Body, func(s ir.Stmt) bool {
			if branch, ok := s.(*ir.If); ok {
				return len(branch.Then)+len(branch.Else) > 0
			}
			to := written(s)
			return to == nil || live[to]
		})
	}
	number(k)
}

// written returns the *ir.Var or *ir.Local that s sets, or nil.
func written(s ir.Stmt) any {
	switch s := s.(type) {
	case *ir.Assign:
		return s.Var
	case *ir.Store:
		if e, ok := s.To.(*ir.LocalElem); ok {
			return e.Local
		}
	}
	return nil
}

// liveness returns the variables and locals on which some effect depends.
func liveness(k *ir.Kernel) map[any]bool {
	live := map[any]bool{}
	writers := map[any][]ir.Stmt{}
	var work []ir.Stmt
	ir.Walk(k.Body, func(s ir.Stmt) {
		if to := written(s); to != nil {
			writers[to] = append(writers[to], s)
		} else {
			work = append(work, s)
		}
	})
	use := func(e ir.Expr) {
		var from any = e
		if e, ok := e.(*ir.LocalElem); ok {
			from = e.Local
		}
		if writers[from] != nil && !live[from] {
			live[from] = true
			work = append(work, writers[from]...)
		}
	}
	for _, r := range k.Results {
		use(r)
	}
	for len(work) > 0 {
		s := work[len(work)-1]
		work = work[:len(work)-1]
		for _, e := range ir.Exprs(s) {
			ir.Inspect(e, use)
		}
	}
	return live
}

func number(k *ir.Kernel) {
	k.Vars, k.Locals, k.Tables = nil, nil, nil
	labels := 0
	ir.Walk(k.Body, func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Assign:
			if s.Var.Once = s.Define; s.Define {
				s.Var.ID, k.Vars = len(k.Vars), append(k.Vars, s.Var)
			}
		case *ir.Loop:
			s.Label.ID, labels = labels, labels+1
		case *ir.Block:
			s.Label.ID, labels = labels, labels+1
		}
	})
	seen := map[any]bool{}
	ir.InspectAll(k.Body, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.LocalElem:
			if !seen[e.Local] {
				seen[e.Local], e.Local.ID, k.Locals = true, len(k.Locals), append(k.Locals, e.Local)
			}
		case *ir.TableElem:
			if !seen[e.Table] {
				seen[e.Table], e.Table.ID, k.Tables = true, len(k.Tables), append(k.Tables, e.Table)
			}
		}
	})
}

// size counts the statements and expressions in list.
func size(list []ir.Stmt) (n int) {
	ir.Walk(list, func(ir.Stmt) { n++ })
	ir.InspectAll(list, func(ir.Expr) { n++ })
	return n
}
