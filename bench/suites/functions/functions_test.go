package functions

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
)

func TestPeersAgree(t *testing.T) {
	for _, row := range harnesstest.Run(t, Suite.Name, cases("", 1000, 1)...) {
		require.Len(t, row.Contenders, 2, row.Name)
	}
}
