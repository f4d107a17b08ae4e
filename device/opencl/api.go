package opencl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/dl"
)

// Constants of cl.h and cl_ext.h, each named as it is there.
const (
	clPlatformName    = 0x0902
	clPlatformVersion = 0x0901

	clDeviceType              = 0x1000
	clDeviceMaxComputeUnits   = 0x1002
	clDeviceMaxWorkGroupSize  = 0x1004
	clDeviceMaxWorkItemSizes  = 0x1005
	clDeviceMaxMemAllocSize   = 0x1010
	clDeviceSingleFPConfig    = 0x101B
	clDeviceGlobalMemSize     = 0x101F
	clDeviceLocalMemSize      = 0x1023
	clDeviceEndianLittle      = 0x1026
	clDeviceAvailable         = 0x1027
	clDeviceCompilerAvailable = 0x1028
	clDeviceName              = 0x102B
	clDriverVersion           = 0x102D
	clDeviceProfile           = 0x102E
	clDeviceVersion           = 0x102F
	clDeviceExtensions        = 0x1030
	clDeviceDoubleFPConfig    = 0x1032
	clDeviceUUIDKHR           = 0x106A

	clDeviceOpenCLCVersion           = 0x103D
	clDeviceAtomicMemoryCapabilities = 0x1063
	clDeviceAtomicScopeDevice        = 1 << 5

	clDeviceTypeCPU    = 1 << 1
	clDeviceTypeCustom = 1 << 4
	clDeviceTypeAll    = 0xFFFFFFFF

	clFPDenorm                     = 1 << 0
	clFPInfNaN                     = 1 << 1
	clFPRoundToNearest             = 1 << 2
	clFPCorrectlyRoundedDivideSqrt = 1 << 7

	clContextPlatform = 0x1084
	clMemReadWrite    = 1 << 0
	clMemAllocHostPtr = 1 << 4
	clMapRead         = 1 << 0
	clMapWrite        = 1 << 1

	clProgramBinarySizes  = 0x1165
	clProgramBinaries     = 0x1166
	clProgramBuildLog     = 0x1183
	clKernelNumArgs       = 0x1191
	clKernelWorkGroupSize = 0x11B0

	clDeviceNotFound                     = -1
	clDeviceNotAvailable                 = -2
	clMemObjectAllocationFailure         = -4
	clOutOfResources                     = -5
	clOutOfHostMemory                    = -6
	clMemCopyOverlap                     = -8
	clExecStatusErrorForEventsInWaitList = -14
	clInvalidValue                       = -30
	clInvalidBufferSize                  = -61
	clPlatformNotFoundKHR                = -1001
)

// errorNames covers what Troika's calls can return, as OpenCL has no function
// that names an error.
var errorNames = map[int32]string{
	-1: "CL_DEVICE_NOT_FOUND", -2: "CL_DEVICE_NOT_AVAILABLE", -3: "CL_COMPILER_NOT_AVAILABLE",
	-4: "CL_MEM_OBJECT_ALLOCATION_FAILURE", -5: "CL_OUT_OF_RESOURCES", -6: "CL_OUT_OF_HOST_MEMORY",
	-8: "CL_MEM_COPY_OVERLAP", -11: "CL_BUILD_PROGRAM_FAILURE", -12: "CL_MAP_FAILURE",
	-14: "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", -30: "CL_INVALID_VALUE",
	-32: "CL_INVALID_PLATFORM", -33: "CL_INVALID_DEVICE", -34: "CL_INVALID_CONTEXT",
	-36: "CL_INVALID_COMMAND_QUEUE", -38: "CL_INVALID_MEM_OBJECT", -42: "CL_INVALID_BINARY",
	-43: "CL_INVALID_BUILD_OPTIONS", -45: "CL_INVALID_PROGRAM_EXECUTABLE", -46: "CL_INVALID_KERNEL_NAME",
	-50: "CL_INVALID_ARG_VALUE", -51: "CL_INVALID_ARG_SIZE", -52: "CL_INVALID_KERNEL_ARGS",
	-54: "CL_INVALID_WORK_GROUP_SIZE", -55: "CL_INVALID_WORK_ITEM_SIZE", -59: "CL_INVALID_OPERATION",
	-61: "CL_INVALID_BUFFER_SIZE", -63: "CL_INVALID_GLOBAL_WORK_SIZE",
}

// api holds the functions of one library.
type api struct {
	getPlatformIDs, getPlatformInfo, getDeviceIDs, getDeviceInfo dl.Func
	createContext, releaseContext, createQueue, releaseQueue     dl.Func
	createBuffer, releaseBuffer, mapBuffer, unmapBuffer          dl.Func
	fromSource, fromBinary, build, buildInfo, programInfo        dl.Func
	releaseProgram, createKernel, releaseKernel                  dl.Func
	kernelInfo, workGroupInfo, setArg, launch                    dl.Func
	read, write, copy, readRect, writeRect, copyRect, fill       dl.Func
	waitForEvents, releaseEvent, flush, finish                   dl.Func
}

