package abi

// Narrow is a second point function, for calls that meet some conditions. It computes
// subscripts in 32 bits, and leaves out the checks that the conditions make needless.
type Narrow struct {
	// Source follows [Kernel.Source], and defines TK_NAME(narrow_point) with the
	// parameters of TK_NAME(point). It needs one more macro: TK_WRAP(x, n) is x % n, for
	// two tk_i32 with 0 <= x < 3*n.
	Source     string
	Conditions []Condition
}

// Condition is met if, at every point of the box, each part of Value and Below fits in
// an int32, each divisor in them is positive, and Least <= Value < Below. They hold no
// Unknown, Between, Shl or Either, and no scalar that comes from a [Pointer].
type Condition struct {
	Value *Expr
	Least int
	Below *Expr // nil for no bound
}
