package cgen

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// Neighbouring points of a stencil load the same elements, and often compute
// the same values from them: the flux into one cell is the flux out of the one
// before. The loop over full vectors does such work once, and shifts the result
// across lanes. That is sound because no point writes what another reads.

// location is where a load or store with a constant stride starts.
type location struct {
	pointer       *node // hoisted
	shift         int64 // elements from there
	spacing       int64 // elements from lane to lane
	size          int64 // of an element
	unconditional bool  // a load that every point makes, before it stores anything
}

// phase is the place of the element in its group of spacing elements.
func (l location) phase() int64 {
	k := max(l.spacing, 1)
	return (l.shift%k + k) % k
}

// shifted says that a value is the one of its class, as a point further on has it.
type shifted struct {
	class int // from 1
	shift int64
	cost  int
}

// classKey is equal for values that differ only by a shift.
type classKey struct {
	instr
	t    ir.Type
	args [maxArgs]classArg
}

// classArg is a hoisted argument, or the class of another and its shift from its user.
type classArg struct {
	hoisted *node
	class   int
	shift   int64
}

// classify sorts the values in a body into classes, which it numbers in the same
// way for each copy of the body.
func classify(body *node, classes map[classKey]int) map[*node]shifted {
	values := map[*node]shifted{}
	unclassed := func(a *node) bool { return values[a].class == 0 && !a.hoisted() }
	for _, n := range body.body {
		v, key := shifted{cost: n.cost()}, classKey{instr: n.instr, t: n.t}
		switch {
		case n.from.unconditional:
			v.shift, v.cost = (n.from.shift-n.from.phase())/max(n.from.spacing, 1), v.cost-1
			key.args[0].hoisted = n.from.pointer
		case n.pinned, n.linear(), len(n.args) == 0, slices.ContainsFunc(n.args, unclassed):
			continue
		default:
			if first := slices.IndexFunc(n.args, isVarying); first >= 0 {
				v.shift = values[n.args[first]].shift
			}
			for i, a := range n.args {
				switch w := values[a]; {
				case a.hoisted():
					key.args[i].hoisted = a
				case a.uniform():
					key.args[i].class = w.class
				default:
					key.args[i], v.cost = classArg{class: w.class, shift: w.shift - v.shift}, min(v.cost+w.cost, minSlidCost)
				}
			}
		}
		if classes[key] == 0 {
			classes[key] = len(classes) + 1
		}
		v.class = classes[key]
		values[n] = v
	}
	return values
}

const (
	minSlidCost = 3 // a cheaper value is not worth a register
	maxSlide    = 2 // no instruction set has fewer lanes
)

// slide replaces each value that is a shifted copy of another. prologue is a second
// copy of the body; it runs once, before the loop, for the first lanes.
func (g *graph) slide(body, prologue *node) {
	classes := map[classKey]int{}
	values, before := classify(body, classes), classify(prologue, classes)
	leaders := map[int]*node{}
	for _, n := range body.body {
		v, ok := values[n]
		if leader := leaders[v.class]; ok && n.varying && (leader == nil || v.shift > values[leader].shift) {
			leaders[v.class] = n
		}
	}
	behind := func(v shifted) int64 { return values[leaders[v.class]].shift - v.shift }
	seeds := map[int]*node{} // the member that is furthest behind
	for _, n := range prologue.body {
		v := before[n]
		inReach := leaders[v.class] != nil && behind(v) <= maxSlide
		if seed := seeds[v.class]; inReach && (seed == nil || v.shift < before[seed].shift) {
			seeds[v.class] = n
		}
	}
	carries := map[int]*node{}
	for _, n := range slices.Clone(body.body) {
		v := values[n]
		worthKeeping := n.varying && n.t != ir.Bool && v.cost >= minSlidCost
		if !worthKeeping || behind(v) == 0 || behind(v) > maxSlide {
			continue
		}
		leader, seed := leaders[v.class], seeds[v.class]
		if carries[v.class] == nil {
			g.current = prologue
			carry := g.pin(n.t, true, opFirstSlide.with(behind(before[seed])), seed)
			g.current = body
			g.assign(carry, leader)
			carries[v.class], seed.pinned = carry, true
		}
		n.instr, n.args = opSlide.with(behind(v)), []*node{carries[v.class], leader}
		n.op, n.pinned, n.from, n.remark = 0, true, location{}, ""
	}
	body.order()
}

// order moves values up in a region, so that each comes before its users.
func (n *node) order() {
	var sorted []*node
	done := map[*node]bool{}
	var visit func(*node)
	visit = func(m *node) {
		if m.parent == n && !done[m] {
			done[m] = true
			for _, a := range m.args {
				visit(a)
			}
			sorted = append(sorted, m)
		}
	}
	for _, m := range n.body {
		visit(m)
	}
	n.body = sorted
}

const (
	maxWindows = 9 // each takes two registers
	maxPeek    = 8 // AVX-512 has no fewer lanes
)

// windows turns the live loads of neighbouring elements in a row into views of
// a sliding window. An unaligned vector of 64 bytes always spans two cache lines,
// so loading each line once is much faster. It returns the least that the points
// read ahead in a window that looks ahead, or 0 if none does.
func (g *graph) windows(body, prologue *node) (ahead int64) {
	var groups [][]*node
	for _, n := range body.body {
		if !n.live || !n.from.unconditional || n.from.spacing != 1 || n.from.size < 4 {
			continue
		}
		apart := func(m *node) bool {
			distance := max(m.from.shift-n.from.shift, n.from.shift-m.from.shift)
			return m.from.pointer != n.from.pointer || m.t != n.t || distance > 2*maxPeek
		}
		i := slices.IndexFunc(groups, func(group []*node) bool { return !slices.ContainsFunc(group, apart) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], n)
	}
	groups = slices.DeleteFunc(groups, func(group []*node) bool { return len(group) < 2 })
	for i, group := range groups[:min(len(groups), maxWindows)] {
		shifts := mapped(group, func(n *node) int64 { return n.from.shift })
		lo, hi := slices.Min(shifts), slices.Max(shifts)
		centre := min(max(0, lo, hi-maxPeek), hi, lo+maxPeek)
		if hi > centre && (ahead == 0 || hi-centre < ahead) {
			ahead = hi - centre
		}
		t, pointer := group[0].t, group[0].from.pointer
		params := []int64{int64(i), centre, centre - lo, hi - centre}
		g.current = prologue
		g.statement(opWindow.of(t).with(params...), pointer).mark()
		g.current = body
		g.statement(opAdvance.of(t).with(params...), pointer).mark()
		last := len(body.body) - 1
		body.body = slices.Insert(body.body[:last], 0, body.body[last])
		for _, n := range group {
			n.instr = opPeek.with(int64(i), n.from.shift-centre)
		}
	}
	return ahead
}

// sinkStores moves each store to a field down past the loads of other fields of
// the same structs. Those read whole vectors, and would wait for the store.
func (n *node) sinkStores() {
	for i := len(n.body) - 1; i >= 0; i-- {
		s := n.body[i]
		s.sinkStores()
		if s.t != ir.Invalid || s.from.spacing < 2 {
			continue
		}
		for j := i + 1; j < len(n.body); j++ {
			m := n.body[j]
			sameStructs := m.from.pointer == s.from.pointer && m.from.spacing == s.from.spacing && m.from.size == s.from.size
			otherField := sameStructs && m.from.phase() != s.from.phase()
			if m.t == ir.Invalid || (m.pinned && !otherField) {
				break
			}
			n.body[j-1], n.body[j] = m, s
		}
	}
}
