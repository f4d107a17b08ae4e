package devices

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/harness/harnesstest"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/bench/internal/sass"
	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func named(names ...string) []harness.Case {
	return slices.DeleteFunc(slices.Clone(Suite.Cases), func(c harness.Case) bool { return !slices.Contains(names, c.Name) })
}

// The GPU cases run on any OpenCL device, and the plain kernel gives Troika's bits.
func TestGPUCases(t *testing.T) {
	t.Setenv("TROIKA_DEVICES", "opencl")
	if _, err := rig.FindGPU(); err != nil {
		testenv.Missing(t, "no OpenCL device with float64")
	}
	all := onGPU("all", workload.HeatStep, func(b *harness.B, tr trial) error {
		for _, run := range []func(*harness.B, trial) error{against(heatTwin, 1), againstCopies, together} {
			if err := run(b, tr); err != nil {
				return err
			}
		}
		return nil
	})
	require.Len(t, harnesstest.Run(t, Suite.Name, all), 3)
}

// onCPU is onGPU with Troika on the CPU, which has nothing to compile, and any plain kernel on the stand-in.
func onCPU(work workload.Workload, run func(b *harness.B, t trial) error) harness.Case {
	return harness.Case{Name: work.Name, Run: func(b *harness.B) error {
		gpu, _ := rig.FindGPU() // a library's peer needs none
		t := trial{work: work, gpu: gpu, n: work.Small, steps: 8, blocks: 64}
		return t.on(b.Context(), "cpu", func(t trial) error { return run(b, t) })
	}}
}

func TestTwinsGiveTroikasBits(t *testing.T) {
	cudatest.Use(t)
	rows := harnesstest.Run(t, Suite.Name,
		onCPU(workload.Euler, against(eulerTwin, 1)), onCPU(workload.LBM, against(lbmTwin, 1)), onCPU(workload.NBody, against(nbodyTwin, 1)))
	require.Len(t, rows, 3)
}

func TestLibrariesPeerAgrees(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs peers")
	}
	include, dir := cudatest.Include(t), t.TempDir()
	for _, header := range []string{"cublas_v2.h", "cusparse.h"} {
		if _, err := os.Stat(filepath.Join(include, header)); err != nil {
			testenv.Missing(t, "no include/"+header+" under CUDA_PATH")
		}
	}
	out, err := exec.Command("gcc", "-O1", "-shared", "-fPIC", "-I", include, "-o", filepath.Join(dir, "libcuda.so.1"), "testdata/libraries.c").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, name := range []string{"libcublas.so.13", "libcusparse.so.13"} {
		require.NoError(t, os.Symlink("libcuda.so.1", filepath.Join(dir, name)))
	}
	t.Setenv("LD_LIBRARY_PATH", dir)
	for _, row := range harnesstest.Run(t, Suite.Name, onCPU(workload.CG, cgLibrary.compare), onCPU(workload.MatMul, matMulLibrary.compare)) {
		require.Len(t, row.Contenders, 2, row.Note)
	}
}

func TestWithin(t *testing.T) {
	raw := func(x ...float64) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&x[0])), 8*len(x)) }
	agree := within[float64](0.01)
	require.True(t, agree(raw(0, -100), raw(1, -100)))
	require.False(t, agree(raw(0, -100), raw(2, -100)))
	require.False(t, agree(raw(0, -100), raw(math.NaN(), -100)))
	require.False(t, agree(raw(0, -100), raw(0)))
}

// These are counts that do not depend on how fast the stand-in runs.
func TestStaticCounts(t *testing.T) {
	cudatest.Include(t)
	for _, tool := range sass.Tools {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.Missing(t, tool+" is not on the PATH")
		}
	}
	rows := map[string]harness.Row{}
	for _, row := range harnesstest.Run(t, Suite.Name, named("static/nbody")...) {
		rows[row.Name] = row
	}
	require.Equal(t, 2.0, rows["devices/static/nbody/step"].Value)
	require.Positive(t, rows["devices/static/nbody/spread"].Value)
	plain := rows["devices/static/nbody/plain-drift"]
	require.InDelta(t, 35, plain.Value, 25)
	require.Regexp(t, `^\d\d registers, 0 bytes spilled.* 128 blocks of 32 `, plain.Note)
}
