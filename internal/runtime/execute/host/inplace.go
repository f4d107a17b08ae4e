package host

import (
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/timeline"
)

// inPlaceThreads returns on how many threads a piece is to accumulate in place; 0 if it may not, or had better not.
func (h *Runner) inPlaceThreads(p *work.Piece) int {
	if p.Kernel.InPlace == nil || !h.Settles || p.Order != nil || p.BinsResident() {
		return 0
	}
	return p.InPlace.Threads(p.Op.Op, p.Stores, &p.Sums, h.limit(), &p.Speed)
}

// runInPlace has the first thread accumulate straight in a piece's arrays, and any others in copies of them.
func (h *Runner) runInPlace(one []work.Piece, threads int) {
	p, t := &one[0], h.threads[0]
	t.flush()
	h.inPlace = true
	defer func() { h.inPlace = false }()
	if threads > 1 {
		p.InPlace.Copies.Begin(threads)
		h.divide(one, threads, p.InPlace.Speed.Pace()*float64(p.Points), &p.InPlace.Speed)
		if !h.failed.Load() {
			p.InPlace.Copies.Merge(p.Op.Op, p.Stores)
		}
		return
	}
	timed, began := h.profile || !p.InPlace.Speed.Settled(), 0.0
	if timed {
		began = timeline.Seconds()
	}
	t.emit(p.Stage, &p.Part)
	t.flush()
	if timed && !h.failed.Load() {
		p.InPlace.Speed.Observe(timeline.Seconds()-began, float64(p.Points))
	}
}
