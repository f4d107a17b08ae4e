package random

import (
	"slices"
	"strings"
)

// stencil writes a light body with few branches. The vector loops have special
// forms for those: several rows or vectors at once, values that neighbours share,
// and sweeps in place.
func (g *generator) stencil(outputs []variable) {
	t, first := g.number(), len(g.vars)
	switch g.IntN(5) {
	case 0:
		g.sweep(t)
		return
	case 1: // a long chain
		g.define(t, g.expr(t, 1))
		v := g.vars[first].name
		g.line("for range %s {\n%s = %[2]s*%s + %s\n}", pick(g, "9", "40", "step+3"), v, g.expr(t, 1), g.operand(t, 0))
	case 2, 3:
		g.define(t, g.flux(t))
	}
	for _, v := range g.vars[first:] {
		g.observe(v.name, v.typ)
		g.line("%s = h", outputs[0].name)
	}
	for _, out := range outputs[1:] {
		g.line("%s = %s", out.name, g.expr(out.typ, 1+g.IntN(3)))
	}
}

// flux returns a difference of one expression at neighbouring points.
func (g *generator) flux(t *typ) string {
	axes := slices.Clone(g.axes)
	moved := &g.axes[max(g.IntN(len(g.axes)), g.IntN(len(g.axes)))]
	index, a := moved.index, g.inputs[slices.Index(g.palette, t)]
	moved.index, g.near = "@", true
	e := f("(%s * %s)", g.element(a, -1), g.expr(t, 2))
	g.axes, g.near = axes, false
	at := func(offset string) string { return strings.ReplaceAll(e, "@", "("+index+offset+")") }
	return pick(g, at("+1")+" - "+at(""), at("")+" - "+at("-1"), at("-1")+" + "+at("")+" + "+at("+1"))
}

// sweep updates a grid from neighbours of the other colour.
func (g *generator) sweep(t *typ) {
	a := g.newArray("", t, "sweep")
	value := g.expr(t, 1)
	for _, ax := range g.axes {
		value += f(" + %s - %s", g.along(a, ax, f("(%s - 1)", ax.index)), g.along(a, ax, f("(%s + 1)", ax.index)))
	}
	g.line("%s %s %s", g.along(a, axis{}, ""), pick(g, "=", "+="), value)
}
