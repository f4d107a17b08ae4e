package footprint

import (
	"cmp"
	"slices"

	"github.com/troika/troika/abi"
)

// Layout places an array in memory.
type Layout struct {
	Address, ElemSize, Rank int
	Len, Stride             Shape // strides count elements
}

// End is the address just past the last element.
func (l *Layout) End() int {
	last := 0
	for a := range l.Rank {
		if l.Len[a] == 0 {
			return l.Address
		}
		last += (l.Len[a] - 1) * l.Stride[a]
	}
	return l.Address + (last+1)*l.ElemSize
}

// Shares reports whether two arrays may have a byte in common. Blocks of one
// matrix interleave without doing so.
func Shares(x, y *Layout) bool {
	if max(x.Address, y.Address) >= min(x.End(), y.End()) {
		return false
	}
	var s system
	var eq linear
	for side, l := range []*Layout{x, y} {
		subs := make([]linear, l.Rank)
		for a := range subs {
			s.plus(&subs[a], 1, s.variable(0, l.Len[a]-1))
		}
		s.plusLinear(&eq, 1-2*side, s.address(l, subs, 0, l.ElemSize))
	}
	s.require(eq)
	return s.solvable(s.bounds)
}

// address is that of any byte in part of the element with the given subscripts.
func (s *system) address(l *Layout, subs []linear, offset, size int) linear {
	at := linear{constant: l.Address + offset}
	for a, sub := range subs {
		s.plusLinear(&at, l.Stride[a]*l.ElemSize, sub)
	}
	s.plus(&at, 1, s.variable(0, size-1))
	return at
}

// Collide reports whether one point of the box may make access x, in an array
// laid out as lx, to memory that another point reaches by access y in ly.
func Collide(box *Box, x, y *Access, lx, ly *Layout) bool {
	m := newMeeting(box, x, y, lx, ly)
	return m != nil && m.differ()
}

// differ reports whether the points that meet may be two.
func (m *meeting) differ() bool {
	for axis := range m.rank {
		if m.firstDiffersOn(axis) {
			return true
		}
	}
	return false
}

// meeting is the condition for two points to reach one byte by two accesses.
type meeting struct {
	rank int
	// A distance is the second point's indices less the first's. They are either known,
	// or else variables of a system.
	known distances
	system
	distance []int
}

// newMeeting returns nil if it is plain that no two points meet.
func newMeeting(box *Box, x, y *Access, lx, ly *Layout) *meeting {
	same := *lx == *ly
	xAt, xSize := x.bytes(lx.ElemSize)
	yAt, ySize := y.bytes(ly.ElemSize)
	otherFields := xAt >= yAt+ySize || yAt >= xAt+xSize
	if same && (otherFields || apart(box, x, y) || apartByDigits(box, x, y)) {
		return nil
	}
	if same {
		if d, ok := separateDistances(box, x, y, lx); ok {
			return &meeting{rank: box.Rank, known: d}
		}
	}
	return searchedMeeting(box, x, y, lx, ly)
}

// searchedMeeting states the condition as a system of equations.
func searchedMeeting(box *Box, x, y *Access, lx, ly *Layout) *meeting {
	// The points are p and p + d. Writing the second so lets p cancel wherever
	// the two accesses move together.
	var s system
	var p, q [abi.MaxAxes]linear
	var d PerAxis
	var sumP, sumD linear
	for a := range box.Rank {
		width := box.Hi[a] - box.Lo[a] - 1
		d[a] = s.variable(-width, width)
		s.plus(&p[a], 1, s.variable(box.Lo[a], box.Hi[a]-1))
		s.plusLinear(&q[a], 1, p[a])
		s.plus(&q[a], 1, d[a])
		s.within(q[a], box.Lo[a], box.Hi[a]-1)
		s.plusLinear(&sumP, 1, p[a])
		s.plus(&sumD, 1, d[a])
	}
	if box.Checker != 0 {
		sumP.constant = 1 - box.Checker
		for _, even := range []linear{sumP, sumD} {
			s.plus(&even, 2, s.variable(-4*MaxIndex, 4*MaxIndex))
			s.require(even)
		}
	}
	xs, ys := s.subscripts(x, lx, &p), s.subscripts(y, ly, &q)
	if *lx != *ly {
		xAt, xSize := x.bytes(lx.ElemSize)
		yAt, ySize := y.bytes(ly.ElemSize)
		xs, ys = []linear{s.address(lx, xs, xAt, xSize)}, []linear{s.address(ly, ys, yAt, ySize)}
	}
	for a := range xs {
		s.plusLinear(&xs[a], -1, ys[a])
		s.require(xs[a])
	}
	return &meeting{rank: box.Rank, system: s, distance: d[:box.Rank]}
}

