package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

func commandLine(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = dispatch(t.Context(), args, &out, &errs)
	return status, out.String(), errs.String()
}

func TestDevicesListsWhatIsUsed(t *testing.T) {
	cudatest.Use(t).Set(cudatest.Devices, 2)
	t.Setenv("TROIKA_DEVICES", "cpu,cuda:1")
	status, out, _ := commandLine(t, "devices")
	require.Zero(t, status)
	require.Regexp(t, `^In use\n  cpu .*\n  cuda:1 +Stand-in GPU, 8.0 GiB \(CUDA 12.4, NVRTC 12.4\)\nLeft out\n  cuda:0 +Stand-in GPU\n +not named\n`, out)

	_, out, _ = commandLine(t, "devices", "-json")
	var devices []hybrid.DeviceReport
	require.NoError(t, json.Unmarshal([]byte(out), &devices))
	require.Equal(t, "cuda:1", devices[1].ID)
}

func TestDevicesExplainsAMissingDriver(t *testing.T) {
	accel.OpenCL(t)
	cudatest.Use(t).Set(cudatest.InitError, 34)
	for devices, want := range map[string]int{"": 0, "cuda": 1} {
		t.Setenv("TROIKA_DEVICES", devices)
		status, out, errs := commandLine(t, "devices")
		require.Equal(t, want, status)
		require.Regexp(t, `Left out\n  cuda +cuInit: .*stub`, out)
		require.Contains(t, out, "opencl:0")
		require.Equal(t, want == 1, strings.Contains(errs, "stub"))
	}
}

func TestDispatchStatus(t *testing.T) {
	for line, want := range map[string]int{"": 2, "nonsense": 2, "help": 0, "help devices": 0, "devices -x": 1, "devices cuda": 1} {
		status, out, errs := commandLine(t, strings.Fields(line)...)
		require.Equal(t, want, status, line)
		require.NotEmpty(t, out+errs, line)
		if want != 0 {
			require.Empty(t, out, line)
		}
	}
}
