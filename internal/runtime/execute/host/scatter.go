package host

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/tiling"
)

// scatters is what a group of tiles needs for its calls that accumulate; see chain.Pass.
// Their kernels run ahead of the tiles, with the small calls that feed them, and each tile
// settles the terms that fall in it.
type scatters struct {
	pieces  []work.Piece // those that are stages of the tiles
	origin  []int        // by stage: its place among all the group's pieces
	lists   [][][]abi.Term
	gathers []gather   // by stage, as the lists are
	uses    []tiledUse // by store, of the stages so far
}

type tiledUse struct{ touched, written bool }

// mayPrecede reports whether a piece's kernel may run before the stages so far.
func (s *scatters) mayPrecede(p *work.Piece) bool {
	for arg, id := range p.IDs {
		if use := s.uses[id]; !p.Kernel.Arrays[arg].Bins && (use.written || use.touched && p.Facts.Writes[arg]) {
			return false
		}
	}
	return true
}

func (h *Runner) mayScatter(p *work.Piece) bool {
	return h.Settles && p.Scatter != nil && !p.BinsResident() && p.Sums.IsSparse(p.Op.Op) && !p.Sums.Overflowed() && h.scatters.mayPrecede(p)
}

// chooseStages lists the stages of the first pieces, up to one that tiles cannot hold.
func (h *Runner) chooseStages(pieces []work.Piece) {
	s := &h.scatters
	s.pieces, s.origin, h.stages = s.pieces[:0], s.origin[:0], h.stages[:0]
	s.uses = append(s.uses[:0], make([]tiledUse, len(h.chain.Arrays))...)
	for i := range pieces {
		p := &pieces[i]
		switch {
		case p.FeedsScatter && s.mayPrecede(p):
			continue
		case h.gathers(p):
			h.stages = append(h.stages, tiling.Stage{Place: p.Gather.Place, Box: p.Gather.Box, Stores: p.IDs})
		case !p.Accumulates():
			h.stages = work.AppendTiling(h.stages, pieces[i:i+1])
		case h.mayScatter(p):
			h.stages = append(h.stages, tiling.Stage{Place: p.Scatter.Place, Box: p.Scatter.Box, Stores: p.IDs})
		default:
			return
		}
		s.pieces, s.origin = append(s.pieces, *p), append(s.origin, i)
		for arg, id := range p.IDs {
			if !p.Accumulates() || p.Kernel.Arrays[arg].Bins {
				s.uses[id] = tiledUse{true, s.uses[id].written || p.Facts.Writes[arg]}
			}
		}
	}
}

// runAhead runs what precedes the first n stages, and returns for how many it could: it stops at a
// call whose terms are too many to list, or whose reads cannot be, which has then changed nothing.
func (h *Runner) runAhead(pieces []work.Piece, n int) int {
	s, t, next := &h.scatters, h.threads[0], 0
	for len(s.lists) < n {
		s.lists, s.gathers = append(s.lists, nil), append(s.gathers, gather{})
	}
	for stage, at := range s.origin[:n] {
		for ; next < at; next++ {
			t.emit(pieces[next].Stage, &pieces[next].Part)
		}
		if next++; pieces[at].Accumulates() && !h.list(&pieces[at], &s.lists[stage]) {
			return stage
		}
		if h.gathers(&pieces[at]) && !h.listReads(stage) {
			return stage
		}
	}
	return n
}

// list runs a piece's kernel and takes its terms, for each array of bins, if it can.
func (h *Runner) list(p *work.Piece, lists *[][]abi.Term) bool {
	if _, err := p.Sums.Provide(p.Op.Op, 0, 1); err != nil {
		p.Sums.Discard()
		return false // it is tried again, and reported, when it runs by itself
	}
	h.threads[0].emit(p.Stage, &p.Part)
	h.threads[0].flush()
	for i := range p.Sums {
		if !p.Sums[i].AllListed() {
			p.Sums.Discard()
			return false
		}
	}
	for i := range p.Sums {
		if i == len(*lists) {
			*lists = append(*lists, nil)
		}
		(*lists)[i] = p.Sums[i].TakeListed((*lists)[i][:0])
	}
	return true
}

// scatter settles the terms of a stage that fall in a box.
func (t *thread) scatter(stage int, box *footprint.Box) {
	p := &t.host.pieces[stage]
	for i := range p.Sums {
		a := &p.Sums[i]
		a.SettleIn(&p.Stores[a.Array].Block, box, t.host.scatters.lists[stage][i], t.flush)
	}
}
