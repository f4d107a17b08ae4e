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

// holder makes an array of a slice: hybrid.FromSlice or hybrid.Wrap.
type holder[T any] func(rt *hybrid.Runtime, data []T, shape ...int) (*hybrid.Array[T], error)

func (h holder[T]) of(t *testing.T, rt *hybrid.Runtime, data []T) *hybrid.Array[T] {
	a, err := h(rt, slices.Clone(data))
	require.NoError(t, err)
	return a
}

// checkFilter keeps a share of n elements, into a dst that is too short, exact and too long.
func checkFilter[T comparable](t *testing.T, rt *hybrid.Runtime, hold holder[T], n int, share float64, element func(i int) T) {
	random, src, keep := rand.New(rand.NewPCG(1, 2)), make([]T, n), make([]bool, n)
	var want []T
	for i := range src {
		if src[i], keep[i] = element(i), random.Float64() < share; keep[i] {
			want = append(want, src[i])
		}
	}
	from, flags := hold.of(t, rt, src), arrayOf(t, rt, keep)
	for _, room := range []int{len(want) - 1, len(want), len(want) + 40} {
		if room < 0 {
			continue
		}
		old, count := slices.Repeat([]T{element(-1)}, room), -1
		dst := hold.of(t, rt, old)
		err := runCalls(t, rt, kernels.Filter(dst, from, flags, &count))
		if room < len(want) {
			require.ErrorIs(t, err, hybrid.ErrRange)
			require.ErrorContains(t, err, fmt.Sprintf("dst is too short: it has %d elements, and %d are kept", room, len(want)))
			require.Equal(t, -1, count)
		} else {
			require.NoError(t, err)
			require.Equal(t, len(want), count)
			copy(old, want)
		}
		require.True(t, slices.Equal(old, contents(t, dst)), "%d of %d %T into %d", len(want), n, old, room)
	}
}

func number[T float32 | int](i int) T { return T(i) }

func triple(i int) [3]int16 { return [3]int16{int16(i), int16(i >> 16), 7} }

func TestFilter(t *testing.T) {
	rt := openForSorting(t, "cpu")
	for _, n := range []int{0, 1, 1000, 140_001} {
		for _, share := range []float64{0, 0.5, 1} {
			checkFilter(t, rt, hybrid.FromSlice, n, share, number[float32])
		}
	}
	checkFilter(t, rt, hybrid.Wrap, 1000, 0.5, number[int])
	checkFilter(t, rt, hybrid.FromSlice, 1000, 0.5, triple)
}

func ExampleFilter() {
	rt, _ := hybrid.Open()
	defer rt.Close()
	src, _ := hybrid.FromSlice(rt, []float32{1.5, -2, 3, -4})
	keep, _ := hybrid.FromSlice(rt, []bool{true, false, true, false})
	kept, count := make([]float32, src.Len()), 0
	dst, _ := hybrid.Wrap(rt, kept)

	err := hybrid.NewFor(rt, "filter").Run(context.Background(), kernels.Filter(dst, src, keep, &count))
	fmt.Println(kept[:count], err)
	// Output: [1.5 3] <nil>
}
