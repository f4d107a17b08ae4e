package opt

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// InnerAxis returns a kernel of one rank less, whose point is a loop over one axis of k, which
// has no loop. It has one more array, of two ints, between which the loop counts upward.
func InnerAxis(k *ir.Kernel, axis int) *ir.Kernel {
	out := *k
	bounds := &ir.Array{ID: len(k.Arrays), Rank: 1, Size: 8, Align: 8, Type: ir.I64}
	out.Desc.Rank, out.Arrays, out.Vars = k.Desc.Rank-1, append(slices.Clip(k.Arrays), bounds), slices.Clip(k.Vars)
	read := func(name string, at int64, once bool) *ir.Assign {
		v := &ir.Var{ID: len(out.Vars), Name: name, T: ir.I64, Once: once}
		out.Vars = append(out.Vars, v)
		return &ir.Assign{Var: v, Value: &ir.Elem{T: ir.I64, Array: bounds, Index: []ir.Expr{ir.Int(ir.I64, at)}}, Define: true}
	}
	index, end := read("index", 0, false), read("end", 1, true)

	var move func(ir.Expr) ir.Expr
	move = func(e ir.Expr) ir.Expr {
		switch i, ok := e.(*ir.Index); {
		case ok && i.Axis == axis:
			return index.Var
		case ok && i.Axis > axis:
			return &ir.Index{Axis: i.Axis - 1}
		}
		return ir.Rebuild(e, move)
	}
	loop := &ir.Loop{Label: &ir.Label{}}
	ir.Walk(k.Body, func(s ir.Stmt) {
		if b, ok := s.(*ir.Block); ok {
			loop.Label.ID = max(loop.Label.ID, b.Label.ID+1)
		}
	})
	test := &ir.If{Cond: ir.Apply(ir.Not, ir.Bool, ir.Apply(ir.Lt, ir.Bool, index.Var, end.Var)), Then: []ir.Stmt{&ir.Break{Label: loop.Label}}}
	next := &ir.Assign{Var: index.Var, Value: ir.Apply(ir.Add, ir.I64, index.Var, ir.Int(ir.I64, 1))}
	loop.Body = slices.Concat([]ir.Stmt{test}, rewrite(k.Body, move), []ir.Stmt{next})
	out.Body = []ir.Stmt{index, end, loop}
	return &out
}

// HasTotal reports whether Carry finds a total in the loop that InnerAxis makes.
func HasTotal(k *ir.Kernel, axis int) bool {
	_, ways := Carry(InnerAxis(k, axis))
	return ways&ByTotal != 0
}
