package cgen

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first random kernel")
	seeds     = flag.Uint64("seeds", 3, "how many random kernels each compiler gets")
	keep      = flag.String("keep", "", "a folder in which to leave the generated C")
)

func TestRandomKernelsMatchTheInterpreter(t *testing.T) {
	for n, c := range toolchains {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && n > 0 {
				t.Skip("one compiler is enough for a short run")
			}
			var ks []*ir.Kernel
			for i := range *seeds {
				seed := *firstSeed + uint64(n)**seeds + i
				ks = append(ks, randomKernel(seed), randomStencil(seed))
			}
			ks = append(ks, constantSum(), []*ir.Kernel{
				locating(-1<<40, 1, ir.F32, ir.U32), // its rows are too far apart for distances of 32 bits
				locating(1000, -1, ir.U64, ir.F64),
				locating(1000, 1, ir.I8, ir.F32),
			}[n])
			m := startMachine(t, c, ks)
			const trials = 8
			faults := 0
			for i, k := range ks {
				for trial := range uint64(trials) {
					if m.check(t, i, randomInvocation(k, trial)) {
						faults++
					}
				}
			}
			assert.Less(t, faults, trials*len(ks)/2, "most trials should reach their results")
		})
	}
}

// constantSum has an inner loop, so its vectors run side by side, and a result
// that is the same for all of them but must still be counted for each.
func constantSum() *ir.Kernel {
	n, l := &ir.Var{T: ir.I64}, &ir.Label{}
	return &ir.Kernel{
		Desc: abi.Kernel{Name: "constantSum", Rank: 1, Results: []abi.Result{{Op: abi.Sum, Kind: n.T.Kind()}}},
		Vars: []*ir.Var{n}, Results: []*ir.Var{n},
		Body: []ir.Stmt{
			&ir.Assign{Var: n, Value: i64(0), Define: true},
			&ir.Loop{Label: l, Body: []ir.Stmt{
				&ir.If{Cond: op(ir.Gt, n, i64(4)), Then: []ir.Stmt{&ir.Break{Label: l}}},
				&ir.Assign{Var: n, Value: op(ir.Add, n, i64(1))},
			}},
		},
	}
}

// Terms that fill their digits make the accumulators' words wrap, in both directions.
func TestBinsCarry(t *testing.T) {
	var ks []*ir.Kernel
	for _, term := range []*ir.Const{{T: ir.F32, Bits: 0x407fffff}, {T: ir.F64, Bits: 0xc11fffffffffffff}} {
		bins := &ir.Array{Rank: 1, Size: term.T.Size(), Align: term.T.Size(), Type: term.T, Bins: true, Fields: []abi.Field{{Count: 1, Kind: term.T.Kind()}}}
		ks = append(ks, &ir.Kernel{
			Desc: abi.Kernel{Name: term.T.String(), Rank: 1}, Arrays: []*ir.Array{bins},
		})
		// The first term chooses the window, and the last is far above it.
		for _, v := range []*ir.Const{term, ir.Float(term.T, term.Float()*0x1p11), ir.Float(term.T, term.Float()*0x1p64)} {
			k := ks[len(ks)-1]
			k.Body = append(k.Body, &ir.Accumulate{To: &ir.Elem{T: term.T, Array: bins, Index: []ir.Expr{i64(len(k.Body) / 2)}}, Value: v})
		}
	}
	m := startMachine(t, toolchains[0], ks)
	for i, k := range ks {
		for _, bins := range []int{2, 66000 / abi.PlaneWords(k.Arrays[0].Type.Kind())} { // with many, terms wait for their cache lines
			views := []abi.View{{Stride: [abi.MaxRank]int{1}}}
			m.check(t, i, invocation{span: abi.Span{Hi: [3]int{20000}}, arrays: [][]byte{zeroed(k.Arrays[0], bins, &views[0])}, views: views})
		}
	}
}

// randomInvocation fills arrays whose last axis is 3*rowLen + 5 long, and picks
// a span within the first rowLen points.
func randomInvocation(k *ir.Kernel, seed uint64) invocation {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	in := invocation{scalars: make([]byte, 32)}
	for at := 0; at < 32; at += 8 {
		writeBits(in.scalars[at:], g.constant(ir.I64))
	}
	writeBits(in.scalars, i64(g.IntN(9)-2))
	for axis := range k.Desc.Rank {
		in.span.Lo[axis] = g.IntN(2)
		in.span.Hi[axis] = 2 + g.IntN(2)
	}
	if k.Desc.Rank > 1 {
		in.span.Hi[k.Desc.Rank-2] = 2 + g.IntN(5)
	}
	last := k.Desc.Rank - 1
	in.span.Lo[last] = pick(g, 0, 1, g.IntN(rowLen))
	in.span.Hi[last] = pick(g, rowLen, in.span.Lo[last]+1+g.IntN(rowLen-in.span.Lo[last]))
	in.span.Checker, in.span.Stream = pick(g, 0, 0, 0, 1, 2), g.IntN(2)
	if len(k.Arrays) == 1 { // a sweep in place
		in.span.Checker = 1 + g.IntN(2)
	}
	tame := g.IntN(2) == 0 // so that sums are not all NaN
	for _, a := range k.Arrays {
		var view abi.View
		n := 1
		for axis := a.Rank - 1; axis >= 0; axis-- {
			view.Len[axis], view.Stride[axis] = []int{3*rowLen + 5, 8, 5}[a.Rank-1-axis], n
			n *= view.Len[axis]
		}
		view.Offset = pick(g, 0, g.IntN(16))
		data, t := zeroed(a, n, &view), a.Type
		if t == ir.Invalid {
			t = ir.I32
		}
		for at := 0; at < len(data) && !a.Bins; at += t.Size() {
			if c := g.constant(t); !tame || !t.IsFloat() || math.Abs(c.Float()) < 1e3 {
				writeBits(data[at:], c)
			}
		}
		in.views, in.arrays = append(in.views, view), append(in.arrays, data)
	}
	return in
}
