package hybrid_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Short rows run as one only where the box leaves nothing between them.
func TestShortRows(t *testing.T) {
	const rows, width = 5000, 3
	rt := open(t, "cpu")
	for _, c := range []struct{ stride, x0, x1, colours int }{{3, 0, 3, 1}, {3, 1, 3, 1}, {3, 0, 3, 2}, {4, 0, 3, 1}} {
		got, want, box := make([]float64, rows*c.stride), make([]float64, rows*c.stride), hybrid.Range2(2, rows-1, c.x0, c.x1)
		for i := range want {
			if y, x := i/c.stride, i%c.stride; 2 <= y && y < rows-1 && c.x0 <= x && x < c.x1 && (x+y)%c.colours == 0 {
				want[i] = 1.5
			}
		}
		if c.colours == 2 {
			box = box.Checker(0)
		}
		u, err := hybrid.WrapStrided(rt, got, []int{rows, width}, []int{c.stride, 1})
		require.NoError(t, err)
		require.NoError(t, hybrid.NewFor(rt, "short").Repeat(t.Context(), 3, k.NudgeOver(box, u, new(1.0))))
		require.True(t, slices.Equal(want, got), "%+v", c)
	}
}
