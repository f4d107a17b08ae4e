package gogen

import (
	"fmt"
	"math"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/inspect"
	"github.com/troika/troika/internal/compiler/ir"
)

// preamble is code that runs before a loop. Go's compiler moves nothing out of one itself.
type preamble struct {
	lines []string
	names map[string]string // by value
}

// name returns a variable that holds value, declaring it with the given name if there is none.
func (p *preamble) name(name, value string) string {
	if p.names[value] == "" {
		if p.names == nil {
			p.names = map[string]string{}
		}
		p.names[value] = name
		p.lines = append(p.lines, name+" := "+value+"\n")
	}
	return p.names[value]
}

// writer writes one kernel's loops.
type writer struct {
	k          *ir.Kernel
	name       string
	entry, row preamble
	hoisted    map[*ir.Var]bool // to the row's preamble
	tables     map[*ir.Table]string
	globals    strings.Builder
	cursors    map[string]cursor // by row
	slice      *inspect.Slice    // if it is writing an abi.Inspector
	probing    bool              // it is writing an abi.Point
	inPlace    bool              // it is writing abi.Kernel.InPlace
	valid      bool              // the row's preamble has made every test that the current statement depends on
}

func newWriter(k *ir.Kernel, name string) *writer {
	return &writer{k: k, name: name, hoisted: map[*ir.Var]bool{}, tables: map[*ir.Table]string{}, cursors: map[string]cursor{}}
}

// opening returns the start of the function, once its point has been written.
func (w *writer) opening() string {
	params := "f *abi.Frame, s *abi.Span"
	if w.slice != nil {
		params += ", trace *abi.Trace"
	}
	locals := w.locals()
	return fmt.Sprintf("func %s(%s) {\n%s%s", w.name, params, strings.Join(w.entry.lines, ""), locals)
}

// loops returns the declaration of a function with the signature of abi.Kernel.Go.
// A fault ends the whole span, since the call has failed.
func (w *writer) loops() string {
	k, point := w.k, w.point()
	start, add, finish := w.results()
	last := k.Desc.Rank - 1

	var b strings.Builder
	p := func(format string, args ...any) { fmt.Fprintf(&b, format, args...) }
	b.WriteString(w.opening())
	ordered := k.Desc.SumsFloats()
	if ordered {
		p("out := 0\n")
	} else {
		p("%s", start)
	}
	sum := "s.Checker - 1"
	for axis := range last {
		p("for i%d := s.Lo[%[1]d]; i%[1]d < s.Hi[%[1]d]; i%[1]d++ {\n", axis)
		sum += fmt.Sprint(" + i", axis)
	}
	if ordered {
		p("for leaf := %s; leaf < %s; leaf = leaf | (abi.LeafLen - 1) + 1 {\n%s", spanEnd("Lo", last), spanEnd("Hi", last), start)
		p("lo, hi := leaf, min(leaf|(abi.LeafLen-1)+1, %s)\n", spanEnd("Hi", last))
	} else {
		p("lo, hi := %s, %s\n", spanEnd("Lo", last), spanEnd("Hi", last))
	}
	p("step := 1\nif s.Checker != 0 {\nlo, step = lo+(%s+lo)&1, 2\n}\n", sum)
	p("if lo < hi {\n%s", strings.Join(w.row.lines, ""))
	p("for j, n := 0, hi-lo; j < n; j += step {\ni%d := lo + j\n_ = i%[1]d\n%s%s}\n}\n", last, point, add)
	if ordered {
		p("%sout += %d\n}\n%s", finish, len(k.Results), strings.Repeat("}\n", last))
	} else {
		p("%s%s", strings.Repeat("}\n", last), finish)
	}
	p("}\n%s", &w.globals)
	return b.String()
}

// results returns the code that starts the reductions, adds a point to them and stores them.
func (w *writer) results() (start, add, finish string) {
	for i, r := range w.k.Results {
		total, t, op := fmt.Sprint("total", i), typeName(r.T), w.k.Desc.Results[i].Op
		value := total
		switch {
		case op == abi.Sum && r.T.IsFloat():
			start += fmt.Sprintf("var %s [abi.Lanes]%s\n", total, t)
			add += fmt.Sprintf("%s[j&(abi.Lanes-1)] += %s\n", total, varName(r)) // rotated, which FoldLanes allows
			value = "abi.FoldLanes(&" + total + ")"
		case op == abi.Sum:
			start += fmt.Sprintf("var %s %s\n", total, t)
			add += fmt.Sprintf("%s += %s\n", total, varName(r))
		case op == abi.Position:
			start += fmt.Sprintf("%s := %s(abi.NoPosition)\n", total, t)
		case w.k.Desc.Located(i):
			start += fmt.Sprintf("%s := %s\n", total, w.typed(identity(op, r.T)))
			add += locate(w.k, i)
		default:
			start += fmt.Sprintf("%s := %s\n", total, w.typed(identity(op, r.T)))
			pick, keeps := "min", ">"
			if op == abi.Max {
				pick, keeps = "max", "<"
			}
			update := fmt.Sprintf("%s = %s(%[1]s, %[3]s)\n", total, pick, varName(r))
			if r.T.IsFloat() { // the built-in is a long chain of dependent instructions
				update = fmt.Sprintf("if !(%s %s %s) {\n%s}\n", varName(r), keeps, total, update)
			}
			add += update
		}
		word := fmt.Sprint(8 * i)
		if w.k.Desc.SumsFloats() {
			word = "8*out+" + word
		}
		finish += output(word, value, r.T)
	}
	return start, add, finish
}