// distances bounds the distance along each axis.
type distances [abi.MaxAxes][2]int

// anyDistance returns bounds of 0 on the axes before the given one, and none on the others.
func anyDistance(from int) (d distances) {
	for axis := from; axis < len(d); axis++ {
		d[axis] = [2]int{-limit, limit}
	}
	return d
}

// possible reports whether the points may meet at some of the distances, or at their opposites.
func (m *meeting) possible(d distances) bool {
	var opposite distances
	for axis := range d {
		opposite[axis] = [2]int{-d[axis][1], -d[axis][0]}
	}
	return m.possibleAt(d) || m.possibleAt(opposite)
}

func (m *meeting) possibleAt(d distances) bool {
	if m.distance == nil {
		return m.known.meets(d, m.rank)
	}
	bounds := slices.Clone(m.bounds)
	for axis, v := range m.distance {
		narrow(&bounds[v], d[axis][0], d[axis][1])
	}
	return m.solvedByLeast(bounds) || m.solvable(bounds)
}

// firstDiffersOn reports whether points that meet may differ on an axis and on none before it.
func (m *meeting) firstDiffersOn(axis int) bool {
	d := anyDistance(axis)
	d[axis][0] = 1
	return m.possible(d)
}

func (a *Access) bytes(elemSize int) (offset, size int) { return a.Offset, cmp.Or(a.Size, elemSize) }

// apart settles the usual cases without a search: the accesses differ in a
// constant subscript, or each loop index has a subscript to itself in both.
func apart(box *Box, x, y *Access) bool {
	var pinned [abi.MaxAxes]bool
	for axis := range x.Subs {
		u, v := &x.Subs[axis], &y.Subs[axis]
		if u.Max < v.Min || v.Max < u.Min {
			return true
		}
		oneOffset := u.Lo == v.Hi && u.Hi == v.Lo
		if !u.plain() || !v.plain() || u.Coef != v.Coef || !oneOffset {
			continue
		}
		for a, c := range u.Coef {
			var alone PerAxis
			alone[a] = c
			pinned[a] = pinned[a] || (c != 0 && u.Coef == alone)
		}
	}
	for a := range box.Rank {
		if !pinned[a] && box.Hi[a]-box.Lo[a] > 1 {
			return false
		}
	}
	return true
}

// within requires l to lie from lo to hi.
func (s *system) within(l linear, lo, hi int) {
	var eq linear
	s.plusLinear(&eq, 1, l)
	s.plus(&eq, -1, s.variable(lo, hi))
	s.require(eq)
}

// subscripts returns the values of an access's subscripts at a point. One out
// of range faults instead of touching memory.
func (s *system) subscripts(a *Access, l *Layout, point *[abi.MaxAxes]linear) []linear {
	values := make([]linear, len(a.Subs))
	for axis := range a.Subs {
		sub, value := &a.Subs[axis], &values[axis]
		lo, hi := max(sub.Min, 0), min(sub.Max, l.Len[axis]-1)
		if !sub.bounded() {
			s.plus(value, 1, s.variable(lo, hi))
			continue
		}
		sum := linear{constant: sub.Lo}
		for i, c := range sub.Coef {
			s.plusLinear(&sum, c, point[i])
		}
		for _, t := range sub.terms {
			s.plus(&sum, abs(t.step), s.variable(0, t.last))
		}
		if *value = sum; sub.Div > 1 {
			*value = linear{}
			s.plus(value, 1, s.variable(-limit/8/sub.Div, limit/8/sub.Div))
			s.plusLinear(&sum, -sub.Div, *value)
			s.within(sum, 0, sub.Div-1)
		}
		if sub.Wrap != 0 {
			s.plus(value, sub.Wrap, s.variable(-limit/8/sub.Wrap, limit/8/sub.Wrap))
		}
		s.within(*value, lo, hi)
	}
	return values
}
