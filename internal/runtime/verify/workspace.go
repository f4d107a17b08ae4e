package verify

import (
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/troika/troika/abi"
)

// The most that a workspace keeps from one sample to the next.
const (
	keptCells    = 1 << 10
	keptStandIns = 8
	arenaWords   = 1 << 12
)

// workspace is the memory that a sample takes. Touching new pages would be most of
// a sample's cost, so one kernel's serves the next.
type workspace struct {
	points   []point
	cells    []cell         // of all points, in turn
	byPlace  map[[2]int]int // the latest point's cells, by array and element number
	arena    []uint64
	used     int
	standIns []*standIn // free ones
	places   [][]byte
	args     []reflect.Value
}

var spare atomic.Pointer[workspace]

func takeWorkspace() *workspace {
	if w := spare.Swap(nil); w != nil {
		return w
	}
	return &workspace{points: make([]point, 0, 3*runs*runLength), cells: make([]cell, 0, keptCells), byPlace: map[[2]int]int{}}
}

func (w *workspace) release() {
	if cap(w.cells) <= keptCells {
		clear(w.points)
		clear(w.cells)
		w.points, w.cells, w.used = w.points[:0], w.cells[:0], 0
		w.standIns = slices.Delete(w.standIns, 0, max(len(w.standIns)-keptStandIns, 0))
		spare.Store(w)
	}
}

// words returns zeros.
func (w *workspace) words(n int) []uint64 {
	if n > arenaWords {
		return make([]uint64, n)
	}
	if w.used+n > len(w.arena) {
		w.arena, w.used = make([]uint64, arenaWords), 0
	}
	w.used += n
	words := w.arena[w.used-n : w.used]
	clear(words)
	return words
}

func (w *workspace) takeStandIn(of *abi.Array, lengths [abi.MaxRank]int) *standIn {
	want := shape{of.Rank, of.ElemSize, lengths}
	i := slices.IndexFunc(w.standIns, func(a *standIn) bool { return a.shape == want })
	if i < 0 {
		return &standIn{shape: want}
	}
	a := w.standIns[i]
	w.standIns = slices.Delete(w.standIns, i, i+1)
	return a
}

func (w *workspace) releaseStandIn(a *standIn) {
	for _, memory := range a.mapped {
		release(memory)
	}
	if len(a.mapped) == 0 && !a.failed {
		w.standIns = append(w.standIns, a)
	}
}
