package cgen

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// randomFilter goes from small integers to small integers by way of a type
// whose values may or may not fit in 8 or 16 bits. It reads up to reach elements ahead.
func randomFilter(seed uint64, reach int, types ...ir.Type) *ir.Kernel {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	rank := 1 + g.IntN(2)
	g.k = &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("filter", seed), Rank: rank, ScalarBytes: 32}}
	small := func() *ir.Array { return g.array(pick(g, types...), rank) }
	in, out := small(), small()
	t := pick(g, ir.I64, ir.I32, ir.U32, in.Type, in.Type)
	at := func(a *ir.Array, reach int) *ir.Elem {
		index := []ir.Expr{op(ir.Add, &ir.Index{}, i64(g.IntN(reach+1))), op(ir.Add, g.x(), i64(g.IntN(reach+1)))}
		return &ir.Elem{T: a.Type, Array: a, Index: index[2-rank:]}
	}
	number := func(values ...int64) ir.Expr { return ir.Int(t, pick(g, values...)) }
	var value func(depth int) ir.Expr
	value = func(depth int) ir.Expr {
		if depth == 0 {
			return convert(t, at(in, reach))
		}
		x, y := value(depth-1), value(g.IntN(depth))
		return pick(g,
			op(pick(g, ir.Add, ir.Sub), x, y), op(pick(g, ir.Min, ir.Max), x, y), op(pick(g, ir.Mul, ir.And, ir.Xor), x, y),
			op(pick(g, ir.Add, ir.Mul, ir.Min), x, number(2, 77, 120)), op(pick(g, ir.Div, ir.Div, ir.Rem), x, number(3, 9, 16, 25, 127)),
			op(pick(g, ir.Shr, ir.Shr, ir.Shl), x, ir.Int(ir.U64, pick[int64](g, 1, 4, 8))), op(ir.Add, x, convert(t, &ir.Param{T: ir.U8, Offset: 8})),
			op(ir.Select, op(pick(g, ir.Lt, ir.Ge), x, y), value(0), x))
	}
	v := g.define(value(1+g.IntN(3)), false)
	if g.IntN(3) == 0 { // with a load in a branch
		g.emit(&ir.If{Cond: op(pick(g, ir.And, ir.Or), op(ir.Lt, v, value(0)), op(ir.Not, op(ir.Eq, v, number(2)))), Then: []ir.Stmt{&ir.Assign{Var: v, Value: value(0)}}})
	}
	g.emit(&ir.Store{To: at(out, 0), Value: convert(out.Type, v)})
	g.k.Body = g.list
	return g.k
}

func TestSmallLanesMatchTheInterpreter(t *testing.T) {
	var ks []*ir.Kernel
	add := func(lane ir.Type, reach int, types ...ir.Type) {
		for seed, found := *firstSeed, uint64(0); found < *seeds; seed++ {
			require.Less(t, seed-*firstSeed, 30**seeds, "few filters get lanes of %v", lane)
			k := randomFilter(seed, reach, types...)
			if small := chooseLoops(k).plain.inSmallLanes(); small != nil && small.unsigned == lane {
				ks, found = append(ks, k), found+1
			}
		}
	}
	add(ir.U8, 0, ir.U8) // these also run in place, where no point may be done twice
	inPlace := len(ks)
	add(ir.U8, 2, ir.U8, ir.U8, ir.I8)
	add(ir.U16, 2, ir.U8, ir.U8, ir.I8)
	add(ir.U16, 2, ir.U8, ir.U16, ir.I16)
	m := startMachine(t, toolchains[0], ks)
	for i, k := range ks {
		for trial := range uint64(8) {
			in := randomInvocation(k, trial)
			if i < inPlace && trial%2 == 0 {
				in.arrays[1], in.views[1] = nil, in.views[0]
			}
			require.False(t, m.check(t, i, in))
		}
	}
}
