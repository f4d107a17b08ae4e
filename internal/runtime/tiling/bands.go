package tiling

import "github.com/troika/troika/internal/runtime/footprint"

// BuildBands is Build for pieces that are cut on the first axis only, so that each stage
// takes the rows of a piece whole and in rising order. Phase 0 has the bands, of which there
// are at most spare for each thread, and phase 1 the seams between them.
func (s *Schedule) BuildBands(g *Geometry, stages []Stage, threads, rows, spare int) int {
	s.g = &Geometry{Rank: 1, Ring: g.Ring, Places: g.Places}
	s.group(stages, Shape{Threads: threads, Points: 2 * max(maxSkew, rows)})
	s.cut(Shape{Threads: threads, Points: rows})
	s.axes[0].pieces = min(s.axes[0].pieces, threads*spare)
	for i := range s.Phases {
		s.Phases[i] = s.Phases[i][:0]
	}
	s.combine(Piece{}, 0, 0)
	return len(s.stages)
}

// Parts returns, by stage, the boxes that a band or a seam has in all its tiles together.
// There is at most one, except in the seam that closes a ring.
func (s *Schedule) Parts(piece *Piece) [][]footprint.Box {
	whole, all := *s, make(parts, len(s.stages))
	if whole.axes[0].tile != 0 {
		whole.axes[0].tile = footprint.Far
	}
	new(Sweeper).Sweep(&whole, piece, all)
	return all
}

type parts [][]footprint.Box

func (p parts) Visit(stage int, box *footprint.Box) { p[stage] = append(p[stage], *box) }
