package lower

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// endless is the length of the array behind scratch, and behind a package's slice that is passed in.
const endless = 1 << 40

// make lowers a call of make. All the scratch with one type of element lies in one array, so
// that exchanging two such slices only exchanges integers.
func (l *lowerer) make(e *ast.CallExpr) slice {
	t, isSlice := l.typeOf(e).Underlying().(*types.Slice)
	if !isSlice {
		l.checkType(l.typeOf(e))
	}
	if _, nested := t.Elem().Underlying().(*types.Slice); nested {
		l.fail(e.Pos(), "a kernel cannot make a slice of slices; make one flat slice, and take row y as s[y*n:][:n]")
	}
	l.checkType(t.Elem())
	n := l.subscript(e.Args[1])
	capacity := n
	if len(e.Args) > 2 {
		capacity = l.subscript(e.Args[2])
	}
	l.pos = e.Pos()
	if l.table != nil {
		return l.makeInTable(e, t.Elem(), n)
	}
	l.assert(binary(ir.And, binary(ir.Ge, capacity, integer(0)), below(ir.Le, n, capacity)), e.Pos(), "length out of range in "+text(e))
	// The runtime checks the size only of scratch that is read, but a loop to clear it remains in any case.
	l.assert(binary(ir.Le, capacity, integer(abi.MaxScratch)), e.Pos(), ir.OwnLimit+"make so much scratch: "+text(e))
	s := slice{backing: l.scratchOf(t.Elem()), len: n, cap: capacity, loops: l.loops}
	if c, ok := n.(*ir.Const); ok && c.Int() < 0 {
		s.len = integer(0) // the assertion has failed
	}
	s.start = l.hold(&ir.Reserve{Part: s.backing.mem.(*object).arena.NewPart(e.Pos()), Len: capacity})
	l.count(l.label(), capacity, func(i ir.Expr) { l.zero(l.inRange(s, i, e).(place)) })
	return s
}

func (l *lowerer) makeInTable(e *ast.CallExpr, elem types.Type, n ir.Expr) slice {
	c, ok := n.(*ir.Const)
	if !ok || c.Int() < 0 || len(e.Args) > 2 {
		l.refuseGrowingTable(e)
	}
	return sliceOf(l.zero(l.temporary("", types.NewArray(elem, c.Int()))))
}

func (l *lowerer) refuseGrowingTable(e *ast.CallExpr) {
	l.fail(e.Pos(), "a table's initialiser can only make a slice of constant length, as in t := make([]T, 64), and then set its elements; or pass the table as a slice parameter")
}

// scratchOf returns the array that holds the scratch with one type of element.
func (l *lowerer) scratchOf(elem types.Type) place {
	t := types.NewArray(elem, endless)
	at := slices.IndexFunc(l.scratch, func(p place) bool { return types.Identical(p.typ, t) })
	if at < 0 {
		at, l.scratch = len(l.scratch), append(l.scratch, place{typ: t, mem: &object{typ: t, locals: map[int]*ir.Local{}, arena: new(ir.Arena)}})
	}
	return l.scratch[at]
}

// isLocal reports whether s lies in the point's own memory, where its capacity is Go's.
func (s slice) isLocal() bool {
	_, ok := s.backing.mem.(*object)
	return ok
}

func (s slice) isScratch() bool { return s.isLocal() && s.backing.mem.(*object).arena != nil }

// elements evaluates an argument of the built-in function that e calls, which must not hold slices.
func (l *lowerer) elements(arg value, e *ast.CallExpr) slice {
	s := l.indexable(arg)
	if s.array != nil && len(s.prefix)+1 < s.array.Rank {
		l.fail(e.Pos(), "%s would change which rows a slice holds, and a kernel cannot; call it on each row", text(e.Fun))
	}
	return s
}

func (l *lowerer) clear(e *ast.CallExpr) {
	s := l.elements(l.eval(e.Args[0]), e)
	l.pos = e.Pos()
	l.count(l.label(), s.len, func(i ir.Expr) { l.zero(l.inRange(s, i, e).(place)) })
}

// copy lowers a call of copy, and returns its result.
func (l *lowerer) copy(e *ast.CallExpr) ir.Expr {
	args := l.evalAll(e.Args)
	to, from := l.elements(args[0], e), l.elements(args[1], e)
	l.pos = e.Pos()
	n := l.hold(binary(ir.Min, to.len, from.len))
	l.move(to, from, n, e)
	return n
}

// move copies n elements. If the slices may overlap, it starts at the end that is safe.
func (l *lowerer) move(to, from slice, n ir.Expr, e ast.Expr) {
	one := func(i ir.Expr) { l.store(l.inRange(to, i, e).(place), l.inRange(from, i, e)) }
	upward := func() { l.count(l.label(), n, one) }
	downward := func() {
		exit, i := l.label(), l.define("i", binary(ir.Sub, n, integer(1)))
		l.loop(exit, func() {
			l.breakUnless(binary(ir.Ge, i, integer(0)), exit)
			one(i)
			l.emit(&ir.Assign{Var: i, Value: binary(ir.Sub, i, integer(1))})
		})
	}
	toArray, fromArray := to.memory(), from.memory()
	switch {
	case toArray != nil && fromArray != nil:
		// Two parameters may be one array, in which their subscripts then compare as addresses do.
		if pair := [2]int{toArray.ID, fromArray.ID}; toArray != fromArray && !slices.Contains(l.k.Desc.Copies, pair) {
			l.k.Desc.Copies = append(l.k.Desc.Copies, pair)
		}
	case !to.isLocal() || to.backing.mem != from.backing.mem:
		upward()
		return
	}
	l.choose(binary(ir.Le, to.start, from.start), upward, downward)
}

