package launch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

// miscompiling is a device that edits each source first.
type miscompiling struct {
	device.Device
	edit *strings.Replacer
}

func (m miscompiling) Compile(source string) (device.Program, error) {
	return m.Device.Compile(m.edit.Replace(source))
}

func TestADeviceWithOtherBitsSitsOut(t *testing.T) {
	if testing.Short() {
		t.Skip("each case compiles a program")
	}
	accel.Each(t, func(t *testing.T, dev device.Device) {
		if !dev.Info().Float64 {
			t.Skip("the device has no float64")
		}
		for fault, edit := range map[string]*strings.Replacer{
			"fused product":       strings.NewReplacer("tk_mul_##F(a, b) + c", "tk_fma_##F(a, b, c)"),
			"unfused float64 fma": strings.NewReplacer("TK_MATH(fma, S)(a, b, c)", "sizeof a == 8 ? a * b + c : TK_MATH(fma, S)(a, b, c)"),
			"unsigned zero":       strings.NewReplacer("tk_mul_##F(a, x[5])", "0"),
		} {
			e := newEngine(t, miscompiling{dev, edit})
			require.ErrorContains(t, e.Prepare(probe.Heat, launch.Config{}), "claims float64, but its compiler does not round", fault)
		}
	})
}
