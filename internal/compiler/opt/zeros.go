package opt

import (
	"reflect"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// fill is a loop that counts up from 0, and stores to scratch at every trip.
type fill struct {
	ir.Counter
	loop    *ir.Loop
	targets []*ir.LocalElem // whose subscripts are the counter plus what does not change
	zeros   bool            // it does nothing but clear them
}

// skipZeros has each loop that clears scratch start where the loop that then fills it will end.
func skipZeros(k *ir.Kernel) {
	k.Body = skipZerosIn(k.Body)
	ir.Walk(k.Body, func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.If:
			s.Then, s.Else = skipZerosIn(s.Then), skipZerosIn(s.Else)
		case *ir.Loop:
			s.Body = skipZerosIn(s.Body)
		case *ir.Block:
			s.Body = skipZerosIn(s.Body)
		}
	})
}

func skipZerosIn(list []ir.Stmt) []ir.Stmt {
	for at := len(list) - 2; at >= 0; at-- {
		clearing, ok := fillAt(list[at:])
		if !ok || !clearing.zeros {
			continue
		}
		next := at + 2
		for next < len(list) && clearing.mayFollow(list[next:next+1]) {
			next++
		}
		next-- // to the start of a loop's counter
		filling, ok := fillAt(list[next:])
		if ok && next >= at+2 && filling.covers(&clearing) && !reads(list[at+2:], clearing.Var) {
			start := &ir.Assign{Var: clearing.Var, Value: ir.Apply(ir.Max, ir.I64, filling.Bound, ir.Int(ir.I64, 0)), Define: true}
			list = slices.Concat(list[:at], list[at+2:next], []ir.Stmt{start, clearing.loop}, list[next:])
		}
	}
	return list
}

func reads(list []ir.Stmt, v *ir.Var) (found bool) {
	ir.InspectAll(list, func(e ir.Expr) { found = found || e == v })
	return found
}

// fillAt matches the first two statements of list.
func fillAt(list []ir.Stmt) (f fill, ok bool) {
	if len(list) < 2 {
		return f, false
	}
	start, _ := list[0].(*ir.Assign)
	if f.loop, _ = list[1].(*ir.Loop); start == nil || f.loop == nil || !start.Define || !isZero(start.Value) {
		return f, false
	}
	f.Counter, ok = f.loop.Counter()
	if !ok || f.Var != start.Var || f.Var.T != ir.I64 || f.Cmp != ir.Lt || f.Step != 1 || ir.Leaves(f.Body) {
		return f, false
	}
	values, others := definitions{}, 0
	for _, s := range f.Body {
		if a, ok := s.(*ir.Assign); ok && a.Var.Once {
			values[a.Var] = a.Value
		} else if to := f.target(s, values); to != nil {
			if f.targets = append(f.targets, to); !isZero(s.(*ir.Store).Value) {
				others++
			}
		} else {
			others++
		}
	}
	f.zeros = others == 0 && !slices.ContainsFunc(f.Body, func(s ir.Stmt) bool { a, ok := s.(*ir.Assign); return ok && ir.Loads(a.Value) })
	return f, len(f.targets) > 0
}

// target returns the element of scratch that s stores, with a nameless counter, if that follows from the counter alone.
func (f *fill) target(s ir.Stmt, values definitions) *ir.LocalElem {
	to, _ := written(s).(*ir.Local)
	if to == nil || to.Arena == nil {
		return nil
	}
	nameless := &ir.Index{Axis: -1}
	values[f.Var] = nameless
	index, ok := values.inline(s.(*ir.Store).To.(*ir.LocalElem).Index, func(e ir.Expr) bool {
		v, isVar := e.(*ir.Var)
		return !ir.Loads(e) && (!isVar || v.Once)
	})
	if !ok {
		return nil
	}
	return &ir.LocalElem{Local: to, Index: index}
}

func isZero(e ir.Expr) bool {
	c, ok := e.(*ir.Const)
	return ok && c.Bits == 0
}

// mayFollow reports whether a loop that clears may move past a list.
func (f *fill) mayFollow(list []ir.Stmt) bool {
	changed := ir.Assigned(list)
	changesBound := ir.Contains(f.Bound, func(e ir.Expr) bool { v, ok := e.(*ir.Var); return ok && changed[v] })
	return !changesBound && !ir.Leaves(list) && f.uses(list) == 0
}

// uses counts the loads and stores in list of the arrays that f stores to.
func (f *fill) uses(list []ir.Stmt) (n int) {
	ir.InspectAll(list, func(e ir.Expr) {
		if e, ok := e.(*ir.LocalElem); ok && slices.ContainsFunc(f.targets, func(t *ir.LocalElem) bool { return t.Local == e.Local }) {
			n++
		}
	})
	return n
}

// covers reports whether each trip of f stores what that trip of other does, and f has no other use of those arrays.
func (f *fill) covers(other *fill) bool {
	for i, want := range other.targets {
		same := func(t *ir.LocalElem) bool { return t.Local == want.Local && reflect.DeepEqual(t.Index, want.Index) }
		// A target that is listed twice would let the count below miss a load.
		if !slices.ContainsFunc(f.targets, same) || slices.ContainsFunc(other.targets[:i], same) {
			return false
		}
	}
	return other.uses(f.Body) == len(other.targets)
}
