package cgen

import (
	"fmt"
	"math"

	"github.com/troika/troika/internal/compiler/ir"
)

// builder turns a kernel into the graph of one vector loop.
type builder struct {
	graph
	k         *ir.Kernel
	rows      int  // rows that one pass covers
	wide      bool // lanes are 64 bits wide anyway; see resize.go
	copies    int  // vectors that one step covers
	padded    bool // it reads past the ends of rows; see padded.go
	speculate bool // pure branches are never skipped, so that points can share their work

	// For recurrences, in inner loops or across the rows of an ordered kernel.
	label       string            // the function's name
	fetches     map[*ir.Elem]bool // the accesses that ask the cache for what comes next
	rowsInOrder bool              // a row may read what the one before it wrote

	// Facts about the kernel, which outlive a build.
	varies    map[carried]bool
	estimates map[ir.Stmt]work
	loads     map[*ir.Array]int
	lateStore *ir.Elem

	// The place that is being built.
	allLanes  bool // the body for full vectors
	row       int
	lanes     *node   // how many points the vector has
	masks     []*node // of the enclosing branches; the last is in force
	anyActive bool    // some lane is known to be active
	vars      scope
	once      []*node // the variables that are assigned once, by ID
	depth     int     // of statement lists
	loops     int
	epoch     int
	rowsRead  map[*node]interval // by row, the bytes from its pointer between which every point reads
	lastSum   *floatSum          // while only simple statements have followed it

	// What the build found.
	mustRebuild  bool     // it assumed too much, and must be redone
	scalarMayWin bool     // on some inputs the scalar loop may be faster
	checks       bool     // it tests for faults
	streams      bool     // it has non-temporal stores
	late         *ir.Elem // the store that is held back by one vector
	contiguous   []contiguousAccess
	mayFault     *node // a check might fail in this segment, so the full body must not run
}

// contiguousAccess is a load or store to which vectors can be aligned.
type contiguousAccess struct {
	at    *node
	size  int64
	store bool
}

func (b *builder) newEpoch() { b.epoch = b.count }

// body builds the code for one vector: a full one, or the lanes in the mask m.
// A kernel with a late store is likely to be a red-black sweep, so even its full
// vectors have a mask, for the colour.
func (b *builder) body(full bool) *node {
	root := &node{region: true, open: true, level: perVector}
	b.current, b.anyActive, b.allLanes, b.rowsRead = root, true, full, map[*node]interval{}
	b.masks, b.lanes = []*node{b.truth(true)}, b.leaf(ir.I64, perSpan, opLanes)
	if !full || b.late != nil {
		b.masks[0] = b.vector(ir.Bool, opMask)
	}
	if !full {
		b.lanes = b.leaf(ir.I64, perVector, opActiveLanes)
	}
	for b.row = range b.rows {
		b.epoch = 0 // no point reads what another writes, so rows share their loads
		b.once = make([]*node, len(b.k.Vars))
		if end, _ := take(b.run(b.k.Body, scope{}), nil); end != nil {
			b.vars = end.vars
			b.reduce()
		}
	}
	root.open = false
	root.sinkStores()
	return root
}

// reduce adds the lanes' results to the running totals.
func (b *builder) reduce() {
	for i, r := range b.k.Results {
		if isPosition(b.k, i) {
			continue
		}
		v := b.choose(b.mask(), b.expr(r), b.laneConstant(identity(b.k, i)))
		op := reductionOp[b.k.Desc.Results[i].Op]
		switch total := int64(i); {
		case inLeaves(b.k, i):
			b.effect(opSumFloat.with(total), b.lanes, v)
		case b.k.Desc.Located(i):
			b.locateLanes(i, v)
		case op == ir.Add:
			b.effect(opSumInt.with(total), v)
		case r.T.IsFloat():
			b.effect(opExtremeFloat.doing(op).with(total), v)
		default:
			b.effect(opExtremeInt.doing(op).with(total), v)
		}
	}
}

