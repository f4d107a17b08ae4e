package cgen

import (
	"fmt"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// A row of a few points leaves most lanes empty, and pays for masks besides. Where the
// runtime cannot join such rows, it runs a scalar loop.
const shortForm form = abi.ShortForm

const (
	// maxShortOps bounds a body that may run faster without vectors in a short row.
	maxShortOps = 200
	// shortLeaf is the most points in a leaf whose lanes stay in registers. That takes a
	// copy of the point for each, so the point may cost at most maxUnrolledCost.
	shortLeaf, maxUnrolledCost = 4, 32
	// A point that costs up to tinyCost takes less time than the loop round it, so it gets the copies too.
	tinyCost = 8
)

// needsShort reports whether a kernel gets that form, given whether it has the scalar one.
func (s *loopSet) needsShort(hasScalar bool) bool {
	if s.plain == nil {
		return false
	}
	d := &s.plain.k.Desc
	return d.Rank > 1 && d.InOrder == nil && s.plain.ops <= maxShortOps && (!hasScalar || d.SumsFloats())
}

// shortLoop writes the form. A float sum makes a leaf of each row, and folding its empty
// lanes would take most of the time. They hold +0, which changes no other lane.
func shortLoop(t *text, k *ir.Kernel) {
	openScalar(t, k, shortForm, elemBytes)
	n := scalarNest(t, k, fmt.Sprint(shortLeaf))
	if last := k.Desc.Rank - 1; k.Desc.SumsFloats() || k.Desc.Cost <= tinyCost {
		t.line("const tk_i64 width = hi%d - lo%[1]d;", last)
		t.line("if (checker || width > %d || tk_leaf_end(lo%d, hi%[2]d) != hi%[2]d) return TK_NAME(plain)(frame, span);", shortLeaf, last)
		n.oneLeaf, n.run = true, func() {
			unroll := ""
			if k.Desc.Cost <= maxUnrolledCost {
				unroll = "TK_UNROLL "
			}
			t.open("%sfor (int lane = 0; lane < %d; lane++)", unroll, shortLeaf)
			t.line("if (lane && lane >= width) break;")
			t.line("const tk_i64 i%d = lo%[1]d + lane;", last)
			addPoint(t, k, "lane")
			t.close("")
		}
	}
	n.write(t)
	t.close("")
}
