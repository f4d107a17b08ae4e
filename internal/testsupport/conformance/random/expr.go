package random

import (
	"slices"
	"strings"
)

// expr returns an expression of type t. It is never a constant, so Go finds no
// overflow in it, and it never panics within the usual box.
func (g *generator) expr(t *typ, depth int) string {
	if depth <= 0 || g.oneIn(7) {
		return g.leaf(t, depth)
	}
	depth--
	if callable := g.returning(t); len(callable) > 0 && g.oneIn(6) {
		return g.call(pick(g, callable...), depth)
	}
	switch {
	case g.oneIn(14):
		return f("choose(%s, %s, %s)", g.expr(tBool, depth), g.expr(t, depth), g.operand(t, depth))
	case t.kind == compound:
		var parts []string
		for i := range max(t.len, len(t.parts)) - g.IntN(2) {
			key := f("f%d: ", i)
			if t.len > 0 {
				key = ""
			}
			parts = append(parts, key+g.operand(t.parts[i%len(t.parts)], depth))
		}
		return f("(%s{%s})", t, strings.Join(parts, ", "))
	case t == tBool:
		return g.condition(depth)
	case g.oneIn(6):
		return f("%s(%s)", t, g.expr(g.number(), depth))
	case g.oneIn(8):
		return f("%s(%s, %s)", pick(g, "min", "max"), g.expr(t, depth), g.operand(t, depth))
	case g.oneIn(10):
		return f("(-%s)", g.expr(t, depth))
	case t.kind == float && g.oneIn(4):
		return f("%s(%s)", t, g.math(t, depth))
	case t.kind == float:
		return g.binary(t, depth, pick(g, "+", "-", "*", "+", "-", "*", "/"))
	}
	return g.integer(t, depth)
}

// operand is expr, or sometimes a constant.
func (g *generator) operand(t *typ, depth int) string {
	if g.oneIn(3) {
		return f("(%s)", g.untyped(t))
	}
	return g.expr(t, depth)
}

func (g *generator) binary(t *typ, depth int, op string) string {
	x, y := g.expr(t, depth), g.operand(t, depth)
	if g.oneIn(3) {
		x, y = y, x
	}
	return f("(%s %s %s)", x, op, y)
}

func (g *generator) condition(depth int) string {
	switch g.IntN(10) {
	case 0, 1, 2:
		return f("(%s %s %s)", g.condition(depth-1), pick(g, "&&", "||"), g.expr(tBool, depth))
	case 3:
		return f("(!%s)", g.expr(tBool, depth))
	case 4:
		return g.binary(g.anyType(), depth, pick(g, "==", "!="))
	case 5:
		if t := g.number(); t.kind == float {
			return f(pick(g, "math.IsNaN(%s)", "math.IsInf(%s, 0)", "math.IsInf(%s, -1)", "math.Signbit(canon(%s))"), g.converted(tFloat64, t, depth))
		}
		return f("(%s == 1)", g.small(depth, 1))
	}
	return g.binary(g.number(), depth, pick(g, "<", "<=", ">", ">="))
}

func (g *generator) converted(to, from *typ, depth int) string {
	return f("%s(%s)", to, g.expr(from, depth))
}

// small returns an int that has only bits of mask.
func (g *generator) small(depth, mask int) string {
	return f("(%s & %d)", g.converted(tInt, g.number(), depth), mask)
}

func (g *generator) integer(t *typ, depth int) string {
	switch g.IntN(12) {
	case 0, 1:
		return f("(%s %s %s)", g.expr(t, depth), pick(g, "/", "%"), g.divisor(t, depth))
	case 2, 3:
		return f("(%s %s %s)", g.expr(t, depth), pick(g, "<<", ">>"), g.shiftCount(t, depth))
	case 4:
		return f("%s(%s)", t, g.bits(t, depth))
	case 5:
		return pick(g, f("(^%s)", g.expr(t, depth)), f("(%s << %s)", g.constant(t), g.small(depth, 127)))
	}
	return g.binary(t, depth, pick(g, "+", "-", "*", "+", "-", "*", "&", "|", "^", "&^"))
}

func (g *generator) divisor(t *typ, depth int) string {
	if c := g.untyped(t); c != "0" && g.oneIn(2) {
		return "(" + c + ")"
	}
	return f(pick(g, "nonzero(%s)", "(%s | 1)"), g.expr(t, depth))
}

func (g *generator) shiftCount(t *typ, depth int) string {
	switch g.IntN(4) {
	case 0:
		return g.small(depth, pick(g, t.bits-1, 2*t.bits-1))
	case 1:
		return f("%s(%s)", pick(g, "uint8", "uint32", "uint64"), g.expr(g.number(), depth))
	case 2: // a constant to the translator, which vet does not see is too large
		return f("first(%d, 0)", t.bits-1+g.IntN(3))
	}
	return f("%d", g.IntN(t.bits))
}

