package pipeline

import (
	"runtime"
	"unsafe"

	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/tiling"
)

// A window advances by at least slack times the rows that it keeps before it moves them.
const slack = 2

// Queue runs stages for a thread.
type Queue interface {
	// Emit runs a stage over a box, now or by the next Flush.
	Emit(stage int, s *work.Stage, box *footprint.Box)
	Flush()
}

// Sweeper runs bands and seams for one thread. The zero value is ready.
type Sweeper struct {
	plan    *Plan
	seams   *Seams
	band    *band // nil in a seam
	queue   Queue
	tiles   tiling.Sweeper
	stages  []work.Stage    // whose views lead to the windows
	left    []footprint.Box // by stage: what the band has yet to run
	windows []window        // by life
	arena   arena           // for the windows
	err     error
}

// window is the rows of a life that a band has at hand.
type window struct {
	buffer
	whole     buffer
	from, top int // the rows that may hold values
	end       int // the window moves when a stage reaches this row
	rows      int // the most that it has needed under this plan
}

// Sweep runs one of the pieces of a phase of the plan's schedule. It fails if there is no memory for a window.
func (w *Sweeper) Sweep(p *Plan, seams *Seams, pieces []work.Piece, phase, piece int, q Queue) error {
	if w.plan != p {
		clear(w.windows)
	}
	w.plan, w.seams, w.queue, w.band, w.err = p, seams, q, nil, nil
	w.stages, w.windows = grown(w.stages, p.Stages), grown(w.windows, len(p.lives))
	for i := range p.Stages {
		s, views := &w.stages[i], w.stages[i].Views
		*s = *pieces[i].Stage
		s.Views = append(views[:0], s.Views...)
		s.Frame.Views = unsafe.SliceData(s.Views)
	}
	if phase == 0 {
		w.band = &p.bands[piece]
		w.left = append(w.left[:0], w.band.parts...)
		w.arena.used = 0
	}
	for i := range p.lives {
		if win := &w.windows[i]; w.band != nil {
			*win = window{rows: win.rows, whole: p.lives[i].wholeIn(pieces)}
		} else {
			w.show(i, &seams.buffers[piece][i])
		}
	}
	w.tiles.Sweep(&p.Schedule, &p.Schedule.Phases[phase][piece], w)
	q.Flush()
	for i := 0; i < len(p.lives) && w.band != nil && w.err == nil; i++ {
		w.export(i, w.windows[i].top)
	}
	for i := range p.Stages { // let go of the arrays
		clear(w.stages[i].Views)
		w.stages[i].Stores = nil
	}
	for i := range p.lives {
		w.windows[i].whole = buffer{}
	}
	return w.err
}

// Visit runs a stage over one tile.
func (w *Sweeper) Visit(stage int, box *footprint.Box) {
	if w.band != nil {
		w.advance(stage, box)
	}
	if w.err == nil {
		w.queue.Emit(stage, &w.stages[stage], box)
	}
}

// advance gives the windows the rows that a stage is about to touch.
func (w *Sweeper) advance(stage int, box *footprint.Box) {
	for i := range w.plan.uses[stage] {
		u := &w.plan.uses[stage][i]
		win, hi := &w.windows[u.life], w.plan.lives[u.life].hull(u.subs, box).Hi
		if hi > win.end && w.err == nil {
			w.err = w.slide(u.life, hi)
		}
		if hi > win.top && w.err == nil {
			w.extend(u.life, hi)
		}
	}
	left, loop := &w.left[stage], w.stages[stage].Place.Axes[0].Loop
	if loop < 0 || box.Hi[loop] == left.Hi[loop] {
		left.Rank = 0
	} else {
		left.Lo[loop] = box.Hi[loop]
	}
}

// slide drops the rows of a window that the band has done with, and makes room for those up to hi.
func (w *Sweeper) slide(index, hi int) error {
	l, win := &w.plan.lives[index], &w.windows[index]
	from := hi
	for i := range l.uses {
		if u := &l.uses[i]; w.left[u.stage].Rank > 0 {
			from = min(from, l.hull(u.subs, &w.left[u.stage]).Lo)
		}
	}
	w.queue.Flush()
	w.export(index, from)

	old, kept := win.buffer, rowset.Range{Lo: from, Hi: max(win.top, from)}
	first := from
	if l.axis == l.Rank-1 { // keep vectors as well aligned as in the whole array
		first -= from % cacheLine
	}
	win.from, win.end = from, max(hi, kept.Hi+slack*(kept.Hi-kept.Lo))
	if win.rows = max(win.rows, win.end-first); win.rows > win.Len[l.axis] {
		var err error
		if win.buffer, err = w.arena.take(l, win.rows); err != nil {
			return err
		}
	}
	win.first = first
	copyRows(l, &win.buffer, &old, kept)
	runtime.KeepAlive(old.room)
	w.show(index, &win.buffer)
	return nil
}

// extend has a window hold the rows up to hi, and fetches those that are shared.
func (w *Sweeper) extend(index, hi int) {
	win := &w.windows[index]
	for _, run := range w.band.imports[index] {
		rows := rowset.Range{Lo: max(run.Lo, win.from, win.top), Hi: min(run.Hi, hi)}
		copyRows(&w.plan.lives[index], &win.buffer, &win.whole, rows)
	}
	win.top = hi
}

// export copies the rows of a window that lie below one to where they are needed.
func (w *Sweeper) export(index, below int) {
	win := &w.windows[index]
	for _, e := range w.band.exports[index] {
		rows := rowset.Range{Lo: max(e.Lo, win.from), Hi: min(e.Hi, win.top, below)}
		to := &win.whole
		if e.seam != wholeArray {
			to = &w.seams.buffers[e.seam][index]
		}
		copyRows(&w.plan.lives[index], to, &win.buffer, rows)
	}
}

// show has the stages find a life in a buffer.
func (w *Sweeper) show(index int, b *buffer) {
	l := &w.plan.lives[index]
	view := b.view(l)
	for i := range l.uses {
		u := &l.uses[i]
		for _, arg := range u.args {
			w.stages[u.stage].Views[arg] = view
		}
	}
}
