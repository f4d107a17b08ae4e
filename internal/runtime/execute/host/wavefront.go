package host

import (
	"runtime"
	"sync/atomic"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/pool"
)

const (
	// A band of a wavefront has up to bandRows, and each thread has at least bandsEach. A band
	// goes in at least tilesEach tiles for each thread, which have at most tilePoints.
	bandRows, bandsEach   = 16, 8
	tilesEach, tilePoints = 2, 1 << 15
)

// bandProgress is the skewed position up to which a band is done.
type bandProgress struct {
	atomic.Int64
	_ [56]byte
}

// wavefront cuts the first axis into bands, which the threads take in order. A band runs in
// tiles that are skewed by the lag along the second axis, each once the band before is past it.
// So a thread waits only for one that is at work.
func (w *walk) wavefront(threads int) {
	w.rows = min(max(w.box.Len(0)/(bandsEach*threads)&^3, 1), bandRows)
	bands := footprint.CeilDiv(w.box.Len(0), w.rows)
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

func (w *walk) band(t *thread, band int) {
	const done = 1 << 62
	defer w.progress[band].Store(done)
	box, lag := w.box.Turns(0, band*w.rows, (band+1)*w.rows), w.order.Lag[0]
	first := band * w.rows * lag // the position of its first point
	for from, end := 0, box.Len(1)+(box.Len(0)-1)*lag; from < end && !w.host.failed.Load(); from += w.tile {
		to := from + w.tile
		if to >= end {
			to = done - first // the next band takes its end to mean that all before it are done too
		}
		for band > 0 && w.progress[band-1].Load() < int64(first+to) {
			pool.Relax()
			runtime.Gosched()
		}
		w.runTile(t, &box, from, min(to, end))
		t.flush()
		w.progress[band].Store(int64(first + to))
	}
}

func (w *walk) runTile(t *thread, band *footprint.Box, from, to int) {
	lag := w.order.Lag[0]
	if band.Rank == 2 && !w.byRows && w.stage.InOrder != nil {
		w.scalar(t, band, abi.Walk{Lag: lag, From: from, To: to, Interleave: 1})
		return
	}
	for row := range band.Len(0) {
		if part := band.Turns(0, row, row+1).Turns(1, from-row*lag, to-row*lag); part.Points() > 0 {
			w.inOrder(t, &part, 1)
		}
	}
}
