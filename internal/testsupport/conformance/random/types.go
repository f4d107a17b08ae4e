package random

import (
	"fmt"
	"slices"
	"strings"
)

type kind int

const (
	boolean kind = iota
	signed
	unsigned
	float
	compound
)

// typ is a Go type. An array has len parts of one type; a struct has fields f0, f1…
type typ struct {
	name  string
	kind  kind
	bits  int
	parts []*typ
	len   int
}

func (t *typ) String() string { return t.name }
func (t *typ) isInt() bool    { return t.kind == signed || t.kind == unsigned }

// holds reports whether t is u or has a part that is.
func (t *typ) holds(u *typ) bool {
	return t == u || slices.ContainsFunc(t.parts, func(part *typ) bool { return part.holds(u) })
}

var (
	tBool    = &typ{name: "bool"}
	tInt     = &typ{name: "int", kind: signed, bits: 64}
	tUint32  = &typ{name: "uint32", kind: unsigned, bits: 32}
	tUint64  = &typ{name: "uint64", kind: unsigned, bits: 64}
	tFloat32 = &typ{name: "float32", kind: float, bits: 32}
	tFloat64 = &typ{name: "float64", kind: float, bits: 64}

	numbers = []*typ{
		tInt, tUint32, tUint64, tFloat32, tFloat32, tFloat32, tFloat64, tFloat64, tFloat64,
		{name: "int8", kind: signed, bits: 8}, {name: "int16", kind: signed, bits: 16},
		{name: "int32", kind: signed, bits: 32}, {name: "int64", kind: signed, bits: 64},
		{name: "uint8", kind: unsigned, bits: 8}, {name: "uint16", kind: unsigned, bits: 16}, {name: "uint", kind: unsigned, bits: 64},
		{name: "level", kind: signed, bits: 16}, {name: "mask", kind: unsigned, bits: 32},
		{name: "metres", kind: float, bits: 32}, {name: "joules", kind: float, bits: 64},
	}
)

// untyped returns a constant that fits t.
func (g *generator) untyped(t *typ) string {
	if edgy(g.seed) && t.isInt() {
		return g.edgeConstant(t)
	}
	switch t.kind {
	case boolean:
		return pick(g, "true", "false")
	case float:
		return pick(g, "0", "1", "-1", "2", "0.5", "0.1", "-2.5", "3", "(1.0/3)", "1e-40", "3e38", "0x1p31", "0x1p63", "16777217", "math.Pi", "255.5")
	case compound:
		var parts []string
		for i := range max(t.len, len(t.parts)) {
			parts = append(parts, g.untyped(t.parts[i%len(t.parts)]))
		}
		return t.name + "{" + strings.Join(parts, ", ") + "}"
	case signed:
		least := int64(-1) << (t.bits - 1)
		return fmt.Sprint(pick(g, 0, 1, -1, 2, -2, 3, 4, 7, -8, 10, 64, least, ^least, int64(g.Uint64())>>(64-t.bits)))
	}
	most := ^uint64(0) >> (64 - t.bits)
	return fmt.Sprint(pick(g, 0, 1, 2, 3, 4, 7, 10, 16, 255, most, most/2+1, g.Uint64()&most))
}

// constant returns a constant of type t, or a literal made of them.
func (g *generator) constant(t *typ) string {
	if t.kind == compound || t == tBool {
		return g.untyped(t)
	}
	return f("%s(%s)", t, g.untyped(t))
}

func (g *generator) number() *typ { return pick(g, g.palette...) }

// anyType returns a type that the kernel uses, most often a number.
func (g *generator) anyType() *typ {
	switch {
	case g.oneIn(8):
		return tBool
	case len(g.compounds) > 0 && g.oneIn(3):
		return pick(g, g.compounds...)
	}
	return g.number()
}

// declareCompound adds a struct or a fixed array to the kernel's types.
func (g *generator) declareCompound() {
	t := &typ{kind: compound, name: g.global("shape"), parts: []*typ{g.anyType()}}
	if g.oneIn(2) {
		t.len = 2 + g.IntN(3)
		g.declare("type %s [%d]%s", t, t.len, t.parts[0])
	} else {
		fields := f("f0 %s\n", t.parts[0])
		for i := range 1 + g.IntN(2) {
			t.parts = append(t.parts, g.anyType())
			fields += f("f%d %s\n", i+1, t.parts[i+1])
		}
		g.declare("type %s struct {\n%s}", t, fields)
	}
	g.compounds = append(g.compounds, t)
}
