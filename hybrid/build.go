package hybrid

import (
	"context"
	"fmt"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
)

type buildKey struct {
	kernel  *abi.Kernel
	config  launch.Config
	setting setting // of a hand-written kernel
	source  string  // of a program for package direct
}

// build is a compile, finished once done is closed.
type build struct {
	done chan struct{}
	err  error

	program  device.Program // of a hand-written kernel
	function device.Function
	entries  map[string]device.Function // of a program for package direct
}

// prepare starts a generated kernel's compile if it is new, and reports whether
// it has finished. If wait is set, it waits for that or for the end of ctx.
func (d *accelerator) prepare(ctx context.Context, k *abi.Kernel, config launch.Config, wait bool) (bool, error) {
	b := d.inBackground(ctx, buildKey{kernel: k, config: config}, wait, func(*build) error {
		if err := d.engine.Prepare(k, config); err != nil {
			return fmt.Errorf("kernel %s: %w", k.Name, err)
		}
		return nil
	})
	if b == nil {
		return false, nil
	}
	return true, b.err
}

// prepareSource is prepare for a hand-written variant.
func (d *accelerator) prepareSource(ctx context.Context, k *Kernel, s setting, wait bool) (device.Function, bool, error) {
	b := d.inBackground(ctx, buildKey{kernel: &k.abi, setting: s}, wait, func(b *build) (err error) {
		b.program, b.function, err = s.compile(d, k)
		return err
	})
	if b == nil {
		return nil, false, nil
	}
	return b.function, true, b.err
}

// inBackground calls compile once for a key, and returns the build if it is done.
func (d *accelerator) inBackground(ctx context.Context, key buildKey, wait bool, compile func(*build) error) *build {
	d.mu.Lock()
	b := d.builds[key]
	if b == nil && !d.closed {
		b = &build{done: make(chan struct{})}
		d.builds[key] = b
		d.compiling.Go(func() {
			defer close(b.done)
			if b.err = errRuntimeClosed; !d.rt.closed.Load() {
				b.err = d.check(compile(b))
			}
		})
	}
	d.mu.Unlock()
	if b == nil {
		return &build{err: errRuntimeClosed}
	}
	if wait {
		select {
		case <-b.done:
		case <-ctx.Done():
		}
	}
	select {
	case <-b.done:
		return b
	default:
		return nil
	}
}
