package ir

import "math"

// Expr is a scalar expression: *Const, *Var, *Index, *Param, *Len, *Elem,
// *LocalElem, *TableElem, *Call or *Reserve.
type Expr interface {
	Type() Type
}

// Const is a constant. A float may be infinite, NaN or negative zero.
type Const struct {
	T    Type
	Bits uint64 // the value's own bits, zero-extended
}

// Index is a loop index, an I64. Axis 0 is the slowest.
type Index struct{ Axis int }

// Param is the scalar at a byte offset, aligned to its size, of the scalar block.
type Param struct {
	T      Type
	Offset int
}

// Len is the length of an array along an axis, an I64.
type Len struct {
	Array *Array
	Axis  int
}

// Elem is a scalar in an array: the element itself, or if that is a struct or
// fixed array, the part that starts Offset + Dyn bytes into it.
type Elem struct {
	T      Type
	Array  *Array
	Index  []Expr // an I64 for each axis
	Offset int
	Dyn    Expr // nil, or an I64 count of bytes, as for a[i].v[j]
	Site   int  // index into Desc.Sites

	// Joined marks a load of several smaller scalars as one, which may be unaligned and span
	// elements. Only the CPU's C loops have such loads, from arrays that they do not write.
	Joined bool
}

// LocalElem is an element of a Local.
type LocalElem struct {
	Local *Local
	Index Expr // I64
}

// TableElem is an element of a Table.
type TableElem struct {
	Table *Table
	Index Expr // I64
}

// Call applies an operator to its arguments, giving a T.
type Call struct {
	Op   Op
	T    Type
	Args []Expr
}

// Op is an operator. Arguments have the Call's type unless noted. Integers wrap
// at their own width, and each float operation is rounded by itself.
type Op uint8

// The operators.
const (
	Add Op = iota + 1
	Sub
	Mul
	Div // integers: truncated; y != 0; the least value / -1 is the least value
	Rem // integers only: takes x's sign; y != 0; x % -1 is 0
	Neg // floats: flips the sign bit, of zero too
	Min // Go's built-in: NaN if either is NaN, and -0 < +0
	Max

	And // integers, or Bool; both arguments are always safe to evaluate
	Or
	Xor // integers only
	Not // complement of an integer, or negation of a Bool

	// The count y is of any unsigned type. One of the width or more gives 0, or
	// for Shr of a negative x, -1. A constant count is less than the width.
	Shl
	Shr

	// Comparisons give Bool from two arguments of one type. Eq and Ne take Bool too.
	Eq
	Ne
	Lt
	Le
	Gt
	Ge

	Select // (cond Bool, x, y): x if cond, else y; both are always safe to evaluate

	// Convert takes any other number. Integers wrap; to a float rounds once, to
	// nearest even; float to integer truncates, saturates at T's own range, and
	// gives 0 for NaN.
	Convert
	Bitcast // F32 to or from U32; F64 to or from U64

	// These take F32 or F64 and are exact or correctly rounded.
	Sqrt
	Abs
	Floor
	Ceil
	Trunc
	RoundToEven
	FMA // F64 only: x*y + z, rounded once

	// These take and give U64.
	OnesCount
	LeadingZeros  // 64 for 0
	TrailingZeros // 64 for 0
	MulHigh       // the upper word of x*y

	// (hi, lo, y): the quotient and remainder of two words by one. Unless hi < y they
	// may give anything, but are still safe to evaluate.
	DivWide
	RemWide
)

var opNames = [...]string{
	Add: "Add", Sub: "Sub", Mul: "Mul", Div: "Div", Rem: "Rem", Neg: "Neg", Min: "Min", Max: "Max",
	And: "And", Or: "Or", Xor: "Xor", Not: "Not", Shl: "Shl", Shr: "Shr",
	Eq: "Eq", Ne: "Ne", Lt: "Lt", Le: "Le", Gt: "Gt", Ge: "Ge",
	Select: "Select", Convert: "Convert", Bitcast: "Bitcast",
	Sqrt: "Sqrt", Abs: "Abs", Floor: "Floor", Ceil: "Ceil", Trunc: "Trunc", RoundToEven: "RoundToEven", FMA: "FMA",
	OnesCount: "OnesCount", LeadingZeros: "LeadingZeros", TrailingZeros: "TrailingZeros", MulHigh: "MulHigh",
	DivWide: "DivWide", RemWide: "RemWide",
}

func (op Op) String() string { return opNames[op] }

// IsComparison reports whether op is one of Eq, Ne, Lt, Le, Gt and Ge.
func (op Op) IsComparison() bool { return Eq <= op && op <= Ge }

// Commutes reports whether the integer operands of op may change places.
func (op Op) Commutes() bool { return op == Add || op == Mul || op == And || op == Or || op == Xor }

// Mirrored returns the comparison that has its operands exchanged.
func (op Op) Mirrored() Op { return [...]Op{Eq: Eq, Ne: Ne, Lt: Gt, Le: Ge, Gt: Lt, Ge: Le}[op] }

func (e *Const) Type() Type     { return e.T }
func (e *Var) Type() Type       { return e.T }
func (e *Index) Type() Type     { return I64 }
func (e *Param) Type() Type     { return e.T }
func (e *Len) Type() Type       { return I64 }
func (e *Elem) Type() Type      { return e.T }
func (e *LocalElem) Type() Type { return e.Local.T }
func (e *TableElem) Type() Type { return e.Table.T }
func (e *Call) Type() Type      { return e.T }

// Int returns the integer or Bool v, wrapped to t.
func Int(t Type, v int64) *Const {
	return &Const{t, uint64(v) & (math.MaxUint64 >> (64 - t.Bits()))}
}

// Float returns the float v, rounded to t.
func Float(t Type, v float64) *Const {
	if t == F32 {
		return &Const{t, uint64(math.Float32bits(float32(v)))}
	}
	return &Const{t, math.Float64bits(v)}
}

// Int returns the value of an integer or Bool, sign-extended if it is signed.
func (e *Const) Int() int64 {
	if e.T.IsSigned() {
		pad := 64 - e.T.Bits()
		return int64(e.Bits) << pad >> pad
	}
	return int64(e.Bits)
}

// Float returns the value of a float.
func (e *Const) Float() float64 {
	if e.T == F32 {
		return float64(math.Float32frombits(uint32(e.Bits)))
	}
	return math.Float64frombits(e.Bits)
}