func (g *generator) bits(t *typ, depth int) string {
	n := pick(g, t.bits, t.bits, 32)
	arg := func() string { return f("uint%d(%s)", n, g.expr(t, depth)) }
	either := pick(g, "first", "second")
	switch choice := g.IntN(8); {
	case choice == 0:
		return f("bits.RotateLeft%d(%s, %s)", n, arg(), g.converted(tInt, t, depth))
	case choice == 1 && n > 8:
		return f("bits.ReverseBytes%d(%s)", n, arg())
	case choice == 2 && n >= 32:
		return f("%s(bits.Mul%d(%s, %s))", either, n, arg(), arg())
	case choice == 3 && n >= 32:
		return f("%s(bits.%s%d(%s, %s, %s&1))", either, pick(g, "Add", "Sub"), n, arg(), arg(), arg())
	case choice == 4 && n >= 32:
		return f("%s(bits.Div%d(%s>>1, %s, %s|1<<%d))", either, n, arg(), arg(), arg(), n-1)
	case choice == 5:
		return g.word(g.number(), g.expr, depth)
	}
	return f("bits.%s%d(%s)", pick(g, "OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), n, arg())
}

// word returns an integer that shows all the bits of what value gives.
func (g *generator) word(t *typ, value func(*typ, int) string, depth int) string {
	switch t.kind {
	case float:
		return f("word%d(float%[1]d(%s))", t.bits, value(t, depth))
	case boolean:
		return f("choose(%s, 1, 2)", value(t, depth))
	}
	return value(t, depth)
}

func (g *generator) math(t *typ, depth int) string {
	arg := func() string { return g.converted(tFloat64, t, depth) }
	switch choice := g.IntN(24); {
	case choice < 6 && g.fused:
		return f("math.FMA(%s, %s, %s)", arg(), arg(), arg())
	case choice == 6:
		return f("math.%s(%s, %s)", pick(g, "Min", "Max", "Dim", "Nextafter", "Mod", "Remainder"), arg(), arg())
	case choice == 7:
		return f("math.Copysign(%s, canon(%s))", arg(), arg())
	case choice == 8:
		return f("math.Ldexp(%s, int(int16(%s)))", arg(), g.expr(g.number(), depth))
	case choice == 9:
		return f("%s(math.%s(%s))", pick(g, "first", "second"), pick(g, "Modf", "Frexp"), arg())
	case choice == 10:
		return f("math.Float%dfrombits(uint%[1]d(%s))", t.bits, g.word(g.number(), g.expr, depth))
	case choice == 11:
		return f("(%s %s %s)", arg(), pick(g, "+", "*"), pick(g, "math.Inf(-1)", "math.Copysign(0, -1)", "math.NaN()"))
	}
	return f("math.%s(%s)", pick(g, "Sqrt", "Sqrt", "Abs", "Abs", "Floor", "Ceil", "Trunc", "Round", "RoundToEven"), arg())
}

// leaf reads a variable, an element or a part of one.
func (g *generator) leaf(t *typ, depth int) string {
	if edgy(g.seed) && t != tBool && !g.oneIn(6) {
		return g.edgeLeaf(t)
	}
	if t.isInt() && g.ordered && g.oneIn(6) {
		return f("%s(next(&seq))", t)
	}
	if inputs := those(g.inputs, func(a array) bool { return a.elem.holds(t) }); len(inputs) > 0 && g.oneIn(2) {
		a := pick(g, inputs...)
		return g.part(g.element(a, depth), a.elem, t, depth)
	}
	if vars := those(g.vars, func(v variable) bool { return v.typ.holds(t) }); len(vars) > 0 {
		v := vars[max(g.IntN(len(vars)), g.IntN(len(vars)))] // the newer ones vary more
		return g.part(v.name, v.typ, t, depth)
	}
	// Every function has a variable of the palette's first type.
	x := g.leaf(g.palette[0], depth)
	switch t.kind {
	case boolean:
		return f("(%s > 1)", x)
	case compound:
		return f("choose(%s > 1, %s, %s)", x, g.untyped(t), g.untyped(t))
	}
	return f("%s(%s)", t, x)
}

// part returns a part of type want of e, which has type t.
func (g *generator) part(e string, t, want *typ, depth int) string {
	for t != want {
		i := g.IntN(len(t.parts))
		switch {
		case !t.parts[i].holds(want):
			continue
		case t.len == 0:
			e += f(".f%d", i)
		case depth >= 0 && g.oneIn(2):
			e += f("[%s%%%d]", g.small(-1, 7), t.len)
		default:
			e += f("[%d]", g.IntN(t.len))
		}
		t = t.parts[i]
	}
	return e
}

func (g *generator) returning(t *typ) []helper {
	return those(g.helpers, func(h helper) bool { return !h.mutates && slices.Equal(h.results, []*typ{t}) })
}

func (g *generator) call(h helper, depth int) string {
	args := make([]string, len(h.params))
	for i, t := range h.params {
		args[i] = g.expr(t, depth)
	}
	if h.method {
		return f("%s.%s(%s)", args[0], h.name, strings.Join(args[1:], ", "))
	}
	return f("%s(%s)", h.name, strings.Join(args, ", "))
}
