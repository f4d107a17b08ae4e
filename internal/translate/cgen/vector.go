package cgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/translate/ir"
)

// vectorLoop is a finished graph, with its live nodes marked.
type vectorLoop struct {
	*builder
	masked *node // the body for any vector
	whole  *node // that for full vectors, or nil if masks cost little beside the work
	head   *node // how many points come before the first aligned vector, or nil

	width      int // bytes in the widest lane
	ops, loads int // vector operations in the masked body
	laneWise   int // those of them that go lane by lane
	remarks    []string
}

// maxLightOps is the size of the largest body that gets a copy without masks.
const maxLightOps = 100

// vectorise builds the loop of k that covers the given rows in each pass.
func vectorise(k *ir.Kernel, rows int) *vectorLoop {
	facts := builder{k: k, rows: rows, varies: map[carried]bool{}, weights: map[ir.Stmt]work{}}
	facts.read, facts.lateStore = scanAccesses(k)
	v := settle(facts, false)
	facts.wide = v.width == 8
	return settle(facts, v.ops <= maxLightOps)
}

// scanAccesses finds the arrays that k reads. If k's only store is its last
// access, and it reads neighbours in that array, it also returns that store.
// A load stalls if it partly overlaps a recent store, which in a red-black sweep
// each would, so that store is best held back until the next vector's loads.
func scanAccesses(k *ir.Kernel) (read map[*ir.Array]bool, late *ir.Elem) {
	read = map[*ir.Array]bool{}
	stores, loads := 0, map[*ir.Array]int{}
	ir.Walk(k.Body, func(s ir.Stmt) {
		var target *ir.Elem
		if s, ok := s.(*ir.Store); ok {
			target, _ = s.To.(*ir.Elem)
		}
		for i, e := range ir.Exprs(s) {
			list := []ir.Expr{e}
			if i == 0 && target != nil {
				list = ir.Operands(e)
			}
			for _, e := range list {
				ir.Inspect(e, func(e ir.Expr) {
					if e, ok := e.(*ir.Elem); ok {
						read[e.Array], late = true, nil
						loads[e.Array]++
					}
				})
			}
		}
		if target != nil {
			stores, late = stores+1, target
		}
	})
	if late == nil || stores > 1 || loads[late.Array] < 2 {
		return read, nil
	}
	return read, late
}

// settle builds until no loop variable changes its shape.
func settle(facts builder, light bool) *vectorLoop {
	for {
		b := facts
		b.known = map[string]*node{}
		b.suspect = b.truth(false)
		v := &vectorLoop{builder: &b, masked: b.body(false)}
		if b.stale {
			continue
		}
		if light {
			v.whole = b.body(true)
		}
		v.align()
		for _, n := range append(b.effects, b.suspect, v.head) {
			n.mark()
		}
		v.measure()
		return v
	}
}

// align picks the access to align: the first store, or else the load that is
// nearest to the loop index itself.
func (v *vectorLoop) align() {
	anchors := slices.DeleteFunc(v.anchors, func(a anchor) bool { return !a.at.offset.hoisted() || a.size < 4 })
	if len(anchors) == 0 {
		return
	}
	distance := func(a anchor) int64 {
		if a.store {
			return -1
		}
		_, c := term(a.at.offset)
		return max(c, -c)
	}
	a := slices.MinFunc(anchors, func(a, b anchor) int { return cmp.Compare(distance(a), distance(b)) })
	first := v.add(a.at.offset, v.mul(v.x(perSegment), a.at.stride))
	v.head = v.scalar(ir.I64, fmt.Sprintf("TK_HEAD($0, %d)", a.size), first)
}

func (v *vectorLoop) measure() {
	v.width = 4
	widen := func(t ir.Type) { v.width = max(v.width, t.Size()) }
	for _, r := range v.k.Results {
		widen(r.T)
	}
	for _, l := range v.k.Locals {
		widen(l.T)
	}
	for _, body := range []*node{v.masked, v.whole} {
		if body == nil {
			continue
		}
		body.eachLive(func(n *node) {
			if n.varying {
				widen(n.t)
			}
			for i, a := range n.args {
				if strings.Contains(n.code, copyOf(i, true)) {
					widen(a.t)
				}
			}
		})
	}
	v.masked.eachLive(func(n *node) {
		if (n.varying || n.t == ir.Invalid) && strings.Contains(n.code, "(") {
			v.ops++
		}
		if strings.HasPrefix(n.code, "TK_LOAD(") {
			v.loads++
		}
		if n.remark != "" {
			v.laneWise++
			if !slices.Contains(v.remarks, n.remark) {
				v.remarks = append(v.remarks, n.remark)
			}
		}
	})
}

