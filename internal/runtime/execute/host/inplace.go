package host

import (
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/timeline"
)

// prefersInPlace reports whether a piece may accumulate straight in its arrays, and had better.
func (h *Runner) prefersInPlace(p *work.Piece) bool {
	if p.Kernel.InPlace == nil || !h.Settles || p.Order != nil {
		return false
	}
	return !p.BinsResident() && p.InPlace.Wins(p.Op.Op, &p.Sums, h.limit(), &p.Speed)
}

// runInPlace has the first thread accumulate straight in a piece's arrays.
func (h *Runner) runInPlace(p *work.Piece) {
	t := h.threads[0]
	t.flush()
	timed, began := h.profile || !p.InPlace.Speed.Settled(), 0.0
	if timed {
		began = timeline.Seconds()
	}
	t.inPlace = true
	t.emit(p.Stage, &p.Part)
	t.flush()
	t.inPlace = false
	if timed && !h.failed.Load() {
		p.InPlace.Speed.Observe(timeline.Seconds()-began, float64(p.Points))
	}
}
