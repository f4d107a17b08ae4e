package opt

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Phase is a part of a kernel's body: a counted loop, or the statements between two.
//
// Its Kernel has one more axis, before the last, which counts the loop's trips from 0. Those
// run in order. It also has more arrays, of rank 1, which pass variables on to later trips and phases.
type Phase struct {
	Kernel *ir.Kernel

	// The counter runs from First to Last by Step. They are the same along the last axis, and
	// safe to evaluate anywhere. Statements between loops make one trip.
	First, Last ir.Expr
	Step        int64

	counter *ir.Var // nil between loops
	body    []ir.Stmt
}

// Interchange splits k into phases. Since points are independent, any number of them can run
// each trip of each phase together, which puts the loop over points inside k's own loops.
// It returns nil if no loop allows that.
func Interchange(k *ir.Kernel) []Phase {
	if k.Desc.Rank >= len(abi.Span{}.Lo) || len(k.Results)+len(k.Locals) > 0 {
		return nil
	}
	c := cutter{k: k, cheap: definitions{}, starts: map[*ir.Var]*ir.Assign{}}
	for _, s := range k.Body {
		c.add(s)
	}
	if !slices.ContainsFunc(c.phases, func(p Phase) bool { return p.counter != nil }) {
		return nil
	}
	return c.finish()
}

// cutter sorts the statements of a kernel's body into phases.
type cutter struct {
	k      *ir.Kernel
	phases []Phase
	cheap  definitions            // variables that each phase works out again
	common []ir.Stmt              // their definitions
	starts map[*ir.Var]*ir.Assign // the definitions of the others
}

func (c *cutter) isLastIndex(e ir.Expr) bool {
	i, ok := e.(*ir.Index)
	return ok && i.Axis == c.k.Desc.Rank-1
}

// pure returns e in terms of indices, scalars and lengths, if it is safe anywhere. Unless
// mayVary is set, it must also be the same along the last axis.
func (c *cutter) pure(e ir.Expr, mayVary bool) (ir.Expr, bool) {
	return c.cheap.inline(e, func(e ir.Expr) bool {
		_, isVar := e.(*ir.Var)
		return !isVar && !ir.Guarded(e) && (mayVary || !c.isLastIndex(e))
	})
}

func (c *cutter) add(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		if _, ok := c.pure(s.Value, s.Var.T.IsInt()); ok && s.Var.Once {
			c.cheap[s.Var], c.common = s.Value, append(c.common, s)
			return
		}
		if s.Define {
			c.starts[s.Var] = s
		}
	case *ir.Loop:
		if p, ok := c.loop(s); ok {
			for i := range c.phases {
				c.phases[i].body = slices.DeleteFunc(c.phases[i].body, func(s ir.Stmt) bool { return s == c.starts[p.counter] })
			}
			c.phases = append(c.phases, p)
			return
		}
	}
	if n := len(c.phases); n == 0 || c.phases[n-1].counter != nil {
		zero := ir.Int(ir.I64, 0)
		c.phases = append(c.phases, Phase{First: zero, Last: zero, Step: 1})
	}
	p := &c.phases[len(c.phases)-1]
	p.body = append(p.body, s)
}

// maxStep keeps the arithmetic on a loop's step far from overflow.
const maxStep = 1 << 31

// loop returns l as a phase, if all points of a row make the same trips.
func (c *cutter) loop(l *ir.Loop) (p Phase, ok bool) {
	n, ok := l.Counter()
	if !ok || n.Var.T != ir.I64 || n.Step < -maxStep || n.Step > maxStep || c.starts[n.Var] == nil || ir.Leaves(n.Body) {
		return p, false
	}
	others := slices.DeleteFunc(slices.Clone(c.k.Body), func(s ir.Stmt) bool { return s == l || s == c.starts[n.Var] })
	first, firstOK := c.pure(c.starts[n.Var].Value, false)
	last, lastOK := c.pure(n.Bound, false)
	up := n.Cmp == ir.Lt || n.Cmp == ir.Le
	if !firstOK || !lastOK || n.Cmp == ir.Ne || up != (n.Step > 0) || mentioned(others)[n.Var] {
		return p, false
	}
	if n.Cmp == ir.Lt || n.Cmp == ir.Gt {
		last = ir.Apply(ir.Sub, ir.I64, last, ir.Int(ir.I64, max(-1, min(n.Step, 1))))
	}
	return Phase{First: first, Last: last, Step: n.Step, counter: n.Var, body: slices.Clone(n.Body)}, true
}

// mentioned returns the variables that list reads or sets.
func mentioned(list []ir.Stmt) map[*ir.Var]bool {
	vars := ir.Assigned(list)
	ir.InspectAll(list, func(e ir.Expr) {
		if v, ok := e.(*ir.Var); ok {
			vars[v] = true
		}
	})
	return vars
}

// finish gives each phase that has statements its kernel.
func (c *cutter) finish() []Phase {
	phases := slices.DeleteFunc(c.phases, func(p Phase) bool { return len(p.body) == 0 })
	arrays, trip := slices.Clone(c.k.Arrays), &ir.Index{Axis: c.k.Desc.Rank - 1}
	loads, stores := make([][]ir.Stmt, len(phases)), make([][]ir.Stmt, len(phases))
	var uses, sets []map[*ir.Var]bool
	for _, p := range phases {
		uses, sets = append(uses, mentioned(p.body)), append(sets, ir.Assigned(p.body))
	}
	for _, v := range c.k.Vars {
		home := slices.IndexFunc(phases, func(p Phase) bool { return slices.Contains(p.body, ir.Stmt(c.starts[v])) })
		if home < 0 || !slices.ContainsFunc(uses[home+1:], func(used map[*ir.Var]bool) bool { return used[v] }) {
			continue
		}
		a := &ir.Array{ID: len(arrays), Rank: 1, Size: v.T.Size(), Align: v.T.Size(), Type: v.T}
		arrays = append(arrays, a)
		cell := &ir.Elem{T: v.T, Array: a, Index: []ir.Expr{&ir.Index{Axis: c.k.Desc.Rank - 1}}}
		for i := range phases {
			if i > home && uses[i][v] {
				loads[i] = append(loads[i], &ir.Assign{Var: v, Value: cell, Define: true})
			}
			if sets[i][v] {
				stores[i] = append(stores[i], &ir.Store{To: cell, Value: v})
			}
		}
	}

	var move func(ir.Expr) ir.Expr
	move = func(e ir.Expr) ir.Expr {
		if c.isLastIndex(e) {
			return &ir.Index{Axis: c.k.Desc.Rank}
		}
		return ir.Rebuild(e, move)
	}
	for i, p := range phases {
		k := *c.k
		k.Desc.Rank, k.Arrays = k.Desc.Rank+1, arrays
		k.Body = rewrite(slices.Concat(c.common, loads[i], p.body, stores[i]), move)
		if p.counter != nil {
			value := ir.Apply(ir.Add, ir.I64, p.First, ir.Apply(ir.Mul, ir.I64, trip, ir.Int(ir.I64, p.Step)))
			k.Body = slices.Insert(k.Body, 0, ir.Stmt(&ir.Assign{Var: p.counter, Value: value, Define: true}))
		}
		phases[i].Kernel = &k
	}
	return phases
}
