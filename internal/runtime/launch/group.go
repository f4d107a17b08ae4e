package launch

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// group is consecutive jobs seen as a flow of values, which one launch can pass
// from stage to stage on the chip.
type group struct {
	rank    int
	hull    region // of the stages' boxes
	stages  []stage
	values  []value
	buffers []buffer
	units   []groupUnit
}

// stage is one job of a group. It has a value or -1 for each array, before and after.
type stage struct {
	job     *Job
	uses    []use
	unit    int
	in, out []int
}

// groupUnit is the code and parameters that like stages share.
type groupUnit struct {
	job      *Job
	streamed []bool // for each array: its elements come as values
}

// buffer is an array whose elements come as values.
type buffer struct {
	view *View
	elem abi.Array
	// The first parameter that names it lends its C type.
	unit, array int
}

// value is the contents of a buffer between two writes.
type value struct {
	buffer int
	stage  int    // that writes it; -1 for an input, which is loaded
	box    region // where it is written; elsewhere it is as in memory
	need   region // where later stages read it

	// dead is the rows of box that a later job overwrites before anything
	// outside the group can look. The others are stored.
	dead span
}

func (v *value) input() bool { return v.stage < 0 }

func (v *value) stored() bool {
	return !v.input() && (v.dead.Lo > v.box[0].Lo || v.dead.Hi < v.box[0].Hi)
}

// candidate is a list of jobs whose uses are worked out on demand.
type candidate struct {
	jobs []Job
	uses [][]use
}

func (c *candidate) usesAt(i int) []use {
	for len(c.uses) <= i {
		c.uses = append(c.uses, usesOf(&c.jobs[len(c.uses)]))
	}
	return c.uses[i]
}

// longest returns how many leading jobs could each be a stage, in as many steps
// as the first allows. A step ends when a kernel comes round again.
func (c *candidate) longest() int {
	first := &c.jobs[0]
	steps := map[*abi.Kernel]int{}
	for i := range min(len(c.jobs), maxStages) {
		j := &c.jobs[i]
		steps[j.Kernel]++
		alike := j.Kernel.Rank == first.Kernel.Rank && len(j.Kernel.Results) == 0
		if steps[j.Kernel] > first.Config.Fuse || !alike || c.usesAt(i) == nil {
			return i
		}
		for n, u := range c.usesAt(i) {
			if u.write && (!u.stencil || j.passedTwice(n)) {
				return i
			}
		}
	}
	return min(len(c.jobs), maxStages)
}

// group links the first n jobs, no more than longest. It returns nil if they
// cannot be fused, or would pass nothing to each other.
func (c *candidate) group(n int) *group {
	g := &group{rank: c.jobs[0].Kernel.Rank}
	written := map[device.Buffer]bool{}
	for i := range n {
		for a, u := range c.uses[i] {
			if u.write {
				written[c.jobs[i].Views[a].Buffer] = true
			}
		}
	}
	var latest []int // for each buffer, its value
	for i := range n {
		s := stage{job: &c.jobs[i], uses: c.uses[i]}
		streamed := make([]bool, len(s.uses))
		for a, u := range s.uses {
			// An array that nothing writes is read where it lies, unless each
			// point wants only its own element, which is cheap to carry along.
			touched := u.write || len(u.reads) > 0 || !u.stencil
			ownOnly := u.stencil && slices.Equal(u.reads, []offset{{}}) && s.job.Kernel.Arrays[a].ElemSize <= 8
			streamed[a] = ownOnly || (touched && written[s.job.Views[a].Buffer])
			if streamed[a] && !u.stencil {
				return nil
			}
		}
		s.unit = g.unitOf(s.job, streamed)
		if !g.link(&s, &latest) {
			return nil
		}
		g.hull = g.hull.hull(boxOf(s.job))
		g.stages = append(g.stages, s)
	}
	for b, v := range latest {
		if v := &g.values[v]; !v.input() {
			v.dead = c.deadRows(n, g.buffers[b].view, v.box)
		}
	}
	if !g.fusable() {
		return nil
	}
	return g
}

