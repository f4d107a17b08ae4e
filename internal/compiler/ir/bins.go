package ir

import "github.com/troika/troika/abi"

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
