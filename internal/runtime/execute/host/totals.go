package host

import "github.com/troika/troika/internal/runtime/footprint"

// fewestLanes is the least number of totals side by side that repays a vector loop.
const fewestLanes = 4

// keepsTotals reports whether a box may run as abi.InnerAxis says, and would gain by it.
func (w *walk) keepsTotals(box *footprint.Box) bool {
	s := w.stage
	totals, lanes := s.Kernel.InOrder.Totals, 0
	if totals == 0 || s.InOrder == nil || box.Checker != 0 || box.Reverse&totals != 0 || w.host.chain.Aliased {
		return false
	}
	for axis := range box.Rank {
		if totals>>axis&1 != 0 {
			continue
		}
		if w.order.Crosses[axis] {
			return false
		}
		lanes = box.Len(axis)
	}
	return lanes >= fewestLanes && !passesWrittenArrayTwice(s)
}
