package random

import "strings"

// array is a slice parameter. Its style is the start of its name, which gives its
// shape; see package conformance.
type array struct {
	name, style string
	elem        *typ
}

// axis is a loop index, the length of the grid along it, and the variables in
// scope that lie within that length.
type axis struct {
	index, len string
	inside     []string
}

func (g *generator) newArray(role string, elem *typ, styles ...string) array {
	style, rank := pick(g, styles...), len(g.axes)
	switch style {
	case "flat", "lut":
		rank = 1
	case "planes":
		rank++
	}
	a := array{g.local(style + role), style, elem}
	g.params = append(g.params, f("%s %s%s", a.name, strings.Repeat("[]", rank), elem))
	return a
}

// at returns an element of a, given a subscript within the grid for each axis.
func (g *generator) at(a array, subscript func(axis) string) string {
	e, flat := a.name, ""
	if a.style == "planes" {
		e += f("[%d]", g.IntN(3))
	}
	for _, ax := range g.axes {
		switch s := subscript(ax); {
		case a.style == "wide":
			e += f("[2*%s+%d]", s, g.IntN(2))
		case a.style != "flat":
			e += "[" + s + "]"
		case flat == "":
			flat = s
		default:
			flat = f("(%s*%s+%s)", flat, ax.len, s)
		}
	}
	if flat != "" {
		e += "[" + flat + "]"
	}
	return e
}

// element returns some element of an input that exists for every point of the usual box.
func (g *generator) element(a array, depth int) string {
	if a.style == "lut" && depth < 0 {
		return f("%s[%s&15]", a.name, pick(g, g.axes...).index)
	} else if a.style == "lut" {
		return f("%s[%s]", a.name, g.small(-1, 15))
	}
	return g.at(a, func(ax axis) string { return g.subscript(ax, depth) })
}

// offset returns an int from -2 to 2.
func (g *generator) offset() string {
	if g.near {
		return pick(g, "(-1)", "1")
	}
	if g.oneIn(2) && (!g.plain || g.oneIn(4)) {
		return pick(g, g.offsets...)
	}
	return pick(g, "(-2)", "(-1)", "(-1)", "1", "1", "2")
}

func (g *generator) subscript(ax axis, depth int) string {
	i, n := ax.index, ax.len
	switch choice := g.IntN(20); {
	case choice < 7:
		return i
	case choice < 13 || g.plain && choice < 18:
		return f("(%s + %s)", i, g.offset())
	case choice < 16 && len(ax.inside) > 0:
		return pick(g, ax.inside...)
	case choice == 16 && depth >= 0:
		return pick(g, f("(%s + %s - 1)", i, g.small(-1, 3)), f("(%s %% %s)", g.small(-1, 4095), n))
	}
	return strings.NewReplacer("I", i, "N", n, "C", pick(g, "1", "1", "2", "5"), "O", g.offset(), "J", pick(g, g.axes...).index).Replace(pick(g,
		"((I + C) % N)", "((I + N - C) % N)", "((I + O + N) % N)", "wrap(I+O-C/2, N)", "wrap(I+C, N)",
		"min(I+C, N-1)", "max(I-C, 0)", "min(max(I+C*O, 0), N-1)",
		"(I / C)", "((I + 1) / 2)", "((3*I + C) / 4)", "(I >> 1)", "(I &^ 1)", "(I % C)", "(N - 1 - I)", "(J % N)", "(C - 1)"))
}

// wildIndex returns an int that follows a loop index in no safe way.
func (g *generator) wildIndex(ax axis, depth int) string {
	if depth == 0 {
		return pick(g, ax.index, ax.index, ax.index, f("(%s - %s)", ax.index, ax.len), f("(%s + %s)", ax.index, g.offset()), g.subscript(ax, 0))
	}
	x, y, c := g.wildIndex(ax, depth-1), pick(g, g.wildIndex(ax, 0), g.offset(), ax.len), 1+g.IntN(7)
	return strings.NewReplacer("X", x, "Y", y, "C", f("%d", c), "N", ax.len, "P", g.expr(tBool, 0)).Replace(pick(g,
		"(X + C)", "(X - C)", "(X + Y)", "(X - Y)", "(Y - X)", "(X * C)", "(X * Y)", "(X / C)", "(X / -C)", "(X % C)", "(X % N)", "(X % (N - 1))", "(-X)",
		"min(X, Y)", "max(X, Y)", "min(X, C)", "max(X, C)", "(X >> (C & 3))", "(X << (C & 3))", "(X & C)", "(X | C)", "(X ^ C)",
		"int(uint8(X))", "int(int8(X))", "int(int32(X))", "int(uint(X) % uint(N))", "int(uint32(X) / C)", "wrap(X, N)", "choose(P, X, Y)", "choose(X < Y, X, Y+C)"))
}

