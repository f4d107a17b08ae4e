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
	code, _ := kernelsFile(ks)
	require.Regexp(t, `bytes\[11\].*\n.*as_i32\[3\];\n.*bytes\[5\]`, code)
	require.NotContains(t, Point(g.k), "bytes[")
	startMachine(t, toolchains[0], ks).check(t, 0, randomInvocation(g.k, 1))
}
