package spectral

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

// The C is written apart from the kernels, so this checks both.
func TestPeersAgree(t *testing.T) {
	small := rig.OnCPU("small", func(b *harness.B, rt *hybrid.Runtime) error {
		return compare(b, rt, 32, 5, harness.Comparison{Rounds: 1})
	})
	for _, row := range harnesstest.Run(t, Suite.Name, small) {
		require.Positive(t, row.Ratio, row.Name)
	}
}
