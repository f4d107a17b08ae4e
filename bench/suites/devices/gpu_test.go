package devices

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The GPU cases run on any OpenCL device, and the plain kernel gives Troika's bits.
func TestGPUCases(t *testing.T) {
	t.Setenv("TROIKA_DEVICES", "opencl")
	if _, err := rig.FindGPU(); err != nil {
		testenv.Missing(t, "no OpenCL device with float64")
	}
	all := onGPU("all", 600, func(b *harness.B, tr trial) error {
		tr.warm, tr.steps, tr.blocks = 0, 8, 64
		for _, run := range []func(*harness.B, trial) error{oneStep, fused, together} {
			if err := run(b, tr); err != nil {
				return err
			}
		}
		return nil
	})
	require.Len(t, harnesstest.Run(t, Suite.Name, all), 3)
}
