package host

import (
	"math/rand/v2"

	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/timeline"
)

// This file measures work.Op.Elapsed, by which a report divides a step's time among its calls.

// maxTileGap is the most tiles between two that are timed.
const maxTileGap = 256

// tileSampler picks tiles at random, since a fixed gap could meet the same call each time.
type tileSampler struct{ left, taken int }

// runAloneTimed is runAlone, and times the piece if its pace is being measured.
func (h *Runner) runAloneTimed(one []work.Piece) error {
	if !h.profile || !h.TimesCalls {
		return h.runAlone(one)
	}
	if p := &one[0]; IsTiny(p.Op) && len(p.Facts.Bins) == 0 {
		p.Elapsed = p.Speed // one thread runs it, so that says the same with no more readings of the clock
		return h.runAlone(one)
	}
	began := timeline.Seconds()
	err := h.runAlone(one)
	one[0].Elapsed.Observe(timeline.Seconds()-began, float64(one[0].Part.Points()))
	return err
}

func (t *thread) tileIsDue() bool {
	t.tiles.left--
	return t.tiles.left < 0 && t.host.TimesCalls
}

// emitTimed runs a stage over one tile, while the other threads are taken to do the like.
func (t *thread) emitTimed(s *work.Stage, box *footprint.Box) {
	t.flush()
	began := timeline.Seconds()
	t.emit(s, box)
	t.flush()
	s.Elapsed.Observe((timeline.Seconds()-began)/float64(t.host.limit()), float64(box.Points()))
	t.tiles.taken++
	t.tiles.left = rand.IntN(min(t.tiles.taken, maxTileGap))
}
