// Package accel runs a test on every accelerator that the machine has.
package accel

import (
	"errors"
	"runtime"
	"testing"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// Each runs f as a subtest on each OpenCL device, each real CUDA GPU and the
// CUDA stand-in. The device is open, and is closed for f.
func Each(t *testing.T, f func(t *testing.T, dev device.Device)) {
	EachFound(t, func(t *testing.T, found device.Found) { f(t, testenv.Open(t, found)) })
}

// EachFound is Each for tests that open the device themselves. Within f,
// found.Info.ID() names it in TROIKA_DEVICES.
func EachFound(t *testing.T, f func(t *testing.T, found device.Found)) {
	t.Run("opencl", func(t *testing.T) {
		for _, found := range OpenCL(t) {
			t.Run(found.Info.ID(), func(t *testing.T) { f(t, found) })
		}
	})
	gpus, _ := cuda.Find() // a GPU is the one thing that may be absent
	for _, found := range gpus {
		t.Run(found.Info.ID(), func(t *testing.T) { f(t, found) })
	}
	t.Run("standin", func(t *testing.T) {
		cudatest.Use(t)
		found, err := cuda.Find()
		if err != nil {
			t.Fatal(err)
		}
		f(t, found[0])
	})
}

// OpenCL returns the OpenCL devices, of which there is at least one.
func OpenCL(t testing.TB) []device.Found {
	t.Helper()
	found, err := opencl.Find()
	if len(found) == 0 {
		reason := errors.Join(errors.New("no OpenCL device; install PoCL"), err).Error()
		if runtime.GOARCH != "amd64" { // CI emulates the others, with no drivers
			t.Skip(reason)
		}
		testenv.Missing(t, reason)
	}
	return found
}
