package opt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

const (
	maxOperands  = 256 // of one chain of an operator
	smallestWord = 4   // bytes

	// A CPU loop reads small elements as whole vectors if those of neighbouring points are at most so many apart.
	maxSpacing = 8
)

// JoinWords returns k, or a copy that reads a word at once where k builds one from adjacent bytes, or
// compares them with others. Such a word need not be aligned, so the copy is only for the CPU.
func JoinWords(k *ir.Kernel) *ir.Kernel {
	j := joiner{k: k, written: map[*ir.Array]bool{}, values: definitions{}, fresh: definitions{}}
	ir.Walk(k.Body, func(s ir.Stmt) {
		if e := storedElem(s); e != nil {
			j.written[e.Array] = true
		}
	})
	if !j.readsSmallElements() || k.Desc.InOrder != nil {
		return k
	}
	out := *k
	if out.Body = j.stmts(k.Body); !j.changed {
		return k
	}
	live := liveness(&out)
	out.Body = ir.Filter(out.Body, func(s ir.Stmt) bool { return written(s) == nil || live[written(s)] })
	return &out
}

// joiner passes through the statements of a kernel in order.
type joiner struct {
	k       *ir.Kernel
	written map[*ir.Array]bool
	changed bool

	// values has what each variable holds now, in terms that never change. That of a variable which
	// is assigned again is a stand-in.
	values   definitions
	standIns int
	// fresh has the definitions that would still give the same value.
	fresh definitions
}

func (j *joiner) isSmall(e ir.Expr) bool {
	elem, isElem := e.(*ir.Elem)
	return e.Type().IsInt() && e.Type().Size() < smallestWord && (!isElem || !j.written[elem.Array])
}

func (j *joiner) readsSmallElements() (found bool) {
	ir.InspectAll(j.k.Body, func(e ir.Expr) {
		_, isElem := e.(*ir.Elem)
		found = found || isElem && j.isSmall(e)
	})
	return found
}

func (j *joiner) stmts(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		switch old := s.(type) {
		case *ir.If:
			s = &ir.If{Cond: j.expr(old.Cond), Then: j.nested(old.Then), Else: j.nested(old.Else)}
		case *ir.Loop:
			j.forget(old.Body)
			s = &ir.Loop{Label: old.Label, Body: j.nested(old.Body)}
		case *ir.Block:
			s = &ir.Block{Label: old.Label, Body: j.nested(old.Body)}
		default:
			s = rewrite([]ir.Stmt{old}, j.expr)[0]
			j.learn(old)
		}
		out = append(out, s)
	}
	return out
}

func (j *joiner) nested(list []ir.Stmt) []ir.Stmt {
	defer j.forget(list)
	return j.stmts(list)
}

// forget drops what some statements may change.
func (j *joiner) forget(list []ir.Stmt) {
	clear(j.fresh)
	ir.Walk(list, func(s ir.Stmt) {
		if a, ok := s.(*ir.Assign); ok && !a.Var.Once {
			j.standIns++
			j.values[a.Var] = &ir.Var{ID: len(j.k.Vars) + j.standIns, T: a.Var.T}
		}
	})
}

func (j *joiner) learn(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Store:
		clear(j.fresh)
	case *ir.Assign:
		if !s.Var.Once {
			j.forget([]ir.Stmt{s})
			return
		}
		j.fresh[s.Var] = s.Value
		if value, ok := j.steady(s.Value); ok {
			j.values[s.Var] = value
		}
	}
}

// steady returns the value of e in terms that never change, unless it reads memory.
func (j *joiner) steady(e ir.Expr) (ir.Expr, bool) {
	return j.values.inline(e, func(e ir.Expr) bool {
		_, table := e.(*ir.TableElem)
		return !table && !ir.Loads(e)
	})
}

// resolve sees through variables.
func (j *joiner) resolve(e ir.Expr) ir.Expr {
	for v, ok := e.(*ir.Var); ok && j.fresh[v] != nil; v, ok = e.(*ir.Var) {
		e = j.fresh[v]
	}
	return e
}

// operands returns those of e if it applies op, and otherwise nil.
func (j *joiner) operands(e ir.Expr, op ir.Op) []ir.Expr {
	if c, ok := j.resolve(e).(*ir.Call); ok && c.Op == op {
		return c.Args
	}
	return nil
}

// chain returns the operands of nested calls of c's operator, from left to right.
func (j *joiner) chain(c *ir.Call) []ir.Expr {
	list := slices.Clone(c.Args)
	for i := 0; i < len(list) && len(list) < maxOperands; {
		if args := j.operands(list[i], c.Op); args != nil {
			list = slices.Replace(list, i, i+1, args...)
		} else {
			i++
		}
	}
	return list
}

func (j *joiner) expr(e ir.Expr) ir.Expr {
	var joined ir.Expr
	switch c, ok := e.(*ir.Call); {
	case ok && c.T == ir.Bool && c.Op == ir.And:
		joined = j.comparedWords(j.chain(c))
	case ok && c.T.IsInt() && (c.Op == ir.Or || c.Op == ir.Add || c.Op == ir.Xor):
		joined = j.builtWord(c.T, j.chain(c))
	}
	if joined == nil {
		return ir.Rebuild(e, j.expr)
	}
	j.changed = true
	return joined
}

