package everyday

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
)

func TestPeersAgree(t *testing.T) {
	if rig.Fuses() {
		t.Skip("this build of Go fuses multiply-adds")
	}
	for _, row := range harnesstest.Run(t, Suite.Name, cases(1<<13)...) {
		require.Len(t, row.Contenders, 2, row.Name)
	}
}
