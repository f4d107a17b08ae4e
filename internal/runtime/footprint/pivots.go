package footprint

import "github.com/troika/troika/abi"

// Pivot says that, of two points which first differ on an axis and depend on each other, one has
// there its own first index plus Offset. So it is in a[i][j] -= a[i][k]*a[k][j] over k, i and j.
type Pivot struct {
	Exists bool
	Offset int
}

// pivotsOf returns a Pivot for each axis after the first that carries a dependence, or else none at all.
func pivotsOf(box *Box, pairs []Pair) (pivots [abi.MaxAxes]Pivot) {
	for _, p := range pairs {
		m := newMeeting(box, p.Write, p.Other, p.WriteLayout, p.OtherLayout)
		for axis := 1; m != nil && axis < box.Rank; axis++ {
			if m.nodes = 0; !m.firstDiffersOn(axis) {
				continue
			}
			pivot := p.pivot(axis)
			if !pivot.Exists || pivots[axis].Exists && pivots[axis] != pivot {
				return [abi.MaxAxes]Pivot{}
			}
			pivots[axis] = pivot
		}
	}
	return pivots
}

// pivot looks for an axis of the array that one access takes by a loop index, and the other by the first.
func (p *Pair) pivot(axis int) Pivot {
	if *p.WriteLayout != *p.OtherLayout {
		return Pivot{}
	}
	for i := range p.Write.Subs {
		u, v := &p.Write.Subs[i], &p.Other.Subs[i]
		if u.isIndex(0) {
			u, v = v, u
		}
		if u.isIndex(axis) && v.isIndex(0) {
			return Pivot{true, v.Lo - u.Lo}
		}
	}
	return Pivot{}
}

// isIndex reports whether the subscript is a loop index plus Lo.
func (s *Sub) isIndex(axis int) bool {
	follows, ok := s.offsetFrom()
	return ok && follows == axis && s.Lo == s.Hi
}

// Around cuts a box across an axis into what comes before an index, that index, and what comes
// after, in loop order. Any of them may be empty.
func (b Box) Around(axis, index int) [3]Box {
	turn := index - b.Lo[axis]
	if b.Reverse>>axis&1 != 0 {
		turn = b.Hi[axis] - 1 - index
	}
	turn = min(max(turn, -1), b.Len(axis))
	return [3]Box{b.Turns(axis, 0, turn), b.Turns(axis, turn, turn+1), b.Turns(axis, turn+1, b.Len(axis))}
}
