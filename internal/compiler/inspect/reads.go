package inspect

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// OfReads returns the slice for abi.Kernel.Reads, or nil if the kernel is to have none. It traces the
// arrays that the kernel does not write, and on which no subscript depends.
func OfReads(k *ir.Kernel) *Slice {
	if !records(&k.Desc) {
		return nil
	}
	s := newSlice(k)
	var subscripts []ir.Expr
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if elem, ok := e.(*ir.Elem); ok {
			subscripts = append(subscripts, elem.Index...)
		}
	})
	s.collect(k.Body, subscripts)
	s.Lists, s.traced = true, map[*ir.Array]bool{}
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if elem, ok := e.(*ir.Elem); ok && !s.unknown[elem.Array] && !s.needed[elem.Array] {
			s.unknown[elem.Array], s.traced[elem.Array] = true, true
			s.Traced = append(s.Traced, elem.Array.ID)
		}
	})
	slices.Sort(s.Traced)
	if !s.cut(k) {
		return nil
	}
	return s
}

// records reports whether a kernel does nothing but store, and some store's place follows a *T.
func records(k *abi.Kernel) bool {
	if k.InOrder != nil || len(k.Results) > 0 || slices.ContainsFunc(k.Arrays, func(a abi.Array) bool { return a.Bins }) {
		return false
	}
	var loads func(x *abi.Expr) bool
	loads = func(x *abi.Expr) bool {
		return x != nil && (x.Op == abi.Scalar && k.IsLoaded(x.N) || loads(x.X) || loads(x.Y))
	}
	return slices.ContainsFunc(k.Accesses, func(a abi.Access) bool { return a.Write && slices.ContainsFunc(a.Index, loads) })
}
