package tiling

import (
	"math"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	// maxSkew is the most rows by which a tile of two or three axes may be skewed.
	// Past it too little of a row fits in cache.
	maxSkew = 160
	// maxScale is the most by which the spacings of a group's grids may differ.
	maxScale = 2
	// longRow is the most points in a row of a tile with three axes.
	longRow = 1024
	// shortRow is the fewest points in a row of a tile with two axes, and fewRows the
	// fewest rows in a plane of one with three.
	shortRow, fewRows = 128, 4
	// maxSpare is the most pieces for each thread, and the least ratio of such a piece to its seam.
	maxSpare = 8
)

// Shape says how to cut a group of stages.
type Shape struct {
	Threads int
	Rows    int // positions along the first axis in one tile
	Points  int // positions whose elements fit in the cache
}

// Schedule runs a group of stages tile by tile, in place.
//
// An axis is cut into trapezoids that narrow from stage to stage, and seams
// that widen between them. A piece is one of these on every axis, and needs
// only pieces with fewer seams, so those with equally many run in parallel.
// Within a piece, one thread sweeps skewed tiles along the first axis.
type Schedule struct {
	// Phases holds the pieces with 0, 1, 2 and 3 seams.
	Phases [4][]Piece

	g      *Geometry
	stages []Stage
	skewer skewer
	axes   [3]axisCuts
}

// axisCuts is how one axis is cut.
type axisCuts struct {
	first, end  int // positions
	left, right int // the most that any stage's edges move
	grain       int // cuts are multiples of it
	pieces      int
	tile        int // 0 if the axis is not cut at all
}

func (c *axisCuts) extent() int { return c.end - c.first }

// maxPieces returns how many trapezoids fit, if each is room times its least width.
func (c *axisCuts) maxPieces(room int) int {
	return c.extent() / room / (c.left + c.right + c.grain)
}

// Piece is a part of the grid that one thread runs through all the stages.
type Piece [3]strip

// strip is a trapezoid or a seam on one axis. An open edge is the grid's own.
type strip struct {
	lo, hi         int
	seam           bool
	openLo, openHi bool
}

// Build schedules as many of the stages as can be tiled together, at least
// one, and returns how many. It keeps the stages until it is next called.
func (s *Schedule) Build(g *Geometry, stages []Stage, shape Shape) int {
	s.g = g
	s.group(stages, shape)
	s.cut(shape)
	for i := range s.Phases {
		s.Phases[i] = s.Phases[i][:0]
	}
	s.combine(Piece{}, 0, 0)
	return len(s.stages)
}

// group takes stages until the tiles would be skewed too far along the first axis.
func (s *Schedule) group(stages []Stage, shape Shape) {
	across, skew := shape.Threads, shape.Points/2
	if s.g.Rank > 1 {
		across, skew = int(math.Ceil(math.Sqrt(float64(shape.Threads)))), maxSkew
	}
	s.skewer.reset()
	finest, coarsest := math.Inf(1), 0.0
	for i := range stages {
		stage, axes := &stages[i], s.axes
		// A much coarser grid adds more skew than work, and its tiles would be tiny.
		if x := &stage.Place.Axes[0]; x.Loop >= 0 && s.g.Rank > 1 && stage.Place.Axes[1].Loop >= 0 {
			scale := float64(x.Num) / float64(x.Den)
			if finest, coarsest = min(finest, scale), max(coarsest, scale); coarsest > maxScale*finest {
				return
			}
		}
		s.skewer.edges(s.g, stage)
		for a := range s.g.Rank {
			c := &axes[a]
			if i == 0 {
				*c = axisCuts{first: stage.first[a], end: stage.end[a], grain: 1}
			}
			c.first, c.end = min(c.first, stage.first[a]), max(c.end, stage.end[a])
			c.left, c.right = max(c.left, stage.left[a]), max(c.right, stage.right[a])
			if stage.Leaves && stage.Place.Axes[a].Loop == stage.Box.Rank-1 {
				c.grain = abi.LeafLen
			}
		}
		if i > 0 && (axes[0].right > skew || axes[0].maxPieces(1) < across) {
			return
		}
		s.skewer.record(s.g, stage)
		s.stages, s.axes = stages[:i+1], axes
	}
}

// cut chooses the pieces and the tiles.
func (s *Schedule) cut(shape Shape) {
	for a := range s.g.Rank {
		if period := s.g.Ring[a]; period != 0 {
			s.axes[a].first, s.axes[a].end = 0, period
		}
	}
	// Spare pieces let threads even out, but each adds a seam.
	wanted := shape.Threads
	for a := range s.g.Rank {
		c := &s.axes[a]
		c.pieces = max(min(wanted, c.maxPieces(1)), 1)
		if c.pieces == wanted && wanted > 1 {
			c.pieces *= min(max(c.maxPieces(maxSpare)/wanted, 1), maxSpare)
		}
		wanted = footprint.CeilDiv(wanted, c.pieces)
	}

	points := shape.Points / max(s.g.Fourth, 1)
	if s.axes[0].tile = points; s.g.Rank > 1 {
		s.axes[0].tile = shape.Rows
		points /= shape.Rows + s.axes[0].right + 2
	}
	for a := s.g.Rank - 1; a > 0; a-- {
		c := &s.axes[a]
		width := max(points, shortRow)
		if a == 2 {
			width = longRow
		} else if s.g.Rank == 3 {
			width = max(points-2, fewRows)
		}
		if c.tile = 0; c.maxPieces(1) > 0 && (c.pieces > 1 || c.extent() > width) {
			span := c.extent() + c.right
			c.tile = footprint.CeilDiv(span, footprint.CeilDiv(span, width))
		}
		points /= min(c.extent(), width)
	}
	if s.axes[0].maxPieces(1) == 0 {
		s.axes[0].tile = 0
	}
	for a := range s.g.Rank {
		c := &s.axes[a]
		c.tile = footprint.CeilDiv(c.tile, c.grain) * c.grain
	}
}

// combine adds each piece that has p's strips on the axes before axis.
func (s *Schedule) combine(p Piece, axis, seams int) {
	if axis == s.g.Rank {
		s.Phases[seams] = append(s.Phases[seams], p)
		return
	}
	c := &s.axes[axis]
	ring := s.g.Ring[axis] != 0 && c.tile != 0
	width := c.extent() / c.pieces
	at := func(i int) int {
		if i == c.pieces {
			return c.end
		}
		return footprint.FloorDiv(c.first+i*width, c.grain) * c.grain
	}
	for i := range c.pieces {
		last := i == c.pieces-1
		p[axis] = strip{lo: at(i), hi: at(i + 1), openLo: i == 0 && !ring, openHi: last && !ring}
		s.combine(p, axis+1, seams)
		if (ring || !last) && c.left+c.right > 0 {
			p[axis] = strip{lo: at(i + 1), hi: at(i + 1), seam: true}
			s.combine(p, axis+1, seams+1)
		}
	}
}
