// Package verify finds out whether a kernel's generated code is older than the Go
// code that is linked beside it.
//
// The Go compiler has compared the constants that generated code can name. The rest
// is judged by the digests of its source, if that is at hand as it was built, and
// otherwise by running both codes on a sample of a call.
//
// The same way of running single points finds the index behind a fault.
package verify

import (
	"errors"
	"fmt"
	"strings"

	"github.com/troika/troika/abi"
)

// ErrStale says that a kernel has changed since its code was generated.
var ErrStale = errors.New("the generated code is stale")

// Source looks at a kernel's constants and source. If it finds no change and is
// not sure, only [Sample] can tell.
func Source(o *abi.Origin) (sure bool, err error) {
	var changed []string
	for _, c := range o.Constants {
		if !c.Same {
			changed = append(changed, c.Name)
		}
	}
	if changed == nil {
		changed, sure = compare(o, o.Uses, false)
	}
	if changed != nil {
		return true, stale(strings.Join(changed, ", ") + " changed")
	}
	return sure, nil
}

// Stands reports whether the source shows a declaration of the kernel's package to
// be unchanged. The package's tests count, since this program may be one of them.
func Stands(o *abi.Origin, d abi.Decl) bool {
	changed, sure := compare(o, []abi.Decl{d}, true)
	return sure && changed == nil
}

func stale(why string) error { return fmt.Errorf("%w, since %s; run 'go generate'", ErrStale, why) }
