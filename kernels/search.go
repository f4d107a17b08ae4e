package kernels

import (
	"context"
	"errors"
	"fmt"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortkey"
	"github.com/troika/troika/kernels/internal/sortplan"
)

// SearchVariant names a search algorithm. On sorted keys all give the same
// answers. With none, or with the zero SearchVariant, the fastest is chosen.
type SearchVariant string

// The search algorithms. Each runs on every kind of device.
const (
	BinarySearch = SearchVariant(sortplan.Binary)
	// InterpolationSearch suits evenly spread keys. On any others it makes at
	// most one and a half times the probes of a binary search.
	InterpolationSearch = SearchVariant(sortplan.Interpolation)
	// TreeSearch builds the nodes of an [Index] for one call.
	TreeSearch = SearchVariant(sortplan.Tree)
)

// Search sets each at[i] to the place where [slices.BinarySearch] finds wanted[i]
// in sorted: that of the first key that is not less. At most one variant may be named.
//
// If sorted is out of order, each at[i] is some number from 0 to len(sorted). If
// Search is cancelled or fails, at may be partly written.
func Search[K Key](ctx context.Context, rt *hybrid.Runtime, sorted, wanted []K, at []int, variant ...SearchVariant) error {
	inner := (*direct.Runtime)(rt)
	_, err := begin(ctx, inner)
	if err == nil {
		err = errors.Join(apart("at", at, "sorted", sorted), apart("at", at, "wanted", wanted))
	}
	if err == nil {
		err = lookups[K]{keys: sortplan.Slice(sorted), wanted: sortplan.Slice(wanted), at: sortplan.Slice(at)}.run(ctx, inner, variant)
	}
	return blame("Search", err)
}

// SearchArray is [Search] for arrays with one axis, which stay on the device
// that did the work.
func SearchArray[K Key](ctx context.Context, rt *hybrid.Runtime, sorted, wanted *hybrid.Array[K], at *hybrid.Array[int], variant ...SearchVariant) error {
	return blame("SearchArray", holding(ctx, rt, 1, []*direct.Handle{handle(at), handle(sorted), handle(wanted)}, func(rt *direct.Runtime, held []*direct.Array) error {
		l := lookups[K]{at: sortplan.Held[int](held[0]), keys: sortplan.Held[K](held[1]), wanted: sortplan.Held[K](held[2])}
		return l.run(ctx, rt, variant)
	}))
}

type lookups[K Key] struct {
	keys, wanted, nodes sortplan.Operand[K]
	at                  sortplan.Operand[int]
}

func (l lookups[K]) run(ctx context.Context, rt *direct.Runtime, variant []SearchVariant) error {
	named, err := oneOf(variant, BinarySearch, InterpolationSearch, TreeSearch)
	switch {
	case err != nil:
		return err
	case len(l.wanted.Words) != len(l.at.Words):
		return fmt.Errorf("%w: wanted has %d elements and at has %d; they must be equal", hybrid.ErrInvalid, len(l.wanted.Words), len(l.at.Words))
	case is32[K]():
		return searchAs[int32](ctx, rt, l, named)
	}
	return searchAs[int64](ctx, rt, l, named)
}

func searchAs[W sortkey.Word, K Key](ctx context.Context, rt *direct.Runtime, l lookups[K], named sortplan.Variant) error {
	return sortplan.Search(ctx, rt, sortplan.Searches[W]{
		Keys: sortplan.As[W](l.keys), Wanted: sortplan.As[W](l.wanted), Nodes: sortplan.As[W](l.nodes),
		At: l.at, Code: sortkey.CodeOf[W, K](),
	}, named)
}
