package cuda

import (
	"cmp"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/dl"
)

// Constants of cuda.h, each named as it is there.
const (
	cuDeviceAttributeMaxThreadsPerBlock      = 1
	cuDeviceAttributeMaxSharedMemoryPerBlock = 8
	cuDeviceAttributeMultiprocessorCount     = 16
	cuDeviceAttributeComputeMode             = 20
	cuDeviceAttributeComputeCapabilityMajor  = 75
	cuDeviceAttributeComputeCapabilityMinor  = 76

	cuDeviceAttributeClockRate                        = 13
	cuDeviceAttributeMemoryClockRate                  = 36
	cuDeviceAttributeGlobalMemoryBusWidth             = 37
	cuDeviceAttributeSingleToDoublePrecisionPerfRatio = 87

	cuComputeModeProhibited           = 2
	cuFuncAttributeMaxThreadsPerBlock = 0
	cuStreamNonBlocking               = 1
	cuEventBlockingSync               = 1
	cuEventDisableTiming              = 2
	cuMemoryTypeHost                  = 1
	cuMemoryTypeDevice                = 2

	cudaErrorInvalidValue               = 1
	cudaErrorOutOfMemory                = 2
	cudaErrorDeinitialized              = 4
	cudaErrorStubLibrary                = 34
	cudaErrorDeviceUnavailable          = 46
	cudaErrorNoDevice                   = 100
	cudaErrorNoBinaryForGPU             = 209
	cudaErrorECCUncorrectable           = 214
	cudaErrorNVLinkUncorrectable        = 220
	cudaErrorUnsupportedPTXVersion      = 222
	cudaErrorContained                  = 226
	cudaErrorNotReady                   = 600
	cudaErrorIllegalAddress             = 700
	cudaErrorLaunchTimeout              = 702
	cudaErrorPeerAccessAlreadyEnabled   = 704
	cudaErrorContextIsDestroyed         = 709
	cudaErrorAssert                     = 710
	cudaErrorHardwareStackError         = 714
	cudaErrorIllegalInstruction         = 715
	cudaErrorMisalignedAddress          = 716
	cudaErrorInvalidAddressSpace        = 717
	cudaErrorInvalidPC                  = 718
	cudaErrorLaunchFailed               = 719
	cudaErrorTensorMemoryLeak           = 721
	cudaErrorSystemNotReady             = 802
	cudaErrorSystemDriverMismatch       = 803
	cudaErrorCompatNotSupportedOnDevice = 804
	cudaErrorMPSClientTerminated        = 810
	cudaErrorExternalDevice             = 911
	cudaErrorUnknown                    = 999
)

// advice explains the errors that a user can do something about.
var advice = map[uint32]string{
	cudaErrorStubLibrary:                "the toolkit's stub was loaded in place of the driver; take its stubs folder out of the library path",
	cudaErrorNoDevice:                   "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES",
	cudaErrorSystemDriverMismatch:       "the driver's library and kernel module differ in version; reboot, or reinstall the driver",
	cudaErrorCompatNotSupportedOnDevice: "this GPU cannot use the forward-compatibility driver; take its compat folder out of the library path",
	cudaErrorDeviceUnavailable:          "another process has the GPU to itself; see nvidia-smi --compute-mode",
	cudaErrorSystemNotReady:             "a host with NVSwitches needs the service nvidia-fabricmanager, of the driver's version",
	cudaErrorUnknown:                    "the module nvidia_uvm may be missing, or stale after a suspend; load it again, or reboot",
	cudaErrorUnsupportedPTXVersion:      "NVRTC is newer than the driver; update the driver",
	cudaErrorNoBinaryForGPU:             "NVRTC made no code for this GPU; update the CUDA toolkit",
}

const oldestDriver = 11040 // CUDA 11.4 has all the functions below

// api holds the functions of one driver library.
type api struct {
	version int // 1000*major + 10*minor

	errorName, deviceCount, deviceGet, deviceName, deviceUUID, totalMem, attribute  dl.Func
	retain, release, push, pop                                                      dl.Func
	alloc, free, hostAlloc, hostFree                                                dl.Func
	upload, download, copy, copy2D, memset                                          dl.Func
	loadModule, unloadModule, getFunction, funcAttribute, launch                    dl.Func
	streamCreate, streamDestroy, streamQuery                                        dl.Func
	eventCreate, eventDestroy, eventRecord, eventQuery, eventSynchronize            dl.Func
	canAccessPeer, enablePeerAccess, copyPeer, copy3DPeer, streamWaitEvent          dl.Func
	graphCreate, graphDestroy, addKernelNode, instantiate, graphLaunch, execDestroy dl.Func
}

var library = dl.Names{
	Variable: "TROIKA_CUDA_LIBRARY",
	Linux:    []string{"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"},
	Darwin:   "/usr/local/cuda/lib/libcuda.dylib",
	Windows:  "nvcuda.dll",
}

