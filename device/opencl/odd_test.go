//go:build linux

package opencl_test

import (
	"bytes"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// useOdd puts testdata/odd.c, built with some definitions, before the real library.
func useOdd(t *testing.T, definitions ...string) {
	accel.OpenCL(t)
	library := filepath.Join(t.TempDir(), "odd.so")
	args := append(definitions, "-shared", "-fPIC", "-o", library, "testdata/odd.c", "-l:libOpenCL.so.1")
	if out, err := exec.CommandContext(t.Context(), "gcc", args...).CombinedOutput(); err != nil {
		testenv.Missing(t, "gcc and the OpenCL headers are needed: "+string(out))
	}
	t.Setenv("TROIKA_OPENCL_LIBRARY", library)
}

func TestEmulatorsAreNotUsedByDefault(t *testing.T) {
	t.Setenv("TROIKA_DEVICES", "")
	for name, emulated := range map[string]bool{
		"Intel(R) FPGA Emulation Device": true,
		"Microsoft Basic Render Driver":  true,
		"Intel(R) Arc(TM) A770 Graphics": false,
	} {
		t.Run(name, func(t *testing.T) {
			useOdd(t, "-DNAME="+strconv.Quote(name))
			rt, err := hybrid.Open()
			require.NoError(t, err)
			defer func() { require.NoError(t, rt.Close()) }()
			require.NoError(t, rt.WaitDevices(t.Context()))
			reasons := map[string]string{}
			for _, d := range rt.Report().Devices {
				reasons[d.Name] = d.Reason
			}
			require.Contains(t, reasons, name)
			require.Equal(t, emulated, strings.Contains(reasons[name], "the host's own processor"), reasons[name])
		})
	}
}

func TestACustomDeviceIsLeftOut(t *testing.T) {
	useOdd(t, `-DNAME="DSP"`, "-DTYPE=CL_DEVICE_TYPE_CUSTOM")
	found, err := opencl.Find()
	require.Empty(t, found)
	require.ErrorContains(t, err, "(DSP): it is a custom device")
}

func TestAtomicsMustSpanTheDevice(t *testing.T) {
	if !accel.OpenCL(t)[0].Info.ScopedAtomics {
		t.Skip("the device has no atomics that name a scope")
	}
	useOdd(t, "-DATOMICS=CL_DEVICE_ATOMIC_ORDER_RELAXED|CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP")
	require.False(t, accel.OpenCL(t)[0].Info.Atomics64)
}

// rig is a device with a queue and a buffer.
type rig struct {
	dev    device.Device
	queue  device.Queue
	buffer device.Buffer
}

func newRig(t *testing.T, size int) (r rig) {
	var err error
	r.dev = testenv.Open(t, accel.OpenCL(t)[0])
	r.buffer, err = r.dev.Alloc(size)
	require.NoError(t, err)
	r.queue, err = r.dev.NewQueue()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(r.queue.Close(), r.buffer.Free())) })
	return r
}

// count returns a launch that adds 1 to the buffer's first word.
func (r rig) count(t *testing.T) *device.Launch {
	program, err := r.dev.Compile("__kernel void count(__global int *n) { ++*n; }")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, program.Free()) })
	f, err := program.Function("count")
	require.NoError(t, err)
	return &device.Launch{Function: f, Grid: [3]int{1, 1, 1}, Block: [3]int{1, 1, 1}, Args: []device.Arg{{Buffer: r.buffer}}}
}

func TestBlocksFitTheFirstAxis(t *testing.T) {
	useOdd(t, "-DWIDTH=32")
	r := newRig(t, 4)
	require.Equal(t, 32, r.dev.Info().MaxBlock)
	require.Equal(t, 32, r.count(t).Function.MaxBlock())
}

func TestALongQueueRunsEveryCommand(t *testing.T) {
	const launches = 7000
	r := newRig(t, 4)
	l := r.count(t)
	require.NoError(t, r.queue.Zero(r.buffer, 0, 4))
	for range launches {
		require.NoError(t, r.queue.Launch(l))
	}
	var n int32
	require.NoError(t, r.queue.Download(unsafe.Pointer(&n), r.buffer, device.Rect{Width: 4, Rows: 1}))
	require.NoError(t, r.queue.Wait())
	require.EqualValues(t, launches, n)
}

func TestACommandThatIsGivenUpIsAnError(t *testing.T) {
	t.Run("launch", func(t *testing.T) {
		useOdd(t, `-DKILL="clEnqueueNDRangeKernel"`)
		r := newRig(t, 4)
		require.NoError(t, r.queue.Launch(r.count(t)))
		require.NoError(t, r.queue.Zero(r.buffer, 0, 4))
		require.ErrorIs(t, r.queue.Wait(), device.ErrLost)
	})
	t.Run("download", func(t *testing.T) {
		useOdd(t, `-DKILL="clEnqueueReadBuffer"`)
		const size = 5 << 20 // several segments of the staging ring
		r, host := newRig(t, size), bytes.Repeat([]byte{7}, size)
		require.NoError(t, r.queue.Download(unsafe.Pointer(&host[0]), r.buffer, device.Rect{Width: size, Rows: 1}))
		require.ErrorIs(t, r.queue.Wait(), device.ErrLost)
		require.Equal(t, size, bytes.Count(host, []byte{7}), "the host's copy was spoilt")
	})
	t.Run("allocation", func(t *testing.T) {
		useOdd(t, `-DKILL="clEnqueueFillBuffer"`)
		_, err := testenv.Open(t, accel.OpenCL(t)[0]).Alloc(4)
		require.ErrorIs(t, err, device.ErrNoMemory)
	})
}
