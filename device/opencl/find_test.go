//go:build linux

package opencl_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

func TestNoLibrary(t *testing.T) {
	t.Setenv("TROIKA_OPENCL_LIBRARY", filepath.Join(t.TempDir(), "absent"))
	found, err := opencl.Find()
	require.Empty(t, found)
	require.ErrorContains(t, err, "no OpenCL library")
}

// The loader reads its list of drivers once, so this takes a new process.
func TestNoPlatformIsAnEmptyList(t *testing.T) {
	if os.Getenv("TROIKA_TEST_CHILD") != "" {
		found, err := opencl.Find()
		require.NoError(t, err)
		require.Empty(t, found)
		return
	}
	accel.OpenCL(t)
	cmd := exec.Command(os.Args[0], "-test.run=^TestNoPlatformIsAnEmptyList$")
	cmd.Env = append(os.Environ(), "TROIKA_TEST_CHILD=1", "OCL_ICD_VENDORS="+t.TempDir(), "OCL_ICD_FILENAMES=")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}
