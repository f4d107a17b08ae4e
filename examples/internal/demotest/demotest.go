// Package demotest holds what the examples' tests share.
package demotest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/examples/internal/demo"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// Open returns a runtime, on the devices given as in TROIKA_DEVICES, that lasts
// as long as the test.
func Open(t *testing.T, devices string) *hybrid.Runtime {
	t.Helper()
	t.Setenv("TROIKA_DEVICES", devices)
	rt, err := hybrid.Open()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	return rt
}

// SameBits checks that solve's result has the given checksum on the CPU, on each
// kind of accelerator, and split between the two. With -short it uses the CPU alone.
func SameBits(t *testing.T, checksum string, solve func(t *testing.T, rt *hybrid.Runtime) []float64) {
	try := func(t *testing.T, devices string) {
		require.Equal(t, checksum, demo.Checksum(solve(t, Open(t, devices))), devices)
	}
	t.Run("cpu", func(t *testing.T) { try(t, "cpu") })
	if testing.Short() {
		return
	}
	for kind, find := range map[device.Kind]func() ([]device.Found, error){device.OpenCL: opencl.Find, device.CUDA: cuda.Find} {
		t.Run(string(kind), func(t *testing.T) {
			found, _ := find()
			i := slices.IndexFunc(found, func(f device.Found) bool { return f.Info.Float64 })
			if i < 0 && kind == device.CUDA {
				t.Skip("no CUDA GPU")
			} else if i < 0 {
				testenv.Missing(t, "no OpenCL device with float64")
			}
			t.Setenv("TROIKA_TUNE", "off") // each trial would cost a compile
			try(t, found[i].Info.ID())
			try(t, "cpu=0.4,"+found[i].Info.ID()+"=0.6")
		})
	}
}

const asCommand = "TROIKA_TEST_AS_COMMAND"

// Main is the TestMain of an example. It lets Command run the test binary as
// the example itself.
func Main(m *testing.M, main func()) {
	if os.Getenv(asCommand) == "" {
		testenv.Main(m)
	}
	main()
}

// Command returns the example under test, confined to the CPU.
func Command(t *testing.T, args ...string) *exec.Cmd { return command(t.Context(), args) }

func command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "TROIKA_DEVICES=cpu", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Show runs the example with these arguments and -png, and prints the lines that
// are the same on every machine, then the size of any picture.
func Show(args string) {
	path := filepath.Join(os.Getenv("TROIKA_CACHE"), "picture.png") // Main's scratch folder
	defer os.Remove(path)
	out, err := command(context.Background(), append(strings.Fields(args), "-png", path)).CombinedOutput()
	fmt.Print(varying.ReplaceAllString(string(out), ""))
	if err != nil {
		fmt.Println(err)
		return
	}
	data, _ := os.ReadFile(path)
	if size, err := png.DecodeConfig(bytes.NewReader(data)); err == nil {
		fmt.Printf("picture %d × %d\n", size.Width, size.Height)
	}
}

// varying matches the devices, the speed and the name of the test's program.
var varying = regexp.MustCompile(`(?m)^device .*\n| in .*Gcell/s|^\S+\.test\S*: `)

// Run runs the example, which must succeed in silence on stderr, and returns its output.
func Run(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := Command(t, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.Empty(t, stderr.String())
	require.NoError(t, err)
	return string(out)
}

// Refuses checks that the example fails with a message that holds want.
func Refuses(t *testing.T, want string, args ...string) {
	t.Helper()
	out, err := Command(t, args...).CombinedOutput()
	_, exited := errors.AsType[*exec.ExitError](err)
	require.True(t, exited, "%v gave: %v\n%s", args, err, out)
	require.Contains(t, string(out), want, args)
	require.NotContains(t, string(out), "[running]", args)
}

// Field returns the first group of pattern, which out must match.
func Field(t *testing.T, out, pattern string) string {
	t.Helper()
	require.Regexp(t, pattern, out)
	return regexp.MustCompile(pattern).FindStringSubmatch(out)[1]
}

// ResumesRelease checks that the example goes on from testdata/released, which the first
// release saved after 5 steps, to the checksum that the release gave after 12.
func ResumesRelease(t *testing.T, checksum string, args ...string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/released")))
	out := Run(t, append(args, "-steps", "12", "-checkpoint", dir)...)
	require.Contains(t, out, "resumed after 5 steps")
	require.Contains(t, out, "checksum "+checksum)
}
