package gogen

import (
	"fmt"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// The code that joins a value $v at position $p to a total $V at $P. $< compares so that the better
// value is on the left. Of two zeros, the one with more bits is the lesser. The first test keeps most
// points from the others.
const (
	locateInteger = "if $v $< $V || $v == $V && $p < $P {\n$V, $P = $v, $p\n}\n"
	locateFloat   = `if !($V $< $v) {
wins := $v $< $V
if $v == $V {
wins = $bits($V) $< $bits($v) || $bits($V) == $bits($v) && $p < $P
} else if !wins && math.IsNaN(float64($v)) {
wins = !math.IsNaN(float64($V)) || $p < $P
}
if wins {
$V, $P = $v, $p
}
}
`
)

// locate returns the code that joins a point's result i, and the position after it, to their totals.
func locate(k *ir.Kernel, i int) string {
	r, code, better := k.Results[i], locateInteger, "<"
	if r.T.IsFloat() {
		code = locateFloat
	}
	if k.Desc.Results[i].Op == abi.Max {
		better = ">"
	}
	return strings.NewReplacer(
		"$v", varName(r), "$p", varName(k.Results[i+1]), "$V", fmt.Sprint("total", i), "$P", fmt.Sprint("total", i+1),
		"$<", better, "$bits", fmt.Sprintf("math.Float%dbits", r.T.Bits()),
	).Replace(code)
}
