package cgen

import (
	"cmp"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// A CPU looks only so far ahead. It overlaps long chains of dependent operations
// far better when they arrive side by side, from several rows or several vectors.

// latency is roughly how many cycles pass before n's value can be used.
func (n *node) latency() int {
	if n.cost() == 1 && (n.t.IsFloat() || n.op == ir.Mul) {
		return 3
	}
	return n.cost()
}

// startTimes returns when each of a region's nodes can start, and when all have
// ended. Statements and loads keep their order, but for unconditional loads if they may move.
func (n *node) startTimes(loadsMove bool) (start map[*node]int, end int) {
	start = map[*node]int{}
	fence := 0
	for _, m := range n.body {
		if !m.live {
			continue
		}
		for _, a := range m.args {
			if a.parent == n {
				start[m] = max(start[m], start[a]+a.latency())
			}
		}
		if m.pinned && !m.is(opSlide) && (!loadsMove || !m.from.unconditional) {
			fence = max(start[m], fence)
			start[m] = fence
		}
		end = max(end, start[m]+m.latency())
	}
	return start, end
}

// interleave orders each straight run of a body by when its nodes can start.
func (n *node) interleave(loadsMove bool) {
	start, _ := n.startTimes(loadsMove)
	n.body = slices.DeleteFunc(n.body, func(m *node) bool { return !m.live })
	for rest := n.body; len(rest) > 0; {
		run := slices.IndexFunc(rest, func(m *node) bool { return m.region })
		if run < 0 {
			run = len(rest)
		}
		slices.SortStableFunc(rest[:run], func(a, b *node) int { return cmp.Compare(start[a], start[b]) })
		rest = rest[min(run+1, len(rest)):]
	}
}

// perCopy returns the nodes of a body that differ between vectors side by side,
// or nil if the vectors might need to branch apart.
func perCopy(body *node) map[*node]bool {
	differs, ok := map[*node]bool{}, true
	some := func(list []*node) bool { return slices.ContainsFunc(list, func(a *node) bool { return differs[a] }) }
	for was := -1; was != len(differs); {
		was = len(differs)
		body.eachLive(func(n *node) {
			// A statement on lanes counts each point, even if all give it the same value.
			onLanes := n.t == ir.Invalid && n.takesVector(len(n.args)-1)
			inherits := some(n.args) || !n.region && some(n.needs)
			switch {
			case n.is(opAny): // the vectors make one test of all their masks
			case n.varying, onLanes, inherits, n.is(opVectorStart):
				differs[n] = true
				ok = ok && !n.region && !n.is(opBreakUnless)
			}
		})
	}
	if !ok {
		return nil
	}
	return differs
}
