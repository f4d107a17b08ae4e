//go:build linux

package opencl_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

// PoCL leaves a shared object in its cache for each thing that it compiles. It reads
// the cache's name when it starts, so the test needs a process of its own.
func TestALaunchCompilesNothing(t *testing.T) {
	if !strings.Contains(accel.OpenCL(t)[0].Info.Driver, "PoCL") {
		t.Skip("the first OpenCL device is not PoCL's")
	}
	const cacheVariable, childVariable = "POCL_CACHE_DIR", "TROIKA_TEST_COLD"
	if os.Getenv(childVariable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childVariable+"=1", "POCL_WORK_GROUP_SPECIALIZATION=",
			cacheVariable+"="+t.TempDir(), "TROIKA_CACHE="+t.TempDir())
		out, err := child.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	compiled := func() []string {
		files, err := filepath.Glob(filepath.Join(os.Getenv(cacheVariable), "*/*/count/*/*.so"))
		require.NoError(t, err)
		return files
	}
	r := newRig(t, 4)
	l := r.count(t)
	before := compiled()
	require.NotEmpty(t, before)
	for _, shape := range []struct{ blocks, threads int }{{1, 1}, {2, 64}, {1 << 11, 64}} {
		l.Grid[0], l.Block[0] = shape.blocks, shape.threads
		require.NoError(t, r.queue.Launch(l))
	}
	require.NoError(t, r.queue.Wait())
	require.Equal(t, before, compiled())
}

func TestGoroutinesCompileAtOnceUnderOclgrind(t *testing.T) {
	accel.Oclgrind(t, func(found device.Found) {
		dev := testenv.Open(t, found)
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				program, err := dev.Compile("__kernel void set(__global float *x) { *x = sqrt(*x + " + strconv.Itoa(i) + "); }")
				if assert.NoError(t, err) {
					_, err = program.Function("set")
					assert.NoError(t, err)
					assert.NoError(t, program.Free())
				}
			})
		}
		wg.Wait()
	})
}
