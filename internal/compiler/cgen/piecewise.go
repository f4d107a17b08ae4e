package cgen

import (
	"math"

	"github.com/troika/troika/internal/compiler/ir"
)

// Along a row, i > 0 is uniform and (i+1)%n or min(i+1, n-1) is linear, but for
// a few places. So a row is cut into segments at those places, and within one
// such values cost nothing. Where the places are not known before the vector
// starts, as in an inner loop, the vector tests whether it is free of them.

// guard gathers what must hold for a linearised value to be right in all lanes.
type guard struct {
	holds *node
	seen  map[*node]*node
}

func (b *builder) newGuard() *guard { return &guard{holds: b.truth(true), seen: map[*node]*node{}} }

// validFor returns value, which is right for this point and the next more points.
func (b *builder) validFor(value, more *node, g *guard) *node {
	if value.hoisted() && more.hoisted() {
		return b.intern(&node{t: value.t, instr: opCut, args: []*node{value, more}, level: perSegment, pinned: true}, 0)
	}
	g.holds = b.and(g.holds, b.compare(ir.Ge, more, b.convert(ir.U64, b.with(ir.Add, b.lanes, -1))))
	return value
}

// cutRow makes uniform or linear what would be costly as a vector, provided
// that cutting the row is enough.
func (b *builder) cutRow(op ir.Op, _ ir.Type, args []*node) *node {
	costly := op.IsComparison() || op == ir.Div || op == ir.Rem
	if costly && args[0].linear() && args[0].offset.hoisted() && args[1].hoisted() {
		return b.piecewise(op, args[0], args[1], nil)
	}
	return nil
}

// minPeriod is the fewest points between cuts that repays them.
const minPeriod = 32

// piecewise applies op to a linear x and a uniform y, with an affine result or nil.
func (b *builder) piecewise(op ir.Op, x, y *node, g *guard) *node {
	stride, ok := smallStride(x, maxRampStride)
	if !ok || y.varying {
		return nil
	}
	i := b.firstIndex(max(x.offset.level, y.level))
	first := b.valueAt(x, i)
	more := func(same instr, stride int64, p, q *node) *node { return b.scalar(ir.U64, same.with(stride), p, q) }
	resume := func(value *node) *node {
		return b.ramp(x.t, b.sub(b.convert(ir.I64, value), b.mul(i, x.stride)), x.stride)
	}
	if op.IsComparison() {
		p, q := first, y
		if x.t == ir.U64 {
			p, q = b.with(ir.Xor, p, math.MinInt64), b.with(ir.Xor, q, math.MinInt64)
		}
		run := more(opSameLess, stride, p, q)
		switch above := more(opSameLess, -stride, b.not(p), b.not(q)); op {
		case ir.Gt, ir.Le:
			run = above
		case ir.Eq, ir.Ne:
			run = b.Apply(ir.Min, ir.U64, run, above)
		}
		return b.validFor(b.compare(op, first, y), run, g)
	}
	c, isConst := y.integer()
	if shortPeriod := isConst && c < minPeriod*stride-1; shortPeriod || stride < 0 || stride > maxSpacing {
		return nil
	}
	value := b.Apply(op, x.t, first, y)
	switch op {
	case ir.Div:
		return b.validFor(value, more(opSameQuotient, stride, first, y), g)
	case ir.Rem:
		return resume(b.validFor(value, more(opSameQuotient, stride, first, y), g))
	case ir.And:
		if lowBits := c&(c+1) == 0; lowBits || !isConst {
			b.scalarMayWin = b.scalarMayWin || !isConst
			return resume(b.validFor(value, more(opSameHighBits, stride, first, y), g))
		}
	}
	return nil
}

// clamped returns the linear x where c holds and otherwise the uniform y. There
// the result is linear only in that one point is, so the vector has one lane.
func (b *builder) clamped(c, x, y *node, g *guard) *node {
	if !c.hoisted() || !x.offset.hoisted() || !x.stride.hoisted() || !y.hoisted() {
		g.holds = b.and(g.holds, c)
		return x
	}
	b.scalarMayWin = true
	offset := b.choose(c, x.offset, b.sub(b.convert(ir.I64, y), b.mul(b.firstIndex(perSegment), x.stride)))
	return b.ramp(x.t, b.validFor(offset, b.choose(c, b.number(ir.U64, -1), b.zero(ir.U64)), g), x.stride)
}

