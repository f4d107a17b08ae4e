// Package diagonal rewrites an ordered stencil so that its vectors lie along the diagonals of
// its box, as abi.Diagonals describes.
package diagonal

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Past maxOffset a stencil's tiles would be mostly halo.
const maxOffset = 4

// Of returns the rewritten kernel and its description, less the loops. It returns nil unless
// the kernel has two axes, and only the elements at fixed offsets tie a point to others in its row.
func Of(k *ir.Kernel) (*ir.Kernel, *abi.Diagonals) {
	if k.Desc.InOrder == nil || k.Desc.Rank != 2 || len(k.Results) > 0 {
		return nil, nil
	}
	lag, ok := lagOf(&k.Desc)
	if !ok {
		return nil, nil
	}
	d := &abi.Diagonals{Lag: lag, Arrays: make([]abi.DiagonalArray, len(k.Arrays))}
	for i, a := range k.Arrays {
		if d.Arrays[i] = layOut(&k.Desc, i, lag); a.Bins || d.Arrays[i].Written && d.Arrays[i].Layout != abi.Skewed {
			return nil, nil
		}
	}
	rewritten := *k
	rewritten.Body = rewriter{d}.stmts(k.Body)
	return &rewritten, d
}

// offsetFrom returns c if a subscript is a loop index plus a small c.
func offsetFrom(e *abi.Expr, axis int) (c int, ok bool) {
	if e.Op == abi.Add && e.Y.Op == abi.Const {
		e, c = e.X, e.Y.N
	}
	return c, e.Op == abi.Index && e.N == axis && max(c, -c) <= maxOffset
}

// offsets returns those of an access to element (y+dy, x+dx).
func offsets(a *abi.Access) (dy, dx int, ok bool) {
	if len(a.Index) != 2 {
		return 0, 0, false
	}
	dy, followsY := offsetFrom(a.Index[0], 0)
	dx, followsX := offsetFrom(a.Index[1], 1)
	return dy, dx, followsY && followsX
}

// lagOf returns the lag that keeps a diagonal's points apart, and reports whether the kernel
// needs one: its points depend on others both in their row and in other rows.
func lagOf(k *abi.Kernel) (lag int, needed bool) {
	inRow, acrossRows := false, false
	for _, write := range k.Accesses {
		for _, other := range k.Accesses {
			if !write.Write || other.Array != write.Array {
				continue
			}
			y0, x0, _ := offsets(&write)
			y1, x1, _ := offsets(&other)
			dy, dx := y1-y0, x1-x0
			if dy < 0 {
				dy, dx = -dy, -dx
			}
			inRow, acrossRows = inRow || dy == 0 && dx != 0, acrossRows || dy > 0
			if dy > 0 {
				lag = max(lag, -dx)
			}
		}
	}
	return lag + 1, inRow && acrossRows
}

// layOut describes an array, which stays as it is unless all its accesses fit another layout.
func layOut(k *abi.Kernel, array, lag int) (d abi.DiagonalArray) {
	size := k.Arrays[array].ElemSize
	skewed, mirrored, used := size == 4 || size == 8, lag == 1, false
	for _, a := range k.Accesses {
		if a.Array != array {
			continue
		}
		dy, dx, stencil := offsets(&a)
		alongRow := false
		if len(a.Index) == 1 {
			dx, alongRow = offsetFrom(a.Index[0], 1)
		}
		at := [2]int{dx + lag*dy, dy}
		if !used {
			d.Lo, d.Hi, used = at, at, true
		}
		for axis := range at {
			d.Lo[axis], d.Hi[axis] = min(d.Lo[axis], at[axis]), max(d.Hi[axis], at[axis])
		}
		skewed, mirrored = skewed && stencil, mirrored && alongRow
		if a.Write {
			skewed = skewed && (!d.Written || d.WrittenAt == at)
			d.Written, d.WrittenAt = true, at
		}
	}
	if used && skewed {
		d.Layout = abi.Skewed
	} else if used && mirrored {
		d.Layout = abi.Mirrored
	}
	return d
}

type rewriter struct{ *abi.Diagonals }

func (r rewriter) lagTimes(y ir.Expr) ir.Expr {
	return ir.Apply(ir.Mul, ir.I64, y, ir.Int(ir.I64, int64(r.Lag)))
}

func (r rewriter) expr(e ir.Expr) ir.Expr {
	if index, ok := e.(*ir.Index); ok {
		t, y := &ir.Index{Axis: 0}, &ir.Index{Axis: 1}
		if index.Axis == 0 {
			return y
		}
		return ir.Apply(ir.Sub, ir.I64, t, r.lagTimes(y))
	}
	e = ir.Rebuild(e, r.expr)
	if elem, ok := e.(*ir.Elem); ok {
		switch at := elem.Index; r.Arrays[elem.Array.ID].Layout {
		case abi.Skewed:
			elem.Index = []ir.Expr{ir.Apply(ir.Add, ir.I64, at[1], r.lagTimes(at[0])), at[0]}
		case abi.Mirrored:
			elem.Index = []ir.Expr{ir.Apply(ir.Sub, ir.I64, ir.Int(ir.I64, 0), at[0])}
		}
	}
	return e
}

func (r rewriter) stmts(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		out = append(out, r.stmt(s))
	}
	return out
}

func (r rewriter) stmt(s ir.Stmt) ir.Stmt {
	switch s := s.(type) {
	case *ir.Assign:
		return &ir.Assign{Var: s.Var, Value: r.expr(s.Value), Define: s.Define}
	case *ir.Store:
		return &ir.Store{To: r.expr(s.To), Value: r.expr(s.Value)}
	case *ir.Bounds:
		return &ir.Bounds{Index: r.expr(s.Index), Len: s.Len, Site: s.Site}
	case *ir.Assert:
		return &ir.Assert{Cond: r.expr(s.Cond), Site: s.Site}
	case *ir.If:
		return &ir.If{Cond: r.expr(s.Cond), Then: r.stmts(s.Then), Else: r.stmts(s.Else)}
	case *ir.Loop:
		return &ir.Loop{Label: s.Label, Body: r.stmts(s.Body)}
	case *ir.Block:
		return &ir.Block{Label: s.Label, Body: r.stmts(s.Body)}
	}
	return s
}
