// Package cpu is the driver for the host's own processor: it describes it,
// allocates memory for arrays, and runs generated loops.
package cpu

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/troika/troika/device"
)

// Info describes the processor. Units is GOMAXPROCS at the time of the call.
func Info() device.Info {
	return device.Info{
		Kind: device.CPU, Name: fmt.Sprintf("%s, %s", runtime.GOARCH, vectors()), Driver: runtime.Version(),
		Units: runtime.GOMAXPROCS(0), Float64: true, Float32: true, DivSqrt32: true, Atomics64: true,
	}
}

func vectors() string {
	switch x := &cpu.X86; {
	case !haveC:
		return "Go loops (built without cgo)"
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL:
		return "AVX-512"
	case x.HasAVX2 && x.HasFMA:
		return "AVX2"
	case runtime.GOARCH == "amd64":
		return "SSE2"
	case runtime.GOARCH == "arm64":
		return "NEON"
	}
	return "no vector code"
}
