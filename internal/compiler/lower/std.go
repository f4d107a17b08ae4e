package lower

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// intrinsics are the functions of math and math/bits that are operators. The
// rest that kernels may call are written in package support.
var intrinsics = map[string]struct {
	op ir.Op
	t  ir.Type
}{
	"Sqrt": {ir.Sqrt, ir.F64}, "Abs": {ir.Abs, ir.F64}, "FMA": {ir.FMA, ir.F64},
	"Floor": {ir.Floor, ir.F64}, "Ceil": {ir.Ceil, ir.F64}, "Trunc": {ir.Trunc, ir.F64}, "RoundToEven": {ir.RoundToEven, ir.F64},
	"Float64bits": {ir.Bitcast, ir.U64}, "Float64frombits": {ir.Bitcast, ir.F64},
	"Float32bits": {ir.Bitcast, ir.U32}, "Float32frombits": {ir.Bitcast, ir.F32},
	"OnesCount64": {ir.OnesCount, ir.U64}, "LeadingZeros64": {ir.LeadingZeros, ir.U64}, "TrailingZeros64": {ir.TrailingZeros, ir.U64},
	"Mul64": {ir.MulHigh, ir.U64}, "Div64": {ir.DivWide, ir.U64},
}

// badQuotient is the fault of bits.Div64 and its kin.
const badQuotient = "division by zero or quotient overflow"

const kmath = "github.com/troika/troika/kmath"

// inKmath lists the functions of package math that kmath replaces.
var inKmath = strings.Fields(`Exp Exp2 Expm1 Log Log2 Log10 Log1p Pow Cbrt Hypot Sin Cos Sincos Tan Asin Acos Atan Atan2
	Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Gamma Lgamma`)

// standard returns what stands in for a function of the standard library.
func (l *lowerer) standard(decl load.Decl, e ast.Expr) load.Decl {
	path, name := decl.Pkg.Path, decl.Name
	standIn := load.StandIn(path, name)
	if _, ok := intrinsics[standIn]; ok {
		return decl
	}
	if d := l.prog.SupportFunc(standIn); d.Decl != nil {
		return d
	}
	switch {
	case path == "math/cmplx":
		l.refuseComplexFunction(name, e.Pos())
	case path == "math" && slices.Contains(inKmath, name):
		l.fail(e.Pos(), "math.%s gives different bits on different processors; use kmath.%[1]s, or kmath.%[1]s32 for a float32, from %s", name, kmath)
	case path == "math" && name == "Pow10":
		l.fail(e.Pos(), "math.Pow10 cannot run in a kernel; use kmath.Pow(10, float64(n)) from %s", kmath)
	case path == "math":
		l.fail(e.Pos(), "math.%s is not one of the exact functions that kernels may call; build it from those, or from %s", name, kmath)
	case path == "slices" && name == "SortFunc", path == "sort" && strings.HasPrefix(name, "Slice"):
		l.fail(e.Pos(), "%s is not available in a kernel, where equal elements must have one order everywhere; use slices.SortStableFunc", text(e))
	case standIn != "":
		l.fail(e.Pos(), "%s is not one of the functions of %s that kernels may call; write it as a loop", text(e), path)
	case strings.Contains(path, "/rand"):
		l.fail(e.Pos(), "%s has state that points would share; use the Philox generator of %s", text(e), kmath)
	}
	l.fail(e.Pos(), "%s cannot run in a kernel: of the standard library only math, math/bits, math/cmplx and parts of cmp, slices and sort can; call it outside and pass in the result", text(e))
	return decl
}

func (l *lowerer) intrinsic(name string, values []value, pos token.Pos) []value {
	in := intrinsics[name]
	args := make([]ir.Expr, len(values))
	for i, v := range values {
		// A call reads its arguments before any later call runs. A widening stays
		// in sight, so that the float32 forms are recognised.
		args[i] = l.read(v).(ir.Expr)
		if c, ok := args[i].(*ir.Call); ok && c.Op == ir.Convert {
			args[i] = ir.Apply(ir.Convert, c.T, l.hold(c.Args[0]))
		} else {
			args[i] = l.hold(args[i])
		}
	}
	switch in.op {
	case ir.MulHigh:
		return []value{ir.Apply(ir.MulHigh, ir.U64, args...), ir.Apply(ir.Mul, ir.U64, args...)}
	case ir.DivWide:
		l.assert(binary(ir.Lt, args[0], args[2]), pos, badQuotient)
		return []value{ir.Apply(ir.DivWide, ir.U64, args...), ir.Apply(ir.RemWide, ir.U64, args...)}
	case ir.OnesCount, ir.LeadingZeros, ir.TrailingZeros:
		return []value{ir.Apply(ir.Convert, ir.I64, ir.Apply(in.op, in.t, args...))}
	}
	return []value{ir.Apply(in.op, in.t, args...)}
}
