package cgen

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Each instruction set has its own way with NaN and with zeros, and a constant operand takes a shorter one.
func TestFloatMinAndMaxAtEveryEdge(t *testing.T) {
	constants := []float64{0, math.Copysign(0, -1), -1, math.Inf(1), math.NaN()}
	edges := append([]float64{1, math.Inf(-1), math.Copysign(math.NaN(), -1), 0x1p-149}, constants...)
	ks := mapped([]ir.Type{ir.F32, ir.F64}, func(t ir.Type) *ir.Kernel {
		g := &generator{k: &ir.Kernel{Desc: abi.Kernel{Name: "extremes", Rank: 1}}}
		next := func() *ir.Elem { return elem(g.array(t, 1), g.x()) }
		x, others := next(), []ir.Expr{next()}
		for _, c := range constants {
			others = append(others, ir.Float(t, c))
		}
		for _, y := range others {
			g.emit(&ir.Store{To: next(), Value: op(ir.Min, x, y)})
			g.emit(&ir.Store{To: next(), Value: op(ir.Max, y, x)})
		}
		g.k.Body = g.list
		return g.k
	})
	for n, c := range toolchains {
		if testing.Short() && n > 0 {
			break
		}
		m, pairs := startMachine(t, c, ks), len(edges)*len(edges)
		for i, k := range ks {
			a := k.Arrays[0]
			in := filled(k, 1, pairs, func() *ir.Const { return ir.Float(a.Type, 0) })
			for pair := range pairs {
				writeBits(in.arrays[0][pair*a.Size:], ir.Float(a.Type, edges[pair/len(edges)]))
				writeBits(in.arrays[1][pair*a.Size:], ir.Float(a.Type, edges[pair%len(edges)]))
			}
			in.span.Hi[0] = pairs
			require.False(t, m.check(t, i, in))
		}
	}
}
