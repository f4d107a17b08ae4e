package footprint

import (
	"cmp"
	"slices"
)

// Far is a distance beyond any grid.
const Far = 1 << 58

// Interval is the distances from Lo to Hi, or none.
type Interval struct {
	Lo, Hi int
	Any    bool
}

// Everywhere is the distance of an element that may lie anywhere.
var Everywhere = Interval{-Far, Far, true}

// IntervalOf returns the distances from lo to hi.
func IntervalOf(lo, hi int) Interval { return Interval{lo, hi, true} }

// Join returns the least interval that holds v and w.
func (v Interval) Join(w Interval) Interval {
	if v.Any && w.Any {
		return IntervalOf(min(v.Lo, w.Lo), max(v.Hi, w.Hi))
	}
	return cmp.Or(v, w)
}

// Within reports whether no distance in v is greater than radius.
func (v Interval) Within(radius int) bool { return -radius <= v.Lo && v.Hi <= radius }

// From returns the distances from another origin. On a ring of so many positions they are
// taken the shorter way round; period is 0 on a line.
func (v Interval) From(origin, period int) Interval {
	v.Lo, v.Hi = v.Lo-origin, v.Hi-origin
	if period != 0 {
		turns := FloorDiv(v.Lo+v.Hi+period, 2*period) * period
		v.Lo, v.Hi = v.Lo-turns, v.Hi-turns
	}
	return v
}

// Scale puts index i at position floor(i*Num/Den) of a grid.
type Scale struct{ Num, Den int }

// Unscaled puts each index at its own position.
var Unscaled = Scale{1, 1}

// Reach bounds the position of an element less that of the point of b that touches
// it. A point's position follows one loop index, or is 0 if loop is -1. On a ring of
// so many positions the bound is modulo that period; period is 0 on a line.
// uniform says that the elements move in step with the points, as in a stencil.
func (s Sub) Reach(b *Box, element Scale, loop int, point Scale, period int) (v Interval, uniform bool) {
	var k Checked
	wrapsWithRing := period != 0 && s.Wrap != 0 && k.Mul(s.Wrap, element.Num)%max(k.Mul(period, element.Den), 1) == 0
	if s.Wrap != 0 && !wrapsWithRing {
		s = Sub{Lo: s.Min, Hi: s.Max, Div: 1}
	}
	// Both positions, before rounding, over one denominator.
	scale, den := k.Mul(element.Num, point.Den), k.Mul(k.Mul(element.Den, point.Den), s.Div)
	var drift PerAxis
	for a := range drift {
		drift[a] = k.Mul(s.Coef[a], scale)
	}
	if loop >= 0 {
		drift[loop] = k.Add(drift[loop], -k.Mul(k.Mul(point.Num, element.Den), s.Div))
	}
	lo, hi := k.Extremes(drift, b)
	lo, hi = k.Add(lo, k.Mul(s.Lo-(s.Div-1), scale)), k.Add(hi, k.Mul(s.Hi, scale))
	if k.Overflow || lo < -Far || hi > Far {
		return Everywhere, false
	}
	hi += den - den/point.Den // the point's own position was rounded down
	return IntervalOf(FloorDiv(lo, den), FloorDiv(hi, den)), drift == PerAxis{}
}

// Overwrites reports whether every point of b is sure to write all the bytes of
// an element of an array. The array's writes must all have the same subscripts.
func Overwrites(b *Box, accesses []Access, array, elemSize int) bool {
	var parts [][2]int
	for _, a := range accesses {
		if a.Array == array && a.Write && a.Unchecked {
			offset, size := a.bytes(elemSize)
			parts = append(parts, [2]int{offset, offset + size})
		}
	}
	slices.SortFunc(parts, func(p, q [2]int) int { return p[0] - q[0] })
	covered := 0
	for _, p := range parts {
		if p[0] <= covered {
			covered = max(covered, p[1])
		}
	}
	return b.Checker == 0 && covered >= elemSize
}
