package cgen

import (
	"testing"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Counts of zeros go through floats, so each power of two is tried, with its neighbours.
func TestZerosAreCountedAtEveryBit(t *testing.T) {
	g := &generator{k: &ir.Kernel{Desc: abi.Kernel{Name: "zeros", Rank: 1}}}
	elem := func() *ir.Elem { return &ir.Elem{T: ir.U64, Array: g.array(ir.U64, 1), Index: []ir.Expr{g.x()}} }
	x := elem()
	low := convert(ir.U64, convert(ir.U32, x))
	for _, count := range []ir.Expr{op(ir.LeadingZeros, x), op(ir.TrailingZeros, x), op(ir.LeadingZeros, low)} {
		g.emit(&ir.Store{To: elem(), Value: count})
	}
	g.k.Body = g.list

	const points = 3 * 65
	in := invocation{span: abi.Span{Hi: [3]int{points}}, views: make([]abi.View, len(g.k.Arrays))}
	for i, a := range g.k.Arrays {
		in.views[i].Stride[0], in.arrays = 1, append(in.arrays, zeroed(a, points, &in.views[i]))
	}
	for i := range points {
		writeBits(in.arrays[0][8*i:], ir.Int(ir.U64, int64(1)<<(i/3)+int64(i%3-1)))
	}
	startMachine(t, toolchains[0], []*ir.Kernel{g.k}).check(t, 0, in)
}
