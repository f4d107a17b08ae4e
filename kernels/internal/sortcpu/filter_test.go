package sortcpu

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// guard follows the memory that a routine may write.
const guard = -1

func checkFilter[T int8 | int32 | int64](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 31, 32, 33, 64, 65, 1000, 3*filterGrain + 5} {
		for _, share := range []float64{0.01, 0.5, 1} {
			src, flags := make([]T, n), make([]byte, n)
			var want []T
			for i := range src {
				if src[i] = T(random.Int32()); random.Float64() < share {
					flags[i], want = 1<<(i%8), append(want, src[i]) // a file can give a bool any bits
				}
			}
			dst := slices.Repeat([]T{guard}, len(want)+40)
			require.Equal(t, len(want), Filter(goroutines{}, dst, src, wordsOf[bool](flags)))
			require.True(t, slices.Equal(append(want, slices.Repeat([]T{guard}, 40)...), dst), "%d of %d", len(want), n)
		}
	}
}

func TestFilter(t *testing.T) {
	onEachSet(t, checkFilter[int8], checkFilter[int32], checkFilter[int64])
}

func checkPrefix[W sortkey.Word](t *testing.T) {
	for n := range 70 {
		src := sortdata.Keys[W](sortdata.Random, n, 1)
		want, sum := make([]W, n), W(5)
		for i, v := range src {
			sum += v
			want[i] = sum
		}
		require.Equal(t, sum-5, Total(src))
		src = append(src, guard)
		Prefix(src[:n], src[:n], 5)
		require.Equal(t, append(want, guard), src)
	}
}

func TestPrefix(t *testing.T) { onEachSet(t, checkPrefix[int32], checkPrefix[int64]) }
