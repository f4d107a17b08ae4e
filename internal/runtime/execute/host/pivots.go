package host

import (
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

// A step of fewer than shortPivotStep points does not repay a call for each of its blocks.
const shortPivotStep = 256

// repaysPivots reports whether a piece is to be cut at its pivots. That would cut a float sum's leaves.
func repaysPivots(p *work.Piece) bool {
	long := p.Part.Len(p.Part.Rank-1) >= vectorRow && p.Part.Points() >= shortPivotStep*p.Part.Len(0)
	return long && (!p.Live || !p.Facts.FloatSum)
}

// byPivots takes the first axis in turn.
func (w *walk) byPivots(threads int) {
	for turn := 0; turn < w.box.Len(0) && !w.host.failed.Load(); turn++ {
		w.aroundPivots(w.box.Turns(0, turn, turn+1), 1, threads)
	}
}

// aroundPivots cuts one step at the pivots of an axis and those after it, which leaves blocks
// whose points are independent.
func (w *walk) aroundPivots(box footprint.Box, axis, threads int) {
	switch {
	case box.Points() == 0:
	case axis == box.Rank:
		w.steps(box, axis, threads)
	case w.order.Pivots[axis].Exists:
		for _, part := range box.Around(axis, box.Lo[0]+w.order.Pivots[axis].Offset) {
			w.aroundPivots(part, axis+1, threads)
		}
	default:
		w.aroundPivots(box, axis+1, threads)
	}
}
