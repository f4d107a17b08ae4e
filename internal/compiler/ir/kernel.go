package ir

import "github.com/troika/troika/abi"

// Kernel is one translated kernel.
type Kernel struct {
	// Desc is the descriptor, complete but for Hash, Go, Vector and Source.
	// Desc.Name may hold any Unicode letter, so it is not fit for C.
	Desc abi.Kernel

	Arrays  []*Array // parallel to Desc.Arrays
	Results []*Var   // parallel to Desc.Results; defined directly in Body, read when it ends

	Vars   []*Var   // all variables; Vars[i].ID == i
	Locals []*Local // Locals[i].ID == i
	Tables []*Table // Tables[i].ID == i

	Body []Stmt // one point
}

// Array is a slice parameter. Two parameters may be the same memory, so a
// point's loads and stores keep their order; distinct points never conflict.
type Array struct {
	ID    int // index into Kernel.Arrays and the frame's views
	Rank  int
	Size  int  // of one element, in bytes; never 0
	Align int  // of one element, in bytes: 1, 2, 4 or 8
	Type  Type // of one element; Invalid for a struct or fixed array
	Bins  bool // touched only by Accumulate

	Fields []abi.Field // of a Bins array
}

// Var is a scalar variable of one point. Its scope runs from its one [Assign]
// with Define set to the end of the statement list that holds that Assign.
// As an [Expr] it is the variable's current value.
type Var struct {
	ID   int
	Name string // a hint for readers: ASCII letters and digits, perhaps empty, not unique
	T    Type
	Once bool // the defining Assign is the only one
}

// Local is a flat array private to one point, kept because it is indexed at run
// time. Its scope is the whole point, and no element is read before it is stored.
type Local struct {
	ID  int
	T   Type
	Len int // 0 if it has a Length

	// Length is set for scratch whose length is known only when a call is made. It is an I64
	// above 0, made of Const, Param, Len and Call, and is safe to evaluate anywhere.
	Length Expr

	// Arena is set for scratch. The Local has PerElement scalars of each element there.
	Arena      *Arena
	PerElement int
}

// Table is a flat read-only array that is the same for every point: a
// package-level table, or part of a parameter that is indexed at run time.
type Table struct {
	ID    int
	T     Type
	Elems []Expr // never empty; all *Const, or all *Param
}