// output returns the code that stores a result at an offset from Span.Out.
func output(offset, value string, t ir.Type) string {
	if t.IsFloat() {
		value = fmt.Sprintf("math.Float%dbits(%s)", t.Bits(), value)
	} else if t.Size() < 8 {
		value = fmt.Sprintf("%s(%s)", t.Unsigned(), value)
	}
	return fmt.Sprintf("*(*uint64)(unsafe.Add(unsafe.Pointer(s.Out), %s)) = uint64(%s)\n", offset, value)
}

// identity returns the value that a Min or Max starts from.
func identity(op abi.Reduction, t ir.Type) *ir.Const {
	switch lo, hi := t.Range(); {
	case t.IsFloat() && op == abi.Min:
		return ir.Float(t, math.Inf(1))
	case t.IsFloat():
		return ir.Float(t, math.Inf(-1))
	case op == abi.Min:
		return ir.Int(t, int64(hi))
	default:
		return ir.Int(t, lo)
	}
}

// point returns the code of one point, less what it moves to the row's preamble.
func (w *writer) point() string {
	var b strings.Builder
	inOrder := true // every test so far has moved, so the next may too, and what they guard
	tests := false  // one has stayed
	for _, s := range w.k.Body {
		moves := false
		w.valid = !tests
		switch s := s.(type) {
		case *ir.Assign:
			moves = s.Var.Once && w.invariant(s.Value, inOrder)
			w.hoisted[s.Var] = moves
		case *ir.Bounds:
			inOrder = inOrder && w.invariant(s.Index, true)
			moves = inOrder
		case *ir.Assert:
			inOrder = inOrder && w.invariant(s.Cond, true)
			moves = inOrder
		case *ir.If, *ir.Loop, *ir.Block:
			inOrder, w.valid = false, false
		}
		ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) {
			switch s.(type) {
			case *ir.Bounds, *ir.Assert:
				tests = tests || !moves
			}
		})
		if code := w.stmt(s); moves {
			w.row.lines = append(w.row.lines, code)
		} else {
			b.WriteString(code)
		}
	}
	return b.String()
}

// invariant reports whether e can be computed once for a row. It may divide only if tested is set.
func (w *writer) invariant(e ir.Expr, tested bool) bool {
	ok := true
	ir.Inspect(e, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.Index:
			ok = ok && e.Axis < w.k.Desc.Rank-1
		case *ir.Var:
			ok = ok && w.hoisted[e]
		case *ir.Call:
			ok = ok && (tested || !ir.Guarded(e))
		default:
			ok = ok && !ir.Guarded(e)
		}
	})
	return ok
}

func (w *writer) stmts(list []ir.Stmt) string {
	var b strings.Builder
	for _, s := range list {
		b.WriteString(w.stmt(s))
	}
	return b.String()
}

func (w *writer) stmt(s ir.Stmt) string {
	const fault = "if %s {\ns.Fault = %d\nreturn\n}\n"
	if code := w.probedStmt(s); code != "" {
		return code
	}
	if code, differs := w.slicedStmt(s); differs {
		return code
	}
	switch s := s.(type) {
	case *ir.Assign:
		if s.Define && w.slice != nil { // its uses may be left out
			return fmt.Sprintf("%s := %s\n_ = %[1]s\n", varName(s.Var), w.typed(s.Value))
		}
		if s.Define {
			return varName(s.Var) + " := " + w.typed(s.Value) + "\n"
		}
		return varName(s.Var) + " = " + w.expr(s.Value) + "\n"
	case *ir.Store:
		to, value := w.expr(s.To), w.expr(s.Value)
		if to == value {
			value = typeName(s.To.Type()) + "(" + value + ")" // for go vet
		}
		return to + " = " + value + "\n"
	case *ir.Accumulate:
		return w.accumulate(s)
	case *ir.Bounds:
		return fmt.Sprintf(fault, w.expr(ir.Apply(ir.Ge, ir.Bool, ir.Apply(ir.Convert, ir.U64, s.Index), ir.Apply(ir.Convert, ir.U64, s.Len))), s.Site+1)
	case *ir.Assert:
		return fmt.Sprintf(fault, w.expr(ir.Apply(ir.Not, ir.Bool, s.Cond)), s.Site+1)
	case *ir.If:
		code := "if " + w.expr(s.Cond) + " {\n" + w.stmts(s.Then) + "}"
		if len(s.Else) > 0 {
			code += " else {\n" + w.stmts(s.Else) + "}"
		}
		return code + "\n"
	case *ir.Loop:
		body, cond := s.Body, "true"
		if c := s.Condition(); c != nil {
			body, cond = body[1:], w.expr(c)
		}
		code := w.stmts(body)
		if w.probing {
			code = "probe.Trip()\n" + code
		}
		return label(s.Label, body) + "for " + cond + " {\n" + code + "}\n"
	case *ir.Block:
		return label(s.Label, s.Body) + "switch {\ndefault:\n" + w.stmts(s.Body) + "}\n"
	}
	return fmt.Sprintf("break L%d\n", s.(*ir.Break).Label.ID)
}

// label declares l if body uses it.
func label(l *ir.Label, body []ir.Stmt) string {
	if !ir.Breaks(body, l) {
		return ""
	}
	return fmt.Sprintf("L%d:\n", l.ID)
}

// spanEnd returns the code for a span's Lo or Hi on an axis.
func spanEnd(end string, axis int) string {
	if axis == len(abi.Span{}.Lo) {
		return fmt.Sprint("s.", end, axis)
	}
	return fmt.Sprintf("s.%s[%d]", end, axis)
}
