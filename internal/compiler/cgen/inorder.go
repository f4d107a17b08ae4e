package cgen

import (
	"fmt"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// A point that waits for the one before it leaves most of a core idle. So rowsTogether rows
// take turns, unless a point costs more than maxInterleavedCost and fills the core by itself.
const rowsTogether, maxInterleavedCost = 4, 120

// inOrderLoop writes the loop of abi.InOrder, as abi.Walk describes it. asVectors says that
// writeVectorRows has written its loop.
func inOrderLoop(t *text, k *ir.Kernel, asVectors bool) {
	w := walker{t, k, k.Desc.Rank - 1}
	openScalar(t, k, inOrderForm, elemBytes)
	t.line("const tk_walk walk = span->walk;")
	if asVectors {
		t.line("if (walk.interleave == %d) return TK_NAME(%s)(frame, span);", abi.VectorRows, vectorRows)
	}
	if k.Desc.InOrder.Totals != 0 {
		t.line("if (walk.interleave == %d) return TK_NAME(%s)(frame, span);", abi.InnerAxis, innerAxis)
	}
	for axis := range k.Desc.Rank {
		t.line("const tk_i64 step%d = walk.reverse >> %[1]d & 1 ? -1 : 1, first%[1]d = step%[1]d < 0 ? hi%[1]d - 1 : lo%[1]d;", axis)
	}
	t.line("const tk_i64 width = hi%d - lo%[1]d;", w.last)
	storesTerms := k.Desc.SumsFloats()
	for i, r := range k.Results {
		if !storesTerms {
			t.line("%s total%d = %s;", ctype(r.T), i, literal(identity(k, i)))
		}
	}
	for axis := range w.last - 1 {
		t.open("for (tk_i64 left = hi%d - lo%[1]d, i%[1]d = first%[1]d; left; left--, i%[1]d += step%[1]d)", axis)
	}
	if w.last == 0 {
		w.row("0", "walk.from", "walk.to")
	} else {
		w.plane()
	}
	for range w.last - 1 {
		t.close("")
	}
	for i, r := range k.Results {
		if !storesTerms {
			t.line("out[%d] = %s;", i, toBits(r.T, fmt.Sprint("total", i)))
		}
	}
	t.close("")
}

// walker writes the parts of an inOrderLoop. In its C, t is n + r*Lag of abi.Walk.
type walker struct {
	*text
	k    *ir.Kernel
	last int // axis
}

// plane covers the last two axes. Rows that take turns each run alone up to the first t that
// all of them have, and again after the last.
func (w walker) plane() {
	rows := fmt.Sprintf("hi%d - lo%[1]d", w.last-1)
	if w.k.Desc.Cost > maxInterleavedCost {
		w.open("for (tk_i64 r = 0; r < %s; r++)", rows)
		w.row("r", "walk.from", "walk.to")
		w.close("")
		return
	}
	w.open("for (tk_i64 r = 0, group; r < %s; r += group)", rows)
	w.line("tk_i64 begin = tk_max_i64(walk.from, (r + %d) * walk.lag), end = tk_min_i64(walk.to, width + r * walk.lag);", rowsTogether-1)
	w.line("group = walk.interleave && !checker && %s - r >= %d && begin < end ? %[2]d : 1;", rows, rowsTogether)
	w.line("if (group == 1) begin = end = walk.to;")
	w.open("for (int after = 0; after < 2; after++)")
	w.open("for (tk_i64 q = r; q < r + group; q++)")
	w.row("q", "after ? end : walk.from", "after ? walk.to : begin")
	w.close("")
	w.line("if (after) break;")
	w.line("const tk_i64 back = walk.lag * step%d;", w.last)
	w.open("for (tk_i64 left = end - begin, x = first%d + (begin - r * walk.lag) * step%[1]d; left; left--, x += step%[1]d)", w.last)
	w.open("TK_UNROLL for (int q = 0; q < %d; q++)", rowsTogether)
	w.line("const tk_i64 i%d = first%[1]d + (r + q) * step%[1]d, i%d = x - q * back;", w.last-1, w.last)
	w.point()
	for range 4 {
		w.close("")
	}
}

// row runs the points of row r from one t up to another.
func (w walker) row(r, from, to string) {
	if w.last > 0 {
		w.line("const tk_i64 i%d = first%[1]d + %s * step%[1]d;", w.last-1, r)
	}
	w.line("const tk_i64 n = tk_max_i64((%s) - %s * walk.lag, 0), stop = tk_min_i64((%s) - %[2]s * walk.lag, width);", from, r, to)
	w.open("for (tk_i64 left = stop - n, i%d = first%[1]d + n * step%[1]d; left > 0; left--, i%[1]d += step%[1]d)", w.last)
	w.line("if (TK_RARELY(checker) && ((%s + checker) & 1) == 0) continue;", parity(w.k, fmt.Sprint("i", w.last)))
	w.point()
	w.close("")
}

func (w walker) point() {
	callPoint(w.text, w.k)
	at := ""
	for axis := range w.k.Desc.Rank {
		stride := fmt.Sprintf("walk.term_stride[%d]", axis)
		if axis == len(abi.Walk{}.TermStride) {
			stride = fmt.Sprint(len(w.k.Results))
		}
		at += fmt.Sprintf("(i%d - lo%[1]d) * %s + ", axis, stride)
	}
	for i, r := range w.k.Results {
		if w.k.Desc.SumsFloats() {
			w.line("out[%s%d] = %s;", at, i, toBits(r.T, fmt.Sprint("r", i)))
		} else {
			addResult(w.text, w.k, i, fmt.Sprint("total", i))
		}
	}
}
