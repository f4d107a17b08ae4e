package cgen

import (
	"maps"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// scope holds the values of the variables that are assigned more than once, by ID.
type scope map[int]*node

func (s scope) ids() []int { return slices.Sorted(maps.Keys(s)) }

// exit is one way out of a statement: a Break to label, or for nil its end.
// Of the lanes that began the statement, those in cond take it.
//
// Variables are not blended when they are assigned, only where exits meet. So
// a counter stays uniform even in a loop that lanes leave one by one.
type exit struct {
	label *ir.Label
	cond  *node
	vars  scope
}

// take removes the exit to label.
func take(exits []exit, label *ir.Label) (*exit, []exit) {
	for i, e := range exits {
		if e.label == label {
			return &e, slices.Delete(slices.Clone(exits), i, i+1)
		}
	}
	return nil, exits
}

// merge joins the exits of the lanes in c with those of the other lanes.
func (b *builder) merge(c *node, inside, outside []exit) []exit {
	var all []exit
	for _, e := range inside {
		var twin *exit
		if twin, outside = take(outside, e.label); twin != nil {
			vars := scope{}
			for _, id := range e.vars.ids() {
				if other := twin.vars[id]; other != nil {
					vars[id] = b.choose(c, e.vars[id], other)
				}
			}
			e = exit{e.label, b.or(e.cond, twin.cond), vars}
		}
		all = append(all, e)
	}
	all = append(all, outside...)
	if len(all) == 1 {
		all[0].cond = b.truth(true)
	}
	return all
}

// endAt turns the exit to label into the end of the statement.
func (b *builder) endAt(exits []exit, label *ir.Label) []exit {
	e, rest := take(exits, label)
	if e == nil {
		return exits
	}
	return b.merge(e.cond, []exit{{nil, e.cond, e.vars}}, rest)
}

// run builds a list of statements.
func (b *builder) run(list []ir.Stmt, outer scope) (exits []exit) {
	defer func() { // what the list declared goes out of scope
		for _, e := range exits {
			maps.DeleteFunc(e.vars, func(id int, _ *node) bool { return b.depth > 0 && outer[id] == nil })
		}
	}()
	b.depth++
	defer func() { b.depth-- }()
	vars := maps.Clone(outer)
	b.lastSum = nil
	for i := 0; i < len(list); i++ {
		if b.vars = vars; b.storeComplex(list[i:]) {
			i++
			continue
		}
		switch s := list[i].(type) {
		case *ir.If:
			c := b.expr(s.Cond)
			exits = b.merge(c, b.branch(c, s.Then, vars), b.branch(b.not(c), s.Else, vars))
		case *ir.Block:
			exits = b.endAt(b.run(s.Body, vars), s.Label)
		case *ir.Loop:
			exits = b.endAt(b.loop(s, vars), s.Label)
		case *ir.Break:
			return []exit{{s.Label, b.truth(true), vars}}
		default:
			b.simple(s)
			continue
		}
		b.lastSum = nil
		end, left := take(exits, nil)
		if end == nil {
			return left
		}
		if vars = end.vars; len(left) > 0 {
			return b.merge(b.not(end.cond), left, b.branch(end.cond, list[i+1:], vars))
		}
	}
	return []exit{{nil, b.truth(true), vars}}
}

// branch builds a list that only the lanes in c run.
func (b *builder) branch(c *node, list []ir.Stmt, vars scope) (exits []exit) {
	if c.equals(0) {
		return nil
	}
	work := b.estimate(list)
	worthSkipping := work.cost > skipCost && (!b.speculate || work.touches)
	build := func() { exits = b.run(list, vars) }
	skippable := func() {
		build()
		b.exportExits(exits)
	}
	switch {
	case c.equals(1):
		build()
	case c.varying && worthSkipping:
		b.under(b.and(b.mask(), c), false, func() { b.ifAny(skippable) })
	case c.varying:
		b.under(b.and(b.mask(), c), false, build)
	case work.cost > skipCost || work.touches:
		b.inRegion(skippable, opIf, c)
	default:
		build()
	}
	for i := range exits {
		exits[i].cond = b.and(c, exits[i].cond)
	}
	return exits
}

func (b *builder) mask() *node { return b.masks[len(b.masks)-1] }

// under runs build for the lanes in mask. anyActive says that there are some.
func (b *builder) under(mask *node, anyActive bool, build func()) {
	was := b.anyActive
	b.masks, b.anyActive = append(b.masks, mask), anyActive
	build()
	b.masks, b.anyActive = b.masks[:len(b.masks)-1], was
}

func (b *builder) anyOf(mask *node) *node {
	if mask.uniform() {
		return mask
	}
	return b.scalar(ir.Bool, opAny, mask)
}

// ifAny runs build in a region that is skipped when no lane is active.
func (b *builder) ifAny(build func()) {
	b.inRegion(func() { b.under(b.mask(), true, build) }, opIf, b.anyOf(b.mask()))
}

// export returns a value that, once the current region has ended, is what n is
// now. If the region is skipped, it is zero.
func (b *builder) export(n *node) *node {
	region := b.current
	switch {
	case n.parent != region:
		return n
	case n.linear():
		offset, stride := b.export(n.offset), b.export(n.stride)
		defer func() { b.current = region }()
		b.current = region.parent
		return b.ramp(n.t, offset, stride)
	}
	v := b.declare(region, n.varying, b.zero(n.t))
	v.bounds = interval{min(n.bounds.lo, 0), max(n.bounds.hi, 0)}
	b.assign(v, n)
	return v
}

// exportExits makes the exits usable after the current region.
func (b *builder) exportExits(exits []exit) {
	done := map[*node]*node{}
	export := func(n *node) *node {
		if done[n] == nil {
			done[n] = b.export(n)
		}
		return done[n]
	}
	for i, e := range exits {
		exits[i].cond = export(e.cond)
		for _, id := range e.vars.ids() {
			e.vars[id] = export(e.vars[id])
		}
	}
}

// carried names a variable that a loop changes, by its ID, or the loop's mask.
type carried struct {
	loop *ir.Loop
	id   int
}

const loopMask = -1

// markVarying notes that a loop variable varies after all, so the build must be redone.
func (b *builder) markVarying(c carried) {
	b.varies[c], b.mustRebuild = true, true
}

// loop builds a loop. It hopes that each variable keeps its shape and that all
// lanes leave together, unless an earlier build found otherwise.
func (b *builder) loop(l *ir.Loop, outer scope) (exits []exit) {
	if b.estimate(l.Body).stores {
		b.newEpoch()
	}
	changed := ir.Assigned(l.Body)
	b.loops++
	defer func() { b.loops-- }()
	b.inRegion(func() {
		region, vars, cells := b.current, maps.Clone(outer), scope{}
		// A read gives the value in this pass, so it belongs to the region.
		read := func(cell *node) *node { return b.pin(cell.t, cell.varying, opCopy, cell) }
		for _, id := range outer.ids() {
			switch v, varies := outer[id], b.varies[carried{l, id}]; {
			case !changed[b.k.Vars[id]]:
			case v.linear() && !varies:
				cells[id] = b.declare(region, false, v.offset)
				vars[id] = b.ramp(v.t, read(cells[id]), v.stride)
			default:
				cells[id] = b.declare(region, v.varying || varies, v)
				vars[id] = read(cells[id])
				vars[id].bounds = rangeOf(b.k.Vars[id].T)
			}
		}
		active, diverges := b.mask(), b.varies[carried{l, loopMask}]
		var activeCell *node
		if diverges {
			activeCell = b.declare(region, true, active)
			active = read(activeCell)
			b.scalarMayWin = true
		}
		var again *exit
		b.under(active, true, func() { again, exits = take(b.run(l.Body, vars), nil) })
		if again == nil {
			again = &exit{cond: b.truth(false), vars: vars}
		}
		if again.cond.varying && !diverges {
			b.markVarying(carried{l, loopMask})
		}
		stay := again.cond
		if diverges {
			b.collect(active, exits)
			stay = b.and(active, stay)
			b.assign(activeCell, stay)
		} else {
			b.exportExits(exits)
		}
		region.needs = append(region.needs, b.statement(opBreakUnless, b.anyOf(stay)))
		for _, id := range cells.ids() {
			switch next, was := again.vars[id], vars[id]; {
			case was.linear() && next.stride == was.stride:
				b.assign(cells[id], next.offset)
			case was.linear(), was.uniform() && next.varying:
				b.markVarying(carried{l, id})
			default:
				b.assign(cells[id], next)
			}
		}
	}, opLoop)
	return b.merge(nil, nil, exits)
}

// collect keeps the exits of the current loop as each lane has them in its last pass.
func (b *builder) collect(active *node, exits []exit) {
	for i, e := range exits {
		keep := func(n *node) *node {
			v := b.declare(b.current, true, b.zero(n.t))
			b.assign(v, b.choose(active, n, b.pin(v.t, true, opCopy, v)))
			return v
		}
		exits[i].cond = keep(e.cond)
		for _, id := range e.vars.ids() {
			if e.vars[id].parent == b.current {
				e.vars[id] = keep(e.vars[id])
			}
		}
	}
}

// Costs, where an operator has 1.
const (
	skipCost = 14 // beyond it a branch is worth a test and a jump
	loadCost = 2
	slowCost = 8 // of a table, a division or a root
)

// work describes a list of statements.
type work struct {
	cost    int
	touches bool // it reaches memory, loops or may fault
	stores  bool // it writes an array
}

func (b *builder) estimate(list []ir.Stmt) (sum work) {
	for _, s := range list {
		w, ok := b.estimates[s]
		if !ok {
			w = b.estimateOne(s)
			b.estimates[s] = w
		}
		sum = work{sum.cost + w.cost, sum.touches || w.touches, sum.stores || w.stores}
	}
	return sum
}

func (b *builder) estimateOne(s ir.Stmt) (w work) {
	switch s := s.(type) {
	case *ir.If:
		w = b.estimate(slices.Concat(s.Then, s.Else))
	case *ir.Block:
		w = b.estimate(s.Body)
	case *ir.Loop:
		w = b.estimate(s.Body)
		w.cost, w.touches = w.cost+skipCost+1, true // a loop must never start with no lane active
	case *ir.Store:
		_, w.stores = s.To.(*ir.Elem)
	case *ir.Bounds, *ir.Assert:
		w.touches = true
	}
	for _, e := range ir.Exprs(s) {
		ir.Inspect(e, func(e ir.Expr) {
			switch e := e.(type) {
			case *ir.Elem, *ir.LocalElem:
				w.cost, w.touches = w.cost+loadCost, true
			case *ir.TableElem:
				w.cost += slowCost
			case *ir.Call:
				w.cost++
				if e.Op == ir.Div || e.Op == ir.Rem || e.Op == ir.Sqrt {
					w.cost += slowCost - 1
				}
			}
		})
	}
	return w
}
