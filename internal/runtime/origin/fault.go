package origin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/verify"
)

// Faulted is a part of a call in which some point has faulted.
type Faulted struct {
	*chain.Call
	Site   int
	Part   footprint.Box // of rank 0 if the points cannot be run again
	Loaded []uint64      // the scalars that the points had
	Views  []abi.View    // with no Data for an array that may have changed since
}

// Numbers returns the end of the message for an index that is out of range, and otherwise "". The
// compiled loops record only the site, so that they lose no time, and the points are run again
// here. If the index cannot be found in that way, the message has the array's shape.
func (f *Faulted) Numbers() string {
	if !strings.HasPrefix(f.Kernel.Sites[f.Site].What, abi.BadIndex) {
		return ""
	}
	shape, name := f.indexedArray()
	bad, found := f.replay(func(b verify.BadIndex) bool { return shape == nil || b.Len <= slices.Max(shape) })
	switch {
	case found:
		return fmt.Sprintf(": at point %v the index is %d and the length is %d", bad.Point[:f.Part.Rank], bad.Index, bad.Len)
	case shape != nil:
		return fmt.Sprintf(": %s has shape %v", name, shape)
	}
	return ""
}

// indexedArray describes the array that the site indexes, unless that is one of the point's own.
func (f *Faulted) indexedArray() (shape []int, name string) {
	for _, a := range f.Kernel.Accesses {
		if a.Site == f.Site {
			return f.Arrays[a.Array].Dims(), f.Kernel.Arrays[a.Array].Name
		}
	}
	return nil, ""
}

func (f *Faulted) replay(accept func(verify.BadIndex) bool) (_ verify.BadIndex, found bool) {
	from := f.Origin()
	if from == nil || f.Part.Rank == 0 {
		return verify.BadIndex{}, false
	}
	s, _ := from.State.Load().(*state)
	if s == nil || !s.verified.Load() {
		return verify.BadIndex{}, false
	}
	form := s.watcher.Last()
	if form.Err != nil {
		return verify.BadIndex{}, false
	}
	ownScalars, ownArrays := f.Loaded[:(from.ScalarBytes+7)/8], f.Views[:len(form.Kernel.Arrays)-len(form.Arrays)]
	call := verify.Call{Kernel: form.Kernel, Box: f.Part, Scalars: form.Scalars(ownScalars), Arrays: ownArrays, Tables: tablesOf(form)}
	return verify.FindBadIndex(from, call, accept)
}
