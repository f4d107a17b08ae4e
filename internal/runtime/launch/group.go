package launch

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// group is consecutive jobs seen as a flow of values, which one launch can pass
// from stage to stage on the chip.
type group struct {
	jobs    []Job
	rank    int
	hull    region // of the stages' boxes
	ring    region // along each axis, the cells whose ends meet; none if they do not
	stages  []stage
	values  []value
	zones   []zone
	buffers []buffer
	units   []groupUnit
}

// stage is one part of a job. It has a value or -1 for each use, before and after.
//
// What a point pushes to another cell is first a value at the point's own. A stage
// that moves, and calls no point function, then takes that to where it lands.
type stage struct {
	place
	job, unit, zone int
	box             region
	uses            []use // of the arrays that are streamed
	in, out         []int
	moves           bool
}

// groupUnit is the code and parameters that like stages share.
type groupUnit struct {
	job      int
	streamed []bool // for each array: its elements come as values
}

// buffer is an array whose elements come as values.
type buffer struct {
	view *View
	elem abi.Array
	// The first parameter that names it lends its C type.
	unit, array int
}

// field is one component of a buffer.
type field struct{ buffer, component int }

// inFlight is the component of a value that has been pushed, and not yet moved.
const inFlight = -1

// value is the contents of a field between two writes.
type value struct {
	field
	extent
	need cellSet // where later stages read it
	zone int

	// Outside its box a value is what memory holds, unless the group writes there
	// too. Then it is a copy of the earlier value under it; otherwise under is -1.
	under int
}

// extent is where a value is computed, loaded and stored.
type extent struct {
	stage int    // that writes it; -1 for an input
	box   region // where it is written
	load  region // it is loaded where this lies outside box

	// If it is stored, that is in all of box but for the dead rows and the boxes of
	// some later stages, which cover it.
	stored bool
	dead   span
	covers []int
}

func (e *extent) input() bool { return e.stage < 0 }

// zone is an extent that a block keeps track of. The components of a buffer mostly
// share one. A reduction has one of its own, in which to store is to count a point.
type zone struct {
	extent
	buffer int // -1 for a reduction
}

// candidate is a list of jobs that are laid on a grid on demand.
type candidate struct {
	jobs  []Job
	rank  int
	parts [][]jobPart
}

func (c *candidate) partsAt(i int) []jobPart {
	for len(c.parts) <= i {
		c.parts = append(c.parts, partsOf(&c.jobs[len(c.parts)], c.rank))
	}
	return c.parts[i]
}

// longest returns how many leading jobs could each be in a group, in as many steps
// as the first allows. A reduction can only be the last.
func (c *candidate) longest() int {
	for i := range min(len(c.jobs), maxFusedJobs) {
		j, parts := &c.jobs[i], c.partsAt(i)
		if parts == nil || j.Kernel.Scratch != nil || c.step(i) >= c.jobs[0].Config.Fuse {
			return i
		}
		for _, p := range parts {
			if slices.ContainsFunc(p.uses, func(u use) bool { return len(u.writes) > 0 && j.passedTwice(u.array) }) {
				return i
			}
		}
		if len(j.Kernel.Results) > 0 {
			// A float sum's order is set by leaves, which are wider than any tile.
			if j.Kernel.SumsFloats() || len(parts) > 1 {
				return i
			}
			return i + 1
		}
	}
	return min(len(c.jobs), maxFusedJobs)
}

// step returns how often a job's kernel has already run on much the same cells. One
// kernel may serve several edges within a step.
func (c *candidate) step(i int) (step int) {
	box := c.parts[i][0].box
	for before := range i {
		other := c.parts[before][0].box
		if c.jobs[before].Kernel == c.jobs[i].Kernel && 2*box.meet(other).cells() > min(box.cells(), other.cells()) {
			step++
		}
	}
	return step
}

