package main

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func Example() {
	demotest.Show("-n 101 -steps 25")
	// Output:
	// 25 steps of 9801 cells
	// checksum 981354687fa4d02c
	// picture 101 × 101
}

const checksum = `\nchecksum ([0-9a-f]{16})\n$`

func TestMonitorPrintsItsURL(t *testing.T) {
	out, err := demotest.Command(t, "-n", "9", "-steps", "1", "-monitor", ":0").CombinedOutput()
	require.NoError(t, err)
	require.Regexp(t, `monitor http://127\.0\.0\.1:\d+/\w{26}/\n`, string(out))
	demotest.Refuses(t, "write a port", "-monitor", "localhost")
}

func TestSummaryAndPicture(t *testing.T) {
	path := filepath.Join(t.TempDir(), "heat.png")
	out := demotest.Run(t, "-n", "101", "-steps", "25", "-png", path)
	require.Regexp(t, `cpu .*100`, out)
	require.Regexp(t, `25 steps of 9801 cells .* Gcell/s`, out)
	require.Equal(t, "981354687fa4d02c", demotest.Field(t, out, checksum))

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	img, err := png.Decode(bytes.NewReader(data))
	require.NoError(t, err)
	require.Equal(t, 101, img.Bounds().Dx())
	require.NotEqual(t, img.At(0, 0), img.At(55, 45))

	require.Contains(t, demotest.Run(t, "-n", "3", "-steps", "0"), "0 steps of 1 cells")
}

// An interrupted run shows the result of the whole steps that it reports.
func TestInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	// Nothing tells from outside that the steps have begun, so wait longer until they have.
	for wait := 100 * time.Millisecond; ; wait *= 2 {
		require.Less(t, wait, time.Minute)
		var stdout, stderr bytes.Buffer
		cmd := demotest.Command(t, "-n", "600", "-steps", "1000000000")
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		require.NoError(t, cmd.Start())
		time.Sleep(wait)
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		require.Error(t, cmd.Wait())
		if stdout.Len() == 0 {
			continue
		}
		require.Equal(t, 130, cmd.ProcessState.ExitCode(), stderr.String())
		steps := demotest.Field(t, stderr.String(), `interrupted after (\d+) steps`)
		whole := demotest.Run(t, "-n", "600", "-steps", steps)
		require.Equal(t, demotest.Field(t, whole, checksum), demotest.Field(t, stdout.String(), checksum))
		return
	}
}

func TestBadFlags(t *testing.T) {
	demotest.Refuses(t, "want a whole number from 3", "-n", "2")
	demotest.Refuses(t, "want a whole number from 0", "-steps", "-1")
	demotest.Refuses(t, "the limit is", "-n", "1000000000")
	demotest.Refuses(t, "there is no directory", "-png", filepath.Join(t.TempDir(), "absent", "a.png"))
	demotest.Refuses(t, "that is a directory", "-png", t.TempDir())
	demotest.Refuses(t, `unexpected argument "512"`, "512")

	cmd := demotest.Command(t)
	cmd.Env = append(cmd.Env, "TROIKA_DEVICES=abacus")
	out, err := cmd.CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(out), "abacus")
}

func TestCheckpoint(t *testing.T) {
	dir := t.TempDir()
	demotest.Run(t, "-n", "101", "-steps", "11", "-checkpoint", dir, "-every", "4")
	out := demotest.Run(t, "-n", "101", "-steps", "25", "-checkpoint", dir)
	require.Contains(t, out, "resumed after 11 steps")
	require.Equal(t, "981354687fa4d02c", demotest.Field(t, out, checksum))
	demotest.Refuses(t, "past -steps 3", "-n", "101", "-steps", "3", "-checkpoint", dir)
	demotest.Refuses(t, "the sizes that it was saved with", "-n", "100", "-checkpoint", dir)
}

func TestReleasedCheckpointResumes(t *testing.T) {
	demotest.ResumesRelease(t, "dbe288c50b157fe5", "-n", "8")
}
