package tiling

import "github.com/troika/troika/internal/runtime/footprint"

// Visitor is given the boxes of a piece in the order in which they must run.
type Visitor interface {
	Visit(stage int, box *footprint.Box)
}

// Sweeper walks pieces for one thread. The zero value is ready.
type Sweeper struct {
	s       *Schedule
	piece   *Piece
	visitor Visitor
	boxes   [4][]stageBox // what is left of the stages once so many axes are cut
	box     footprint.Box
}

type stageBox struct {
	stage int
	box   footprint.Box
}

// Sweep visits every box of a piece.
func (w *Sweeper) Sweep(s *Schedule, piece *Piece, v Visitor) {
	w.s, w.piece, w.visitor = s, piece, v
	w.boxes[s.g.Rank] = w.boxes[s.g.Rank][:0]
	for i := range s.stages {
		w.boxes[s.g.Rank] = append(w.boxes[s.g.Rank], stageBox{i, s.stages[i].Box})
	}
	w.along(s.g.Rank - 1)
}

// along steps through the tiles of one axis, the first axis innermost.
func (w *Sweeper) along(axis int) {
	c, strip := &w.s.axes[axis], &w.piece[axis]
	// Tiles are square in position plus the stage's right skew.
	from, to, tile := strip.lo, strip.hi, c.tile
	switch {
	case tile == 0:
		from, to, tile = 0, 1, 1
	case strip.seam:
		to += c.left + c.right
	case strip.openHi:
		to += c.right
	}
	for at := from; at < to; at += tile {
		w.boxes[axis] = w.boxes[axis][:0]
		for i := range w.boxes[axis+1] {
			b := &w.boxes[axis+1][i]
			stage := &w.s.stages[b.stage]
			if c.tile == 0 {
				w.keep(axis, b, stage.first[axis], stage.end[axis])
				continue
			}
			left, right := stage.left[axis], stage.right[axis]
			lo, hi := at-right, min(at+tile, to)-right
			if strip.seam {
				hi = min(hi, strip.hi+left)
			} else if !strip.openLo {
				lo = max(lo, strip.lo+left)
			}
			w.keep(axis, b, lo, hi)
			if period := w.s.g.Ring[axis]; period != 0 && hi > period {
				w.keep(axis, b, lo-period, hi-period)
			}
		}
		if axis > 0 && len(w.boxes[axis]) > 0 {
			w.along(axis - 1)
		}
	}
}

// keep passes on the part of b that lies from position lo up to hi.
func (w *Sweeper) keep(axis int, b *stageBox, lo, hi int) {
	stage := &w.s.stages[b.stage]
	if lo, hi = max(lo, stage.first[axis]), min(hi, stage.end[axis]); lo >= hi {
		return
	}
	w.box = b.box
	if x := &stage.Place.Axes[axis]; x.Loop >= 0 && !x.narrow(&w.box, lo, hi) {
		return
	}
	if axis == 0 {
		w.visitor.Visit(b.stage, &w.box)
		return
	}
	w.boxes[axis] = append(w.boxes[axis], stageBox{b.stage, w.box})
}
