package schedule

import (
	"context"
	"errors"
	"fmt"

	"github.com/troika/troika/hybrid"
)

// DeviceFunc runs a chunk on a runtime that has one device, under the rules of
// [Worker]. Arrays belong to one runtime, so it makes its own, or keeps some for
// each runtime that it is given. Calls for different runtimes overlap.
type DeviceFunc func(ctx context.Context, rt *hybrid.Runtime, c Chunk) (result any, err error)

// Devices is a worker for each of some devices.
type Devices struct {
	// Workers are for [Scheduler.Add]. Each is named after its device's ID and
	// model, as in "cuda:0 NVIDIA H100".
	Workers []Worker
	// Runtimes holds each worker's runtime.
	Runtimes []*hybrid.Runtime
}

// OpenDevices makes a worker of each device that [hybrid.Open] would use with the
// same options. Pinned shares are ignored: the scheduler divides the work.
func OpenDevices(ctx context.Context, run DeviceFunc, opts ...hybrid.Option) (*Devices, error) {
	if run == nil {
		return nil, fmt.Errorf("%w: OpenDevices needs a function to run", ErrInvalid)
	}
	all, err := hybrid.Open(opts...)
	if err != nil {
		return nil, err
	}
	err = all.WaitDevices(ctx)
	found := all.Report().Devices
	if err := errors.Join(err, all.Close()); err != nil {
		return nil, err
	}

	d := &Devices{}
	for _, dev := range found {
		if !dev.Used {
			continue
		}
		rt, err := hybrid.Open(append(opts[:len(opts):len(opts)], hybrid.WithDevices(dev.ID))...)
		if err != nil {
			return nil, errors.Join(err, d.Close())
		}
		d.Runtimes = append(d.Runtimes, rt)
		d.Workers = append(d.Workers, Func(dev.ID+" "+dev.Name, func(ctx context.Context, c Chunk) (any, error) {
			return run(ctx, rt, c)
		}))
	}
	return d, nil
}

// Close closes the runtimes. Close the scheduler, or remove the workers, first.
func (d *Devices) Close() (err error) {
	for _, rt := range d.Runtimes {
		err = errors.Join(err, rt.Close())
	}
	return err
}
