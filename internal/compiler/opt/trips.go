package opt

import (
	"reflect"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Trips is an inner loop whose trips are independent, given that no array that it writes
// overlaps another.
type Trips struct {
	ir.Counter
	// Kernel has one axis, and its point is the trip in which the counter has that index.
	Kernel *ir.Kernel
	// Scalars has what the loop uses of the point round it: one for each word of Kernel's scalar block.
	Scalars []ir.Expr
}

// IndependentTrips returns l as a kernel. That needs an innermost loop that counts up by one, sets
// no variable but its own, and touches each array that it writes at one place, which moves.
func IndependentTrips(k *ir.Kernel, l *ir.Loop) *Trips {
	t := newTrip(l, nil)
	if t == nil || t.Cmp != ir.Lt || t.Step != 1 || ir.Leaves(t.Body) || len(outerAssigned(t.Body)) > 0 || !t.keepsApart() {
		return nil
	}
	trips := &Trips{Counter: t.Counter}
	var move func(ir.Expr) ir.Expr
	move = func(e ir.Expr) ir.Expr {
		switch e := e.(type) {
		case *ir.Var:
			if e == t.Var {
				return &ir.Index{}
			} else if !t.changed[e] {
				return trips.scalar(e)
			}
		case *ir.Index, *ir.Param:
			return trips.scalar(e)
		}
		return ir.Rebuild(e, move)
	}
	trips.Kernel = &ir.Kernel{Arrays: k.Arrays, Vars: k.Vars, Body: rewrite(t.Body, move)}
	trips.Kernel.Desc = abi.Kernel{Name: k.Desc.Name, Rank: 1, Arrays: k.Desc.Arrays, ScalarBytes: 8 * len(trips.Scalars)}
	return trips
}

// scalar returns the parameter that stands for a value.
func (t *Trips) scalar(e ir.Expr) *ir.Param {
	at := slices.IndexFunc(t.Scalars, func(known ir.Expr) bool { return reflect.DeepEqual(known, e) })
	if at < 0 {
		at, t.Scalars = len(t.Scalars), append(t.Scalars, e)
	}
	return &ir.Param{T: e.Type(), Offset: 8 * at}
}

// keepsApart reports whether the loop writes to arrays, and no two trips can meet in one. It
// must use no other memory.
func (t *trip) keepsApart() bool {
	ok, written := true, map[*ir.Array]place{}
	ir.Walk(t.Body, func(s ir.Stmt) {
		if e := storedElem(s); e != nil {
			p := t.locate(e, 0)
			ok, written[e.Array] = ok && !p.mayOverlap(t.locate(e, 1)), p
		}
	})
	ir.InspectAll(t.Body, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.LocalElem, *ir.TableElem:
			ok = false
		case *ir.Elem:
			p, isWritten := written[e.Array]
			ok = ok && !e.Array.Bins && (!isWritten || p.same(t.locate(e, 0)))
		}
	})
	return ok && len(written) > 0
}
