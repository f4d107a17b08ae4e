package cgen

import (
	"fmt"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// A struct that goes from one array to another is lowered field by field. A C compiler cannot
// join those moves, since for all it knows each store changes what the next one loads.

// fieldCopy returns the two sides of s, if it copies a field to the same field of another element.
func fieldCopy(s ir.Stmt) (to, from *ir.Elem, ok bool) {
	store, ok := s.(*ir.Store)
	if !ok {
		return nil, nil, false
	}
	to, _ = store.To.(*ir.Elem)
	from, _ = store.Value.(*ir.Elem)
	return to, from, sameField(to, from)
}

// sameField reports whether two accesses, which may be nil, are to one part of their elements.
// They are then the same memory, or share none.
func sameField(a, b *ir.Elem) bool {
	fixed := func(e *ir.Elem) bool {
		return e != nil && e.Dyn == nil && !e.Joined && !slices.ContainsFunc(e.Index, ir.Loads)
	}
	return fixed(a) && fixed(b) && a.Offset == b.Offset && a.Array.Size == b.Array.Size
}

// joinCopies writes one move for the statements at the start of a list that copy adjacent fields
// between the same two elements, and returns how many they are. It writes nothing for fewer than two.
func (p pointWriter) joinCopies(list []ir.Stmt) (n int) {
	first, source, ok := fieldCopy(list[0])
	if !ok {
		return p.joinCopyLoop(list)
	}
	sameElement := func(a, b *ir.Elem) bool {
		return a.Array == b.Array && slices.Equal(mapped(a.Index, p.expr), mapped(b.Index, p.expr))
	}
	end := first.Offset
	for ; n < len(list); n++ {
		to, from, ok := fieldCopy(list[n])
		if !ok || to.Offset != end || !sameElement(to, first) || !sameElement(from, source) {
			break
		}
		end += to.T.Size()
	}
	if n < 2 {
		return 0
	}
	p.move(first, source, end-first.Offset)
	return n
}

// joinCopyLoop is joinCopies for the start of a counter and its loop, which is how a long array is copied.
func (p pointWriter) joinCopyLoop(list []ir.Stmt) (n int) {
	if len(list) < 2 {
		return 0
	}
	start, _ := list[0].(*ir.Assign)
	loop, _ := list[1].(*ir.Loop)
	if start == nil || loop == nil || !start.Define {
		return 0
	}
	c, ok := loop.Counter()
	first, _ := start.Value.(*ir.Const)
	trips, _ := c.Bound.(*ir.Const)
	counts := ok && c.Var == start.Var && c.Var.T == ir.I64 && c.Cmp == ir.Lt && c.Step == 1
	if !counts || first == nil || first.Int() != 0 || trips == nil || trips.Int() <= 0 || len(c.Body) != 1 {
		return 0
	}
	store, _ := c.Body[0].(*ir.Store)
	if store == nil {
		return 0
	}
	to, from := p.walked(store.To, c.Var), p.walked(store.Value, c.Var)
	if !sameField(to, from) {
		return 0
	}
	p.move(to, from, int(trips.Int())*to.T.Size())
	p.line("tk_i64 %s = %s;", p.expr(c.Var), p.expr(trips))
	return 2
}

// walked returns the first of the scalars that e takes in turn, within one element, as a counter
// rises from 0. It returns nil if e is anything else.
func (p pointWriter) walked(e ir.Expr, counter *ir.Var) *ir.Elem {
	elem, _ := e.(*ir.Elem)
	usesCounter := func(i ir.Expr) bool { return ir.Contains(i, func(e ir.Expr) bool { return e == counter }) }
	if elem == nil || elem.Dyn == nil || slices.ContainsFunc(elem.Index, usesCounter) {
		return nil
	}
	if p.expr(elem.Dyn) != p.expr(ir.Apply(ir.Mul, ir.I64, counter, ir.Int(ir.I64, int64(elem.T.Size())))) {
		return nil
	}
	first := *elem
	first.Dyn = nil
	return &first
}

// move copies bytes between two elements. They may be one and the same, which C allows in an
// assignment and not in a memcpy.
func (p pointWriter) move(to, from *ir.Elem, bytes int) {
	p.line("{ typedef struct { char bytes[%d]; } fields; *(fields *)&%s = *(const fields *)&%s; }", bytes, p.expr(to), p.expr(from))
}

// joinedLoad returns the C of a load that is marked Joined, given that of the element in which it starts.
func (p pointWriter) joinedLoad(e *ir.Elem, element string) string {
	offset := fmt.Sprint(e.Offset)
	if e.Dyn != nil {
		offset += " + " + p.expr(e.Dyn)
	}
	return fmt.Sprintf("({ %s word; __builtin_memcpy(&word, (const char *)&%s + (%s), sizeof word); word; })", ctype(e.T), element, offset)
}
