package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// A complex number is a place with two fields, its real and imaginary parts. So it is stored,
// copied, compared and summed as a struct is, and no later pass knows of it.

func isComplex(t types.Type) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&types.IsComplex != 0
}

func holdsComplex(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return holdsComplex(u.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return holdsComplex(f.Type()) })
	}
	return isComplex(t)
}

// partOf returns the type of the parts of a complex type.
func partOf(t types.Type) types.Type {
	if t.Underlying().(*types.Basic).Kind() == types.Complex64 {
		return types.Typ[types.Float32]
	}
	return types.Typ[types.Float64]
}

// complex returns a number of the complex type t, to whose precision it rounds the parts.
func (l *lowerer) complex(t types.Type, re, im ir.Expr) place {
	z := l.temporary("", t)
	for i, part := range []ir.Expr{re, im} {
		l.store(z.field(i), ir.Apply(ir.Convert, scalarType(partOf(t)), part))
	}
	z.mem.(*object).unnamed = true
	return z
}

// parts returns the present parts of a complex number.
func (l *lowerer) parts(z place) (re, im ir.Expr) {
	return l.hold(l.read(z.field(0)).(ir.Expr)), l.hold(l.read(z.field(1)).(ir.Expr))
}

// operateOnComplex applies +, -, * or /. As in Go, a product or quotient is formed in
// float64 even if its operands are complex64.
func (l *lowerer) operateOnComplex(tok token.Token, x, y place, pos token.Pos) place {
	a, b := l.parts(x)
	c, d := l.parts(y)
	if op := operators[tok]; op == ir.Add || op == ir.Sub {
		return l.complex(x.typ, binary(op, a, c), binary(op, b, d))
	}
	wide := func(part ir.Expr) ir.Expr { return l.hold(ir.Apply(ir.Convert, ir.F64, part)) }
	a, b, c, d = wide(a), wide(b), wide(c), wide(d)
	if tok == token.MUL {
		return l.complex(x.typ,
			binary(ir.Sub, binary(ir.Mul, a, c), binary(ir.Mul, b, d)),
			binary(ir.Add, binary(ir.Mul, a, d), binary(ir.Mul, b, c)))
	}
	quotient := l.invoke(l.prog.SupportFunc(load.ComplexQuotient), nil, []value{a, b, c, d}, pos)
	return l.complex(x.typ, quotient[0].(ir.Expr), quotient[1].(ir.Expr))
}

// complexBuiltin lowers a call of complex, real or imag.
func (l *lowerer) complexBuiltin(name string, e *ast.CallExpr) value {
	args := l.evalAll(e.Args)
	l.pos = e.Pos()
	switch name {
	case "real":
		return l.capture(args[0].(place).field(0))
	case "imag":
		return l.capture(args[0].(place).field(1))
	}
	return l.complex(l.typeOf(e), l.read(args[0]).(ir.Expr), l.read(args[1]).(ir.Expr))
}

// complexFormulas has what to write in place of a function of math/cmplx whose bits depend on the processor.
var complexFormulas = map[string]string{
	"Exp":   "r := kmath.Exp(real(z)); s, c := kmath.Sincos(imag(z)); complex(r*c, r*s)",
	"Rect":  "s, c := kmath.Sincos(theta); complex(r*c, r*s)",
	"Phase": "kmath.Atan2(imag(z), real(z))",
	"Polar": "cmplx.Abs(z), kmath.Atan2(imag(z), real(z))",
	"Log":   "complex(kmath.Log(cmplx.Abs(z)), kmath.Atan2(imag(z), real(z)))",
	"Log10": "complex(kmath.Log10(cmplx.Abs(z)), math.Log10E*kmath.Atan2(imag(z), real(z)))",
	"Sqrt":  "r := math.Sqrt(cmplx.Abs(z)); s, c := kmath.Sincos(kmath.Atan2(imag(z), real(z)) / 2); complex(r*c, r*s)",
	"Pow":   "u := w * complex(kmath.Log(cmplx.Abs(z)), kmath.Atan2(imag(z), real(z))); r := kmath.Exp(real(u)); s, c := kmath.Sincos(imag(u)); complex(r*c, r*s)",
	"Sin":   "s, c := kmath.Sincos(real(z)); complex(s*kmath.Cosh(imag(z)), c*kmath.Sinh(imag(z)))",
	"Cos":   "s, c := kmath.Sincos(real(z)); complex(c*kmath.Cosh(imag(z)), -s*kmath.Sinh(imag(z)))",
	"Sinh":  "s, c := kmath.Sincos(imag(z)); complex(c*kmath.Sinh(real(z)), s*kmath.Cosh(real(z)))",
	"Cosh":  "s, c := kmath.Sincos(imag(z)); complex(c*kmath.Cosh(real(z)), s*kmath.Sinh(real(z)))",
	"Tan":   "s, c := kmath.Sincos(2 * real(z)); d := c + kmath.Cosh(2*imag(z)); complex(s/d, kmath.Sinh(2*imag(z))/d)",
	"Cot":   "s, c := kmath.Sincos(2 * real(z)); d := kmath.Cosh(2*imag(z)) - c; complex(s/d, -kmath.Sinh(2*imag(z))/d)",
	"Tanh":  "s, c := kmath.Sincos(2 * imag(z)); d := c + kmath.Cosh(2*real(z)); complex(kmath.Sinh(2*real(z))/d, s/d)",
}

// refuseComplexFunction fails on a function of math/cmplx that package support lacks.
func (l *lowerer) refuseComplexFunction(name string, pos token.Pos) {
	if formula, ok := complexFormulas[name]; ok {
		l.fail(pos, "cmplx.%s gives different bits on different processors; with %s, write %s", name, kmath, formula)
	}
	l.fail(pos, "cmplx.%s gives different bits on different processors; build it from the real functions of %s", name, kmath)
}
