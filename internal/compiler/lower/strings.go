package lower

import (
	"go/ast"
	"go/types"

	"github.com/troika/troika/internal/compiler/ir"
)

// constantString is a string. A kernel has only those that are known when it is translated.
type constantString string

// tableOf returns a slice of integers that are part of the code.
func tableOf[T int | rune | byte](kind types.BasicKind, entries []T) slice {
	return sliceOf(place{typ: types.NewArray(types.Typ[kind], int64(len(entries))), mem: &fixed{
		why: "a string is read-only",
		leaf: func(offset int, t ir.Type) ir.Expr {
			if i := offset / t.Size(); 0 <= i && i < len(entries) {
				return ir.Int(t, int64(entries[i]))
			}
			return ir.Int(t, 0) // out of range, and never reached
		},
	}})
}

func (s constantString) bytes() slice { return tableOf(types.Byte, []byte(s)) }

// runes returns what a range over s gives: the offset of each rune, and the rune.
func (s constantString) runes() (offsets, runes slice) {
	var list []int
	for offset := range s {
		list = append(list, offset)
	}
	return tableOf(types.Int, list), tableOf(types.Rune, []rune(s))
}

// convertString returns a new slice of type t with the bytes or the runes of s.
func (l *lowerer) convertString(s constantString, t *types.Slice) slice {
	from := s.bytes()
	if scalarType(t.Elem()) != ir.U8 {
		_, from = s.runes()
	}
	to := sliceOf(l.temporary("", types.NewArray(t.Elem(), from.len.(*ir.Const).Int())))
	l.store(to.backing, from.backing)
	return to
}

// panics lowers a call of panic. Its argument is not evaluated, since the call has failed
// whatever that is. So one that is not a constant string is reported as it was written.
func (l *lowerer) panics(e *ast.CallExpr) {
	what := "panic: " + text(e.Args[0])
	if l.fn.decl.Pkg == l.prog.Support {
		what = badQuotient
	} else if s, ok := l.knownString(e.Args[0]); ok {
		what = "panic: " + string(s)
	}
	l.assert(ir.Truth(false), e.Pos(), what)
}

// knownString returns the value of a string constant, or of a helper's parameter that was given one.
func (l *lowerer) knownString(e ast.Expr) (s constantString, ok bool) {
	if id, isName := ast.Unparen(e).(*ast.Ident); isName && l.info.Types[e].Value == nil {
		s, ok = l.fn.lookUp(l.info.Uses[id]).(constantString)
	} else if l.info.Types[e].Value != nil {
		s, ok = l.eval(e).(constantString)
	}
	return s, ok
}

func isString(t types.Type) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&types.IsString != 0
}
