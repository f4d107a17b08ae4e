package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/opt"
)

// The runtime joins short rows only if a kernel is the same in all of them. A filter on an
// image of [y][x][colour] usually clamps or tests x. This form joins its rows between the edges.
const joinedForm form = abi.JoinedForm

// interior returns the kernel for those rows, or nil if it does not get the form.
func (s *loopSet) interior() *opt.Interior {
	if s.whyScalar != "" || !s.needsShort(false) {
		return nil
	}
	k := s.plain.k
	if k.Desc.Rank != 3 || k.Desc.Elementwise || len(k.Results) > 0 {
		return nil
	}
	return opt.InteriorOf(k)
}

// writeInterior prints the vector loop of the interior, and returns that.
func (s *loopSet) writeInterior(t *text) *opt.Interior {
	interior := s.interior()
	if interior != nil {
		builder{k: interior.Kernel, rows: 1, copies: 1, label: "interior"}.vectorise().write(t)
	}
	return interior
}

// joinedLoop writes the form, which leaves the edges to a scalar one if their rows are very short.
func joinedLoop(t *text, k *ir.Kernel, interior *opt.Interior, scalar form) {
	conditions := []string{"1"}
	for _, c := range interior.Conditions {
		if code := (pointWriter{text: t, k: k, host: true}).expr(c); !slices.Contains(conditions, code) {
			conditions = append(conditions, code)
		}
	}
	t.open("TK_INLINE int TK_NAME(inside)(const tk_view *views, const char *scalars, tk_i64 i0, tk_i64 i1, tk_i64 i2)")
	t.line("return %s;", strings.Join(conditions, " && "))
	t.close("")

	apart := []string{"checker"}
	for _, a := range interior.Arrays {
		apart = append(apart, fmt.Sprintf("views[%d].stride[%d] != width", a.ID, a.Rank-2))
	}
	t.open("static void TK_NAME(%s)(const tk_frame *frame, tk_span *span)", joinedForm)
	t.line("TK_ENTER;")
	t.line("const tk_view *views = frame->views;")
	t.line("const tk_i64 width = hi2 - lo2;")
	t.line("const tk_loop edges = width <= %d ? TK_NAME(%s) : TK_NAME(plain);", shortLeaf, scalar)
	t.line("if (%s) return edges(frame, span);", strings.Join(apart, " || "))
	t.line("TK_JOIN_ROWS(TK_NAME(inside), edges, TK_NAME(interior));")
	t.close("")
}