// cutAxis favours the axis along which devices split the work.
func (g *generator) cutAxis() *axis { return &g.axes[pick(g, 0, 0, g.IntN(len(g.axes)))] }

// along returns an element of a that has subscript j on one axis.
func (g *generator) along(a array, on axis, j string) string {
	return g.at(a, func(ax axis) string {
		if ax.index == on.index {
			return j
		}
		return ax.index
	})
}

// probe reads an array of its own, so that no wider footprint hides a wrong one.
func (g *generator) probe(on axis, j string) {
	a := g.newArray("In", g.hash, "a", "a", "a", "wide", "flat")
	g.observe(g.along(a, on, j), a.elem)
}

// guarded tests a wild index, and calls use where it is in range.
func (g *generator) guarded(depth int, use func(on axis, j string)) {
	on, j := *g.cutAxis(), g.local("j")
	test := pick(g, "J >= 0 && J < N", "uint(J) < uint(N)", "!(J < 0 || J > N-1)", "0 < J && J < N-1")
	g.line("if %s := %s; %s {", j, g.wildIndex(on, depth), strings.NewReplacer("J", j, "N", on.len).Replace(test))
	use(on, j)
	g.line("}")
}

// indexVariable declares a subscript that control flow chooses, and reads through it.
func (g *generator) indexVariable() {
	ax, j := g.cutAxis(), g.local("j")
	g.line("%s := %s", j, g.subscript(*ax, 0))
	for range 1 + g.IntN(2) {
		g.line("%s", strings.NewReplacer("J", j, "N", ax.len, "S", g.subscript(*ax, 0), "P", g.expr(tBool, 1), "K", g.small(0, 3)).Replace(pick(g,
			"if P {\nJ = S\n}", "if J++; J == N {\nJ = 0\n}", "if J -= 3; J < 0 {\nJ += N\n}", "if J > 0 {\nJ--\n}", "if J += 4; J >= N {\nJ = N - 1\n}",
			"if J += 3; J >= N {\nJ = 0\n}", "if J -= 2; J < 0 {\nJ = N - 1\n}", "if J == 0 {\nJ = N\n}\nJ--", "if J += 4; J > N-1 {\nJ -= N\n}",
			"if J += 2; J >= N {\nJ = 2*N - 2 - J\n}", "for range K {\nJ = (J + 1) % N\n}", "for J > 1 && J%4 != 0 {\nJ--\n}")))
	}
	g.probe(*ax, j)
	ax.inside = append(ax.inside, j)
}

// window reads through the counter of a loop whose ends follow the point.
func (g *generator) window() {
	on, j := *g.cutAxis(), g.local("j")
	g.line("%s", strings.NewReplacer("J", j, "N", on.len, "S", g.subscript(on, 0), "I", on.index, "O", g.offset(), "C", pick(g, "1", "2", "3")).Replace(pick(g,
		"for J := max(I-C, 0); J <= min(I+C, N-1); J++ {", "for J := I - 2; J <= I+O; J += C {", "for J := I + 2; J > I+O; J -= C {",
		"for J := I &^ 3; J < I; J++ {", "for J := S; J >= 0 && J > I-4; J -= C {", "for J := I + O; J < N && J < I+5; J++ {",
		"for J := int32(I) - 2; J < int32(I)+int32(O); J += C {", "for J := uint(I); J < uint(I)+C; J++ {")))
	g.probe(on, f("int(%s)", j))
	if g.oneIn(3) {
		g.line("if %s {\n%s\n}", g.condition(0), pick(g, "break", j+" += 0", "continue"))
	}
	g.line("}")
}

// meet writes and reads one array at wild indices.
func (g *generator) meet() {
	a := g.newArray("", g.hash, "shared")
	g.guarded(g.IntN(3), func(on axis, j string) {
		g.line("%s = %[1]s*3 + %s(x+%s*99)", g.along(a, on, j), g.hash, g.axes[0].index)
	})
	if g.oneIn(2) {
		g.guarded(g.IntN(2), func(on axis, j string) { g.observe(g.along(a, on, j), a.elem) })
	}
}
