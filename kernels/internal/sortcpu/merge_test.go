package sortcpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/kernels/internal/sortkey"
)

func checkMerge[W sortkey.Word, K sortdata.Key](t *testing.T) {
	code, at := sortkey.CodeOf[W, K](), make([]int, lookupChunk)
	merges := func(keys, wanted []K) bool { return merge(sortkey.Words[W](keys), code, sortkey.Words[W](wanted), at) }
	for _, p := range sortdata.Patterns {
		for _, n := range []int{0, 1, 33, 300, mergeSparseness * lookupChunk} {
			unsorted := sortdata.Keys[K](p, n, 1)
			keys := slices.Sorted(slices.Values(unsorted))
			wanted := slices.Concat(sortdata.Keys[K](sortdata.Sentinels, 50, 2), unsorted[:min(n, 900)], sortdata.Keys[K](p, lookupChunk, 3))[:lookupChunk]
			slices.Sort(wanted)
			want := make([]int, lookupChunk)
			for i, w := range wanted {
				want[i], _ = slices.BinarySearch(keys, w)
			}
			require.True(t, merges(keys, wanted) && slices.Equal(want, at), "%d %s keys", n, p)
			require.True(t, merges(unsorted, wanted) && slices.Min(at) >= 0 && slices.Max(at) <= n, "%d %s keys out of order", n, p)
		}
	}

	keys := make([]K, 2*mergeSparseness*lookupChunk)
	for i := range keys {
		keys[i] = K(i)
	}
	wanted := slices.Clone(keys[:lookupChunk])
	require.False(t, merges(keys, wanted[:minMerge-1]), "few lookups")
	wanted[lookupChunk-1] = K(len(keys))
	require.False(t, merges(keys, wanted), "lookups far apart")
	wanted[lookupChunk-1], wanted[700] = lookupChunk, 0
	require.False(t, merges(keys, wanted), "one lookup out of order")
}

func TestMerge(t *testing.T) {
	onEachSet(t, checkMerge[int32, float32], checkMerge[int32, int32], checkMerge[int64, float64], checkMerge[int64, uint64])
}
