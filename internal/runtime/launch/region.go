package launch

import "slices"

// offset is a displacement from a cell of a grid. On a grid of rank 2 it is
// {row, 0, column}, so that all fused code thinks in planes.
type offset [3]int

func compareOffsets(a, b offset) int { return slices.Compare(a[:], b[:]) }

// sortedSet sorts offsets in place, and drops the repeats.
func sortedSet(offsets []offset) []offset {
	slices.SortFunc(offsets, compareOffsets)
	return slices.Compact(offsets)
}

// region is a box, with axes as in an offset.
type region [3]span

// planar returns where an axis of a grid goes in an offset or a region.
func planar(rank, axis int) int {
	if rank == 2 {
		return 2 * axis
	}
	return axis
}

// regionOf returns the region from lo to hi, which have the axes of a grid.
func regionOf(rank int, lo, hi []int) region {
	r := region{{0, 1}, {0, 1}, {0, 1}}
	for axis := range rank {
		r[planar(rank, axis)] = span{lo[axis], hi[axis]}
	}
	return r
}

func boxOf(j *Job) region { return regionOf(j.Kernel.Rank, j.Lo[:], j.Hi[:]) }

func (r region) empty() bool { return r[0].Len() <= 0 || r[1].Len() <= 0 || r[2].Len() <= 0 }

// cells is a float, since three axes may overflow an int.
func (r region) cells() float64 {
	if r.empty() {
		return 0
	}
	return float64(r[0].Len()) * float64(r[1].Len()) * float64(r[2].Len())
}

func (r region) meet(s region) region {
	for a := range r {
		r[a] = span{max(r[a].Lo, s[a].Lo), min(r[a].Hi, s[a].Hi)}
	}
	return r
}

func (r region) hull(s region) region {
	if r.empty() {
		return s
	}
	if s.empty() {
		return r
	}
	for a := range r {
		r[a] = span{min(r[a].Lo, s[a].Lo), max(r[a].Hi, s[a].Hi)}
	}
	return r
}

func (r region) holds(s region) bool { return s.empty() || r.meet(s) == s }

func (r region) sameSize(s region) bool {
	return r[0].Len() == s[0].Len() && r[1].Len() == s[1].Len() && r[2].Len() == s[2].Len()
}

// withRows returns r with another range along its first axis.
func (r region) withRows(rows span) region { return region{rows, r[1], r[2]} }

// cellSet is the cells of some regions, which may overlap. None is empty.
type cellSet []region

func (c cellSet) with(r region) cellSet {
	if r.empty() || slices.ContainsFunc(c, func(s region) bool { return s.holds(r) }) {
		return c
	}
	return append(c, r)
}

func (c cellSet) union(d cellSet) cellSet {
	for _, r := range d {
		c = c.with(r)
	}
	return c
}

func (c cellSet) meets(r region) bool {
	return slices.ContainsFunc(c, func(s region) bool { return !s.meet(r).empty() })
}

func (c cellSet) within(r region) (inside cellSet) {
	for _, s := range c {
		inside = inside.with(s.meet(r))
	}
	return inside
}

func (c cellSet) without(hole region) (rest cellSet) {
	for _, r := range c {
		both := r.meet(hole)
		if both.empty() {
			rest = rest.with(r)
			continue
		}
		for a := range r {
			before, after := r, r
			before[a].Hi, after[a].Lo = both[a].Lo, both[a].Hi
			rest, r[a] = rest.with(before).with(after), both[a]
		}
	}
	return rest
}

func (c cellSet) hull() (h region) {
	for _, r := range c {
		h = h.hull(r)
	}
	return h
}

// widestGap returns the longest run of some rows in which c has no cell.
func (c cellSet) widestGap(rows span) (widest span) {
	from := rows.Lo
	for _, r := range slices.SortedFunc(slices.Values(c), func(r, s region) int { return r[0].Lo - s[0].Lo }) {
		if gap := (span{from, min(r[0].Lo, rows.Hi)}); gap.Len() > widest.Len() {
			widest = gap
		}
		from = max(from, r[0].Hi)
	}
	if gap := (span{from, rows.Hi}); gap.Len() > widest.Len() {
		widest = gap
	}
	return widest
}
