package hybrid_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testkernels"
)

// The bins are settled in many chunks, which end within rows that have gaps. The
// second run shows that the first left its sums clear.
func TestManyBins(t *testing.T) {
	const n, bins, stride = 1 << 17, 5003, 4
	rt := open(t, "cpu")
	keys, values, sums, want := make([]int, n), make([]float64, n), make([]float64, bins*stride), make([]float64, bins*stride)
	for i := range n {
		keys[i], values[i] = i*7919%bins, float64(i%1000-400)/8
		want[keys[i]*stride+i%2] += 2 * values[i]
	}
	s, err := hybrid.WrapStrided(rt, sums, []int{bins, 3}, []int{stride, 1})
	require.NoError(t, err)
	call := k.TallyOver(hybrid.Range1(0, n), zeros[int32](t, rt, bins), s, from(t, rt, keys), from(t, rt, values))
	require.NoError(t, hybrid.NewFor(rt, "tally").Repeat(t.Context(), 2, call))
	require.Equal(t, want, sums)
}
