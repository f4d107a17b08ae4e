package ordered

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
)

func TestPeersAgree(t *testing.T) {
	for _, row := range harnesstest.Run(t, Suite.Name, cases(func(loop) int { return 304 })...) {
		require.GreaterOrEqual(t, len(row.Contenders), 2, row.Name)
	}
}
