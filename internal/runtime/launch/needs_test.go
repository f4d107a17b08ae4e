package launch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

// miscompiling is a device that passes for a GPU, and edits each source first.
type miscompiling struct {
	device.Device
	edit *strings.Replacer
}

func (m miscompiling) Info() device.Info {
	info := m.Device.Info()
	info.HostCPU = false
	return info
}

func (m miscompiling) Compile(source string) (device.Program, error) {
	return m.Device.Compile(m.edit.Replace(source))
}

func TestADeviceWithOtherBitsSitsOut(t *testing.T) {
	if testing.Short() {
		t.Skip("OpenCL compiles slowly")
	}
	dev := testenv.Open(t, accel.OpenCL(t)[0])
	if !dev.Info().Float64 {
		t.Skip("the device has no float64")
	}
	honest := newEngine(t, miscompiling{dev, strings.NewReplacer()})
	require.NoError(t, honest.Prepare(probe.Heat, launch.Config{}))
	for right, wrong := range map[string]string{"tk_mul_##F(a, b) + c": "fma(a, b, c)", "tk_mul_##F(a, x[5])": "0"} {
		e := newEngine(t, miscompiling{dev, strings.NewReplacer(right, wrong)})
		require.ErrorContains(t, e.Prepare(probe.Heat, launch.Config{}), "claims float64, but its compiler does not round", wrong)
	}
}
