package ir

import (
	"slices"

	"github.com/troika/troika/abi"
)

// MayAccumulateInPlace reports whether the kernel has bins, and the plain statements give their results.
func (k *Kernel) MayAccumulateInPlace() bool {
	return slices.ContainsFunc(k.Arrays, func(a *Array) bool { return a.Bins }) && !k.SumsFloatsInBins()
}

// SumsFloatsInBins reports whether some Bins array has a float sum.
func (k *Kernel) SumsFloatsInBins() bool {
	return slices.ContainsFunc(k.Arrays, func(a *Array) bool {
		return slices.ContainsFunc(a.Fields, func(f abi.Field) bool { return f.IsFloatSum() })
	})
}

// ExtremeNaN returns what a float takes from a NaN, in a statement that finds its minimum or maximum.
func (s *Accumulate) ExtremeNaN() *Const {
	return &Const{T: s.To.T, Bits: (&abi.Field{Kind: s.To.T.Kind(), Op: s.Op}).ExtremeNaN()}
}

// BinFormat returns that of a Bins array.
func (a *Array) BinFormat() *abi.BinFormat {
	return new((&abi.Array{ElemSize: a.Size, Elem: a.Type.Kind(), Fields: a.Fields}).BinFormat())
}

// IsFloatSum reports whether the statement adds to an exact sum. Any other has a [Accumulate.Word].
func (s *Accumulate) IsFloatSum() bool { return s.Op == abi.BinAdd && s.To.T.IsFloat() }

// Bin returns the statement's target in memory where each bin has so many words.
func (s *Accumulate) Bin(words int) *Elem {
	bin, scale := *s.To, 8*words/s.To.Array.BinFormat().Grain
	if bin.Offset *= scale; bin.Dyn != nil {
		bin.Dyn = Apply(Mul, I64, bin.Dyn, Int(I64, int64(scale)))
	}
	return &bin
}

// Word returns the integer that the bin's word takes in, once it is widened. For a
// minimum or maximum that is the value's key, as package abi defines it.
func (s *Accumulate) Word() Expr {
	if s.Op == abi.BinAdd || s.Op == abi.BinOr {
		return s.Value
	}
	t, u := s.To.T, s.To.T.Unsigned()
	key, sign, all := s.Value, Int(u, 1<<(t.Bits()-1)), Int(u, -1)
	switch {
	case t.IsFloat():
		key = Apply(Bitcast, u, key)
		negative := Apply(Neg, u, Apply(Shr, u, key, Int(U64, int64(t.Bits()-1))))
		key = Apply(Xor, u, key, Apply(Or, u, negative, sign))
	case t.IsSigned():
		key = Apply(Xor, u, Apply(Convert, u, key), sign)
	}
	if s.Op == abi.BinMin {
		key = Apply(Xor, u, key, all)
	}
	if t.IsFloat() {
		key = Apply(Select, u, Apply(Eq, Bool, s.Value, s.Value), key, all)
	}
	if u.Size() < U32.Size() {
		key = Apply(Convert, U32, key)
	}
	return key
}
