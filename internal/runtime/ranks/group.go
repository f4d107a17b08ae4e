package ranks

import (
	"encoding/binary"
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/tiling"
)

const (
	// maxGroups is how many groups a run remembers.
	maxGroups = 64
	// A group is sought among twice as many pieces as the last one had, or minWindow. Looking
	// further at each of a long chain's short groups would take most of its time.
	minWindow = 256
	// A subscript that divides by maxDivisor or more does not span its array.
	maxDivisor = 1 << 10
)

// group is the ranks' parts in some pieces. Every rank works out the same one, so they need
// no messages to arrange an exchange.
type group struct {
	pieces int
	uses   []storeUse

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
	chainVersion, sharesVersion int
	groups                      map[string]*group
}

// group returns the group that starts the pieces.
func (r *run) group(pieces []work.Piece) *group {
	s, cache, version := &r.split, &r.groups, r.x.Chain.Version
	r.x.Chain.Survey()
	if cache.chainVersion != version || cache.sharesVersion != r.version || len(cache.groups) >= maxGroups {
		*cache = groupCache{version, r.version, map[string]*group{}}
	}
	pieces = s.Window(pieces)
	key := make([]byte, 0, 512)
	for _, p := range pieces {
		key = binary.AppendUvarint(key, uint64(p.Index)+1)
		if p.Live {
			key = append(key, 0)
		}
		for _, id := range p.IDs {
			key = append(binary.AppendUvarint(key, uint64(id)+1), byte(s.Stores[id].Axis))
		}
	}
	if g := cache.groups[string(key)]; g != nil {
		return g
	}

	g := &group{pieces: s.Group(pieces)}
	for _, id := range s.Used {
		g.uses = append(g.uses, useOf(s, pieces[:g.pieces], id))
	}
	index := 0
	for _, mine := range s.Parts[r.self].Pieces {
		for pieces[index].Stage != mine.Stage {
			index++
		}
		g.mine = append(g.mine, placedPiece{index, mine.Part})
	}
	if len(s.Cuts) > 0 {
		g.slab = &rowset.Range{Lo: s.Cuts[r.self], Hi: s.Cuts[r.self+1]}
	}
	cache.groups[string(key)] = g
	return g
}

// extent returns the indices of the main call's first axis that the ranks divide: those that
// span its array, so that a row has one owner in all loops whatever their boxes.
func extent(main *chain.Op) (lo, hi int) {
	lo, hi = main.Box.Lo[0], main.Box.Hi[0]
	f, end := main.Footprint(), split.Outside
	for _, a := range f.Accesses {
		for axis, sub := range a.Subs {
			if sub.Coef[0] > 0 && sub.Div < maxDivisor {
				end = min(end, footprint.CeilDiv(f.Shapes[a.Array][axis]*sub.Div, sub.Coef[0]))
			}
		}
	}
	if x := main.Place.Axes[0]; lo < 0 || end == split.Outside || x.Num != x.Den {
		return lo, hi
	}
	return 0, max(end, hi)
}

// phases returns this rank's part of a group: an interior, which may run while a transfer is
// under way, and what is to follow it.
func (r *run) phases(g *group, pieces []work.Piece, t *transfer) (interior []work.Piece, rest [][]work.Piece) {
	mine := make([]work.Piece, len(g.mine))
	for i, m := range g.mine {
		mine[i] = work.Piece{Stage: pieces[m.index].Stage, Part: m.part}
	}
	if len(t.in) > 0 {
		interior, rest = r.peel(g, mine, t)
		r.note(func(report *Report) {
			report.Exchanges, report.Overlapped = report.Exchanges+1, report.Overlapped+int64(min(len(interior), 1))
		})
	}
	if interior == nil {
		return nil, [][]work.Piece{mine}
	}
	return interior, rest
}

// peel cuts pieces into an interior, which touches no row that is on its way, and rims. It
// returns nil if there is no interior worth the trouble.
func (r *run) peel(g *group, mine []work.Piece, t *transfer) (interior []work.Piece, rims [][]work.Piece) {
	reach, points := 0, 0
	for i := range mine {
		p := &mine[i]
		if g.slab == nil || !split.Deep(p) || p.Hand != nil { // variants are compared while no row is on its way
			return nil, nil
		}
		points += p.Part.Points()
		for array, all := range p.Place.Reach {
			if read := all[0].Read; len(t.arriving[p.Stores[array]]) > 0 {
				reach = max(reach, -read.Lo, read.Hi)
			}
		}
	}
	if points < r.x.Thresholds.InteriorPoints || len(mine) == 0 {
		return nil, nil
	}
	geometry := r.x.Chain.Survey()
	lo, hi := g.slab.Lo+reach, g.slab.Hi-reach
	if geometry.Ring[0] == 0 && r.self == 0 {
		lo = -split.Outside
	} else if geometry.Ring[0] == 0 && r.self == r.size-1 {
		hi = split.Outside
	}

	var before, after, both []work.Piece
	clip := func(p work.Piece, lo, hi int, lists ...*[]work.Piece) {
		if p.Place.Axes[0].Clip(&p.Part, lo, hi) {
			for _, list := range lists {
				*list = append(*list, p)
			}
		}
	}
	for i, inset := range tiling.Insets(geometry, work.AppendTiling(nil, mine)) {
		from := lo + inset.Lo
		to := max(hi-inset.Hi, from)
		clip(mine[i], -2*split.Outside, from, &before, &both)
		clip(mine[i], from, to, &interior)
		clip(mine[i], to, 2*split.Outside, &after, &both)
	}
	for id, rows := range r.split.Touched(interior, false) {
		if len(rows.Intersect(t.arriving[r.split.Stores[id].Store])) > 0 {
			return nil, nil
		}
	}
	if r.conflict(before, after) || r.conflict(after, before) {
		return interior, [][]work.Piece{both}
	}
	return interior, [][]work.Piece{before, after} // each can be tiled by itself
}

// conflict reports whether some pieces write rows that others touch.
func (r *run) conflict(writers, others []work.Piece) bool {
	touched := r.split.Touched(others, false)
	for id, rows := range r.split.Touched(writers, true) {
		if len(rows.Intersect(touched[id])) > 0 {
			return true
		}
	}
	return false
}

// usesStore reports whether a piece uses a store, and whether it writes it.
func usesStore(p *work.Piece, id int) (uses, writes bool) {
	for arg, own := range p.IDs {
		writes = writes || own == id && p.Facts.Writes[arg]
	}
	return slices.Contains(p.IDs, id), writes
}
