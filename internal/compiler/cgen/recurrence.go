package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/opt"
)

// An inner loop that walks a line of an array, and needs the element before, is slow as it
// stands: it waits for each store to come back as a load, and uses little of each row that it
// passes. Such a kernel gets up to two more forms.
const (
	carriedForm form = "carried" // keeps the last trip's elements in registers
	stripsForm  form = "strips"  // runs each trip for a long strip of points
)

const (
	maxStrip       = 512 // points
	maxStripArrays = 12  // variables that wait on the stack, a strip of each
	maxPhases      = 8
	tripsAhead     = 2 // how early a strip's elements are fetched
)

// recurrence holds those forms. Either may be missing.
type recurrence struct {
	k       *ir.Kernel
	carried *vectorLoop
	phases  []opt.Phase

	onlyTotals bool // carried then comes first, since strips would load and store a total at each trip
}

// findRecurrence returns the forms for the kernel of a plain loop. If that works lane by lane,
// they pay only where they save loads, and nothing is gathered.
func findRecurrence(plain *vectorLoop) (r recurrence) {
	r.k = plain.k
	if !plain.nested || plain.ops > maxBlockedOps {
		return r
	}
	k, ways := opt.Carry(r.k)
	if k == nil || plain.laneWise > 0 && (ways == opt.ByVariable || plain.gathers()) {
		return r
	}
	r.onlyTotals = ways == opt.ByTotal
	start := builder{k: k, rows: 1, copies: 1, label: string(carriedForm)}
	if plain.laneWise > 0 {
		start.fetches = firstAccesses(loopsIn(k.Body), map[*ir.Array]bool{})
	} else if r.phases = opt.Interchange(r.k); len(r.phases) > maxPhases || len(r.stripArrays()) > maxStripArrays {
		r.phases = nil
	}
	if side := start; plain.laneWise == 0 && len(k.Locals) == 0 {
		side.copies = plain.maxCopies()
		r.carried = side.vectorise()
	}
	if r.carried == nil {
		r.carried = start.vectorise()
	}
	return r
}

// gathers reports whether the loop works lane by lane for any reason but a stride.
func (v *vectorLoop) gathers() (found bool) {
	v.masked.eachLive(func(n *node) { found = found || n.remark != "" && !n.isStrided() })
	return found
}

// firstAccesses picks one access to each array that is not yet seen, and marks that as seen.
func firstAccesses(list []ir.Stmt, seen map[*ir.Array]bool) map[*ir.Elem]bool {
	first := map[*ir.Elem]bool{}
	ir.InspectAll(list, func(e ir.Expr) {
		if e, ok := e.(*ir.Elem); ok && !seen[e.Array] {
			seen[e.Array], first[e] = true, true
		}
	})
	return first
}

func loopsIn(list []ir.Stmt) (loops []ir.Stmt) {
	ir.Walk(list, func(s ir.Stmt) {
		if _, ok := s.(*ir.Loop); ok {
			loops = append(loops, s)
		}
	})
	return loops
}

// maxTouched is the most bytes of an element that are fetched early.
const maxTouched = 64

// fetch asks the cache for what the access at a will soon need: the next vector's elements if the
// kernel has scratch or each lane has a row of its own, and otherwise the elements of a later row.
func (b *builder) fetch(a address) {
	at := b.byteAddress(a)
	if !at.linear() {
		return
	}
	if len(b.k.Scratch()) > 0 {
		b.effect(opTouchNext.with(min(a.scale, maxTouched)), at.args...)
	} else if !b.rowsInOrder && locate(at, a.t).spacing == 0 {
		b.effect(opTouchRows.with(a.scale), at.args...)
	} else if b.rowsInOrder {
		if later := b.atLaterTrip(at.offset, map[*node]*node{}); later != at.offset {
			b.effect(opTouch, b.ramp(ir.I64, later, at.stride).args[0])
		}
	}
}

// atLaterTrip returns what a scalar will be tripsAhead rows later.
func (b *builder) atLaterTrip(n *node, seen map[*node]*node) *node {
	switch {
	case n.is(opOuterIndex):
		return b.add(n, b.leaf(ir.I64, perSpan, opAhead.with(n.imm[0])))
	case n.level == perSpan || n.level > perRow || n.op == 0:
		return n
	case seen[n] == nil:
		seen[n] = b.Apply(n.op, n.t, mapped(n.operands, func(a *node) *node { return b.atLaterTrip(a, seen) })...)
	}
	return seen[n]
}

// stripArrays returns the arrays that the phases add to the kernel's.
func (r recurrence) stripArrays() []*ir.Array {
	if len(r.phases) == 0 {
		return nil
	}
	return r.phases[0].Kernel.Arrays[len(r.k.Arrays):]
}

// write prints the forms and lists them, best first. The plain loop must come before them.
func (r recurrence) write(t *text) (forms []form) {
	if r.carried == nil {
		return nil
	}
	t.directive("#if TK_BLOCKS")
	if len(r.phases) > 0 {
		r.writeStrips(t)
		forms = append(forms, stripsForm)
	}
	r.carried.write(t)
	t.directive("#endif")
	if r.onlyTotals {
		return slices.Insert(forms, 0, carriedForm)
	}
	return append(forms, carriedForm)
}

