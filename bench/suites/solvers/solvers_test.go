package solvers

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
	var small []harness.Case
	for _, p := range []problem{heat, laplace, euler} {
		small = append(small, rig.OnCPU(p.peer.File, func(b *harness.B, rt *hybrid.Runtime) error {
			return p.compare(b, rt, size{37, 21}, harness.Comparison{Rounds: 1})
		}))
	}
	for _, row := range harnesstest.Run(t, Suite.Name, small...) {
		require.Positive(t, row.Ratio, row.Name)
	}
}
