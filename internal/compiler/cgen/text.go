package cgen

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// text collects lines of C and indents them by their braces.
type text struct {
	strings.Builder
	depth int
}

func (t *text) line(format string, args ...any) {
	s := fmt.Sprintf(format, args...)
	if strings.HasPrefix(s, "}") {
		t.depth--
	}
	if !strings.HasPrefix(s, "#") {
		t.WriteString(strings.Repeat("\t", t.depth))
	}
	t.WriteString(s + "\n")
	if strings.HasSuffix(s, "{") {
		t.depth++
	}
}

// suffix is how the prelude spells t in the names of types and functions.
func suffix(t ir.Type) string {
	if t == ir.Bool {
		return "bool"
	}
	return t.String()[:1] + strconv.Itoa(t.Bits())
}

func ctype(t ir.Type) string { return "tk_" + suffix(t) }

func call(name string, args ...string) string { return name + "(" + strings.Join(args, ", ") + ")" }

// literal returns c as an expression that binds as tightly as a cast.
func literal(c *ir.Const) string {
	switch {
	case c.T.IsFloat():
		f := c.Float()
		if math.IsInf(f, 0) || math.IsNaN(f) {
			return fmt.Sprintf("tk_frombits_%s(%#xu)", suffix(c.T), c.Bits)
		}
		s := strconv.FormatFloat(f, 'x', -1, 64)
		if c.T == ir.F32 {
			s += "f"
		}
		if math.Signbit(f) {
			s = "(" + s + ")"
		}
		return s
	case c.T == ir.Bool, c.T == ir.I32 && c.Int() >= 0:
		return strconv.FormatUint(c.Bits, 10)
	case c.T.IsSigned() && c.Int() != math.MinInt64:
		return fmt.Sprintf("(%s)%d", ctype(c.T), c.Int())
	}
	return fmt.Sprintf("(%s)%#xu", ctype(c.T), c.Bits)
}

// fromBits reads the low bits of an unsigned integer as a t.
func fromBits(t ir.Type, bits string) string {
	if t.IsFloat() {
		return fmt.Sprintf("tk_frombits_%s((%s)%s)", suffix(t), ctype(t.Unsigned()), bits)
	}
	return fmt.Sprintf("(%s)%s", ctype(t), bits)
}

// toBits returns the bits of a t, zero-extended.
func toBits(t ir.Type, x string) string {
	if t.IsFloat() {
		return call("tk_bits_"+suffix(t), x)
	}
	return fmt.Sprintf("(%s)%s", ctype(t.Unsigned()), x)
}

var infix = map[ir.Op]string{
	ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.Shl: "<<", ir.Shr: ">>",
	ir.And: "&", ir.Or: "|", ir.Xor: "^",
	ir.Eq: "==", ir.Ne: "!=", ir.Lt: "<", ir.Le: "<=", ir.Gt: ">", ir.Ge: ">=",
}

// opName is how the prelude spells op in the names of functions.
func opName(op ir.Op) string {
	switch op {
	case ir.RoundToEven:
		return "roundeven"
	case ir.OnesCount:
		return "ones"
	case ir.MulHigh:
		return "mulhi"
	}
	return strings.ToLower(op.String())
}

// scalarOp applies op to scalars, giving a t. The first has type from.
func scalarOp(op ir.Op, t, from ir.Type, x []string) string {
	switch {
	case op.IsComparison(), (op == ir.Add || op == ir.Sub) && t.IsFloat():
		return fmt.Sprintf("(%s %s %s)", x[0], infix[op], x[1])
	case op == ir.And, op == ir.Or, op == ir.Xor:
		return fmt.Sprintf("(%s)(%s %s %s)", ctype(t), x[0], infix[op], x[1])
	case op == ir.Not && t == ir.Bool:
		return "!" + x[0]
	case op == ir.Not:
		return fmt.Sprintf("(%s)~%s", ctype(t), x[0])
	case op == ir.Select:
		return fmt.Sprintf("(%s ? %s : %s)", x[0], x[1], x[2])
	case op == ir.Convert && from.IsFloat() && t.IsInt():
		return call(ctype(t)+"_"+suffix(from), x[0])
	case op == ir.Convert:
		return fmt.Sprintf("(%s)%s", ctype(t), x[0])
	case op == ir.Bitcast && t.IsFloat():
		return call("tk_frombits_"+suffix(t), x[0])
	case op == ir.Bitcast:
		return toBits(from, x[0])
	}
	return call("tk_"+opName(op)+"_"+suffix(t), x...)
}
