package cgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Each point of a random recurrence has a line of lineLen elements in each array. Its loops stay
// lineMargin elements from the ends, unless its subscripts are checked.
const lineLen, lineMargin, lineRows = 12, 2, 3

// The scalars of a random recurrence.
var lineFirst, lineEnd, lineWidth = &ir.Param{T: ir.I64}, &ir.Param{T: ir.I64, Offset: 8}, &ir.Param{T: ir.I64, Offset: 16}

// lineMaker makes a kernel of three arrays of one type, whose inner loops walk their point's line.
type lineMaker struct {
	*generator
	t       ir.Type
	across  bool // a line lies along the arrays' last axis
	flat    bool // the arrays have one axis
	checked bool
}

func (g lineMaker) at(a *ir.Array, along ir.Expr) *ir.Elem {
	if g.checked {
		g.emit(&ir.Bounds{Index: along, Len: i64(lineLen), Site: g.site()})
	}
	index, inner := []ir.Expr{along, g.x()}, ir.Expr(lineWidth)
	if g.across {
		index, inner = []ir.Expr{g.x(), along}, i64(lineLen)
	}
	if g.flat {
		index = []ir.Expr{g.define(op(ir.Add, op(ir.Mul, index[0], inner), index[1]), true)}
		g.vars = g.vars[:len(g.vars)-1]
	}
	if g.k.Desc.Rank > 1 {
		index = slices.Insert(index, 0, ir.Expr(&ir.Index{}))
	}
	return &ir.Elem{T: g.t, Array: a, Index: index}
}

// near returns an element of any array, mostly within two of i.
func (g lineMaker) near(i ir.Expr) *ir.Elem {
	offset := op(ir.Add, i, i64(g.IntN(2*lineMargin+1)-lineMargin))
	return g.at(pick(g.generator, g.k.Arrays...), pick(g.generator, i, i, offset, offset, offset, ir.Expr(i64(5)), op(ir.Sub, i64(lineLen-1), i)))
}

func (g lineMaker) value(i ir.Expr, depth int) ir.Expr {
	switch {
	case depth > 0:
		return op(pick(g.generator, ir.Add, ir.Sub, ir.Mul), g.value(i, depth-1), g.value(i, g.IntN(depth)))
	case len(g.vars) > 0 && g.IntN(3) == 0:
		return convert(g.t, pick(g.generator, g.vars...))
	}
	return g.near(i)
}

func (g lineMaker) statements(i ir.Expr, n int, exit *ir.Label) {
	for range n {
		switch kind := g.IntN(12); {
		case kind < 5:
			g.emit(&ir.Store{To: g.near(i), Value: g.value(i, 1)})
		case kind < 9:
			if v := pick(g.generator, g.vars...); v.T == g.t && !v.Once {
				g.emit(&ir.Assign{Var: v, Value: g.value(i, 1)})
			}
		case kind < 10 && exit != nil && g.IntN(2) == 0:
			g.emit(&ir.If{Cond: op(ir.Lt, g.near(i), g.near(i)), Then: []ir.Stmt{&ir.Break{Label: exit}}})
		default:
			g.emit(&ir.If{Cond: op(ir.Lt, g.near(i), g.near(i)), Then: g.nested(func() { g.statements(i, 1, nil) })})
		}
	}
}

// loop emits a recurrence, with other statements round it.
func (g lineMaker) loop() {
	step := pick(g.generator, 1, 1, -1, -1, 2, -2)
	first, cmp, bound := ir.Expr(lineFirst), ir.Lt, ir.Expr(lineEnd)
	if step < 0 {
		first, cmp, bound = op(ir.Sub, lineEnd, i64(1)), ir.Ge, lineFirst
	} else if g.IntN(4) == 0 { // a triangle
		first = op(ir.Add, first, op(ir.And, &ir.Index{}, i64(3)))
	}
	i := g.define(first, false)
	l, body := g.labelled(func(l *ir.Label) {
		g.emit(&ir.If{Cond: op(ir.Not, op(cmp, i, bound)), Then: []ir.Stmt{&ir.Break{Label: l}}})
		g.statements(i, g.IntN(3), l)
		a := pick(g.generator, g.k.Arrays...)
		g.emit(&ir.Store{To: g.at(a, i), Value: op(ir.Add, g.at(a, op(ir.Sub, i, i64(step))), g.value(i, g.IntN(3)))})
		g.statements(i, g.IntN(2), l)
		g.emit(&ir.Assign{Var: i, Value: op(ir.Add, i, i64(step))})
	})
	g.emit(&ir.Loop{Label: l, Body: body})
	g.vars = g.vars[:len(g.vars)-1]
}

