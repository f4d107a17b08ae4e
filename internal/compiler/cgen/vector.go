package cgen

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// vectorLoop is a finished graph, with its live nodes marked.
type vectorLoop struct {
	*builder
	masked   *node          // the body for any vector
	full     *node          // that for full vectors, or nil if it would gain little
	prologue *node          // what runs before the first full vector
	head     *node          // how many points come before the first aligned vector, or nil
	differs  map[*node]bool // as perCopy returns it
	ahead    int64          // as windows returns it

	width    int  // bytes in the widest lane
	ops      int  // vector operations in the masked body
	nested   bool // it has an inner loop
	laneWise int  // the cost of those that go lane by lane, in the units of work
	emulated int  // likewise, of those that do on some instruction sets, or take many instructions
	work     int  // the cost of them all, counting inner loops several times
	remarks  []string
}

// A light body gets a copy without masks, and a tiny one separate heads and tails.
const (
	maxLightOps = 100
	maxTinyOps  = 24
)

func (v *vectorLoop) tiny() bool { return v.ops <= maxTinyOps && !v.nested }

func (v *vectorLoop) name() string {
	switch {
	case v.label != "":
		return v.label
	case v.rows > 1, v.padded:
		return fmt.Sprint("rows", v.rows)
	case v.copies > 1:
		return fmt.Sprint("vectors", v.copies)
	}
	return "plain"
}

// vectorise builds the loop of k that covers the given rows, or the given
// vectors of one row, in each step. It returns nil if those vectors cannot run
// side by side.
func vectorise(k *ir.Kernel, rows, copies int) *vectorLoop {
	b := builder{k: k, rows: rows, copies: copies}
	if len(k.Scratch()) > 0 { // such a point reads in bursts, between long spells of work on its own memory
		b.fetches = firstAccesses(loopsIn(k.Body), map[*ir.Array]bool{})
	}
	return b.vectorise()
}

// vectorise builds the loop that a new builder describes.
func (b builder) vectorise() *vectorLoop {
	start := b
	start.varies, start.estimates = map[carried]bool{}, map[ir.Stmt]work{}
	if start.loads, start.lateStore = scanAccesses(b.k); b.rowsInOrder {
		start.lateStore = nil
	}
	start.wide = buildUntilStable(start, false).width == 8
	v := buildUntilStable(start, true)
	if b.copies > 1 {
		if v.differs = perCopy(v.full); v.differs == nil {
			return nil
		}
		return v
	}
	start.speculate = true
	if other := buildUntilStable(start, true); gains(other.full.totalCost(), v.full.totalCost()) {
		v = other
	}
	if b.padded || v.ops <= maxLightOps || gains(v.full.totalCost(), v.masked.totalCost()) {
		return v
	}
	start.speculate = v.speculate
	return buildUntilStable(start, false)
}

// gains reports whether one cost is at least 15% below another.
func gains(cost, than int) bool { return 100*cost <= 85*than }

// totalCost returns the cost of a region's live nodes.
func (n *node) totalCost() (cost int) {
	n.eachLive(func(m *node) { cost += m.cost() })
	return cost
}

// hotBody returns the body that most vectors run.
func (v *vectorLoop) hotBody() *node { return cmp.Or(v.full, v.masked) }

// scanAccesses counts the loads of each array. If k's only store is its last
// access, and it reads neighbours in that array, it also returns that store.
// A load stalls if it partly overlaps a recent store, which in a red-black sweep
// each would, so that store is best held back until the next vector's loads.
func scanAccesses(k *ir.Kernel) (loads map[*ir.Array]int, late *ir.Elem) {
	stores, loads := 0, map[*ir.Array]int{}
	ir.Walk(k.Body, func(s ir.Stmt) {
		var target *ir.Elem
		if s, ok := s.(*ir.Store); ok {
			target, _ = s.To.(*ir.Elem)
		}
		reads := ir.Exprs(s)
		if target != nil {
			reads = slices.Concat(ir.Operands(target), reads[1:])
		}
		for _, e := range reads {
			ir.Inspect(e, func(e ir.Expr) {
				if e, ok := e.(*ir.Elem); ok {
					loads[e.Array], late = loads[e.Array]+1, nil
				}
			})
		}
		if target != nil {
			stores, late = stores+1, target
		}
	})
	if late == nil || stores > 1 || loads[late.Array] < 2 {
		return loads, nil
	}
	return loads, late
}

