package cgen

import (
	"fmt"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// A long fixed array is cleared, copied or compared by a loop over its scalars. Go takes it as one
// block of bytes, and so does the CPU's point function.

// joinLoop writes one statement for the start of a counter and such a loop, if a list begins with
// them. It returns how many statements that covers.
func (p pointWriter) joinLoop(list []ir.Stmt) (n int) {
	c, trips, ok := countedLoop(list)
	if !ok || len(c.Body) != 1 {
		return 0
	}
	switch s := c.Body[0].(type) {
	case *ir.Store:
		ok = p.storeBlock(s, c.Var, trips)
	case *ir.Assign:
		ok = p.compareBlocks(s, c.Var, trips)
	default:
		ok = false
	}
	if !ok {
		return 0
	}
	p.line("tk_i64 %s = %d;", p.expr(c.Var), trips)
	return 2
}

// loopsAreBlocks reports whether k has loops, and the point function does without them all.
func loopsAreBlocks(k *ir.Kernel) bool {
	p := pointWriter{text: new(text), k: k, host: true}
	loops, blocks := 0, 0
	var previous ir.Stmt
	ir.Walk(k.Body, func(s ir.Stmt) {
		if _, ok := s.(*ir.Loop); ok {
			loops++
			if p.joinLoop([]ir.Stmt{previous, s}) > 0 {
				blocks++
			}
		}
		previous = s
	})
	return loops > 0 && blocks == loops
}

// countedLoop matches "i := 0; for ; i < trips; i++" at the start of a list, for a constant above 0.
func countedLoop(list []ir.Stmt) (c ir.Counter, trips int, ok bool) {
	if len(list) < 2 {
		return c, 0, false
	}
	start, _ := list[0].(*ir.Assign)
	loop, _ := list[1].(*ir.Loop)
	if start == nil || loop == nil || !start.Define || !isZero(start.Value) {
		return c, 0, false
	}
	c, ok = loop.Counter()
	bound, _ := c.Bound.(*ir.Const)
	if !ok || bound == nil || c.Var != start.Var || c.Var.T != ir.I64 || c.Cmp != ir.Lt || c.Step != 1 {
		return c, 0, false
	}
	return c, int(bound.Int()), bound.Int() > 0
}

func isZero(e ir.Expr) bool {
	c, ok := e.(*ir.Const)
	return ok && c.Bits == 0
}

// storeBlock writes all the trips of a store, if it clears or copies a block.
func (p pointWriter) storeBlock(s *ir.Store, counter *ir.Var, trips int) (ok bool) {
	to, from, bytes := p.walked(s.To, counter), p.walked(s.Value, counter), trips*s.To.Type().Size()
	toElem, _ := to.(*ir.Elem)
	fromElem, _ := from.(*ir.Elem)
	switch {
	case to != nil && isZero(s.Value):
		p.line("__builtin_memset(&%s, 0, %s);", p.expr(to), blockLength(bytes))
	case to == nil || from == nil, toElem != nil && fromElem != nil && !sameField(toElem, fromElem):
		return false
	case bytes > maxInlineBytes:
		p.line("__builtin_memmove(&%s, &%s, %s);", p.expr(to), p.expr(from), blockLength(bytes))
	default:
		p.move(to, from, bytes)
	}
	return true
}

// maxInlineBytes is the most that gcc clears or copies with plain moves. For a longer block of known
// length it uses a string instruction, which is slower to start than the C library's routine.
const maxInlineBytes = 256

// blockLength returns the C of a number of bytes, which is hidden from the compiler if it is over that.
func blockLength(bytes int) string {
	if bytes <= maxInlineBytes {
		return fmt.Sprint(bytes)
	}
	return fmt.Sprintf(`({ tk_u64 length = %d; __asm__("" : "+r"(length)); length; })`, bytes)
}

// compareBlocks writes all the trips of "same = same && a[i] == b[i]", for integers.
func (p pointWriter) compareBlocks(s *ir.Assign, counter *ir.Var, trips int) (ok bool) {
	both, _ := s.Value.(*ir.Call)
	if both == nil || both.Op != ir.And || both.Args[0] != s.Var {
		return false
	}
	equal, _ := both.Args[1].(*ir.Call)
	if equal == nil || equal.Op != ir.Eq || !equal.Args[0].Type().IsInt() {
		return false
	}
	a, b := p.walked(equal.Args[0], counter), p.walked(equal.Args[1], counter)
	if a == nil || b == nil {
		return false
	}
	p.line("%s = %[1]s && !__builtin_memcmp(&%s, &%s, %d);", p.expr(s.Var), p.expr(a), p.expr(b), trips*a.Type().Size())
	return true
}

// walked returns the first of the adjacent scalars that e takes in turn, in a local array or within
// one element, as a counter rises from 0. It returns nil if e is anything else.
func (p pointWriter) walked(e ir.Expr, counter *ir.Var) ir.Expr {
	changes := func(e ir.Expr) bool {
		v, isVar := e.(*ir.Var)
		return isVar && (v == counter || v.T == ir.Bool) || ir.Loads(e) // a Bool may be the one that the loop sets
	}
	switch e := e.(type) {
	case *ir.LocalElem:
		if e.Index == counter {
			return &ir.LocalElem{Local: e.Local, Index: ir.Int(ir.I64, 0)}
		}
	case *ir.Elem:
		steady := !slices.ContainsFunc(e.Index, func(i ir.Expr) bool { return ir.Contains(i, changes) })
		step := ir.Apply(ir.Mul, ir.I64, counter, ir.Int(ir.I64, int64(e.T.Size())))
		if steady && !e.Joined && e.Dyn != nil && p.expr(e.Dyn) == p.expr(step) {
			first := *e
			first.Dyn = nil
			return &first
		}
	}
	return nil
}
