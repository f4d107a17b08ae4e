package ir

import "reflect"

// Type is the type of a scalar. Go's int is I64; uint and uintptr are U64.
type Type uint8

// The types. In memory a Bool is one byte that holds 0 or 1.
const (
	Invalid Type = iota
	Bool
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F32
	F64
)

var typeInfo = [...]struct {
	kind reflect.Kind
	size int
}{
	Bool: {reflect.Bool, 1},
	I8:   {reflect.Int8, 1}, I16: {reflect.Int16, 2}, I32: {reflect.Int32, 4}, I64: {reflect.Int64, 8},
	U8: {reflect.Uint8, 1}, U16: {reflect.Uint16, 2}, U32: {reflect.Uint32, 4}, U64: {reflect.Uint64, 8},
	F32: {reflect.Float32, 4}, F64: {reflect.Float64, 8},
}

// String returns the Go name of t, such as "int64".
func (t Type) String() string { return t.Kind().String() }

// Kind returns the fixed-width kind of t.
func (t Type) Kind() reflect.Kind { return typeInfo[t].kind }

// Size returns the size of t in bytes.
func (t Type) Size() int { return typeInfo[t].size }

// Bits returns the size of t in bits.
func (t Type) Bits() int { return 8 * t.Size() }

// IsSigned reports whether t is a signed integer.
func (t Type) IsSigned() bool { return I8 <= t && t <= I64 }

// IsUnsigned reports whether t is an unsigned integer.
func (t Type) IsUnsigned() bool { return U8 <= t && t <= U64 }

// IsInt reports whether t is an integer.
func (t Type) IsInt() bool { return I8 <= t && t <= U64 }

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// Unsigned returns the unsigned integer of t's size.
func (t Type) Unsigned() Type { return [...]Type{1: U8, 2: U16, 4: U32, 8: U64}[t.Size()] }
