package cgen

import "github.com/troika/troika/internal/compiler/ir"

// counting describes the variables of a counted loop.
type counting struct {
	counter *ir.Var
	changed map[*ir.Var]bool
	defined map[*ir.Var]ir.Expr // some of those, which are assigned once
}

// maxSubscript bounds the nodes of a subscript that is followed through a loop.
const maxSubscript = 40

// at returns a subscript for one value of the counter, in a form that is safe before the loop. It
// returns nil unless the subscript stays the same, or rises or falls by one with the counter.
func (c counting) at(subscript, value ir.Expr) ir.Expr {
	left, uses := maxSubscript, 0
	var visit func(e ir.Expr, added bool) ir.Expr
	visit = func(e ir.Expr, added bool) ir.Expr {
		v, _ := e.(*ir.Var)
		call, _ := e.(*ir.Call)
		switch left--; {
		case left < 0:
		case v == c.counter && added:
			uses++
			return value
		case c.defined[v] != nil:
			return visit(c.defined[v], added)
		case v == c.counter, c.changed[v], ir.Guarded(e):
			left = -1
		default:
			adds := call != nil && call.T == ir.I64 && (call.Op == ir.Add || call.Op == ir.Sub || call.Op == ir.Convert && call.Args[0] == c.counter)
			return ir.Rebuild(e, func(e ir.Expr) ir.Expr { return visit(e, added && adds) })
		}
		return e
	}
	if e := visit(subscript, true); left >= 0 && uses <= 1 {
		return e
	}
	return nil
}
