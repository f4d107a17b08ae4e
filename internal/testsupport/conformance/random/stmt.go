package random

import (
	"slices"
	"strings"
)

// variable is anything that can be named without a choice of subscript.
type variable struct {
	name     string
	typ      *typ
	writable bool
}

// label is an enclosing loop. Go refuses a label that nothing uses.
type label struct {
	name string
	used bool
}

func (g *generator) line(format string, args ...any) { g.lines = append(g.lines, f(format, args...)) }

func (g *generator) define(t *typ, value string) {
	v := variable{g.local("v"), t, true}
	g.line("%s := %s", v.name, value)
	g.vars = append(g.vars, v)
}

// observe mixes every number in e into the function's hash.
func (g *generator) observe(e string, t *typ) {
	for i := range t.len {
		g.observe(f("%s[%d]", e, i), t.parts[0])
	}
	for i := 0; t.len == 0 && i < len(t.parts); i++ {
		g.observe(f("%s.f%d", e, i), t.parts[i])
	}
	if t.kind != compound {
		g.line("h = h*31 + %s(%s)", g.hash, g.word(t, func(*typ, int) string { return e }, 0))
	}
}

// block writes n statements in a new scope, whose variables it observes, and then calls last.
func (g *generator) block(n int, last func()) {
	vars, axes := len(g.vars), slices.Clone(g.axes)
	g.nesting++
	for range n {
		g.stmt()
	}
	for _, v := range g.vars[vars:] {
		g.observe(v.name, v.typ)
	}
	last()
	g.vars, g.axes = g.vars[:vars], axes
	g.nesting--
}

func (g *generator) body() { g.block(1+g.IntN(2), func() {}) }

// place returns something to assign to, and its type.
func (g *generator) place() (string, *typ) {
	v := pick(g, those(g.vars, func(v variable) bool { return v.writable })...)
	t := v.typ
	for t.kind == compound && !g.oneIn(4) {
		t = pick(g, t.parts...)
	}
	return g.part(v.name, v.typ, t, 0), t
}

func (g *generator) stmt() {
	g.budget--
	choice, kernel := g.IntN(23), len(g.inputs) > 0
	if g.budget <= 0 || g.nesting > 3 {
		choice = g.IntN(8)
	}
	switch {
	case kernel && g.roaming && !g.oneIn(3):
		g.footprint()
	case choice < 3:
		t := g.anyType()
		g.define(t, pick(g, g.expr(t, 3), g.expr(t, 2), g.expr(t, 2), g.constant(t)))
	case choice < 7:
		g.assign()
	case choice == 7 && len(g.bins) > 0:
		g.accumulate()
	case choice < 9 && len(g.helpers) > 0:
		g.callStmt(pick(g, g.helpers...))
	case choice < 12:
		g.ifStmt()
	case choice < 13:
		g.switchStmt()
	case choice < 16:
		g.loop()
	case choice < 18 || len(g.loops) > 0 && g.oneIn(2):
		g.line("if %s {", g.condition(1))
		g.block(g.IntN(2), g.jump)
		g.line("}")
	case choice < 22 && kernel:
		g.footprint()
	case g.risky:
		g.risk()
	default:
		g.assign()
	}
}

func (g *generator) accumulate() {
	for _, a := range g.bins {
		index := pick(g, g.small(1, 15), g.small(0, 15), "3")
		g.line("%s[%s] %s", a.name, index, pick(g, "++", "+= "+g.expr(a.elem, 1), "+= "+g.expr(a.elem, 0), "-= "+g.operand(a.elem, 1)))
	}
}

func (g *generator) footprint() {
	pick(g, g.indexVariable, g.window, func() { g.guarded(1+g.IntN(3), g.probe) }, func() { g.guarded(1, g.probe) })()
}

func (g *generator) assign() {
	p, t := g.place()
	switch choice := g.IntN(10); {
	case choice == 0:
		q, u := g.place()
		g.line("%s, %s = %s, %s", p, q, g.expr(t, 1), g.expr(u, 1))
	case choice < 4 || t.kind == compound || t == tBool:
		g.line("%s = (%s)", p, g.operand(t, 3))
	case choice == 4:
		g.line("%s%s", p, pick(g, "++", "--"))
	case t.kind == float:
		g.line("%s %s= %s", p, pick(g, "+", "+", "-", "*", "/"), g.expr(t, 2))
	case choice == 5:
		g.line("%s %s", p, pick(g, "/= "+g.divisor(t, 1), "%= "+g.divisor(t, 1), "<<= "+g.shiftCount(t, 1), ">>= "+g.shiftCount(t, 1)))
	default:
		g.line("%s %s= %s", p, pick(g, "+", "+", "-", "*", "&", "|", "^", "&^"), g.operand(t, 2))
	}
}

