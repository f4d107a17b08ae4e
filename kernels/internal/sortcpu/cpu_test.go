package sortcpu

import (
	"cmp"
	"context"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// goroutines is a Pool with a goroutine for each chunk.
type goroutines struct{}

func (goroutines) Cores() int { return runtime.GOMAXPROCS(0) }

func (goroutines) Parallel(chunks int, do func(int)) {
	var all sync.WaitGroup
	for i := range chunks {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

func onEachSet(t *testing.T, tests ...func(*testing.T)) {
	defer func(was simd.Set) { set = was }(set)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for _, set = range append(simd.Sets(), simd.None) {
		for _, test := range tests {
			t.Run(set.String(), test)
		}
	}
}

func input[W sortkey.Word, K sortdata.Key](p sortdata.Pattern, n int) ([]W, sortkey.Code[W]) {
	return sortkey.Words[W](sortdata.Keys[K](p, n, 1)), sortkey.CodeOf[W, K]()
}

func inOrder[W sortkey.Word](keys []W, c sortkey.Code[W]) []W {
	sorted := make([]W, len(keys))
	for i, key := range keys {
		sorted[i] = c.Rank(key)
	}
	slices.Sort(sorted)
	for i, rank := range sorted {
		sorted[i] = c.Key(rank)
	}
	return sorted
}

// checkSort sorts a copy of keys that lies between guards, at an alignment that varies.
func checkSort[W sortkey.Word](t *testing.T, p sortdata.Pattern, keys, want []W, sort func([]W)) {
	t.Helper()
	guard := slices.Repeat([]W{12345}, 32+len(keys)%17)
	got := slices.Concat(guard, keys, guard)
	sort(got[len(guard):][:len(keys):len(keys)])
	require.True(t, slices.Equal(slices.Concat(guard, want, guard), got), "%d %s keys", len(keys), p)
}

func everySmallSize[W sortkey.Word, K sortdata.Key](t *testing.T) {
	for n := 0; n < 6000; n += 1 + n/300*131 {
		for _, p := range []sortdata.Pattern{sortdata.Sentinels, sortdata.Patterns[n%len(sortdata.Patterns)]} {
			keys, c := input[W, K](p, n)
			checkSort(t, p, keys, inOrder(keys, c), func(keys []W) { Small(keys, c) })
		}
	}
}

func TestEverySmallSize(t *testing.T) {
	onEachSet(t, everySmallSize[int32, float32], everySmallSize[int32, uint32], everySmallSize[int64, float64], everySmallSize[int64, uint64])
}

// The work of a quicksort is bounded even if no sampled pivot is trusted.
func quickWork[W sortkey.Word, K sortdata.Key](t *testing.T) {
	const n = 3*grain + 1001
	for _, p := range sortdata.Patterns {
		keys, c := input[W, K](p, n)
		want := inOrder(keys, c)
		for depth, levels := range map[int]int{sortkey.Depth(n): bits.Len(n), 0: sortkey.Bits[W]() + 1} {
			checkSort(t, p, keys, want, func(keys []W) {
				work, err := quick(t.Context(), goroutines{}, keys, c, depth)
				require.NoError(t, err)
				assert.LessOrEqual(t, work, n*levels, "%s, depth %d", p, depth)
			})
		}
	}
}

// Buckets take only long ranges. Uneven keys overflow them, each in its own way.
func bucketed[W sortkey.Word, K sortdata.Key](t *testing.T) {
	if set == simd.None {
		return
	}
	type guarded struct {
		room  simd.Room
		guard [4096]byte
	}
	g := new(guarded)
	for i, p := range sortdata.Patterns {
		keys, c := input[W, K](p, 25000+i*77)
		checkSort(t, p, keys, inOrder(keys, c), func(keys []W) {
			assert.LessOrEqual(t, sortRange(keys, c, sortkey.Depth(len(keys)), &g.room), 20*len(keys), p)
		})
	}
	for _, n := range []int{256 * 51, 256 * 102, 256 * 204} { // the last of all buckets overflows
		keys := slices.Repeat([]W{1 << 30}, n)
		keys[n/2] = 0
		checkSort(t, "lopsided", keys, inOrder(keys, sortkey.Code[W]{}), func(keys []W) { sortRange(keys, sortkey.Code[W]{}, 30, &g.room) })
	}
	assert.Zero(t, g.guard)
}

func TestBuckets(t *testing.T) {
	onEachSet(t, bucketed[int32, float32], bucketed[int32, uint32], bucketed[int64, float64], bucketed[int64, int64])
}

func TestQuickIsNeverQuadratic(t *testing.T) {
	onEachSet(t, quickWork[int32, int32], quickWork[int64, float64])
}

// An adversary that knows where the samples fall gives them the lowest keys left,
// so that each sampled pivot removes almost nothing.
func TestQuickSurvivesAnAdversary(t *testing.T) {
	defer func(was simd.Set) { set = was }(set)
	set = simd.None
	const n, unfixed = 20000, 1 << 30
	keys, open := make([]int32, n), make([]int32, n) // open holds unfixed + the place in keys
	for i := range open {
		open[i], keys[i] = unfixed+int32(i), unfixed+int32(n-i)
	}
	next, c := int32(0), sortkey.Code[int32]{}
	for depth := sortkey.Depth(n); depth > -200; depth-- {
		var sample [15]int32
		sampleRanks(open, c, sample[:], depth)
		for _, rank := range sample {
			if rank >= unfixed {
				keys[rank-unfixed], open[slices.Index(open, rank)] = next, next
				next++
			}
		}
		pivot, _ := choosePivot(open, c, sample[:], depth)
		if depth <= 0 {
			break
		}
		open = open[partition(open, c, pivot):]
	}
	want := inOrder(keys, c)
	work := sortRanks(keys, sortkey.Depth(n))
	assert.Equal(t, want, keys)
	assert.Greater(t, work, n*sortkey.Depth(n)*9/10, "the adversary should spoil every sampled pivot")
	assert.Less(t, work, n*(sortkey.Depth(n)+32))
}

func otherSorts[W sortkey.Word, K sortdata.Key](t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for i, p := range sortdata.Patterns {
		for _, n := range []int{i, 777, 2*grain + i} {
			keys, c := input[W, K](p, n)
			want := inOrder(keys, c)
			checkSort(t, p, keys, want, func(keys []W) { require.NoError(t, Radix[W, W](t.Context(), goroutines{}, keys, nil, c)) })
			checkSort(t, p, keys, want, func(keys []W) { require.NoError(t, Shell(t.Context(), goroutines{}, keys, c)) })
		}
	}
}

func TestRadixAndShell(t *testing.T) {
	otherSorts[int32, float32](t)
	otherSorts[int64, uint64](t)
}

func places[V sortkey.Word](n int) []V {
	values := make([]V, n)
	for i := range values {
		values[i] = V(i)
	}
	return values
}

func stablePairs[W, V sortkey.Word, K sortdata.Key](t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for _, p := range sortdata.Patterns {
		for _, n := range []int{20, 500, 2*grain + 5} {
			keys, c := input[W, K](p, n)
			want := places[V](n)
			slices.SortFunc(want, func(a, b V) int { return cmp.Or(cmp.Compare(c.Rank(keys[a]), c.Rank(keys[b])), cmp.Compare(a, b)) })
			sorted := inOrder(keys, c)
			for _, sort := range []func(context.Context, Pool, []W, []V, sortkey.Code[W]) error{Radix[W, V], QuickPairs[W, V]} {
				values := places[V](n)
				checkSort(t, p, keys, sorted, func(keys []W) { require.NoError(t, sort(t.Context(), goroutines{}, keys, values, c)) })
				require.True(t, slices.Equal(want, values), "%d %s pairs", n, p)
			}
		}
	}
}

func TestPairsAreStable(t *testing.T) {
	stablePairs[int32, int64, float32](t)
	stablePairs[int64, int32, int64](t)
}

// fuse is a context that is cancelled after some looks at it.
type fuse struct {
	context.Context
	looks atomic.Int64
}

func (f *fuse) Err() error {
	if f.looks.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingLeavesAPermutation(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	original, c := input[int64, float64](sortdata.Sentinels, 3*grain)
	want := inOrder(original, c)
	for looks := range 4 {
		keys, values := slices.Clone(original), places[int32](len(original))
		ctx := func() context.Context {
			f := &fuse{Context: t.Context()}
			f.looks.Store(int64(looks))
			return f
		}
		require.ErrorIs(t, QuickPairs(ctx(), goroutines{}, keys, values, c), context.Canceled)
		require.ErrorIs(t, Radix(ctx(), goroutines{}, keys, values, c), context.Canceled)
		require.False(t, slices.ContainsFunc(places[int32](len(keys)), func(i int32) bool { return original[values[i]] != keys[i] }))
		require.ErrorIs(t, Quick(ctx(), goroutines{}, keys, c), context.Canceled)
		require.ErrorIs(t, Shell(ctx(), goroutines{}, keys, c), context.Canceled)
		require.True(t, slices.Equal(want, inOrder(keys, c)))
	}
}

func searches[W sortkey.Word, K sortdata.Key](t *testing.T) {
	for i, p := range sortdata.Patterns {
		for _, n := range []int{i, 16 + i, 64, 250 + i, 4096, 4097 + i} {
			unsorted := sortdata.Keys[K](p, n, 1)
			sorted := slices.Sorted(slices.Values(unsorted)) // with NaNs and zeros in no fixed order
			wanted := append(sortdata.Keys[K](sortdata.Sentinels, 100, 2), unsorted[:min(n, 150)]...)
			want, at := make([]int, len(wanted)), make([]int, len(wanted))
			for j, w := range wanted {
				want[j], _ = slices.BinarySearch(sorted, w)
			}
			for round, keys := range [][]K{sorted, unsorted} {
				levels, words := sortkey.Levels[W](n)
				tree := Tree[W]{sortkey.Words[W](keys), sortkey.CodeOf[W, K](), make([]W, words), levels}
				tree.Build(Serial{})
				for name, search := range map[string]func([]W, []int){
					"tree":   tree.Search,
					"binary": func(wanted []W, at []int) { Binary(tree.Keys, tree.Code, wanted, at) },
					"interpolation": func(wanted []W, at []int) {
						probes := Interpolation(tree.Keys, tree.Code, wanted, at)
						require.LessOrEqual(t, probes, len(wanted)*bits.Len(uint(n))*3/2, "%d %s keys", n, p)
					},
				} {
					copy(at, slices.Repeat([]int{-1}, len(at)))
					search(sortkey.Words[W](wanted), at)
					require.True(t, slices.Min(at) >= 0 && slices.Max(at) <= n && (round == 1 || slices.Equal(want, at)), "%s in %d %s keys", name, n, p)
				}
			}
		}
	}
}

func TestSearches(t *testing.T) {
	onEachSet(t, searches[int32, float32], searches[int32, int32], searches[int64, float64], searches[int64, uint64])
}

func TestInterpolationProbes(t *testing.T) {
	const n = 1 << 16
	keys, c := input[int64, int64](sortdata.Sorted, n)
	at := make([]int, n)
	assert.Less(t, Interpolation(keys, c, keys, at), 7*n, "even keys")

	// One huge key makes every guess advance by a single place.
	keys = places[int64](n)
	keys[n-1] = sortkey.Max[int64]()
	assert.LessOrEqual(t, Interpolation(keys, c, keys, at), 25*n)
	assert.Equal(t, n/2, at[n/2])
}
