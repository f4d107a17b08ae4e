package sorting

import (
	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/kernels"
)

// search times random lookups from slices, so on a GPU it counts the transfers.
func search[K sortdata.Key](b *harness.B, rt *hybrid.Runtime) error {
	ctx, n := b.Context(), keyCount(b)
	keys, wanted, at := sortdata.Keys[K](sortdata.Random, n, 1), sortdata.Keys[K](sortdata.Random, n/4, 2), make([]int, n/4)
	if err := kernels.Sort(ctx, rt, keys); err != nil {
		return err
	}
	index, err := kernels.NewIndex(ctx, rt, keys)
	if err != nil {
		return err
	}
	return withFile(keys, func(keysPath string) error {
		return withFile(wanted, func(wantedPath string) error {
			baseline := b.Peer("std::lower_bound", lowerBound, typeName[K](), keysPath, wantedPath)
			row := func(name string, target harness.Target, peer harness.Contender, work func() error) harness.Comparison {
				troika := harness.Timed("Troika", func() error { clear(at); return nil }, work,
					func() (uint64, error) { return harness.Checksum(at), nil })
				return harness.Comparison{Name: name, Work: float64(len(at)), Unit: "ns", Target: target, Troika: troika, Peers: []harness.Contender{peer}, Rounds: 3}
			}
			rows := []harness.Comparison{
				row("", harness.AtLeast(10), baseline, func() error { return kernels.Search(ctx, rt, keys, wanted, at) }),
				row("index", harness.AtLeast(30), baseline, func() error { return index.Search(ctx, wanted, at) }),
			}
			baseline = once(baseline)
			for _, v := range []kernels.SearchVariant{kernels.BinarySearch, kernels.InterpolationSearch, kernels.TreeSearch} {
				rows = append(rows, row(string(v), harness.Target{}, baseline, func() error { return kernels.Search(ctx, rt, keys, wanted, at, v) }))
			}
			return compareAll(b, rows...)
		})
	})
}
