package engine

import (
	"log/slog"
	"os"
	"runtime"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/param"
)

// Options is how a runtime is opened. The functions here that set them can be passed to hybrid.Open.
type Options struct {
	Devices, DevicesFrom string // the selection, and where it came from
	Log                  *slog.Logger

	drivers         []accelerators.Driver
	network         comm.Network
	sharer, sharers int
	thresholds      execute.Thresholds
	processors      int
	starts          param.Settings
}

// DefaultOptions returns those of a program that gives none.
func DefaultOptions() Options {
	return Options{
		Devices: os.Getenv("TROIKA_DEVICES"), DevicesFrom: "TROIKA_DEVICES",
		drivers: []accelerators.Driver{
			{Kind: device.CUDA, Find: cuda.Find, NewEngine: launch.New},
			{Kind: device.OpenCL, Find: opencl.Find, NewEngine: launch.New},
		},
		thresholds: execute.DefaultThresholds(), processors: runtime.NumCPU(),
	}
}

// WithDriver adds a kind of device that compiles kernels' C, or replaces the driver of a kind.
func WithDriver(kind device.Kind, find func() ([]device.Found, error)) func(*Options) {
	return WithEngine(accelerators.Driver{Kind: kind, Find: find, NewEngine: launch.New})
}

// WithEngine is WithDriver for devices that run kernels in their own way.
func WithEngine(driver accelerators.Driver) func(*Options) {
	return func(o *Options) {
		o.drivers = slices.DeleteFunc(o.drivers, func(d accelerators.Driver) bool { return d.Kind == driver.Kind })
		o.drivers = append(o.drivers, driver)
	}
}

// WithNetwork makes the runtime one rank of a cluster. The runtime closes the network, even
// if it fails to open.
func WithNetwork(n comm.Network) func(*Options) { return func(o *Options) { o.network = n } }

// WithHostShare says that the runtime is the one with the given index among count that see
// the same GPUs.
func WithHostShare(index, count int) func(*Options) {
	return func(o *Options) { o.sharer, o.sharers = index, count }
}

// WithThresholds changes the sizes from which work counts as large.
func WithThresholds(t execute.Thresholds) func(*Options) {
	return func(o *Options) { o.thresholds = t }
}

// WithProcessors has the runtime take the machine to have so many, whatever it has.
func WithProcessors(n int) func(*Options) { return func(o *Options) { o.processors = n } }

// WithStarts has the runtime's own tuners start from other values, by the name of the parameter.
func WithStarts(starts param.Settings) func(*Options) { return func(o *Options) { o.starts = starts } }
