package ranks

import (
	"slices"

	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// A stencil's output has halo rows too, since ranks write their margins. Only the elements
// that the call leaves alone, such as boundary columns, matter there, and a rank still has
// those from the last time. Such a row is partial: it is current but for the elements of one
// pattern of writes. Not sending partial rows that are about to be written in that pattern
// halves the traffic of a stencil.

// storeUse is how a group uses a store.
type storeUse struct {
	id          int
	needs, owns []rowset.Set // by rank

	// firstPattern is that of the first piece to touch the store, and overwritten has, by
	// rank, the rows that this piece writes in it.
	firstPattern uint64
	overwritten  []rowset.Set
	// pattern is that of every piece that writes the store, if they have the same.
	pattern uint64
}

// useOf describes the group that a splitter's parts hold.
func useOf(s *split.Splitter, pieces []work.Piece, id int) storeUse {
	u := storeUse{id: id}
	for rank := range s.Parts {
		u.needs, u.owns = append(u.needs, s.Parts[rank].Needs[id]), append(u.owns, s.Parts[rank].Owns[id])
	}
	usedBefore, writtenBefore := false, false
	for i := range pieces {
		p := &pieces[i]
		pattern := patternOf(p, id, s.Stores[id])
		if !usedBefore && pattern != 0 {
			u.firstPattern = pattern
			for rank := range s.Parts {
				theirs := slices.DeleteFunc(slices.Clone(s.Parts[rank].Pieces), func(q work.Piece) bool { return q.Stage != p.Stage })
				u.overwritten = append(u.overwritten, s.Touched(theirs, true)[id])
			}
		}
		uses, writes := usesStore(p, id)
		if writes && !writtenBefore {
			u.pattern = pattern
		} else if writes && pattern != u.pattern {
			u.pattern = 0
		}
		usedBefore, writtenBefore = usedBefore || uses, writtenBefore || writes
	}
	return u
}

// patternOf identifies the elements that a piece is sure to reach in each row of its box,
// if it does nothing to a store but write it once. It is 0 if they are not known, or may
// depend on how the box is cut.
func patternOf(p *work.Piece, id int, s split.Store) uint64 {
	var only []footprint.Access
	for _, a := range p.Footprint().Accesses {
		if p.IDs[a.Array] == id {
			only = append(only, a)
		}
	}
	if len(only) != 1 || p.Hand != nil || p.Place.Axes[0].Loop != 0 {
		return 0
	}
	a, bothColours := only[0], p.Box
	bothColours.Checker = 0 // the colour is part of the pattern
	if !footprint.Overwrites(&bothColours, only, a.Array, s.ElemSize) || a.Subs[s.Axis].Coef != (footprint.PerAxis{1}) {
		return 0
	}
	var d digest
	d.addBox(&p.Box)
	for _, sub := range a.Subs {
		if sub.Lo != sub.Hi || sub.Div != 1 || sub.Wrap != 0 {
			return 0
		}
		d.add(sub.Coef[0], sub.Coef[1], sub.Coef[2], sub.Coef[3], sub.Lo, sub.Min, sub.Max)
	}
	return uint64(d)
}

// stillNeeded returns the rows that each rank needs, less the partial ones that it can do with.
func (u *storeUse) stillNeeded(d *memory.Spread) []rowset.Set {
	if d.Everywhere() || d.Partial == nil || u.firstPattern != d.Pattern {
		return u.needs
	}
	needs := slices.Clone(u.needs)
	for rank := range needs {
		needs[rank] = needs[rank].Minus(d.Partial[rank].Intersect(u.overwritten[rank]))
	}
	return needs
}

// record notes that the rows written are now current only on the ranks that own them.
func (u *storeUse) record(d *memory.Spread) {
	var written rowset.Set
	for _, rows := range u.owns {
		written = written.Union(rows)
	}
	if len(written) == 0 {
		return
	}
	// All rows that the group needed were current, or partial and written first.
	d.Partial, d.Pattern = nil, u.pattern
	if u.pattern != 0 {
		d.Partial = u.needs
	}
	for rank := range d.Held {
		d.Held[rank] = d.Held[rank].Minus(written).Union(u.owns[rank])
	}
}
