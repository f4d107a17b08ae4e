package accel

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// Oclgrind runs a top-level test again in a process whose only OpenCL device is
// that simulator, and calls f there. It fails on any race or access out of bounds.
func Oclgrind(t *testing.T, f func(found device.Found)) {
	const logVariable = "OCLGRIND_LOG"
	if os.Getenv(logVariable) != "" {
		found := OpenCL(t)[0]
		require.Contains(t, found.Info.Name, "Oclgrind")
		f(found)
		return
	}
	if testing.Short() {
		t.Skip("Oclgrind is slow")
	}
	OpenCL(t)
	program, err := exec.LookPath("oclgrind")
	if err != nil {
		testenv.Missing(t, "oclgrind is not installed")
	}
	log := filepath.Join(t.TempDir(), "log")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	child.Env = append(os.Environ(), logVariable+"="+log, "OCLGRIND_DATA_RACES=1", "OCLGRIND_UNIFORM_WRITES=1",
		"TROIKA_OPENCL_LIBRARY="+filepath.Join(filepath.Dir(program), "../lib/oclgrind/liboclgrind-rt.so"))
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NotContains(t, string(out), "SKIP")
	found, err := os.ReadFile(log)
	require.NoError(t, err)
	require.Empty(t, string(found))
}
