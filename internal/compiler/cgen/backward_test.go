package cgen

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

func TestRowsTakenBackwardMatchTheInterpreter(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles C")
	}
	var makers []lineMaker
	for seed, elem := range []ir.Type{ir.F64, ir.F32, ir.I16} {
		base := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 5))}
		base.k = &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("backward", seed), Rank: 1, ScalarBytes: 24}}
		g := lineMaker{generator: base, t: elem}
		for range 3 {
			g.array(elem, 2)
		}
		back := func(array, row int) *ir.Elem {
			return &ir.Elem{T: elem, Array: g.k.Arrays[array], Index: []ir.Expr{i64(row), op(ir.Sub, op(ir.Sub, lineWidth, i64(1)), g.x())}}
		}
		forth := g.at(g.k.Arrays[1], i64(0))
		g.k.Body = []ir.Stmt{
			&ir.Store{To: back(0, 0), Value: op(ir.Sub, back(1, 1), forth)},
			&ir.If{Cond: op(ir.Lt, forth, back(2, 2)), Then: []ir.Stmt{&ir.Store{To: back(0, 1), Value: back(2, 3)}}},
		}
		assert.NotContains(t, Explain(g.k), "lane by lane")
		makers = append(makers, g)
	}
	m := startMachine(t, toolchains[0], mapped(makers, func(g lineMaker) *ir.Kernel { return g.k }))
	for i, g := range makers {
		for range 8 {
			m.check(t, i, g.invocation())
		}
	}
}
