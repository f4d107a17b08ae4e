package cgen

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// generator makes random kernels that obey the IR's rules, and inputs for them.
// Each point writes only its own elements.
type generator struct {
	*rand.Rand
	k       *ir.Kernel
	types   []ir.Type // those that this kernel uses
	inputs  []*ir.Array
	outputs []func() *ir.Elem
	bins    *ir.Array
	list    []ir.Stmt
	vars    []*ir.Var // in scope
	frozen  map[*ir.Var]bool
	labels  []*ir.Label
	nlabels int
}

const (
	rowLen     = 100 // points along the last axis
	structSize = 24
)

func pick[T any](g *generator, xs ...T) T { return xs[g.IntN(len(xs))] }
func i64(v int) *ir.Const                 { return ir.Int(ir.I64, int64(v)) }

func op(o ir.Op, args ...ir.Expr) ir.Expr {
	t := args[len(args)-1].Type()
	if o.IsComparison() {
		t = ir.Bool
	} else if o == ir.Shl || o == ir.Shr {
		t = args[0].Type()
	}
	return &ir.Call{Op: o, T: t, Args: args}
}

func convert(t ir.Type, x ir.Expr) ir.Expr { return ir.Apply(ir.Convert, t, x) }

func (g *generator) constant(t ir.Type) *ir.Const {
	switch {
	case t == ir.Bool:
		return ir.Truth(g.IntN(2) == 0)
	case t.IsFloat() && g.IntN(8) == 0:
		return ir.Float(t, pick(g, 0, math.Copysign(0, -1), inf, -inf, math.NaN(), 0x1p31, -0x1p31, 0x1p63, 0x1p64, 1e-42, 2.5, 255.5))
	case t.IsFloat():
		return ir.Float(t, g.NormFloat64()*pick(g, 1, 1, 100, 1e10))
	}
	low, high := limits(t)
	return ir.Int(t, pick(g, g.Int64N(7)-3, g.Int64N(70), g.Int64N(70), int64(g.Uint64()), low.Int()+g.Int64N(3), high.Int()-g.Int64N(40)))
}

func (g *generator) array(t ir.Type, rank int) *ir.Array {
	a := &ir.Array{ID: len(g.k.Arrays), Rank: rank, Size: t.Size(), Align: t.Size(), Type: t}
	if t == ir.Invalid {
		a.Size, a.Align = structSize, 8
	}
	g.k.Arrays = append(g.k.Arrays, a)
	return a
}

func (g *generator) emit(s ir.Stmt) { g.list = append(g.list, s) }
func (g *generator) x() ir.Expr     { return &ir.Index{Axis: g.k.Desc.Rank - 1} }

func (g *generator) site() int {
	g.k.Desc.Sites = append(g.k.Desc.Sites, abi.Site{})
	return len(g.k.Desc.Sites) - 1
}

func (g *generator) define(value ir.Expr, once bool) *ir.Var {
	v := &ir.Var{ID: len(g.k.Vars), T: value.Type(), Once: once}
	g.k.Vars, g.vars = append(g.k.Vars, v), append(g.vars, v)
	g.emit(&ir.Assign{Var: v, Value: value, Define: true})
	return v
}

// nested returns the statements that build emits, in a scope of their own.
func (g *generator) nested(build func()) []ir.Stmt {
	list, vars := g.list, g.vars
	g.list, g.vars = nil, slices.Clone(vars)
	build()
	list, g.list, g.vars = g.list, list, vars
	return list
}

// small returns an int that is mostly linear in the loop indices.
func (g *generator) small(depth int) ir.Expr {
	if depth > 0 {
		x := g.small(depth - 1)
		switch g.IntN(9) {
		case 0, 1, 2:
			return op(pick(g, ir.Add, ir.Add, ir.Sub), x, g.small(0))
		case 3:
			return op(ir.Mul, x, pick[ir.Expr](g, i64(2), i64(3), i64(-1), i64(11), &ir.Param{T: ir.I64, Offset: 0}))
		case 4:
			return op(pick(g, ir.Div, ir.Rem, ir.And), x, i64(pick(g, 2, 3, 31, 37, 63)))
		case 5:
			return op(pick(g, ir.Min, ir.Max), x, g.small(0))
		}
		return op(ir.Add, g.x(), i64(g.IntN(5)-2))
	}
	for _, v := range g.vars {
		if v.T == ir.I64 && g.frozen[v] && g.IntN(2) == 0 {
			return v
		}
	}
	return pick[ir.Expr](g, i64(g.IntN(5)-2), i64(g.IntN(rowLen)), &ir.Index{Axis: g.IntN(g.k.Desc.Rank)}, &ir.Param{T: ir.I64, Offset: 0})
}

