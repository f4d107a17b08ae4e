package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

var reductionOp = [...]ir.Op{abi.Sum: ir.Add, abi.Min: ir.Min, abi.Max: ir.Max, abi.Position: ir.Min}

// isPosition reports whether result i is joined together with the one before it.
func isPosition(k *ir.Kernel, i int) bool { return k.Desc.Results[i].Op == abi.Position }

// inLeaves reports whether result i is a float sum, whose order is fixed.
func inLeaves(k *ir.Kernel, i int) bool {
	return k.Desc.Results[i].Op == abi.Sum && k.Results[i].T.IsFloat()
}

// identity returns the value that result i starts from.
func identity(k *ir.Kernel, i int) *ir.Const {
	switch t := k.Results[i].T; k.Desc.Results[i].Op {
	case abi.Min, abi.Position:
		_, high := limits(t)
		return high
	case abi.Max:
		low, _ := limits(t)
		return low
	default:
		return &ir.Const{T: t}
	}
}

// limits returns the least and greatest values of t.
func limits(t ir.Type) (low, high *ir.Const) {
	if t.IsFloat() {
		return ir.Float(t, -inf), ir.Float(t, inf)
	}
	lo, hi := t.Range()
	return ir.Int(t, lo), ir.Int(t, int64(hi))
}

// elemBytes is the distance between neighbouring elements of a's view.
func elemBytes(a *ir.Array) int {
	if a.Bins {
		format := a.BinFormat()
		return 8 * format.Bins * format.ThreadWords
	}
	return a.Size
}

// withPoint writes the point function, and then the loops that call it.
func withPoint(t *text, k *ir.Kernel, loops ...func(*text, *ir.Kernel)) {
	pointWriter{text: t, k: k, host: true}.withLoops(loops...)
}

func (p pointWriter) elemBytes(a *ir.Array) int {
	if p.inPlace {
		return a.Size
	}
	return elemBytes(a)
}

func (p pointWriter) withLoops(loops ...func(*text, *ir.Kernel)) {
	t, k := p.text, p.k
	for _, a := range k.Arrays {
		var index, terms []string
		for axis := range a.Rank {
			index = append(index, fmt.Sprintf("i%d", axis))
			terms = append(terms, fmt.Sprintf("(i%d) * views[%d].stride[%[1]d]", axis, a.ID))
		}
		terms[a.Rank-1] = "(" + index[a.Rank-1] + ")"
		t.directive("#define %s TK_ELEM(%d, %d, %s)", call(fmt.Sprintf("TK_AT_%d", a.ID), index...), a.ID, p.elemBytes(a), strings.Join(terms, " + "))
		t.directive("#define TK_LEN_%d(axis) views[%[1]d].len[axis]", a.ID)
	}
	if !p.inPlace {
		p.trips = writeTrips(t, k)
	}
	p.types()
	p.function()
	for _, write := range loops {
		write(t, k)
	}
}

// openScalar begins a function that calls the point function.
func openScalar(t *text, k *ir.Kernel, name form, elemBytes func(*ir.Array) int) {
	t.open("static void TK_NAME(%s)(const tk_frame *frame, tk_span *span)", name)
	enter(t, k)
	// Copies that no store can alias stay in registers.
	t.line("tk_view views[%d];", max(len(k.Arrays)+len(k.Scratch()), 1))
	for i := range k.Arrays {
		t.line("TK_COPY_VIEW(%d, %d);", i, elemBytes(k.Arrays[i]))
	}
	if n := k.Desc.ScalarBytes; 0 < n && n <= maxCopiedScalars {
		t.line("TK_COPY_SCALARS(%d);", n)
	}
	allocateScratch(t, k)
	t.line("tk_i64 fault = 0;")
}

// callPoint runs the point at i0, i1, …, and leaves its results in r0, r1, ….
func callPoint(t *text, k *ir.Kernel) {
	args := []string{"views", "scalars", "&fault"}
	for axis := range k.Desc.Rank {
		args = append(args, fmt.Sprintf("i%d", axis))
	}
	for i, r := range k.Results {
		t.line("%s r%d;", ctype(r.T), i)
		args = append(args, fmt.Sprintf("&r%d", i))
	}
	t.line("%s;", call("TK_NAME(point)", args...))
	t.line("if (TK_RARELY(fault)) TK_FAIL(fault - 1);")
}

// addResult joins a point's result i to a running total.
func addResult(t *text, k *ir.Kernel, i int, total string) {
	if r := k.Results[i]; k.Desc.Located(i) {
		locatePoint(t, k, i)
	} else if !isPosition(k, i) {
		t.line("%s = %s;", total, scalarOp(reductionOp[k.Desc.Results[i].Op], r.T, r.T, []string{total, fmt.Sprintf("r%d", i)}))
	}
}

