package hybrid

import (
	"reflect"
	"unsafe"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
)

// Assign sets *dst to *src at its place in a chain, after the results of earlier calls are
// stored. T is a number, a bool, or an array or struct of those.
//
// Unlike a [Do], it does not need the host: an accelerator that runs the whole chain goes on
// to the next call with no wait.
func Assign[T any](dst, src *T) Call {
	t := reflect.TypeFor[T]()
	switch {
	case dst == nil || src == nil:
		return Refuse(errs.Invalid("Assign through a nil pointer"))
	case !memory.IsPlainData(t):
		return Refuse(errs.Invalid("Assign of type %v, which is not made of numbers and bools; use a Do", t))
	}
	return Call{chain.NewAssign(unsafe.Pointer(dst), unsafe.Pointer(src), int(t.Size()))}
}
