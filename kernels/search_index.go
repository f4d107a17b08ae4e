package kernels

import (
	"context"
	"errors"
	"fmt"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortcpu"
	"github.com/troika/troika/kernels/internal/sortkey"
	"github.com/troika/troika/kernels/internal/sortplan"
)

// Index is a copy of sorted keys under a B+ tree whose nodes are cache lines, for
// repeated searches. The tree adds a fifteenth to 32-bit keys and a seventh to
// 64-bit ones. A device that searches an index keeps its copy.
//
// An Index never changes, and is safe for concurrent use.
type Index[K Key] struct {
	rt          *hybrid.Runtime
	keys, nodes *hybrid.Array[K]
}

// NewIndex returns an index of sorted, which it copies. Keys that are out of
// order have the effect that they do on [Search].
func NewIndex[K Key](ctx context.Context, rt *hybrid.Runtime, sorted []K) (_ *Index[K], err error) {
	x := &Index[K]{rt: rt}
	if x.keys, err = hybrid.FromSlice(rt, sorted); err == nil {
		if is32[K]() {
			err = buildIndex[int32](ctx, x)
		} else {
			err = buildIndex[int64](ctx, x)
		}
	}
	if err != nil {
		return nil, blame("NewIndex", errors.Join(err, x.Close()))
	}
	return x, nil
}

func buildIndex[W sortkey.Word, K Key](ctx context.Context, x *Index[K]) (err error) {
	levels, words := sortkey.Levels[W](x.Len())
	if x.nodes, err = hybrid.NewArray[K](x.rt, words); err != nil {
		return err
	}
	return holding(ctx, x.rt, 1, []*direct.Handle{handle(x.nodes), handle(x.keys)}, func(rt *direct.Runtime, held []*direct.Array) error {
		nodes, keys := sortplan.Held[W](held[0]).Words, sortplan.Held[W](held[1]).Words
		sortcpu.Tree[W]{Keys: keys, Code: sortkey.CodeOf[W, K](), Nodes: nodes, Levels: levels}.Build(rt)
		return nil
	})
}

// Len returns the number of keys.
func (x *Index[K]) Len() int { return x.keys.Len() }

// Search is [Search] in the index's keys.
func (x *Index[K]) Search(ctx context.Context, wanted []K, at []int) error {
	err := apart("at", at, "wanted", wanted)
	if err == nil {
		err = x.search(ctx, nil, lookups[K]{wanted: sortplan.Slice(wanted), at: sortplan.Slice(at)})
	}
	return blame("Index.Search", err)
}

// SearchArray is [SearchArray] in the index's keys.
func (x *Index[K]) SearchArray(ctx context.Context, wanted *hybrid.Array[K], at *hybrid.Array[int]) error {
	return blame("Index.SearchArray", x.search(ctx, []*direct.Handle{handle(at), handle(wanted)}, lookups[K]{}))
}

// search completes l, from the arrays at and wanted if those are given, and runs it.
func (x *Index[K]) search(ctx context.Context, arrays []*direct.Handle, l lookups[K]) error {
	if x == nil || x.rt == nil {
		return fmt.Errorf("%w: make an Index with NewIndex", hybrid.ErrInvalid)
	}
	n := len(arrays)
	return holding(ctx, x.rt, min(n, 1), append(arrays, handle(x.keys), handle(x.nodes)), func(rt *direct.Runtime, held []*direct.Array) error {
		if l.keys, l.nodes = sortplan.Held[K](held[n]), sortplan.Held[K](held[n+1]); n > 0 {
			l.at, l.wanted = sortplan.Held[int](held[0]), sortplan.Held[K](held[1])
		}
		return l.run(ctx, rt, []SearchVariant{TreeSearch})
	})
}

// Close frees the index on every device, as closing its runtime also does.
// Closing twice is harmless.
func (x *Index[K]) Close() error {
	if x == nil {
		return nil
	}
	return errors.Join(x.keys.Close(), x.nodes.Close())
}
