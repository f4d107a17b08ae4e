package lower

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/troika/troika/internal/compiler/load"
)

// record is a struct that holds slices, pointers or functions. Those are resolved here and take
// no memory, so it is a value for each field, not one place. A blank field's is nil.
type record []value

// IsRecord reports whether t is the type of such a struct.
func IsRecord(t types.Type) bool {
	_, isStruct := t.Underlying().(*types.Struct)
	return isStruct && load.HoldsReferences(t)
}

// mapped returns the record of what f makes of each field.
func (r record) mapped(f func(value) value) record {
	out := make(record, len(r))
	for i, v := range r {
		out[i] = f(v)
	}
	return out
}

// recordLiteral returns the record of type t whose fields in slots have the given values.
func (l *lowerer) recordLiteral(e *ast.CompositeLit, t types.Type, slots []int, given []value) (r record) {
	for i, f := range slices.Collect(t.Underlying().(*types.Struct).Fields()) {
		switch at := slices.Index(slots, i); {
		case f.Name() == "_":
			r = append(r, nil)
		case at >= 0:
			r = append(r, l.bind(f.Name(), f.Type(), given[at], true))
		case load.HoldsReferences(f.Type()):
			l.fail(e.Pos(), "field %s would be nil, which a kernel cannot hold; give it a value", f.Name())
		default:
			r = append(r, l.zero(l.temporary(f.Name(), f.Type())))
		}
	}
	return r
}
