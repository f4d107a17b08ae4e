//go:build linux

package opencl_test

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

// The library refuses every download or launch that has events to wait for, which shows which do.
func TestAQueueWaitsOnlyForWritesOfItsBuffer(t *testing.T) {
	useOdd(t, "-DNO_WAITING")
	dev := testenv.Open(t, accel.OpenCL(t)[0])
	program, err := dev.Compile("__kernel void move(__global int *to, __global const int *from) { *to = *from; }")
	require.NoError(t, err)
	defer func() { require.NoError(t, program.Free()) }()
	move, err := program.Function("move")
	require.NoError(t, err)
	var queues [2]device.Queue
	var buffers [2]device.Buffer
	for i := range 2 {
		buffers[i], err = dev.Alloc(8)
		require.NoError(t, err)
		defer func() { require.NoError(t, buffers[i].Free()) }()
		queues[i], err = dev.NewQueue()
		require.NoError(t, err)
		defer queues[i].Close()
	}
	kernels, copies, to, from := queues[0], queues[1], buffers[0], buffers[1]
	word, rect := unsafe.Pointer(new(int32)), device.Rect{Width: 4, Rows: 1, SrcOffset: 4}
	launch := &device.Launch{
		Function: move, Grid: [3]int{1, 1, 1}, Block: [3]int{1, 1, 1},
		Args: []device.Arg{{Buffer: to}, {Buffer: from, ReadOnly: true}},
	}
	const waits = "CL_INVALID_OPERATION"

	require.NoError(t, kernels.Launch(launch))
	require.NoError(t, copies.Download(word, from, rect), "both only read")
	require.ErrorContains(t, copies.Download(word, to, rect), waits)
	require.NoError(t, kernels.Download(word, to, rect), "a queue keeps its own order")
	require.NoError(t, kernels.Wait())
	require.NoError(t, copies.Download(word, to, rect), "the kernel has ended")

	require.ErrorContains(t, kernels.Launch(launch), waits, "it writes what the other queue reads")
	require.NoError(t, copies.Wait())
	require.NoError(t, copies.Upload(from, word, device.Rect{Width: 4, Rows: 1, DstOffset: 4}))
	require.ErrorContains(t, kernels.Launch(launch), waits, "it reads what the other queue writes")
}