// write prints the loop as a function.
func (v *vectorLoop) write(t *text, name string) {
	k, p := v.k, &printer{text: t, spelt: map[*node]string{}}
	t.line("#define TK_WIDTH %d", v.width)
	t.line("static void TK_NAME(%s)(const tk_frame *frame, tk_span *span) {", name)
	if v.rows > 1 {
		t.line("TK_SPARE_ROWS(TK_NAME(plain), %d, %d);", k.Desc.Rank-2, v.rows)
	}
	t.line("TK_ENTER;")
	t.line("TK_VECTORS;")
	tables := pointWriter{k: k, host: true}
	tables.depth = t.depth
	tables.paramTables()
	t.WriteString(tables.String())
	for _, l := range k.Locals {
		t.line("%s local_%d[%d];", vectorType(loadedType(l.T)), l.ID, max(l.Len, 1))
	}
	if v.late != nil {
		t.line("TK_LATE(%s);", suffix(loadedType(v.late.T)))
	}
	p.nodes(v.outer[perSpan])
	nest{
		k: k, rows: v.rows,
		enter:  func(axis int) { p.nodes(v.outer[perRow-level(k.Desc.Rank-2-axis)]) },
		start:  func(i int) { v.startTotal(t, i) },
		run:    func() { v.writeRow(p) },
		finish: v.finishTotal,
	}.write(t)
	if v.late != nil {
		t.line("TK_FLUSH(%s, %s);", suffix(loadedType(v.late.T)), suffix(storedType(v.late.T)))
	}
	if v.streams {
		t.line("if (span->stream) TK_FENCE();")
	}
	t.line("}")
	t.line("#undef TK_WIDTH")
}

// writeRow prints the loops from x to hi. Each segment is a masked head, then
// whole vectors, then a masked tail.
func (v *vectorLoop) writeRow(p *printer) {
	head := "0"
	p.line("do {")
	p.line("tk_i64 start = x, end = hi;")
	for _, n := range []*node{v.head, v.suspect} {
		if n != nil {
			n.uses++ // so that it gets a name
		}
	}
	p.nodes(v.outer[perSegment])
	if v.head != nil {
		head = "end - x >= 3 * TK_N ? " + p.spelt[v.head] + " : 0"
	}
	p.line("for (tk_i64 n = %s; x < end; x += n, n = 0) {", head)
	if v.whole != nil {
		guard := "!n && !checker"
		if !v.suspect.is(0) {
			guard += " && !" + p.spelt[v.suspect]
		}
		p.line("if (%s) {", guard)
		p.line("for (tk_i64 stop = end - (end - x) %% TK_N; x != stop; x += TK_N) {")
		p.nodes(v.whole.body)
		p.line("}")
		p.line("if (x == end) break;")
		p.line("}")
	}
	p.line("TK_PART(%s);", parity(v.k, "x"))
	p.line("if (!part) {")
	for i, r := range v.k.Results {
		if inLeaves(v.k, i) {
			p.line("TK_SUM(%s, total%d, 0, n);", suffix(r.T), i)
		}
	}
	p.line("continue;")
	p.line("}")
	p.nodes(v.masked.body)
	p.line("}")
	p.line("} while (x < hi);")
}

func (v *vectorLoop) startTotal(t *text, i int) {
	r := v.k.Results[i]
	lane, start := suffix(laneType(r.T)), literal(identity(v.k, i))
	switch {
	case inLeaves(v.k, i):
		t.line("TK_SUM_START(%s, total%d);", lane, i)
	case r.T.IsFloat():
		t.line("TK_EXTREME_START(%s, total%d, %s);", lane, i, start)
	default:
		t.line("v%s total%d = TK_SPLAT(%[1]s, %[3]s);", lane, i, start)
	}
}

func (v *vectorLoop) finishTotal(i int) string {
	r, op := v.k.Results[i], v.k.Desc.Results[i].Op
	lane, name := suffix(laneType(r.T)), strings.ToUpper(reductionOp[op].String())
	switch {
	case inLeaves(v.k, i):
		return fmt.Sprintf("TK_SUM_END(%s, total%d)", lane, i)
	case op != abi.Sum && r.T.IsFloat():
		return fmt.Sprintf("TK_EXTREME_END(%s, %s, total%d)", lane, name, i)
	}
	return fmt.Sprintf("TK_ACROSS(%s, TK_%s, total%d)", lane, name, i)
}
