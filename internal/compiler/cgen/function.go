package cgen

import (
	"fmt"
	"strings"
)

// write prints the loop as a function.
func (v *vectorLoop) write(t *text) {
	k, p := v.k, &printer{text: t, spelt: map[instance]cexpr{}, copies: v.copies, differs: v.differs}
	t.directive("#define TK_WIDTH %d", v.width)
	t.open("static void TK_NAME(%s)(const tk_frame *frame, tk_span *span)", v.name())
	if v.rows > 1 && !v.padded {
		var spare []string
		for i := range k.Results {
			spare = append(spare, fmt.Sprintf("%#xu", identity(k, i).Bits))
		}
		t.line("tk_u64 spare[] = {%s};", strings.Join(append(spare, "0"), ", "))
		t.line("TK_SPARE_ROWS(TK_NAME(plain), 0, %d);", v.rows)
	}
	if v.label == string(carriedForm) {
		unlessOverlap(t, k)
	}
	enter(t, k)
	writeRow := v.writeRow
	if v.padded {
		t.line("TK_PADDED_ROWS(%d);", v.rows)
		writeRow = v.writePaddedRow
	}
	t.line("TK_VECTORS;")
	pointWriter{text: t, k: k, host: true}.paramTables()
	declareLocals(t, k)
	if v.late != nil {
		t.line("TK_LATE(%s);", suffix(loadedType(v.late.T)))
	}
	if v.rowsInOrder {
		writeDirections(t, k.Desc.Rank-1)
	}
	p.nodes(v.outer[perSpan])
	nest{
		k: k, rows: v.rows, directed: v.rowsInOrder,
		enter:  func(axis int) { p.nodes(v.outer[perRow-level(k.Desc.Rank-2-axis)]) },
		start:  func(i int) { v.startTotal(t, i) },
		run:    func() { writeRow(p) },
		finish: v.finishTotal,
	}.write(t)
	if v.late != nil {
		t.line("TK_FLUSH(%s, %s);", suffix(loadedType(v.late.T)), suffix(storedType(v.late.T)))
	}
	if v.streams {
		t.line("if (stream) TK_FENCE();")
	}
	t.close("")
}

// openSegment starts the loop over a row's segments, and prints the values that each has.
func (v *vectorLoop) openSegment(p *printer) {
	p.open("do")
	p.line("tk_i64 start = x, end = hi;")
	for _, n := range []*node{v.head, v.mayFault} {
		if n != nil {
			n.uses++ // so that it gets a name
		}
	}
	p.nodes(v.outer[perSegment])
}

// writeRow prints the loops from x to hi. Each segment is a masked head, then
// full vectors, then a masked tail.
func (v *vectorLoop) writeRow(p *printer) {
	v.openSegment(p)
	head := "0"
	if v.head != nil && (v.copies == 1 || v.tiny()) {
		head = "end - x >= 3 * TK_N ? " + p.spell(v.head, 0).String() + " : 0"
	}
	p.line("tk_i64 head = %s;", head)
	unroll := ""
	if v.full != nil && v.tiny() {
		unroll = "TK_UNROLL "
	}
	if v.full != nil && v.late != nil {
		p.line("if (!head) head = tk_min_i64(end - x, TK_N);")
	}
	p.open("%sfor (int tail = 0; tail < 2; tail++)", unroll)
	if v.full != nil {
		v.writeFull(p)
	}
	p.open("for (tk_i64 n; (n = tail ? tk_min_i64(end - x, TK_N) : head); x += n, head = 0)")
	p.line("const tk_u32 part = TK_LOW(n) & TK_COLOUR(%s);", parity(v.k, "x"))
	p.open("if (TK_RARELY(!part))")
	for i, r := range v.k.Results {
		if inLeaves(v.k, i) {
			p.line("TK_SUM(%s, total%d, 0, n);", suffix(r.T), i)
		}
	}
	p.line("continue;")
	p.close("")
	p.line("const vmask m = TK_MASK(part);")
	p.nodes(v.masked.body)
	p.close("")
	p.close("")
	p.close(" while (x < hi);")
}

// writeFull prints the loop over full vectors. One that has a colour loads for
// the other colour too, so it keeps clear of the segment's first and last points.
func (v *vectorLoop) writeFull(p *printer) {
	guard, count := "tail && !checker", "end - x"
	if v.late != nil {
		guard, count = "tail", "end - x - 1"
	}
	if v.ahead > 0 {
		count += fmt.Sprintf(" - TK_SLACK(%d)", v.ahead)
	}
	if !v.mayFault.equals(0) {
		guard += " && !" + p.spell(v.mayFault, 0).String()
	}
	if small := v.inSmallLanes(); small != nil {
		small.write(p, v.masked.body, guard)
	}
	step := "TK_N"
	if v.copies > 1 {
		step = fmt.Sprintf("TK_N * %d", v.copies)
	}
	p.open("if (%s && %s >= %s)", guard, count, step)
	p.line("const tk_i64 stop = x + ((%s) & -%s);", count, step)
	if v.late != nil {
		p.line("const vmask m = TK_MASK(TK_EVERY & TK_COLOUR(%s));", parity(v.k, "x"))
	}
	p.nodes(v.prologue.body)
	p.open("do")
	p.nodes(v.full.body)
	p.close(" while ((x += %s) != stop);", step)
	p.close("")
}

func (v *vectorLoop) startTotal(t *text, i int) {
	r := v.k.Results[i]
	lane, start := suffix(laneType(r.T)), literal(identity(v.k, i))
	switch {
	case v.k.Desc.Located(i):
		v.startLocating(t, i)
	case isPosition(v.k, i):
	case inLeaves(v.k, i):
		t.line("TK_SUM_START(%s, total%d);", lane, i)
	case r.T.IsFloat():
		t.line("TK_EXTREME_START(%s, total%d, %s);", lane, i, start)
	default:
		t.line("v%s total%d = TK_SPLAT(%[1]s, %[3]s);", lane, i, start)
	}
}

func (v *vectorLoop) finishTotal(i int) string {
	r, op := v.k.Results[i], reductionOp[v.k.Desc.Results[i].Op]
	lane, name := suffix(laneType(r.T)), macroName(op)
	total := fmt.Sprintf("TK_ACROSS(%s, TK_%s, total%d)", lane, name, i)
	switch {
	case v.k.Desc.Located(i):
		return v.finishLocating(i)
	case isPosition(v.k, i):
		return fmt.Sprint("total", i)
	case inLeaves(v.k, i):
		total = fmt.Sprintf("TK_SUM_END(%s, total%d)", lane, i)
	case r.T.IsFloat():
		total = fmt.Sprintf("TK_EXTREME_END(%s, %s, total%d)", lane, name, i)
	}
	if v.rows > 1 {
		return scalarOp(op, r.T, r.T, []string{total, fromBits(r.T, fmt.Sprintf("spare[%d]", i))}).String()
	}
	return total
}