// simple builds a statement that holds no other.
func (b *builder) simple(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		if v := b.expr(s.Value); s.Var.Once {
			b.once[s.Var.ID] = v
		} else {
			b.vars[s.Var.ID] = v
		}
	case *ir.Store:
		if e, ok := s.To.(*ir.Elem); ok {
			b.store(e, b.expr(s.Value))
		} else {
			b.storeLocal(s.To.(*ir.LocalElem), b.expr(s.Value))
		}
	case *ir.Accumulate:
		b.accumulate(s)
	case *ir.Assert:
		b.check(b.not(b.expr(s.Cond)), s.Site)
	case *ir.Bounds:
		i, n, t := b.expr(s.Index), b.expr(s.Len), ir.U64
		if i.varying && narrowable(i, ir.I32) {
			n, t = b.with(ir.Min, n, math.MaxInt32+1), ir.U32
		}
		b.check(b.compare(ir.Ge, b.convert(t, i), b.convert(t, n)), s.Site)
	}
}

// check faults if bad holds in an active lane.
func (b *builder) check(bad *node, site int) {
	b.checks = b.checks || !bad.equals(0)
	fail := func(c *node) { b.effect(opFail.with(int64(site)), c) }
	if g := b.newGuard(); b.assume(bad, false, g) {
		b.inRegion(func() { b.eachLane(bad, fail) }, opIfRarelyNot, g.holds)
		return
	}
	affine, holds := b.linearise(bad)
	switch {
	case bad.equals(0):
	case affine == nil:
		fail(b.anyOf(b.and(b.mask(), bad)))
	case !holds.equals(1):
		b.inRegion(func() { b.eachLane(bad, fail) }, opIfRarely, b.or(b.not(holds), affine))
	case affine.hoisted() && b.allLanes && !bad.equals(1): // a panic in a branch would rule the full body out
		b.mayFault = b.or(b.mayFault, affine)
	case b.anyActive:
		fail(affine)
	default:
		fail(b.scalar(ir.Bool, opAndAny, affine, b.mask()))
	}
}

func (b *builder) laneConstant(c *ir.Const) *node {
	if t := laneType(c.T); t != c.T {
		return b.number(t, c.Int())
	}
	return b.Constant(c)
}

func (b *builder) expr(e ir.Expr) *node {
	switch e := e.(type) {
	case *ir.Const:
		return b.laneConstant(e)
	case *ir.Var:
		if e.Once {
			return b.once[e.ID]
		}
		return b.vars[e.ID]
	case *ir.Index:
		if e.Axis == b.k.Desc.Rank-1 {
			return b.ramp(ir.I64, b.i64(0), b.i64(1))
		}
		i := b.leaf(ir.I64, perRow-level(b.k.Desc.Rank-2-e.Axis), opOuterIndex.with(int64(e.Axis)))
		if e.Axis == 0 { // in three dimensions it is planes that are furthest apart in the cache
			return b.with(ir.Add, i, int64(b.row))
		}
		return i
	case *ir.Param:
		n := b.leaf(laneType(e.T), perSpan, opParam.of(e.T).with(int64(e.Offset)))
		n.bounds = rangeOf(e.T)
		return n
	case *ir.Len:
		return b.leaf(ir.I64, perSpan, opLen.with(int64(e.Array.ID), int64(e.Axis)))
	case *ir.Elem:
		if part := b.loadComplex(e); part != nil {
			return part
		}
		return b.load(b.element(e))
	case *ir.LocalElem:
		return b.loadLocal(e)
	case *ir.TableElem:
		return b.lookUp(e)
	case *ir.Call:
		n := b.Apply(e.Op, laneType(e.T), mapped(e.Args, b.expr)...)
		if n.t != e.T && e.Op == ir.Convert && e.Args[0].Type().IsFloat() {
			low, high := limits(e.T)
			return b.with(ir.Max, b.with(ir.Min, n, high.Int()), low.Int())
		}
		return b.wrap(e.T, n)
	}
	panic(fmt.Sprintf("cgen: unknown expression %T", e))
}
