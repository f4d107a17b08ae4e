// Package footprint finds the elements that a kernel may touch.
//
// It runs the intermediate form on symbolic integers. The bounds that come out
// decide what the runtime copies and which calls it refuses, so each must hold
// for every call; where that cannot be shown, the bound is the whole axis.
package footprint

import (
	"maps"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Names gives the source's names, for the explanation.
type Names struct {
	Indices []string
	Scalar  func(offset int) string
}

// state is what holds at one place in the kernel, on every path to it.
type state struct {
	vars map[*ir.Var]form // the integers that are assigned more than once
	made map[*access]bool // accesses that have been made
	dead bool             // there is no path
}

func (s state) clone() state { return state{maps.Clone(s.vars), maps.Clone(s.made), s.dead} }

type analysis struct {
	algebra
	state
	k        *ir.Kernel
	names    Names
	once     map[*ir.Var]form
	tests    map[*ir.Var]*test
	exits    map[*ir.Label]state // merged over the Breaks seen so far
	loops    []int               // the enclosing loops' variables
	accesses []*access
	byKey    map[string]*access
	checks   map[*ir.Bounds]check
	trips    map[*ir.Loop]form // of those that run to their end
}

// Analyse fills k.Desc.Accesses and Flops, removes the Bounds that the runtime's proof
// makes needless, and returns a description of each array's footprint.
// Variables must be marked Once, and the caller should sweep k afterwards.
func Analyse(k *ir.Kernel, names Names) (explanation string) {
	a := &analysis{
		algebra: algebra{atoms: map[string]*atom{}},
		state:   state{vars: map[*ir.Var]form{}, made: map[*access]bool{}},
		k:       k, names: names, once: map[*ir.Var]form{}, tests: map[*ir.Var]*test{},
		exits: map[*ir.Label]state{}, byKey: map[string]*access{}, checks: map[*ir.Bounds]check{}, trips: map[*ir.Loop]form{},
	}
	a.stmts(k.Body)
	for x := range a.made {
		x.unchecked = !a.dead && x.provable()
	}
	a.dropProved()
	a.mergeParts()
	for _, x := range a.accesses {
		k.Desc.Accesses = append(k.Desc.Accesses, x.describe())
	}
	k.Desc.Flops = a.countFlops()
	return a.explain()
}

func (a *analysis) stmts(list []ir.Stmt) {
	for _, s := range list {
		a.record(s)
		switch s := s.(type) {
		case *ir.Assign:
			switch v := s.Var; {
			case v.T.IsInt() && v.Once:
				a.once[v] = a.eval(s.Value)
			case v.T.IsInt():
				a.vars[v] = a.eval(s.Value)
			case v.T == ir.Bool && v.Once:
				a.tests[v] = a.test(s.Value)
			}
		case *ir.Bounds:
			a.checks[s] = check{a.eval(s.Index), a.eval(s.Len), slices.Clone(a.loops)}
		case *ir.If:
			before := a.clone()
			a.stmts(s.Then)
			then := a.state
			a.state = before
			a.stmts(s.Else)
			a.state = a.merge(then, a.state)
		case *ir.Block:
			a.exits[s.Label] = state{dead: true}
			a.stmts(s.Body)
			a.state = a.merge(a.exits[s.Label], a.state)
		case *ir.Loop:
			a.loop(s)
		case *ir.Break:
			a.exits[s.Label] = a.merge(a.exits[s.Label], a.clone())
			a.dead = true
		}
	}
}

// merge returns the state where the paths of x and y join. It uses y's maps.
func (a *analysis) merge(x, y state) state {
	if x.dead {
		return y
	}
	if y.dead {
		return x
	}
	maps.DeleteFunc(y.made, func(m *access, _ bool) bool { return !x.made[m] })
	for _, v := range byID(y.vars) {
		if f, ok := x.vars[v]; ok {
			y.vars[v] = a.either(f, y.vars[v])
		} else {
			delete(y.vars, v) // out of scope
		}
	}
	return y
}

// byID returns m's keys in an order that keeps the output the same from run to run.
func byID[T any](m map[*ir.Var]T) []*ir.Var {
	return slices.SortedFunc(maps.Keys(m), func(x, y *ir.Var) int { return x.ID - y.ID })
}

func (a *analysis) loop(l *ir.Loop) {
	c, counted := l.Counter()
	var value form
	var trips *atom
	if counted {
		value, trips = a.counter(c)
		a.noteTrips(l, trips)
	}
	for _, v := range byID(ir.Assigned(l.Body)) {
		if _, ok := a.vars[v]; ok {
			a.vars[v] = a.opaque(spanOf(v.T))
		}
	}
	a.exits[l.Label] = state{dead: true}
	if trips == nil {
		a.stmts(l.Body)
		if exit := a.exits[l.Label]; exit.dead {
			a.dead = true
		} else {
			a.state = exit
		}
		return
	}

	// The counter's bounds hold only past the test.
	a.stmts(l.Body[:1])
	a.vars[c.Var] = value
	a.loops = append(a.loops, trips.n)
	a.stmts(c.Body)
	a.loops = a.loops[:len(a.loops)-1]
	end := a.state
	a.state = a.exits[l.Label]
	if end.dead || trips.class != affine || ir.Leaves(c.Body) {
		return
	}
	// Every trip runs to its end. An access that uses the counter is made for
	// each of its values; any other, only if there is a trip.
	runs := trips.y.minus(trips.x).isNonNegative()
	for x := range end.made {
		if runs || slices.Contains(x.loops(), trips.n) {
			a.made[x] = true
		}
	}
}

// maxStep keeps the arithmetic on a loop's step far from overflow.
const maxStep = 1 << 31

// counter returns the values of c's variable inside its loop, and the Between
// in them, which is nil if they cannot be bounded.
func (a *analysis) counter(c ir.Counter) (value form, trips *atom) {
	start, bound := a.eval(c.Var), a.eval(c.Bound)
	dir := int64(1)
	if c.Step < 0 {
		dir = -1
	}
	step, last := c.Step*dir, bound
	switch {
	case step <= 0 || step > maxStep:
		return value, nil
	case c.Cmp == ir.Lt && dir > 0, c.Cmp == ir.Gt && dir < 0:
		last = bound.offset(-dir)
	case c.Cmp == ir.Le && dir > 0, c.Cmp == ir.Ge && dir < 0:
	default:
		return value, nil
	}
	switch t := c.Var.T; {
	case t == ir.U64 && min(start.span().lo, bound.span().lo, last.offset(c.Step).span().lo) < 0:
		return value, nil
	case t.Size() < 8 && !last.offset(c.Step).span().within(spanOf(t)): // the last step may wrap round
		return value, nil
	}

	// "for i := a; i <= b; i++" wraps round if b is the greatest int, and soon if a is near it.
	const far = 1 << 62
	from, to := start.span(), bound.span()
	wraps := c.Cmp == ir.Le && from.hi > far && to.hi == anyInt.hi || c.Cmp == ir.Ge && from.lo < -far && to.lo == anyInt.lo

	variable := func(lo, hi form) form {
		v := atom{op: abi.Between, n: a.count + 1, x: lo, y: hi, class: other, span: span{lo.span().lo, hi.span().hi}}
		if v.loops = []int{v.n}; lo.class() == uniform && hi.class() == uniform {
			v.class = affine
		}
		if v.hi < v.lo {
			v.hi = v.lo // never runs
		}
		if wraps && !followsIndex(start) {
			v.span = anyInt
		}
		f := a.fresh(v)
		if f.only().n == v.n {
			trips = f.only()
		}
		return f
	}
	distance := last.minus(start).times(dir)
	switch {
	case step > 1: // adding the step first makes the count negative, not 0, when there is no trip
		count := a.apply(abi.Div, distance.offset(step), constant(step))
		value = start.plus(c.Step, variable(constant(0), count.offset(-1)))
	case start.class() != uniform && distance.class() == uniform:
		value = start.plus(dir, variable(constant(0), distance))
	case dir > 0:
		value = variable(start, last)
	default:
		value = variable(last, start)
	}
	return value, trips
}
