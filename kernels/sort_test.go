package kernels_test

import (
	"cmp"
	"context"
	"math"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/kernels"
)

var (
	sortVariants   = []kernels.SortVariant{"", kernels.QuickSort, kernels.RadixSort, kernels.ShellSort}
	searchVariants = []kernels.SearchVariant{"", kernels.BinarySearch, kernels.InterpolationSearch, kernels.TreeSearch}
)

func TestMain(m *testing.M) { testenv.Main(m) }

func openForSorting(t *testing.T, devices string) *hybrid.Runtime {
	rt, err := hybrid.Open(hybrid.WithDevices(devices))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Close()) })
	return rt
}

// compareKeys is the documented order, written without reference to ranks.
func compareKeys[K sortdata.Key](a, b K) int {
	x, y := sortdata.Bits(a), sortdata.Bits(b)
	if c := cmp.Compare(a, b); c != 0 || a == 0 {
		return cmp.Or(c, cmp.Compare(y, x))
	}
	xNegative, yNegative := math.Signbit(float64(a)), math.Signbit(float64(b))
	if !xNegative || !yNegative {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(y, x)
}

func sortedKeys[K sortdata.Key](keys []K) []K {
	return slices.SortedFunc(slices.Values(keys), compareKeys)
}

func requireSameKeys[K sortdata.Key](t *testing.T, want, got []K, about ...any) {
	t.Helper()
	require.True(t, slices.EqualFunc(want, got, func(a, b K) bool { return sortdata.Bits(a) == sortdata.Bits(b) }), "%T %v", got, about)
}

func checkSorts[K sortdata.Key](t *testing.T, rt *hybrid.Runtime, p sortdata.Pattern, sizes ...int) {
	for _, n := range sizes {
		keys := sortdata.Keys[K](p, n, 1)
		want := sortedKeys(keys)
		for i, v := range sortVariants[1:] {
			if (n+i)%2 == 0 {
				got := slices.Clone(keys)
				require.NoError(t, kernels.Sort(t.Context(), rt, got, v))
				requireSameKeys(t, want, got, p, n, v)
			} else {
				array := arrayOf(t, rt, keys)
				require.NoError(t, kernels.SortArray(t.Context(), rt, array, v))
				requireSameKeys(t, want, contents(t, array), p, n, v)
			}
		}
	}
}

func checkPairs[K, V sortdata.Key](t *testing.T, rt *hybrid.Runtime, n int, inArrays bool) {
	keys, values := sortdata.Keys[K](sortdata.Sentinels, n, 1), make([]V, n)
	for i := range values {
		values[i] = V(i)
	}
	wantKeys := sortedKeys(keys)
	want := slices.SortedStableFunc(slices.Values(values), func(a, b V) int { return compareKeys(keys[int(a)], keys[int(b)]) })
	if inArrays {
		k, v := arrayOf(t, rt, keys), arrayOf(t, rt, values)
		require.NoError(t, kernels.SortPairsArray(t.Context(), rt, k, v))
		keys, values = contents(t, k), contents(t, v)
	} else {
		require.NoError(t, kernels.SortPairs(t.Context(), rt, keys, values))
	}
	requireSameKeys(t, wantKeys, keys)
	requireSameKeys(t, want, values)
}

func checkSearches[K sortdata.Key](t *testing.T, rt *hybrid.Runtime, p sortdata.Pattern, n, lookups int) {
	unsorted := sortdata.Keys[K](p, n, 1)
	sorted := slices.Sorted(slices.Values(unsorted))
	wanted := append(sortdata.Keys[K](sortdata.Sentinels, lookups, 2), unsorted[:min(n, lookups)]...)
	want := make([]int, len(wanted))
	for i, w := range wanted {
		want[i], _ = slices.BinarySearch(sorted, w)
	}
	fresh := func() []int { return slices.Repeat([]int{-1}, len(wanted)) }
	for _, v := range searchVariants {
		at, atArray := fresh(), arrayOf(t, rt, fresh())
		require.NoError(t, kernels.Search(t.Context(), rt, sorted, wanted, at, v))
		require.Equal(t, want, at, v)
		require.NoError(t, kernels.SearchArray(t.Context(), rt, arrayOf(t, rt, sorted), arrayOf(t, rt, wanted), atArray, v))
		require.Equal(t, want, contents(t, atArray), v)
		require.NoError(t, kernels.Search(t.Context(), rt, unsorted, wanted, at, v))
		require.True(t, slices.Min(at) >= 0 && slices.Max(at) <= n, v)
	}
	index, err := kernels.NewIndex(t.Context(), rt, sorted)
	require.NoError(t, err)
	clear(sorted)
	at, atArray := fresh(), arrayOf(t, rt, fresh())
	require.NoError(t, index.Search(t.Context(), wanted, at))
	require.Equal(t, want, at)
	require.NoError(t, index.SearchArray(t.Context(), arrayOf(t, rt, wanted), atArray))
	require.Equal(t, want, contents(t, atArray))
	require.NoError(t, index.Close())
	require.ErrorIs(t, index.Search(t.Context(), wanted, at), hybrid.ErrClosed)
}

func checkKeyType[K sortdata.Key](t *testing.T, rt *hybrid.Runtime) {
	checkSorts[K](t, rt, sortdata.Sentinels, 0, 1, 2, 1001)
	for _, n := range []int{0, 1, 9, 300, 40000} {
		keys := sortdata.Keys[K](sortdata.Sentinels, n, 3)
		want := sortedKeys(keys)
		require.NoError(t, kernels.Sort(t.Context(), rt, keys))
		requireSameKeys(t, want, keys, n)
		require.True(t, slices.IsSorted(keys))
		checkSearches[K](t, rt, sortdata.Sentinels, min(n, 5000), 1+n/16)
	}
	checkPairs[K, int](t, rt, 1000, true)
	checkPairs[K, float32](t, rt, 1000, false)
}

func TestSortAndSearchEveryKeyType(t *testing.T) {
	type celsius float32
	rt := openForSorting(t, "cpu")
	checkKeyType[int32](t, rt)
	checkKeyType[uint32](t, rt)
	checkKeyType[celsius](t, rt)
	checkKeyType[int](t, rt)
	checkKeyType[uint64](t, rt)
	checkKeyType[float64](t, rt)
	checkPairs[float64, uint32](t, rt, 40000, false)
}

func TestSortSentinels(t *testing.T) {
	nan, inf, minusZero := math.NaN(), math.Inf(1), math.Copysign(0, -1)
	keys := []float64{inf, 0, -nan, math.MaxFloat64, minusZero, nan, -inf}
	require.NoError(t, kernels.Sort(t.Context(), openForSorting(t, "cpu"), keys))
	requireSameKeys(t, []float64{nan, -nan, -inf, minusZero, 0, math.MaxFloat64, inf}, keys)
}

func TestSortAndSearchMistakes(t *testing.T) {
	ctx, rt, other := t.Context(), openForSorting(t, "cpu"), openForSorting(t, "cpu")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	keys, at := []int{3, 1, 2}, make([]int, 3)
	array, closed := arrayOf(t, rt, keys), arrayOf(t, rt, keys)
	require.NoError(t, closed.Close())
	wrap := func(part []int) *hybrid.Array[int] {
		a, err := hybrid.Wrap(rt, part)
		require.NoError(t, err)
		return a
	}
	foreign := arrayOf(t, other, keys)
	require.NoError(t, other.Close())
	for _, c := range []struct {
		got, want error
		text      string
	}{
		{kernels.Sort(ctx, nil, keys), hybrid.ErrInvalid, "Runtime is nil"},
		{kernels.Sort(ctx, other, keys), hybrid.ErrClosed, "Runtime"},
		{kernels.Sort(cancelled, rt, keys), context.Canceled, "Sort"},
		{kernels.Sort(ctx, rt, keys, "bubble"), hybrid.ErrInvalid, `"quick" "radix" "shell"`},
		{kernels.Sort(ctx, rt, keys, kernels.QuickSort, kernels.RadixSort), hybrid.ErrInvalid, "at most one"},
		{kernels.SortPairs(ctx, rt, keys, at[:2]), hybrid.ErrInvalid, "3 keys and 2 values"},
		{kernels.SortPairs(ctx, rt, keys[:2], keys[1:]), hybrid.ErrOverlap, "keys and values"},
		{kernels.SortPairsArray(ctx, rt, array, array), hybrid.ErrOverlap, "shares memory"},
		{kernels.SortPairsArray(ctx, rt, wrap(keys[:2]), wrap(keys[1:])), hybrid.ErrOverlap, "shares memory"},
		{kernels.SortArray[int](ctx, rt, nil), hybrid.ErrInvalid, "nil"},
		{kernels.SortArray(ctx, rt, closed), hybrid.ErrClosed, "array"},
		{kernels.SortArray(ctx, rt, foreign), hybrid.ErrInvalid, "another Runtime"},
		{kernels.SortArray(ctx, rt, arrayOf(t, rt, keys, 1, 3)), hybrid.ErrInvalid, "one axis"},
		{kernels.Search(ctx, rt, keys, keys, at[:2]), hybrid.ErrInvalid, "wanted has 3 elements and at has 2"},
		{kernels.Search(ctx, rt, keys, at, at), hybrid.ErrOverlap, "at and wanted"},
		{kernels.Search(cancelled, rt, keys, keys, at), context.Canceled, "Search"},
		{kernels.SearchArray(ctx, rt, array, array, array), hybrid.ErrOverlap, "shares memory"},
		{new(kernels.Index[int]).Search(ctx, keys, at), hybrid.ErrInvalid, "NewIndex"},
	} {
		assert.ErrorIs(t, c.got, c.want, c.text)
		assert.ErrorContains(t, c.got, c.text)
	}
	assert.Equal(t, []int{3, 1, 2}, keys)
	assert.Equal(t, []int{0, 0, 0}, at)
	assert.NoError(t, kernels.Search[int](ctx, rt, nil, nil, nil))
}

func TestConcurrentSortsShareARuntime(t *testing.T) {
	rt, keys := openForSorting(t, "cpu"), sortdata.Keys[uint32](sortdata.Random, 70000, 1)
	want, array := sortedKeys(keys), arrayOf(t, rt, keys)
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			mine := slices.Clone(keys)
			assert.NoError(t, kernels.Sort(t.Context(), rt, mine))
			assert.NoError(t, kernels.SortArray(t.Context(), rt, array))
			assert.True(t, slices.Equal(want, mine))
		})
	}
	all.Wait()
	requireSameKeys(t, want, contents(t, array))
	assert.NotEmpty(t, rt.Report().Sections["sorting"])
}