// unitOf finds or adds the unit of a job.
func (g *group) unitOf(j *Job, streamed []bool) int {
	i := slices.IndexFunc(g.units, func(u groupUnit) bool {
		if u.job.Kernel != j.Kernel || !slices.Equal(u.streamed, streamed) || !sameScalars(u.job, j) {
			return false
		}
		for a, v := range u.job.Views {
			if v.Len != j.Views[a].Len || (!streamed[a] && v != j.Views[a]) {
				return false
			}
		}
		return true
	})
	if i < 0 {
		i, g.units = len(g.units), append(g.units, groupUnit{j, streamed})
	}
	return i
}

// link gives a stage its values, and makes those that it writes the latest.
func (g *group) link(s *stage, latest *[]int) bool {
	box := boxOf(s.job)
	for a, u := range s.uses {
		s.in, s.out = append(s.in, -1), append(s.out, -1)
		if !g.units[s.unit].streamed[a] {
			continue
		}
		view, elem := &s.job.Views[a], s.job.Kernel.Arrays[a]
		b := slices.IndexFunc(g.buffers, func(b buffer) bool { return b.view.Buffer == view.Buffer })
		if b < 0 {
			b, g.buffers, *latest = len(g.buffers), append(g.buffers, buffer{view, elem, s.unit, a}), append(*latest, -1)
		} else if *g.buffers[b].view != *view || g.buffers[b].elem.ElemSize != elem.ElemSize {
			return false
		}
		last := &(*latest)[b]
		if len(u.reads) > 0 {
			if *last < 0 {
				*last, g.values = len(g.values), append(g.values, value{buffer: b, stage: -1})
			}
			s.in[a] = *last
			g.values[*last].need = g.values[*last].need.hull(u.need)
		}
		if !u.write {
			continue
		}
		// A checked write may aim outside its array, and must not be stored there.
		if !boundsOf(g.rank, view.Len).holds(box) {
			return false
		}
		if *last >= 0 && !g.values[*last].input() {
			old := &g.values[*last]
			if !old.box.samePlanes(box) || !old.box.holds(box) {
				return false
			}
			old.dead = box[0]
		}
		*last, g.values = len(g.values), append(g.values, value{buffer: b, stage: len(g.stages), box: box})
		s.out[a] = *last
	}
	return slices.ContainsFunc(s.out, func(v int) bool { return v >= 0 })
}

// deadRows returns the rows of a box that the first job from i on to touch a
// view's buffer overwrites without looking.
func (c *candidate) deadRows(i int, view *View, box region) span {
	for ; i < len(c.jobs); i++ {
		j := &c.jobs[i]
		a := slices.IndexFunc(j.Views, func(v View) bool { return v.Buffer == view.Buffer })
		if a < 0 {
			continue
		}
		uses, both := c.usesAt(i), box.meet(boxOf(j))
		sameArray := j.Views[a] == *view && !j.passedTwice(a) && j.Kernel.Rank == c.jobs[0].Kernel.Rank
		if uses != nil && uses[a].overwrites() && sameArray && !both.empty() && both.samePlanes(box) {
			return both[0]
		}
		break
	}
	return span{}
}

// fusable reports whether some stage reads another's value, and whether every
// element that is read outside its value's box is one that no stage writes.
func (g *group) fusable() bool {
	passes := false
	for _, v := range g.values {
		if v.input() {
			continue
		}
		passes = passes || !v.need.empty()
		for _, w := range g.values {
			if w.buffer == v.buffer && !w.input() && !v.box.holds(v.need.meet(w.box)) {
				return false
			}
		}
	}
	return passes
}

// untouched returns the rows of a buffer between those that the group stores
// to, and whether it stores to any.
func (g *group) untouched(buffer int) (rows span, stores bool) {
	for _, v := range g.values {
		if v.buffer == buffer && !v.input() {
			rows, stores = v.dead, stores || v.stored() // boxes nest, so the last is the narrowest
		}
	}
	return rows, stores
}
