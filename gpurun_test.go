//go:build linux

package troika

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const benchScript = `case $1 in
-list) printf '%s\n' sorting/gpu-radix devices/gpu-cg devices/static/cg ;;
*) echo "devices/gpu-cg   7 Grow/s" ;;
esac`

// runBundle runs scripts/gpu-run with shell scripts in place of the bundle's programs. It
// returns the exit status, the output and the folder of the logs.
func runBundle(t *testing.T, troikaScript string, args ...string) (status int, out, logs string) {
	need(t, "xz")
	dir := t.TempDir()
	for name, text := range map[string]string{
		"run":                     read(t, "scripts/gpu-run"),
		"path/compute-sanitizer":  "#!/bin/sh\necho '========= ERROR SUMMARY: 0 errors'",
		"tree/bin/troika":         "#!/bin/sh\n" + troikaScript,
		"tree/bin/bench":          "#!/bin/sh\n" + benchScript,
		"tree/packages":           "kernels\n",
		"tree/tests/kernels/test": "#!/bin/sh\necho '--- PASS'",
	} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	}
	require.NoError(t, exec.Command("tar", "--create", "--xz", "--file", filepath.Join(dir, "troika.tar.xz"), "--directory", filepath.Join(dir, "tree"), ".").Run())

	logs = filepath.Join(dir, "logs")
	cmd := exec.Command("bash", append([]string{filepath.Join(dir, "run")}, args...)...)
	cmd.Env = append(os.Environ(), "OUT="+logs, "PATH="+filepath.Join(dir, "path")+":"+os.Getenv("PATH"))
	printed, _ := cmd.CombinedOutput() // the status tells
	return cmd.ProcessState.ExitCode(), string(printed), logs
}

func TestGPURunGoesInOrder(t *testing.T) {
	status, out, _ := runBundle(t, `echo "Troika $*"`)
	require.Zero(t, status, out)
	require.Regexp(t, `(?s)^check +ok.*Troika check -device cuda .*compute-sanitizer +ok +ERROR SUMMARY: 0 errors\n`+
		`devices/gpu-cg +ok +7 Grow/s\nsorting/gpu-radix +ok.*\nkernels +ok +1 passed`, out)
}

func TestGPURunFailsWithNoGPU(t *testing.T) {
	status, out, _ := runBundle(t, `[ "$TROIKA_DEVICES" != cuda ]`)
	require.Equal(t, 1, status)
	require.Regexp(t, `^devices +FAILED .*\n$`, out)
}

func TestGPURunGoesOnAfterAFailure(t *testing.T) {
	status, out, _ := runBundle(t, `[ $1 = devices ]`, "check", "tests")
	require.Equal(t, 1, status)
	require.Regexp(t, `(?s)^check +FAILED.*kernels +ok`, out)
}

func TestGPURunKeepsWhatTheDeadlineCuts(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a deadline")
	}
	status, out, logs := runBundle(t, `echo "Troika so far"; [ $1 = devices ] || exec sleep 600`, "-deadline", "9", "check")
	require.Equal(t, 3, status, out)
	summary, err := os.ReadFile(filepath.Join(logs, "summary.txt"))
	require.NoError(t, err)
	require.Regexp(t, `^check +(CUT|NOT RUN)`, string(summary))
}

func TestGPURunRefusesBadArguments(t *testing.T) {
	for _, args := range [][]string{{"-device", "cpu"}, {"-deadline"}, {"-deadline", "8m"}, {"everything"}} {
		status, out, _ := runBundle(t, "true", args...)
		require.Equal(t, 2, status)
		require.Contains(t, out, "usage:")
	}
}
