package gogen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// typeName spells I64 as int, which is 64 bits wide wherever Troika runs.
func typeName(t ir.Type) string {
	if t == ir.I64 {
		return "int"
	}
	return t.String()
}

// varName has an underscore, which the emitter's own names lack.
func varName(v *ir.Var) string {
	name := strings.TrimLeft(v.Name, "0123456789")
	if name == "" {
		name = "v"
	}
	return fmt.Sprintf("%s_%d", name, v.ID)
}

// literal returns c for a context that gives it its type.
func literal(c *ir.Const) string {
	switch f := c.Float(); {
	case c.T == ir.Bool:
		return strconv.FormatBool(c.Bits != 0)
	case c.T.IsSigned():
		return strconv.FormatInt(c.Int(), 10)
	case c.T.IsUnsigned():
		return strconv.FormatUint(c.Bits, 10)
	case math.IsNaN(f) || math.IsInf(f, 0) || f == 0 && c.Bits != 0:
		return fmt.Sprintf("math.Float%dfrombits(%#x)", c.T.Bits(), c.Bits)
	default:
		return strconv.FormatFloat(f, 'g', -1, c.T.Bits())
	}
}

// typed returns e in a form that has its type without help.
func (w *writer) typed(e ir.Expr) string {
	if c, ok := e.(*ir.Const); ok && c.T != ir.Bool && c.T != ir.I64 {
		return typeName(c.T) + "(" + literal(c) + ")"
	}
	return w.expr(e)
}

var infix = map[ir.Op]string{
	ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^", ir.Shl: "<<", ir.Shr: ">>",
	ir.Eq: "==", ir.Ne: "!=", ir.Lt: "<", ir.Le: "<=", ir.Gt: ">", ir.Ge: ">=",
}

// operand returns e, in parentheses if an operator beside it would need them.
func (w *writer) operand(e ir.Expr) string {
	s := w.expr(e)
	if c, ok := e.(*ir.Call); ok && infix[c.Op] != "" && !c.T.IsFloat() || s[0] == '-' || s[0] == '^' {
		return "(" + s + ")"
	}
	return s
}

func (w *writer) expr(e ir.Expr) string {
	if code := w.probed(e); code != "" {
		return code
	}
	switch e := e.(type) {
	case *ir.Const:
		return literal(e)
	case *ir.Var:
		return varName(e)
	case *ir.Index:
		return fmt.Sprint("i", e.Axis)
	case *ir.Param:
		return w.entry.name(fmt.Sprint("p", e.Offset), fmt.Sprintf("*(*%s)(unsafe.Add(f.Scalars, %d))", typeName(e.T), e.Offset))
	case *ir.Len:
		return w.view(e.Array, "len", e.Axis)
	case *ir.Elem:
		return fmt.Sprintf("*(*%s)(%s)", typeName(e.T), w.address(e, e.Array.Size))
	case *ir.LocalElem:
		return fmt.Sprintf("local%d[%s]", e.Local.ID, w.expr(e.Index))
	case *ir.TableElem:
		return fmt.Sprintf("%s[%s]", w.table(e.Table), w.expr(e.Index))
	}
	return w.call(e.(*ir.Call))
}

func (w *writer) call(e *ir.Call) string {
	x, t := e.Args[0], typeName(e.T)
	list := func(show func(ir.Expr) string) string {
		var args []string
		for _, a := range e.Args {
			args = append(args, show(a))
		}
		return strings.Join(args, ", ")
	}
	switch e.Op {
	case ir.Neg:
		return "-" + w.operand(x)
	case ir.Not:
		if e.T == ir.Bool {
			return "!" + w.operand(x)
		}
		return "^" + w.operand(x)
	case ir.Min, ir.Max:
		return fmt.Sprintf("%s(%s)", strings.ToLower(e.Op.String()), list(w.expr))
	case ir.Select:
		return fmt.Sprintf("abi.Select[%s](%s)", t, list(w.expr))
	case ir.Convert:
		return w.convert(e.T, x)
	case ir.Bitcast:
		if e.T.IsFloat() {
			return fmt.Sprintf("math.Float%dfrombits(%s)", e.T.Bits(), w.expr(x))
		}
		return fmt.Sprintf("math.Float%dbits(%s)", e.T.Bits(), w.expr(x))
	case ir.Sqrt, ir.Abs, ir.Floor, ir.Ceil, ir.Trunc, ir.RoundToEven, ir.FMA:
		if e.T == ir.F32 {
			return fmt.Sprintf("float32(math.%s(float64(%s)))", e.Op, w.expr(x))
		}
		return fmt.Sprintf("math.%s(%s)", e.Op, list(w.expr))
	case ir.OnesCount, ir.LeadingZeros, ir.TrailingZeros:
		return fmt.Sprintf("uint64(bits.%s64(%s))", e.Op, w.expr(x))
	case ir.MulHigh, ir.DivWide, ir.RemWide:
		return fmt.Sprintf("abi.%s(%s)", e.Op, list(w.expr))
	}
	op, left, y := infix[e.Op], w.operand(x), e.Args[1]
	switch c, constant := y.(*ir.Const); {
	case e.T == ir.Bool && !e.Op.IsComparison():
		return w.logical(e)
	case e.Op == ir.Shl || e.Op == ir.Shr:
		if _, ok := x.(*ir.Const); ok {
			left = t + "(" + w.expr(x) + ")"
		}
	case e.Op == ir.Add && constant && c.T.IsSigned() && c.Int() < 0 && ir.Int(c.T, -c.Int()).Int() > 0:
		op, y = "-", ir.Int(c.T, -c.Int())
	}
	s := left + " " + op + " " + w.operand(y)
	if e.T.IsFloat() {
		return t + "(" + s + ")" // the conversion forbids fusing
	}
	return s
}

