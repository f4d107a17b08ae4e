package footprint

import "slices"

// separateDistances returns the distances at which two accesses to one array meet, if each axis
// of the box can be judged alone: on each axis of the array, the two subscripts are ranges of
// offsets from the same loop index, or from none. That needs no search. An axis whose range is
// empty shows that they never meet.
func separateDistances(box *Box, x, y *Access, l *Layout) (d distances, ok bool) {
	if box.Checker != 0 {
		return d, false
	}
	var first, second distances // the indices of the two points
	for a := range box.Rank {
		first[a] = [2]int{box.Lo[a], box.Hi[a] - 1}
		second[a], d[a] = first[a], [2]int{-limit, limit}
	}
	for axis := range x.Subs {
		u, v := &x.Subs[axis], &y.Subs[axis]
		a, uOK := u.offsetFrom()
		b, vOK := v.offsetFrom()
		if !uOK || !vOK || a != b && min(a, b) != noAxis {
			return d, false
		}
		lo, hi := max(u.Min, v.Min, 0), min(u.Max, v.Max, l.Len[axis]-1)
		if lo > hi {
			return distances{{1, 0}}, true
		}
		if a != noAxis {
			narrow(&first[a], lo-u.Hi, hi-u.Lo)
		}
		if b != noAxis {
			narrow(&second[b], lo-v.Hi, hi-v.Lo)
		}
		if a == b && a != noAxis {
			narrow(&d[a], u.Lo-v.Hi, u.Hi-v.Lo)
		}
	}
	for a := range box.Rank {
		if first[a][0] > first[a][1] || second[a][0] > second[a][1] {
			return distances{{1, 0}}, true
		}
		narrow(&d[a], second[a][0]-first[a][1], second[a][1]-first[a][0])
	}
	return d, true
}

func narrow(r *[2]int, lo, hi int) { *r = [2]int{max(r[0], lo), min(r[1], hi)} }

const noAxis = -1

// offsetFrom returns the axis whose index the subscript is, or noAxis, plus any offset from Lo to Hi.
func (s *Sub) offsetFrom() (axis int, ok bool) {
	if !s.plain() || slices.ContainsFunc(s.terms, func(t term) bool { return abs(t.step) > 1 }) {
		return 0, false
	}
	var unit PerAxis
	if axis = slices.Index(s.Coef[:], 1); axis != noAxis {
		unit[axis] = 1
	}
	return axis, s.Coef == unit && (axis == noAxis || s.bounded())
}

// meets reports whether some distance on the first axes is in both d and other.
func (d distances) meets(other distances, rank int) bool {
	for axis := range rank {
		if narrow(&d[axis], other[axis][0], other[axis][1]); d[axis][0] > d[axis][1] {
			return false
		}
	}
	return true
}
