package hybrid_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// The bins are settled in many chunks, which end within rows that have gaps. The
// last run shows that the one before left its sums clear.
func TestManyBins(t *testing.T) {
	for _, bins := range []int{5003, 40009} { // with more, terms wait for their cache lines
		checkManyBins(t, open(t, "cpu"), bins)
	}
	onRanks(t, 2, nil, func(rt *hybrid.Runtime) { checkManyBins(t, rt, 11003) })
}

func checkManyBins(t *testing.T, rt *hybrid.Runtime, bins int) {
	const n, stride = 1 << 17, 4
	keys, values, sums, want := make([]int, n), make([]float64, n), make([]float64, bins*stride), make([]float64, bins*stride)
	for i := range n {
		keys[i], values[i] = i*7919%bins, float64(i%1000-400)/8
		want[keys[i]*stride+i%2] += 3 * values[i]
	}
	s, err := hybrid.WrapStrided(rt, sums, []int{bins, 3}, []int{stride, 1})
	require.NoError(t, err)
	call := k.TallyOver(hybrid.Range1(0, n), zeros[int32](t, rt, bins), s, from(t, rt, keys), from(t, rt, values))
	require.NoError(t, hybrid.NewFor(rt, "tally").Repeat(t.Context(), 3, call))
	require.True(t, slices.Equal(want, sums), bins)
}
