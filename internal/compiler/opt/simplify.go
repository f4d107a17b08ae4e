package opt

import (
	"strconv"

	"github.com/troika/troika/internal/compiler/ir"
)

// simplifier copies a kernel's body, making a new variable at each definition.
// On the way it applies ir.Simplify, forwards copies, shares common values and
// drops repeated tests and unreachable code.
type simplifier struct {
	*unroller
	flat    map[*ir.Var]bool // old variables assigned only in the list that declares them
	values  map[*ir.Var]ir.Expr
	labels  map[*ir.Label]*ir.Label
	broken  map[*ir.Label]bool // new labels that a Break names
	stable  map[*ir.Var]int    // new variables that do not change here, numbered from 1
	numbers int
	known   map[string]ir.Expr // values, and tests that have passed, by key
	learnt  []string           // keys of known, innermost scope last
	out     []ir.Stmt
	dead    bool // the end of out cannot be reached
	depth   int
	changed bool // in a way that another round may build on
}

func simplify(k *ir.Kernel, u *unroller) (changed bool) {
	s := &simplifier{
		unroller: u, flat: map[*ir.Var]bool{}, values: map[*ir.Var]ir.Expr{},
		labels: map[*ir.Label]*ir.Label{}, broken: map[*ir.Label]bool{}, stable: map[*ir.Var]int{}, known: map[string]ir.Expr{},
	}
	s.findFlat(k.Body, map[*ir.Var]int{}, 1)
	s.stmts(k.Body)
	for i, old := range k.Results {
		value := s.values[old]
		if s.dead {
			value = ir.Int(old.T, 0)
		}
		k.Results[i] = &ir.Var{Name: old.Name, T: old.T}
		s.out = append(s.out, &ir.Assign{Var: k.Results[i], Value: value, Define: true})
	}
	k.Body = s.out
	return s.changed
}

func (s *simplifier) findFlat(list []ir.Stmt, declared map[*ir.Var]int, depth int) {
	for _, stmt := range list {
		switch stmt := stmt.(type) {
		case *ir.Assign:
			if stmt.Define {
				declared[stmt.Var], s.flat[stmt.Var] = depth, true
			} else if declared[stmt.Var] != depth {
				s.flat[stmt.Var] = false
			}
		case *ir.If:
			s.findFlat(stmt.Then, declared, depth+1)
			s.findFlat(stmt.Else, declared, depth+1)
		case *ir.Loop:
			s.findFlat(stmt.Body, declared, depth+1)
		case *ir.Block:
			s.findFlat(stmt.Body, declared, depth+1)
		}
	}
}

// maxHeight is the tallest expression left whole. C compilers limit nesting.
const maxHeight = 24

func (s *simplifier) expr(e ir.Expr) ir.Expr {
	out, _ := s.rewrite(e)
	return out
}

func (s *simplifier) rewrite(e ir.Expr) (out ir.Expr, height int) {
	if v, ok := e.(*ir.Var); ok {
		return s.values[v], 0
	}
	out = ir.Rebuild(e, func(x ir.Expr) ir.Expr {
		x, h := s.rewrite(x)
		if h >= maxHeight {
			x, h = s.name("", x), 0
		}
		height = max(height, h+1)
		return x
	})
	return out, height
}

// key appends a text that is equal for equal values, or returns nil if e may change.
func (s *simplifier) key(b []byte, e ir.Expr) []byte {
	add := func(tag byte, x, y int64) {
		b = strconv.AppendInt(append(strconv.AppendInt(append(b, tag), x, 36), '.'), y, 36)
	}
	switch e := e.(type) {
	case *ir.Const:
		add('#', int64(e.T), int64(e.Bits))
	case *ir.Var:
		if s.stable[e] == 0 {
			return nil
		}
		add('$', int64(s.stable[e]), 0)
	case *ir.Index:
		add('@', int64(e.Axis), 0)
	case *ir.Param:
		add('%', int64(e.T), int64(e.Offset))
	case *ir.Len:
		add('|', int64(e.Array.ID), int64(e.Axis))
	case *ir.Call:
		add('(', int64(e.Op), int64(e.T))
		for _, x := range e.Args {
			if b = s.key(b, x); b == nil {
				break
			}
		}
	default:
		return nil
	}
	return b
}

func (s *simplifier) learn(key []byte, e ir.Expr) {
	if key != nil {
		s.known[string(key)] = e
		s.learnt = append(s.learnt, string(key))
	}
}

// name returns an unchanging expression for e's present value.
func (s *simplifier) name(hint string, e ir.Expr) ir.Expr {
	key := s.key(nil, e)
	if key != nil && cheap(e) {
		return e
	}
	if v := s.known[string(key)]; v != nil {
		return v
	}
	v := &ir.Var{Name: hint, T: e.Type()}
	s.out = append(s.out, &ir.Assign{Var: v, Value: e, Define: true})
	s.settle(v)
	s.learn(key, v)
	return v
}

func (s *simplifier) settle(v *ir.Var) {
	s.numbers++
	s.stable[v] = s.numbers
}

