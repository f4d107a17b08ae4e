package tiling

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// Stage is one call at one step.
type Stage struct {
	Place *Place
	Box   footprint.Box // the call's box, or a part of it
	// Stores numbers the memory behind each of the call's arrays at this step,
	// after the swaps so far.
	Stores []int
	// Leaves says that cuts must fall between the leaves of a float sum.
	Leaves bool

	// A tile's left edge moves right by left, and its right edge left by right,
	// so that the stage needs nothing from beyond the tile's earlier stages.
	left, right [3]int
	first, end  [3]int // positions
}

// skewer finds each stage's edges from those of the stages before it.
type skewer struct {
	backlogs []backlog // by store
}

func (k *skewer) reset() {
	for i := range k.backlogs {
		k.backlogs[i] = backlog{faces: k.backlogs[i].faces[:0]}
	}
}

// edges sets a stage's edges.
func (k *skewer) edges(g *Geometry, s *Stage) {
	for axis := range g.Rank {
		s.left[axis], s.right[axis] = 0, 0
		s.first[axis], s.end[axis] = s.Place.Axes[axis].Positions(&s.Box)
	}
	for array, store := range s.Stores {
		for len(k.backlogs) <= store {
			k.backlogs = append(k.backlogs, backlog{})
		}
		for _, write := range [...]bool{false, true} {
			if reach, has := s.reachOf(array, write); has {
				s.followAll(g, &k.backlogs[store], &reach, write)
			}
		}
	}
	for axis := range g.Rank {
		left, right := s.left[axis], s.right[axis]
		if x := &s.Place.Axes[axis]; s.Leaves && x.Loop == s.Box.Rank-1 {
			left += (x.Shift - left) & (abi.LeafLen - 1)
			right += (-x.Shift - right) & (abi.LeafLen - 1)
			if x.Num != x.Den || g.Ring[axis] != 0 {
				left = footprint.Far
			}
		}
		s.left[axis], s.right[axis] = min(left, footprint.Far), min(right, footprint.Far)
	}
}

// followAll moves a stage's edges in, until its reads or its writes of a store meet nothing of a backlog.
func (s *Stage) followAll(g *Geometry, b *backlog, reach *extent, write bool) {
	s.follow(g, &b.anywhere, reach, write)
	for i := range b.faces {
		if near := *reach; b.faces[i].narrow(g, s, &near) {
			s.follow(g, &b.faces[i].pending, &near, write)
		}
	}
}

// follow does that for one part of a backlog.
func (s *Stage) follow(g *Geometry, pending *[3]Reach, reach *extent, write bool) {
	for axis := range g.Rank {
		after := func(earlier footprint.Interval) {
			if now := reach[axis]; earlier.Any {
				s.left[axis], s.right[axis] = max(s.left[axis], earlier.Lo-now.Lo), max(s.right[axis], earlier.Hi+now.Hi)
			}
		}
		if after(pending[axis].Write); write {
			after(pending[axis].Read)
		}
	}
}

// record notes what a stage leaves undone near the edges.
func (k *skewer) record(g *Geometry, s *Stage) {
	for array, store := range s.Stores {
		for _, write := range [...]bool{false, true} {
			reach, has := s.reachOf(array, write)
			if !has {
				continue
			}
			part := k.backlogs[store].partFor(g, s.elements(g, &reach))
			for axis := range g.Rank {
				pending := &part[axis].Read
				if write {
					pending = &part[axis].Write
				}
				v := footprint.IntervalOf(s.left[axis]+reach[axis].Hi, s.right[axis]-reach[axis].Lo)
				if pending.Any {
					v.Lo, v.Hi = max(v.Lo, pending.Lo), max(v.Hi, pending.Hi)
				}
				*pending = v
			}
		}
	}
}

// Local reports whether the call writes only at its points' own positions on
// the first axis, so that whoever owns a position owns its elements.
func (p *Place) Local() bool {
	return !slices.ContainsFunc(p.Reach, func(r [3]Reach) bool { return !r[0].Write.Within(0) })
}

// Margins returns, for stages that are all Local, how far before and past its
// own positions a device must run each one to need nothing from its
// neighbours in between. The work in the margins is done by both.
func Margins(stages []Stage) []footprint.Interval {
	margins := make([]footprint.Interval, len(stages))
	needed := map[int]footprint.Interval{}
	for i := len(stages) - 1; i >= 0; i-- {
		s, margin := &stages[i], footprint.IntervalOf(0, 0)
		for array, store := range s.Stores {
			if s.Place.Reach[array][0].Write.Any {
				margin = margin.Join(needed[store])
			}
		}
		for array, store := range s.Stores {
			if r := s.Place.Reach[array][0].Read; r.Any {
				lo, hi := max(margin.Lo+r.Lo, -footprint.Far), min(margin.Hi+r.Hi, footprint.Far)
				needed[store] = needed[store].Join(footprint.IntervalOf(lo, hi))
			}
		}
		margins[i] = margin
	}
	return margins
}

// Insets returns how far each stage must keep inside a range of the first axis,
// Lo on the left and Hi on the right, for all of them to run there before any
// runs outside it.
func Insets(g *Geometry, stages []Stage) []footprint.Interval {
	var k skewer
	insets := make([]footprint.Interval, len(stages))
	for i := range stages {
		s := &stages[i]
		k.edges(g, s)
		k.record(g, s)
		insets[i] = footprint.IntervalOf(s.left[0], s.right[0])
	}
	return insets
}
