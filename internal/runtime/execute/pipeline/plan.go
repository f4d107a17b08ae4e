// Package pipeline runs calls that temporary arrays link without storing those arrays whole.
//
// The grid is cut into bands of rows, and seams between them, as package tiling does. A thread
// sweeps a band a few rows at a time, and holds each temporary in a window that slides along.
// Rows that a seam will need are copied to a small buffer of that seam's as they leave the window.
// No point runs twice, so calls may update other arrays in place and have results.
package pipeline

import (
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/tiling"
)

// Shape says how to cut a pipeline.
type Shape struct {
	Threads int
	Bands   int // the most for each thread
	Rows    int // positions that a thread advances at a time
}

// Plan is how the first of some pieces run together. It refers to no array.
type Plan struct {
	// Stages is how many of the pieces it runs; 0 if no temporary would gain.
	Stages   int
	Schedule tiling.Schedule

	shape   Shape
	version int     // of the chain
	given   []given // what it was made for

	lives []life
	uses  [][]use // by stage
	bands []band
	seams [][]rowset.Set // by seam and life: the rows that it touches
}

type given struct {
	op   *work.Op
	part footprint.Box
	live bool
}

// life is a temporary array during one step.
type life struct {
	footprint.Layout       // of the whole array
	axis             int   // along which its windows slide
	uses             []use // in order
}

// use is how a stage reaches a life.
type use struct {
	life, stage  int
	args         []int
	subs, writes []footprint.Sub // on the life's axis
}

type band struct {
	parts   []footprint.Box // by stage; of rank 0 if it has none
	exports [][]export      // by life
}

// export is rows that a band writes and a seam needs.
type export struct {
	rowset.Range
	seam int
}

// Fits reports whether the plan was made for such pieces.
func (p *Plan) Fits(b *chain.Binding, pieces []work.Piece, shape Shape) bool {
	return p.shape == shape && p.version == b.Version && slices.EqualFunc(p.given, pieces, func(g given, piece work.Piece) bool {
		return g.op == piece.Op && g.live == piece.Live && g.part.Equal(&piece.Part)
	})
}

// NewPlan plans as many of the pieces as can run together. Their points are independent.
func NewPlan(b *chain.Binding, pieces []work.Piece, shape Shape) *Plan {
	p := &Plan{shape: shape, version: b.Version}
	for i := range pieces {
		p.given = append(p.given, given{pieces[i].Op, pieces[i].Part, pieces[i].Live})
	}
	geometry := b.Survey()
	stages := work.AppendTiling(nil, pieces)
	build := func(n int) int {
		return p.Schedule.BuildBands(geometry, stages[:n], shape.Threads, shape.Rows, shape.Bands)
	}
	lives := findLives(b, pieces)
	n := build(wholeLives(lives, build(len(stages))))
	p.lives = slices.DeleteFunc(lives, func(l life) bool { return l.last() >= n })
	var bands, seams [][][]footprint.Box
	for i := range p.Schedule.Phases[0] {
		bands = append(bands, p.Schedule.Parts(&p.Schedule.Phases[0][i]))
	}
	for i := range p.Schedule.Phases[1] {
		seams = append(seams, p.Schedule.Parts(&p.Schedule.Phases[1][i]))
	}
	if p.lives = slices.DeleteFunc(p.lives, func(l life) bool { return !l.isDivided(bands) }); len(p.lives) > 0 {
		p.Stages = n
		p.connect(bands, seams)
	}
	return p
}

// findLives lists the temporaries whose every use in a step is among the pieces, over the
// call's whole box. Nothing else can need their contents.
func findLives(b *chain.Binding, pieces []work.Piece) (lives []life) {
	for _, t := range b.Temps {
		a := b.Arrays[t.Slot]
		var l life
		for stage := range pieces {
			p := &pieces[stage]
			if p.Index == t.Users[0] {
				l = life{Layout: memory.LayOut(a.ElemSize, a.Rank, a.Shape, 0), axis: slidingAxis(p, t.Slot)}
			}
			if !slices.Contains(p.Slots, t.Slot) || l.Rank == 0 {
				continue
			}
			if p.Index != t.Users[len(l.uses)] || !p.Part.Equal(&p.Box) {
				l = life{}
				continue
			}
			if l.axis < 0 {
				l.axis = slidingAxis(p, t.Slot)
			}
			if l.uses = append(l.uses, use{stage: stage}); len(l.uses) < len(t.Users) {
				continue
			}
			if l.axis >= 0 && len(l.uses) > 1 {
				for i := range l.uses {
					l.uses[i].describe(&pieces[l.uses[i].stage], t.Slot, l.axis)
				}
				lives = append(lives, l)
			}
			l = life{}
		}
	}
	return lives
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

func (u *use) describe(p *work.Piece, slot, axis int) {
	for arg := range p.Slots {
		if p.Slots[arg] == slot {
			u.args = append(u.args, arg)
		}
	}
	for _, a := range p.Footprint().Accesses {
		if p.Slots[a.Array] != slot {
			continue
		}
		if u.subs = joinSub(u.subs, a.Subs[axis]); a.Write {
			u.writes = joinSub(u.writes, a.Subs[axis])
		}
	}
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
		for i := range subs {
			for _, box := range parts[u.stage] {
				for _, run := range subs[i].Rows(&box, l.Len[l.axis]) {
					rows = rows.With(run[0], run[1])
				}
			}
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

// connect lists each stage's uses, and the rows that pass from bands to seams.
func (p *Plan) connect(bands, seams [][][]footprint.Box) {
	p.uses = make([][]use, p.Stages)
	for i := range p.lives {
		for _, u := range p.lives[i].uses {
			u.life = i
			p.uses[u.stage] = append(p.uses[u.stage], u)
		}
	}
	for _, parts := range seams {
		touched := make([]rowset.Set, len(p.lives))
		for i := range p.lives {
			touched[i] = p.lives[i].rows(parts, false)
		}
		p.seams = append(p.seams, touched)
	}
	for _, parts := range bands {
		b := band{parts: make([]footprint.Box, p.Stages), exports: make([][]export, len(p.lives))}
		for stage, boxes := range parts {
			if len(boxes) > 0 {
				b.parts[stage] = boxes[0]
			}
		}
		for i := range p.lives {
			own := p.lives[i].rows(parts, true)
			for seam, touched := range p.seams {
				for _, run := range own.Intersect(touched[i]) {
					b.exports[i] = append(b.exports[i], export{run, seam})
				}
			}
		}
		p.bands = append(p.bands, b)
	}
}
