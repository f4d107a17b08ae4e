package cgen

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// text collects indented lines of C.
type text struct {
	strings.Builder
	depth int
}

func (t *text) line(format string, args ...any) {
	t.directive(strings.Repeat("\t", t.depth)+format, args...)
}

// directive writes a line that is not indented.
func (t *text) directive(format string, args ...any) { fmt.Fprintf(t, format+"\n", args...) }

// open starts a block, and close ends it, with more to follow the brace.
func (t *text) open(head string, args ...any) {
	t.line(head+" {", args...)
	t.depth++
}

func (t *text) close(more string, args ...any) {
	t.depth--
	t.line("}"+more, args...)
}

// cexpr is a C expression, without the parentheses that it may need.
type cexpr struct {
	bare string
	traits
}

func (c cexpr) String() string {
	if c.traits&grouped != 0 {
		return "(" + c.bare + ")"
	}
	return c.bare
}

func cexprf(t traits, format string, args ...any) cexpr {
	return cexpr{fmt.Sprintf(format, args...), t}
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
func literal(c *ir.Const) cexpr {
	switch {
	case c.T.IsFloat():
		f := c.Float()
		if math.IsInf(f, 0) || math.IsNaN(f) {
			return cexprf(0, "tk_frombits_%s(%#xu)", suffix(c.T), c.Bits)
		}
		s := cexpr{bare: strconv.FormatFloat(f, 'x', -1, 64)}
		if c.T == ir.F32 {
			s.bare += "f"
		}
		if math.Signbit(f) {
			s.traits = grouped
		}
		return s
	case c.T == ir.Bool, c.T == ir.I32 && c.Int() >= 0:
		return cexprf(0, "%d", c.Bits)
	case c.T.IsSigned() && c.Int() != math.MinInt64:
		return cexprf(0, "(%s)%d", ctype(c.T), c.Int())
	}
	return cexprf(0, "(%s)%#xu", ctype(c.T), c.Bits)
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

func macroName(op ir.Op) string { return strings.ToUpper(op.String()) }

// scalarOp applies op to scalars, giving a t. The first has type from.
func scalarOp(op ir.Op, t, from ir.Type, x []string) cexpr {
	switch {
	case op.IsComparison(), (op == ir.Add || op == ir.Sub) && t.IsFloat():
		return cexprf(grouped, "%s %s %s", x[0], infix[op], x[1])
	case op == ir.And, op == ir.Or, op == ir.Xor:
		return cexprf(0, "(%s)(%s %s %s)", ctype(t), x[0], infix[op], x[1])
	case op == ir.Not && t == ir.Bool:
		return cexprf(0, "!%s", x[0])
	case op == ir.Not:
		return cexprf(0, "(%s)~%s", ctype(t), x[0])
	case op == ir.Select:
		return cexprf(grouped, "%s ? %s : %s", x[0], x[1], x[2])
	case op == ir.Convert && from.IsFloat() && t.IsInt():
		return cexpr{bare: call(ctype(t)+"_"+suffix(from), x[0])}
	case op == ir.Convert:
		return cexprf(0, "(%s)%s", ctype(t), x[0])
	case op == ir.Bitcast && t.IsFloat():
		return cexpr{bare: call("tk_frombits_"+suffix(t), x[0])}
	case op == ir.Bitcast:
		return cexpr{bare: toBits(from, x[0])}
	}
	return cexpr{bare: call("tk_"+opName(op)+"_"+suffix(t), x...)}
}
