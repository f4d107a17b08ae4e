package hybrid

import (
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
)

// Count adds one to *t at its place in a chain. Kernels take t as a *int, and may use it in
// subscripts, as in wavelet[*t].
//
// Unlike a [Do], it lets steps run together, since the runtime knows each later value of *t. A step
// in which that takes an unconditional access out of range does not begin: the run ends with
// [ErrRange] in a [*StepError]. *t is up to date at each Do and when the run returns, with an error or not.
func Count(t *int) Call {
	if t == nil {
		return Refuse(errs.Invalid("Count through a nil pointer"))
	}
	return Call{chain.NewCount(t)}
}
