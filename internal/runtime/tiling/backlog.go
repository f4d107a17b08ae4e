package tiling

import "github.com/troika/troika/internal/runtime/footprint"

// A face is at most maxFaceWidth positions thick, and a store keeps track of up to maxFaces.
const maxFaceWidth, maxFaces = 16, 16

// extent is an interval for each axis of the grid.
type extent [3]footprint.Interval

// backlog says how far from a tile's edges, Lo the left and Hi the right, earlier stages have
// left one store's elements unread or unwritten.
type backlog struct {
	anywhere [3]Reach
	// What thin stages leave, such as boundary calls, is kept apart. A later stage reaches those
	// elements from one side or not at all, so they need not add to the skew of every step.
	faces []face
}

// face is the part of a backlog that lies at some positions.
type face struct {
	at      extent
	pending [3]Reach
}

// elements bounds the positions that a stage reaches, given the distances on each axis.
// Those on a ring may be any.
func (s *Stage) elements(g *Geometry, reach *extent) (at extent) {
	for axis := range g.Rank {
		if at[axis] = footprint.Everywhere; g.Ring[axis] == 0 {
			at[axis] = footprint.IntervalOf(s.first[axis]+reach[axis].Lo, s.end[axis]-1+reach[axis].Hi)
		}
	}
	return at
}

// partFor returns the part of the backlog that is to hold elements at some positions.
func (b *backlog) partFor(g *Geometry, at extent) *[3]Reach {
	thin := false
	for axis := range g.Rank {
		thin = thin || at[axis].Hi-at[axis].Lo < maxFaceWidth
	}
	if !thin {
		return &b.anywhere
	}
	for i := range b.faces {
		if b.faces[i].at == at {
			return &b.faces[i].pending
		}
	}
	if len(b.faces) == maxFaces {
		return &b.anywhere
	}
	b.faces = append(b.faces, face{at: at})
	return &b.faces[len(b.faces)-1].pending
}

// narrow keeps the distances at which a stage may reach the face, and reports whether there are any.
func (f *face) narrow(g *Geometry, s *Stage, reach *extent) bool {
	for axis := range g.Rank {
		if v := &reach[axis]; g.Ring[axis] == 0 {
			v.Lo, v.Hi = max(v.Lo, f.at[axis].Lo-(s.end[axis]-1)), min(v.Hi, f.at[axis].Hi-s.first[axis])
			if v.Lo > v.Hi {
				return false
			}
		}
	}
	return true
}

// reachOf returns the distances of a stage's reads of an array or of its writes, if it has any.
func (s *Stage) reachOf(array int, write bool) (reach extent, has bool) {
	for axis, r := range &s.Place.Reach[array] {
		if reach[axis] = r.Read; write {
			reach[axis] = r.Write
		}
	}
	return reach, reach[0].Any
}