// subscript returns a checked index below n, which is nearly always in range.
func (g *generator) subscript(n ir.Expr, last bool) ir.Expr {
	i := g.small(pick(g, 1, 1, 2))
	if !last && g.IntN(6) > 0 {
		i = g.small(0)
	} else if g.IntN(8) == 0 {
		i = g.expr(ir.I64, 1)
	}
	top := op(ir.Sub, n, i64(1))
	switch g.IntN(24) / 4 {
	case 0, 1:
		i = op(ir.Min, op(ir.Max, i, i64(0)), top)
	case 2:
		i = op(ir.Rem, op(ir.Add, op(ir.Rem, i, n), n), n)
	case 3:
		i = convert(ir.I64, op(ir.Rem, convert(ir.U64, i), convert(ir.U64, n)))
	default:
		v := g.define(i, false)
		g.frozen[v] = true
		g.emit(&ir.If{Cond: op(ir.Lt, v, i64(0)), Then: []ir.Stmt{&ir.Assign{Var: v, Value: i64(0)}}})
		g.emit(&ir.If{Cond: op(pick(g, ir.Ge, ir.Ge, ir.Ge, ir.Ge, ir.Gt), v, n), Then: []ir.Stmt{&ir.Assign{Var: v, Value: top}}})
		g.vars, i = g.vars[:len(g.vars)-1], v
	}
	g.emit(&ir.Bounds{Index: i, Len: n, Site: g.site()})
	return i
}

func (g *generator) element(a *ir.Array) *ir.Elem {
	e := &ir.Elem{T: a.Type, Array: a}
	for axis := range a.Rank {
		e.Index = append(e.Index, g.subscript(&ir.Len{Array: a, Axis: axis}, axis == a.Rank-1))
	}
	if a.Type == ir.Invalid {
		if e.T = pick(g, ir.I32, ir.U8, ir.I16); g.IntN(3) == 0 {
			e.Dyn = op(ir.Mul, g.subscript(i64(3), true), i64(e.T.Size()))
		}
		e.Offset = 4 * g.IntN(3)
	}
	return e
}

// read returns a value from memory, of any type.
func (g *generator) read() ir.Expr {
	switch a := pick(g, g.inputs...); g.IntN(10) {
	case 0:
		t := pick(g, g.k.Tables...)
		return &ir.TableElem{Table: t, Index: g.subscript(i64(len(t.Elems)), true)}
	case 1:
		if len(g.k.Locals) > 0 {
			return &ir.LocalElem{Local: g.k.Locals[0], Index: g.subscript(i64(g.k.Locals[0].Len), g.IntN(2) == 0)}
		}
	case 2, 3, 4:
		return g.element(a)
	case 5:
		if e := pick(g, g.outputs...)(); e.Array.Type != ir.Invalid {
			return e
		}
	}
	// A guarded neighbour, as in a stencil.
	a := g.inputs[0]
	e := &ir.Elem{T: a.Type, Array: a}
	for axis := range a.Rank {
		e.Index = append(e.Index, op(ir.Add, &ir.Index{Axis: axis}, i64(g.IntN(3))))
	}
	if g.IntN(3) > 0 {
		return e
	}
	i := pick(g, op(ir.Sub, g.x(), i64(3)), op(ir.Div, op(ir.Sub, g.x(), i64(1)), i64(2)), op(ir.Mul, g.x(), i64(2)), g.small(2))
	e.Index[a.Rank-1] = i
	v, n := g.define(g.constant(a.Type), false), &ir.Len{Array: a, Axis: a.Rank - 1}
	g.emit(&ir.If{
		Cond: op(ir.And, op(ir.Ge, i, i64(0)), op(ir.Lt, i, n)),
		Then: []ir.Stmt{&ir.Bounds{Index: i, Len: n, Site: g.site()}, &ir.Assign{Var: v, Value: e}},
	})
	return v
}

func (g *generator) cast(t ir.Type, x ir.Expr) ir.Expr {
	switch from := x.Type(); {
	case from == t:
		return x
	case t == ir.Bool:
		return op(ir.Gt, x, g.constant(from))
	case from == ir.Bool:
		return op(ir.Select, x, g.constant(t), g.constant(t))
	}
	return convert(t, x)
}

