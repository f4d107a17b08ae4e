package tiling

import "github.com/troika/troika/internal/runtime/footprint"

const (
	// BlockAxis is the axis of the grid along which tiles are cut into blocks.
	BlockAxis = 1
	// Where that is the last axis, blocks start on multiples of vectorPoints, so that they have only
	// whole vectors, and are at least shortRow wide.
	vectorPoints = 16
)

// Blocks cuts tiles again, for a nearer cache. A tile is as large as the cache that holds what
// one tile leaves for the next. A block is as large as the cache through which one stage hands its
// results to the next, and all the tile's stages run on it before the next block starts.
//
// A point lies in the block that holds its position plus its stage's lag. Whatever it depends on
// lies in that block or an earlier one, so boxes that may run in some order may also run block by block.
type Blocks struct {
	Width int   // positions in a block; 0 if there are no blocks
	Lags  []int // by stage

	skewer skewer
}

// Plan chooses blocks of about so many points, for tiles that have so many rows. It overwrites the stages' edges
// with those that Build gives them.
func (b *Blocks) Plan(g *Geometry, stages []Stage, rows, points int) {
	b.Width, b.Lags = 0, b.Lags[:0]
	if points == 0 || g.Rank <= BlockAxis || g.Ring[BlockAxis] != 0 {
		return
	}
	grain, least := vectorPoints, shortRow
	if g.Rank > BlockAxis+1 {
		grain, least = 1, fewRows
	}
	b.skewer.reset()
	var lag, skew, extent, depth int
	for i := range stages {
		s := &stages[i]
		b.skewer.edges(g, s)
		b.skewer.record(g, s)
		if s.right[BlockAxis] >= footprint.Far {
			return
		}
		// Lags grow at least as much as skews do between any two stages.
		lag += footprint.CeilDiv(max(s.right[BlockAxis]-skew, 0), grain) * grain
		skew, b.Lags = s.right[BlockAxis], append(b.Lags, lag)
		extent, depth = max(extent, s.end[BlockAxis]-s.first[BlockAxis]), max(depth, s.end[2]-s.first[2])
	}
	width := points / max(g.Fourth, 1) / rows / min(max(depth, 1), longRow) / grain * grain
	if width = max(width, least); width < extent {
		b.Width = width
	}
}
