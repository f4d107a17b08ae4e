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
	move(ir.I64, 0, 3)
	move(ir.U16, 8, 3)
	move(ir.U8, 10, 3)
	move(ir.I32, 12, 3)
	move(ir.I32, 16, 2)
	move(ir.U8, 20, 2)
	g.k.Body = g.list

	ks := []*ir.Kernel{g.k}
	code := LoopsOf(g.k).code
	require.Regexp(t, `bytes\[11\].*\n.*as_i32\[3\];\n.*bytes\[5\]`, code)
	require.NotContains(t, Point(g.k), "bytes[")
	startMachine(t, toolchains[0], ks).check(t, 0, randomInvocation(g.k, 1))
}

func TestLongArraysAreTakenAsBlocks(t *testing.T) {
	g := &generator{k: &ir.Kernel{Desc: abi.Kernel{Name: "blocks", Rank: 1}, Locals: []*ir.Local{{T: ir.U16, Len: 5}}}}
	dst, src, out := g.array(ir.Invalid, 1), g.array(ir.Invalid, 1), g.array(ir.Bool, 1)
	var counter *ir.Var
	loop := func(trips int, body func() ir.Stmt) {
		counter, g.nlabels = g.define(i64(0), false), g.nlabels+1
		label := &ir.Label{ID: g.nlabels}
		g.emit(&ir.Loop{Label: label, Body: []ir.Stmt{
			&ir.If{Cond: op(ir.Not, op(ir.Lt, counter, i64(trips))), Then: []ir.Stmt{&ir.Break{Label: label}}},
			body(),
			&ir.Assign{Var: counter, Value: op(ir.Add, counter, i64(1))},
		}})
	}
	walk := func(a *ir.Array, offset int) *ir.Elem {
		return &ir.Elem{T: ir.U16, Array: a, Index: []ir.Expr{g.x()}, Offset: offset, Dyn: op(ir.Mul, counter, i64(2))}
	}
	local := func() ir.Expr { return &ir.LocalElem{Local: g.k.Locals[0], Index: counter} }
	loop(3, func() ir.Stmt { return &ir.Store{To: walk(dst, 2), Value: walk(src, 2)} })
	loop(3, func() ir.Stmt { return &ir.Store{To: walk(dst, 10), Value: walk(dst, 8)} }) // no copy: it spreads one value
	loop(2, func() ir.Stmt { return &ir.Store{To: walk(dst, 18), Value: ir.Int(ir.U16, 0)} })
	loop(5, func() ir.Stmt { return &ir.Store{To: local(), Value: walk(src, 2)} })
	same := g.define(ir.Truth(true), false)
	loop(4, func() ir.Stmt {
		return &ir.Assign{Var: same, Value: op(ir.And, same, op(ir.Eq, local(), walk(dst, 2)))}
	})
	g.emit(&ir.Store{To: &ir.Elem{T: ir.Bool, Array: out, Index: []ir.Expr{g.x()}}, Value: same})
	g.k.Body = g.list

	ks := []*ir.Kernel{g.k}
	code := LoopsOf(g.k).code
	require.Regexp(t, `(?s)bytes\[6\].*for \(;;\).*memset.*bytes\[10\].*memcmp`, code)
	in := randomInvocation(g.k, 1)
	for at := 0; at < min(len(in.arrays[0]), len(in.arrays[1]))-structSize; at += structSize {
		copy(in.arrays[0][at+8:], []byte{0, 0})
		copy(in.arrays[1][at+8:], []byte{0, byte(at / structSize % 3)}) // the last values that are compared
	}
	startMachine(t, toolchains[0], ks).check(t, 0, in)
}
