package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// Point returns k's point function, as [abi.Kernel.Source] holds it.
func Point(k *ir.Kernel) string {
	p := pointWriter{text: new(text), k: k}
	p.types()
	p.WriteString(abi.SourceBreak)
	p.tables()
	p.scratchCapacities()
	p.function()
	return p.String()
}

type pointWriter struct {
	*text
	k *ir.Kernel
	// host says that the CPU loops are the caller. They pass the scalar block
	// by its address, and need the function inlined.
	host bool
	// inLoop says that the code is in such a loop itself, which has the frame.
	inLoop bool

	// inPlace says that the views of Bins arrays address the arrays themselves.
	inPlace bool
	// trips has the inner loops that the host may run as vectors.
	trips map[*ir.Loop]tripsLoop
	// narrowing is set for the narrow point function.
	narrowing *narrowing
}

func (p pointWriter) isNarrow(e ir.Expr) bool { return p.narrowing != nil && p.narrowing.narrow[e] }

func (p pointWriter) types() {
	// A struct is a union of arrays, one for each type of field in use. That
	// has Go's layout, and reaches a field without naming an address space.
	fields := make([][]ir.Type, len(p.k.Arrays))
	ir.InspectAll(p.k.Body, func(e ir.Expr) {
		if e, ok := e.(*ir.Elem); ok && !e.Joined {
			fields[e.Array.ID] = append(fields[e.Array.ID], e.T)
		}
	})
	for i, a := range p.k.Arrays {
		switch {
		case a.Bins && !p.inPlace:
			p.line("typedef tk_i64 TK_NAME(elem_%d);", i)
		case a.Type == ir.F64 && len(fields[i]) == 0: // the device may lack doubles
			p.line("typedef tk_u64 TK_NAME(elem_%d);", i)
		case a.Type != ir.Invalid:
			p.line("typedef %s TK_NAME(elem_%d);", ctype(a.Type), i)
		default:
			p.open("typedef union")
			p.line("tk_u%d whole[%d];", 8*a.Align, a.Size/a.Align)
			slices.Sort(fields[i])
			for _, t := range slices.Compact(fields[i]) {
				p.line("%s as_%s[%d];", ctype(t), suffix(t), a.Size/t.Size())
			}
			p.close(" TK_NAME(elem_%d);", i)
		}
	}
	for i, r := range p.k.Results {
		p.line("typedef %s TK_NAME(result_%d);", ctype(r.T), i)
	}
}

// tables writes the constant tables. They hold bits, since C has no constant
// for every float.
func (p pointWriter) tables() {
	bits := func(e ir.Expr) string { return fmt.Sprintf("%#xu", e.(*ir.Const).Bits) }
	for _, t := range p.k.Tables {
		if _, ok := t.Elems[0].(*ir.Const); !ok {
			continue
		}
		p.open("TK_TABLE %s TK_NAME(table_%d)[] =", ctype(t.T.Unsigned()), t.ID)
		for row := range slices.Chunk(t.Elems, 8) {
			p.line("%s,", strings.Join(mapped(row, bits), ", "))
		}
		p.close(";")
	}
}

// paramRun reports whether t is evenly spaced in the scalar block, and where.
func paramRun(t *ir.Table) (offset, step int, ok bool) {
	for i, e := range t.Elems {
		p, isParam := e.(*ir.Param)
		switch {
		case !isParam:
			return 0, 0, false
		case i == 0:
			offset = p.Offset
		case i == 1:
			step = p.Offset - offset
		case p.Offset != offset+i*step:
			return 0, 0, false
		}
	}
	return offset, step, true
}

// paramTables declares, inside a function, the tables made of parameters.
func (p pointWriter) paramTables() {
	for _, t := range p.k.Tables {
		_, _, inPlace := paramRun(t)
		if _, ok := t.Elems[0].(*ir.Param); ok && (!p.host || !inPlace) {
			p.line("const %s table_%d[] = {%s};", ctype(t.T), t.ID, strings.Join(mapped(t.Elems, p.expr), ", "))
		}
	}
}

func (p pointWriter) function() {
	params := []string{"TK_ENV"}
	for axis := range p.k.Desc.Rank {
		params = append(params, fmt.Sprintf("tk_i64 i%d", axis))
	}
	for i := range p.k.Results {
		params = append(params, fmt.Sprintf("TK_NAME(result_%d) *r%[1]d", i))
	}
	qualifier, name := "TK_FN", "TK_NAME(point)"
	if p.host {
		qualifier = "TK_INLINE"
	} else if p.narrowing != nil {
		name = "TK_NAME(narrow_point)"
	}
	p.open("%s void %s", qualifier, call(name, params...))
	p.paramTables()
	p.locals()
	p.stmts(p.k.Body)
	for i, r := range p.k.Results {
		p.line("*r%d = %s;", i, p.expr(r))
	}
	p.close("")
}

