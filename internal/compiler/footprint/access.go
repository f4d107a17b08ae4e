package footprint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// access stands for all reads, or all writes, of the same bytes.
type access struct {
	array        *ir.Array
	write        bool
	index        []form
	where        string // identifies array and index
	offset, size int
	site         int
	unchecked    bool
	readsBack    bool
}

// check is a Bounds, evaluated inside the given loops.
type check struct {
	index, len form
	loops      []int
}

// record notes the accesses that s itself makes.
func (a *analysis) record(s ir.Stmt) {
	var target ir.Expr
	switch s := s.(type) {
	case *ir.Store:
		target = s.To
	case *ir.Accumulate:
		target = s.To
	}
	reads := ir.Exprs(s)
	if target != nil {
		reads = slices.Concat(ir.Operands(target), reads[1:])
	}
	for _, e := range reads {
		ir.Inspect(e, func(e ir.Expr) {
			if e, ok := e.(*ir.Elem); ok {
				a.touch(e, false)
			}
		})
	}
	if e, ok := target.(*ir.Elem); ok {
		if e.Dyn != nil {
			a.touch(e, false) // the rest of the element must survive
		}
		a.touch(e, true)
	}
}

func (a *analysis) touch(e *ir.Elem, write bool) {
	x := &access{array: e.Array, write: write, where: fmt.Sprint(e.Array.ID), offset: e.Offset, size: e.T.Size(), site: e.Site}
	if e.Dyn != nil {
		x.offset, x.size = 0, e.Array.Size
	}
	for _, i := range e.Index {
		f := a.eval(i)
		x.index, x.where = append(x.index, f), x.where+","+f.key()
	}
	key := fmt.Sprint(x.where, ";", write, x.offset, x.size)
	x.readsBack = !write && x.provable() && a.made[a.byKey[fmt.Sprint(x.where, ";", true, x.offset, x.size)]]
	if a.byKey[key] == nil {
		a.byKey[key] = x
		a.accesses = append(a.accesses, x)
	}
	a.byKey[key].readsBack = a.byKey[key].readsBack && x.readsBack
	a.made[a.byKey[key]] = true
}

func (x *access) provable() bool {
	return !slices.ContainsFunc(x.index, func(f form) bool { return f.class() > affine })
}

func (x *access) loops() (ids []int) {
	for _, f := range x.index {
		ids = append(ids, f.loops()...)
	}
	return ids
}

// dropProved removes each Bounds that cannot fail in a call that the runtime accepts.
func (a *analysis) dropProved() {
	type axis struct {
		array, axis int
		index       string
	}
	proofs := map[axis][]*access{}
	for _, x := range a.accesses {
		for i, f := range x.index {
			if key := (axis{x.array.ID, i, f.key()}); x.unchecked {
				proofs[key] = append(proofs[key], x)
			}
		}
	}
	a.k.Body = ir.Filter(a.k.Body, func(s ir.Stmt) bool {
		b, ok := s.(*ir.Bounds)
		if !ok {
			return true
		}
		c := a.checks[b]
		if b.Implied || c.evident() {
			return false
		}
		n, ok := b.Len.(*ir.Len)
		// The runtime proves nothing about an access in a loop that makes no trip.
		return !ok || !slices.ContainsFunc(proofs[axis{n.Array.ID, n.Axis, c.index.key()}], func(x *access) bool {
			return !slices.ContainsFunc(x.loops(), func(id int) bool { return !slices.Contains(c.loops, id) })
		})
	})
}

// evident reports whether the index is in range in any call.
func (c check) evident() bool {
	if !c.index.isNonNegative() {
		return false
	}
	if v := c.index.only(); v != nil && v.op == abi.Between && v.y.equals(c.len.offset(-1)) {
		return true
	}
	return c.len.isConst() && c.index.span().hi < c.len.c
}

// mergeParts joins accesses to neighbouring fields of one element, and drops
// all but one of those that the runtime could not tell apart.
func (a *analysis) mergeParts() {
	groups := map[string][]*access{}
	var order []string
	for _, x := range a.accesses {
		key := fmt.Sprint(x.array.ID, x.write, x.unchecked)
		for _, f := range x.index {
			key += "," + exprKey(f.expr())
		}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], x)
	}
	a.accesses = nil
	for _, key := range order {
		slices.SortStableFunc(groups[key], func(x, y *access) int { return cmp.Compare(x.offset, y.offset) })
		var run *access
		for _, x := range groups[key] {
			if run != nil && x.offset <= run.offset+run.size {
				run.size = max(run.size, x.offset+x.size-run.offset)
				run.readsBack = run.readsBack && x.readsBack
			} else {
				run = x
				a.accesses = append(a.accesses, x)
			}
		}
	}
}

func exprKey(e *abi.Expr) string {
	if e == nil {
		return ""
	}
	return fmt.Sprintf("(%d %d %d%s%s)", e.Op, e.N, e.M, exprKey(e.X), exprKey(e.Y))
}

func (x *access) describe() abi.Access {
	out := abi.Access{Array: x.array.ID, Write: x.write, Site: x.site, Unchecked: x.unchecked, ReadsBack: x.readsBack}
	if x.size < x.array.Size {
		out.Offset, out.Size = x.offset, x.size
	}
	for _, f := range x.index {
		out.Index = append(out.Index, f.expr())
	}
	return out
}
