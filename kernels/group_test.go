package kernels_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

func randomGroups(n, groups int) []int32 {
	random, keys := rand.New(rand.NewPCG(1, 2)), make([]int32, n)
	for i := range keys {
		keys[i] = int32(random.IntN(groups))
	}
	return keys
}

// grouped is the definition of GroupBy.
func grouped(keys []int32, groups int) (order, starts []int32) {
	members := make([][]int32, groups)
	for i, key := range keys {
		members[key] = append(members[key], int32(i))
	}
	starts = []int32{0}
	for _, group := range members {
		order = append(order, group...)
		starts = append(starts, int32(len(order)))
	}
	return order, starts
}

// checkGroupBy groups good keys, and then fails to group them with two strays among them.
func checkGroupBy(t *testing.T, rt *hybrid.Runtime, hold holder[int32], n, groups int) {
	keys := randomGroups(n, groups)
	wantOrder, wantStarts := grouped(keys, groups)
	order, starts := hold.of(t, rt, keys), hold.of(t, rt, slices.Repeat([]int32{-1}, groups+1))
	requireGrouped := func() {
		require.True(t, slices.Equal(wantOrder, contents(t, order)), "%d keys in %d groups", n, groups)
		require.True(t, slices.Equal(wantStarts, contents(t, starts)), "%d keys in %d groups", n, groups)
	}
	require.NoError(t, runCalls(t, rt, kernels.GroupBy(order, starts, hold.of(t, rt, keys))))
	requireGrouped()
	if n < 4 {
		return
	}
	slices.Reverse(keys)
	for _, stray := range []int32{int32(groups), -1} {
		keys[n-1], keys[n*2/3] = -7, stray
		err := runCalls(t, rt, kernels.GroupBy(order, starts, hold.of(t, rt, keys)))
		require.ErrorIs(t, err, hybrid.ErrRange)
		require.ErrorContains(t, err, fmt.Sprintf("keys[%d] is %d", n*2/3, stray))
		requireGrouped()
	}
}

func TestGroupBy(t *testing.T) {
	rt := openForSorting(t, "cpu")
	for _, size := range [][2]int{{0, 0}, {0, 3}, {1, 1}, {100, 1}, {10, 70_000}, {100_001, 7}, {100_001, 30_000}} {
		checkGroupBy(t, rt, hybrid.FromSlice, size[0], size[1])
	}
	checkGroupBy(t, rt, hybrid.Wrap, 1000, 10)
}

func ExampleGroupBy() {
	rt, _ := hybrid.Open()
	defer rt.Close()
	keys, _ := hybrid.FromSlice(rt, []int32{2, 0, 2, 0, 0})
	members, first := make([]int32, keys.Len()), make([]int32, 3+1)
	order, _ := hybrid.Wrap(rt, members)
	starts, _ := hybrid.Wrap(rt, first)

	if err := hybrid.NewFor(rt, "group").Run(context.Background(), kernels.GroupBy(order, starts, keys)); err != nil {
		fmt.Println(err)
	}
	for group := range 3 {
		fmt.Println(group, members[first[group]:first[group+1]])
	}
	// Output:
	// 0 [1 3 4]
	// 1 []
	// 2 [0 2]
}
