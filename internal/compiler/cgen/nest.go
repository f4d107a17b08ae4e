package cgen

import (
	"fmt"
	"math"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

var inf = math.Inf(1)

// nest writes the loops over a span's rows and leaves, which all forms share.
type nest struct {
	k      *ir.Kernel
	rows   int                // indices of the first axis in each pass, if more than one
	enter  func(axis int)     // if not nil, called once that outer index is set
	start  func(i int)        // declares the running total of result i
	run    func()             // covers the points from x to hi, and leaves x at hi
	finish func(i int) string // the value of that total

	directed bool // the outer axes run as writeDirections has declared
	oneLeaf  bool // no row has more
}

func (n nest) write(t *text) {
	last, ordered := n.k.Desc.Rank-1, n.k.Desc.SumsFloats()
	start := func() {
		for i := range n.k.Results {
			n.start(i)
		}
	}
	finish := func() {
		for i, r := range n.k.Results {
			t.line("*out++ = %s;", toBits(r.T, n.finish(i)))
		}
	}
	if !ordered {
		start()
	}
	for axis := range last {
		switch {
		case n.directed:
			t.open("for (tk_i64 left%d = hi%[1]d - lo%[1]d, i%[1]d = step%[1]d < 0 ? hi%[1]d - 1 : lo%[1]d; left%[1]d; left%[1]d--, i%[1]d += step%[1]d)", axis)
		case axis == 0 && n.rows > 1:
			t.open("for (tk_i64 i%d = lo%[1]d; hi%[1]d - i%[1]d >= %d; i%[1]d += %[2]d)", axis, n.rows)
		default:
			t.open("for (tk_i64 i%d = lo%[1]d; i%[1]d < hi%[1]d; i%[1]d++)", axis)
		}
		if n.enter != nil {
			n.enter(axis)
		}
	}
	switch {
	case ordered && n.oneLeaf:
		start()
		n.run()
		finish()
	case ordered:
		t.open("for (tk_i64 x = lo%d; x < hi%[1]d;)", last)
		t.line("const tk_i64 hi = tk_leaf_end(x, hi%d);", last)
		start()
		n.run()
		finish()
		t.close("")
	default:
		t.line("tk_i64 x = lo%d, hi = hi%[1]d;", last)
		n.run()
	}
	for range last {
		t.close("")
	}
	if !ordered {
		finish()
	}
}

// enter declares the bounds of the span, and the other things that every loop needs.
func enter(t *text, k *ir.Kernel) {
	t.line("TK_ENTER;")
	if hasFourthAxis(k) {
		t.line("TK_ENTER_FOURTH;")
	}
}

// hasFourthAxis reports whether a kernel's bounds do not all lie in a tk_span, so that C cannot copy them.
func hasFourthAxis(k *ir.Kernel) bool { return k.Desc.Rank > len(abi.Span{}.Lo) }

// parity returns the sum of the outer indices and x.
func parity(k *ir.Kernel, x string) string {
	sum := "(tk_u64)" + x
	for axis := range k.Desc.Rank - 1 {
		sum += fmt.Sprintf(" + i%d", axis)
	}
	return sum
}