func (g *generator) expr(t ir.Type, depth int) ir.Expr {
	if depth == 0 || g.IntN(8) == 0 {
		switch g.IntN(8) {
		case 0:
			return g.constant(t)
		case 1:
			return g.cast(t, &ir.Param{T: pick(g, ir.I32, ir.U8, ir.I16, ir.I64), Offset: 8})
		case 2:
			return g.cast(t, op(ir.Add, g.x(), pick(g, g.small(0), g.small(0), ir.Expr(g.constant(ir.I64)))))
		case 3, 4, 5:
			if len(g.vars) > 0 {
				return g.cast(t, pick(g, g.vars...))
			}
		}
		return g.cast(t, g.read())
	}
	sub := func(t ir.Type) ir.Expr { return g.expr(t, depth-1) }
	compare := pick(g, ir.Eq, ir.Ne, ir.Lt, ir.Le, ir.Gt, ir.Ge)
	switch other, n := pick(g, g.types...), g.IntN(12); {
	case t == ir.Bool && n < 2:
		return op(compare, g.small(2), g.small(1))
	case t == ir.Bool && n < 3:
		return op(compare, g.cast(pick(g, ir.I64), op(ir.Add, g.x(), g.constant(ir.I64))), g.constant(ir.I64))
	case t == ir.Bool && n < 9:
		return op(compare, sub(other), sub(other))
	case t == ir.Bool:
		return op(pick(g, ir.And, ir.Or, ir.Eq, ir.Ne), op(ir.Not, sub(t)), sub(t))
	case n < 2:
		return convert(t, sub(other))
	case n < 3:
		return op(ir.Select, sub(ir.Bool), sub(t), sub(t))
	case n < 7:
		return op(pick(g, ir.Add, ir.Sub, ir.Mul, ir.Min, ir.Max), sub(t), sub(t))
	case t == ir.F64 && n < 8:
		return op(ir.FMA, sub(t), sub(t), sub(t))
	case t.IsFloat() && n < 9:
		return op(ir.Div, sub(t), sub(t))
	case t.IsFloat():
		return op(pick(g, ir.Neg, ir.Abs, ir.Sqrt, ir.Floor, ir.Ceil, ir.Trunc, ir.RoundToEven), sub(t))
	case n < 8:
		return op(pick(g, ir.And, ir.Or, ir.Xor), op(pick(g, ir.Not, ir.Neg), sub(t)), sub(t))
	case n < 9:
		count := pick(g, ir.Expr(ir.Int(ir.U64, int64(g.IntN(t.Bits())))), op(ir.And, sub(other.Unsigned()), ir.Int(other.Unsigned(), 71)))
		return op(pick(g, ir.Shl, ir.Shr), sub(t), count)
	case n < 10:
		y := pick(g, ir.Expr(g.constant(t)), sub(t))
		return op(pick(g, ir.Div, ir.Rem), sub(t), ir.Apply(ir.Select, t, ir.Apply(ir.Eq, ir.Bool, y, ir.Int(t, 0)), ir.Int(t, -1), y))
	case t == ir.U64 && n < 11:
		return op(pick(g, ir.OnesCount, ir.LeadingZeros, ir.TrailingZeros), op(ir.MulHigh, sub(t), sub(t)))
	}
	product := op(ir.Mul, convert(ir.U64, sub(ir.U32)), convert(ir.U64, sub(ir.U32))) // as in Philox
	return convert(t, op(ir.Xor, convert(ir.U32, op(ir.Shr, product, ir.Int(ir.U64, 32))), convert(ir.U32, product)))
}

func (g *generator) labelled(build func(*ir.Label)) (*ir.Label, []ir.Stmt) {
	g.nlabels++
	l := &ir.Label{ID: g.nlabels}
	g.labels = append(g.labels, l)
	defer func() { g.labels = g.labels[:len(g.labels)-1] }()
	return l, g.nested(func() { build(l) })
}

func (g *generator) store() {
	e := pick(g, g.outputs...)()
	g.emit(&ir.Store{To: e, Value: g.expr(e.T, 2)})
}

func (g *generator) stmts(n, depth int) {
	for range n {
		switch kind := g.IntN(7 + 5*min(depth, 1)); {
		case kind < 1:
			g.define(g.expr(pick(g, g.types...), 2), g.IntN(2) == 0)
		case kind < 4:
			if v := pick(g, g.vars...); !v.Once && !g.frozen[v] {
				g.emit(&ir.Assign{Var: v, Value: g.expr(v.T, 2)})
			}
		case kind < 5:
			g.store()
		case kind < 6 && len(g.k.Locals) > 0:
			l := g.k.Locals[0]
			g.emit(&ir.Store{To: &ir.LocalElem{Local: l, Index: g.subscript(i64(l.Len), g.IntN(2) == 0)}, Value: g.expr(l.T, 1)})
		case kind < 6 && g.bins != nil:
			g.emit(&ir.Accumulate{To: g.element(g.bins), Op: g.bins.Fields[0].Op, Value: g.expr(g.bins.Type, 1)})
		case kind < 7 && len(g.labels) > 0:
			g.emit(&ir.If{Cond: g.expr(ir.Bool, 1), Then: append(g.nested(func() { g.stmts(g.IntN(2), 0) }), &ir.Break{Label: pick(g, g.labels...)})})
		case kind < 7:
		case kind < 9:
			arm := func() []ir.Stmt { return g.nested(func() { g.stmts(g.IntN(3), depth-1) }) }
			g.emit(&ir.If{Cond: g.expr(ir.Bool, 2), Then: arm(), Else: arm()})
		case kind < 10:
			l, body := g.labelled(func(*ir.Label) { g.stmts(3, depth-1) })
			g.emit(&ir.Block{Label: l, Body: body})
		default:
			i := g.define(pick(g, ir.Expr(i64(-1)), g.small(1)), false)
			g.frozen[i] = true
			end := g.define(op(ir.Add, i, pick(g, ir.Expr(i64(3)), op(ir.And, g.expr(ir.I64, 0), i64(3)))), true)
			l, body := g.labelled(func(l *ir.Label) {
				g.emit(&ir.If{Cond: op(ir.Not, op(ir.Lt, i, end)), Then: []ir.Stmt{&ir.Break{Label: l}}})
				g.stmts(3, depth-1)
				g.emit(&ir.Assign{Var: i, Value: op(ir.Add, i, i64(1))})
			})
			g.emit(&ir.Loop{Label: l, Body: body})
		}
	}
}

