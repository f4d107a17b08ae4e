package host

import (
	"slices"

	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	maxSheetCalls = 8
	// sheetPoints is the least in a chunk of sheets, unless that leaves threads idle.
	sheetPoints = 1 << 14
	// A call of fewer than minSheetCall points stays in the cache anyway.
	minSheetCall = 2 * sheetPoints
)

// sheets runs several ordered calls together, as the two halves of a line solve. A sheet is the
// points that have one index on some axis. If no sheet touches what another writes, a thread can
// take each through all the calls while it is in the cache.
type sheets struct {
	walks      [maxSheetCalls]walk
	calls      int
	axis, each int // each chunk has so many sheets
	uses       []storeUse
}

// storeUse says how the calls so far reach one store.
type storeUse struct {
	id      int
	written bool
	// follows is the array's axis on which every subscript is the sheet's index plus offset, or -1.
	follows, offset int
}

// bySheets runs as many of the pieces together as it can, and returns how many; none if that
// would be only one.
func (h *Runner) bySheets(pieces []work.Piece) int {
	if h.chain.Aliased {
		return 0
	}
	if h.sheets == nil {
		h.sheets = new(sheets)
	}
	s, first := h.sheets, &pieces[0].Part
	s.calls = 1
	for axis := range first.Rank - 1 {
		if n := s.count(pieces, axis); n > s.calls && first.Len(axis) >= evenChunks*h.limit() {
			s.calls, s.axis = n, axis
		}
	}
	if s.calls == 1 {
		return 0
	}
	for i := range s.calls {
		w, p, last := &s.walks[i], &pieces[i], first.Rank-1
		w.host, w.stage, w.order, w.box = h, p.Stage, p.Order, p.Part
		w.byRows = !p.Order.Carries[last] && p.Part.Len(last) >= vectorRow
	}
	count := first.Len(s.axis)
	if s.each = min(footprint.CeilDiv(sheetPoints, first.Points()/count), count/h.limit()); first.Rank == 2 {
		s.each = footprint.CeilDiv(s.each, blockRows) * blockRows
	}
	h.fork(h.limit(), footprint.CeilDiv(count, s.each), s)
	return s.calls
}

// count returns how many of the first pieces have independent sheets across an axis. Each must
// have run alone before, which measures its pace.
func (s *sheets) count(pieces []work.Piece, axis int) (n int) {
	s.uses = s.uses[:0]
	for first := &pieces[0].Part; n < min(len(pieces), maxSheetCalls); n++ {
		p := &pieces[n]
		simple := p.Order != nil && len(p.Kernel.Results)+len(p.Facts.Bins) == 0 && p.Seconds() > 0 && p.Part.Points() >= minSheetCall
		alike := p.Part.Rank == first.Rank && p.Part.Lo[axis] == first.Lo[axis] && p.Part.Hi[axis] == first.Hi[axis]
		if !simple || !alike || separatesRows(p, axis) || !s.admit(p, axis) {
			break
		}
	}
	return n
}

// separatesRows reports whether thin sheets across an axis would separate rows that had better take turns,
// since each point of a row waits for the one before.
func separatesRows(p *work.Piece, axis int) bool {
	last := p.Part.Rank - 1
	return last > 1 && axis == last-1 && p.Order.Carries[last]
}

// admit adds a piece's accesses to s.uses, and reports whether sheets are still independent.
func (s *sheets) admit(p *work.Piece, axis int) bool {
	for _, a := range p.Footprint().Accesses {
		use := storeUse{id: p.IDs[a.Array], written: a.Write}
		use.follows = slices.IndexFunc(a.Subs, func(sub footprint.Sub) bool { return isOffsetFrom(sub, axis) })
		if use.follows >= 0 {
			use.offset = a.Subs[use.follows].Lo
		}
		i := slices.IndexFunc(s.uses, func(u storeUse) bool { return u.id == use.id })
		if i < 0 {
			i, s.uses = len(s.uses), append(s.uses, use)
		}
		all := &s.uses[i]
		if all.follows != use.follows || all.offset != use.offset {
			all.follows = -1
		}
		if all.written = all.written || a.Write; all.written && all.follows < 0 {
			return false
		}
	}
	return true
}

// Chunk does one thread's part of a fork.
func (s *sheets) Chunk(id, chunk int) {
	h := s.walks[0].host
	t := h.threads[id]
	for i := 0; i < s.calls && !h.failed.Load(); i++ {
		w := &s.walks[i]
		part := w.box
		part.Lo[s.axis] += chunk * s.each
		part.Hi[s.axis] = min(part.Lo[s.axis]+s.each, part.Hi[s.axis])
		w.inOrder(t, &part, 0)
		t.flush()
	}
}
