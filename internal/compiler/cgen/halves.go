package cgen

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
)

// halves writes a loop with lanes of 16 bits, twice as many as usual, for a kernel
// that goes from small integers to small integers, as an image filter does. Sums,
// products and bit operations give the right low bits whatever their range. Every
// other operator needs its operands to fit.
type halves struct {
	code  map[*node]string  // as in node.code, with %s for each part
	parts map[*node][]*node // operands, as vectors
}

var smallAccess = regexp.MustCompile(`^TK_(LOAD|STORE)\(i32, ([iu](?:8|16)), \$0, (?:@2, )?@\d\)$`)

// halved returns the loop's 16-bit form, or nil if it has none.
func (v *vectorLoop) halved() *halves {
	if v.whole == nil || v.rows*v.copies > 1 || v.late != nil || len(v.k.Results) > 0 {
		return nil
	}
	for _, n := range v.whole.body {
		if n.live && strings.Contains(n.code, "TK_FAIL") { // a check that the segment's guard does not cover
			return nil
		}
	}
	h := &halves{map[*node]string{}, map[*node][]*node{}}
	for _, n := range v.masked.body {
		switch {
		case n.live && n.region:
			return nil
		case !n.live || n.uniform() && n.t != ir.Invalid || strings.Contains(n.code, "TK_FAIL") || n.code == "m":
		case !h.admit(n):
			return nil
		}
	}
	return h
}

// admit finds the 16-bit code of a vector or a store, if there is any.
func (h *halves) admit(n *node) bool {
	code, parts := halfCode(n)
	for _, part := range parts {
		if part.varying && h.code[part] == "" || part.uniform() && (part.t == ir.Bool || !part.live && part.constant == nil) {
			return false
		}
	}
	h.code[n], h.parts[n] = code, parts
	return code != ""
}

// halfCode returns a format for n, and the operands that fill it as vectors.
func halfCode(n *node) (format string, parts []*node) {
	if m := smallAccess.FindStringSubmatch(n.code); m != nil {
		switch mask := n.args[len(n.args)-1]; {
		case mask.code != "m":
			return "", nil
		case m[1] == "LOAD":
			return "TK_HALF_LOAD(" + m[2] + ", $0)", nil
		}
		return "TK_HALF_STORE(" + m[2] + ", $0, %s)", n.args[2:3]
	}
	if len(n.operands) == 0 || n.t.IsFloat() || n.linear() {
		return "", nil
	}
	x, y := n.operands[0], n.operands[len(n.operands)-1]
	count, constant := y.integer()
	lane := halfLane(x, y)
	switch op := n.op; {
	case x.t.IsFloat():
	case op == ir.Convert && x.t.IsInt():
		return "%s", n.operands
	case op == ir.Add, op == ir.Sub, op == ir.Mul, op == ir.And, op == ir.Or, op == ir.Xor:
		return "%s " + infix[op] + " %s", n.operands
	case op == ir.Neg:
		return "-%s", n.operands
	case op == ir.Not:
		return "~%s", n.operands
	case op == ir.Select:
		return "TK_HALF_SELECT(%s, %s, %s)", n.operands
	case op == ir.Shl && constant && count >= 0 && count < 16:
		return fmt.Sprintf("%%s << %d", count), n.operands[:1]
	case op == ir.Shr && constant && count >= 0 && count < 16 && lane != "":
		return fmt.Sprintf("(tk_halves)((%s)%%s >> %d)", lane, count), n.operands[:1]
	case op == ir.Shr && constant && count > 0 && count < 32 && x.op == ir.Mul && x.span.lo >= 0:
		// As in a division by a constant: the product is too large, but its high half will do.
		factor, ok := x.operands[1].integer()
		if up := max(16-count, 0); ok && x.operands[0].span.inside(unsignedHalf) && bits.Len64(uint64(factor))+int(up) <= 16 {
			return fmt.Sprintf("TK_HALF_HIGH(%%s, %d) >> %d", factor<<up, count+up-16), x.operands[:1]
		}
	case lane == "" || x.t == ir.Bool:
	case op.IsComparison():
		return fmt.Sprintf("(tk_halves)((%s)%%s %s (%[1]s)%%s)", lane, infix[op]), n.operands
	case op == ir.Min, op == ir.Max:
		return fmt.Sprintf("TK_HALF_%s(%s, %%s, %%s)", strings.ToUpper(op.String()), lane), n.operands
	}
	return "", nil
}

var signedHalf, unsignedHalf = interval{math.MinInt16, math.MaxInt16}, interval{0, math.MaxUint16}

// halfLane returns a vector type that holds every value of x and y, or "".
func halfLane(x, y *node) string {
	switch {
	case x.span.inside(signedHalf) && y.span.inside(signedHalf):
		return "tk_signed_halves"
	case x.span.inside(unsignedHalf) && y.span.inside(unsignedHalf):
		return "tk_halves"
	}
	return ""
}

// write prints the loop, which leaves what is too short for it to the next.
func (h *halves) write(p *printer, body []*node, guard string) {
	name := func(n *node) string { return fmt.Sprint("h", n.id) }
	p.line("#ifdef TK_HALVES")
	p.line("for (; %s && end - x >= TK_HALVES; x += TK_HALVES) {", guard)
	for _, n := range body {
		if n.live && n.uniform() && n.t != ir.Invalid {
			p.node(instance{n, 0}, false)
		}
		if h.code[n] == "" {
			continue
		}
		var parts []any
		for _, part := range h.parts[n] {
			if c, ok := part.integer(); ok {
				parts = append(parts, fmt.Sprintf("TK_HALF_SPLAT(%d)", uint16(c)))
			} else if part.uniform() {
				parts = append(parts, call("TK_HALF_SPLAT", p.spell(part, 0)))
			} else {
				parts = append(parts, name(part))
			}
		}
		if code := p.expand(instance{&node{code: fmt.Sprintf(h.code[n], parts...), args: n.args}, 0}); n.t == ir.Invalid {
			p.line("%s;", code)
		} else {
			p.line("tk_halves %s = %s;", name(n), code)
		}
	}
	p.line("}")
	p.line("#endif")
}
