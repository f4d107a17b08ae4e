package ir

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// substitute evaluates e with x for its Params.
func substitute(e Expr, x *Const) Expr {
	if _, ok := e.(*Param); ok {
		return x
	}
	return Rebuild(e, func(e Expr) Expr { return substitute(e, x) })
}

// A formula that is simplified before its operand is known must fold to the same bits.
func TestSimplifyKeepsEveryBit(t *testing.T) {
	for typ := I8; typ <= U64; typ++ {
		lo, hi := typ.Range()
		edges := []int64{0, 1, 2, -1, -2, 7, 8, 31, 32, 63, 64, lo, int64(hi)}
		for _, op := range []Op{Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr} {
			for _, n := range edges {
				c, shifts := Int(typ, n), op == Shl || op == Shr
				if shifts {
					c = Int(U64, n)
				}
				formulas := []func(x Expr) Expr{
					func(x Expr) Expr { return Apply(op, typ, x, c) },
					func(x Expr) Expr { return Apply(op, typ, Apply(Add, typ, x, Int(typ, int64(hi))), c) },
				}
				if !shifts {
					formulas = append(formulas, func(x Expr) Expr { return Apply(op, typ, c, x) })
				}
				for i, f := range formulas {
					for _, x := range edges {
						require.Equal(t, f(Int(typ, x)), substitute(f(&Param{T: typ}), Int(typ, x)), "%v %v, formula %d of %d and %d", typ, op, i, x, n)
					}
				}
			}
		}
	}
}

func TestSimplifyRules(t *testing.T) {
	p, q, f, g, i := &Param{T: Bool}, &Param{T: Bool, Offset: 1}, &Param{T: F32}, &Param{T: F32, Offset: 4}, &Param{T: I64}
	notP, square, product := Apply(Not, Bool, p), Apply(Mul, F32, f, f), Apply(Mul, F32, f, g)
	zero, minusZero := Float(F32, 0), Float(F32, math.Copysign(0, -1))
	for name, c := range map[string]struct{ got, want Expr }{
		"p && !p":        {Apply(And, Bool, p, notP), Truth(false)},
		"!p || p":        {Apply(Or, Bool, notP, p), Truth(true)},
		"true && p":      {Apply(And, Bool, Truth(true), p), p},
		"p || p":         {Apply(Or, Bool, p, p), p},
		"!p && q":        {Apply(And, Bool, notP, q), &Call{And, Bool, []Expr{notP, q}}},
		"select by !p":   {Apply(Select, F32, notP, f, g), &Call{Select, F32, []Expr{p, g, f}}},
		"select of one":  {Apply(Select, F32, p, f, f), f},
		"i / -1":         {Apply(Div, I64, i, Int(I64, -1)), &Call{Neg, I64, []Expr{i}}},
		"0 + f*f":        {Apply(Add, F32, zero, square), square},
		"0 + f*g":        {Apply(Add, F32, zero, product), &Call{Add, F32, []Expr{zero, product}}}, // f*g may be -0
		"f * -0":         {Apply(Mul, F32, f, minusZero), &Call{Mul, F32, []Expr{f, minusZero}}},
		"root of single": {Apply(Convert, F32, Apply(Sqrt, F64, Apply(Convert, F64, f))), &Call{Sqrt, F32, []Expr{f}}},
	} {
		assert.Equal(t, c.want, c.got, name)
	}
}
