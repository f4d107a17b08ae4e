package opt

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// maxRecurrence bounds the size of a loop that is searched for a recurrence.
const maxRecurrence = 2000

// Passing is a set of ways in which a loop gets values from its last trip.
type Passing int

// The ways.
const (
	ByVariable Passing = 1 << iota // in a loop that stores along its counter
	ByElement                      // it reads back the element that it stored along its counter
	ByTotal                        // every trip updates one element, as in c[i] += a[i][k]
)

// Carry returns a copy of k whose recurrences keep elements in variables, within a trip and
// from one trip to the next, or nil if k has none. A recurrence is an innermost counted loop
// that needs a value from its last trip, in one of those ways.
//
// The copy equals k only in calls where no array that is written overlaps another.
func Carry(k *ir.Kernel) (_ *ir.Kernel, found Passing) {
	out := *k
	var visit func([]ir.Stmt) []ir.Stmt
	visit = func(list []ir.Stmt) (done []ir.Stmt) {
		for _, s := range list {
			switch s := s.(type) {
			case *ir.If:
				s.Then, s.Else = visit(s.Then), visit(s.Else)
			case *ir.Block:
				s.Body = visit(s.Body)
			case *ir.Loop:
				t := newTrip(s, out.Vars)
				if t == nil {
					s.Body = visit(s.Body)
					break
				}
				t.carry()
				if ways := t.passes(); ways != 0 {
					s.Body, out.Vars, found = t.body, t.vars, found|ways
					done = slices.Concat(done, t.before, []ir.Stmt{s}, t.after)
					continue
				}
			}
			done = append(done, s)
		}
		return done
	}
	if out.Body = visit(rewrite(k.Body, func(e ir.Expr) ir.Expr { return e })); found == 0 {
		return nil, 0
	}
	return &out, found
}

// held is a variable that has the value of an element.
type held struct {
	place
	value   *ir.Assign
	checked bool // a trip may end before it gets there, so the element need not exist
}

// trip rewrites the body of one counted loop.
type trip struct {
	ir.Counter
	loop    *ir.Loop
	changed map[*ir.Var]bool
	defined definitions

	vars                []*ir.Var // the kernel's, and the new ones
	before, body, after []ir.Stmt
	totals              bool // some element that every trip updates is carried

	known   []held  // at the current statement
	stored  []place // so far
	opening []held  // loads outside any branch, of values that it found at its start
	mayEnd  bool    // the trip may have faulted or left
}

// newTrip returns nil unless l is innermost, counted and not too large.
func newTrip(l *ir.Loop, vars []*ir.Var) *trip {
	c, ok := l.Counter()
	t := &trip{Counter: c, loop: l, changed: ir.Assigned(c.Body), defined: definitions{}, vars: slices.Clip(vars)}
	ir.Walk(c.Body, func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Loop:
			ok = false
		case *ir.Assign:
			if s.Var.Once {
				t.defined[s.Var] = s.Value
			}
		}
	})
	if !ok || c.Var.T != ir.I64 || size(c.Body) > maxRecurrence {
		return nil
	}
	return t
}

// locate returns e's place some steps of the counter later. If that is known, its subscripts
// use no variable of the loop but the counter.
func (t *trip) locate(e *ir.Elem, step int64) place {
	p := place{Elem: &ir.Elem{T: e.T, Array: e.Array, Offset: e.Offset, Site: e.Site}}
	for _, i := range e.Index {
		i, ok := t.defined.inline(i, func(e ir.Expr) bool {
			v, _ := e.(*ir.Var)
			_, table := e.(*ir.TableElem)
			return !t.changed[v] && !table && !ir.Loads(e)
		})
		if !ok || e.Dyn != nil {
			return place{Elem: e}
		}
		p.Index, p.index = append(p.Index, i), append(p.index, polynomialOf(i, t.Var, step))
	}
	return p
}

func (t *trip) define(value ir.Expr, once bool) *ir.Assign {
	v := &ir.Var{ID: len(t.vars), Name: "held", T: value.Type(), Once: once}
	t.changed[v] = true
	t.vars = append(t.vars, v)
	return &ir.Assign{Var: v, Value: value, Define: true}
}

// read returns e with its known loads replaced. If sure is set, every trip that has not ended
// evaluates e here, so its other loads become known.
func (t *trip) read(e ir.Expr, sure bool) ir.Expr {
	rebuilt := ir.Rebuild(e, func(e ir.Expr) ir.Expr { return t.read(e, sure) })
	elem, ok := e.(*ir.Elem)
	if !ok {
		return rebuilt
	}
	p := t.locate(elem, 0)
	if h := t.find(p); h != nil {
		return h
	}
	if !sure || p.index == nil {
		return rebuilt
	}
	h := held{p, t.define(rebuilt, true), t.mayEnd}
	t.body, t.known = append(t.body, h.value), append(t.known, h)
	mayDivideByZero := t.mayEnd && slices.ContainsFunc(p.Index, func(i ir.Expr) bool { return ir.Contains(i, ir.Guarded) })
	if !mayDivideByZero && !slices.ContainsFunc(t.stored, p.mayOverlap) {
		t.opening = append(t.opening, h)
	}
	return h.value.Var
}

func (t *trip) find(p place) *ir.Var {
	for _, h := range t.known {
		if h.same(p) {
			return h.value.Var
		}
	}
	return nil
}

