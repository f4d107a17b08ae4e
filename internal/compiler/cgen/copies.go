package cgen

import (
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
	fixed := func(e *ir.Elem) bool { return e != nil && e.Dyn == nil && !slices.ContainsFunc(e.Index, ir.Loads) }
	return to, from, fixed(to) && fixed(from) && to.Offset == from.Offset && to.Array.Size == from.Array.Size
}

// joinCopies writes one move for the statements at the start of a list that copy adjacent fields
// between the same two elements, and returns how many they are. It writes nothing for fewer than two.
func (p pointWriter) joinCopies(list []ir.Stmt) (n int) {
	first, source, ok := fieldCopy(list[0])
	if !ok {
		return 0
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
	// The elements may be one and the same, which C allows in an assignment and not in a memcpy.
	p.line("{ typedef struct { char bytes[%d]; } fields; *(fields *)&%s = *(const fields *)&%s; }", end-first.Offset, p.expr(first), p.expr(source))
	return n
}