func writtenArrays(k *ir.Kernel) map[*ir.Array]bool {
	written := map[*ir.Array]bool{}
	ir.Walk(k.Body, func(s ir.Stmt) {
		if s, ok := s.(*ir.Store); ok {
			if e, ok := s.To.(*ir.Elem); ok {
				written[e.Array] = true
			}
		}
	})
	return written
}

// extent returns the tk_extent of an array, given the views.
func extent(views string, a *ir.Array, written bool) string {
	return fmt.Sprintf("tk_extent_of(%s + %d, %d, %d, %d)", views, a.ID, a.Rank, a.Size, bit(written))
}

// unlessOverlap leaves a call to the plain loop if an array that is written may overlap another.
func unlessOverlap(t *text, k *ir.Kernel) {
	written := writtenArrays(k)
	var extents []string
	for _, a := range k.Arrays {
		if !a.Bins {
			extents = append(extents, extent("frame->views", a, written[a]))
		}
	}
	t.line("const tk_extent extents[] = {%s};", strings.Join(extents, ", "))
	t.line("if (TK_RARELY(tk_any_overlap(extents, %d))) return TK_NAME(plain)(frame, span);", len(extents))
}

// writeStrips prints a loop for each phase, and one that calls them for each strip of each row.
func (r recurrence) writeStrips(t *text) {
	seen := map[*ir.Array]bool{}
	bounds := builder{k: r.k, graph: graph{known: map[nodeKey]*node{}}}
	var ends []*node
	for i, p := range r.phases {
		start := builder{k: p.Kernel, rows: 1, copies: 1, label: fmt.Sprint("phase", i), rowsInOrder: true}
		if p.First != p.Last {
			start.fetches = firstAccesses(p.Kernel.Body, seen)
		}
		start.vectorise().write(t)
		ends = append(ends, bounds.expr(p.First), bounds.expr(p.Last))
	}
	for _, n := range ends {
		n.mark()
		n.uses += 2 // so that it gets a name
	}

	last, p := r.k.Desc.Rank-1, &printer{text: t, spelt: map[instance]cexpr{}, copies: 1}
	t.open("static void TK_NAME(%s)(const tk_frame *frame, tk_span *span)", stripsForm)
	t.line("TK_ENTER;")
	t.line("tk_view views[%d];", len(r.k.Arrays)+len(r.stripArrays()))
	t.line("__builtin_memcpy(views, frame->views, %d * sizeof(tk_view));", len(r.k.Arrays))
	t.line("const tk_frame wider = {views, scalars};")
	for _, a := range r.stripArrays() {
		t.line("%s strip%d[%d + 16] __attribute__((aligned(64)));", ctype(storedType(a.Type)), a.ID, maxStrip)
	}
	t.line("const tk_i64 width = tk_strip(hi%d - lo%[1]d, %d);", last, maxStrip)
	p.nodes(bounds.outer[perSpan])
	nest{k: r.k, run: func() {
		p.nodes(bounds.outer[perRow])
		var trips []string
		for i, phase := range r.phases {
			trips = append(trips, fmt.Sprint("trips", i))
			t.line("const tk_i64 %s = tk_trips(%s, %s, %d);", trips[i], p.spell(ends[2*i], 0), p.spell(ends[2*i+1], 0), phase.Step)
		}
		t.open("for (; x < hi; x += width)")
		r.writeStrip(t, trips)
		t.close("")
	}}.write(t)
	t.close("")
}

// writeStrip runs the points from x, given the trips of each phase.
func (r recurrence) writeStrip(t *text, trips []string) {
	span := func(lo, hi []string) {
		if r.k.Desc.Rank > 1 {
			lo, hi = slices.Insert(lo, 0, "i0"), slices.Insert(hi, 0, "i0 + 1")
		}
		t.line("part = (tk_span){{%s}, {%s}, checker};", strings.Join(lo, ", "), strings.Join(hi, ", "))
	}
	call := func(name string) {
		t.line("TK_NAME(%s)(&wider, &part);", name)
		t.line("if (TK_RARELY(part.fault)) TK_FAIL(part.fault - 1);")
	}
	t.line("const tk_i64 end = tk_min_i64(x + width, hi);")
	t.line("tk_span part;")
	t.open("if (TK_RARELY(checker || (%s) < 0))", strings.Join(trips, " | "))
	span([]string{"x"}, []string{"end"})
	call("plain")
	t.line("continue;")
	t.close("")
	for _, a := range r.stripArrays() {
		t.line("views[%d] = (tk_view){(char *)strip%[1]d, -x};", a.ID)
	}
	for i := range r.phases {
		span([]string{"0", "x"}, []string{trips[i], "end"})
		call(fmt.Sprint("phase", i))
	}
}

// explain describes the forms.
func (r recurrence) explain() (lines []string) {
	if len(r.phases) > 0 {
		lines = append(lines, fmt.Sprintf("form %s runs each trip of the inner loops for up to %d points", stripsForm, maxStrip))
	}
	if r.carried != nil {
		lines = append(lines, fmt.Sprintf("form %s keeps a recurrence's elements in registers, unless arrays overlap", carriedForm))
	}
	return lines
}
