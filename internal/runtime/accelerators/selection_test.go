package accelerators

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/errs"
)

// A selection that is accepted names no device twice, and pins none or shares out the whole.
func FuzzParseSelection(f *testing.F) {
	for _, seed := range []string{"", "cpu, CUDA:1,", "cpu=0.3,opencl:0 = 7e-1", "cuda=1e308,cpu=1e308", "cuda,cuda:0", "cpu=inf", "cpu=5e-324,cuda=-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseSelection(text, []device.Kind{device.CPU, device.CUDA, device.OpenCL})
		if err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
			return
		}
		total := 0.0
		for i, w := range s {
			require.Equal(t, s.Pinned(), w.share >= 0)
			total += w.share
			for j, v := range s {
				require.Equal(t, i == j, v.matches(device.Info{Kind: w.kind, Index: max(w.index, 0)}))
			}
		}
		if s.Pinned() {
			require.InDelta(t, 1, total, 1e-9)
		}
	})
}