// note takes in the stores in s, and whether s may end the trip.
func (t *trip) note(s ir.Stmt) {
	ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) {
		if e := storedElem(s); e != nil {
			p := t.locate(e, 0)
			t.stored = append(t.stored, p)
			t.known = slices.DeleteFunc(t.known, func(h held) bool { return h.mayOverlap(p) })
		}
		switch s.(type) {
		case *ir.Bounds, *ir.Assert:
			t.mayEnd = true
		}
	})
	t.mayEnd = t.mayEnd || ir.Leaves([]ir.Stmt{s})
}

func storedElem(s ir.Stmt) *ir.Elem {
	if s, ok := s.(*ir.Store); ok {
		e, _ := s.To.(*ir.Elem)
		return e
	}
	return nil
}

func (t *trip) statement(s ir.Stmt) {
	switch s.(type) {
	case *ir.If, *ir.Block:
		t.note(s)
		t.body = append(t.body, rewrite([]ir.Stmt{s}, func(e ir.Expr) ir.Expr { return t.read(e, false) })...)
		return
	}
	done := rewrite([]ir.Stmt{s}, func(e ir.Expr) ir.Expr { return t.read(e, true) })[0]
	t.note(s)
	if e := storedElem(s); e != nil {
		store := done.(*ir.Store)
		h := held{place: t.locate(e, 0), value: t.define(store.Value, true)}
		t.body, t.known, store.Value = append(t.body, h.value), append(t.known, h), h.value.Var
	}
	t.body = append(t.body, done)
}

// carry fills t.before, t.body and t.after.
func (t *trip) carry() {
	t.body = []ir.Stmt{t.loop.Body[0]}
	for _, s := range t.Body {
		t.statement(s)
	}
	first := &ir.If{Cond: t.loop.Condition()} // with no trip, the elements need not exist
	for _, h := range t.opening {
		if next := t.find(t.locate(h.Elem, t.Step)); next != nil {
			cell := t.define(&ir.Const{T: h.T}, false)
			t.before, first.Then = append(t.before, cell), append(first.Then, h.loadInto(cell.Var))
			h.value.Value, t.body = cell.Var, append(t.body, &ir.Assign{Var: cell.Var, Value: next})
			if t.stays(h.place) && slices.ContainsFunc(t.stored, h.same) {
				t.totals = true
				t.storeOnce(h.place, cell.Var)
			}
		}
	}
	if len(first.Then) > 0 {
		t.before = append(t.before, first)
	}
	t.body = append(t.body, t.loop.Body[len(t.loop.Body)-1])
}

// loadInto returns the statement that reads the element, if it exists.
func (h held) loadInto(v *ir.Var) ir.Stmt {
	var load ir.Stmt = &ir.Assign{Var: v, Value: h.Elem}
	if !h.checked {
		return load
	}
	var exists ir.Expr = ir.Truth(true)
	for axis, i := range h.Index {
		length := ir.Apply(ir.Convert, ir.U64, &ir.Len{Array: h.Array, Axis: axis})
		exists = ir.Apply(ir.And, ir.Bool, exists, ir.Apply(ir.Lt, ir.Bool, ir.Apply(ir.Convert, ir.U64, i), length))
	}
	return &ir.If{Cond: exists, Then: []ir.Stmt{load}}
}

// stays reports whether p is the same in every trip.
func (t *trip) stays(p place) bool { return p.same(t.locate(p.Elem, t.Step)) }

// storeOnce moves the stores of a total to after the loop, unless something in the loop may miss them.
func (t *trip) storeOnce(total place, cell *ir.Var) {
	missed := ir.Leaves(t.Body)
	rest := slices.DeleteFunc(slices.Clone(t.body), func(s ir.Stmt) bool {
		e := storedElem(s)
		return e != nil && total.same(t.locate(e, 0))
	})
	ir.InspectAll(rest, func(e ir.Expr) {
		if e, ok := e.(*ir.Elem); ok {
			missed = missed || total.mayOverlap(t.locate(e, 0))
		}
	})
	if missed {
		return
	}
	ran := t.define(t.loop.Condition(), true)
	t.before, t.body = append(t.before, ran), rest
	t.after = append(t.after, &ir.If{Cond: ran.Var, Then: []ir.Stmt{&ir.Store{To: total.Elem, Value: cell}}})
}

// passes says how the loop passes values to its next trip.
func (t *trip) passes() (ways Passing) {
	if t.totals {
		ways = ByTotal
	}
	moving := slices.DeleteFunc(slices.Clone(t.stored), func(p place) bool { return p.index == nil || t.stays(p) })
	ir.InspectAll(t.Body, func(e ir.Expr) {
		if e, ok := e.(*ir.Elem); ok && slices.ContainsFunc(moving, t.locate(e, t.Step).same) {
			ways |= ByElement
		}
	})
	if len(moving) > 0 && len(outerAssigned(t.Body)) > 0 {
		ways |= ByVariable
	}
	return ways
}

// outerAssigned returns the variables that list sets and does not define.
func outerAssigned(list []ir.Stmt) map[*ir.Var]bool {
	outer := ir.Assigned(list)
	ir.Walk(list, func(s ir.Stmt) {
		if a, ok := s.(*ir.Assign); ok && a.Define {
			delete(outer, a.Var)
		}
	})
	return outer
}
