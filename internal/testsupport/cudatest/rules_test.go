//go:build linux && amd64 && !troika_nogpu

package cudatest_test

import (
	"os"
	"runtime"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/cudatest"
)

// The driver never breaks these rules, so the test calls the library itself.
func TestBrokenRulesAreCaught(t *testing.T) {
	s := cudatest.Use(t)
	lib := must(purego.Dlopen(os.Getenv("TROIKA_CUDA_LIBRARY"), purego.RTLD_NOW))
	_, err := purego.Dlsym(lib, "cuMemAlloc")
	require.Error(t, err, "only the numbered symbol exists")

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var pin runtime.Pinner
	defer pin.Unpin()
	word := new(uintptr)
	pin.Pin(word)
	out := uintptr(unsafe.Pointer(word))
	call := func(violation, name string, args ...uintptr) uintptr {
		t.Helper()
		code, _, _ := purego.SyscallN(must(purego.Dlsym(lib, name)), args...)
		require.Equal(t, violation == "", uint32(code) == 0, name)
		require.Contains(t, s.Violations(), violation)
		return *word
	}
	call("cuInit has not", "cuDeviceGet", out, 0)
	call("", "cuInit", 0)
	dev := call("", "cuDeviceGet", out, 0)
	ctx := call("", "cuDevicePrimaryCtxRetain", out, dev)
	call("no context is current", "cuMemAlloc_v2", out, 8)
	call("", "cuCtxPushCurrent_v2", ctx)
	memory := call("", "cuMemAlloc_v2", out, 8)
	stream := call("", "cuStreamCreate", out, 1)
	require.Equal(t, 8, s.Get(cudatest.Bytes))
	call("not pinned", "cuMemcpyHtoDAsync_v2", memory, out, 8, stream)
	call("within one allocation", "cuMemsetD8Async", memory, 0, 9, stream)
	call("", "cuMemsetD8Async", memory, 0, 8, stream)
	call("queued work still needs it", "cuMemFree_v2", memory)
	purego.SyscallN(must(purego.Dlsym(lib, "cuStreamQuery")), stream)
	call("", "cuMemFree_v2", memory)
	call("", "cuStreamDestroy_v2", stream)
	call("not a live STREAM", "cuStreamQuery", stream)
	call("", "cuCtxPopCurrent_v2", out)
	call("", "cuDevicePrimaryCtxRelease_v2", dev)
}
