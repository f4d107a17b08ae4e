package opt

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// Limits on unrolling. Sizes count statements and expressions.
const (
	maxTrips     = 32
	maxExitTrips = 9    // of a loop that may end early
	maxUnrolled  = 5000 // size of one loop, with the constant loops inside it
	maxGrowth    = 30000
)

// unroller lasts for all rounds.
type unroller struct{ budget int }

// trips returns the values that c's variable takes from start, and then the one
// that ends the loop. It returns nil if there are too many.
func trips(c ir.Counter, start, bound ir.Expr) (values []ir.Expr) {
	for v := start; len(values) <= maxTrips; v = ir.Apply(ir.Add, c.Var.T, v, ir.Int(c.Var.T, c.Step)) {
		more, ok := ir.Apply(c.Cmp, ir.Bool, v, bound).(*ir.Const)
		if !ok {
			break
		}
		if values = append(values, v); more.Bits == 0 {
			return values
		}
	}
	return nil
}

// lastValue returns what list last assigns to v, or v if control flow hides that.
func lastValue(list []ir.Stmt, v *ir.Var) ir.Expr {
	for _, s := range slices.Backward(list) {
		switch s := s.(type) {
		case *ir.Assign:
			if s.Var == v {
				return s.Value
			}
		case *ir.If, *ir.Loop, *ir.Block:
			return v
		}
	}
	return v
}

// unrolledSize estimates the size of list once the loops in it are unrolled too.
func unrolledSize(list []ir.Stmt) (n int) {
	for i, s := range list {
		switch s := s.(type) {
		case *ir.If:
			n += size([]ir.Stmt{&ir.If{Cond: s.Cond}}) + unrolledSize(s.Then) + unrolledSize(s.Else)
		case *ir.Block:
			n += unrolledSize(s.Body)
		case *ir.Loop:
			copies := 1
			if c, ok := s.Counter(); ok {
				copies = max(1, len(trips(c, lastValue(list[:i], c.Var), c.Bound))-1)
			}
			n += min(copies*unrolledSize(s.Body), maxGrowth)
		default:
			n += size(list[i : i+1])
		}
	}
	return n
}

// unroll emits a copy of the loop's body for each trip, if they are few and known.
func (s *simplifier) unroll(old *ir.Loop, c ir.Counter) bool {
	v := s.values[c.Var].(*ir.Var)
	values := trips(c, lastValue(s.out, v), s.expr(c.Bound))
	n := len(values) - 1
	if n < 0 || (n > maxExitTrips && ir.Leaves(c.Body)) {
		return false
	}
	if total := n * unrolledSize(c.Body); n > 1 && total > min(maxUnrolled, s.budget) {
		return false
	}
	s.budget -= max(n-1, 0) * size(c.Body)
	s.block(old.Label, func() {
		for i, value := range values {
			if !s.dead {
				s.out = append(s.out, &ir.Assign{Var: v, Value: value}) // in case it is read after the loop
			}
			if s.values[c.Var] = value; i < n {
				s.stmts(c.Body)
			}
		}
	})
	s.values[c.Var], s.changed = v, true
	return true
}
