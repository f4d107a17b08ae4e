package launch

import (
	"cmp"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// Fused jobs share a grid of rank 2 or 3, whose axes are the last of each array
// that passes between them. Such an array may have one more axis in front, as in
// f[q][y][x], which numbers its components.

// Limits on what fuses.
const (
	maxReach      = 8              // cells from a point to what it reads
	minPeriod     = 2*maxReach + 1 // of a ring, so that no cell is within reach both ways round
	maxFusedIndex = 1 << 29        // size of an index, since fused blocks count in 32 bits
	maxComponents = 32
	maxPlaces     = 2 // that one point writes: a boundary call may serve both ends of an axis
)

// place puts a job's points on the grid. Along each axis a point lies at one of
// its loop indices plus the shift or, if the loop is -1, at the shift.
type place struct{ loop, shift [3]int }

// jobPart is a job whose points lie at the cells that they write. A job that writes
// in two places has two parts. Each runs the whole point function, and keeps
// only what it writes in its own place.
//
// A job that writes in more places, or round a ring, pushes. Its points stay at their
// loop indices, and each component that they write lands at one offset from there.
type jobPart struct {
	place
	box     region
	pushes  bool
	stencil []bool // for each array: all its subscripts are within reach of the point
	uses    []use  // of those arrays
}

// use is how a part treats one component of an array.
type use struct {
	array, component int

	// reads is the sorted offsets at which the old contents matter, and need is the
	// cells there. That takes in the cell of a write that may leave any of it.
	reads []offset
	need  cellSet

	writes  []offset // sorted
	landing cellSet  // the cells that are written and kept: one region, or none
	dynamic bool     // a subscript's offset is known only as the job runs
	period  [3]int   // along each axis, that of the ring round which offsets are taken, or 0

	sure []footprint.Access // the writes to all of landing
}

// kept returns the offset of the writes that a part keeps.
func (p *jobPart) kept(u *use) offset {
	if p.pushes {
		return u.writes[0]
	}
	return offset{}
}

// partsOf lays a job on a grid. It returns nil if the job writes anything else, or if its
// points depend on each other.
func partsOf(j *Job, rank int) []jobPart {
	k := j.Kernel
	far := span{-maxFusedIndex, maxFusedIndex}
	if j.Order != nil || k.Rank > rank || j.empty() || !(region{far, far, far}).holds(boxOf(j)) || !j.complete() {
		return nil
	}
	shapes := make([]footprint.Shape, len(k.Arrays))
	for n := range shapes {
		shapes[n] = j.Views[n].Len
	}
	points := j.Box()
	accesses := footprint.Evaluate(k, points, shapes, j.Scalars)

	places := placesOf(accesses, &points, rank)
	pushes := places == nil && k.Rank == rank
	if pushes {
		places = []place{ownPlace(rank)}
	}
	var parts []jobPart
	for _, at := range places {
		p := jobPart{place: at, box: at.boxOf(&points), pushes: pushes}
		overlaps := len(parts) > 0 && !parts[0].box.meet(p.box).empty()
		if overlaps || !(region{far, far, far}).holds(p.box) || !p.survey(j, accesses, &points, rank) {
			return nil
		}
		parts = append(parts, p)
	}
	return parts
}

// placesOf returns where a job's points write, or nil if that is in no few places.
func placesOf(accesses []footprint.Access, points *footprint.Box, rank int) (places []place) {
	for _, a := range accesses {
		if !a.Write {
			continue
		}
		at, ok := placeOf(a.Subs, points, rank)
		if ok && !slices.Contains(places, at) {
			places = append(places, at)
		}
		if !ok || len(places) > maxPlaces {
			return nil
		}
	}
	return places
}

// ownPlace puts each point at its loop indices.
func ownPlace(rank int) place {
	own := place{loop: [3]int{-1, -1, -1}}
	for axis := range rank {
		own.loop[planar(rank, axis)] = axis
	}
	return own
}

// placeOf returns the place of the elements that some subscripts name, if each
// point has its own and neighbours stay neighbours.
func placeOf(subs []footprint.Sub, points *footprint.Box, rank int) (at place, ok bool) {
	if len(subs) < rank {
		return at, false
	}
	at.loop = [3]int{-1, -1, -1}
	next := 0 // loop indices keep their order
	for axis, s := range subs[len(subs)-rank:] {
		loop := -1
		if next < points.Rank && (s.Coef[next] != 0 || points.Rank == rank) {
			loop, next = next, next+1
		}
		d, _ := s.Reach(points, footprint.Unscaled, loop, footprint.Unscaled, 0)
		if d.Lo != d.Hi || loop >= 0 && !d.Within(maxReach) {
			return at, false
		}
		at.loop[planar(rank, axis)], at.shift[planar(rank, axis)] = loop, d.Lo
	}
	return at, next == points.Rank
}

func (at place) boxOf(points *footprint.Box) (box region) {
	for axis, loop := range at.loop {
		lo, hi := 0, 1
		if loop >= 0 {
			lo, hi = points.Lo[loop], points.Hi[loop]
		}
		box[axis] = span{lo + at.shift[axis], hi + at.shift[axis]}
	}
	return box
}

// survey works out the part's uses, and reports whether all its writes are among them.
func (p *jobPart) survey(j *Job, accesses []footprint.Access, points *footprint.Box, rank int) bool {
	arrays := j.Kernel.Arrays
	for _, a := range arrays {
		p.stencil = append(p.stencil, (a.Rank == rank || a.Rank == rank+1) && !a.Bins)
	}
	for _, a := range accesses {
		p.stencil[a.Array] = p.stencil[a.Array] && p.add(a, points, rank, j.Views[a.Array].Len)
	}
	if slices.ContainsFunc(accesses, func(a footprint.Access) bool { return a.Write && !p.stencil[a.Array] }) {
		return false
	}
	p.uses = slices.DeleteFunc(p.uses, func(u use) bool { return !p.stencil[u.array] })
	for i := range p.uses {
		u := &p.uses[i]
		if u.writes = sortedSet(u.writes); p.pushes && len(u.writes) > 1 {
			return false
		}
		if p.pushes && len(u.writes) > 0 || len(u.landing) > 0 {
			// A checked write may aim outside its array, and must not be stored there. One that
			// wraps may land in two pieces.
			if len(u.landing) != 1 || !u.landing[0].sameSize(p.box) {
				return false
			}
			if !footprint.Overwrites(points, u.sure, u.array, arrays[u.array].ElemSize) {
				u.reads, u.need = append(u.reads, p.kept(u)), u.need.union(u.landing)
			}
		}
		u.reads = sortedSet(u.reads)
	}
	return true
}

// add notes an access, and reports whether it is that of a stencil.
func (p *jobPart) add(a footprint.Access, points *footprint.Box, rank int, shape footprint.Shape) bool {
	first := len(a.Subs) - rank // the first axis of the grid
	components, dynamic := span{0, 1}, false
	if first > 0 {
		s := a.Subs[0]
		components, dynamic = span{max(s.Min, 0), min(s.Max+1, shape[0])}, a.Index[0] == nil || a.Index[0].Op != abi.Const
		if s.Follows() || components.Len() <= 0 || components.Hi > maxComponents {
			return false
		}
	}

	var period [3]int
	reach, need := region{1: {0, 1}}, cellSet{{{0, 1}, {0, 1}, {0, 1}}}
	for n, s := range a.Subs[first:] {
		axis := planar(rank, n)
		d, ring, ok := p.reach(s, points, axis, shape[first+n])
		if !ok {
			return false
		}
		reach[axis], period[axis] = span{d.Lo, d.Hi + 1}, ring
		dynamic = dynamic || ring != 0 || d.Lo < d.Hi || !movesWith(s, p.loop[axis]) || !literal(a.Index[first+n])
		var cut cellSet
		ranges := s.Rows(points, shape[first+n])
		if upper, lower := ranges[0], ranges[1]; lower[0] < lower[1] && lower[1] == upper[0] { // a whole turn
			ranges = [2][2]int{{lower[0], upper[1]}}
		}
		for _, rows := range ranges {
			for _, r := range need {
				r[axis] = span{rows[0], rows[1]}
				cut = cut.with(r)
			}
		}
		need = cut
	}

	offsets := reach.offsets()
	everyComponent := components.Len() == 1 || a.Elements() == components.Len()
	for c := components.Lo; c < components.Hi; c++ {
		u := p.useOf(a.Array, c)
		if u.dynamic = u.dynamic || dynamic; !agree(&u.period, period) {
			return false
		}
		if !a.Write {
			u.reads, u.need = append(u.reads, offsets...), u.need.union(need)
			continue
		}
		if u.writes = append(u.writes, offsets...); !p.pushes && offsets[0] != (offset{}) {
			continue // the other part keeps it
		}
		if need == nil {
			return false
		}
		if u.landing = u.landing.union(need); everyComponent {
			u.sure = append(u.sure, a)
		}
	}
	return true
}

// reach bounds the distance along one axis from a point to what a subscript names. A
// subscript that wraps, or names the far end of its array, is measured round a ring.
func (at place) reach(s footprint.Sub, points *footprint.Box, axis, length int) (d footprint.Interval, period int, ok bool) {
	measure := func(period int) (footprint.Interval, bool) {
		d, uniform := s.Reach(points, footprint.Unscaled, at.loop[axis], footprint.Unscaled, period)
		if d == footprint.Everywhere {
			return d, false
		}
		d = d.From(at.shift[axis], period)
		return d, (uniform || d.Lo == d.Hi) && d.Lo <= d.Hi && d.Within(maxReach)
	}
	if d, ok := measure(0); ok && s.Wrap == 0 {
		return d, 0, true
	}
	if period = cmp.Or(s.Wrap, length); period < minPeriod || period > maxFusedIndex {
		return d, 0, false
	}
	d, ok = measure(period)
	return d, period, ok
}

// agree adds some periods to those known, and reports whether no axis then has two.
func agree(known *[3]int, periods [3]int) bool {
	for axis, period := range periods {
		if known[axis] = cmp.Or(known[axis], period); period != 0 && period != known[axis] {
			return false
		}
	}
	return true
}

func (p *jobPart) useOf(array, component int) *use {
	i := slices.IndexFunc(p.uses, func(u use) bool { return u.array == array && u.component == component })
	if i < 0 {
		i, p.uses = len(p.uses), append(p.uses, use{array: array, component: component})
	}
	return &p.uses[i]
}

func (r region) offsets() (all []offset) {
	for z := r[0].Lo; z < r[0].Hi; z++ {
		for y := r[1].Lo; y < r[1].Hi; y++ {
			for x := r[2].Lo; x < r[2].Hi; x++ {
				all = append(all, offset{z, y, x})
			}
		}
	}
	return all
}

// movesWith reports whether a subscript is one loop index plus an offset.
func movesWith(s footprint.Sub, loop int) bool {
	var coef footprint.PerAxis
	if loop >= 0 {
		coef[loop] = 1
	}
	return loop >= 0 && s.Coef == coef
}

// literal reports whether a subscript is made of loop indices and constants alone.
func literal(x *abi.Expr) bool {
	switch x.Op {
	case abi.Const, abi.Index:
		return true
	case abi.Add, abi.Sub:
		return literal(x.X) && literal(x.Y)
	}
	return false
}