// group links the first n jobs, no more than longest. It returns nil if they
// cannot be fused, or that would not pay.
func (c *candidate) group(n int) *group {
	g := &group{jobs: c.jobs[:n], rank: c.rank}
	written := map[device.Buffer]bool{}
	for i, parts := range c.parts[:n] {
		for _, u := range parts[0].uses {
			if len(u.writes) > 0 {
				written[c.jobs[i].Views[u.array].Buffer] = true
			}
		}
	}
	for i, parts := range c.parts[:n] {
		first := len(g.stages)
		for _, p := range parts {
			if !g.addStage(i, &p, first, written) {
				return nil
			}
		}
	}
	if !g.pays() || !g.closeRings() {
		return nil
	}
	g.placeLoads()
	g.placeStores(c)
	g.shareZones()
	return g
}

// addStage adds a part of a job, which reads what the stages before first have left.
func (g *group) addStage(job int, p *jobPart, first int, written map[device.Buffer]bool) bool {
	j := &g.jobs[job]
	streamed := make([]bool, len(j.Views))
	for a, stencil := range p.stencil {
		touched, ownOnly := !stencil, j.Kernel.Arrays[a].ElemSize <= 8
		for _, u := range p.uses {
			if u.array == a {
				touched, ownOnly = true, ownOnly && slices.Equal(u.reads, []offset{{}}) && u.period == [3]int{}
			}
		}
		// An array that nothing writes is read where it lies, unless each
		// point wants only its own element, which is cheap to carry along.
		streamed[a] = touched && (written[j.Views[a].Buffer] || stencil && ownOnly)
		if streamed[a] && !stencil {
			return false
		}
	}

	var pushes []push
	s := stage{place: p.place, job: job, unit: g.unitOf(job, streamed), box: p.box}
	for _, u := range p.uses {
		if !streamed[u.array] {
			continue
		}
		b, ok := g.bufferOf(s.unit, j, u.array)
		if !ok {
			return false
		}
		f, in, out := field{b, u.component}, -1, -1
		if len(u.reads) > 0 {
			in = g.read(f, first, u.need)
		}
		if len(u.landing) > 0 {
			if p.kept(&u) == (offset{}) {
				out = g.write(f, len(g.stages), p.box)
			} else {
				out = g.write(field{b, inFlight}, len(g.stages), p.box)
				pushes = append(pushes, push{out, f, p.kept(&u), u.landing[0]})
			}
		}
		s.uses, s.in, s.out = append(s.uses, u), append(s.in, in), append(s.out, out)
	}
	g.hull, g.stages = g.hull.hull(p.box), append(g.stages, s)
	if len(j.Kernel.Results) > 0 {
		return pushes == nil // a reduction is the last stage
	}
	g.addMoves(job, s.unit, pushes)
	return slices.ContainsFunc(s.out, func(v int) bool { return v >= 0 })
}

// push is a value in flight.
type push struct {
	value   int
	to      field
	by      offset
	landing region
}

// addMoves adds a stage for each box in which some of a job's pushes land.
func (g *group) addMoves(job, unit int, pushes []push) {
	first := len(g.stages)
	for _, p := range pushes {
		n := first + slices.IndexFunc(g.stages[first:], func(s stage) bool { return s.box == p.landing })
		if n < first {
			n, g.stages = len(g.stages), append(g.stages, stage{job: job, unit: unit, box: p.landing, moves: true})
		}
		s := &g.stages[n]
		s.uses = append(s.uses, use{reads: []offset{{-p.by[0], -p.by[1], -p.by[2]}}})
		s.in, s.out = append(s.in, p.value), append(s.out, g.write(p.to, n, p.landing))
		g.hull = g.hull.hull(p.landing)
	}
}

// write adds the value that a stage gives a field.
func (g *group) write(f field, stage int, box region) int {
	g.values = append(g.values, value{field: f, extent: extent{stage: stage, box: box}, under: -1})
	return len(g.values) - 1
}

