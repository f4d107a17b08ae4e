package cgen

import (
	"math"

	"github.com/troika/troika/internal/compiler/ir"
)

// Along a row, i > 0 is uniform and (i+1)%n or min(i+1, n-1) is linear, but for
// a few places. So a row is cut into segments at those places, and within one
// such values cost nothing. Where the places are not known before the vector
// starts, as in an inner loop, the vector tests whether it is free of them.

// trial gathers what must hold for a flattened value to be right in all lanes.
type trial struct {
	holds *node
	seen  map[*node]*node
}

func (b *builder) newTrial() *trial { return &trial{holds: b.truth(true), seen: map[*node]*node{}} }

// hold returns value, which is right for this point and the next more points.
func (b *builder) hold(value, more *node, tr *trial) *node {
	if value.hoisted() && more.hoisted() {
		return b.intern(&node{t: value.t, instr: opCut, args: []*node{value, more}, level: perSegment, named: true}, 0)
	}
	tr.holds = b.and(tr.holds, b.compare(ir.Ge, more, b.convert(ir.U64, b.with(ir.Add, b.lanes, -1))))
	return value
}

// eagerPiece makes uniform or linear what would be costly as a vector, provided
// that cutting the row is enough.
func (b *builder) eagerPiece(op ir.Op, _ ir.Type, args []*node) *node {
	if (op.IsComparison() || op == ir.Div || op == ir.Rem) && args[0].linear() && args[0].offset.hoisted() && args[1].hoisted() {
		return b.piece(op, args[0], args[1], nil)
	}
	return nil
}

// minPeriod is the fewest points between cuts that repays them.
const minPeriod = 32

// piece applies op to a linear x and a uniform y, with a flat result or nil.
func (b *builder) piece(op ir.Op, x, y *node, tr *trial) *node {
	stride, ok := gentle(x, maxRampStride)
	if !ok || y.varying {
		return nil
	}
	i := b.x(max(x.offset.level, y.level))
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
		return b.hold(b.compare(op, first, y), run, tr)
	}
	if c, isConst := y.integer(); stride < 0 || stride > 8 || isConst && c < minPeriod*stride-1 {
		return nil
	}
	value := b.Apply(op, x.t, first, y)
	switch op {
	case ir.Div:
		return b.hold(value, more(opSameQuotient, stride, first, y), tr)
	case ir.Rem:
		return resume(b.hold(value, more(opSameQuotient, stride, first, y), tr))
	case ir.And:
		if c, isConst := y.integer(); !isConst || c&(c+1) == 0 {
			b.doubtful = b.doubtful || !isConst
			return resume(b.hold(value, more(opSameHighBits, stride, first, y), tr))
		}
	}
	return nil
}

// clamped returns the linear x where c holds and otherwise the uniform y. There
// the result is linear only in that one point is, so the vector has one lane.
func (b *builder) clamped(c, x, y *node, tr *trial) *node {
	if !c.hoisted() || !x.offset.hoisted() || !x.stride.hoisted() || !y.hoisted() {
		tr.holds = b.and(tr.holds, c)
		return x
	}
	b.doubtful = true
	offset := b.choose(c, x.offset, b.sub(b.convert(ir.I64, y), b.mul(b.x(perSegment), x.stride)))
	return b.ramp(x.t, b.hold(offset, b.choose(c, b.number(ir.U64, -1), b.zero(ir.U64)), tr), x.stride)
}

var negated = map[ir.Op]ir.Op{ir.Lt: ir.Ge, ir.Le: ir.Gt, ir.Gt: ir.Le, ir.Ge: ir.Lt}

// assume adds to a trial that the comparison c gives want in all lanes, if c is
// one that no cut can settle. It is a cheaper form of piece, for a known outcome.
func (b *builder) assume(c *node, want bool, tr *trial) bool {
	op := negated[c.op]
	if op == 0 || c.uniform() || c.operands[1].varying {
		return false
	}
	if want {
		op = c.op
	}
	x := b.flattenIn(c.operands[0], tr)
	return x != nil && b.always(op, x, c.operands[1], tr)
}

func (b *builder) always(op ir.Op, x, y *node, tr *trial) bool {
	stride, ok := gentle(x, maxRampStride)
	if !ok || y.varying || x.offset.hoisted() && y.hoisted() {
		return false
	}
	i := b.x(perVector)
	low, high := b.valueAt(x, i), b.valueAt(x, b.add(i, b.with(ir.Add, b.lanes, -1)))
	if stride < 0 {
		low, high = high, low
	}
	nearest := low
	if op == ir.Lt || op == ir.Le {
		nearest = high
	}
	tr.holds = b.scalar(ir.Bool, opAndAllLanes.doing(op), tr.holds, low, high, nearest, y)
	return true
}

// flatten returns a uniform or linear value that equals n wherever holds does,
// or nil. It serves subscripts, for which that saves a gather.
func (b *builder) flatten(n *node) (flat, holds *node) {
	tr := b.newTrial()
	flat = b.flattenIn(n, tr)
	return flat, tr.holds
}

func (b *builder) flattenIn(n *node, tr *trial) (flat *node) {
	if n.flat() {
		return n
	}
	if flat, ok := tr.seen[n]; ok || n.op == 0 || n.t.IsFloat() {
		return flat
	}
	defer func() { tr.seen[n] = flat }()
	if n.op == ir.Select && n.operands[1].uniform() != n.operands[2].uniform() {
		want := n.operands[2].uniform()
		if x := b.flattenIn(n.operands[2-truth(want)], tr); x != nil && b.assume(n.operands[0], want, tr) {
			return x
		}
	}
	args := make([]*node, len(n.operands))
	for i, a := range n.operands {
		if args[i] = b.flattenIn(a, tr); args[i] == nil {
			return nil
		}
	}
	if flat := b.Apply(n.op, n.t, args...); flat.flat() {
		return flat
	}
	op, x, y := n.op, args[0], args[len(args)-1]
	if x.uniform() && (op == ir.Min || op == ir.Max || op == ir.And) {
		x, y = y, x
	} else if x.uniform() && op.IsComparison() {
		op, x, y = op.Mirrored(), y, x
	}
	switch {
	case op == ir.Select && x.level >= perSegment && y.uniform():
		return b.clamped(x, args[1], y, tr)
	case op == ir.Select && x.level >= perSegment && args[1].uniform():
		return b.clamped(b.not(x), y, args[1], tr)
	case op == ir.Min, op == ir.Max:
		keeps := map[ir.Op]ir.Op{ir.Min: ir.Le, ir.Max: ir.Ge}[op]
		if b.always(keeps, x, y, tr) {
			return x
		}
		if c := b.piece(keeps, x, y, tr); c != nil {
			return b.clamped(c, x, y, tr)
		}
	case op.IsComparison(), op == ir.Div, op == ir.Rem, op == ir.And:
		return b.piece(op, x, y, tr)
	}
	return nil
}

// eachLane runs build in a loop over the active lanes. It passes n's value in
// that lane, worked out in scalars; n must be one that flatten accepts.
func (b *builder) eachLane(n *node, build func(value *node)) {
	b.inRegion(func() {
		i := b.add(b.x(perVector), b.pinned(ir.I64, false, opLane))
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
