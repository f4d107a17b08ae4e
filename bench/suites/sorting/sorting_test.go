package sorting

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// The harness fails a row whose contenders give different results.
func TestPeersAgree(t *testing.T) {
	for _, row := range harnesstest.Run(t, Suite.Name, rig.OnCPU("sort", large[float32]), rig.OnCPU("pairs", pairs), rig.OnCPU("search", search[uint32])) {
		t.Run(row.Name, func(t *testing.T) {
			if strings.Contains(row.Note, "did not build") {
				testenv.Missing(t, row.Note)
			}
			require.Len(t, row.Contenders, 2)
		})
	}
}
