package cgen

import (
	"fmt"
	"math/rand/v2"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// randomStencil returns a kernel that applies one formula at several offsets, as
// flux schemes do, or a red-black sweep that reads only the other colour.
func randomStencil(seed uint64) *ir.Kernel {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	rank := 1 + g.IntN(3)
	k := &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("stencil", seed), Rank: rank, ScalarBytes: 32}}
	g.k = k
	t, inPlace := pick(g, ir.F64, ir.F32, ir.F32, ir.I32, ir.U8), g.IntN(4) == 0
	in := g.array(t, rank)
	out, step := in, 2
	if !inPlace {
		out, step = g.array(pick(g, t, ir.F64), rank), 1
	}
	at := func(a *ir.Array, dy, dx int) *ir.Elem {
		e := &ir.Elem{T: a.Type, Array: a}
		for axis := range rank {
			e.Index = append(e.Index, op(ir.Add, &ir.Index{Axis: axis}, i64([]int{dx, dy, 0}[rank-1-axis])))
		}
		return e
	}
	var formula func(depth int) func(dy, dx int) ir.Expr
	formula = func(depth int) func(dy, dx int) ir.Expr {
		if depth == 0 {
			reach := step * pick(g, 0, 0, 1, 1, 2, g.IntN(20))
			return func(dy, dx int) ir.Expr { return at(in, dy, dx+reach) }
		}
		x, y, o := formula(depth-1), formula(g.IntN(depth)), pick(g, ir.Add, ir.Add, ir.Sub, ir.Mul, ir.Max, ir.Select)
		return func(dy, dx int) ir.Expr {
			if o != ir.Select {
				return op(o, x(dy, dx), y(dy, dx))
			}
			p, q := g.define(x(dy, dx), true), g.define(y(dy, dx), true)
			v := g.define(p, false)
			root := convert(t, op(ir.Sqrt, op(ir.Sqrt, op(ir.Abs, convert(ir.F32, q)))))
			g.emit(&ir.If{Cond: op(ir.Lt, p, q), Then: []ir.Stmt{&ir.Assign{Var: v, Value: root}}})
			return v
		}
	}
	f := formula(g.IntN(4))
	sum := f(0, 0)
	for range 1 + g.IntN(4) {
		sum = op(ir.Sub, f(step*g.IntN(3/step), step*g.IntN(4)), sum)
	}
	v := g.define(convert(out.Type, sum), true)
	g.emit(&ir.Store{To: at(out, 0, 1), Value: v})
	if g.IntN(2) == 0 {
		k.Results, k.Desc.Results = []*ir.Var{v}, []abi.Result{{Op: pick(g, abi.Sum, abi.Min, abi.Max), Kind: v.T.Kind()}}
	}
	k.Body = g.list
	return k
}
