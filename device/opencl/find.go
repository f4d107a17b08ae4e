package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/dl"
	"github.com/troika/troika/device/internal/driver"
	"github.com/troika/troika/device/internal/signals"
)

// finding serialises Find. Drivers start up inside the first calls, and some
// show no devices to a second thread until they have.
var finding sync.Mutex

// Find lists the devices of every platform. Having no platform is not an error.
// The error says why the library, a platform or a device cannot be used, and
// may come with the devices that can. Those left out still take up an index.
func Find() ([]device.Found, error) {
	finding.Lock()
	defer finding.Unlock()
	defer signals.Shield()()
	a, err := load()
	if err != nil {
		return nil, err
	}
	if err := applySettings(); err != nil {
		return nil, err
	}
	platforms, err := list(func(n uintptr, ids *uintptr, count *uint32) error {
		return call(&a.getPlatformIDs, n, uintptr(unsafe.Pointer(ids)), uintptr(unsafe.Pointer(count)))
	})
	var found []device.Found
	problems := []error{err}
	index := 0
	for _, platformID := range platforms {
		name, _ := query(&a.getPlatformInfo, platformID, clPlatformName)
		version, _ := query(&a.getPlatformInfo, platformID, clPlatformVersion)
		p := platform{id: platformID, pocl: dl.Text(name) == poclName}
		ids, err := list(func(n uintptr, ids *uintptr, count *uint32) error {
			return call(&a.getDeviceIDs, p.id, clDeviceTypeAll, n, uintptr(unsafe.Pointer(ids)), uintptr(unsafe.Pointer(count)))
		})
		if err != nil {
			problems = append(problems, fmt.Errorf("platform %s: %w", dl.Text(name), err))
		}
		for _, id := range ids {
			info, err := a.describe(id)
			info.Index = index
			info.Driver += ", " + dl.Text(version)
			index++
			if err != nil {
				problems = append(problems, fmt.Errorf("%s (%s): %w", info.ID(), info.Name, err))
				continue
			}
			found = append(found, driver.Found(info, func() (driver.Context, error) { return a.open(p, id, info) }))
		}
	}
	return found, errors.Join(problems...)
}

// list asks for the number of platforms or devices, and then for them.
func list(get func(n uintptr, ids *uintptr, count *uint32) error) ([]uintptr, error) {
	var count uint32
	err := get(0, nil, &count)
	if code := codeOf(err); code == clPlatformNotFoundKHR || code == clDeviceNotFound {
		return nil, nil
	}
	if err != nil || count == 0 {
		return nil, err
	}
	ids := make([]uintptr, count)
	if err := get(uintptr(count), &ids[0], nil); err != nil {
		return nil, err
	}
	return ids, nil
}

// emulated reports whether a device runs on the host's processor under another type.
// The first comes with Intel's oneAPI, and the second with Windows.
func emulated(name string) bool {
	return strings.Contains(name, "FPGA Emulation") || strings.Contains(name, "Microsoft Basic Render")
}

// atomics64 reports whether a device promises 64-bit adds that are atomic across
// blocks, and whether they are the kind that names a scope. The extension of
// OpenCL 1.2 promises that of atom_add. OpenCL 3.0 gives the older atomics only
// the scope of a block, and makes the device's scope optional.
func atomics64(get func(what uintptr) []byte, has func(extension string) bool) (promised, scoped bool) {
	base := has("cl_khr_int64_base_atomics")
	typed := base && has("cl_khr_int64_extended_atomics") // atomic_ulong needs both
	if from3(dl.Text(get(clDeviceVersion))) {
		scoped = typed && number(get(clDeviceAtomicMemoryCapabilities))&clDeviceAtomicScopeDevice != 0
		return scoped, scoped
	}
	return base, typed && strings.HasPrefix(dl.Text(get(clDeviceOpenCLCVersion)), "OpenCL C 2.")
}

// from3 reports whether a device's version is OpenCL 3.0 or later.
func from3(version string) bool {
	return !strings.HasPrefix(version, "OpenCL 1.") && !strings.HasPrefix(version, "OpenCL 2.")
}

// describe returns what is known of a device, and why it is of no use if so.
func (a *api) describe(id uintptr) (device.Info, error) {
	var failed error
	get := func(what uintptr) []byte {
		value, err := query(&a.getDeviceInfo, id, what)
		failed = cmp.Or(failed, err)
		return value
	}
	extensions := strings.Fields(dl.Text(get(clDeviceExtensions)))
	has := func(extension string) bool { return slices.Contains(extensions, extension) }
	const ieee = clFPDenorm | clFPInfNaN | clFPRoundToNearest
	single := number(get(clDeviceSingleFPConfig))
	info := device.Info{
		Kind:      device.OpenCL,
		Name:      dl.Text(get(clDeviceName)),
		Driver:    dl.Text(get(clDriverVersion)),
		HostCPU:   number(get(clDeviceType))&clDeviceTypeCPU != 0,
		Memory:    number(get(clDeviceGlobalMemSize)),
		MaxBuffer: number(get(clDeviceMaxMemAllocSize)),
		Units:     number(get(clDeviceMaxComputeUnits)),
		MaxBlock:  min(number(get(clDeviceMaxWorkGroupSize)), number(get(clDeviceMaxWorkItemSizes))),
		Shared:    number(get(clDeviceLocalMemSize)),
		Float64:   has("cl_khr_fp64") && number(get(clDeviceDoubleFPConfig))&ieee == ieee,
		Float32:   single&ieee == ieee,
		DivSqrt32: single&clFPCorrectlyRoundedDivideSqrt != 0,
	}
	info.Atomics64, info.ScopedAtomics = atomics64(get, has)
	info.HostCPU = info.HostCPU || emulated(info.Name)
	if has("cl_khr_device_uuid") {
		var uuid [16]byte
		copy(uuid[:], get(clDeviceUUIDKHR))
		info.UUID = driver.UUID(uuid)
	}
	switch version := dl.Text(get(clDeviceVersion)); {
	case failed != nil:
		return info, failed
	case strings.HasPrefix(version, "OpenCL 1.0") || strings.HasPrefix(version, "OpenCL 1.1"):
		return info, fmt.Errorf("it has %s, and 1.2 or later is needed", version)
	case number(get(clDeviceType))&clDeviceTypeCustom != 0:
		return info, errors.New("it is a custom device, which need not conform to OpenCL")
	case number(get(clDeviceAvailable)) == 0:
		return info, errors.New("its driver says that it is not available")
	case number(get(clDeviceCompilerAvailable)) == 0:
		return info, errors.New("its driver has no compiler")
	case number(get(clDeviceEndianLittle)) == 0:
		return info, errors.New("it is big-endian")
	case dl.Text(get(clDeviceProfile)) != "FULL_PROFILE" && !has("cles_khr_int64"):
		return info, errors.New("it has no 64-bit integers")
	}
	return info, nil
}
