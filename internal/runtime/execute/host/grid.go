package host

import (
	"math/bits"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	// An axis with longAxis indices for each thread is cut between whole vectors, or
	// whole blocks of rows.
	longAxis, vectorLanes, blockRows = 64, 16, 4
	// With evenChunks for each thread, chunks share out well whatever their number.
	evenChunks = 4
)

// grid divides a box into chunks.
type grid [abi.MaxAxes]cutting

// cutting divides units of grain indices, from the first, into parts.
type cutting struct{ grain, first, units, parts int }

func (c *cutting) edge(i int) int {
	return (c.first + c.units/c.parts*i + c.units%c.parts*i/c.parts) * c.grain
}

// grain returns the multiple at which a piece is cut along an axis.
func grain(p *work.Piece, axis, threads int) int {
	long := p.Part.Hi[axis]-p.Part.Lo[axis] >= longAxis*threads
	switch last := p.Part.Rank - 1; {
	case p.Hand != nil:
		return p.Hand.Grain(axis)
	case axis == last && p.Facts.FloatSum:
		return abi.LeafLen
	case axis == last && long:
		return vectorLanes
	case axis == last && p.Kernel.Scratch != nil: // a point is so long that a chunk would not fill a vector
		return min(vectorLanes, 1<<(bits.Len(uint(max(p.Part.Len(axis)/threads, 1)))-1))
	case axis == 0 && long:
		return blockRows
	}
	return 1
}

// cut lays a grid of about n chunks over a piece. It moves on to faster axes only if
// the slower are too short to share evenly.
func cut(p *work.Piece, n, threads int, mayCut func(axis int) bool) (g grid, chunks int) {
	chunks = 1
	lastCut := p.Part.Rank - 1
	for lastCut > 0 && !mayCut(lastCut) {
		lastCut--
	}
	for axis := 0; axis < p.Part.Rank && n > 1; axis++ {
		if !mayCut(axis) {
			continue
		}
		c := &g[axis]
		c.grain = grain(p, axis, threads)
		if axis == p.Part.Rank-1 && chunks >= evenChunks*threads && p.Hand == nil {
			// Part of a vector takes as long as the whole. The call would seem slower, and be cut finer still.
			c.grain = max(c.grain, vectorLanes)
		}
		c.first = footprint.FloorDiv(p.Part.Lo[axis], c.grain)
		c.units = footprint.CeilDiv(p.Part.Hi[axis], c.grain) - c.first
		even := chunks*c.units >= evenChunks*threads || c.units%threads == 0
		c.parts = c.units
		if even && c.units >= n || axis == lastCut {
			c.parts, n = min(n, c.units), 1
		} else if c.units > 1 {
			n = footprint.CeilDiv(max(n, evenChunks*threads/chunks), c.units)
		}
		chunks *= c.parts
	}
	return g, chunks
}

// chunk returns one of the chunks of a box.
func (g *grid) chunk(box footprint.Box, chunk int) footprint.Box {
	for axis := box.Rank - 1; axis >= 0; axis-- {
		if c := &g[axis]; c.parts > 1 {
			i := chunk % c.parts
			box.Lo[axis], box.Hi[axis] = max(box.Lo[axis], c.edge(i)), min(box.Hi[axis], c.edge(i+1))
			chunk /= c.parts
		}
	}
	return box
}

func anyAxis(int) bool { return true }
