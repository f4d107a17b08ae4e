package launch

import "slices"

// This file decides which cells of a group's values cross to or from device memory.

// placeLoads finds a source for the cells of each value that are needed outside its box.
func (g *group) placeLoads() {
	for n := len(g.values) - 1; n >= 0; n-- { // backwards, since a value passes its needs on
		v := g.values[n]
		if v.input() {
			continue
		}
		outside := v.need.without(v.box)
		load := outside.hull()
		contested := slices.ContainsFunc(g.values, func(w value) bool {
			return w.field == v.field && !v.box.holds(load.meet(w.box))
		})
		if contested {
			under := g.read(v.field, v.stage, outside)
			g.values[n].under = under
		} else {
			g.values[n].load = load
		}
	}
	for n := range g.values {
		if v := &g.values[n]; v.input() {
			v.load = v.need.hull()
		}
	}
}

// placeStores leaves out the cells that a later stage writes too, and as many as it
// can of those that a later job overwrites before anything outside the group can look.
func (g *group) placeStores(c *candidate) {
	for n := range g.values {
		v := &g.values[n]
		if v.input() || v.component == inFlight || g.spends(v) {
			continue
		}
		later := slices.DeleteFunc(slices.Clone(g.values[n+1:]), func(w value) bool { return w.field != v.field || w.input() })
		last := cellSet{v.box}
		for _, w := range later {
			last = last.without(w.box)
		}
		live := c.live(len(g.jobs), &g.buffers[v.buffer], v.component, last)
		v.stored, v.dead = len(live) > 0, live.widestGap(v.box[0])

		rest := cellSet{v.box}.without(v.box.withRows(v.dead))
		for _, w := range later {
			if rest.meets(w.box) {
				rest, v.covers = rest.without(w.box), append(v.covers, w.stage)
			}
		}
	}
}

// spends reports whether the job that writes a value, or a later one of the group, is the last to need its buffer.
func (g *group) spends(v *value) bool {
	for _, j := range g.jobs[g.stages[v.stage].job:] {
		for array, view := range j.Views {
			if j.Spends(array) && view.Buffer == g.buffers[v.buffer].view.Buffer {
				return true
			}
		}
	}
	return false
}

// live returns those of some cells of a component that the jobs from i on may not
// overwrite before they read them.
func (c *candidate) live(i int, b *buffer, component int, cells cellSet) (live cellSet) {
	for ; i < len(c.jobs) && len(cells) > 0; i++ {
		j := &c.jobs[i]
		array := slices.IndexFunc(j.Views, func(v View) bool { return v.Buffer == b.view.Buffer })
		if array < 0 {
			continue
		}
		parts := c.partsAt(i)
		if parts == nil || !b.is(j, array) || j.passedTwice(array) || slices.ContainsFunc(parts, func(p jobPart) bool { return !p.stencil[array] }) {
			break
		}
		var written cellSet
		for _, p := range parts {
			for _, u := range p.uses {
				if u.array != array || u.component != component {
					continue
				}
				for _, r := range u.need {
					live = live.union(cells.within(r))
				}
				written = written.union(u.landing)
			}
		}
		for _, r := range written {
			cells = cells.without(r)
		}
	}
	return live.union(cells)
}

// stores returns the cells of a field that the group stores to, and the most dead rows
// of one value among which it stores to none.
func (g *group) stores(f field) (cells cellSet, untouched span) {
	for _, v := range g.values {
		if v.field == f && v.stored {
			own := cellSet{v.box}.without(v.box.withRows(v.dead))
			for _, s := range v.covers {
				own = own.without(g.stages[s].box)
			}
			cells = cells.union(own)
		}
	}
	for _, v := range g.values {
		if v.field == f && v.dead.Len() > untouched.Len() && !cells.meets(g.hull.withRows(v.dead)) {
			untouched = v.dead
		}
	}
	return cells, untouched
}
