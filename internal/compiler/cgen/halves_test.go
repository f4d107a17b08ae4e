package cgen

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// randomFilter goes from small integers to small integers by way of an int,
// whose values may or may not fit in 16 bits.
func randomFilter(seed uint64) *ir.Kernel {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	g.k = &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("filter", seed), Rank: 1, ScalarBytes: 32}}
	small := func() *ir.Array { return g.array(pick(g, ir.U8, ir.U8, ir.U8, ir.I8, ir.U16, ir.I16), 1) }
	in, out, t := small(), small(), pick(g, ir.I64, ir.I32, ir.U32)
	number := func(values ...int64) ir.Expr { return ir.Int(t, pick(g, values...)) }
	var value func(depth int) ir.Expr
	value = func(depth int) ir.Expr {
		if depth == 0 {
			return convert(t, &ir.Elem{T: in.Type, Array: in, Index: []ir.Expr{op(ir.Add, g.x(), i64(g.IntN(3)))}})
		}
		x, y := value(depth-1), value(g.IntN(depth))
		return pick(g,
			op(pick(g, ir.Add, ir.Sub), x, y), op(pick(g, ir.Min, ir.Max), x, y), op(pick(g, ir.Mul, ir.And, ir.Xor), x, y),
			op(pick(g, ir.Add, ir.Mul, ir.Min), x, number(2, 77, 200)), op(ir.Div, x, number(3, 9, 16, 25, 255)),
			op(pick(g, ir.Shr, ir.Shr, ir.Shl), x, ir.Int(ir.U64, pick[int64](g, 1, 4, 8))), op(ir.Add, x, convert(t, &ir.Param{T: ir.U8, Offset: 8})),
			op(ir.Select, op(pick(g, ir.Lt, ir.Ge), x, y), value(0), x))
	}
	g.k.Body = []ir.Stmt{&ir.Store{To: &ir.Elem{T: out.Type, Array: out, Index: []ir.Expr{g.x()}}, Value: convert(out.Type, value(3))}}
	return g.k
}

func TestHalvesMatchTheInterpreter(t *testing.T) {
	var ks []*ir.Kernel
	for seed := *firstSeed; uint64(len(ks)) < 3**seeds; seed++ {
		require.Less(t, seed-*firstSeed, 30**seeds, "few filters get 16-bit lanes")
		if k := randomFilter(seed); chooseLoops(k).plain.in16Bits() != nil {
			ks = append(ks, k)
		}
	}
	m := startMachine(t, toolchains[0], ks)
	for i, k := range ks {
		for trial := range uint64(8) {
			require.False(t, m.check(t, i, randomInvocation(k, trial)))
		}
	}
}
