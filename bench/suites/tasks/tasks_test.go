package tasks

import (
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAgreesWithStarPU(t *testing.T) {
	if !testing.Short() && exec.Command("pkg-config", "starpu-1.3").Run() != nil {
		testenv.Missing(t, "libstarpu-dev is not installed")
	}
	for _, row := range harnesstest.Run(t, Suite.Name, Suite.Cases[:3]...) {
		assert.Len(t, row.Contenders, 2, row.Note)
	}
}

func TestMakespanInVirtualTime(t *testing.T) {
	for i, w := range workloads {
		synctest.Test(t, func(t *testing.T) {
			over, err := overBound(t.Context(), i)
			require.NoError(t, err)
			t.Logf("%s: %.2f%% over the bound", w.name, over)
			assert.GreaterOrEqual(t, over, 0.0, w.name)
			assert.Less(t, over, 5.0, w.name)
		})
	}
}
