package cgen

import "github.com/troika/troika/internal/compiler/ir"

// An inner loop may walk a list whose start it reads from an array, as in a sparse matrix.
// The next point's list usually follows. Each trip makes several checks, so the CPU looks too
// few trips ahead to keep memory busy, and the loop asks for what lies listAhead bytes on.
const listAhead = 4096

// fetchList does that for a contiguous load, if it walks such a list.
func (b *builder) fetchList(at *node) {
	loop := b.current
	for loop != nil && !loop.is(opLoop) {
		loop = loop.parent
	}
	if loop == nil || b.label != "" { // those forms choose their own fetches
		return
	}
	var advances, startsAtData, jumps bool
	seen := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if seen[n] || n.hoisted() {
			return
		}
		seen[n] = true
		if n.is(opDeref) {
			startsAtData, jumps = true, jumps || n.within(loop)
			return
		}
		advances = advances || n.is(opCopy) && n.parent == loop
		for _, a := range n.args {
			visit(a)
		}
	}
	if visit(at.offset); advances && startsAtData && !jumps {
		b.effect(opTouch, b.with(ir.Add, at.args[0], listAhead))
	}
}

// within reports whether n is in a region, at any depth.
func (n *node) within(region *node) bool {
	for n != nil && n != region {
		n = n.parent
	}
	return n != nil
}
