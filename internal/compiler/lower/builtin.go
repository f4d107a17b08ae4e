package lower

import (
	"go/ast"

	"github.com/troika/troika/internal/compiler/ir"
)

// builtin lowers a call of a built-in function and returns its results.
func (l *lowerer) builtin(name string, e *ast.CallExpr) []value {
	way := "use a plain loop or assignment"
	switch name {
	case "len":
		return []value{l.indexable(l.eval(e.Args[0])).len}
	case "cap":
		return []value{l.capacity(e)}
	case "min":
		return []value{l.extreme(ir.Min, e)}
	case "max":
		return []value{l.extreme(ir.Max, e)}
	case "complex", "real", "imag":
		return []value{l.complexBuiltin(name, e)}
	case "make":
		return []value{l.make(e)}
	case "new":
		return []value{l.new(e)}
	case "append":
		return []value{l.append(e)}
	case "copy":
		return []value{l.copy(e)}
	case "clear":
		l.clear(e)
		return nil
	case "panic":
		l.panics(e)
		return nil
	case "recover":
		way = "a panic fails the whole call, so return early, and count such points with a reduction"
	case "print", "println":
		way = "to debug a kernel, call it as a plain function"
	}
	l.fail(e.Pos(), "%s is not supported in a kernel; %s", text(e.Fun), way)
	return nil
}

// extreme lowers a call of min or max.
func (l *lowerer) extreme(op ir.Op, e *ast.CallExpr) ir.Expr {
	args := l.evalAll(e.Args)
	x := l.number(args[0])
	for _, y := range args[1:] {
		x = binary(op, x, l.number(y))
	}
	return l.hold(x)
}

// new lowers a call of new, whose argument is a type or a value.
func (l *lowerer) new(e *ast.CallExpr) pointer {
	arg := e.Args[0]
	if l.info.Types[arg].IsType() {
		return pointer{l.zero(l.temporary("", l.typeOf(arg)))}
	}
	return pointer{l.own("", l.typeOf(arg), l.eval(arg))}
}
