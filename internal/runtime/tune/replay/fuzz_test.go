package replay_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/tune/replay"
	"github.com/troika/troika/optimize"
)

// A space that is accepted can be searched, and the search repeats no row.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"x,mode,time_ms\n1,a,2.5\n2,a,\n1,b,1e-3\n4.0,b,7\n", "\ufefftitle\r\ntime ms;x;note\r\n1,5;-1e300;\r\ninf;1e300;y\r\n", "time_ms\n1\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := replay.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		const budget = 8
		trace, err := table.Search(t.Context(), budget, optimize.Options{})
		require.NoError(t, err)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(trace))), min(budget, table.Len()))
		require.InDelta(t, 0.5, table.Score(trace), 0.5)
	})
}