// memory returns the slice parameter that holds s, or nil.
func (s slice) memory() *ir.Array {
	if e, ok := s.backing.mem.(*element); ok {
		return e.array
	}
	return s.array
}

// append lowers a call of append, which cannot move a slice and so faults if that is full.
func (l *lowerer) append(e *ast.CallExpr) slice {
	if l.table != nil {
		l.refuseGrowingTable(e)
	}
	args := l.evalAll(e.Args)
	s, more := l.indexable(args[0]), args[1:]
	if c, ok := s.cap.(*ir.Const); !s.isLocal() || ok && c.Bits == 0 {
		l.fail(e.Pos(), "a kernel can append only to a slice of its own, within its capacity; start with make([]T, 0, most). "+
			"To collect values from many points, set a flag for each in a []bool, and pass that to kernels.Filter")
	}
	l.pos = e.Pos()
	var from slice
	if e.Ellipsis.IsValid() {
		from = l.elements(more[0], e)
	} else {
		from = l.gather(s.backing.typ.Underlying().(*types.Array).Elem(), more)
	}
	end := s
	end.start, s.len = l.hold(binary(ir.Add, s.start, s.len)), l.hold(binary(ir.Add, s.len, from.len))
	l.assert(binary(ir.Le, s.len, s.cap), e.Pos(), ir.OwnLimit+"grow a slice, and this one is full: "+text(e))
	l.move(end, from, from.len, e)
	return s
}

// capacity lowers a call of cap.
func (l *lowerer) capacity(e *ast.CallExpr) ir.Expr {
	s := l.indexable(l.eval(e.Args[0]))
	if !s.isLocal() {
		l.fail(e.Pos(), "only a slice that the kernel made has a capacity; use len")
	}
	return s.cap
}

// sliceVariable is a variable that is given more than one slice. They must all lie in the same
// memory, so that it only has to hold integers.
type sliceVariable struct {
	name  string
	first *slice    // nil until it is given one
	ints  []*ir.Var // as slice.ints lists them
	loops int       // round its declaration
}

// ints returns all that tells s from other slices of its memory.
func (s *slice) ints() []*ir.Expr {
	list := []*ir.Expr{&s.start, &s.len, &s.cap}
	s.prefix, s.backing.subs = slices.Clone(s.prefix), slices.Clone(s.backing.subs)
	for i := range s.prefix {
		list = append(list, &s.prefix[i])
	}
	for i := range s.backing.subs {
		list = append(list, &s.backing.subs[i].index)
	}
	return list
}

// sameMemory reports whether two slices differ only in their ints.
func (s *slice) sameMemory(other *slice) bool {
	a, b := s.backing, other.backing
	return s.array == other.array && len(s.prefix) == len(other.prefix) && a.mem == b.mem && a.base == b.base && len(a.subs) == len(b.subs)
}

// newSliceVariable declares one. first is nil for a variable that starts as nil.
func (l *lowerer) newSliceVariable(name string, first *slice) *sliceVariable {
	v := &sliceVariable{name: name, first: first, loops: l.loops}
	if first == nil {
		for range len(new(slice).ints()) + abi.MaxRank - 1 {
			v.ints = append(v.ints, l.define(name, integer(0)))
		}
		return v
	}
	for _, n := range first.ints() {
		v.ints = append(v.ints, l.define(name, *n))
	}
	return v
}

// current returns the slice that v holds now.
func (l *lowerer) current(v *sliceVariable) slice {
	if v.first == nil {
		l.fail(l.pos, "%s is nil here, and a kernel cannot use a nil slice or grow one; start with make([]T, 0, most)", v.name)
	}
	s := *v.first
	for i, n := range s.ints() {
		*n = l.hold(v.ints[i])
	}
	s.loops = v.loops
	return s
}

func (l *lowerer) setSlice(v *sliceVariable, s slice) {
	if v.first == nil && (s.array != nil || s.isScratch()) {
		v.first = &s
	}
	switch {
	case v.first == nil || !v.first.sameMemory(&s):
		l.fail(l.pos, "cannot assign to %s: in a kernel a slice variable stays within one parameter, one local array, or what make returns; "+
			"make the slices that take turns, or choose an index", v.name)
	case s.isScratch() && s.loops > v.loops:
		l.fail(l.pos, "%s would keep scratch from one trip of a loop to the next, which uses that memory again; make both slices before the loop, and exchange them", v.name)
	}
	given := s
	for i, n := range given.ints() {
		l.emit(&ir.Assign{Var: v.ints[i], Value: *n})
	}
}
