package cuda_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

func TestFindListsEachGPU(t *testing.T) {
	cudatest.Use(t).Set(cudatest.Devices, 3)
	found, err := cuda.Find()
	require.NoError(t, err)
	require.Len(t, found, 3)
	info := found[2].Info
	require.Equal(t, "cuda:2", info.ID())
	require.Equal(t, "c2c2c2c2-c2c2-c2c2-c2c2-c2c2c2c2c2c2", info.UUID)
	require.Equal(t, "CUDA 12.4, NVRTC 12.4", info.Driver)
	require.Equal(t, []int{8 << 30, 4, 1024, 48 << 10}, []int{info.Memory, info.Units, info.MaxBlock, info.Shared})
}

func TestFindSaysWhyThereIsNoGPU(t *testing.T) {
	refused := func(t *testing.T, reason string) {
		found, err := cuda.Find()
		require.Empty(t, found)
		require.ErrorContains(t, err, reason)
	}
	for _, c := range []struct {
		setting cudatest.Setting
		value   int
		reason  string
	}{
		{cudatest.InitError, 34, "stub"},
		{cudatest.InitError, 100, "sees no GPU"},
		{cudatest.InitError, 802, "nvidia-fabricmanager"},
		{cudatest.InitError, 803, "differ in version"},
		{cudatest.InitError, 12345, "cuInit: error (12345)"},
		{cudatest.DriverVersion, 10020, "has CUDA 10.2"},
		{cudatest.NVRTCVersion, 13000, "NVRTC 13.0 is too new"},
		{cudatest.Arch, 61, "compute capability 6.1"},
		{cudatest.ComputeMode, 2, "Prohibited"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			cudatest.Use(t).Set(c.setting, c.value)
			refused(t, c.reason)
		})
	}
	absent := filepath.Join(t.TempDir(), "absent")
	for _, c := range []struct{ variable, path, reason string }{
		{"TROIKA_CUDA_LIBRARY", absent, "no NVIDIA driver: cannot load " + absent},
		{"TROIKA_CUDA_LIBRARY", "libm.so.6", "libm.so.6 has no function cu"},
		{"TROIKA_NVRTC_LIBRARY", absent, "no NVRTC"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			cudatest.Use(t)
			t.Setenv(c.variable, c.path)
			refused(t, c.reason)
		})
	}
}
