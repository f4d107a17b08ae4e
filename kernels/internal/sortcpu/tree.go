package sortcpu

import (
	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Tree is sorted keys and the nodes above them, as [sortkey.Levels] lays them out.
type Tree[W sortkey.Word] struct {
	Keys   []W
	Code   sortkey.Code[W]
	Nodes  []W
	Levels []sortkey.Level
}

// Build fills the nodes.
func (t Tree[W]) Build(p Pool) {
	for _, l := range t.Levels {
		spread(p, l.Len, func(lo, hi int) {
			keys, c, nodes := t.Keys, t.Code, t.Nodes[l.Start:]
			for j := lo; j < hi; j++ {
				if end := (j + 1) * l.Span; end < len(keys) {
					nodes[j] = c.Rank(keys[end-1])
				} else {
					nodes[j] = sortkey.Max[W]()
				}
			}
		})
	}
}

// Search descends the tree on the caller's thread.
func (t Tree[W]) Search(wanted []W, at []int) {
	switch {
	case len(t.Levels) == 0:
		Binary(t.Keys, t.Code, wanted, at)
		return
	case set != simd.None:
		simd.Descend(set, t.Keys, t.Code, t.Nodes, t.Levels, wanted, at)
		return
	}
	fanout := sortkey.Fanout[W]()
	var buffer [batch]W
	for len(wanted) > 0 {
		ranks := buffer[:min(len(wanted), batch)]
		for i := range ranks {
			ranks[i], at[i] = t.Code.Sought(wanted[i]), 0
		}
		for _, l := range t.Levels { // the last entry of a node only repeats its parent's
			bisect(t.Nodes[l.Start:], sortkey.Code[W]{}, fanout-1, ranks, at)
			for i := range ranks {
				at[i] *= fanout
			}
		}
		for i := range ranks { // the last leaf may be short
			at[i] = min(at[i], len(t.Keys)-fanout)
		}
		bisect(t.Keys, t.Code, fanout, ranks, at)
		wanted, at = wanted[len(ranks):], at[len(ranks):]
	}
}
