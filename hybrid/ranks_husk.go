package hybrid

import (
	"slices"

	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
)

// A stencil's output has halo rows too, since ranks write their margins. Only the
// elements that the call leaves alone, such as boundary columns, matter there, and
// a rank still has those from the last time. Such a row is a husk: it is current
// but for the elements of one pattern of writes. Not sending husks that are about
// to be written in that pattern halves the traffic of a stencil.

// pattern identifies the elements that a write is sure to reach in each row of its
// box. It is 0 if they are not known, or may depend on how the box is cut.
type pattern uint64

// patternOf returns the pattern of a piece that does nothing to a store but write it once.
func (s *splitter) patternOf(p *piece, id int) pattern {
	var only *footprint.Access
	for i := range p.analysis.accesses {
		if a := &p.analysis.accesses[i]; p.ids[a.Array] == id {
			if only != nil {
				return 0
			}
			only = a
		}
	}
	h := s.stores[id]
	if only == nil || !only.Write || !only.Unchecked || only.Size != 0 && only.Size != h.ElemSize ||
		p.hand != nil || only.Subs[h.axis].Coef != [3]int{1} || p.place.Axes[0].Loop != 0 {
		return 0
	}
	var digest act
	digest.add(p.box.Lo[0], p.box.Lo[1], p.box.Lo[2], p.box.Hi[0], p.box.Hi[1], p.box.Hi[2], p.box.Checker)
	for _, sub := range only.Subs {
		if sub.Lo != sub.Hi || sub.Div != 1 || sub.Wrap != 0 {
			return 0
		}
		digest.add(sub.Coef[0], sub.Coef[1], sub.Coef[2], sub.Lo, sub.Min, sub.Max)
	}
	return pattern(digest.digest)
}

// writing is how a group writes a store.
type writing struct {
	first pattern      // of the first piece to touch it
	blind []rowset.Set // by rank: the rows that this piece writes, if it has a pattern
	all   pattern      // of every piece that writes it, if they have the same
}

// writingOf describes the group that the splitter's parts hold.
func (s *splitter) writingOf(pieces []piece, id int) (w writing) {
	touched, written := false, false
	for i := range pieces {
		p := &pieces[i]
		own, writes := s.patternOf(p, id), false
		for array, store := range p.ids {
			writes = writes || store == id && p.info.writes[array]
		}
		if !touched && own != 0 {
			w.first = own
			for rank := range s.parts {
				mine := slices.DeleteFunc(slices.Clone(s.parts[rank].pieces), func(q piece) bool { return q.stage != p.stage })
				w.blind = append(w.blind, s.touched(mine, true)[id])
			}
		}
		if writes && !written {
			w.all = own
		} else if writes && own != w.all {
			w.all = 0
		}
		touched, written = touched || slices.Contains(p.ids, id), written || writes
	}
	return w
}

// lessHusks returns the rows that each rank needs, less those that it can do without.
func (d *holdings) lessHusks(needs []rowset.Set, w *writing) []rowset.Set {
	if d.everywhere() || d.husks == nil || w.first != d.pattern {
		return needs
	}
	needs = slices.Clone(needs)
	for rank := range needs {
		needs[rank] = needs[rank].Minus(d.husks[rank].Intersect(w.blind[rank]))
	}
	return needs
}

// leaveHusks notes the husks that a group's writes leave. All rows that it needed
// were current, or husks that it wrote first.
func (d *holdings) leaveHusks(needs []rowset.Set, w *writing) {
	if d.husks, d.pattern = nil, w.all; w.all != 0 {
		d.husks = needs
	}
}
