package cgen

import (
	"reflect"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// Both parts of a complex128 element are moved together, which halves the accesses; see c/complex.h.
var (
	opLoadHalf     = vectorCode("TK_LOAD_HALF($0, $1, $a, $b, $2)", 2, 0)
	opComplexPart  = vectorCode("TK_PART($0, $1, $a, $b)", 0, 0)
	opStoreComplex = vectorCode("TK_STORE_COMPLEX($0, $1, $a, $2, $3, $4)", 2, 0)
)

const partBytes = 8

// isStrided reports whether n reaches elements at a stride that it may not know.
func (n *node) isStrided() bool {
	return n.is(opLoadStrided) || n.is(opStoreStrided) || n.remark != "" && (n.is(opLoadHalf) || n.is(opStoreComplex))
}

// complexAddress returns that of the complex128 element of which e is a part, if it is linear.
func (b *builder) complexAddress(e *ir.Elem) (at *node, adjacent bool) {
	if id := e.Array.ID; id >= len(b.k.Desc.Arrays) || b.k.Desc.Arrays[id].Elem != reflect.Complex128 || e.T != ir.F64 || e.Array.Bins {
		return nil, false
	}
	at, holds := b.linearise(b.byteAddress(b.element(e)))
	if at == nil || at.uniform() || !holds.equals(1) {
		return nil, false
	}
	return at, at.stride.equals(2 * partBytes)
}

// loadComplex returns a part of a complex128 element, or nil if e is no such thing.
func (b *builder) loadComplex(e *ir.Elem) *node {
	at, adjacent := b.complexAddress(e)
	if at == nil {
		return nil
	}
	var halves [2]*node
	for h := range halves {
		halves[h] = b.maskedLoad(opLoadHalf.with(bit(adjacent), int64(h)), ir.F64, b.with(ir.Add, at.args[0], -int64(e.Offset)), at.stride)
		if !adjacent {
			halves[h].remark = b.k.Desc.Arrays[e.Array.ID].Name + readApart
		}
	}
	return b.vector(ir.F64, opComplexPart.with(bit(adjacent), int64(e.Offset/partBytes)), halves[:]...)
}

// storeComplex builds the first two statements of list as one, if they store the parts of a complex128 element.
func (b *builder) storeComplex(list []ir.Stmt) bool {
	var stores [2]*ir.Store
	var parts [2]*ir.Elem
	for i := range min(len(list), 2) {
		if stores[i], _ = list[i].(*ir.Store); stores[i] != nil {
			parts[i], _ = stores[i].To.(*ir.Elem)
		}
	}
	re, im := parts[0], parts[1]
	if re == nil || im == nil || re.Array != im.Array || re.Offset != 0 || im.Offset != partBytes || !reflect.DeepEqual(re.Index, im.Index) {
		return false
	}
	if readsArray(stores[1].Value) || slices.ContainsFunc(im.Index, readsArray) { // which the first store may change
		return false
	}
	at, adjacent := b.complexAddress(re)
	if at == nil {
		return false
	}
	n := b.effect(opStoreComplex.with(bit(adjacent)), at.args[0], at.stride, b.expr(stores[0].Value), b.expr(stores[1].Value), b.mask())
	if b.newEpoch(); !adjacent {
		n.remark = b.k.Desc.Arrays[re.Array.ID].Name + writtenApart
	}
	return true
}

func readsArray(e ir.Expr) bool {
	_, is := e.(*ir.Elem)
	return is || slices.ContainsFunc(ir.Operands(e), readsArray)
}
