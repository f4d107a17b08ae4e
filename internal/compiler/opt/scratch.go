package opt

import (
	"reflect"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
)

// maxPartLen is far more than the runtime allows, and keeps the sum of the parts from overflowing.
const maxPartLen = 1 << 32

// PlaceScratch gives each call of make its place, once Run has simplified the lengths. An arena of
// constant length becomes plain local arrays if those then take at most maxBytes in all.
//
// It returns the first part whose length does not follow from a call's arguments, or else nil.
func PlaceScratch(k *ir.Kernel, maxBytes int) *ir.Part {
	lengths, arenas, varying := partLengths(k)
	if varying != nil || len(arenas) == 0 {
		return varying
	}
	starts := map[*ir.Part]ir.Expr{}
	for _, arena := range arenas {
		var end ir.Expr = ir.Int(ir.I64, 0)
		for _, part := range arena.Parts {
			if n := lengths[part]; n != nil {
				n = ir.Apply(ir.Min, ir.I64, ir.Apply(ir.Max, ir.I64, n, ir.Int(ir.I64, 0)), ir.Int(ir.I64, maxPartLen))
				starts[part], end = end, ir.Apply(ir.Add, ir.I64, end, n)
			}
		}
		sizeArena(k, arena, end, maxBytes)
	}
	var place func(e ir.Expr) ir.Expr
	place = func(e ir.Expr) ir.Expr {
		if r, ok := e.(*ir.Reserve); ok {
			return starts[r.Part]
		}
		return ir.Rebuild(e, place)
	}
	var list func(old []ir.Stmt) []ir.Stmt
	list = func(old []ir.Stmt) (out []ir.Stmt) {
		for _, s := range old {
			out = append(out, rebuild(s, place, list))
		}
		return out
	}
	k.Body = list(k.Body)
	Run(k)
	skipZeros(k)
	Run(k)
	return nil
}

// partLengths returns the most that each part in use is asked for, and the arenas of those parts.
func partLengths(k *ir.Kernel) (lengths map[*ir.Part]ir.Expr, arenas []*ir.Arena, varying *ir.Part) {
	values := definitions{}
	ir.Walk(k.Body, func(s ir.Stmt) {
		if a, ok := s.(*ir.Assign); ok && a.Var.Once {
			values[a.Var] = a.Value
		}
	})
	isArgument := func(e ir.Expr) bool {
		switch e := e.(type) {
		case *ir.Param:
			return !k.Desc.IsLoaded(e.Offset)
		case *ir.Const, *ir.Len, *ir.Call:
			return true
		}
		return false
	}
	lengths = map[*ir.Part]ir.Expr{}
	ir.InspectAll(k.Body, func(e ir.Expr) {
		r, _ := e.(*ir.Reserve)
		if r == nil || varying != nil {
			return
		}
		n, ok := values.inline(r.Len, isArgument)
		if !ok {
			varying = r.Part
			return
		}
		if n = unguarded(n); lengths[r.Part] != nil && !reflect.DeepEqual(n, lengths[r.Part]) { // its loop was unrolled
			n = ir.Apply(ir.Max, ir.I64, lengths[r.Part], n)
		}
		if lengths[r.Part] = n; !slices.Contains(arenas, r.Part.Arena) {
			arenas = append(arenas, r.Part.Arena)
		}
	})
	return lengths, arenas, varying
}

// unguarded returns e in a form that is safe before the tests of its divisors.
func unguarded(e ir.Expr) ir.Expr {
	e = ir.Rebuild(e, unguarded)
	if c, ok := e.(*ir.Call); ok && ir.Guarded(c) {
		divisor := c.Args[1]
		isZero := ir.Apply(ir.Eq, ir.Bool, divisor, ir.Int(c.T, 0))
		return ir.Apply(c.Op, c.T, c.Args[0], ir.Apply(ir.Select, c.T, isZero, ir.Int(c.T, 1), divisor))
	}
	return e
}

// sizeArena gives an arena's Locals their lengths, given how many elements it has.
func sizeArena(k *ir.Kernel, arena *ir.Arena, elements ir.Expr, maxBytes int) {
	var own []*ir.Local
	fixedBytes, elemBytes := 0, 0
	for _, l := range k.Locals {
		if fixedBytes += l.Len * l.T.Size(); l.Arena == arena {
			own, elemBytes = append(own, l), elemBytes+l.PerElement*l.T.Size()
		}
	}
	c, isConstant := elements.(*ir.Const)
	for _, l := range own {
		if isConstant && fixedBytes+int(c.Int())*elemBytes <= maxBytes {
			l.Len = int(c.Int()) * l.PerElement
		} else {
			l.Length = ir.Apply(ir.Max, ir.I64, ir.Apply(ir.Mul, ir.I64, elements, ir.Int(ir.I64, int64(l.PerElement))), ir.Int(ir.I64, 1))
		}
	}
}
