package rig

import (
	"os"
	"strings"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/device/opencl"
)

// FindGPU prefers CUDA. As in the runtime, an OpenCL device that is the host's
// processor counts only if TROIKA_DEVICES asks for OpenCL.
func FindGPU() (device.Found, error) {
	named := strings.Contains(os.Getenv("TROIKA_DEVICES"), string(device.OpenCL))
	if gpus, _ := cuda.Find(); len(gpus) > 0 && !named {
		return gpus[0], nil
	}
	others, _ := opencl.Find()
	for _, found := range others {
		if found.Info.Float64 && (named || !found.Info.HostCPU) {
			return found, nil
		}
	}
	return device.Found{}, harness.NotMeasured("no GPU with float64; `troika devices` says why")
}
