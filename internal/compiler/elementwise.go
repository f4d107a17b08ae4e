package compiler

import (
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// indexUse says how a value depends on the last two loop indices.
type indexUse uint8

const (
	usesNeither indexUse = iota
	usesAffinely
	usesOtherwise
)

// indexUses holds that of each variable that is assigned once.
type indexUses map[*ir.Var]indexUse

// elementwise computes abi.Kernel.Elementwise. An access that is checked as it
// runs counts against it, since the check is a further use of an index.
func elementwise(k *ir.Kernel) bool {
	row, vars := k.Desc.Rank-2, indexUses{}
	ok := row >= 0
	ir.Walk(k.Body, func(s ir.Stmt) {
		if a, _ := s.(*ir.Assign); a != nil && a.Var.Once {
			vars[a.Var] = vars.of(a.Value, row)
			ok = ok && vars[a.Var] != usesOtherwise
			return
		}
		for _, e := range ir.Exprs(s) {
			ok = ok && vars.of(e, row) == usesNeither
		}
	})
	return ok && !slices.ContainsFunc(k.Results, func(r *ir.Var) bool { return vars[r] != usesNeither })
}

// of returns the use that e makes of index row and the next. The subscripts of an element
// do not count towards its value, as long as they are affine.
func (vars indexUses) of(e ir.Expr, row int) indexUse {
	var operands []indexUse
	most := usesNeither
	for _, x := range ir.Operands(e) {
		operands = append(operands, vars.of(x, row))
		most = max(most, operands[len(operands)-1])
	}
	switch e := e.(type) {
	case *ir.Index:
		if e.Axis >= row {
			return usesAffinely
		}
	case *ir.Var:
		return vars[e]
	case *ir.Elem:
		if most != usesOtherwise && (e.Dyn == nil || operands[len(e.Index)] == usesNeither) {
			return usesNeither
		}
	case *ir.Call:
		if e.T == ir.I64 && (e.Op == ir.Add || e.Op == ir.Sub || e.Op == ir.Mul && slices.Contains(operands, usesNeither)) {
			return most
		}
	}
	if most == usesNeither {
		return usesNeither
	}
	return usesOtherwise
}
