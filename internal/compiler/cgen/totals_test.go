package cgen

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// randomTotal makes a kernel whose inner loop adds to one element. For odd seeds the rest of the
// loop may read and write that element too, or leave early.
func randomTotal(seed uint64) lineMaker {
	base := &generator{Rand: rand.New(rand.NewPCG(seed, 4))}
	base.k = &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("total", seed), Rank: 1 + base.IntN(2), ScalarBytes: 24}}
	g := lineMaker{base, pick(base, ir.F64, ir.F32, ir.I32, ir.I16), seed%3 == 2, base.IntN(3) == 0, seed%4 >= 2}
	for range 3 {
		g.array(g.t, g.k.Desc.Rank+int(bit(!g.flat)))
	}
	arrays, meddles := g.k.Arrays, seed%2 == 1
	g.define(g.value(i64(lineMargin), 1), false)
	i := g.define(op(ir.Add, lineFirst, op(ir.And, &ir.Index{}, i64(g.k.Desc.Rank-1))), false)
	l, body := g.labelled(func(l *ir.Label) {
		g.emit(&ir.If{Cond: op(ir.Not, op(ir.Lt, i, lineEnd)), Then: []ir.Stmt{&ir.Break{Label: l}}})
		g.k.Arrays = arrays[1:]
		if meddles {
			g.statements(i, 2, l)
			g.k.Arrays = arrays
		}
		at := op(ir.Add, lineFirst, i64(2)) // which does not exist in some calls that make no trip
		g.emit(&ir.Store{To: g.at(arrays[0], at), Value: op(ir.Add, g.at(arrays[0], at), g.value(i, 1))})
		if meddles {
			g.emit(&ir.Store{To: g.at(arrays[1], i), Value: g.at(arrays[0], i)})
		}
		g.emit(&ir.Assign{Var: i, Value: op(ir.Add, i, i64(1))})
	})
	g.emit(&ir.Loop{Label: l, Body: body})
	g.k.Arrays, g.k.Body = arrays, g.list
	return g
}

func TestRandomTotalsMatchTheInterpreter(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles C")
	}
	var makers []lineMaker
	for i := range max(*seeds, 4) {
		makers = append(makers, randomTotal(*firstSeed+i))
	}
	m := startMachine(t, toolchains[0], mapped(makers, func(g lineMaker) *ir.Kernel { return g.k }))
	for i, g := range makers {
		assert.Contains(t, m.forms[i], carriedForm, g.k.Desc.Name)
		for range 20 {
			m.check(t, i, g.invocation())
		}
	}
}
