package host

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/levels"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// A row of fewer than vectorRow points does not repay a call of a vector loop.
	vectorRow = 16
	// Independent parts of fewer than shortTurn points go to C many at a time.
	shortTurn = 2048
	// chunksEach is a thread's chunks of lines or of a step.
	chunksEach = 4
)

// walk is a piece whose points depend on each other, as its threads share it.
type walk struct {
	host  *Runner
	stage *work.Stage
	order *footprint.Order
	box   footprint.Box

	byRows bool // the independent rows or planes go to the kernel's usual loops
	// terms has the results of each point of box, if a float sum must wait for them.
	terms      []uint64
	termStride footprint.PerAxis

	grid  grid
	chunk func(t *thread, chunk int)

	levels *levels.Schedule
	front
}

// Chunk does one thread's part of a fork.
func (w *walk) Chunk(id, chunk int) {
	if !w.host.failed.Load() {
		w.chunk(w.host.threads[id], chunk)
		w.host.threads[id].flush()
	}
}

// walkOf readies the runner's walk for a piece.
func (h *Runner) walkOf(p *work.Piece, way footprint.Way) *walk {
	w, last := &h.walk, p.Part.Rank-1
	p.Way, w.host, w.stage, w.order, w.termStride = way, h, p.Stage, p.Order, footprint.PerAxis{}
	cutsLeaves := p.Live && p.Facts.FloatSum && way == footprint.Wavefront && last == 1
	w.byRows = !p.Order.Carries[last] && (p.Part.Len(last) >= vectorRow || way == footprint.Steps) && !cutsLeaves
	return w
}

// ordered runs a piece whose points depend on each other, on up to so many threads.
func (h *Runner) ordered(p *work.Piece, threads int) {
	way := p.Order.Way(&p.Part)
	if way == footprint.Pivots && !repaysPivots(p) {
		way = footprint.OneCore
	}
	if way == footprint.OneCore && threads > 1 && h.mayInspect(p) {
		h.threads[0].flush()
		rewritten := slices.ContainsFunc(p.Kernel.InOrder.Inspector.Arrays, func(arg int) bool { return h.chain.Slots[p.Slots[arg]].Write })
		if h.walk.levels = h.levels.Schedule(p, threads, rewritten); h.walk.levels != nil {
			way = footprint.Levels
		}
	}
	if way == footprint.OneCore {
		threads = 1
	}
	began := 0.0
	if h.profile {
		h.threads[0].flush()
		began = timeline.Seconds()
	}
	if w := h.walkOf(p, way); p.Live && p.Facts.FloatSum && !w.byRows {
		w.runWithTerms(p.Part, way, threads)
	} else {
		w.run(p.Part, way, threads)
	}
	h.threads[0].flush()
	if h.profile {
		p.Speed.Observe((timeline.Seconds()-began)*float64(threads), float64(p.Part.Points()))
	}
}

func (w *walk) run(box footprint.Box, way footprint.Way, threads int) {
	if w.box, w.byDiagonals = box, false; way == footprint.Wavefront {
		w.shapeFront()
	}
	switch {
	case way == footprint.Pivots:
		w.byPivots(threads)
	case threads == 1 && !w.byDiagonals:
		w.inOrder(w.host.threads[0], &box, 0)
	case way == footprint.Lines:
		w.lines(threads)
	case way == footprint.Wavefront:
		w.wavefront(threads)
	case way == footprint.Levels:
		w.byLevels(threads)
	default:
		w.steps(box, 0, threads)
	}
}

// inOrder has one thread run a box, which has one index on each axis before the given one.
func (w *walk) inOrder(t *thread, box *footprint.Box, axis int) {
	switch {
	case w.keepsTotals(box):
		skew := w.wholeRows(box)
		skew.Interleave = abi.InnerAxis
		w.scalar(t, box, skew)
	case !w.byRows:
		w.scalar(t, box, w.wholeRows(box))
	case axis > w.order.LastCarrier(box.Rank):
		t.emit(w.stage, box)
	case w.takesShortTurns(box):
		skew := w.wholeRows(box)
		skew.Interleave = abi.VectorRows
		w.scalar(t, box, skew)
	default:
		for turn := 0; turn < box.Len(axis) && !w.host.failed.Load(); turn++ {
			part := box.Turns(axis, turn, turn+1)
			w.inOrder(t, &part, axis+1)
		}
	}
}

// takesShortTurns reports whether a box's independent parts are too small for a call each, and
// the kernel's C can take its rows in order by itself.
func (w *walk) takesShortTurns(box *footprint.Box) bool {
	points := 1
	for axis := w.order.LastCarrier(box.Rank) + 1; axis < box.Rank; axis++ {
		points *= box.Len(axis)
	}
	return points < shortTurn && w.stage.Kernel.Loopless && w.stage.InOrder != nil && len(w.stage.Kernel.Results) == 0 && w.wholeRows(box).Interleave != 0
}

