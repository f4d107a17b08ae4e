package hybrid

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

// accelerator is an open CUDA or OpenCL device.
type accelerator struct {
	rt     *Runtime
	id     string
	info   device.Info
	cores  int // host cores that it keeps busy while it works
	dev    device.Device
	engine launch.Engine

	turn   chan struct{} // full while a run has the stream
	stream launch.Stream

	copyMu gate // downloads have a queue of their own, and need no turn
	copies device.Queue

	aheadMu gate // so do uploads for the next task
	ahead   device.Queue

	// clock stamps each use of a replica. turnFrom is its reading when the turn
	// was taken, or 0 while nobody has that.
	clock, turnFrom atomic.Int64

	compiling sync.WaitGroup
	spares    spares

	mu       sync.Mutex
	closed   bool
	builds   map[buildKey]*build
	replicas map[*replica]*store

	lost                       atomic.Pointer[error]
	held, uploaded, downloaded atomic.Int64 // bytes
	waited                     atomic.Int64 // jobs that ran before their fused form was built
}

func openAccelerator(rt *Runtime, found device.Found) (*accelerator, error) {
	dev, err := found.Open()
	if err != nil {
		return nil, err
	}
	d := &accelerator{
		rt: rt, id: found.Info.ID(), info: dev.Info(), cores: 1, dev: dev, turn: make(chan struct{}, 1),
		builds: map[buildKey]*build{}, replicas: map[*replica]*store{},
	}
	if d.info.HostCPU {
		d.cores = d.info.Units
	}
	if own, ok := dev.(interface{ Engine() launch.Engine }); ok { // it runs kernels without their C
		d.engine = own.Engine()
	} else {
		d.engine = launch.New(dev)
	}
	if d.stream, err = d.engine.NewStream(); err == nil {
		if d.copies, err = dev.NewQueue(); err == nil {
			return d, nil
		}
		err = errors.Join(err, d.stream.Close())
	}
	return nil, errors.Join(err, d.engine.Close(), dev.Close())
}

// close releases the device, once the arrays have given back their memory.
func (d *accelerator) close() error {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.compiling.Wait()
	d.spares.drop(d)
	err := errors.Join(d.stream.Close(), d.copies.Close(), d.engine.Close())
	if d.ahead != nil {
		err = errors.Join(err, d.ahead.Close())
	}
	for _, b := range d.builds {
		if b.program != nil {
			err = errors.Join(err, b.program.Free())
		}
	}
	err = errors.Join(err, d.dev.Close())
	if d.isLost() {
		return nil // the loss has been reported
	}
	return err
}

// check notes whether err means that the device is gone, and returns it.
func (d *accelerator) check(err error) error {
	if errors.Is(err, device.ErrLost) && d.lost.CompareAndSwap(nil, &err) {
		d.rt.log.Error("device lost", "device", d.id, "error", err)
	}
	return err
}

func (d *accelerator) isLost() bool { return d.lost.Load() != nil }

// downloading queues copies to the host through f, and waits for them.
func (d *accelerator) downloading(f func(device.Queue) error) error {
	if err := d.lost.Load(); err != nil {
		return *err
	}
	d.copyMu.Lock()
	defer d.copyMu.Unlock()
	return d.check(errors.Join(f(d.copies), d.copies.Wait()))
}

func (d *accelerator) allocBuffer(bytes int) (device.Buffer, error) {
	if bytes > d.info.MaxBuffer {
		return nil, fmt.Errorf("%w: a buffer of %d bytes is over the device's limit of %d", device.ErrNoMemory, bytes, d.info.MaxBuffer)
	}
	if int(d.held.Load())+bytes > d.info.Memory/2 {
		d.spares.drop(d)
	}
	// Some drivers grant any allocation, and fail only when it is first used.
	if held := int(d.held.Load()); held+bytes > d.info.Memory {
		return nil, fmt.Errorf("%w: %d bytes more than the %d held is over its %d", device.ErrNoMemory, bytes, held, d.info.Memory)
	}
	b, err := d.dev.Alloc(max(bytes, 8))
	if err == nil {
		d.held.Add(int64(bytes))
	}
	return b, d.check(err)
}

func (d *accelerator) freeBuffer(b device.Buffer, bytes int) {
	_ = d.check(b.Free()) // nothing more can be done for memory that will not go
	d.held.Add(-int64(bytes))
}

func (d *accelerator) remember(r *replica, s *store) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.replicas[r] = s
}

func (d *accelerator) forget(r *replica) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.replicas, r)
}

// take waits for the accelerator's turn, unless done is closed first.
func (d *accelerator) take(done <-chan struct{}) bool {
	select {
	case d.turn <- struct{}{}:
	default:
		defer d.rt.trace(d.span(timeline.Waits, "wait for a turn", 0))
		select {
		case d.turn <- struct{}{}:
		case <-done:
			return false
		}
	}
	d.turnFrom.Store(d.clock.Add(1))
	return true
}

func (d *accelerator) release() {
	d.turnFrom.Store(0)
	<-d.turn
}

// takeTurn waits for each accelerator that has a share, in one order.
func (rt *Runtime) takeTurn(shares []float64) (release func(), err error) {
	var taken []*accelerator
	for i, d := range rt.accelerators()[:len(shares)-1] {
		if shares[i+1] > 0 {
			d.take(nil)
			taken = append(taken, d)
		}
	}
	release = func() {
		for _, d := range taken {
			if counter, ok := d.stream.(launch.Counter); ok {
				d.waited.Store(int64(counter.Stats().Waiting))
			}
			d.release()
		}
	}
	if rt.closed.Load() {
		release()
		return nil, errRuntimeClosed
	}
	return release, nil
}
