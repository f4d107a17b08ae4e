package cgen

import (
	"fmt"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// address is base + index*scale, in bytes, at which a t is stored.
type address struct {
	t     ir.Type
	base  *node // uniform or linear
	index *node // neither, or nil
	scale int64
	outer int64  // the size of a struct that holds the value, or 0
	what  string // for Explain
}

// plus adds count*step units to a.
func (b *builder) plus(a address, count, step *node) address {
	switch {
	case count.flat():
		a.base = b.add(a.base, b.mul(count, b.with(ir.Mul, step, a.scale)))
	case a.index == nil:
		a.index = b.mul(count, step)
	default:
		a.index = b.add(a.index, b.mul(count, step))
	}
	return a
}

// rescaled returns a with its index in units of scale, a divisor of its own.
func (b *builder) rescaled(a address, scale int64) address {
	if a.index != nil {
		a.index = b.with(ir.Mul, a.index, a.scale/scale)
	}
	a.scale = scale
	return a
}

func (b *builder) whole(a address) *node {
	if a.index == nil {
		return a.base
	}
	return b.add(a.base, b.with(ir.Mul, a.index, a.scale))
}

func (b *builder) origin(a *ir.Array) *node {
	return b.leaf(ir.I64, perSpan, "TK_ORIGIN(%d, %d)", a.ID, elemBytes(a))
}

func (b *builder) element(e *ir.Elem) address {
	id, size := e.Array.ID, elemBytes(e.Array)
	a := address{t: e.T, scale: int64(size), what: "an array"}
	if e.Array.Type == ir.Invalid && e.Dyn == nil {
		a.outer = int64(size)
	}
	if id < len(b.k.Desc.Arrays) {
		a.what = b.k.Desc.Arrays[id].Name
	}
	a.base = b.with(ir.Add, b.origin(e.Array), int64(e.Offset))
	for axis, i := range e.Index {
		step := b.i64(1)
		if axis < len(e.Index)-1 {
			step = b.leaf(ir.I64, perSpan, "frame->views[%d].stride[%d]", id, axis)
		}
		a = b.plus(a, b.expr(i), step)
	}
	if e.Dyn != nil {
		a = b.plus(b.rescaled(a, 1), b.expr(e.Dyn), b.i64(1))
	}
	return a
}

// storedType is the type of a t in memory, and loadedType what it is read into.
func storedType(t ir.Type) ir.Type {
	if t == ir.Bool {
		return ir.U8
	}
	return t
}

func loadedType(t ir.Type) ir.Type { return laneType(storedType(t)) }

func (b *builder) decode(t ir.Type, n *node) *node {
	if t == ir.Bool {
		return b.compare(ir.Ne, n, b.zero(n.t))
	}
	return n
}

func (b *builder) encode(n *node) *node {
	if n.t == ir.Bool {
		return b.choose(n, b.number(ir.I32, 1), b.zero(ir.I32))
	}
	return n
}

// access returns the call of a memory macro, whose last argument is the mask.
func access(macro string, t ir.Type, params string, mask int) string {
	return fmt.Sprintf("TK_%s(%s, %s, %s, @%d)", macro, suffix(loadedType(t)), suffix(storedType(t)), params, mask)
}

// fetch returns a vector load. One that was made under a wider mask will do.
func (b *builder) fetch(macro string, t ir.Type, params string, args ...*node) *node {
	var n *node
	for _, mask := range b.masks {
		n = &node{
			t: loadedType(t), code: access(macro, t, params, len(args)), args: append(slices.Clone(args), mask),
			varying: true, named: true, span: rangeOf(storedType(t)),
		}
		if old := b.find(n, b.epoch); old != nil {
			return old
		}
	}
	return b.intern(n, b.epoch)
}

func deref(t ir.Type) string { return "*(const " + ctype(storedType(t)) + " *)$0" }

// maxSpacing is the greatest stride, in elements, that is read as whole vectors.
const maxSpacing = 8

// locate describes a linear address, unless its stride is large or unknown.
func locate(at *node, t ir.Type) location {
	size := int64(t.Size())
	stride, ok := gentle(at, maxSpacing*size)
	pointer, bytes := term(at.offset)
	if !ok || stride < 0 || bytes%size != 0 {
		return location{}
	}
	return location{pointer: pointer, shift: bytes / size, spacing: stride / size, size: size}
}

// spaced gives the macro arguments for every k-th element: where the group of k
// starts, so that the fields of a struct share it, k, and the place in the group.
func (b *builder) spaced(at *node, from location) (params string, first *node) {
	return fmt.Sprintf("$0, %d, %d", from.spacing, from.phase()), b.with(ir.Add, at.args[0], -from.phase()*from.size)
}

func truth(b bool) uint64 { return ir.Truth(b).Bits }

// early reports whether every point is here, and has stored nothing yet.
func (b *builder) early() bool { return b.epoch == 0 && b.current.home == nil && len(b.masks) == 1 }

// loadFlat reads at a uniform or linear address.
func (b *builder) loadFlat(a address, at *node) (n *node) {
	if at.uniform() {
		read := func() *node {
			return b.intern(&node{
				t: loadedType(a.t), code: deref(a.t), args: []*node{at}, level: perVector, named: true, span: rangeOf(storedType(a.t)),
			}, b.epoch)
		}
		if b.occupied {
			if n = read(); at.hoisted() && b.early() {
				n.from = location{pointer: at, early: true}
			}
			return n
		}
		var later func() *node
		b.ifAny(func() { later = b.export(read()) })
		return later()
	}
	switch from := locate(at, a.t); {
	case from.spacing == 1:
		b.anchors = append(b.anchors, anchor{at, from.size, false})
		if from.early = from.pointer.hoisted() && b.early(); from.early && b.full {
			defer func(masks []*node) { b.masks = masks }(b.masks)
			b.masks = []*node{b.truth(true)} // of either colour
		}
		if n = b.fetch("LOAD", a.t, "$0", at.args[0]); !n.from.early {
			n.from = from
		}
		return n
	case from.spacing > 1:
		params, first := b.spaced(at, from)
		n = b.fetch("LOAD_SPACED", a.t, fmt.Sprintf("%s, %d", params, truth(a.outer == from.size*from.spacing)), first)
		from.early = n.from.early || from.pointer.hoisted() && b.early() && b.late == nil
		n.from = from
		return n
	}
	n = b.fetch("LOAD_STRIDED", a.t, "$0, $1", at.args...)
	n.remark = a.what + " is read lane by lane, as neighbouring points are far apart in it"
	return n
}

func (b *builder) load(a address) *node {
	at := b.whole(a)
	flat, holds := b.flatten(at)
	if flat != nil {
		return b.decode(a.t, b.either(a, holds, func() *node { return b.loadFlat(a, flat) }))
	}
	if x, c := quotient(a.index); x != nil && a.base.uniform() && a.scale == int64(a.t.Size()) {
		_, shift := term(a.index)
		first, base := x.args[0], b.with(ir.Add, a.base, shift*a.scale)
		return b.decode(a.t, b.either(a, b.compare(ir.Lt, b.convert(ir.U64, first), b.number(ir.U64, 1<<62)), func() *node {
			return b.fetch("LOAD_REPEATED", a.t, fmt.Sprintf("$0, $1, %d", c), base, first)
		}))
	}
	n := b.gather(a)
	n.remark = a.what + " is gathered, as its subscript is not linear in the last index"
	return b.decode(a.t, n)
}

// quotient matches x/c plus a constant, where x rises by one from lane to lane.
func quotient(n *node) (x *node, c int64) {
	if n, _ = term(n); n.op != ir.Div && n.op != ir.Shr || !n.operands[0].linear() || !n.operands[0].stride.is(1) {
		return nil, 0
	}
	c, _ = n.operands[1].integer()
	if n.op == ir.Shr {
		c = 1 << c
	}
	if c < 2 || c > maxRampStride {
		return nil, 0
	}
	return n.operands[0], c
}

// either loads by fast where holds does, and otherwise lane by lane.
func (b *builder) either(a address, holds *node, fast func() *node) *node {
	if holds.is(1) {
		return fast()
	}
	var v *node
	b.inRegion(func() {
		v = b.declare(b.current, true, b.zero(loadedType(a.t)))
		b.assign(v, fast())
	}, "if (!TK_RARELY(!$0))", holds)
	b.inRegion(func() {
		lanes := b.pinned(v.t, true, "@0", b.zero(v.t))
		b.eachLane(b.whole(a), func(at *node) {
			lanes.needs = append(lanes.needs, b.statement("$1[lane] = "+deref(a.t), at, lanes))
		})
		b.assign(v, lanes)
	}, "if (TK_RARELY(!$0))", holds)
	v.span = rangeOf(storedType(a.t))
	return v
}

// indexed returns a as a uniform base and a vector of indices, as narrow as may
// be, with the macro arguments that describe them.
func (b *builder) indexed(a address) (params string, base, index *node) {
	if a.index == nil {
		a.index, a.scale = b.zero(ir.I64), 1
	}
	if a.base.linear() {
		a = b.rescaled(a, 1)
		a.index, a.base = b.add(a.index, a.base), b.zero(ir.I64)
	}
	a = b.rescaled(a, min(a.scale&-a.scale, 8))
	if narrowable(a.index, ir.I32) {
		a.index = b.convert(ir.I32, a.index)
	}
	return fmt.Sprintf("$0, %s, @1, %d", suffix(a.index.t), a.scale), a.base, a.index
}

func (b *builder) gather(a address) *node {
	params, base, index := b.indexed(a)
	if a.t.Size() < 4 {
		return b.fetch("GATHER_LANES", a.t, params, base, index)
	}
	return b.fetch("GATHER", a.t, params, base, index)
}

func (b *builder) scatter(a address, v *node) *node {
	params, base, index := b.indexed(a)
	return b.effect(access("SCATTER", a.t, params+", @2", 3), base, index, v, b.mask())
}

func (b *builder) store(e *ir.Elem, value *node) {
	a, v, size := b.element(e), b.encode(value), int64(e.T.Size())
	defer b.newEpoch()
	at, holds := b.flatten(b.whole(a))
	if at == nil || !holds.is(1) || at.uniform() {
		b.scatter(a, v).remark = a.what + " is written lane by lane"
		return
	}
	first := at.args[0]
	put := func(macro, params string) *node {
		return b.effect(access(macro, e.T, params+", @2", 3), first, at.stride, v, b.mask())
	}
	switch from := locate(at, e.T); {
	case from.spacing == 1:
		b.anchors = append(b.anchors, anchor{at, size, true})
		switch {
		case e == b.lateStore && b.loops == 0:
			b.late = e
			put("STORE_LATE", "$0")
		case !b.read[e.Array] && size >= 4 && len(b.masks) == 1:
			b.streams = true
			put("STREAM", "$0")
		default:
			put("STORE", "$0")
		}
	case from.spacing > 1:
		var params string
		params, first = b.spaced(at, from)
		put("STORE_SPACED", params).from = from
	default:
		put("STORE_STRIDED", "$0, $1").remark = a.what + " is written lane by lane, as neighbouring points are far apart in it"
	}
}

func (b *builder) accumulate(e *ir.Elem, v *node) {
	a := b.element(e)
	params, base, index := b.indexed(a)
	args := []*node{base, index, v, b.mask()}
	code := fmt.Sprintf("TK_ACCUMULATE(%s, %s, @2, @3, %s)", suffix(v.t), params, accumulate(v.t, "bin", "("+ctype(v.t)+")term"))
	if v.t.IsFloat() {
		code, args = fmt.Sprintf("TK_ACCUMULATE_%s($4, %s, @2, @3)", suffix(v.t), params), append(args, b.origin(e.Array))
	}
	b.effect(code, args...).remark = a.what + " is added to lane by lane"
}

// A Local is an array of vectors, one lane for each point.
func (b *builder) localLanes(e *ir.LocalElem, i *node) address {
	t := loadedType(e.Type())
	row := b.mul(b.convert(ir.I32, i), b.leaf(ir.I32, perSpan, "TK_N"))
	index := b.convert(ir.I64, b.add(row, b.vector(ir.I32, "TK_RAMP(i32, 0, 1)")))
	return address{t: t, base: b.leaf(ir.I64, perSpan, "(tk_i64)local_%d", e.Local.ID), index: index, scale: int64(t.Size())}
}

// safeIndex keeps i below n even when no point uses it.
func (b *builder) safeIndex(i *node, n int) *node {
	if i.span.inside(interval{0, float64(n - 1)}) {
		return i
	}
	return b.convert(ir.I64, b.with(ir.Min, b.convert(ir.U32, i), int64(max(n-1, 0))))
}

const localRemark = "a local array is indexed lane by lane, as its subscript differs between points"

func (b *builder) loadLocal(e *ir.LocalElem) (n *node) {
	if i := b.expr(e.Index); i.uniform() {
		n = b.pinned(loadedType(e.Type()), true, fmt.Sprintf("local_%d[$0]", e.Local.ID), b.safeIndex(i, e.Local.Len))
	} else {
		a := b.localLanes(e, i)
		params, base, index := b.indexed(a)
		n = b.pinned(a.t, true, access("GATHER_LANES", a.t, params, 2), base, index, b.mask())
		n.remark = localRemark
	}
	return b.decode(e.Type(), n)
}

func (b *builder) storeLocal(e *ir.LocalElem, value *node) {
	i, v := b.expr(e.Index), b.encode(value)
	if i.varying {
		b.scatter(b.localLanes(e, i), v).remark = localRemark
		return
	}
	cell := fmt.Sprintf("local_%d[$0]", e.Local.ID)
	if i = b.safeIndex(i, e.Local.Len); len(b.masks) > 1 {
		v = b.choose(b.mask(), v, b.pinned(v.t, true, cell, i))
	}
	b.effect(cell+" = @1", i, v)
}

// lookUp reads a table. That is pure, because the index is kept in range.
func (b *builder) lookUp(e *ir.TableElem) *node {
	t := e.Table
	a := address{t: t.T, scale: int64(t.T.Size()), base: b.leaf(ir.I64, perSpan, "(tk_i64)table_%d", t.ID)}
	if _, ok := t.Elems[0].(*ir.Const); ok {
		a.base = b.leaf(ir.I64, perSpan, "(tk_i64)TK_NAME(table_%d)", t.ID)
	} else if offset, step, ok := paramRun(t); ok && step > 0 {
		a.base, a.scale = b.leaf(ir.I64, perSpan, "(tk_i64)(scalars + %d)", offset), int64(step)
	}
	i := b.safeIndex(b.expr(e.Index), len(t.Elems))
	var n *node
	switch {
	case i.uniform():
		n = b.scalar(loadedType(t.T), deref(t.T), b.whole(b.plus(a, i, b.i64(1))))
	case t.T.Size() >= 4 && a.scale == int64(t.T.Size()) && len(t.Elems) <= maxPermuted:
		index := b.convert(t.T.Unsigned(), i)
		n = b.vector(t.T, fmt.Sprintf("TK_LOOK_UP(%s, $0, %d, @1)", suffix(t.T), len(t.Elems)), a.base, index)
	default:
		a.index = i
		masks := b.masks
		b.masks = []*node{b.truth(true)}
		n = b.gather(a)
		n.remark = "a table is gathered"
		b.masks = masks
	}
	n.span = rangeOf(storedType(t.T))
	return b.decode(t.T, n)
}

// maxPermuted is the longest table that AVX-512 looks up in registers.
const maxPermuted = 64
