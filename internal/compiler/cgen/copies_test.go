package cgen

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Only adjacent fields of the same two elements are joined. The bytes between them stay as they were.
func TestFieldCopiesAreJoined(t *testing.T) {
	g := &generator{k: &ir.Kernel{Desc: abi.Kernel{Name: "copies", Rank: 1}}}
	dst, src := g.array(ir.Invalid, 1), g.array(ir.Invalid, 1)
	move := func(t ir.Type, offset, stride int) {
		g.emit(&ir.Store{
			To:    &ir.Elem{T: t, Array: dst, Index: []ir.Expr{g.x()}, Offset: offset},
			Value: &ir.Elem{T: t, Array: src, Index: []ir.Expr{op(ir.Mul, g.x(), i64(stride))}, Offset: offset},
		})
	}
	counter, loop := g.define(i64(0), false), &ir.Label{}
	walk := func(a *ir.Array) *ir.Elem {
		return &ir.Elem{T: ir.U16, Array: a, Index: []ir.Expr{g.x()}, Offset: 2, Dyn: op(ir.Mul, counter, i64(2))}
	}
	g.emit(&ir.Loop{Label: loop, Body: []ir.Stmt{
		&ir.If{Cond: op(ir.Not, op(ir.Lt, counter, i64(10))), Then: []ir.Stmt{&ir.Break{Label: loop}}},
		&ir.Store{To: walk(dst), Value: walk(src)},
		&ir.Assign{Var: counter, Value: op(ir.Add, counter, i64(1))},
	}})
	move(ir.I64, 0, 3)
	move(ir.U16, 8, 3)
	move(ir.U8, 10, 3)
	move(ir.I32, 12, 3)
	move(ir.I32, 16, 2)
	move(ir.U8, 20, 2)
	g.k.Body = g.list

	ks := []*ir.Kernel{g.k}
	code, _ := kernelsFile(ks)
	require.Regexp(t, `bytes\[20\].*\n.*\n.*bytes\[11\].*\n.*as_i32\[3\];\n.*bytes\[5\]`, code)
	require.NotContains(t, Point(g.k), "bytes[")
	startMachine(t, toolchains[0], ks).check(t, 0, randomInvocation(g.k, 1))
}
