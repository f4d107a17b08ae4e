// Package pipeline runs calls that temporary arrays link without storing those arrays whole.
//
// The grid is cut into bands of rows, and seams between them, as package tiling does. A thread
// sweeps a band a few rows at a time, and holds each temporary in a window that slides along.
// Rows that a seam will need are copied to a small buffer of that seam's as they leave the window.
// Rows that calls outside the plan also touch pass through the whole array in the same way.
// No point runs twice, so calls may update other arrays in place and have results.
package pipeline

import (
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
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
	step int // counted from the first piece's
}

type band struct {
	parts   []footprint.Box // by stage; of rank 0 if it has none
	exports [][]export      // by life
	imports []rowset.Set    // by life: from the whole array
}

// export is rows that a band writes and a seam or the whole array needs.
type export struct {
	rowset.Range
	seam int // or wholeArray
}

const wholeArray = -1

// Fits reports whether the plan was made for such pieces.
func (p *Plan) Fits(b *chain.Binding, pieces []work.Piece, shape Shape) bool {
	return p.shape == shape && p.version == b.Version && slices.EqualFunc(p.given, pieces, func(g given, piece work.Piece) bool {
		return g.op == piece.Op && g.live == piece.Live && g.step == piece.Step-pieces[0].Step && g.part.Equal(&piece.Part)
	})
}

// NewPlan plans as many of the pieces as can run together. Their points are independent.
func NewPlan(b *chain.Binding, pieces []work.Piece, shape Shape) *Plan {
	p := &Plan{shape: shape, version: b.Version}
	for i := range pieces {
		p.given = append(p.given, given{pieces[i].Op, pieces[i].Part, pieces[i].Live, pieces[i].Step - pieces[0].Step})
	}
	geometry := b.Survey()
	stages := work.AppendTiling(nil, pieces)
	build := func(n int) int {
		return p.Schedule.BuildBands(geometry, stages[:n], shape.Threads, shape.Rows, shape.Bands)
	}
	n := build(wholeLives(findLives(b, pieces), build(len(stages))))
	var bands, seams [][][]footprint.Box
	for i := range p.Schedule.Phases[0] {
		bands = append(bands, p.Schedule.Parts(&p.Schedule.Phases[0][i]))
	}
	for i := range p.Schedule.Phases[1] {
		seams = append(seams, p.Schedule.Parts(&p.Schedule.Phases[1][i]))
	}
	p.lives = slices.DeleteFunc(findLives(b, pieces[:n]), func(l life) bool { return !l.isDivided(bands) || !l.pays(bands, seams) })
	if len(p.lives) > 0 {
		p.Stages = n
		p.connect(bands, seams)
	}
	return p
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
			l := &p.lives[i]
			own := l.rows(parts, true)
			b.imports = append(b.imports, l.rows(parts, false).Intersect(l.shared))
			for _, run := range own.Intersect(l.shared).Minus(l.overwritten) {
				b.exports[i] = append(b.exports[i], export{run, wholeArray})
			}
			for seam, touched := range p.seams {
				for _, run := range own.Intersect(touched[i]) {
					b.exports[i] = append(b.exports[i], export{run, seam})
				}
			}
		}
		p.bands = append(p.bands, b)
	}
}
