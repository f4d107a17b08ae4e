package compiler

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Guesses for cost.
const (
	unknownTrips = 64
	slowOpCost   = 8
	maxCost      = 1 << 20
	// hiddenCost is about what a point can do in the time that its memory takes.
	hiddenCost = 16
)

// cost counts the operations that list takes, roughly.
func cost(list []ir.Stmt) (n int) {
	for _, s := range list {
		n += ownCost(s)
		switch s := s.(type) {
		case *ir.If:
			n += max(cost(s.Then), cost(s.Else))
		case *ir.Block:
			n += cost(s.Body)
		case *ir.Loop:
			n += trips(s) * cost(s.Body)
		}
	}
	return min(n, maxCost)
}

// ownCost leaves out the statements nested in s.
func ownCost(s ir.Stmt) (n int) {
	for _, e := range ir.Exprs(s) {
		ir.Inspect(e, func(e ir.Expr) {
			if c, ok := e.(*ir.Call); ok && (c.Op == ir.Div || c.Op == ir.Rem || c.Op == ir.Sqrt || c.Op == ir.DivWide || c.Op == ir.RemWide) {
				n += slowOpCost
			} else if ok && c.T != ir.I64 || ir.Guarded(e) { // arithmetic on int is mostly addressing
				n++
			}
		})
	}
	if _, ok := s.(*ir.Accumulate); ok {
		n += slowOpCost
	}
	return n
}

func trips(l *ir.Loop) int {
	if c, ok := l.Counter(); ok {
		if bound, ok := c.Bound.(*ir.Const); ok && c.Step == 1 {
			return int(min(max(bound.Int(), 1), maxCost))
		}
	}
	return unknownTrips
}

// work returns the least that must be known to foresee a point's time within about a
// factor of two.
func work(k *ir.Kernel) abi.Work {
	for _, w := range []abi.Work{abi.WorkFixed, abi.WorkByArguments} {
		f := forecast{knowsArguments: w == abi.WorkByArguments, unknown: map[*ir.Var]bool{}, mayLeave: map[*ir.Label]bool{}}
		var sure, doubtful int
		for before := -1; before < len(f.unknown); { // a loop carries values back to its start
			before = len(f.unknown)
			sure, doubtful = f.walk(k.Body, false)
		}
		if doubtful <= sure+hiddenCost && doubtful < maxCost {
			return w
		}
	}
	return abi.WorkByData
}

// forecast follows a point's control flow without knowing what the arrays hold.
type forecast struct {
	knowsArguments bool
	unknown        map[*ir.Var]bool
	mayLeave       map[*ir.Label]bool // the enclosing loops and blocks that an unknown condition may have ended
}

func (f *forecast) isUnknown(e ir.Expr) bool {
	return ir.Contains(e, func(e ir.Expr) bool {
		switch e := e.(type) {
		case *ir.Elem, *ir.LocalElem:
			return true
		case *ir.Var:
			return f.unknown[e]
		case *ir.Param, *ir.Len, *ir.Index:
			return !f.knowsArguments
		case *ir.TableElem:
			_, constant := e.Table.Elems[0].(*ir.Const)
			return !constant && !f.knowsArguments
		}
		return false
	})
}

// walk returns the cost of the statements that are sure to run, and of those that unknown
// conditions decide on. inDoubt says that one decides on the whole list.
func (f *forecast) walk(list []ir.Stmt, inDoubt bool) (sure, doubtful int) {
	for _, s := range list {
		inDoubt = inDoubt || len(f.mayLeave) > 0
		if inDoubt {
			doubtful += ownCost(s)
		} else {
			sure += ownCost(s)
		}
		nestedSure, nestedDoubtful := f.follow(s, inDoubt)
		sure, doubtful = min(sure+nestedSure, maxCost), min(doubtful+nestedDoubtful, maxCost)
	}
	return sure, doubtful
}

// follow notes the effects of one statement, and walks those nested in it.
func (f *forecast) follow(s ir.Stmt, inDoubt bool) (sure, doubtful int) {
	inDoubt = inDoubt || slices.ContainsFunc(ir.Exprs(s), f.isUnknown)
	switch s := s.(type) {
	case *ir.Assign:
		if inDoubt {
			f.unknown[s.Var] = true
		}
	case *ir.Break:
		if inDoubt {
			f.mayLeave[s.Label] = true
		}
	case *ir.If:
		thenSure, thenDoubtful := f.walk(s.Then, inDoubt)
		elseSure, elseDoubtful := f.walk(s.Else, inDoubt)
		return min(thenSure, elseSure), max(thenDoubtful, elseDoubtful)
	case *ir.Block:
		defer delete(f.mayLeave, s.Label)
		return f.walk(s.Body, inDoubt)
	case *ir.Loop:
		defer delete(f.mayLeave, s.Label)
		sure, doubtful = f.walk(s.Body, inDoubt)
		if len(f.mayLeave) > 0 { // it may take any number of trips
			return 0, maxCost
		}
		return trips(s) * sure, trips(s) * doubtful
	}
	return sure, doubtful
}