// scalarLoop writes a loop that runs one point at a time.
func scalarLoop(t *text, k *ir.Kernel) {
	openScalar(t, k, scalarForm, elemBytes)
	scalarNest(t, k, "TK_LANES").write(t)
	t.close("")
}

// scalarNest returns the loops of a scalar form, whose float sums have so many lanes.
func scalarNest(t *text, k *ir.Kernel, lanes string) nest {
	last := k.Desc.Rank - 1
	return nest{
		k: k,
		start: func(i int) {
			if r := k.Results[i]; inLeaves(k, i) {
				t.line("%s total%d[%s] = {0};", ctype(r.T), i, lanes)
			} else {
				t.line("%s total%d = %s;", ctype(r.T), i, literal(identity(k, i)))
			}
		},
		run: func() {
			t.line("tk_i64 step = checker ? 2 : 1, skip = checker && ((%s + checker) & 1) == 0;", parity(k, "x"))
			t.open("for (tk_u64 left = (tk_u64)(hi - x - skip + step - 1) >> (step - 1), i%d = x + skip; left; left--, i%[1]d += step)", last)
			addPoint(t, k, fmt.Sprintf("i%d %% %s", last, lanes))
			t.close("")
			t.line("x = hi;")
		},
		finish: func(i int) string {
			if inLeaves(k, i) {
				return fmt.Sprintf("TK_FOLD(total%d, %s)", i, lanes)
			}
			return fmt.Sprintf("total%d", i)
		},
	}
}

// addPoint runs a point and joins its results to the totals: a float sum, to one of their lanes.
func addPoint(t *text, k *ir.Kernel, lane string) {
	callPoint(t, k)
	for i := range k.Results {
		total := fmt.Sprintf("total%d", i)
		if inLeaves(k, i) {
			total += "[" + lane + "]"
		}
		addResult(t, k, i, total)
	}
}

// uncheckedLoop writes, before an innermost counting loop, a copy that runs when
// subscripts are in range at the first trip and the last, and so at all between.
func (p pointWriter) uncheckedLoop(l *ir.Loop) {
	c, ok := l.Induction()
	if !ok || c.Cmp != ir.Lt || c.Step != 1 || !c.Var.T.IsSigned() {
		return
	}
	innermost, stores := true, false
	ir.Walk(c.Body, func(s ir.Stmt) {
		switch s.(type) {
		case *ir.Loop, *ir.Block:
			innermost = false
		case *ir.Store:
			stores = true
		}
	})
	if !innermost || stores && ir.Loads(c.Bound) {
		return
	}
	last := ir.Apply(ir.Sub, c.Var.T, c.Bound, ir.Int(c.Var.T, 1))
	run := counting{c.Var, ir.Assigned(c.Body), map[*ir.Var]ir.Expr{}}
	guards, kept := []string{p.expr(c.Var) + " >= 0"}, []ir.Stmt(nil)
	guard := func(format string, args ...any) {
		if g := fmt.Sprintf(format, args...); !slices.Contains(guards, g) {
			guards = append(guards, g)
		}
	}
	for _, s := range c.Body {
		if a, ok := s.(*ir.Assign); ok && a.Var.Once {
			run.defined[a.Var] = a.Value
		}
		b, ok := s.(*ir.Bounds)
		if !ok || run.at(b.Index, c.Var) == nil {
			kept = append(kept, s)
			continue
		}
		first, length := p.expr(run.at(b.Index, c.Var)), p.expr(b.Len)
		if first == p.expr(ir.Apply(ir.Convert, ir.I64, c.Var)) {
			guard("%s <= %s", p.expr(c.Bound), length)
			continue
		}
		guard("(tk_u64)%s < (tk_u64)%s", first, length)
		guard("(tk_u64)%s < (tk_u64)%s", p.expr(run.at(b.Index, last)), length)
	}
	if len(guards) == 1 {
		return
	}
	// The range is known not to wrap, which C's ++ lets the compiler rely on.
	p.open("if (!TK_RARELY(!(%s)))", strings.Join(guards, " && "))
	p.open("TK_UNROLL_SOME for (; %s; %s++)", p.condition(l.Condition()), p.expr(c.Var))
	p.stmts(kept)
	p.close("")
	p.line("goto end_%d;", l.Label.ID)
	p.close("")
}

// maxCopiedScalars is the largest scalar block worth copying on entry to a loop.
const maxCopiedScalars = 256
