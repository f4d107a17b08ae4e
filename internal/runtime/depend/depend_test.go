package depend

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

type span struct {
	lo, hi int
	write  bool
}

type task struct {
	spans          []span
	fails, skipped bool
	node           *Node[*task]
}

// meets reports whether two tasks share a byte in a way that matters.
func meets(earlier, later *task, matters func(e, l span) bool) bool {
	return slices.ContainsFunc(earlier.spans, func(e span) bool {
		return slices.ContainsFunc(later.spans, func(l span) bool { return e.lo < l.hi && l.lo < e.hi && matters(e, l) })
	})
}

// Tasks are added and finished at random, beside a model that compares every pair.
func TestATaskWaitsForAndFailsWithExactlyThoseItConflictsWith(t *testing.T) {
	r, failure := rand.New(rand.NewPCG(1, 2)), NewFailure(errors.New("failed"))
	var g Graph[*task]
	var pending, bad []*task
	skips := 0
	for range 6000 {
		if len(pending) < 1+r.IntN(30) {
			added := &task{node: g.Add(), fails: r.IntN(100) == 0}
			for range 1 + r.IntN(3) {
				lo := 8 * r.IntN(500)
				s := span{lo, lo + 1<<r.IntN(8), r.IntN(3) == 0}
				added.spans = append(added.spans, s)
				added.node.Use(g.Memory(uintptr(s.lo), s.hi-s.lo), s.write)
			}
			added.skipped = slices.ContainsFunc(bad, func(b *task) bool { return meets(b, added, func(e, _ span) bool { return e.write }) })
			if pending = append(pending, added); added.skipped || added.fails {
				bad = append(bad, added)
			}
			if r.IntN(200) == 0 && !slices.ContainsFunc(pending, func(p *task) bool { return p.fails || p.skipped }) {
				g.Forgive(failure)
				failure, bad = NewFailure(errors.New("failed")), nil
			}
			continue
		}
		at := r.IntN(len(pending))
		next := pending[at]
		waits := slices.ContainsFunc(pending[:at], func(p *task) bool { return meets(p, next, func(e, l span) bool { return e.write || l.write }) })
		require.Equal(t, !waits, next.node.Ready())
		if waits {
			continue
		}
		require.Equal(t, next.skipped, next.node.Stopped() != nil)
		var mark *Failure
		if next.skipped || next.fails {
			mark, skips = failure, skips+1
		}
		for _, n := range g.Finish(next.node, mark, nil) {
			require.True(t, n.Ready())
		}
		pending = slices.Delete(pending, at, at+1)
	}
	require.Positive(t, skips)
}

func TestFinishedTasksTakeNoMemory(t *testing.T) {
	var g Graph[int]
	var shared Datum[int]
	first := g.Add()
	first.Use(&shared, false)
	for i := range 100_000 {
		n := g.Add()
		n.Use(&shared, false)
		n.Use(g.Memory(uintptr(8*i), 8), true)
		g.Finish(n, nil, nil)
	}
	require.Less(t, g.regions.count+cap(shared.readers)+len(g.free), 1000)
}