// unitOf finds or adds the unit of a job.
func (g *group) unitOf(job int, streamed []bool) int {
	j := &g.jobs[job]
	i := slices.IndexFunc(g.units, func(u groupUnit) bool {
		other := &g.jobs[u.job]
		if other.Kernel != j.Kernel || !slices.Equal(u.streamed, streamed) || !sameScalars(other, j) {
			return false
		}
		for a, v := range other.Views {
			if v.Len != j.Views[a].Len || (!streamed[a] && v != j.Views[a]) {
				return false
			}
		}
		return true
	})
	if i < 0 {
		i, g.units = len(g.units), append(g.units, groupUnit{job, streamed})
	}
	return i
}

// bufferOf finds or adds the buffer of a job's array. It fails if the group sees that memory in another shape.
func (g *group) bufferOf(unit int, j *Job, array int) (int, bool) {
	view, elem := &j.Views[array], j.Kernel.Arrays[array]
	b := slices.IndexFunc(g.buffers, func(b buffer) bool { return b.view.Buffer == view.Buffer })
	if b < 0 {
		b, g.buffers = len(g.buffers), append(g.buffers, buffer{view, elem, unit, array})
	}
	return b, g.buffers[b].is(j, array)
}

// is reports whether a job's array is the buffer, in the same shape.
func (b *buffer) is(j *Job, array int) bool {
	elem := j.Kernel.Arrays[array]
	return *b.view == j.Views[array] && b.elem.ElemSize == elem.ElemSize && b.elem.Rank == elem.Rank
}

// read returns the value that holds some cells of a field as they are before a stage,
// and notes that they are needed.
func (g *group) read(f field, before int, cells cellSet) int {
	found := slices.IndexFunc(g.values, func(v value) bool { return v.field == f && v.input() })
	for n, v := range g.values {
		if v.field == f && !v.input() && v.stage < before && cells.meets(v.box) {
			found = n
		}
	}
	if found < 0 {
		found, g.values = len(g.values), append(g.values, value{field: f, extent: extent{stage: -1}, under: -1})
	}
	g.values[found].need = g.values[found].need.union(cells)
	return found
}

// pays reports whether some stage reads another's value, and whether some stage fills
// half of the hull. Blocks sweep all of that, which a few edges would not repay.
func (g *group) pays() bool {
	return slices.ContainsFunc(g.values, func(v value) bool { return !v.input() && len(v.need) > 0 }) &&
		slices.ContainsFunc(g.stages, func(s stage) bool {
			return g.jobs[s.job].Kernel.Rank == g.rank && 2*s.box.cells() >= g.hull.cells()
		})
}

// closeRings makes a ring of each axis round which some use reaches. It reports
// whether one turn of each takes in all the cells of the group.
func (g *group) closeRings() bool {
	var periods [3]int
	cells := g.hull
	for _, s := range g.stages {
		for _, u := range s.uses {
			if cells = cells.hull(u.need.hull()); !agree(&periods, u.period) {
				return false
			}
		}
	}
	for axis, period := range periods {
		if period == 0 {
			continue
		}
		if cells[axis].Len() > period {
			return false
		}
		g.ring[axis] = span{cells[axis].Lo, cells[axis].Lo + period}
	}
	return true
}

// shareZones gives each value and each stage its zone.
func (g *group) shareZones() {
	for n := range g.values {
		v := &g.values[n]
		v.zone = slices.IndexFunc(g.zones, func(z zone) bool {
			sameStores := z.stored == v.stored && z.dead == v.dead && slices.Equal(z.covers, v.covers)
			return z.buffer == v.buffer && z.stage == v.stage && z.load == v.load && sameStores
		})
		if v.zone < 0 {
			v.zone, g.zones = len(g.zones), append(g.zones, zone{v.extent, v.buffer})
		}
		if !v.input() {
			g.stages[v.stage].zone = v.zone
		}
	}
	if last := len(g.stages) - 1; g.reduction() != nil {
		g.stages[last].zone = len(g.zones)
		g.zones = append(g.zones, zone{extent{stage: last, box: g.stages[last].box, stored: true}, -1})
	}
}

// reduction returns the kernel of the last job if that has results, or else nil.
func (g *group) reduction() *abi.Kernel {
	if k := g.jobs[len(g.jobs)-1].Kernel; len(k.Results) > 0 {
		return k
	}
	return nil
}
