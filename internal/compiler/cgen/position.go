package cgen

import (
	"fmt"

	"github.com/troika/troika/internal/compiler/ir"
)

// A result that has a position is joined together with it, by the macros of c/position.h.

// laneTypesToLocate returns the types that those macros call T, R and D, for values of type t.
func laneTypesToLocate(t ir.Type) string {
	value, distance := laneType(t), ir.I32
	if value.Size() == 8 {
		distance = ir.I64
	}
	rank := value
	if value.IsFloat() {
		rank = distance
	}
	return fmt.Sprintf("%s, %s, %s", suffix(value), suffix(rank), suffix(distance))
}

func extremeName(k *ir.Kernel, i int) string { return macroName(reductionOp[k.Desc.Results[i].Op]) }

// locateLanes joins a vector of values of result i, and their positions, to the running totals.
func (b *builder) locateLanes(i int, values *node) {
	position := b.expr(b.k.Results[i+1])
	in := opLocate.doing(reductionOp[b.k.Desc.Results[i].Op]).of(values.t).with(int64(i), int64(i+1))
	b.effect(in, b.valueAt(position, b.firstIndex(perVector)), position.stride, values, b.mask())
}

// startLocating declares the totals of result i and its position. Those of a blocked loop start
// from its spare rows.
func (v *vectorLoop) startLocating(t *text, i int) {
	for _, n := range []int{i, i + 1} {
		start := literal(identity(v.k, n)).String()
		if v.rows > 1 {
			start = fromBits(v.k.Results[n].T, fmt.Sprintf("spare[%d]", n))
		}
		t.line("%s total%d = %s;", ctype(v.k.Results[n].T), n, start)
	}
	t.line("TK_LOCATE_START(%s, total%d, %s);", laneTypesToLocate(v.k.Results[i].T), i, literal(identity(v.k, i)))
}

// finishLocating returns the C of result i. Once that has run, its position is final too.
func (v *vectorLoop) finishLocating(i int) string {
	return fmt.Sprintf("({ TK_LOCATE_END(%s, %s, total%d, total%d) total%[3]d; })", laneTypesToLocate(v.k.Results[i].T), extremeName(v.k, i), i, i+1)
}

// locatePoint joins one point's result i, and its position, to the running totals.
func locatePoint(t *text, k *ir.Kernel, i int) {
	t.line("TK_LOCATE(%s, %s, total%d, total%d, r%[3]d, r%[4]d)", suffix(k.Results[i].T), extremeName(k, i), i, i+1)
}
