package cgen

import (
	"fmt"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// locating returns a kernel that finds the least and the greatest elements of arrays of the
// given types, in turn. Positions run by the given steps.
func locating(rowStep, step int, types ...ir.Type) *ir.Kernel {
	g := &generator{k: &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("locating ", types[0]), Rank: 2}}}
	k, y := g.k, &ir.Index{}
	position := op(ir.Add, op(ir.Add, op(ir.Mul, y, i64(rowStep)), op(ir.Mul, g.x(), i64(step))), i64(1<<50))
	for i, t := range types {
		a := g.array(t, 2)
		at := func(y ir.Expr) ir.Expr { return &ir.Elem{T: t, Array: a, Index: []ir.Expr{y, g.x()}} }
		value := at(y)
		if i == 0 { // rows share a load, so that they are blocked
			value = op(ir.Min, value, at(op(ir.Add, y, i64(1))))
		}
		k.Results = append(k.Results, g.define(value, true), g.define(position, true))
		k.Desc.Results = append(k.Desc.Results,
			abi.Result{Op: []abi.Reduction{abi.Min, abi.Max}[i%2], Kind: t.Kind()}, abi.Result{Op: abi.Position, Kind: ir.I64.Kind()})
	}
	k.Body = g.list
	return k
}

// located is one point's value and position.
type located struct{ value, position *ir.Const }

type positions []located

// first returns the least position whose value is the given one.
func (ps positions) first(value *ir.Const) *ir.Const {
	least := int64(abi.NoPosition)
	for _, p := range ps {
		if sameBits(p.value, value) {
			least = min(least, p.position.Int())
		}
	}
	return ir.Int(ir.I64, least)
}
