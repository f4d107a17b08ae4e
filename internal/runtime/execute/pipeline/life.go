package pipeline

import (
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// life is a temporary array during one step.
type life struct {
	footprint.Layout // of the whole array
	slot             int
	axis             int   // along which its windows slide
	uses             []use // in order

	// shared has the rows that the step also touches outside the plan, as another device or rank
	// does. They pass through the whole array, but for those that a later step overwrites.
	shared, overwritten rowset.Set
}

// use is how a stage reaches a life.
type use struct {
	life, stage  int
	args         []int
	subs, writes []footprint.Sub // on the life's axis
}

// findLives lists the temporaries of each step that some pieces write, in order of steps for each.
func findLives(b *chain.Binding, pieces []work.Piece) (lives []life) {
	for _, t := range b.Temps {
		var stages []int
		for stage := range pieces {
			if slices.Contains(pieces[stage].Slots, t.Slot) {
				stages = append(stages, stage)
			}
		}
		slices.SortStableFunc(stages, func(i, j int) int { return pieces[i].Step - pieces[j].Step })
		for len(stages) > 0 {
			n := 1
			for n < len(stages) && pieces[stages[n]].Step == pieces[stages[0]].Step {
				n++
			}
			if l := newLife(b, t.Slot, pieces, stages[:n]); l.axis >= 0 {
				l.findShared(b, t.Users, pieces)
				l.findOverwritten(pieces, stages[n:])
				lives = append(lives, l)
			}
			stages = stages[n:]
		}
	}
	return lives
}

// newLife returns a life with an axis of -1 if it has none to slide along.
func newLife(b *chain.Binding, slot int, pieces []work.Piece, stages []int) life {
	a := b.Arrays[slot]
	l := life{Layout: memory.LayOut(a.ElemSize, a.Rank, a.Shape, 0), slot: slot, axis: -1}
	for i := 0; i < len(stages) && l.axis < 0; i++ {
		l.axis = slidingAxis(&pieces[stages[i]], slot)
	}
	for i := 0; i < len(stages) && l.axis >= 0; i++ {
		l.uses = append(l.uses, l.useBy(pieces[stages[i]].Op.Op, stages[i]))
	}
	return l
}

// findShared adds the rows that the array's users touch from the rest of their boxes.
func (l *life) findShared(b *chain.Binding, users []int, pieces []work.Piece) {
	for _, i := range users {
		o := &b.Ops[i]
		at := slices.IndexFunc(l.uses, func(u use) bool { return pieces[u.stage].Index == i })
		switch {
		case at >= 0:
			for _, rest := range outside(&pieces[l.uses[at].stage]) {
				l.shared = l.withRows(l.shared, l.uses[at].subs, &rest)
			}
		case o.Facts.Dynamic || o.Accumulates() || o.Footprint() == nil:
			l.shared = rowset.Of(0, l.Len[l.axis])
		default:
			l.shared = l.withRows(l.shared, l.useBy(o, 0).subs, &o.Box)
		}
	}
}

// outside returns boxes that hold the points which a piece leaves out of its call's.
func outside(p *work.Piece) (boxes []footprint.Box) {
	for axis := range p.Box.Rank {
		before, after := p.Box, p.Box
		before.Hi[axis], after.Lo[axis] = p.Part.Lo[axis], p.Part.Hi[axis]
		boxes = append(boxes, before, after)
	}
	return slices.DeleteFunc(boxes, func(b footprint.Box) bool { return b.Points() == 0 })
}

// findOverwritten adds the rows that the stages of later steps write.
func (l *life) findOverwritten(pieces []work.Piece, later []int) {
	for i := 0; i < len(later) && len(l.shared) > 0; i++ {
		p := &pieces[later[i]]
		l.overwritten = l.withRows(l.overwritten, l.useBy(p.Op.Op, 0).writes, &p.Part)
	}
}

// pays reports whether most of the life's rows stay in the bands, and no seam needs the whole array.
func (l *life) pays(bands, seams [][][]footprint.Box) bool {
	var written rowset.Set
	for _, parts := range bands {
		written = written.Union(l.rows(parts, true))
	}
	needsWhole := func(parts [][]footprint.Box) bool { return len(l.rows(parts, false).Intersect(l.shared)) > 0 }
	return 2*written.Intersect(l.shared).Len() < written.Len() && !slices.ContainsFunc(seams, needsWhole)
}

// withRows returns some rows, and those that subscripts reach from a box.
func (l *life) withRows(rows rowset.Set, subs []footprint.Sub, box *footprint.Box) rowset.Set {
	for i := range subs {
		for _, run := range subs[i].Rows(box, l.Len[l.axis]) {
			rows = rows.With(run[0], run[1])
		}
	}
	return rows
}

// slidingAxis returns the axis of an array that a piece walks along as the grid's first axis
// advances, or -1.
func slidingAxis(p *work.Piece, slot int) int {
	loop := p.Place.Axes[0].Loop
	for _, a := range p.Footprint().Accesses {
		if loop >= 0 && a.Write && p.Slots[a.Array] == slot {
			return slices.IndexFunc(a.Subs, func(s footprint.Sub) bool { return s.Coef[loop] > 0 })
		}
	}
	return -1
}

func (l *life) useBy(o *chain.Op, stage int) use {
	u := use{stage: stage}
	for arg, slot := range o.Slots {
		if slot == l.slot {
			u.args = append(u.args, arg)
		}
	}
	for _, a := range o.Footprint().Accesses {
		if o.Slots[a.Array] != l.slot {
			continue
		}
		if u.subs = joinSub(u.subs, a.Subs[l.axis]); a.Write {
			u.writes = joinSub(u.writes, a.Subs[l.axis])
		}
	}
	return u
}

// joinSub adds a subscript to a list, by widening one that moves in the same way if there is one.
func joinSub(subs []footprint.Sub, s footprint.Sub) []footprint.Sub {
	for i := range subs {
		if t := &subs[i]; t.Coef == s.Coef && t.Div == s.Div && t.Wrap == 0 && s.Wrap == 0 {
			t.Lo, t.Hi, t.Min, t.Max = min(t.Lo, s.Lo), max(t.Hi, s.Hi), min(t.Min, s.Min), max(t.Max, s.Max)
			return subs
		}
	}
	return append(subs, s)
}

// wholeLives returns the most stages, up to n, that end no life early. It returns n if those hold none.
func wholeLives(lives []life, n int) int {
	for end := n; slices.ContainsFunc(lives, func(l life) bool { return l.last() < end }); end-- {
		if !slices.ContainsFunc(lives, func(l life) bool { return l.uses[0].stage < end && end <= l.last() }) {
			return end
		}
	}
	return n
}

func (l *life) last() int { return l.uses[len(l.uses)-1].stage }

// hull returns the least range that holds the rows that some subscripts reach from a box.
// It is empty if they reach none.
func (l *life) hull(subs []footprint.Sub, box *footprint.Box) rowset.Range {
	r := rowset.Range{Lo: l.Len[l.axis]}
	for i := range subs {
		s := &subs[i]
		if s.Div == 1 && s.Wrap == 0 { // the usual case, in a fraction of the time
			lo, hi := s.Lo, s.Hi
			for axis, coef := range s.Coef[:box.Rank] {
				x, y := coef*box.Lo[axis], coef*(box.Hi[axis]-1)
				lo, hi = lo+min(x, y), hi+max(x, y)
			}
			r = widen(r, max(lo, s.Min, 0), min(hi+1, s.Max+1, l.Len[l.axis]))
			continue
		}
		for _, run := range s.Rows(box, l.Len[l.axis]) {
			r = widen(r, run[0], run[1])
		}
	}
	return r
}

func widen(r rowset.Range, lo, hi int) rowset.Range {
	if lo >= hi {
		return r
	}
	return rowset.Range{Lo: min(r.Lo, lo), Hi: max(r.Hi, hi)}
}

// rows returns those that the parts of a band or a seam touch, or only those that they write.
func (l *life) rows(parts [][]footprint.Box, written bool) (rows rowset.Set) {
	for _, u := range l.uses {
		subs := u.subs
		if written {
			subs = u.writes
		}
		for _, box := range parts[u.stage] {
			rows = l.withRows(rows, subs, &box)
		}
	}
	return rows
}

// isDivided reports whether no two bands write one row, so that they can export rows whole.
func (l *life) isDivided(bands [][][]footprint.Box) bool {
	var taken rowset.Set
	for _, parts := range bands {
		own := l.rows(parts, true)
		if len(own.Intersect(taken)) > 0 {
			return false
		}
		taken = taken.Union(own)
	}
	return true
}