// wholeRows returns the skew that covers a box, with its rows interleaved if they may be.
func (w *walk) wholeRows(box *footprint.Box) abi.Walk {
	last := box.Rank - 1
	if last == 0 || w.order.Lag[last-1] == footprint.NoLag {
		return abi.Walk{To: box.Len(last)}
	}
	lag := w.order.Lag[last-1]
	return abi.Walk{Lag: lag, To: box.Len(last) + lag*box.Len(last-1), Interleave: 1}
}

// scalar runs a box through the kernel's loop that takes points in order.
func (w *walk) scalar(t *thread, box *footprint.Box, skew abi.Walk) {
	s, results := w.stage, len(w.stage.Kernel.Results)
	skew.Reverse, skew.TermStride = box.Reverse, [3]int(w.termStride[:])
	t.flush()
	job := t.queue(s, box, results)
	job.Func, job.Span.Walk = s.InOrder, skew
	if w.termStride != (footprint.PerAxis{}) {
		job.Span.Out = &w.terms[w.termAt(box.Lo)]
	}
	if job.Func == nil {
		s.Kernel.InOrder.Go(job.Frame, &job.Span)
		t.settle()
	} else {
		t.flush()
	}
	if s.Live && !s.Facts.FloatSum {
		t.total(s.Op).Add(0, 0, t.out)
	}
}

// lines cuts the box across the axes that no dependence crosses.
func (w *walk) lines(threads int) {
	var chunks int
	each := chunksEach
	if !slices.Contains(w.order.Crosses[:w.box.Rank-1], false) {
		each = 1 // only the rows themselves can be cut, and they should stay long
	}
	w.grid, chunks = cut(&work.Piece{Stage: w.stage, Part: w.box}, each*threads, threads, w.stage.MayCut)
	w.chunk = func(t *thread, chunk int) {
		if part := w.grid.chunk(w.box, chunk); part.Points() > 0 {
			w.inOrder(t, &part, 0)
		}
	}
	w.host.fork(threads, chunks, w)
}

// steps takes the axes up to the last that carries a dependence in turn, and shares out the others.
func (w *walk) steps(box footprint.Box, axis, threads int) {
	if axis <= w.order.LastCarrier(box.Rank) {
		for turn := 0; turn < box.Len(axis) && !w.host.failed.Load(); turn++ {
			w.steps(box.Turns(axis, turn, turn+1), axis+1, threads)
		}
		return
	}
	if pace := w.stage.Speed.Pace(); pace > 0 {
		threads = min(threads, int(pace*float64(box.Points())/threadSeconds))
	}
	if threads <= 1 {
		w.host.threads[0].emit(w.stage, &box)
		return
	}
	var chunks int
	w.grid, chunks = cut(&work.Piece{Stage: w.stage, Part: box}, threads, threads, anyAxis)
	w.chunk = func(t *thread, chunk int) {
		if part := w.grid.chunk(box, chunk); part.Points() > 0 {
			t.emit(w.stage, &part)
		}
	}
	w.host.fork(threads, chunks, w)
}

// mayInspect reports whether a piece's inspector sees all that its points share.
func (h *Runner) mayInspect(p *work.Piece) bool {
	keepsTerms := p.Live && p.Facts.FloatSum
	return p.Kernel.InOrder.Inspector != nil && !h.chain.Aliased && !keepsTerms && !passesWrittenArrayTwice(p.Stage)
}

func passesWrittenArrayTwice(s *work.Stage) bool {
	for arg, slot := range s.Slots {
		if s.Facts.Writes[arg] && (slices.Index(s.Slots, slot) < arg || slices.Contains(s.Slots[arg+1:], slot)) {
			return true
		}
	}
	return false
}

// byLevels shares out the blocks of each level in turn.
func (w *walk) byLevels(threads int) {
	var level []int32
	var chunks int
	w.chunk = func(t *thread, chunk int) {
		for blocks := level[chunk*len(level)/chunks : (chunk+1)*len(level)/chunks]; len(blocks) > 0; {
			first, n := int(blocks[0]), 1
			for n < len(blocks) && int(blocks[n]) == first+n {
				n++
			}
			part := w.box.Turns(0, first*w.levels.Rows, (first+n)*w.levels.Rows)
			w.inOrder(t, &part, 0)
			blocks = blocks[n:]
		}
	}
	for _, level = range w.levels.Levels {
		chunks = min(len(level), threads*firstChunks)
		w.host.fork(min(threads, chunks), chunks, w)
	}
}
