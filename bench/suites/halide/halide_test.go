package halide

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestPeersAgree(t *testing.T) {
	if _, err := os.Stat("/usr/include/halide14/Halide.h"); err != nil && !testing.Short() {
		testenv.Missing(t, peer.Needs+" is not installed")
	}
	rows := harnesstest.Run(t, Suite.Name, cases(func(w *work) {
		w.side, w.steps, w.schedules = 77, 4, []string{"fuse=2 width=64"} // Halide needs rows of a whole vector
	})...)
	require.Len(t, rows, len(named)+len(others)+1)
	for _, row := range rows[:len(rows)-1] {
		require.Positive(t, row.Ratio, row.Name)
	}
}
