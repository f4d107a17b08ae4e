package gogen

import (
	"fmt"

	"github.com/troika/troika/internal/compiler/inspect"
	"github.com/troika/troika/internal/compiler/ir"
)

// inspector returns the declaration of the function for abi.Inspector.Trace.
func inspector(k *ir.Kernel, name string, slice *inspect.Slice) string {
	w := newWriter(k, name)
	w.slice = slice
	return w.inOrder(w.stmts(k.Body), "", "")
}

// slicedStmt returns the code for a statement in an inspector, unless that is the usual code.
func (w *writer) slicedStmt(s ir.Stmt) (code string, differs bool) {
	if w.slice != nil && w.slice.Skips(s) {
		return "", true
	}
	if w.slice == nil || w.slice.Keeps(s) {
		return "", false
	}
	var written ir.Expr
	if store, ok := s.(*ir.Store); ok {
		written = store.To
	}
	for _, e := range ir.Exprs(s) {
		ir.Inspect(e, func(e ir.Expr) {
			if elem, ok := e.(*ir.Elem); ok && w.slice.Traces(elem) {
				code += w.trace(elem, e == written)
			}
		})
	}
	if branch, ok := s.(*ir.If); ok {
		code += "{\n" + w.stmts(branch.Then) + "}\n{\n" + w.stmts(branch.Else) + "}\n"
	}
	return code, true
}

func (w *writer) trace(e *ir.Elem, write bool) string {
	element := w.operand(e.Index[0])
	for axis := 1; axis < len(e.Index); axis++ {
		element = fmt.Sprintf("(%s*%s + %s)", element, w.view(e.Array, "len", axis), w.operand(e.Index[axis]))
	}
	method := "Read"
	if write {
		method = "Write"
	} else if w.slice.Lists {
		method = "List"
	}
	return fmt.Sprintf("trace.%s(%d, %s)\n", method, e.Array.ID, element)
}