// cheap reports whether e is better repeated than named, as x+1 is.
func cheap(e ir.Expr) bool {
	call, ok := e.(*ir.Call)
	if !ok {
		return true
	}
	if call.Op != ir.Add || call.T != ir.I64 {
		return false
	}
	_, nested := call.Args[0].(*ir.Call)
	_, offset := call.Args[1].(*ir.Const)
	return offset && !nested
}

// nested returns what f emits in a scope of its own, and whether its end cannot be reached.
func (s *simplifier) nested(f func()) (list []ir.Stmt, dead bool) {
	outer, learnt := s.out, len(s.learnt)
	s.out = nil
	s.depth++
	f()
	s.depth--
	for _, key := range s.learnt[learnt:] {
		delete(s.known, key)
	}
	list, dead = s.out, s.dead
	s.out, s.learnt, s.dead = outer, s.learnt[:learnt], false
	return list, dead
}

func (s *simplifier) stmts(list []ir.Stmt) {
	for _, stmt := range list {
		if s.dead {
			return
		}
		switch stmt := stmt.(type) {
		case *ir.Assign:
			s.assign(stmt)
		case *ir.Bounds:
			out := rebuild(stmt, s.expr, nil).(*ir.Bounds)
			index := ir.Apply(ir.Convert, ir.U64, out.Index)
			if n, ok := out.Len.(*ir.Const); ok && n.Bits == 0 {
				index = ir.Int(ir.U64, 0)
			}
			s.test(ir.Apply(ir.Lt, ir.Bool, index, ir.Apply(ir.Convert, ir.U64, out.Len)), out, out.Site)
		case *ir.Assert:
			out := rebuild(stmt, s.expr, nil).(*ir.Assert)
			s.test(out.Cond, out, out.Site)
		case *ir.If:
			s.branch(stmt)
		case *ir.Loop:
			s.loop(stmt)
		case *ir.Block:
			s.block(stmt.Label, func() { s.stmts(stmt.Body) })
		case *ir.Break:
			label := s.labels[stmt.Label]
			s.out, s.broken[label], s.dead = append(s.out, &ir.Break{Label: label}), true, true
		default:
			out := rebuild(stmt, s.expr, nil) // it may add to s.out
			s.out = append(s.out, out)
		}
	}
}

func (s *simplifier) assign(a *ir.Assign) {
	value := s.expr(a.Value)
	if s.flat[a.Var] {
		s.values[a.Var] = s.name(a.Var.Name, value)
		return
	}
	if a.Define {
		s.values[a.Var] = &ir.Var{Name: a.Var.Name, T: a.Var.T}
	}
	if v := s.values[a.Var].(*ir.Var); value != v {
		s.out = append(s.out, &ir.Assign{Var: v, Value: value, Define: a.Define})
	}
}

// test emits check, which faults unless cond holds, if the outcome is open.
func (s *simplifier) test(cond ir.Expr, check ir.Stmt, site int) {
	if c, ok := cond.(*ir.Const); ok {
		if c.Bits == 0 {
			s.out, s.dead = append(s.out, &ir.Assert{Cond: c, Site: site}), true
		}
		return
	}
	if key := s.key([]byte("!"), cond); s.known[string(key)] == nil {
		s.learn(key, cond)
		s.out = append(s.out, check)
	}
}

func (s *simplifier) branch(old *ir.If) {
	cond := s.expr(old.Cond)
	if c, ok := cond.(*ir.Const); ok {
		if s.changed = true; c.Bits != 0 {
			s.stmts(old.Then)
		} else {
			s.stmts(old.Else)
		}
		return
	}
	then, thenDead := s.nested(func() { s.stmts(old.Then) })
	otherwise, elseDead := s.nested(func() { s.stmts(old.Else) })
	out := &ir.If{Cond: cond, Then: then, Else: otherwise}
	if len(then) == 0 {
		out = &ir.If{Cond: ir.Apply(ir.Not, ir.Bool, cond), Then: otherwise}
	}
	if !s.toSelects(out) {
		s.out, s.dead = append(s.out, out), thenDead && elseDead
	}
}

// block emits what f emits under a new label for old.
func (s *simplifier) block(old *ir.Label, f func()) {
	label := &ir.Label{}
	s.labels[old] = label
	body, dead := s.nested(f)
	body = dropBreaks(body, label, maxElseDepth-s.depth)
	if ir.Breaks(body, label) {
		s.out = append(s.out, &ir.Block{Label: label, Body: body})
		return
	}
	s.out, s.dead, s.changed = append(s.out, body...), dead && !s.broken[label], true
}

func (s *simplifier) loop(old *ir.Loop) {
	c, counted := old.Counter()
	if counted && s.unroll(old, c) {
		return
	}
	label := &ir.Label{}
	s.labels[old.Label] = label
	body, _ := s.nested(func() {
		if counted { // the counter changes only in the last statement
			v := s.values[c.Var].(*ir.Var)
			s.settle(v)
			defer delete(s.stable, v)
		}
		s.stmts(old.Body)
	})
	out := &ir.Loop{Label: label, Body: body}
	if !counted {
		s.out = append(s.out, hoistHead(out)...)
		_, counted = out.Counter()
		s.changed = s.changed || counted
	}
	s.out, s.dead = append(s.out, out), !s.broken[label]
}