func (g *generator) output() func() *ir.Elem {
	rank := g.k.Desc.Rank
	e := ir.Elem{Array: g.array(pick(g, slices.Concat(g.types, []ir.Type{ir.Bool, ir.Invalid})...), rank)}
	for axis := range rank {
		e.Index = append(e.Index, &ir.Index{Axis: axis})
	}
	if e.T = e.Array.Type; e.T == ir.Invalid {
		e.T, e.Offset = pick(g, ir.I32, ir.U16), 4*g.IntN(6)
	}
	switch g.IntN(8) {
	case 0:
		e.Index[rank-1] = op(ir.Add, op(ir.Mul, g.x(), i64(pick(g, 2, 3))), i64(1))
	case 1:
		e.Index[rank-1] = op(ir.Sub, i64(rowLen), g.x())
	case 2:
		e.Index[rank-1] = op(ir.Rem, op(ir.Add, g.x(), i64(3*rowLen-20)), &ir.Len{Array: e.Array, Axis: rank - 1})
	}
	return func() *ir.Elem { return &e }
}

func randomKernel(seed uint64) *ir.Kernel {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), frozen: map[*ir.Var]bool{}}
	k := &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("seed", seed), Rank: 1 + g.IntN(3), ScalarBytes: 32}}
	g.k = k
	all := []ir.Type{ir.F32, ir.F32, ir.I32, ir.U32, ir.I8, ir.U8, ir.I16, ir.U16, ir.F64, ir.F64, ir.I64, ir.U64}[:pick(g, 8, 12)]
	g.types = []ir.Type{pick(g, all...), pick(g, all...), pick(g, all...)}
	g.inputs = []*ir.Array{g.array(g.types[0], k.Desc.Rank), g.array(pick(g, g.types[1], ir.Bool, ir.Invalid), 1+g.IntN(2))}
	g.outputs = []func() *ir.Elem{g.output(), g.output()}
	k.Tables = []*ir.Table{{T: g.types[1]}, {ID: 1, T: ir.I32}}
	for range pick(g, 3, 20, 50, 90) {
		k.Tables[0].Elems = append(k.Tables[0].Elems, g.constant(g.types[1]))
	}
	for _, offset := range pick(g, []int{16, 20, 24}, []int{8, 16, 24}, []int{16, 28, 20}) {
		k.Tables[1].Elems = append(k.Tables[1].Elems, &ir.Param{T: ir.I32, Offset: offset})
	}
	switch g.IntN(6) {
	case 0:
		k.Locals = []*ir.Local{{T: pick(g, g.types[2], ir.Bool), Len: 3}}
		for i := range 3 {
			g.emit(&ir.Store{To: &ir.LocalElem{Local: k.Locals[0], Index: i64(i)}, Value: g.constant(k.Locals[0].T)})
		}
	case 1:
		g.bins = g.array(g.types[2], 1)
		op := abi.BinOp(max(g.IntN(4)-1, 0)) // a sum, a minimum or a maximum
		g.bins.Bins, g.bins.Fields = true, []abi.Field{{Count: 1, Kind: g.bins.Type.Kind(), Op: op}}
	}
	for _, t := range g.types {
		g.define(g.expr(t, g.IntN(2)), false)
	}
	g.stmts(pick(g, 0, 2, 4), 2)
	g.store()
	for _, v := range g.vars[len(g.vars)-g.IntN(3):] {
		if v.T != ir.Bool {
			k.Results = append(k.Results, v)
			k.Desc.Results = append(k.Desc.Results, abi.Result{Op: pick(g, abi.Sum, abi.Sum, abi.Min, abi.Max), Kind: v.T.Kind()})
		}
	}
	k.Body = g.list
	return k
}
