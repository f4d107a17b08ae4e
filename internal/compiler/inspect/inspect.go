// Package inspect finds the part of an ordered kernel that decides which elements it touches
// in the arrays that it writes. If that part reads only other arrays, the runtime can run it
// alone to learn how the points depend on each other. In the same way it finds the part of a
// kernel that decides which elements it reads.
package inspect

import (
	"maps"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// Slice is that part of a kernel.
type Slice struct {
	// Arrays lists the arrays that it reads, and Words the words of the scalar block.
	Arrays, Words []int
	HasLoop       bool
	// Lists says that the slice is from [OfReads]. Traced then has the arrays whose reads it lists.
	Lists  bool
	Traced []int

	traced map[*ir.Array]bool
	// An array, variable or local array is unknown if it depends on what the kernel writes.
	unknown map[any]bool
	// It is needed if the slice reads it.
	needed map[any]bool
	// aside has the branches, loops and blocks that only compute values which are not needed.
	aside map[ir.Stmt]bool
}

// Of returns the slice of a kernel, or nil if there is none or it reads no array.
func Of(k *ir.Kernel) *Slice {
	if s := newSlice(k); s.cut(k) && len(s.Arrays) > 0 {
		return s
	}
	return nil
}

// newSlice returns one that traces the arrays that a kernel stores to, and is yet to be cut.
func newSlice(k *ir.Kernel) *Slice {
	s := &Slice{traced: map[*ir.Array]bool{}, unknown: map[any]bool{}, aside: map[ir.Stmt]bool{}}
	ir.Walk(k.Body, func(st ir.Stmt) {
		if to, ok := target(st).(*ir.Array); ok {
			s.unknown[to], s.traced[to] = true, true
		}
	})
	return s
}

// cut finds what the traced subscripts need, and fails if some of that is unknown.
func (s *Slice) cut(k *ir.Kernel) bool {
	for before := -1; before < len(s.unknown); {
		before = len(s.unknown)
		s.spread(k.Body, false)
	}
	ir.Walk(k.Body, func(st ir.Stmt) {
		if s.onlyComputes(st) {
			s.aside[st] = true
		}
	})
	for before := -1; before != len(s.aside); {
		before = len(s.aside)
		roots, ok := s.roots(k.Body)
		if !ok {
			return false
		}
		s.collect(k.Body, roots)
		maps.DeleteFunc(s.aside, func(st ir.Stmt, _ bool) bool { return s.setsNeeded(st) })
	}
	s.walk(k.Body, func(st ir.Stmt) {
		_, loops := st.(*ir.Loop)
		s.HasLoop = s.HasLoop || loops
	})
	return true
}

// onlyComputes reports whether a branch, loop or block does nothing but set variables.
func (s *Slice) onlyComputes(compound ir.Stmt) bool {
	whole, labels := []ir.Stmt{compound}, map[*ir.Label]bool{}
	pure := len(nested(compound)) > 0
	ir.Walk(whole, func(st ir.Stmt) {
		switch st := st.(type) {
		case *ir.Loop:
			labels[st.Label] = true
		case *ir.Block:
			labels[st.Label] = true
		case *ir.Break:
			pure = pure && labels[st.Label]
		case *ir.Bounds, *ir.Assert:
			pure = false
		}
	})
	ir.InspectAll(whole, func(e ir.Expr) {
		elem, ok := e.(*ir.Elem)
		pure = pure && (!ok || !s.Traces(elem))
	})
	return pure
}

func (s *Slice) setsNeeded(compound ir.Stmt) (sets bool) {
	ir.Walk([]ir.Stmt{compound}, func(st ir.Stmt) { sets = sets || s.needed[target(st)] })
	return sets
}

func nested(st ir.Stmt) []ir.Stmt {
	switch st := st.(type) {
	case *ir.If:
		return slices.Concat(st.Then, st.Else)
	case *ir.Loop:
		return st.Body
	case *ir.Block:
		return st.Body
	}
	return nil
}

// walk is ir.Walk without what is set aside.
func (s *Slice) walk(list []ir.Stmt, f func(ir.Stmt)) {
	for _, st := range list {
		if !s.aside[st] {
			f(st)
			s.walk(nested(st), f)
		}
	}
}

// Skips reports whether the slice has no use for a statement, or for any nested in it.
func (s *Slice) Skips(st ir.Stmt) bool {
	return s.aside[st] || target(st) != nil && s.Keeps(st) && !s.needed[target(st)]
}

// source returns the array, variable or local array that an expression reads directly, if any.
func source(e ir.Expr) any {
	switch e := e.(type) {
	case *ir.Var:
		return e
	case *ir.Elem:
		return e.Array
	case *ir.LocalElem:
		return e.Local
	}
	return nil
}

// target returns what a statement sets, if anything.
func target(st ir.Stmt) any {
	switch st := st.(type) {
	case *ir.Assign:
		return st.Var
	case *ir.Store:
		return source(st.To)
	}
	return nil
}

// Traces reports whether an element is in an array whose accesses the slice reports.
func (s *Slice) Traces(e *ir.Elem) bool { return s.traced[e.Array] }

func (s *Slice) isUnknown(e ir.Expr) bool {
	return ir.Contains(e, func(e ir.Expr) bool { return s.unknown[source(e)] })
}

// Keeps reports whether a statement is part of the slice. Of an If that is not, both branches are run.
func (s *Slice) Keeps(st ir.Stmt) bool {
	_, accumulates := st.(*ir.Accumulate)
	return !accumulates && !s.unknown[target(st)] && !slices.ContainsFunc(ir.Exprs(st), s.isUnknown)
}

// spread marks what is set from unknown values, or under an unknown condition.
func (s *Slice) spread(list []ir.Stmt, inDoubt bool) {
	for _, st := range list {
		doubt := inDoubt || slices.ContainsFunc(ir.Exprs(st), s.isUnknown)
		if to := target(st); to != nil && doubt && (!isDefinition(st) || !s.Keeps(st)) {
			s.unknown[to] = true
		}
		s.spread(nested(st), doubt)
	}
}

// isDefinition reports whether a statement declares a variable, which no code outside its branch can see.
func isDefinition(st ir.Stmt) bool {
	a, ok := st.(*ir.Assign)
	return ok && a.Define
}

// roots returns the subscripts that are traced, and the tests that are kept. It fails if a
// subscript is unknown, or if an unknown condition decides how far a point runs.
func (s *Slice) roots(body []ir.Stmt) (roots []ir.Expr, ok bool) {
	ok = true
	ir.InspectAll(body, func(e ir.Expr) {
		if elem, is := e.(*ir.Elem); is && s.Traces(elem) {
			roots, ok = append(roots, elem.Index...), ok && !slices.ContainsFunc(elem.Index, s.isUnknown)
		}
	})
	s.walk(body, func(st ir.Stmt) {
		if branch, is := st.(*ir.If); is && !s.Keeps(st) {
			ok = ok && s.mayIgnore(branch.Cond)
			s.walk([]ir.Stmt{st}, func(inner ir.Stmt) {
				_, breaks := inner.(*ir.Break)
				ok = ok && !breaks
			})
		} else if target(st) == nil && s.Keeps(st) {
			roots = append(roots, ir.Exprs(st)...)
		}
	})
	return roots, ok
}

// mayIgnore reports whether a condition cannot be what keeps a known subscript in range.
func (s *Slice) mayIgnore(cond ir.Expr) bool {
	switch c := cond.(type) {
	case *ir.Elem:
		return true
	case *ir.Call:
		return !slices.ContainsFunc(c.Args, func(arg ir.Expr) bool {
			if arg.Type() == ir.Bool {
				return !s.mayIgnore(arg)
			}
			_, constant := arg.(*ir.Const)
			return arg.Type().IsInt() && !constant && !s.isUnknown(arg)
		})
	}
	return false
}

// collect finds the variables, arrays and scalars that some expressions depend on.
func (s *Slice) collect(body []ir.Stmt, pending []ir.Expr) {
	setters := map[any][]ir.Expr{}
	ir.Walk(body, func(st ir.Stmt) {
		if to := target(st); to != nil {
			setters[to] = append(setters[to], ir.Exprs(st)...)
		}
	})
	arrays, words := map[int]bool{}, map[int]bool{}
	s.needed = map[any]bool{}
	for i := 0; i < len(pending); i++ {
		ir.Inspect(pending[i], func(e ir.Expr) {
			switch e := e.(type) {
			case *ir.Elem:
				arrays[e.Array.ID] = true
			case *ir.Param:
				words[e.Offset/8] = true
			case *ir.TableElem:
				pending = append(pending, e.Table.Elems...)
			}
			if from := source(e); from != nil {
				pending = append(pending, setters[from]...)
				delete(setters, from)
				s.needed[from] = true
			}
		})
	}
	s.Arrays, s.Words = slices.Sorted(maps.Keys(arrays)), slices.Sorted(maps.Keys(words))
}
