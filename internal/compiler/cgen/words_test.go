package cgen

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/opt"
)

// wordKernel stores one value that build makes from a slice of bytes and a slice of structs.
func wordKernel(name string, build func(g *generator, text, structs *ir.Array) ir.Expr) *ir.Kernel {
	g := &generator{k: &ir.Kernel{Desc: abi.Kernel{Name: name, Rank: 1, ScalarBytes: 32}}}
	value := build(g, g.array(ir.U8, 1), g.array(ir.Invalid, 1))
	g.emit(&ir.Store{To: &ir.Elem{T: value.Type(), Array: g.array(value.Type(), 1), Index: []ir.Expr{g.x()}}, Value: value})
	g.k.Body = g.list
	return g.k
}

// assembled returns the word of type t whose nth part from the low end is part(n). Each step is a variable.
func assembled(g *generator, t ir.Type, parts int, part func(n int) ir.Expr) ir.Expr {
	word := convert(t, part(0))
	for n := 1; n < parts; n++ {
		sofar, next := g.define(word, true), part(n)
		word = op(ir.Or, sofar, op(ir.Shl, convert(t, next), ir.Int(ir.U64, int64(n*next.Type().Bits()))))
	}
	return word
}

func TestAdjacentBytesAreReadAsWords(t *testing.T) {
	byteAt := func(a *ir.Array, i ir.Expr, n int) *ir.Elem {
		return &ir.Elem{T: ir.U8, Array: a, Index: []ir.Expr{op(ir.Add, i, i64(n))}}
	}
	field := func(g *generator, a *ir.Array, t ir.Type, offset int) *ir.Elem {
		return &ir.Elem{T: t, Array: a, Index: []ir.Expr{g.x()}, Offset: offset}
	}
	var ks []*ir.Kernel
	add := func(name string, words int, build func(g *generator, text, structs *ir.Array) ir.Expr) {
		k, found := wordKernel(name, build), map[ir.Expr]bool{}
		ir.InspectAll(opt.JoinWords(k).Body, func(e ir.Expr) {
			if elem, ok := e.(*ir.Elem); ok && elem.Joined {
				found[e] = true
			}
		})
		assert.Len(t, found, words, name)
		ks = append(ks, k)
	}
	add("little-endian", 1, func(g *generator, text, _ *ir.Array) ir.Expr {
		at := g.define(op(ir.Mul, g.x(), i64(12)), true)
		return assembled(g, ir.U64, 8, func(n int) ir.Expr { return byteAt(text, at, 1+n) })
	})
	add("big-endian", 1, func(g *generator, _, structs *ir.Array) ir.Expr {
		return assembled(g, ir.I64, 4, func(n int) ir.Expr { return field(g, structs, ir.U16, 14-2*n) })
	})
	add("compared", 2, func(g *generator, _, structs *ir.Array) ir.Expr {
		var same ir.Expr = ir.Truth(true)
		for n := range 13 {
			same = g.define(op(ir.And, same, op(ir.Eq, field(g, structs, ir.U8, 3+n), &ir.Param{T: ir.U8, Offset: 1 + n})), true)
		}
		return same
	})
	add("whole vectors as it is", 0, func(g *generator, text, _ *ir.Array) ir.Expr {
		return assembled(g, ir.U32, 4, func(n int) ir.Expr { return byteAt(text, g.x(), n) })
	})
	add("subscript changes", 0, func(g *generator, text, _ *ir.Array) ir.Expr {
		at := g.define(op(ir.Mul, g.x(), i64(4)), false)
		var places []ir.Expr
		for n := range 4 {
			places = append(places, g.define(op(ir.Add, at, i64(n)), true))
			g.emit(&ir.Assign{Var: at, Value: op(ir.Add, at, i64(1))})
		}
		return assembled(g, ir.U32, 4, func(n int) ir.Expr { return byteAt(text, places[n], 0) })
	})
	add("a store comes between", 0, func(g *generator, _, structs *ir.Array) ir.Expr {
		return assembled(g, ir.U32, 4, func(n int) ir.Expr {
			g.emit(&ir.Store{To: field(g, structs, ir.U8, 0), Value: ir.Int(ir.U8, int64(n))})
			return field(g, structs, ir.U8, n)
		})
	})

	m, r := startMachine(t, toolchains[0], ks), rand.New(rand.NewPCG(1, 2))
	for i, k := range ks {
		const points = 75
		in := invocation{span: abi.Span{Lo: [3]int{1}, Hi: [3]int{points}}, scalars: make([]byte, 32)}
		for _, a := range k.Arrays {
			view := abi.View{Len: [abi.MaxRank]int{12 * points}, Stride: [abi.MaxRank]int{1}}
			data := zeroed(a, 12*points, &view)
			for at := range data {
				if k.Desc.Name != "compared" || r.IntN(20) == 0 { // about half are then equal
					data[at] = byte(r.Uint32())
				}
			}
			in.views, in.arrays = append(in.views, view), append(in.arrays, data)
		}
		m.check(t, i, in)
	}
}