var library = dl.Names{
	Variable: "TROIKA_OPENCL_LIBRARY",
	Linux:    []string{"libOpenCL.so.1", "libOpenCL.so"},
	Darwin:   "/System/Library/Frameworks/OpenCL.framework/OpenCL",
	Windows:  "OpenCL.dll",
}

func load() (*api, error) {
	lib, err := library.Open()
	if err != nil {
		return nil, fmt.Errorf("no OpenCL library: %w", err)
	}
	a := &api{}
	err = lib.Bind(map[string]*dl.Func{
		"clGetPlatformIDs":          &a.getPlatformIDs,
		"clGetPlatformInfo":         &a.getPlatformInfo,
		"clGetDeviceIDs":            &a.getDeviceIDs,
		"clGetDeviceInfo":           &a.getDeviceInfo,
		"clCreateContext":           &a.createContext,
		"clReleaseContext":          &a.releaseContext,
		"clCreateCommandQueue":      &a.createQueue,
		"clReleaseCommandQueue":     &a.releaseQueue,
		"clCreateBuffer":            &a.createBuffer,
		"clReleaseMemObject":        &a.releaseBuffer,
		"clEnqueueMapBuffer":        &a.mapBuffer,
		"clEnqueueUnmapMemObject":   &a.unmapBuffer,
		"clCreateProgramWithSource": &a.fromSource,
		"clCreateProgramWithBinary": &a.fromBinary,
		"clBuildProgram":            &a.build,
		"clGetProgramBuildInfo":     &a.buildInfo,
		"clGetProgramInfo":          &a.programInfo,
		"clReleaseProgram":          &a.releaseProgram,
		"clCreateKernel":            &a.createKernel,
		"clReleaseKernel":           &a.releaseKernel,
		"clGetKernelInfo":           &a.kernelInfo,
		"clGetKernelWorkGroupInfo":  &a.workGroupInfo,
		"clSetKernelArg":            &a.setArg,
		"clEnqueueNDRangeKernel":    &a.launch,
		"clEnqueueReadBuffer":       &a.read,
		"clEnqueueWriteBuffer":      &a.write,
		"clEnqueueCopyBuffer":       &a.copy,
		"clEnqueueReadBufferRect":   &a.readRect,
		"clEnqueueWriteBufferRect":  &a.writeRect,
		"clEnqueueCopyBufferRect":   &a.copyRect,
		"clEnqueueFillBuffer":       &a.fill,
		"clWaitForEvents":           &a.waitForEvents,
		"clReleaseEvent":            &a.releaseEvent,
		"clFlush":                   &a.flush,
		"clFinish":                  &a.finish,
	})
	if err != nil {
		return nil, fmt.Errorf("OpenCL 1.2 or later is needed: %w", err)
	}
	return a, nil
}

// callError is a failed call.
type callError struct {
	function string
	code     int32
}

func (e *callError) Error() string {
	name, ok := errorNames[e.code]
	if !ok {
		name = "error"
	}
	return fmt.Sprintf("%s: %s (%d)", e.function, name, e.code)
}

func (e *callError) Is(target error) bool {
	switch e.code {
	case clMemObjectAllocationFailure, clOutOfHostMemory, clInvalidBufferSize:
		return target == device.ErrNoMemory
	case clDeviceNotAvailable:
		return target == device.ErrLost
	}
	return false
}

// codeOf returns the code of an error from call, fast or create.
func codeOf(err error) int32 {
	if e, ok := errors.AsType[*callError](err); ok {
		return e.code
	}
	return 0
}

func check(f *dl.Func, code int32) error {
	if code == 0 {
		return nil
	}
	return &callError{f.Name, code}
}

// call calls a function that returns an error code.
//
//go:uintptrescapes
func call(f *dl.Func, args ...uintptr) error { return check(f, int32(f.Call(args...))) }

// fast is call on the terms of [dl.Func.Fast].
func fast(f *dl.Func, args ...uintptr) error { return check(f, int32(f.Fast(args...))) }

// create calls a function that returns an object, and an error code through
// one more argument.
//
//go:uintptrescapes
func create(f *dl.Func, args ...uintptr) (uintptr, error) {
	var pin runtime.Pinner
	defer pin.Unpin()
	code := new(int32)
	pin.Pin(code)
	object := f.Call(append(args, uintptr(unsafe.Pointer(code)))...)
	return object, check(f, *code)
}

// query calls one of the clGet…Info functions, whose last three arguments it adds.
func query(f *dl.Func, args ...uintptr) ([]byte, error) {
	var pin runtime.Pinner
	defer pin.Unpin()
	size := new(uintptr)
	pin.Pin(size)
	if err := call(f, append(args, 0, 0, uintptr(unsafe.Pointer(size)))...); err != nil || *size == 0 {
		return nil, err
	}
	value := make([]byte, *size)
	pin.Pin(&value[0])
	return value, call(f, append(args, *size, uintptr(unsafe.Pointer(&value[0])), 0)...)
}

// number reads a queried integer of any width, or the first of a list of sizes.
func number(value []byte) int {
	var word [8]byte
	copy(word[:], value)
	return int(binary.LittleEndian.Uint64(word[:]))
}