var negated = map[ir.Op]ir.Op{ir.Lt: ir.Ge, ir.Le: ir.Gt, ir.Gt: ir.Le, ir.Ge: ir.Lt}

// assume adds to a guard that the comparison c gives want in all lanes, if c is
// one that no cut can settle. It is a cheaper form of piecewise, for a known outcome.
func (b *builder) assume(c *node, want bool, g *guard) bool {
	op := negated[c.op]
	if op == 0 || c.uniform() || c.operands[1].varying {
		return false
	}
	if want {
		op = c.op
	}
	x := b.lineariseIn(c.operands[0], g)
	return x != nil && b.guardComparison(op, x, c.operands[1], g)
}

func (b *builder) guardComparison(op ir.Op, x, y *node, g *guard) bool {
	stride, ok := smallStride(x, maxRampStride)
	if cutSuffices := ok && x.offset.hoisted() && y.hoisted(); !ok || y.varying || cutSuffices {
		return false
	}
	i := b.firstIndex(perVector)
	low, high := b.valueAt(x, i), b.valueAt(x, b.add(i, b.with(ir.Add, b.lanes, -1)))
	if stride < 0 {
		low, high = high, low
	}
	nearest := low
	if op == ir.Lt || op == ir.Le {
		nearest = high
	}
	g.holds = b.scalar(ir.Bool, opAndAllLanes.doing(op), g.holds, low, high, nearest, y)
	return true
}

// linearise returns a uniform or linear value that equals n wherever holds does,
// or nil. It serves subscripts, for which that saves a gather.
func (b *builder) linearise(n *node) (affine, holds *node) {
	g := b.newGuard()
	affine = b.lineariseIn(n, g)
	return affine, g.holds
}

func (b *builder) lineariseIn(n *node, g *guard) (affine *node) {
	if n.affine() {
		return n
	}
	if affine, ok := g.seen[n]; ok || n.op == 0 || n.t.IsFloat() {
		return affine
	}
	defer func() { g.seen[n] = affine }()
	if n.op == ir.Select && n.operands[1].uniform() != n.operands[2].uniform() {
		want := n.operands[2].uniform()
		if x := b.lineariseIn(n.operands[2-bit(want)], g); x != nil && b.assume(n.operands[0], want, g) {
			return x
		}
	}
	args := make([]*node, len(n.operands))
	for i, a := range n.operands {
		if args[i] = b.lineariseIn(a, g); args[i] == nil {
			return nil
		}
	}
	if affine := b.Apply(n.op, n.t, args...); affine.affine() {
		return affine
	}
	op, x, y := n.op, args[0], args[len(args)-1]
	if x.uniform() && (op == ir.Min || op == ir.Max || op == ir.And) {
		x, y = y, x
	} else if x.uniform() && op.IsComparison() {
		op, x, y = op.Mirrored(), y, x
	}
	switch {
	case op == ir.Select && x.level >= perSegment && y.uniform():
		return b.clamped(x, args[1], y, g)
	case op == ir.Select && x.level >= perSegment && args[1].uniform():
		return b.clamped(b.not(x), y, args[1], g)
	case op == ir.Min, op == ir.Max:
		keeps := map[ir.Op]ir.Op{ir.Min: ir.Le, ir.Max: ir.Ge}[op]
		if b.guardComparison(keeps, x, y, g) {
			return x
		}
		if c := b.piecewise(keeps, x, y, g); c != nil {
			return b.clamped(c, x, y, g)
		}
	case op.IsComparison(), op == ir.Div, op == ir.Rem, op == ir.And:
		return b.piecewise(op, x, y, g)
	}
	return nil
}

// eachLane runs build in a loop over the active lanes. It passes n's value in
// that lane, worked out in scalars; n must be one that linearise accepts.
func (b *builder) eachLane(n *node, build func(value *node)) {
	b.inRegion(func() {
		i := b.add(b.firstIndex(perVector), b.pin(ir.I64, false, opLane))
		seen := map[*node]*node{}
		var inLane func(*node) *node
		inLane = func(n *node) *node {
			switch {
			case n.uniform():
				return n
			case n.linear():
				return b.valueAt(n, i)
			case seen[n] == nil:
				seen[n] = b.Apply(n.op, n.t, mapped(n.operands, inLane)...)
			}
			return seen[n]
		}
		build(inLane(n))
	}, opEachLane, b.mask())
}
