package hybrid

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/errs"
)

// Runtime owns the devices, one pool of threads, and what its loops have learned.
type Runtime engine.Runtime

func (rt *Runtime) engine() *engine.Runtime { return (*engine.Runtime)(rt) }

// Option changes how a Runtime is opened.
type Option func(*engine.Options)

// WithDevices names the devices to use, in place of TROIKA_DEVICES: a list such as
// "cpu,cuda:1", or "cpu=0.3,opencl=0.7" to pin their shares. An empty list lets Troika choose.
func WithDevices(list string) Option {
	return func(o *engine.Options) { o.Devices, o.DevicesFrom = list, "WithDevices" }
}

// WithLogger sends a record of each decision to log. By default there are none. Its handler
// is called with locks held, so it must not call the Runtime.
func WithLogger(log *slog.Logger) Option { return func(o *engine.Options) { o.Log = log } }

// Open returns a runtime on the CPU and every GPU, or on the devices that TROIKA_DEVICES
// names. Named devices are opened now, and one that cannot be is an error; others are opened
// in the background once there is work for them.
//
// TROIKA_TUNE=off holds the runtime's own speed constants at their defaults.
func Open(opts ...Option) (*Runtime, error) {
	options := engine.DefaultOptions()
	for _, opt := range opts {
		opt(&options)
	}
	rt, err := engine.Open(options)
	if err != nil {
		return nil, fmt.Errorf("hybrid: %w", err)
	}
	return (*Runtime)(rt), nil
}

// Close saves what was learned, closes every array and releases the devices. It waits for runs
// and tasks that have begun; other tasks fail with [ErrClosed]. Closing twice is harmless.
func (rt *Runtime) Close() error { return blame("Close", rt.engine().Close()) }

// WaitDevices waits until every driver has been loaded and its devices opened. Loops need no
// such wait: they start on the CPU and take devices as they come.
func (rt *Runtime) WaitDevices(ctx context.Context) error {
	if rt.engine().Closed() {
		return fmt.Errorf("hybrid: %w", errs.ErrRuntimeClosed)
	}
	return rt.engine().Parts().Devices.Wait(ctx)
}
