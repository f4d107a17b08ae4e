package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda/nvrtc"
	"github.com/troika/troika/device/internal/dl"
	"github.com/troika/troika/device/internal/driver"
	"github.com/troika/troika/device/internal/signals"
)

// Find lists the GPUs, indexed by their CUDA ordinals. The error says why the
// driver, the compiler or a GPU cannot be used, and may come with the GPUs that
// can.
func Find() ([]device.Found, error) {
	defer signals.Shield()()
	a, err := load()
	if err != nil {
		return nil, err
	}
	count, err := a.get(&a.deviceCount)
	if err != nil {
		return nil, err
	}
	var found []device.Found
	var problems []error
	for ordinal := range int(count) {
		g := &gpu{api: a, info: device.Info{Kind: device.CUDA, Index: ordinal}}
		if err := g.describe(); err != nil {
			problems = append(problems, fmt.Errorf("%s (%s): %w", g.info.ID(), g.info.Name, err))
			continue
		}
		found = append(found, driver.Found(g.info, g.open))
	}
	return found, errors.Join(problems...)
}

// gpu is a device that is not necessarily open.
type gpu struct {
	*api
	id       uintptr
	info     device.Info
	arch     int // 10*major + minor of the compute capability
	compiler *nvrtc.Compiler
	options  []string
}

// describe fills in g, or says why it is of no use.
func (g *gpu) describe() (err error) {
	if g.id, err = g.get(&g.deviceGet, uintptr(g.info.Index)); err != nil {
		return err
	}
	var name [256]byte
	var uuid [16]byte
	memory, err := g.get(&g.totalMem, g.id)
	err = cmp.Or(err,
		g.call(&g.deviceName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), g.id),
		g.call(&g.deviceUUID, uintptr(unsafe.Pointer(&uuid)), g.id))
	attribute := func(which uintptr) int {
		value, failed := g.get(&g.attribute, which, g.id)
		err = cmp.Or(err, failed)
		return int(value)
	}
	info := &g.info
	info.Name, info.UUID = dl.Text(name[:]), driver.UUID(uuid)
	info.Memory, info.MaxBuffer = int(memory), int(memory)
	info.Units = attribute(cuDeviceAttributeMultiprocessorCount)
	info.MaxBlock = attribute(cuDeviceAttributeMaxThreadsPerBlock)
	info.Shared = attribute(cuDeviceAttributeMaxSharedMemoryPerBlock)
	info.Float64, info.Float32, info.DivSqrt32, info.Atomics64 = true, true, true, true
	g.arch = 10*attribute(cuDeviceAttributeComputeCapabilityMajor) + attribute(cuDeviceAttributeComputeCapabilityMinor)
	if attribute(cuDeviceAttributeComputeMode) == cuComputeModeProhibited {
		return errors.New("its compute mode is Prohibited; see nvidia-smi --compute-mode")
	}
	if err != nil {
		return err
	}
	g.findPeaks()
	return g.findCompiler()
}

// findPeaks works out the rates that reports compare a loop with. A device works without them.
func (g *gpu) findPeaks() {
	attribute := func(which uintptr) float64 {
		value, err := g.get(&g.attribute, which, g.id)
		if err != nil {
			return 0
		}
		return float64(value)
	}
	const kilohertz, transfersPerClock = 1e3, 2
	lanes := 128.0 // of float32 in a multiprocessor
	if g.arch == 60 || 70 <= g.arch && g.arch <= 80 {
		lanes = 64
	}
	info := &g.info
	info.Bandwidth = transfersPerClock * kilohertz * attribute(cuDeviceAttributeMemoryClockRate) * attribute(cuDeviceAttributeGlobalMemoryBusWidth) / 8
	info.Flops32 = kilohertz * attribute(cuDeviceAttributeClockRate) * lanes * float64(info.Units)
	if ratio := attribute(cuDeviceAttributeSingleToDoublePrecisionPerfRatio); ratio > 0 {
		info.Flops64 = info.Flops32 / ratio
	}
}

// findCompiler picks an NVRTC no newer than the driver's major release, since
// the driver would refuse a newer one's output.
func (g *gpu) findCompiler() (err error) {
	major := g.version / 1000
	if path := os.Getenv("TROIKA_NVRTC_LIBRARY"); path == "" {
		g.compiler, err = nvrtc.Find(major, g.arch)
	} else if g.compiler, err = nvrtc.Open(path); err != nil {
		err = fmt.Errorf("no NVRTC at TROIKA_NVRTC_LIBRARY: %w", err)
	}
	if err != nil {
		return err
	}
	compiler := fmt.Sprintf("NVRTC %d.%d", g.compiler.Major, g.compiler.Minor)
	if g.compiler.Major > major {
		return fmt.Errorf("%s is too new for a driver with %s; update the driver", compiler, release(g.version))
	}
	g.info.Driver = release(g.version) + ", " + compiler
	g.options, err = g.compiler.Options(g.arch)
	return err
}
