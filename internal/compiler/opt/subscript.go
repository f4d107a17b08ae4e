package opt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// polynomial is an int, modulo 2^64, as multiples of products. A key is the sorted names of
// the factors, joined by times; that of the constant term is empty.
type polynomial map[string]int64

const times = "*"

// maxTerms bounds the terms of a product that is multiplied out.
const maxTerms = 64

// polynomialOf returns the value of e, which reads no memory, once counter has grown by step.
func polynomialOf(e ir.Expr, counter *ir.Var, step int64) polynomial {
	switch e := e.(type) {
	case *ir.Const:
		return polynomial{}.plus(e.Int(), polynomial{"": 1})
	case *ir.Var:
		p := polynomial{fmt.Sprint("v", e.ID): 1}
		if e == counter {
			return p.plus(step, polynomial{"": 1})
		}
		return p
	case *ir.Len:
		return polynomial{fmt.Sprint("len", e.Array.ID, e.Axis): 1}
	case *ir.Call:
		var args []polynomial
		for _, a := range e.Args {
			args = append(args, polynomialOf(a, counter, step))
		}
		switch {
		case e.T != ir.I64:
		case e.Op == ir.Add:
			return args[0].plus(1, args[1])
		case e.Op == ir.Sub:
			return args[0].plus(-1, args[1])
		case e.Op == ir.Mul && len(args[0])*len(args[1]) <= maxTerms:
			return args[0].product(args[1])
		}
		return polynomial{strings.ReplaceAll(fmt.Sprint(e.Op, e.T, e.Args[0].Type(), args), times, "."): 1}
	}
	return polynomial{strings.ReplaceAll(fmt.Sprintf("%T%v", e, e), times, ""): 1}
}

// plus returns p + k*q.
func (p polynomial) plus(k int64, q polynomial) polynomial {
	sum := maps.Clone(p)
	for key, c := range q {
		if sum[key] += k * c; sum[key] == 0 {
			delete(sum, key)
		}
	}
	return sum
}

func (p polynomial) product(q polynomial) polynomial {
	sum := polynomial{}
	for x, c := range p {
		for y, d := range q {
			factors := slices.DeleteFunc(strings.Split(x+times+y, times), func(name string) bool { return name == "" })
			slices.Sort(factors)
			sum = sum.plus(c, polynomial{strings.Join(factors, times): d})
		}
	}
	return sum
}

// place is where an access goes in one trip of a loop.
type place struct {
	*ir.Elem
	index []polynomial // nil if it is not known
}

// same reports whether p and q are surely one scalar.
func (p place) same(q place) bool {
	return p.index != nil && p.Array == q.Array && p.T == q.T && p.Offset == q.Offset &&
		slices.EqualFunc(p.index, q.index, maps.Equal)
}

// mayOverlap reports whether p and q may share a byte, given that different arrays do not.
func (p place) mayOverlap(q place) bool {
	switch {
	case p.Array != q.Array:
		return false
	case p.index == nil || q.index == nil:
		return true
	}
	for axis := range p.index {
		if gap := p.index[axis].plus(-1, q.index[axis]); len(gap) == 1 && gap[""] != 0 {
			return false
		}
	}
	return p.Offset < q.Offset+q.T.Size() && q.Offset < p.Offset+p.T.Size()
}

// maxInlined bounds the nodes of an expression once its variables are replaced by their values.
const maxInlined = 200

// definitions gives the values of some variables that are assigned once.
type definitions map[*ir.Var]ir.Expr

// inline returns e with those variables replaced, unless it then has a node that allowed
// rejects, or is very large.
func (d definitions) inline(e ir.Expr, allowed func(ir.Expr) bool) (result ir.Expr, ok bool) {
	left := maxInlined
	var visit func(ir.Expr) ir.Expr
	visit = func(e ir.Expr) ir.Expr {
		if v, isVar := e.(*ir.Var); isVar && d[v] != nil && left >= 0 {
			return visit(d[v])
		}
		if left--; left < 0 || !allowed(e) {
			left = -1
			return e
		}
		return ir.Rebuild(e, visit)
	}
	result = visit(e)
	return result, left >= 0
}

// rewrite returns a copy of list in which f has replaced each expression that is read.
func rewrite(list []ir.Stmt, f func(ir.Expr) ir.Expr) (out []ir.Stmt) {
	for _, s := range list {
		switch old := s.(type) {
		case *ir.Assign:
			s = &ir.Assign{Var: old.Var, Value: f(old.Value), Define: old.Define}
		case *ir.Store:
			s = &ir.Store{To: ir.Rebuild(old.To, f), Value: f(old.Value)}
		case *ir.Accumulate:
			s = &ir.Accumulate{To: ir.Rebuild(old.To, f).(*ir.Elem), Op: old.Op, Value: f(old.Value)}
		case *ir.Bounds:
			s = &ir.Bounds{Index: f(old.Index), Len: old.Len, Site: old.Site}
		case *ir.Assert:
			s = &ir.Assert{Cond: f(old.Cond), Site: old.Site}
		case *ir.If:
			s = &ir.If{Cond: f(old.Cond), Then: rewrite(old.Then, f), Else: rewrite(old.Else, f)}
		case *ir.Loop:
			s = &ir.Loop{Label: old.Label, Body: rewrite(old.Body, f)}
		case *ir.Block:
			s = &ir.Block{Label: old.Label, Body: rewrite(old.Body, f)}
		}
		out = append(out, s)
	}
	return out
}
