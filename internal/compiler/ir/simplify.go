package ir

import "slices"

// Value is a typed value that equals only itself, such as an Expr.
type Value interface {
	comparable
	Type() Type
}

// Algebra makes values of one representation and takes them apart.
type Algebra[V Value] interface {
	// Apply returns the result of op, simplified.
	Apply(op Op, t Type, args ...V) V
	Constant(c *Const) V
	// Parts returns the constant that v is, or else the operator and operands that
	// give it. They are all zero if neither is known.
	Parts(v V) (c *Const, op Op, operands []V)
}

// Simplify returns a simpler value with the very bits of op's result, or the zero V
// if it knows of none. These are all the identities that hold for any operands.
func Simplify[V Value](a Algebra[V], op Op, t Type, args []V) (none V) {
	r := rules[V]{a}
	x, y := args[0], args[len(args)-1]
	var constants []*Const
	for _, v := range args {
		if c := r.constant(v); c != nil {
			constants = append(constants, c)
		}
	}
	switch {
	case op == Select:
		return r.choice(x, args[1], y)
	case op == Convert && x.Type() == t:
		return x
	case len(constants) == len(args):
		return a.Constant(fold(op, t, constants))
	case len(args) == 1:
		return r.unary(op, t, x)
	case op == Add && t.IsFloat() && r.isZero(x) && r.isSquare(y):
		return y // the start of a sum of squares; a square is never -0
	case t.IsFloat(), op.IsComparison(), op == DivWide, op == RemWide:
		return none
	case r.constant(x) != nil && op.Commutes():
		return a.Apply(op, t, y, x)
	case t == Bool:
		return r.logic(op, x, y)
	case r.constant(y) != nil:
		return r.withConstant(op, x, r.constant(y))
	}
	return none
}

type rules[V Value] struct{ Algebra[V] }

func (r rules[V]) constant(v V) *Const {
	c, _, _ := r.Parts(v)
	return c
}

// match returns v's operands if op gives it, and otherwise nil.
func (r rules[V]) match(op Op, v V) []V {
	if _, actual, operands := r.Parts(v); actual == op {
		return operands
	}
	return nil
}

func (r rules[V]) isZero(v V) bool { return r.constant(v) != nil && r.constant(v).Bits == 0 }

func (r rules[V]) isSquare(v V) bool {
	factors := r.match(Mul, v)
	return factors != nil && factors[0] == factors[1]
}

func (r rules[V]) negates(x, y V) bool { return slices.Contains(r.match(Not, x), y) }

func (r rules[V]) choice(cond, x, y V) (none V) {
	switch inverse := r.match(Not, cond); {
	case r.isZero(cond):
		return y
	case r.constant(cond) != nil, x == y:
		return x
	case inverse != nil:
		return r.Apply(Select, x.Type(), inverse[0], y, x)
	}
	return none
}

func (r rules[V]) unary(op Op, t Type, x V) (none V) {
	switch _, inner, operands := r.Parts(x); {
	case inner == op && (op == Not || op == Neg || op == Bitcast):
		return operands[0]
	case op == Convert && t == F32 && Sqrt <= inner && inner <= RoundToEven:
		// float32(math.Sqrt(float64(x))) is how Go spells the float32 operation.
		if narrow := r.match(Convert, operands[0]); narrow != nil && narrow[0].Type() == F32 {
			return r.Apply(inner, F32, narrow[0])
		}
	}
	return none
}

func (r rules[V]) logic(op Op, x, y V) (none V) {
	switch c, absorbing := r.constant(y), Truth(op == Or); {
	case op == Xor:
	case c != nil && *c == *absorbing, r.negates(x, y), r.negates(y, x):
		return r.Constant(absorbing)
	case c != nil, x == y:
		return x
	}
	return none
}

// withConstant simplifies an integer operation whose second operand is c.
func (r rules[V]) withConstant(op Op, x V, c *Const) (none V) {
	t, n := x.Type(), c.Int()
	minusOne := n == -1 && t.IsSigned()
	overshifts := (op == Shl || op == Shr) && c.Bits >= uint64(t.Bits())
	switch sum := r.match(Add, x); {
	case op == Min, op == Max, op == MulHigh:
	case n == 0 && (op == Mul || op == And || op == Div), // a division by zero is never reached
		op == Rem && (n == 0 || n == 1 || minusOne),
		overshifts && (op == Shl || t.IsUnsigned()):
		return r.Constant(Int(t, 0))
	case n == 0, n == 1 && (op == Mul || op == Div):
		return x
	case overshifts:
		return r.Apply(Shr, t, x, r.Constant(Int(c.T, int64(t.Bits()-1))))
	case op == Div && minusOne:
		return r.Apply(Neg, t, x)
	case op == Sub && t.IsSigned():
		return r.Apply(Add, t, x, r.Constant(Int(t, -n)))
	case op == Add && sum != nil && r.constant(sum[1]) != nil:
		return r.Apply(Add, t, sum[0], r.Constant(Int(t, n+r.constant(sum[1]).Int())))
	}
	return none
}
