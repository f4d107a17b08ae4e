package cgen

import (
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
	case count.affine():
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

func (b *builder) byteAddress(a address) *node {
	if a.index == nil {
		return a.base
	}
	return b.add(a.base, b.with(ir.Mul, a.index, a.scale))
}

func (b *builder) origin(a *ir.Array) *node {
	return b.leaf(ir.I64, perSpan, opOrigin.with(int64(a.ID), int64(elemBytes(a))))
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
			step = b.leaf(ir.I64, perSpan, opStride.with(int64(id), int64(axis)))
		}
		a = b.plus(a, b.expr(i), step)
	}
	if e.Dyn != nil {
		a = b.plus(b.rescaled(a, 1), b.expr(e.Dyn), b.i64(1))
	}
	if b.fetches[e] {
		b.fetch(a)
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

// maskedLoad returns a vector load. One that was made under a wider mask will do.
func (b *builder) maskedLoad(in instr, t ir.Type, args ...*node) *node {
	var n *node
	for _, mask := range b.masks {
		n = &node{
			t: loadedType(t), instr: in.of(storedType(t)), args: append(slices.Clone(args), mask),
			varying: true, pinned: true, bounds: rangeOf(storedType(t)),
		}
		if old := b.find(n, b.epoch); old != nil {
			return old
		}
	}
	return b.intern(n, b.epoch)
}

// maxSpacing is the greatest stride, in elements, that is read as whole vectors.
const maxSpacing = 8

// locate describes a linear address, unless its stride is large or unknown.
func locate(at *node, t ir.Type) location {
	size := int64(t.Size())
	stride, ok := smallStride(at, maxSpacing*size)
	pointer, bytes := splitConstant(at.offset)
	if !ok || stride < 0 || stride%size != 0 || bytes%size != 0 {
		return location{}
	}
	return location{pointer: pointer, shift: bytes / size, spacing: stride / size, size: size}
}

// backward reports whether each lane's element is the one before that of the lane before.
func backward(at *node, t ir.Type) bool {
	stride, ok := smallStride(at, int64(t.Size()))
	return ok && stride == -int64(t.Size())
}

// groupStart returns, for an access to every k-th element, where the group of k
// starts. The fields of a struct share it.
func (b *builder) groupStart(at *node, from location) *node {
	return b.with(ir.Add, at.args[0], -from.phase()*from.size)
}

func bit(b bool) int64 { return ir.Truth(b).Int() }

// unconditional reports whether every point is here, and has stored nothing yet.
func (b *builder) unconditional() bool {
	return b.epoch == 0 && b.current.parent == nil && len(b.masks) == 1
}

// everyPointMayRead notes a contiguous load, and reports whether it needs no branch's mask: if
// it is in no branch, or lies between two loads from its row that are in none.
func (b *builder) everyPointMayRead(from location) bool {
	at := interval{float64(from.shift * from.size), float64((from.shift + 1) * from.size)}
	read, seen := b.rowsRead[from.pointer]
	if b.current.parent != nil || len(b.masks) > 1 {
		return seen && at.inside(read)
	}
	if seen {
		at = interval{min(at.lo, read.lo), max(at.hi, read.hi)}
	}
	b.rowsRead[from.pointer] = at
	return true
}

// The remarks on an array that is accessed at a large stride.
const (
	readApart    = " is read lane by lane, as neighbouring points are far apart in it"
	writtenApart = " is written lane by lane, as neighbouring points are far apart in it"
)

// loadAffine reads at a uniform or linear address.
func (b *builder) loadAffine(a address, at *node) (n *node) {
	if at.uniform() {
		read := func() *node {
			return b.intern(&node{
				t: loadedType(a.t), instr: opDeref.of(storedType(a.t)), args: []*node{at}, level: perVector, pinned: true, bounds: rangeOf(storedType(a.t)),
			}, b.epoch)
		}
		if b.anyActive {
			if n = read(); at.hoisted() && b.unconditional() {
				n.from = location{pointer: at, unconditional: true}
			}
			return n
		}
		b.ifAny(func() { n = b.export(read()) })
		return n
	}
	switch from := locate(at, a.t); {
	case from.spacing == 1:
		b.contiguous = append(b.contiguous, contiguousAccess{at, from.size, false})
		b.fetchList(at)
		b.fetchTerms(at)
		defer func(masks []*node) { b.masks = masks }(b.masks)
		if b.everyPointMayRead(from) {
			b.masks = b.masks[:1]
		}
		if from.unconditional = from.pointer.hoisted() && b.unconditional(); from.unconditional && b.allLanes {
			b.masks = []*node{b.truth(true)} // of either colour
		}
		if n = b.maskedLoad(opLoad, a.t, at.args[0]); !n.from.unconditional {
			n.from = from
		}
		return n
	case from.spacing > 1:
		wholeStruct := a.outer == from.size*from.spacing
		n = b.maskedLoad(opLoadSpaced.with(from.spacing, from.phase(), bit(wholeStruct)), a.t, b.groupStart(at, from))
		from.unconditional = n.from.unconditional || (from.pointer.hoisted() && b.unconditional() && b.late == nil)
		n.from = from
		return n
	}
	if backward(at, a.t) {
		return b.maskedLoad(opLoadBackward, a.t, at.args[0])
	}
	n = b.maskedLoad(opLoadStrided, a.t, at.args...)
	n.remark = a.what + readApart
	return n
}

func (b *builder) load(a address) *node {
	at := b.byteAddress(a)
	affine, holds := b.linearise(at)
	if affine != nil {
		return b.decode(a.t, b.loadGuarded(a, holds, func() *node { return b.loadAffine(a, affine) }))
	}
	if x, c := quotient(a.index); x != nil && a.base.uniform() && a.scale == int64(a.t.Size()) {
		_, shift := splitConstant(a.index)
		first, base := x.args[0], b.with(ir.Add, a.base, shift*a.scale)
		return b.decode(a.t, b.loadGuarded(a, b.compare(ir.Lt, b.convert(ir.U64, first), b.number(ir.U64, 1<<62)), func() *node {
			return b.maskedLoad(opLoadRepeated.with(c), a.t, base, first)
		}))
	}
	n := b.gather(a)
	n.remark = a.what + " is gathered, as its subscript is not linear in the last index"
	return b.decode(a.t, n)
}

// quotient matches x/c plus a constant, where x rises by one from lane to lane.
func quotient(n *node) (x *node, c int64) {
	n, _ = splitConstant(n)
	if divides := n.op == ir.Div || n.op == ir.Shr; !divides || !n.operands[0].linear() || !n.operands[0].stride.equals(1) {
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

// loadGuarded loads by fast where holds does, and otherwise lane by lane.
func (b *builder) loadGuarded(a address, holds *node, fast func() *node) *node {
	if holds.equals(1) {
		return fast()
	}
	var v *node
	b.inRegion(func() {
		v = b.declare(b.current, true, b.zero(loadedType(a.t)))
		b.assign(v, fast())
	}, opIfLikely, holds)
	b.inRegion(func() {
		lanes := b.pin(v.t, true, opCopyVector, b.zero(v.t))
		b.eachLane(b.byteAddress(a), func(at *node) {
			lanes.needs = append(lanes.needs, b.statement(opDerefToLane.of(storedType(a.t)), at, lanes))
		})
		b.assign(v, lanes)
	}, opIfRarelyNot, holds)
	v.bounds = rangeOf(storedType(a.t))
	return v
}

// indexed returns a as a uniform base and a vector of indices, as narrow as may be.
func (b *builder) indexed(a address) address {
	if a.index == nil {
		a.index, a.scale = b.zero(ir.I64), 1
	}
	if a.base.linear() {
		a = b.rescaled(a, 1)
		a.index, a.base = b.add(a.index, a.base), b.zero(ir.I64)
	}
	a = b.rescaled(a, min(a.scale&-a.scale, 8)) // a gather scales by 1, 2, 4 or 8
	if narrowable(a.index, ir.I32) {
		a.index = b.convert(ir.I32, a.index)
	}
	return a
}

func (b *builder) gather(a address) *node {
	if a = b.indexed(a); a.t.Size() < 4 {
		return b.maskedLoad(opGatherLanes.with(a.scale), a.t, a.base, a.index)
	}
	return b.maskedLoad(opGather.with(a.scale), a.t, a.base, a.index)
}

func (b *builder) scatter(a address, v *node) *node {
	a = b.indexed(a)
	return b.effect(opScatter.of(storedType(a.t)).with(a.scale), a.base, a.index, v, b.mask())
}

func (b *builder) store(e *ir.Elem, value *node) {
	a, v, size := b.element(e), b.encode(value), int64(e.T.Size())
	defer b.newEpoch()
	at, holds := b.linearise(b.byteAddress(a))
	if at == nil || !holds.equals(1) || at.uniform() {
		b.scatter(a, v).remark = a.what + " is written lane by lane"
		return
	}
	put := func(in instr, where ...*node) *node {
		return b.effect(in.of(storedType(e.T)), append(where, v, b.mask())...)
	}
	switch from := locate(at, e.T); {
	case from.spacing == 1:
		b.contiguous = append(b.contiguous, contiguousAccess{at, size, true})
		switch {
		case e == b.lateStore && b.loops == 0:
			b.late = e
			put(opStoreLate, at.args[0])
		case b.loads[e.Array] == 0 && len(b.masks) == 1:
			b.streams = true
			put(opStream, at.args[0]).from = from
		default:
			put(opStore, at.args[0]).from = from
		}
	case from.spacing > 1:
		put(opStoreSpaced.with(from.spacing, from.phase()), b.groupStart(at, from)).from = from
	case backward(at, e.T):
		put(opStoreBackward, at.args[0])
	default:
		put(opStoreStrided, at.args[0], at.stride).remark = a.what + writtenApart
	}
}

// A Local is an array of vectors, one lane for each point.
func (b *builder) localLanes(e *ir.LocalElem, i *node) address {
	t := loadedType(e.Type())
	row := b.mul(b.convert(ir.I32, i), b.leaf(ir.I32, perSpan, opLanes))
	index := b.convert(ir.I64, b.add(row, b.vector(ir.I32, opIota)))
	return address{t: t, base: b.leaf(ir.I64, perSpan, opLocalBase.with(int64(e.Local.ID))), index: index, scale: int64(t.Size())}
}

// safeIndex keeps i below n even when no point uses it.
func (b *builder) safeIndex(i *node, n int) *node {
	if i.bounds.inside(interval{0, float64(n - 1)}) {
		return i
	}
	return b.convert(ir.I64, b.with(ir.Min, b.convert(ir.U32, i), int64(max(n-1, 0))))
}

// localIndex is safeIndex for a uniform index of a Local. A point that is here has had it checked.
func (b *builder) localIndex(i *node, l *ir.Local) *node {
	switch {
	case l.Arena != nil && b.anyActive:
		return i
	case l.Length == nil:
		return b.safeIndex(i, l.Len)
	}
	last := b.with(ir.Add, b.expr(l.Length), -1)
	return b.convert(ir.I64, b.Apply(ir.Min, ir.U64, b.convert(ir.U64, i), b.convert(ir.U64, last)))
}

const localRemark = "a local array is indexed lane by lane, as its subscript differs between points"

func (b *builder) loadLocal(e *ir.LocalElem) (n *node) {
	if i := b.expr(e.Index); i.uniform() {
		n = b.pin(loadedType(e.Type()), true, opLoadLocal.with(int64(e.Local.ID)), b.localIndex(i, e.Local))
	} else {
		a := b.indexed(b.localLanes(e, i))
		n = b.pin(a.t, true, opGatherLanes.of(a.t).with(a.scale), a.base, a.index, b.mask())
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
	id := int64(e.Local.ID)
	if i = b.localIndex(i, e.Local); len(b.masks) > 1 && (e.Local.Arena == nil || b.mask() != b.masks[0]) {
		v = b.choose(b.mask(), v, b.pin(v.t, true, opLoadLocal.with(id), i))
	}
	b.effect(opStoreLocal.with(id), i, v)
}

// lookUp reads a table. That is pure, because the index is kept in range.
func (b *builder) lookUp(e *ir.TableElem) *node {
	t := e.Table
	a := address{t: t.T, scale: int64(t.T.Size()), base: b.leaf(ir.I64, perSpan, opTableBase.with(int64(t.ID)))}
	if _, ok := t.Elems[0].(*ir.Const); ok {
		a.base = b.leaf(ir.I64, perSpan, opConstBase.with(int64(t.ID)))
	} else if offset, step, ok := paramRun(t); ok && step > 0 {
		a.base, a.scale = b.leaf(ir.I64, perSpan, opParamBase.with(int64(offset))), int64(step)
	}
	i := b.safeIndex(b.expr(e.Index), len(t.Elems))
	var n *node
	switch {
	case i.uniform():
		n = b.scalar(loadedType(t.T), opDeref.of(storedType(t.T)), b.byteAddress(b.plus(a, i, b.i64(1))))
	case t.T.Size() >= 4 && a.scale == int64(t.T.Size()) && len(t.Elems) <= maxPermuted:
		index := b.convert(t.T.Unsigned(), i)
		n = b.vector(t.T, opLookUp.with(int64(len(t.Elems))), a.base, index)
	default:
		a.index = i
		masks := b.masks
		b.masks = []*node{b.truth(true)}
		n = b.gather(a)
		n.remark = "a table is gathered"
		b.masks = masks
	}
	n.bounds = rangeOf(storedType(t.T))
	return b.decode(t.T, n)
}

// maxPermuted is the longest table that AVX-512 looks up in registers.
const maxPermuted = 64