func randomRecurrence(seed uint64) lineMaker {
	base := &generator{Rand: rand.New(rand.NewPCG(seed, 3))}
	base.k = &ir.Kernel{Desc: abi.Kernel{Name: fmt.Sprint("recurrence", seed), Rank: 1 + base.IntN(2), ScalarBytes: 24}}
	g := lineMaker{base, pick(base, ir.F64, ir.F32, ir.I32, ir.I64, ir.I16), seed%3 == 2, base.IntN(3) == 0, base.IntN(4) == 0}
	for range 3 {
		g.array(g.t, g.k.Desc.Rank+int(bit(!g.flat)))
	}
	g.define(op(ir.Add, g.x(), i64(3)), true)
	g.define(g.value(i64(lineMargin), 1), false)
	for range 1 + g.IntN(2) {
		g.loop()
		g.statements(i64(lineMargin), g.IntN(2), nil)
	}
	g.k.Body = g.list
	return g
}

// invocation returns a call. In some there are no trips, or the last two arrays are one.
func (g lineMaker) invocation() invocation {
	width, last := pick(g.generator, 5, 70, 70, 70, maxStrip+90), g.k.Desc.Rank-1
	in := invocation{scalars: make([]byte, g.k.Desc.ScalarBytes)}
	in.span.Lo[0], in.span.Hi[0] = 1, lineRows
	in.span.Lo[last], in.span.Hi[last] = g.IntN(3), width-g.IntN(2)
	in.span.Checker, in.span.Stream = pick(g.generator, 0, 0, 0, 0, 0, 1), g.IntN(2)
	first, end := lineMargin+g.IntN(2), lineLen-lineMargin-g.IntN(2)
	if g.checked {
		end += g.IntN(4)
	}
	if g.IntN(6) == 0 {
		first = pick(g.generator, end, 1<<40, 1<<62)
	}
	for i, n := range []int{first, end, width} {
		writeBits(in.scalars[8*i:], i64(n))
	}
	shape := []int{lineRows, lineLen, width}
	if g.flat {
		shape = []int{lineRows, lineLen * width}
	} else if g.across {
		shape = []int{lineRows, width, lineLen}
	}
	for _, a := range g.k.Arrays {
		view, n := abi.View{Offset: g.IntN(8)}, 1
		for axis := a.Rank - 1; axis >= 0; axis-- {
			view.Len[axis], view.Stride[axis] = shape[len(shape)-a.Rank+axis], n
			n *= view.Len[axis]
		}
		data := zeroed(a, n, &view)
		for at := 0; at < len(data); at += a.Size {
			c := ir.Int(ir.I64, g.Int64N(1000))
			if g.t.IsFloat() {
				c = ir.Float(ir.F64, g.Float64()-0.5)
			}
			writeBits(data[at:], convert(g.t, c).(*ir.Const))
		}
		in.views, in.arrays = append(in.views, view), append(in.arrays, data)
	}
	if g.IntN(4) == 0 {
		in.views[2], in.arrays[2] = in.views[1], nil
	}
	return in
}

func TestRandomRecurrencesMatchTheInterpreter(t *testing.T) {
	for n, c := range toolchains {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && n > 0 {
				t.Skip("one compiler is enough for a short run")
			}
			var makers []lineMaker
			count := *seeds
			if n > 0 { // the other compilers meet the same macros
				count /= 3
			}
			for i := range count {
				makers = append(makers, randomRecurrence(*firstSeed+uint64(n)**seeds+i))
			}
			m := startMachine(t, c, mapped(makers, func(g lineMaker) *ir.Kernel { return g.k }))
			for i, g := range makers {
				assert.Contains(t, m.forms[i], carriedForm, g.k.Desc.Name)
				for range 10 {
					m.check(t, i, g.invocation())
				}
			}
		})
	}
}

func TestOnlyLinesSideBySideRunInStrips(t *testing.T) {
	inStrips := 0
	for seed := range uint64(12) {
		g := randomRecurrence(seed)
		strips := strings.Contains(Explain(g.k), "form strips")
		assert.False(t, strips && g.across, g.k.Desc.Name)
		inStrips += int(bit(strips && seed < 3))
	}
	assert.Positive(t, inStrips, "the default seeds should try that form")
}