// load opens and starts the driver.
func load() (*api, error) {
	lib, err := library.Open()
	if err != nil {
		return nil, fmt.Errorf("no NVIDIA driver: %w", err)
	}
	a := &api{}
	var start, getVersion dl.Func
	err = lib.Bind(map[string]*dl.Func{"cuInit": &start, "cuDriverGetVersion": &getVersion, "cuGetErrorName": &a.errorName})
	if err != nil {
		return nil, err
	}
	if err := a.call(&start, 0); err != nil {
		return nil, err
	}
	var version int32
	if err := a.call(&getVersion, uintptr(unsafe.Pointer(&version))); err != nil {
		return nil, err
	}
	if a.version = int(version); version < oldestDriver {
		return nil, fmt.Errorf("the driver has %s, and %s or later is needed; update it", release(a.version), release(oldestDriver))
	}
	// Most names in the manual are macros for a numbered symbol. A symbol's
	// arguments never change, but the next number's may, so none is guessed.
	return a, lib.Bind(map[string]*dl.Func{
		"cuDeviceGetCount":             &a.deviceCount,
		"cuDeviceGet":                  &a.deviceGet,
		"cuDeviceGetName":              &a.deviceName,
		"cuDeviceGetUuid_v2":           &a.deviceUUID,
		"cuDeviceTotalMem_v2":          &a.totalMem,
		"cuDeviceGetAttribute":         &a.attribute,
		"cuDevicePrimaryCtxRetain":     &a.retain,
		"cuDevicePrimaryCtxRelease_v2": &a.release,
		"cuCtxPushCurrent_v2":          &a.push,
		"cuCtxPopCurrent_v2":           &a.pop,
		"cuMemAlloc_v2":                &a.alloc,
		"cuMemFree_v2":                 &a.free,
		"cuMemHostAlloc":               &a.hostAlloc,
		"cuMemFreeHost":                &a.hostFree,
		"cuMemcpyHtoDAsync_v2":         &a.upload,
		"cuMemcpyDtoHAsync_v2":         &a.download,
		"cuMemcpyDtoDAsync_v2":         &a.copy,
		"cuMemcpy2DAsync_v2":           &a.copy2D,
		"cuMemsetD8Async":              &a.memset,
		"cuModuleLoadData":             &a.loadModule,
		"cuModuleUnload":               &a.unloadModule,
		"cuModuleGetFunction":          &a.getFunction,
		"cuFuncGetAttribute":           &a.funcAttribute,
		"cuLaunchKernel":               &a.launch,
		"cuStreamCreate":               &a.streamCreate,
		"cuStreamDestroy_v2":           &a.streamDestroy,
		"cuStreamQuery":                &a.streamQuery,
		"cuEventCreate":                &a.eventCreate,
		"cuEventDestroy_v2":            &a.eventDestroy,
		"cuEventRecord":                &a.eventRecord,
		"cuEventQuery":                 &a.eventQuery,
		"cuEventSynchronize":           &a.eventSynchronize,
		"cuStreamWaitEvent":            &a.streamWaitEvent,
		"cuDeviceCanAccessPeer":        &a.canAccessPeer,
		"cuCtxEnablePeerAccess":        &a.enablePeerAccess,
		"cuMemcpyPeerAsync":            &a.copyPeer,
		"cuMemcpy3DPeerAsync":          &a.copy3DPeer,
		"cuGraphCreate":                &a.graphCreate,
		"cuGraphDestroy":               &a.graphDestroy,
		"cuGraphAddKernelNode":         &a.addKernelNode, // the first form, which CUDA 11 has too
		"cuGraphInstantiateWithFlags":  &a.instantiate,
		"cuGraphLaunch":                &a.graphLaunch,
		"cuGraphExecDestroy":           &a.execDestroy,
	})
}

func release(version int) string { return fmt.Sprintf("CUDA %d.%d", version/1000, version%1000/10) }

// callError is a failed call.
type callError struct {
	function, name string
	code           uint32
}

func (e *callError) Error() string {
	text := fmt.Sprintf("%s: %s (%d)", e.function, e.name, e.code)
	if more, ok := advice[e.code]; ok {
		text += ": " + more
	}
	return text
}

func (e *callError) Is(target error) bool {
	switch e.code {
	case cudaErrorOutOfMemory:
		return target == device.ErrNoMemory
	case cudaErrorDeinitialized, cudaErrorECCUncorrectable, cudaErrorNVLinkUncorrectable, cudaErrorContained,
		cudaErrorIllegalAddress, cudaErrorLaunchTimeout, cudaErrorContextIsDestroyed, cudaErrorAssert,
		cudaErrorHardwareStackError, cudaErrorIllegalInstruction, cudaErrorMisalignedAddress,
		cudaErrorInvalidAddressSpace, cudaErrorInvalidPC, cudaErrorLaunchFailed, cudaErrorTensorMemoryLeak,
		cudaErrorMPSClientTerminated, cudaErrorExternalDevice:
		return target == device.ErrLost // every later call fails too
	}
	return false
}

func (a *api) check(f *dl.Func, result uintptr) error {
	code := uint32(result)
	if code == 0 {
		return nil
	}
	var name uintptr // left null by a stub, and for an unknown code
	a.errorName.Call(uintptr(code), uintptr(unsafe.Pointer(&name)))
	return &callError{f.Name, cmp.Or(dl.GoString(name), "error"), code}
}

//go:uintptrescapes
func (a *api) call(f *dl.Func, args ...uintptr) error { return a.check(f, f.Call(args...)) }

// fast is call on the terms of [dl.Func.Fast].
func (a *api) fast(f *dl.Func, args ...uintptr) error { return a.check(f, f.Fast(args...)) }

// get calls a function that returns a value through its first argument, which
// get adds. A value narrower than a word arrives zero-extended.
//
//go:uintptrescapes
func (a *api) get(f *dl.Func, args ...uintptr) (uintptr, error) {
	var pin runtime.Pinner
	defer pin.Unpin()
	value := new(uintptr)
	pin.Pin(value)
	err := a.call(f, append([]uintptr{uintptr(unsafe.Pointer(value))}, args...)...)
	return *value, err
}
