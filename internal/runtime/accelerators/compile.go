package accelerators

import (
	"context"
	"fmt"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/launch"
)

// Source is a program that is not generated.
type Source struct {
	Prelude, Text string // compiled as one
	Entries       string // the names of its kernel functions, with spaces between
}

type buildKey struct {
	kernel *abi.Kernel
	config launch.Config
	source Source
}

// build is a compile, finished once done is closed.
type build struct {
	done chan struct{}
	err  error

	program device.Program // of a Source
	entries map[string]device.Function
}

// Prepare starts a generated kernel's compile if it is new, and reports whether it
// has finished. If wait is set, it waits for that or for the end of ctx.
func (d *Device) Prepare(ctx context.Context, k *abi.Kernel, config launch.Config, wait bool) (done bool, err error) {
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

// Compile is Prepare for a Source. It returns the entries by name.
func (d *Device) Compile(ctx context.Context, s Source, wait bool) (entries map[string]device.Function, done bool, err error) {
	b := d.inBackground(ctx, buildKey{source: s}, wait, func(b *build) (err error) {
		if b.program, err = d.driver.Compile(s.Prelude + s.Text); err != nil {
			return err
		}
		b.entries = map[string]device.Function{}
		for name := range strings.FieldsSeq(s.Entries) {
			if b.entries[name], err = b.program.Function(name); err != nil {
				return err
			}
		}
		return nil
	})
	if b == nil {
		return nil, false, nil
	}
	return b.entries, true, b.err
}

// inBackground calls compile once for a key, and returns the build if it is done.
func (d *Device) inBackground(ctx context.Context, key buildKey, wait bool, compile func(*build) error) *build {
	d.mu.Lock()
	b := d.builds[key]
	if b == nil && !d.closed {
		b = &build{done: make(chan struct{}), err: errs.ErrRuntimeClosed}
		d.builds[key] = b
		d.compiling.Go(func() {
			defer close(b.done)
			if !d.set.closing.Load() {
				b.err = d.Check(compile(b))
			}
		})
	}
	d.mu.Unlock()
	if b == nil {
		return &build{err: errs.ErrRuntimeClosed}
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
