package lower

import (
	"go/types"
	"reflect"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// maxResultNumbers bounds the numbers in one result. Each has a running total in every lane and thread.
const maxResultNumbers = 256

// indicesOffset is that of the field At in a hybrid.Extremum of any number.
const indicesOffset = 8

// numberingType has the layout of the abi.Numberings of a kernel with so many axes.
func numberingType(rank int) types.Type {
	return types.NewArray(types.NewArray(types.Typ[types.Int], 2), int64(max(rank, 3)))
}

// locates reports whether a kernel has an argmin or argmax.
func locates(src *load.Kernel) bool {
	return slices.ContainsFunc(src.Reduce, func(r load.Reduction) bool { return r.Locates })
}

// reductions describes the kernel's results: one for each number that it returns, and one for each position.
func (l *lowerer) reductions() {
	results := l.fn.sig.Results()
	switch {
	case results.Len() > 0 && len(l.src.Reduce) == 0:
		l.fail(l.src.Func.Pos(), "%s returns a value, so its directive must say how to combine them: add reduce=sum, min, max, argmin or argmax, one for each result", l.src.Name)
	case results.Len() != len(l.src.Reduce):
		l.fail(l.src.Func.Pos(), "reduce= lists %d and %s returns %d; give one reduction for each result", len(l.src.Reduce), l.src.Name, results.Len())
	}
	var list []abi.Result
	for i, how := range l.src.Reduce {
		for n, p := range l.numbersOf(results.At(i), how) {
			offset, _ := p.offset()
			list = append(list, abi.Result{Op: how.Op, Kind: kindOf(p.typ), Offset: offset, Continues: n > 0})
		}
		if how.Locates {
			list = append(list, abi.Result{Op: abi.Position, Kind: reflect.Int64, Offset: indicesOffset, Continues: true})
		}
	}
	l.k.Desc.Results = list
}

// numbersOf returns the parts of a result, or fails if it cannot be reduced in this way.
func (l *lowerer) numbersOf(r *types.Var, how load.Reduction) []place {
	l.pos = r.Pos()
	t := l.subst(r.Type())
	l.checkType(t)
	parts, name := appendScalars(nil, place{typ: t}), l.typeName(t)
	switch {
	case slices.ContainsFunc(parts, func(p place) bool { return scalarType(p.typ) == ir.Bool }):
		l.fail(l.pos, "only numbers reduce, and arrays and structs of them, not %s; use 0 or 1 for a bool", name)
	case how.Op != abi.Sum && holdsComplex(t):
		l.fail(l.pos, "complex numbers have no order, so %s can only be summed; return a magnitude, or each part", name)
	case how.Locates && scalarType(t) == ir.Invalid:
		l.fail(l.pos, "argmin and argmax take one number, not %s; return each number as a result of its own", name)
	case len(parts) == 0:
		l.fail(l.pos, "%s holds no number to reduce; remove the result", name)
	case len(parts) > maxResultNumbers:
		l.fail(l.pos, "%s holds over %d numbers, which is the most for a result; add to a slice with accumulate=", name, maxResultNumbers)
	}
	return parts
}

// appendScalars appends the scalars of p that are not in blank fields. It stops once they are too many.
func appendScalars(list []place, p place) []place {
	if sizeOf(p.typ) == 0 {
		return list
	}
	switch u := p.typ.Underlying().(type) {
	case *types.Struct:
		for i := range u.NumFields() {
			if u.Field(i).Name() != "_" {
				list = appendScalars(list, p.field(i))
			}
		}
	case *types.Array:
		for i := 0; i < int(u.Len()) && len(list) <= maxResultNumbers; i++ {
			list = appendScalars(list, p.at(integer(i)))
		}
	default:
		if isComplex(u) {
			return append(list, p.field(0), p.field(1))
		}
		list = append(list, p)
	}
	return list
}

// defineResults gives each of the described results its variable, from what the Go function returns.
func (l *lowerer) defineResults(returned []value) {
	if len(l.k.Desc.Results) == 0 { // there are none, or they had an error
		return
	}
	add := func(name string, e ir.Expr) { l.k.Results = append(l.k.Results, l.define(name, e)) }
	for i, v := range returned {
		switch v := v.(type) {
		case ir.Expr:
			add("result", v)
		case place:
			for _, p := range appendScalars(nil, v) {
				add("result", l.cell(p))
			}
		}
		if l.src.Reduce[i].Locates {
			add("position", l.position())
		}
	}
}

// position returns that of the point in loop order, as abi.Numbering defines it.
func (l *lowerer) position() ir.Expr {
	word := func(n int) ir.Expr { return &ir.Param{T: ir.I64, Offset: l.k.Desc.NumberingAt + 8*n} }
	var sum ir.Expr = integer(0)
	for axis := range l.k.Desc.Rank {
		first, step := word(2*axis), word(2*axis+1)
		sum = binary(ir.Add, sum, binary(ir.Mul, binary(ir.Sub, &ir.Index{Axis: axis}, first), step))
	}
	return sum
}
