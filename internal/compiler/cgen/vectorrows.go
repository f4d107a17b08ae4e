package cgen

import "github.com/troika/troika/internal/compiler/ir"

// vectorRows names the loop that an ordered kernel runs for abi.VectorRows.
const vectorRows = "vector_rows"

// writeVectorRows prints that loop, and reports whether the kernel has one.
func (s *loopSet) writeVectorRows(t *text) bool {
	if s.whyScalar != "" || s.plain.nested || s.plain.k.Desc.Rank == 1 || len(s.plain.k.Results) > 0 {
		return false
	}
	k := s.plain.k
	builder{
		k: k, rows: 1, copies: 1, label: vectorRows, rowsInOrder: true, fetches: firstAccesses(k.Body, map[*ir.Array]bool{}),
	}.vectorise().write(t)
	return true
}

// writeDirections declares which way each outer axis runs, and how far ahead on it elements are
// fetched. That is 0 except on the last that has several indices.
func writeDirections(t *text, outerAxes int) {
	for axis := range outerAxes {
		t.line("const tk_i64 step%d = span->walk.reverse >> %[1]d & 1 ? -1 : 1;", axis)
		if axis < outerAxes-1 {
			t.line("const tk_i64 ahead%d = hi%d - lo%[2]d > 1 ? 0 : %d * step%[1]d;", axis, axis+1, tripsAhead)
		} else {
			t.line("const tk_i64 ahead%d = hi%[1]d - lo%[1]d > 1 ? %d * step%[1]d : 0;", axis, tripsAhead)
		}
	}
}
