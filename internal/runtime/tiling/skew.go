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
	// For each store and axis: how far from a tile's edges, Lo the left and Hi
	// the right, earlier stages have left elements unread or unwritten.
	pending [][3]Reach
}

func (k *skewer) reset() { clear(k.pending) }

// edges sets a stage's edges.
func (k *skewer) edges(g *Geometry, s *Stage) {
	for _, store := range s.Stores {
		for len(k.pending) <= store {
			k.pending = append(k.pending, [3]Reach{})
		}
	}
	for axis := range g.Rank {
		left, right := 0, 0
		after := func(earlier, now footprint.Interval) {
			if earlier.Any && now.Any {
				left, right = max(left, earlier.Lo-now.Lo), max(right, earlier.Hi+now.Hi)
			}
		}
		for array, store := range s.Stores {
			pending, reach := &k.pending[store][axis], &s.Place.Reach[array][axis]
			after(pending.Write, reach.Read)
			after(pending.Write, reach.Write)
			after(pending.Read, reach.Write)
		}
		x := &s.Place.Axes[axis]
		if s.Leaves && x.Loop == s.Box.Rank-1 {
			left += (x.Shift - left) & (abi.LeafLen - 1)
			right += (-x.Shift - right) & (abi.LeafLen - 1)
			if x.Num != x.Den || g.Ring[axis] != 0 {
				left = footprint.Far
			}
		}
		s.left[axis], s.right[axis] = min(left, footprint.Far), min(right, footprint.Far)
		s.first[axis], s.end[axis] = x.Positions(&s.Box)
	}
}

// record notes what a stage leaves undone near the edges.
func (k *skewer) record(g *Geometry, s *Stage) {
	for axis := range g.Rank {
		raise := func(pending *footprint.Interval, reach footprint.Interval) {
			if !reach.Any {
				return
			}
			v := footprint.IntervalOf(s.left[axis]+reach.Hi, s.right[axis]-reach.Lo)
			if pending.Any {
				v.Lo, v.Hi = max(v.Lo, pending.Lo), max(v.Hi, pending.Hi)
			}
			*pending = v
		}
		for array, store := range s.Stores {
			raise(&k.pending[store][axis].Read, s.Place.Reach[array][axis].Read)
			raise(&k.pending[store][axis].Write, s.Place.Reach[array][axis].Write)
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
