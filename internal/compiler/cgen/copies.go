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
		return p.joinLoop(list)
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

// move copies bytes between two places. They may be one and the same, which C allows in an
// assignment and not in a memcpy.
func (p pointWriter) move(to, from ir.Expr, bytes int) {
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