// logical joins a chain of && or ||. Inlining can make one that go vet, which
// runs with the user's tests, takes for a slip; a conversion hides it.
func (w *writer) logical(e *ir.Call) string {
	var terms []string
	var gather func(x ir.Expr)
	gather = func(x ir.Expr) {
		c, ok := x.(*ir.Call)
		if ok && c.Op == e.Op {
			gather(c.Args[0])
			gather(c.Args[1])
			return
		}
		s := w.operand(x)
		if ok && (c.Op == ir.Eq || c.Op == ir.Ne) {
			s = "bool" + s
		}
		if !slices.Contains(terms, s) {
			terms = append(terms, s)
		}
	}
	gather(e)
	return strings.Join(terms, " "+strings.Repeat(infix[e.Op], 2)+" ")
}

func (w *writer) convert(t ir.Type, x ir.Expr) string {
	s := w.expr(x)
	if !t.IsInt() || !x.Type().IsFloat() {
		return typeName(t) + "(" + s + ")"
	}
	if x.Type() == ir.F32 {
		s = "float64(" + s + ")"
	}
	switch t {
	case ir.I64:
		return "abi.ToInt(" + s + ")"
	case ir.U64:
		return "abi.ToUint64(" + s + ")"
	}
	lo, hi := t.Range()
	return fmt.Sprintf("%s(min(max(abi.ToInt(%s), %d), %d))", typeName(t), s, lo, hi)
}

// view returns a variable that holds a field of a's View. axis is -1 if it is not an array.
func (w *writer) view(a *ir.Array, field string, axis int) string {
	views := w.entry.name("views", fmt.Sprintf("unsafe.Slice(f.Views, %d)", len(w.k.Arrays)))
	name, value := fmt.Sprint(field, a.ID), fmt.Sprintf("%s[%d].%s", views, a.ID, strings.ToUpper(field[:1])+field[1:])
	if axis >= 0 {
		name, value = fmt.Sprint(name, "x", axis), fmt.Sprintf("%s[%d]", value, axis)
	}
	return w.entry.name(name, value)
}

// cursor points to the element that a row's first point reaches at a constant offset.
type cursor struct {
	name   string
	offset int
}

// address returns a pointer to e in an array whose elements take size bytes.
// The start of a row may lie outside the memory that exists, where no pointer
// may point, so it stays an integer unless the access is known to be valid.
func (w *writer) address(e *ir.Elem, size int) string {
	last := len(e.Index) - 1
	fixed, moving := w.view(e.Array, "offset", -1), []string(nil)
	for axis, i := range e.Index {
		term := w.operand(i)
		if axis < last {
			term += "*" + w.view(e.Array, "stride", axis)
		}
		if w.invariant(i, false) {
			fixed += " + " + term
		} else {
			moving = append(moving, term)
		}
	}
	base, extra := w.view(e.Array, "data", -1), e.Offset
	offset, steps := w.steps(e.Index[last])
	c, ok := w.cursors[fixed]
	if steps = steps && len(moving) == 1; steps && !ok && w.valid {
		c = cursor{w.row.name(fmt.Sprint("at", len(w.row.lines)), fmt.Sprintf("unsafe.Add(%s, (%s + lo + %d)*%d)", base, fixed, offset, size)), offset}
		w.cursors[fixed], ok = c, true
	}
	var bytes string
	if steps && ok {
		base, bytes, extra = c.name, fmt.Sprint("j*", size), extra+(offset-c.offset)*size
	} else {
		if strings.Contains(fixed, "+") {
			fixed = w.row.name(fmt.Sprint("row", len(w.row.lines)), fixed)
		}
		bytes = fmt.Sprintf("(%s)*%d", strings.Join(slices.Insert(moving, 0, fixed), " + "), size)
	}
	if extra != 0 {
		bytes += fmt.Sprintf("%+d", extra)
	}
	if e.Dyn != nil {
		bytes += " + " + w.operand(e.Dyn)
	}
	return fmt.Sprintf("unsafe.Add(%s, %s)", base, bytes)
}

// steps reports whether e is the last loop index plus a small constant.
func (w *writer) steps(e ir.Expr) (offset int, ok bool) {
	if sum, ok := e.(*ir.Call); ok && sum.Op == ir.Add {
		if c, ok := sum.Args[1].(*ir.Const); ok && c.Int() == int64(int32(c.Int())) {
			e, offset = sum.Args[0], int(c.Int())
		}
	}
	i, ok := e.(*ir.Index)
	return offset, ok && i.Axis == w.k.Desc.Rank-1
}

func (w *writer) table(t *ir.Table) string {
	if name := w.tables[t]; name != "" {
		return name
	}
	var b strings.Builder
	fmt.Fprintf(&b, "[...]%s{", typeName(t.T))
	for i, e := range t.Elems {
		if i%8 == 0 {
			b.WriteByte('\n')
		}
		b.WriteString(w.expr(e) + ", ")
	}
	b.WriteString("\n}")
	if _, ok := t.Elems[0].(*ir.Const); ok {
		w.tables[t] = fmt.Sprint(w.name, "Table", t.ID)
		fmt.Fprintf(&w.globals, "\nvar %s = %s\n", w.tables[t], &b)
	} else {
		w.tables[t] = w.entry.name(fmt.Sprint("table", t.ID), b.String())
	}
	return w.tables[t]
}