// builtWord returns the sum of some terms, if they are the parts of a word in memory, shifted to
// their places in either order. Otherwise it returns nil.
func (j *joiner) builtWord(t ir.Type, terms []ir.Expr) ir.Expr {
	type part struct {
		ir.Expr
		shift int64
	}
	parts := make([]part, len(terms))
	for i, term := range terms {
		if args := j.operands(term, ir.Shl); args != nil {
			count, ok := args[1].(*ir.Const)
			if !ok {
				return nil
			}
			term, parts[i].shift = args[0], count.Int()
		}
		args := j.operands(term, ir.Convert)
		if args == nil || !args[0].Type().IsUnsigned() {
			return nil
		}
		parts[i].Expr = args[0]
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.shift, b.shift) })
	var lowFirst []ir.Expr
	bits := parts[0].Type().Bits()
	for i, p := range parts {
		if p.shift != int64(i*bits) {
			return nil
		}
		lowFirst = append(lowFirst, p.Expr)
	}
	word := j.word(lowFirst)
	if word == nil {
		slices.Reverse(lowFirst)
		if word = j.word(lowFirst); word == nil {
			return nil
		}
		word = reverseParts(word, bits)
	}
	return ir.Apply(ir.Convert, t, word)
}

// reverseParts turns round the parts of a word, which have so many bits each.
func reverseParts(word ir.Expr, bits int) ir.Expr {
	t := word.Type()
	for ; bits < t.Bits(); bits *= 2 {
		mask, count := ir.Int(t, int64(^uint64(0)/(1<<bits+1))), ir.Int(ir.U64, int64(bits)) // every other part
		low, high := ir.Apply(ir.And, t, word, mask), ir.Apply(ir.And, t, ir.Apply(ir.Shr, t, word, count), mask)
		word = ir.Apply(ir.Or, t, ir.Apply(ir.Shl, t, low, count), high)
	}
	return word
}

// comparedWords returns the conjunction of some conditions, or nil if no run of them compares two words.
func (j *joiner) comparedWords(conditions []ir.Expr) ir.Expr {
	var all ir.Expr = ir.Truth(true)
	found := false
	for len(conditions) > 0 {
		next, n := conditions[0], 1
		if same, used := j.comparedWord(conditions); same != nil {
			next, n, found = same, used, true
		}
		all, conditions = ir.Apply(ir.And, ir.Bool, all, next), conditions[n:]
	}
	if !found {
		return nil
	}
	return all
}

// comparedWord returns one comparison that stands for the first n conditions, or nil.
func (j *joiner) comparedWord(conditions []ir.Expr) (same ir.Expr, n int) {
	var left, right []ir.Expr
	for _, c := range conditions[:min(len(conditions), ir.U64.Size())] {
		args := j.operands(c, ir.Eq)
		if args == nil || !j.isSmall(args[0]) {
			break
		}
		left, right = append(left, args[0]), append(right, args[1])
		if x, y := j.word(left), j.word(right); x != nil && y != nil {
			same, n = ir.Apply(ir.Eq, ir.Bool, x, y), len(left)
		}
	}
	return same, n
}

// word returns the unsigned integer that has some values as its parts, lowest first, if it can be
// had at once: they are constants, or lie side by side in memory. Otherwise it returns nil.
func (j *joiner) word(parts []ir.Expr) ir.Expr {
	first, size := j.resolve(parts[0]), parts[0].Type().Size()
	t, bits := map[int]ir.Type{4: ir.U32, 8: ir.U64}[len(parts)*size], uint64(0)
	for i, part := range parts {
		part = j.resolve(part)
		if t == ir.Invalid || !j.isSmall(part) || part.Type().Size() != size || !j.follows(part, first, i*size) {
			return nil
		}
		if c, ok := part.(*ir.Const); ok {
			bits |= c.Bits << (8 * i * size)
		}
	}
	switch first := first.(type) {
	case *ir.Param:
		return &ir.Param{T: t, Offset: first.Offset}
	case *ir.Elem:
		if stride := j.laneStride(first); stride%t.Size() != 0 && stride <= maxSpacing*size {
			return nil // the parts come as whole vectors, and the words would not
		}
		word := *first
		word.T, word.Joined = t, true
		return &word
	}
	return &ir.Const{T: t, Bits: bits}
}

// follows reports whether e lies so many bytes after first, or both are constants.
func (j *joiner) follows(e, first ir.Expr, bytes int) bool {
	switch first := first.(type) {
	case *ir.Const:
		_, ok := e.(*ir.Const)
		return ok
	case *ir.Param:
		p, ok := e.(*ir.Param)
		return ok && p.Offset == first.Offset+bytes
	case *ir.Elem:
		elem, ok := e.(*ir.Elem)
		if !ok || elem.Array != first.Array {
			return false
		}
		got, want := j.address(elem), j.address(first)
		if got == nil || want == nil {
			return false
		}
		want[len(want)-1] = want[len(want)-1].plus(int64(bytes), polynomial{"": 1})
		return slices.EqualFunc(got, want, maps.Equal)
	}
	return false
}

// address returns the subscripts of e, with the last in bytes, or nil if they are not known.
func (j *joiner) address(e *ir.Elem) (index []polynomial) {
	for _, i := range append(slices.Clone(e.Index), cmp.Or[ir.Expr](e.Dyn, ir.Int(ir.I64, 0))) {
		value, ok := j.steady(i)
		if !ok {
			return nil
		}
		index = append(index, polynomialOf(value, nil, 0))
	}
	last := len(e.Index) - 1
	return append(index[:last], index[last+1].plus(int64(e.Offset), polynomial{"": 1}).plus(int64(e.Array.Size), index[last]))
}

// laneStride returns the bytes from e to the same access of the next point, as far as its last subscript shows.
func (j *joiner) laneStride(e *ir.Elem) (bytes int) {
	index := j.address(e)
	for name := range polynomialOf(&ir.Index{Axis: j.k.Desc.Rank - 1}, nil, 0) {
		bytes = int(index[len(index)-1][name])
	}
	return bytes
}
