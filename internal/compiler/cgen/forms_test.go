package cgen

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// arrays returns the declarations of n arrays.
func arrays(t ir.Type, rank, n int) (all []*ir.Array) {
	for id := range n {
		all = append(all, &ir.Array{ID: id, Rank: rank, Size: t.Size(), Align: t.Size(), Type: t})
	}
	return all
}

func elem(a *ir.Array, index ...ir.Expr) *ir.Elem { return &ir.Elem{T: a.Type, Array: a, Index: index} }

// filled returns a call on arrays of one shape, whose elements come from next.
func filled(k *ir.Kernel, rows, width int, next func() *ir.Const) (in invocation) {
	for _, a := range k.Arrays {
		view := abi.View{Len: [abi.MaxRank]int{width}, Stride: [abi.MaxRank]int{1}}
		if a.Rank == 2 {
			view = abi.View{Len: [abi.MaxRank]int{rows, width}, Stride: [abi.MaxRank]int{width, 1}}
		}
		data := zeroed(a, rows*width, &view)
		for at := 0; at < len(data); at += a.Size {
			writeBits(data[at:], next())
		}
		in.views, in.arrays = append(in.views, view), append(in.arrays, data)
	}
	return in
}

// divisions stores each kind of 64-bit quotient and remainder of the first two arrays.
func divisions(name string, divisor func(a []*ir.Array) ir.Expr) *ir.Kernel {
	a, i := arrays(ir.U64, 1, 9), &ir.Index{}
	k := &ir.Kernel{Desc: abi.Kernel{Name: name, Rank: 1, ScalarBytes: 8}, Arrays: a}
	y, lo := divisor(a), elem(a[1], i)
	hi := op(ir.Min, elem(a[0], i), op(ir.Sub, y, ir.Int(ir.U64, 1)))
	signed := func(o ir.Op) ir.Expr { return convert(ir.U64, op(o, convert(ir.I64, lo), convert(ir.I64, y))) }
	for n, value := range []ir.Expr{op(ir.DivWide, hi, lo, y), op(ir.RemWide, hi, lo, y), op(ir.Div, lo, y), op(ir.Rem, lo, y), signed(ir.Div), signed(ir.Rem)} {
		k.Body = append(k.Body, &ir.Store{To: elem(a[3+n], i), Value: value})
	}
	return k
}

// awkwardWord has halves that are often nearly empty or nearly full, and is never 0.
func awkwardWord(rng *rand.Rand) *ir.Const {
	half := func() uint64 {
		return uint64([]uint32{rng.Uint32(), rng.Uint32N(3), math.MaxUint32 - rng.Uint32N(3), 1<<31 - 1 + rng.Uint32N(3)}[rng.IntN(4)])
	}
	return &ir.Const{T: ir.U64, Bits: max((half()<<32|half())>>(rng.IntN(2)*rng.IntN(64)), 1)}
}

func TestDivisionOf64Bits(t *testing.T) {
	ks := []*ir.Kernel{
		divisions("uniform", func([]*ir.Array) ir.Expr { return &ir.Param{T: ir.U64} }),
		divisions("constant", func([]*ir.Array) ir.Expr { return ir.Int(ir.U64, -1000003) }),
		divisions("varying", func(a []*ir.Array) ir.Expr { return elem(a[2], &ir.Index{}) }),
	}
	require.NotContains(t, Explain(ks[0]), divisorRemark)
	require.Contains(t, Explain(ks[2]), divisorRemark)
	for _, c := range []toolchain{toolchains[0], toolchains[2]} { // arm64 divides as GPUs do
		if testing.Short() && c.arm {
			continue
		}
		m, rng := startMachine(t, c, ks), rand.New(rand.NewPCG(5, 6))
		for i, k := range ks {
			for range 60 {
				in := filled(k, 1, 101, func() *ir.Const { return awkwardWord(rng) })
				in.span.Hi[0], in.scalars = 101, make([]byte, 8)
				writeBits(in.scalars, awkwardWord(rng))
				require.False(t, m.check(t, i, in))
			}
		}
	}
}

// reversal passes values through the far ends of two local arrays, which are too large for the stack.
func reversal() *ir.Kernel {
	a, i := arrays(ir.F32, 1, 2), &ir.Index{}
	k := &ir.Kernel{Desc: abi.Kernel{Name: "reversal", Rank: 1}, Arrays: a, Locals: []*ir.Local{{T: ir.F32, Len: 1500}, {ID: 1, T: ir.F64, Len: 3000}}}
	first, last, own := &ir.LocalElem{Local: k.Locals[0], Index: i64(1499)}, &ir.LocalElem{Local: k.Locals[1], Index: i64(2999)}, &ir.LocalElem{Local: k.Locals[1], Index: i}
	k.Body = []ir.Stmt{
		&ir.Store{To: first, Value: elem(a[0], i)},
		&ir.Store{To: own, Value: convert(ir.F64, elem(a[1], i))},
		&ir.Store{To: last, Value: op(ir.Mul, own, own)},
		&ir.Store{To: elem(a[0], i), Value: convert(ir.F32, op(ir.Add, own, last))},
		&ir.Store{To: elem(a[1], i), Value: first},
	}
	return k
}

func TestLargeLocalsAndShortLeaves(t *testing.T) {
	a, term := arrays(ir.F32, 2, 1), &ir.Var{T: ir.F32, Once: true}
	sum := &ir.Kernel{
		Desc: abi.Kernel{Name: "sum", Rank: 2, Results: []abi.Result{{Op: abi.Sum, Kind: term.T.Kind()}}}, Arrays: a,
		Vars: []*ir.Var{term}, Results: []*ir.Var{term},
		Body: []ir.Stmt{&ir.Assign{Var: term, Value: elem(a[0], &ir.Index{}, &ir.Index{Axis: 1}), Define: true}},
	}
	ks := []*ir.Kernel{reversal(), sum}
	m, rng := startMachine(t, toolchains[0], ks), rand.New(rand.NewPCG(7, 8))
	require.Equal(t, [][]form{{scalarForm, plainForm}, {plainForm, shortForm}}, m.forms)
	next := func() *ir.Const {
		return ir.Float(ir.F32, []float64{rng.NormFloat64(), math.Copysign(0, -1)}[rng.IntN(4)/3])
	}

	in := filled(ks[0], 1, 50, next)
	in.span.Hi[0] = 50
	require.False(t, m.check(t, 0, in))

	in = filled(sum, 20, abi.LeafLen+8, next)
	for _, lo := range []int{0, 1, 30, abi.LeafLen - 2} {
		for width := 1; width <= shortLeaf+1; width++ {
			in.span = abi.Span{Lo: [3]int{0, lo}, Hi: [3]int{20, lo + width}}
			require.False(t, m.check(t, 1, in))
		}
	}
}