// risk writes the kernel's one line that may fault, which it does only if slack is 0.
func (g *generator) risk() {
	g.risky = false
	n := f("(%s + slack)", g.small(1, 7))
	g.line(pick(g, "h += 1000 / %[2]s(%[1]s)", "h ^= h << (%[1]s - 1)", "h += [16]%[2]s{1, 2, 3, 9: 4}[%[1]s-1]", "_ = 7 %% %[1]s"), n, g.hash)
}

func (g *generator) callStmt(h helper) {
	if h.mutates {
		g.define(h.params[0], g.expr(h.params[0], 0))
		g.line("%s.%s(%s)", g.vars[len(g.vars)-1].name, h.name, g.expr(h.params[1], 1))
		return
	}
	call := g.call(h, 1)
	var names []string
	for _, t := range h.results {
		names = append(names, g.local("v"))
		g.vars = append(g.vars, variable{names[len(names)-1], t, true})
	}
	g.line("%s := %s", strings.Join(names, ", "), call)
}

func (g *generator) ifStmt() {
	g.line("if %s {", g.expr(tBool, 2))
	g.body()
	if g.oneIn(4) {
		g.line("} else if %s {", g.condition(1))
		g.body()
	}
	if g.oneIn(2) {
		g.line("} else {")
		g.body()
	}
	g.line("}")
}

func (g *generator) switchStmt() {
	clauses := []string{"case 0, 5:", "case 1:", "case 2, 3, 7:", "default:"}
	if g.oneIn(2) {
		g.line("switch %s {", g.small(1, 7))
	} else {
		g.line("switch {")
		for i := range 3 {
			clauses[i] = f("case %s:", g.condition(1))
		}
	}
	g.Shuffle(len(clauses), func(i, j int) { clauses[i], clauses[j] = clauses[j], clauses[i] })
	clauses = clauses[:2+g.IntN(2)]
	for i, clause := range clauses {
		g.line("%s", clause)
		if g.oneIn(5) {
			g.line("if %s {\nbreak\n}", g.condition(0))
		}
		g.block(1, func() {
			if i < len(clauses)-1 && g.oneIn(3) {
				g.line("fallthrough")
			}
		})
	}
	g.line("}")
}

// loop writes a loop that runs a few times at most.
func (g *generator) loop() {
	k, l, start := g.local("k"), &label{name: g.local("loop")}, len(g.lines)
	vars, offsets := len(g.vars), len(g.offsets)
	counter := variable{name: k, typ: tInt}
	arrays := those(g.vars, func(v variable) bool { return v.typ.len > 0 })
	switch choice := g.IntN(8); {
	case choice == 0 && len(arrays) > 0:
		over, e := pick(g, arrays...), g.local("e")
		g.line("for %s, %s := range %s {", k, e, over.name)
		g.observe(e, over.typ.parts[0])
		g.vars = append(g.vars, variable{e, over.typ.parts[0], true})
	case choice == 1:
		counter.typ = tUint32
		g.line("for %s := %s; %[1]s > 3; %[1]s >>= 7 {", k, g.converted(tUint32, g.number(), 1))
	case choice < 5:
		g.line("for %s {", strings.NewReplacer("K", k, "S", g.small(1, 3)).Replace(pick(g, "K := range S", "K := range 3", "K := 0; K < S; K++", "K := S; K > 0; K--")))
		g.offsets = append(g.offsets, f("(%s - 1)", k))
	default:
		g.line("for %s {", strings.NewReplacer("K", k, "O", g.offset()).Replace(pick(g, "K := -1; K <= 1; K++", "K := 2; K >= -2; K -= 2", "K := -2; K < O; K++", "K := O; K != 3; K++")))
		g.offsets = append(g.offsets, k)
	}
	g.line("h += %s(%s)", g.hash, k)
	g.vars, g.loops = append(g.vars, counter), append(g.loops, l)
	g.block(1+g.IntN(3), func() {})
	g.line("}")
	g.vars, g.offsets, g.loops = g.vars[:vars], g.offsets[:offsets], g.loops[:len(g.loops)-1]
	if l.used {
		g.lines[start] = l.name + ":\n" + g.lines[start]
	}
}

func (g *generator) jump() {
	switch {
	case len(g.loops) == 0 || g.oneIn(5):
		g.leave()
	case g.oneIn(2):
		g.line("%s", pick(g, "break", "continue"))
	default:
		l := pick(g, g.loops...)
		l.used = true
		g.line("%s %s", pick(g, "break", "continue"), l.name)
	}
}
