package gogen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// unknown is the offset of a parameter that does not exist. Adding it hides a
// value from the optimiser, and the addition is left out of the code.
const unknown = -8

func multipliesFloats(e *ir.Call) bool { return e.Op == ir.Mul && e.T.IsFloat() }

func truncates(e *ir.Call) bool {
	return e.Op == ir.Convert && e.T.IsInt() && e.Args[0].Type().IsFloat()
}

func showsBits(e *ir.Call) bool { return e.Op == ir.Bitcast && e.T.IsInt() }

// KeepArithmetic stops the optimiser from folding, in a kernel that is to be an
// abi.Point, the operations whose result Go leaves to the processor.
func KeepArithmetic(k *ir.Kernel) {
	done := map[*ir.Call]bool{}
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if c, ok := e.(*ir.Call); ok && !done[c] && (multipliesFloats(c) || truncates(c) || showsBits(c)) {
			t := c.Args[0].Type()
			done[c], c.Args = true, slices.Clone(c.Args)
			c.Args[0] = &ir.Call{Op: ir.Add, T: t, Args: []ir.Expr{c.Args[0], &ir.Param{T: t, Offset: unknown}}}
		}
	})
}

// probedPoint returns the declaration of an abi.Point.
func probedPoint(k *ir.Kernel, name string) string {
	w := &writer{k: k, name: name, tables: map[*ir.Table]string{}, probing: true}
	body := w.locals() + w.stmts(k.Body)
	var b strings.Builder
	fmt.Fprintf(&b, "func %s(f *abi.Frame, s *abi.Span, probe abi.Probe) {\n%s", name, strings.Join(w.entry.lines, ""))
	b.WriteString(body)
	offset := 0
	for i, r := range k.Results {
		if k.Desc.Results[i].Op == abi.Position { // which the Go function does not return
			fmt.Fprintf(&b, "_ = %s\n", varName(r))
			continue
		}
		b.WriteString(output(fmt.Sprint(offset), varName(r), r.T))
		offset += 8
	}
	return b.String() + "}\n" + w.globals.String()
}

// probedStmt returns the code for s if an abi.Point has its own, and otherwise "".
func (w *writer) probedStmt(s ir.Stmt) string {
	if !w.probing {
		return ""
	}
	switch s := s.(type) {
	case *ir.Accumulate:
		return takeIn(s.Op, w.expr(s.To), w.expr(s.Value))
	case *ir.Bounds:
		return fmt.Sprintf("probe.Bounds(%s, %s)\n", w.expr(s.Index), w.expr(s.Len))
	case *ir.Assert:
		if strings.HasPrefix(w.k.Desc.Sites[s.Site].What, ir.OwnLimit) {
			return fmt.Sprintf("if !(%s) {\npanic(%q)\n}\n", w.expr(s.Cond), "Go goes on from here, so the two cannot be compared")
		}
		if c, ok := s.Cond.(*ir.Call); ok && c.Op == ir.Lt && c.Args[0].Type() == ir.U64 && strings.HasPrefix(w.k.Desc.Sites[s.Site].What, abi.BadIndex) {
			signed := func(e ir.Expr) string { return w.expr(ir.Apply(ir.Convert, ir.I64, e)) }
			return fmt.Sprintf("probe.Bounds(%s, %s)\n", signed(c.Args[0]), signed(c.Args[1]))
		}
		return fmt.Sprintf("probe.Assert(%s)\n", w.expr(s.Cond))
	}
	return ""
}

// probed is probedStmt for an expression.
func (w *writer) probed(e ir.Expr) string {
	if !w.probing {
		return ""
	}
	switch e := e.(type) {
	case *ir.Index:
		return w.entry.name(fmt.Sprint("i", e.Axis), spanEnd("Lo", e.Axis))
	case *ir.Elem:
		index := slices.Repeat([]string{"0"}, abi.MaxRank)
		for axis, i := range e.Index {
			index[axis] = w.expr(i)
		}
		at := fmt.Sprintf("probe.At(%d, %s)", e.Array.ID, strings.Join(index, ", "))
		if e.Dyn != nil {
			at = fmt.Sprintf("unsafe.Add(%s, %d+%s)", at, e.Offset, w.operand(e.Dyn))
		} else if e.Offset != 0 {
			at = fmt.Sprintf("unsafe.Add(%s, %d)", at, e.Offset)
		}
		return fmt.Sprintf("*(*%s)(%s)", typeName(e.T), at)
	case *ir.Call:
		return w.probedCall(e)
	}
	return ""
}

func (w *writer) probedCall(e *ir.Call) string {
	x := e.Args[0]
	if p, ok := e.Args[len(e.Args)-1].(*ir.Param); ok && p.Offset == unknown {
		return w.typed(x)
	}
	switch {
	case multipliesFloats(e):
		return fmt.Sprintf("probe.Mul%d(%s, %s)", e.T.Bits(), w.expr(x), w.expr(e.Args[1]))
	case truncates(e):
		lo, hi := e.T.Range()
		return fmt.Sprintf("%s(probe.Convertible(float64(%s), %d-1.0, %d+1.0))", typeName(e.T), w.expr(x), lo, hi)
	case showsBits(e):
		return fmt.Sprintf("math.Float%dbits(float%[1]d(probe.Visible(float64(%s))))", e.T.Bits(), w.expr(x))
	}
	return ""
}
