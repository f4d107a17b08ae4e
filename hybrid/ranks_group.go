package hybrid

import (
	"encoding/binary"
	"slices"

	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/tiling"
)

const (
	// maxGroups is how many groups a plan remembers.
	maxGroups = 64
	// outside is a position past any grid.
	outside = 1 << 60
)

// rankGroup is the ranks' parts in some pieces. Every rank works out the same
// one, so they need no messages to arrange an exchange.
type rankGroup struct {
	pieces      int
	needs, owns [][]rowset.Set // by store, then by rank
	writings    []writing      // by store

	mine []placedPiece
	slab *rowset.Range // this rank's positions, if ranks are cut by position
}

// placedPiece is a part of the piece with some index in a group.
type placedPiece struct {
	index int
	part  footprint.Box
}

// groupCache saves planning for every rank at every step.
type groupCache struct {
	geometry *tiling.Geometry
	epoch    int
	groups   map[string]*rankGroup
}

// rankGroup returns the group that starts the pieces.
func (r *runner) rankGroup(pieces []piece) *rankGroup {
	p, c, s := r.plan, r.rt.ranks, &r.together.split
	cache := &p.groups
	if g := p.survey(); cache.geometry != g || cache.epoch != c.epoch || len(cache.groups) >= maxGroups {
		*cache = groupCache{g, c.epoch, map[string]*rankGroup{}}
	}
	pieces = pieces[:min(len(pieces), s.depth*p.kernels)]
	key := make([]byte, 0, 512)
	for _, h := range s.stores {
		key = append(key, byte(h.axis))
	}
	for _, piece := range pieces {
		if key = binary.AppendUvarint(key, uint64(piece.index)+1); piece.live {
			key = append(key, 0)
		}
		for _, id := range piece.ids {
			key = binary.AppendUvarint(key, uint64(id)+1)
		}
	}
	if g := cache.groups[string(key)]; g != nil {
		return g
	}

	s.cuts = s.cuts[:0]
	g := &rankGroup{pieces: s.group(pieces)}
	for id := range s.stores {
		needs, owns := make([]rowset.Set, c.size), make([]rowset.Set, c.size)
		for rank := range s.parts {
			needs[rank], owns[rank] = s.parts[rank].needs[id], s.parts[rank].owns[id]
		}
		g.needs, g.owns = append(g.needs, needs), append(g.owns, owns)
		g.writings = append(g.writings, s.writingOf(pieces[:g.pieces], id))
	}
	index := 0
	for _, mine := range s.parts[c.self].pieces {
		for pieces[index].stage != mine.stage {
			index++
		}
		g.mine = append(g.mine, placedPiece{index, mine.part})
	}
	if len(s.cuts) > 0 {
		g.slab = &rowset.Range{Lo: s.cuts[c.self], Hi: s.cuts[c.self+1]}
	}
	cache.groups[string(key)] = g
	return g
}

// of returns this rank's parts of the group's pieces.
func (g *rankGroup) of(pieces []piece) []piece {
	mine := make([]piece, len(g.mine))
	for i, m := range g.mine {
		mine[i] = piece{pieces[m.index].stage, m.part}
	}
	return mine
}

// extent returns the indices of the main call's first axis that the shares divide.
// Ranks divide those that span its array, so that a row has one owner in all loops
// whatever their boxes. A rank's devices divide what is in its slab.
func (s *splitter) extent(main *op) (lo, hi int) {
	box := main.box
	if s.slab != nil && !main.place.Axes[0].Clip(&box, s.slab.Lo, s.slab.Hi) {
		return main.box.Lo[0], main.box.Hi[0]
	}
	lo, hi = box.Lo[0], box.Hi[0]
	if !s.ofRanks || lo < 0 {
		return lo, hi
	}
	end := outside
	for _, a := range main.analysis.accesses {
		for axis, sub := range a.Subs {
			if sub.Coef[0] > 0 && sub.Div < 1<<10 {
				end = min(end, footprint.CeilDiv(main.analysis.shapes[a.Array][axis]*sub.Div, sub.Coef[0]))
			}
		}
	}
	if x := main.place.Axes[0]; end == outside || x.Num != x.Den {
		return lo, hi
	}
	return 0, max(end, hi)
}

// peel cuts this rank's part of a group into an interior, which touches no row
// that is on its way, and the rims that are to follow it. It returns nil if there
// is no interior worth the trouble.
func (r *runner) peel(g *rankGroup, pieces []piece, x *transfer) [][]piece {
	s, geometry, mine := &r.together.split, r.plan.geometry, g.of(pieces)
	reach, points := 0, 0
	for i := range mine {
		p := &mine[i]
		if g.slab == nil || !p.deep() {
			return nil
		}
		points += p.part.Points()
		for array, all := range p.place.Reach {
			if v := all[0].Read; len(x.awaited(p.stores[array])) > 0 {
				reach = max(reach, -v.Lo, v.Hi)
			}
		}
	}
	if points < interiorPoints || len(mine) == 0 {
		return nil
	}
	lo, hi := g.slab.Lo+reach, g.slab.Hi-reach
	if self := r.rt.ranks.self; geometry.Ring[0] == 0 && self == 0 {
		lo = -outside
	} else if geometry.Ring[0] == 0 && self == r.rt.ranks.size-1 {
		hi = outside
	}
	s.stages = tilingStages(s.stages[:0], mine)
	var interior, before, after, rims []piece
	clip := func(to *[]piece, p piece, lo, hi int) {
		if p.place.Axes[0].Clip(&p.part, lo, hi) {
			if *to = append(*to, p); to != &interior {
				rims = append(rims, p)
			}
		}
	}
	for i, inset := range tiling.Insets(geometry, s.stages) {
		from := lo + inset.Lo
		to := max(hi-inset.Hi, from)
		clip(&before, mine[i], -2*outside, from)
		clip(&interior, mine[i], from, to)
		clip(&after, mine[i], to, 2*outside)
	}
	for id, rows := range s.touched(interior, false) {
		if len(rows.Intersect(x.awaited(s.stores[id].store))) > 0 {
			return nil
		}
	}
	if len(interior) == 0 {
		return nil
	}
	if s.meet(before, after) || s.meet(after, before) {
		return [][]piece{interior, rims}
	}
	return [][]piece{interior, before, after} // each can be tiled by itself
}

// touched returns, by store, the rows that pieces may write, or else access at all.
func (s *splitter) touched(pieces []piece, writes bool) []rowset.Set {
	sets := make([]rowset.Set, len(s.stores))
	for i := range pieces {
		s.touch(sets, &pieces[i], writes)
	}
	return sets
}

// meet reports whether some pieces write rows that others touch.
func (s *splitter) meet(writers, others []piece) bool {
	return !slices.EqualFunc(s.touched(writers, true), s.touched(others, false),
		func(a, b rowset.Set) bool { return len(a.Intersect(b)) == 0 })
}
