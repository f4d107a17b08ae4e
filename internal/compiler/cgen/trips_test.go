package cgen

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// randomRowLoop makes a kernel whose point walks along its own row of each array. It writes the last
// array, and reads that one at an offset if it recurs.
func randomRowLoop(seed uint64, recurs bool) lineMaker {
	base := &generator{Rand: rand.New(rand.NewPCG(seed, 6))}
	base.k = &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("rowLoop", seed), Rank: 1, ScalarBytes: 24}}
	g := lineMaker{generator: base, t: pick(base, ir.F64, ir.F32, ir.I32, ir.I16)}
	for range 3 {
		g.array(g.t, 2)
	}
	at := func(array int, along ir.Expr) *ir.Elem {
		a := g.k.Arrays[array]
		g.emit(&ir.Bounds{Index: along, Len: &ir.Len{Array: a, Axis: 1}, Site: g.site()})
		return &ir.Elem{T: g.t, Array: a, Index: []ir.Expr{g.x(), along}}
	}
	scale, j := g.define(at(0, i64(1)), true), g.define(lineFirst, false)
	l, body := g.labelled(func(l *ir.Label) {
		g.emit(&ir.If{Cond: op(ir.Not, op(ir.Lt, j, lineEnd)), Then: []ir.Stmt{&ir.Break{Label: l}}})
		mirrored := op(ir.Sub, op(ir.Sub, lineWidth, i64(1)), j)
		value := op(ir.Add, op(ir.Mul, scale, at(0, pick(base, ir.Expr(j), mirrored))), at(1, op(ir.Sub, j, i64(1))))
		store := &ir.Store{To: at(2, j), Value: op(ir.Sub, value, at(2, op(ir.Sub, j, i64(int(bit(recurs))))))}
		g.emit(pick[ir.Stmt](base, store, &ir.If{Cond: op(ir.Lt, scale, at(0, j)), Then: []ir.Stmt{store}}))
		g.emit(&ir.Assign{Var: j, Value: op(ir.Add, j, i64(1))})
	})
	g.emit(&ir.Loop{Label: l, Body: body})
	g.emit(&ir.Store{To: at(2, i64(0)), Value: convert(g.t, j)})
	g.k.Body = g.list
	return g
}

// Some calls go past the end of a row, and in some the last two arrays are one.
func TestInnerLoopsAsVectorsMatchTheInterpreter(t *testing.T) {
	assert.Empty(t, writeTrips(new(text), randomRowLoop(0, true).k))
	if testing.Short() {
		t.Skip("it compiles C")
	}
	var makers []lineMaker
	for i := range *seeds {
		makers = append(makers, randomRowLoop(*firstSeed+i, false))
	}
	m := startMachine(t, toolchains[0], mapped(makers, func(g lineMaker) *ir.Kernel { return g.k }))
	for i, g := range makers {
		assert.Len(t, writeTrips(new(text), g.k), 1)
		assert.Contains(t, m.forms[i], scalarForm)
		for range 20 {
			in := g.invocation()
			width := in.views[0].Len[1]
			in.span.Lo[0], in.span.Hi[0] = 0, lineLen
			writeBits(in.scalars, i64(1+g.IntN(3)))
			writeBits(in.scalars[8:], i64(width+1-g.IntN(6)))
			m.check(t, i, in)
		}
	}
}
