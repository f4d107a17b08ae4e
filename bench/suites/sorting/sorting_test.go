package sorting

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
)

// The harness fails a row whose contenders give different results.
func TestPeersAgree(t *testing.T) {
	for _, row := range harnesstest.Run(t, Suite.Name, rig.OnCPU("sort", large[float32]), rig.OnCPU("pairs", pairs), rig.OnCPU("search", search[uint32])) {
		require.Len(t, row.Contenders, 2, row.Name)
	}
}
