package hybrid_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Planning that compared each call with every other would take minutes here.
func TestLongestChain(t *testing.T) {
	const pairs = 1 << 15
	shrink(t)
	rt := open(t, "cpu")
	box, by, sums := hybrid.Range2(0, 2, 0, 2), 1.0, make([]float64, pairs)
	var calls []hybrid.Call
	for i := range pairs {
		u := zeros[float64](t, rt, 2, 2)
		calls = append(calls, k.NudgeOver(box, u, &by), k.TotalOver(box, u, &sums[i]))
	}
	loop := hybrid.NewFor(rt, "long")
	t.Setenv("TROIKA_PARAMS", "fuse_calls=1")
	require.NoError(t, loop.Run(t.Context(), calls...))
	for _, sum := range sums {
		require.Equal(t, 2.0, sum)
	}
	require.ErrorIs(t, loop.Run(t.Context(), append(calls, calls[0])...), hybrid.ErrInvalid)
}