// buildUntilStable builds until no loop variable changes its shape. withFull adds
// the body for full vectors.
func buildUntilStable(start builder, withFull bool) *vectorLoop {
	for {
		b := start
		b.known = map[nodeKey]*node{}
		b.mayFault = b.truth(false)
		v := &vectorLoop{builder: &b, masked: b.body(false)}
		if b.mustRebuild {
			continue
		}
		if withFull {
			effects := len(b.effects)
			v.prologue = b.body(true)
			b.effects = b.effects[:effects]
			v.full = b.body(true)
			if b.copies == 1 {
				b.slide(v.full, v.prologue)
			}
		}
		v.align()
		for _, n := range append(b.effects, b.mayFault, v.head) {
			n.mark()
		}
		if withFull && b.copies == 1 {
			v.ahead = b.windows(v.full, v.prologue)
		}
		v.measure()
		if b.rows > 1 && v.ops > b.rows*maxTinyOps && !b.padded {
			v.hotBody().interleave(withFull || !b.checks)
		}
		return v
	}
}

// align picks the access to align: the first store, or else the load that is
// nearest to the loop index itself.
func (v *vectorLoop) align() {
	hoisted := slices.DeleteFunc(v.contiguous, func(a contiguousAccess) bool { return !a.at.offset.hoisted() || a.size < 4 })
	if len(hoisted) == 0 {
		return
	}
	distance := func(a contiguousAccess) int64 {
		if a.store {
			return -1
		}
		_, c := splitConstant(a.at.offset)
		return max(c, -c)
	}
	a := slices.MinFunc(hoisted, func(a, b contiguousAccess) int { return cmp.Compare(distance(a), distance(b)) })
	first := v.add(a.at.offset, v.mul(v.firstIndex(perSegment), a.at.stride))
	v.head = v.scalar(ir.I64, opHead.with(a.size), first)
}

func (v *vectorLoop) measure() {
	v.width = 4
	widen := func(t ir.Type) { v.width = max(v.width, t.Size()) }
	for i, r := range v.k.Results {
		if !isPosition(v.k, i) {
			widen(r.T)
		}
	}
	for _, l := range v.k.Locals {
		widen(l.T)
	}
	for _, body := range []*node{v.masked, v.hotBody()} {
		body.eachLive(func(n *node) {
			if n.varying {
				widen(n.t)
			}
			for i, a := range n.args {
				if n.takesVector(i) {
					widen(a.t)
				}
			}
		})
	}
	v.addCosts(v.masked, 1)
}

// laneWiseCost is how many vector operations must go with a gather or the like
// for vectors to beat the scalar loop. Strided elements need no index vector.
const (
	laneWiseCost = 10
	stridedCost  = 4
	typicalTrips = 8
)

// mayLose reports whether a scalar loop may be faster, on some input or processor.
func (v *vectorLoop) mayLose() bool {
	return v.scalarMayWin || v.laneWise > 0 || 3*v.emulated >= max(v.work, 1) || localsOnHeap(v.k)
}

func (v *vectorLoop) addCosts(region *node, times int) {
	for _, n := range region.body {
		if !n.live {
			continue
		}
		v.ops, v.work = v.ops+min(n.cost(), 1), v.work+times*n.cost()
		switch {
		case n.is(opLoop):
			v.nested = true
			v.addCosts(n, min(times*typicalTrips, 1<<20))
		case n.region:
			v.addCosts(n, times)
		case n.accumulates(): // the scalar loop has all the same to do
			v.laneWise++
		case n.isStrided():
			v.laneWise += times * stridedCost
		case n.remark != "":
			v.laneWise += times * laneWiseCost
		case n.emulated, n.from.spacing > 1:
			v.emulated += times * laneWiseCost
		}
		if n.remark != "" && !slices.Contains(v.remarks, n.remark) {
			v.remarks = append(v.remarks, n.remark)
		}
	}
}
