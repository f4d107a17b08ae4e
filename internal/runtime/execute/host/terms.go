package host

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/reduce"
)

// maxTerms is about the most terms of float sums that wait to be added.
const maxTerms = 1 << 21

// runWithTerms runs a box in slabs of its first axis. It keeps the results of each slab's points,
// and then adds them in the fixed order.
func (w *walk) runWithTerms(box footprint.Box, way footprint.Way, threads int) {
	results := w.stage.Kernel.Results
	// A slab has about one term for each point of the box at most, and whole leaves.
	points := (min(maxTerms-1, box.Points())/len(results)/abi.LeafLen + 1) * abi.LeafLen
	rows := max(points/(box.Points()/box.Len(0)), 1)
	first, end := footprint.FloorDiv(box.Lo[0], rows), footprint.CeilDiv(box.Hi[0], rows)
	for turn := 0; turn < end-first && !w.host.failed.Load(); turn++ {
		slab, n := box, first+turn
		if box.Reverse&1 != 0 {
			n = end - 1 - turn
		}
		slab.Lo[0], slab.Hi[0] = max(box.Lo[0], n*rows), min(box.Hi[0], (n+1)*rows) // with one axis, between leaves
		words := len(results)
		for axis := box.Rank - 1; axis >= 0; axis-- {
			w.termStride[axis], words = words, words*slab.Len(axis)
		}
		if cap(w.terms) < words {
			w.terms = make([]uint64, words)
		}
		if box.Checker != 0 {
			reduce.Clear(results, w.terms[:words])
		}
		w.run(slab, way, threads)
		w.addTerms(threads)
	}
}

func (w *walk) termAt(point footprint.PerAxis) (at int) {
	for axis := range w.box.Rank {
		at += (point[axis] - w.box.Lo[axis]) * w.termStride[axis]
	}
	return at
}

func (w *walk) addTerms(threads int) {
	last := w.box.Rank - 1
	rows := w.box.Points() / w.box.Len(last)
	chunks := min(threads, rows)
	w.chunk = func(t *thread, chunk int) {
		var leaves []uint64
		for n := rows * chunk / chunks; n < rows*(chunk+1)/chunks; n++ {
			row := w.box
			for axis, rest := last-1, n; axis >= 0; axis-- {
				row.Lo[axis], rest = row.Lo[axis]+rest%w.box.Len(axis), rest/w.box.Len(axis)
			}
			terms := w.terms[w.termAt(row.Lo):][:w.box.Len(last)*w.termStride[last]]
			leaves = reduce.AppendLeaves(leaves[:0], w.stage.Kernel.Results, row.Lo[last], terms)
			t.total(w.stage.Op).AddLeaves(work.FirstLeaf(&w.stage.Box, &row), leaves)
		}
	}
	w.host.fork(threads, chunks, w)
}
