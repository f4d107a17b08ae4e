package random

import "fmt"

// The vector loops choose instructions and lane widths from the range that each
// integer is known to have. These kernels work at the edges of such ranges: small
// values and loop indices, widened, meet constants of every size.

// edgy reports whether a seed gives such a kernel.
func edgy(seed uint64) bool { return seed%3 == 2 }

// edgePalette returns small integers and then others to compute in.
func (g *generator) edgePalette() []*typ {
	small := those(numbers, func(t *typ) bool { return t.isInt() && t.bits <= 16 })
	large := those(numbers, func(t *typ) bool { return t.isInt() && t.bits > 16 })
	return []*typ{pick(g, small...), pick(g, small...), pick(g, large...), pick(g, numbers...)}
}

// edgeConstant returns an integer of type t near a power of two or ten.
func (g *generator) edgeConstant(t *typ) string {
	v := uint64(1) << g.IntN(pick(g, 9, 17, t.bits))
	if g.oneIn(4) {
		v = pick[uint64](g, 3, 5, 9, 10, 100, 1e3, 1e6, 1e9, 1e15, 1e18)
	}
	v += pick(g, 0, 0, 1, ^uint64(0))
	pad := 64 - t.bits
	if t.kind == unsigned {
		return fmt.Sprint(v << pad >> pad)
	}
	return fmt.Sprint(pick[int64](g, 1, 1, 1, -1) * int64(v) << pad >> pad)
}

// edgeLeaf returns a value of type t whose range is smaller than t's.
func (g *generator) edgeLeaf(t *typ) string {
	if len(g.palette) > 2 && g.oneIn(4) {
		return f("%s(%s)", t, pick(g, "x", "step", f("x + (%s)", g.edgeConstant(tInt)), f("x * (%s)", g.edgeConstant(tInt)), "nx - 2*x"))
	}
	return f("%s(%s)", t, g.element(g.inputs[g.IntN(2)], -1))
}

// edges writes arithmetic alone. Some of it goes from small integers to small
// integers, which has lanes of 16 bits.
func (g *generator) edges(outputs []variable) {
	work := g.palette[2]
	if g.oneIn(2) {
		g.palette = g.palette[:2]
		for range 4 {
			a := g.newArray("Out", g.number(), "a")
			g.line("%s = %s(%s)", g.along(a, axis{}, ""), a.elem, g.filter(work, 3))
		}
		return
	}
	for range 12 {
		t := pick(g, work, work, g.number())
		g.observe(g.expr(t, 1+g.IntN(3)), t)
	}
	g.line("%s = h", outputs[0].name)
}

// filter returns arithmetic of the kind that images get.
func (g *generator) filter(t *typ, depth int) string {
	if depth == 0 {
		return f("%s(%s)", t, g.along(g.inputs[g.IntN(2)], g.axes[len(g.axes)-1], pick(g, "x", "(x - 1)", "(x + 1)")))
	}
	x, y, c := g.filter(t, depth-1), g.filter(t, g.IntN(depth)), pick(g, 2, 3, 5, 9, 16, 127, 255, 256, 257, 1000, 32767, 65535)
	return pick(g,
		f("(%s %s %s)", x, pick(g, "+", "+", "-", "*", "&", "^"), y), f("(%s %s %d)", x, pick(g, "+", "-", "*", "/", "/", "&"), c),
		f("(%s %s %d)", x, pick(g, ">>", ">>", "<<"), g.IntN(18)), f("%s(%s, %s)", pick(g, "min", "max"), x, pick(g, y, fmt.Sprint(c))),
		f("choose(%s < %s, %[1]s, %[3]d)", x, y, c), f("%s(%s(%s))", t, g.number(), x))
}