func TestSortsRememberTheirTimings(t *testing.T) {
	for tuning, stored := range map[string]bool{"on": true, "off": false} {
		cache := t.TempDir()
		t.Setenv("TROIKA_CACHE", cache)
		t.Setenv("TROIKA_TUNE", tuning)
		t.Setenv("TROIKA_PARAMS", "method=mine") // a parameter of the user's own
		rt := openForSorting(t, "cpu")
		require.NoError(t, kernels.Sort(t.Context(), rt, sortdata.Keys[uint32](sortdata.Random, 70000, 1)))
		require.NoError(t, rt.Close())
		entries, err := os.ReadDir(cache)
		require.NoError(t, err)
		assert.Equal(t, stored, len(entries) > 0, "TROIKA_TUNE=%s", tuning)
	}
}

func TestSortPastTwoBillionKeys(t *testing.T) {
	testenv.Big(t)
	const n = 1<<31 + 1<<20
	rt, keys := openForSorting(t, "cpu"), make([]uint32, n)
	for i := range keys {
		keys[i] = uint32(uint64(i) * 2654435761 % n) // a permutation, as the factor is prime
	}
	require.NoError(t, kernels.Sort(t.Context(), rt, keys))
	for i, key := range keys {
		if int(key) != i {
			t.Fatalf("key %d is %d", i, key)
		}
	}
	for _, v := range searchVariants {
		at := make([]int, 3)
		require.NoError(t, kernels.Search(t.Context(), rt, keys, []uint32{5, n - 2, n + 7}, at, v))
		assert.Equal(t, []int{5, n - 2, n}, at)
	}
}
