package host

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/pool"
)

const (
	// A band of a wavefront has up to bandRows, and each thread has at least bandsEach. A band
	// goes in at least tilesEach tiles for each thread, which have at most tilePoints.
	bandRows, bandsEach   = 16, 8
	tilesEach, tilePoints = 2, 1 << 15
	// A tile goes through up to maxSweeps steps of one call, while it moves by at most maxRise rows.
	maxSweeps, maxRise = 8, 8
	// A call of fewer than minSweptPoints stays in the cache anyway.
	minSweptPoints = 1 << 14
)

// front is the shape of a wavefront. A point's position is its turn on the second axis, plus
// lag for each turn on the first.
type front struct {
	lag, rows, tile int
	byDiagonals     bool

	// A tile may go through several sweeps of the box. Each lies rise rows before the one before
	// it, and drift indices before it on the second axis, so that it needs nothing from later tiles.
	sweeps, rise, drift int

	nextBand atomic.Int64
	progress []bandProgress
}

// bandProgress is the position up to which a band is done.
type bandProgress struct {
	atomic.Int64
	_ [56]byte
}

// bySweeps runs as many of the pieces as are steps of one wavefront together, and returns how
// many; none if that would be only one.
func (h *Runner) bySweeps(pieces []work.Piece) int {
	p := &pieces[0]
	simple := len(p.Kernel.Results)+len(p.Facts.Bins) == 0 && p.Seconds() > 0 && p.Part.Points() >= minSweptPoints
	if !simple || p.Order.Way(&p.Part) != footprint.Wavefront || h.chain.Aliased || passesWrittenArrayTwice(p.Stage) {
		return 0
	}
	n := 1
	for n < min(len(pieces), maxSweeps) && pieces[n].Op == p.Op && pieces[n].Part == p.Part && slices.Equal(pieces[n].IDs, p.IDs) {
		n++
	}
	if n == 1 {
		return 0
	}
	w := h.walkOf(p, footprint.Wavefront)
	w.box = p.Part
	w.shapeFront()
	if !w.findSlopes() {
		return 0
	}
	if w.sweeps = min(n, 1+maxRise/max(w.rise, w.drift, 1)); w.sweeps == 1 {
		return 0
	}
	w.wavefront(h.limit())
	return w.sweeps
}

// shapeFront prepares one sweep of w.box.
func (w *walk) shapeFront() {
	w.sweeps, w.rise, w.drift, w.lag = 1, 0, 0, w.order.Lag[0]
	if w.byDiagonals = w.fitsDiagonals(&w.box); w.byDiagonals {
		w.lag = w.stage.Kernel.InOrder.Diagonals.Lag
	}
}

// findSlopes sets rise and drift. It fails unless the written arrays are used only at fixed
// offsets from a point, on its first two axes.
func (w *walk) findSlopes() bool {
	accesses, along := w.stage.Footprint().Accesses, 0
	for _, write := range accesses {
		for _, other := range accesses {
			if !write.Write || other.Array != write.Array {
				continue
			}
			var apart [2]int // in loop order
			for axis := range apart {
				if axis >= len(write.Subs) || !isOffsetFrom(write.Subs[axis], axis) || !isOffsetFrom(other.Subs[axis], axis) {
					return false
				}
				if apart[axis] = other.Subs[axis].Lo - write.Subs[axis].Lo; w.box.Reverse>>axis&1 != 0 {
					apart[axis] = -apart[axis]
				}
			}
			positions := apart[1] + w.lag*apart[0]
			w.rise, along = max(w.rise, apart[0], -apart[0]), max(along, positions, -positions)
		}
	}
	w.drift = max(along-w.lag*w.rise, 0)
	return true
}

// isOffsetFrom reports whether a subscript is an axis's index plus a constant.
func isOffsetFrom(sub footprint.Sub, axis int) bool {
	var unit footprint.PerAxis
	unit[axis] = 1
	return sub.Coef == unit && sub.Div == 1 && sub.Wrap == 0 && sub.Lo == sub.Hi
}

// wavefront cuts the first axis into bands, which the threads take in order. A band runs in
// tiles that are skewed by the lag along the second axis, each once the band before is past it.
// So a thread waits only for one that is at work.
func (w *walk) wavefront(threads int) {
	w.rows = min(max(w.box.Len(0)/(bandsEach*threads)&^3, 1), bandRows)
	if w.byDiagonals {
		w.rows = diagonalRows
	}
	bands := footprint.CeilDiv(w.box.Len(0)+(w.sweeps-1)*w.rise, w.rows)
	pointsAcross := w.rows * w.box.Points() / (w.box.Len(0) * w.box.Len(1))
	w.tile = max(min(tilePoints/pointsAcross, w.box.Len(1)/(tilesEach*threads)), 1)
	w.progress = append(w.progress[:0], make([]bandProgress, bands)...)
	w.nextBand.Store(0)
	w.chunk = func(t *thread, _ int) {
		for band := int(w.nextBand.Add(1)) - 1; band < bands; band = int(w.nextBand.Add(1)) - 1 {
			w.band(t, band)
		}
	}
	w.host.fork(threads, threads, w)
}

// shift returns the positions by which each sweep of a tile lies before the last.
func (f *front) shift() int { return f.lag*f.rise + f.drift }

func (w *walk) band(t *thread, band int) {
	const done = 1 << 62
	defer w.progress[band].Store(done)
	top := band * w.rows
	end := w.box.Len(1) + (top+w.rows-1)*w.lag + (w.sweeps-1)*w.drift
	margin := 0
	if w.byDiagonals {
		margin = (w.sweeps - 1) * w.shift() // runPacked writes back the rectangle around its sweeps
	}
	for from := top * w.lag; from < end && !w.host.failed.Load(); from += w.tile {
		to := min(from+w.tile, end)
		needed := int64(to + margin)
		if to == end {
			needed = done // the next band takes its end to mean that all before it are done too
		}
		for band > 0 && w.progress[band-1].Load() < needed {
			pool.Relax()
			runtime.Gosched()
		}
		if w.byDiagonals {
			w.runDiagonals(t, top, from, to)
		} else {
			w.runSweeps(t, top, from, to)
		}
		t.flush()
		w.progress[band].Store(int64(to))
	}
}

// runSweeps takes a tile through each sweep. In the first it starts at the turn top, and lies
// between two positions.
func (w *walk) runSweeps(t *thread, top, from, to int) {
	for range w.sweeps {
		rows := w.box.Turns(0, top, top+w.rows)
		origin := max(top, 0) * w.lag
		if first, end := max(from-origin, 0), min(to-origin, rows.Len(1)+(rows.Len(0)-1)*w.lag); rows.Len(0) > 0 && first < end {
			w.runTile(t, &rows, first, end)
		}
		top, from, to = top-w.rise, from-w.shift(), to-w.shift()
	}
}

// runTile runs some rows between two positions, which count from their own first point.
func (w *walk) runTile(t *thread, rows *footprint.Box, from, to int) {
	if rows.Rank == 2 && !w.byRows && w.stage.InOrder != nil {
		w.scalar(t, rows, abi.Walk{Lag: w.lag, From: from, To: to, Interleave: 1})
		return
	}
	for row := range rows.Len(0) {
		if part := rows.Turns(0, row, row+1).Turns(1, from-row*w.lag, to-row*w.lag); part.Len(1) > 0 {
			w.inOrder(t, &part, 1)
		}
	}
}
