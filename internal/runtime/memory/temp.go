package memory

import (
	"github.com/troika/troika/internal/runtime/errs"
)

// Temp marks an array whose contents last for one step of a chain.
type Temp struct {
	// User numbers the binding that last locked the array. That lock guards it.
	User uint64
}

// ErrTemp refuses a use of a temporary array by anything but a kernel.
var ErrTemp = errs.Invalid("the array is temporary, so its contents last for one step of a chain and only kernels may use them; make it with NewArray")