func (p pointWriter) stmts(list []ir.Stmt) {
	joined := 0 // statements before this one have been written
	for i, s := range list {
		if p.host && i >= joined {
			joined = i + p.joinCopies(list[i:])
		}
		if i < joined || p.narrowing != nil && p.narrowing.proved[s] {
			continue
		}
		switch s := s.(type) {
		case *ir.Assign:
			declare := ""
			if p.isNarrow(s.Var) {
				declare = "tk_i32 "
			} else if s.Define {
				declare = ctype(s.Var.T) + " "
			}
			p.line("%s%s = %s;", declare, p.expr(s.Var), p.expr(s.Value))
		case *ir.Store:
			p.line("%s = %s;", p.expr(s.To), p.expr(s.Value))
		case *ir.Accumulate:
			p.accumulate(s)
		case *ir.Bounds:
			p.line("if ((tk_u64)%s >= (tk_u64)%s) { TK_FAULT(%d); return; }", p.expr(s.Index), p.expr(s.Len), s.Site)
		case *ir.Assert:
			p.line("if (!%s) { TK_FAULT(%d); return; }", p.expr(s.Cond), s.Site)
		case *ir.If:
			p.open("if (%s)", p.condition(s.Cond))
			p.stmts(s.Then)
			if len(s.Else) > 0 {
				p.close(" else {")
				p.depth++
				p.stmts(s.Else)
			}
			p.close("")
		case *ir.Loop:
			if p.host {
				p.callTrips(s)
				p.uncheckedLoop(s)
			}
			p.labelled("for (;;) {", s.Label, s.Body)
		case *ir.Block:
			p.labelled("{", s.Label, s.Body)
		case *ir.Break:
			p.line("goto end_%d;", s.Label.ID)
		}
	}
}

func (p pointWriter) labelled(open string, label *ir.Label, body []ir.Stmt) {
	p.line("%s", open)
	p.depth++
	p.stmts(body)
	p.close(" end_%d:;", label.ID)
}

func (p pointWriter) expr(e ir.Expr) string {
	switch e := e.(type) {
	case *ir.Const:
		return literal(e).String()
	case *ir.Var:
		if e.Name == "" {
			return fmt.Sprint("v", e.ID)
		}
		return fmt.Sprintf("v%d_%s", e.ID, e.Name)
	case *ir.Index:
		return fmt.Sprintf("i%d", e.Axis)
	case *ir.Param:
		return param(e, p.host)
	case *ir.Len:
		if p.inLoop {
			return fmt.Sprintf("frame->views[%d].len[%d]", e.Array.ID, e.Axis)
		}
		return fmt.Sprintf("TK_LEN_%d(%d)", e.Array.ID, e.Axis)
	case *ir.Elem:
		at := call(fmt.Sprintf("TK_AT_%d", e.Array.ID), mapped(e.Index, p.expr)...)
		switch {
		case e.Joined:
			return p.joinedLoad(e, at)
		case e.Array.Type != ir.Invalid:
			return at
		case e.Dyn != nil:
			return fmt.Sprintf("%s.as_%s[(tk_u64)(%d + %s) / %d]", at, suffix(e.T), e.Offset, p.expr(e.Dyn), e.T.Size())
		}
		return fmt.Sprintf("%s.as_%s[%d]", at, suffix(e.T), e.Offset/e.T.Size())
	case *ir.LocalElem:
		return fmt.Sprintf("local_%d[%s]", e.Local.ID, p.expr(e.Index))
	case *ir.TableElem:
		t, i := e.Table, p.expr(e.Index)
		if _, ok := t.Elems[0].(*ir.Const); ok {
			return fromBits(t.T, fmt.Sprintf("TK_NAME(table_%d)[%s]", t.ID, i))
		}
		if offset, step, ok := paramRun(t); ok && p.host {
			return fmt.Sprintf("TK_PARAM(%s, %d + %d * %s)", suffix(t.T), offset, step, i)
		}
		return fmt.Sprintf("table_%d[%s]", t.ID, i)
	case *ir.Call:
		return p.call(e).String()
	}
	panic(fmt.Sprintf("cgen: unknown expression %T", e))
}

func param(p *ir.Param, host bool) string {
	if host {
		return fmt.Sprintf("TK_PARAM(%s, %d)", suffix(p.T), p.Offset)
	}
	word := fmt.Sprintf("(TK_WORD(%d))", p.Offset/8)
	if shift := p.Offset % 8 * 8; shift != 0 {
		word = fmt.Sprintf("(%s >> %d)", word, shift)
	}
	return fromBits(p.T, word)
}

// condition is expr for a place that has parentheses of its own.
func (p pointWriter) condition(e ir.Expr) string {
	if e, ok := e.(*ir.Call); ok {
		return p.call(e).bare
	}
	return p.expr(e)
}

func (p pointWriter) call(e *ir.Call) cexpr {
	if p.isNarrow(e) {
		return p.narrowCall(e)
	}
	return scalarOp(e.Op, e.T, e.Args[0].Type(), mapped(e.Args, p.expr))
}

func mapped[T, U any](xs []T, f func(T) U) []U {
	ys := make([]U, len(xs))
	for i, x := range xs {
		ys[i] = f(x)
	}
	return ys
}
