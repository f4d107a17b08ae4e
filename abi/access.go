package abi

// Access is one read or write of an array element in a kernel's source.
type Access struct {
	Array int     // index into Kernel.Arrays
	Write bool    // a[i] += v is a read and a write
	Index []*Expr // one subscript for each axis of the array
	Site  int     // index into Kernel.Sites

	// Offset and Size are the bytes touched within a struct or fixed-array
	// element. Size is 0 for the whole element.
	Offset, Size int

	// Unchecked says that the code does not test these subscripts, so the
	// runtime must prove them before a launch. It is set only if every point
	// makes the access, for every value of each Between in it, and each
	// subscript is affine in the loop indices and the Betweens, whose own
	// bounds hold no loop index or Between.
	Unchecked bool

	// ReadsBack marks a read that only ever gets what the same point has written.
	ReadsBack bool
}

// Op is the operator of an Expr.
type Op uint8

// Operators are Go's, on int. What Go would wrap or fault on is unbounded.
const (
	Unknown Op = iota // any value
	Const             // N
	Index             // loop index N
	Scalar            // the integer of M bytes at offset N of the scalar block; M < 0 if it is signed
	Len               // length of array N along axis M
	Between           // any value from X to Y inclusive; equal N > 0 in one Access is one variable
	Add               // X + Y
	Sub               // X - Y
	Mul               // X * Y
	Div               // X / Y
	Mod               // X % Y
	Shl               // X << Y
	Shr               // X >> Y
	Least             // min(X, Y)
	Most              // max(X, Y)
	Either            // X or Y, as after an if
)

// Expr bounds the values of a subscript.
type Expr struct {
	Op   Op
	N, M int
	X, Y *Expr
}
