package cgen

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// level says how often a value changes, and so where it is computed.
type level uint8

const (
	perSpan level = iota
	perVolume
	perPlane
	perRow
	perSegment // a segment is a part of a row; see piecewise.go
	perVector
)

// node is a value or a statement of the vector loop.
type node struct {
	id int
	t  ir.Type // Bool or a type of 32 or 64 bits; Invalid for a statement

	instr
	args []*node

	// op and operands give the meaning of a pure value, whichever instr computes it.
	op       ir.Op
	operands []*node
	constant *ir.Const

	// A varying value is a vector or a mask, and any other is a scalar. A
	// linear one also equals offset + stride*i, for the lane's loop index i.
	varying        bool
	offset, stride *node
	bounds         interval // of an integer's values

	level  level
	parent *node // the region that holds it, at level perVector
	pinned bool  // computed where it stands, never inside a later expression

	from location // of a load or store, if it is that regular

	region bool    // a statement with a body
	open   bool    // the region is still being built
	body   []*node // of a region
	needs  []*node // statements that are live if this node is
	remark string  // why it works lane by lane, if it does
	uses   int
	live   bool

	emulated bool // as the function of that name says
}

func (n *node) Type() ir.Type  { return n.t }
func (n *node) linear() bool   { return n.offset != nil }
func (n *node) uniform() bool  { return !n.varying }
func (n *node) affine() bool   { return !n.varying || n.linear() }
func (n *node) isScalar() bool { return !n.varying && n.t != ir.Invalid }
func (n *node) hoisted() bool  { return n.level < perVector }

func isVarying(n *node) bool { return n.varying }

const divideCost = 16

// cost is the rough time that a vector operation takes, where an addition takes 1.
func (n *node) cost() int {
	switch {
	case n.isScalar(), n.traits&free != 0:
		return 0
	case n.t.IsFloat() && (n.op == ir.Div || n.op == ir.Sqrt):
		return divideCost
	case n.from.spacing > 1:
		return 2 * int(n.from.spacing)
	}
	return 1
}

// integer returns the value of an integer or Bool constant.
func (n *node) integer() (int64, bool) {
	if n.constant == nil || n.t.IsFloat() {
		return 0, false
	}
	return n.constant.Int(), true
}

func (n *node) equals(v int64) bool {
	c, ok := n.integer()
	return ok && c == v
}

// graph holds the nodes of one C function. Equal values are one node.
type graph struct {
	count   int
	known   map[nodeKey]*node
	outer   [perVector][]*node // the hoisted values of each level
	current *node              // the region that receives new nodes
	effects []*node            // statements that are live for their own sake
}

// place adds n to the current region, or to its level if that is further out.
func (g *graph) place(n *node) *node {
	g.count++
	n.id = g.count
	if n.bounds == (interval{}) && n.constant == nil {
		n.bounds = rangeOf(n.t)
	}
	if n.hoisted() {
		g.outer[n.level] = append(g.outer[n.level], n)
	} else {
		n.parent = g.current
		n.parent.body = append(n.parent.body, n)
	}
	return n
}

// nodeKey is equal for nodes that have the same value.
type nodeKey struct {
	instr
	t       ir.Type
	varying bool
	epoch   int
	args    [maxArgs]*node
}

func (n *node) key(epoch int) nodeKey {
	key := nodeKey{instr: n.instr, t: n.t, varying: n.varying, epoch: epoch}
	copy(key.args[:], n.args)
	return key
}

// find returns a node equal to n that is in scope, or nil. Loads are equal only
// within one epoch, which a store ends.
func (g *graph) find(n *node, epoch int) *node {
	if old := g.known[n.key(epoch)]; old != nil && (old.hoisted() || old.parent.open) {
		return old
	}
	return nil
}

// intern returns the one node that equals n.
func (g *graph) intern(n *node, epoch int) *node {
	if old := g.find(n, epoch); old != nil {
		return old
	}
	for _, a := range n.args {
		n.level = max(n.level, a.level)
	}
	if n.varying {
		n.level = perVector
	}
	g.known[n.key(epoch)] = n
	return g.place(n)
}

func (g *graph) Constant(c *ir.Const) *node {
	n := &node{t: c.T, instr: opConstant.with(int64(c.Bits)), constant: c}
	if !c.T.IsFloat() {
		v := float64(c.Int())
		if c.T == ir.U64 {
			v = float64(c.Bits)
		}
		n.bounds = interval{v, v}.within(c.T)
	}
	return g.intern(n, 0)
}

func (g *graph) number(t ir.Type, v int64) *node { return g.Constant(ir.Int(t, v)) }
func (g *graph) i64(v int64) *node               { return g.number(ir.I64, v) }
func (g *graph) truth(b bool) *node              { return g.Constant(ir.Truth(b)) }

// leaf returns a scalar that the C round the loop provides.
func (g *graph) leaf(t ir.Type, at level, in instr) *node {
	return g.intern(&node{t: t, level: at, instr: in}, 0)
}

// scalar and vector return pure values.
func (g *graph) scalar(t ir.Type, in instr, args ...*node) *node {
	return g.intern(&node{t: t, instr: in, args: args}, 0)
}

func (g *graph) vector(t ir.Type, in instr, args ...*node) *node {
	return g.intern(&node{t: t, instr: in, args: args, varying: true}, 0)
}

// pin returns a new value that is computed at this very place.
func (g *graph) pin(t ir.Type, varying bool, in instr, args ...*node) *node {
	return g.place(&node{t: t, instr: in, args: args, varying: varying, level: perVector, pinned: true})
}

// statement adds a statement, which is dropped unless something needs it.
func (g *graph) statement(in instr, args ...*node) *node {
	return g.pin(ir.Invalid, false, in, args...)
}

// effect adds a statement that always stays.
func (g *graph) effect(in instr, args ...*node) *node {
	n := g.statement(in, args...)
	g.effects = append(g.effects, n)
	return n
}

// inRegion runs build with a new region current. in is the region's head.
func (g *graph) inRegion(build func(), in instr, args ...*node) *node {
	r := g.statement(in, args...)
	r.region, r.open = true, true
	g.current = r
	build()
	g.current, r.open = r.parent, false
	return r
}

// declare adds a variable just before region r, in the region that holds r.
func (g *graph) declare(r *node, varying bool, initial *node) *node {
	inner, in := g.current, opCopy
	if varying {
		in = opCopyVector
	}
	g.current = r.parent
	v := g.pin(initial.t, varying, in, initial)
	g.current = inner
	body := r.parent.body
	r.parent.body = slices.Insert(body[:len(body)-1], slices.Index(body, r), v)
	return v
}

func (g *graph) assign(v, value *node) {
	in := opAssign
	if v.varying {
		in = opAssignVector
	}
	v.needs = append(v.needs, g.statement(in, v, value))
}

func (g *graph) zero(t ir.Type) *node { return g.Constant(&ir.Const{T: t}) }

// mark makes n live, with all that it needs.
func (n *node) mark() {
	if n == nil || n.live {
		return
	}
	n.live = true
	n.parent.mark()
	for _, a := range n.args {
		a.uses++
		a.mark()
	}
	for _, s := range n.needs {
		s.mark()
	}
}

// nesting returns how deep the live regions in n go.
func (n *node) nesting() (depth int) {
	for _, m := range n.body {
		if m.live && m.region {
			depth = max(depth, 1+m.nesting())
		}
	}
	return depth
}

// eachLive calls f for the live nodes in region r, at any depth.
func (n *node) eachLive(f func(*node)) {
	for _, m := range n.body {
		if m.live {
			f(m)
			m.eachLive(f)
		}
	}
}
