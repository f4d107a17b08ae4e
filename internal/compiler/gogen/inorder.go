package gogen

import (
	"fmt"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// inOrderLoops returns the declaration of the function for abi.InOrder.Go.
func inOrderLoops(k *ir.Kernel, name string) string {
	w := newWriter(k, name)
	point := w.point()
	start, add, finish := w.results()
	if k.Desc.SumsFloats() {
		start, add, finish = "", storeTerms(k), ""
	}
	return w.inOrder(point+add, start, finish)
}

// inOrder returns a function that runs some code at each point in order, and other code before and after them all.
func (w *writer) inOrder(point, start, finish string) string {
	last := w.k.Desc.Rank - 1
	var b strings.Builder
	p := func(format string, args ...any) { fmt.Fprintf(&b, format, args...) }
	p("%s%s", w.opening(), start)
	sum := "s.Checker - 1"
	for axis := range last {
		p("for turn := range s.Hi[%d] - s.Lo[%[1]d] {\ni%[1]d := s.Nth(%[1]d, turn)\n", axis)
		sum += fmt.Sprint(" + i", axis)
	}
	p("lo, hi := %s, %s\nstep := 1\nif s.Checker != 0 {\nlo, step = lo+(%s+lo)&1, 2\n}\n", spanEnd("Lo", last), spanEnd("Hi", last), sum)
	p("if lo < hi {\n%s", strings.Join(w.row.lines, ""))
	p("j, n := 0, hi-lo\nif s.Walk.Reverse>>%d&1 != 0 {\nj, step = (n-1)&-step, -step\n}\n", last)
	p("for ; uint(j) < uint(n); j += step {\ni%d := lo + j\n_ = i%[1]d\n%s}\n}\n", last, point)
	p("%s%s}\n%s", strings.Repeat("}\n", last), finish, &w.globals)
	return b.String()
}

// storeTerms returns the code that stores one point's results.
func storeTerms(k *ir.Kernel) (code string) {
	at := ""
	for axis := range k.Desc.Rank {
		stride := fmt.Sprintf("s.Walk.TermStride[%d]", axis)
		if axis == len(abi.Walk{}.TermStride) {
			stride = fmt.Sprint(len(k.Results))
		}
		at += fmt.Sprintf("(i%d-%s)*%s+", axis, spanEnd("Lo", axis), stride)
	}
	for i, r := range k.Results {
		code += output(fmt.Sprintf("8*(%s%d)", at, i), varName(r), r.T)
	}
	return code
}
