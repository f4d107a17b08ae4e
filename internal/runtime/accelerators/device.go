// Package accelerators finds and opens CUDA and OpenCL devices, and lets callers take
// turns at one, compile for it and allocate on it.
package accelerators

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/opencl"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/gate"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Device is an open accelerator. It is safe for concurrent use.
type Device struct {
	ID   string
	Site int // its number among the places that run work, of which the host is 0
	Info device.Info
	// Named says that the user asked for it.
	Named bool
	// HostCores is how many of the host's cores it keeps busy while it works.
	HostCores int
	// Stream is for whoever has the turn.
	Stream launch.Stream
	// Uploaded and Downloaded count bytes.
	Uploaded, Downloaded atomic.Int64
	// PrefetchLock guards the queue of Prefetch, and the room that is made for it.
	PrefetchLock gate.Mutex

	set    *Set
	driver device.Device
	engine launch.Engine
	turn   chan struct{} // full while somebody has the turn
	// clock stamps each use of the device's memory. turnBegan is its reading when
	// the turn was taken, or 0 while nobody has that.
	clock, turnBegan atomic.Int64

	downloadLock gate.Mutex // downloads have a queue of their own, and need no turn
	downloads    device.Queue
	prefetches   device.Queue
	verdicts     verdicts
	links        map[*Device]bool // whether it can copy from each; for whoever has the turn
	spares       spares           // scratch memory
	spareSums    spares

	mu        sync.Mutex
	closed    bool
	builds    map[buildKey]*build
	compiling sync.WaitGroup

	lost    atomic.Pointer[error]
	held    atomic.Int64 // bytes
	unfused atomic.Int64
}

// SiteID returns the name of a device, or of the host if d is nil.
func SiteID(d *Device) string {
	if d == nil {
		return string(device.CPU)
	}
	return d.ID
}

// SiteKind returns the kind of a device, or of the host if d is nil.
func SiteKind(d *Device) device.Kind {
	if d == nil {
		return device.CPU
	}
	return d.Info.Kind
}

func (s *Set) open(found device.Found, newEngine func(device.Device) launch.Engine, site int) (*Device, error) {
	driver, err := found.Open()
	if err != nil {
		return nil, err
	}
	d := &Device{
		ID: found.Info.ID(), Site: site, Info: driver.Info(), Named: len(s.Selection) > 0, HostCores: 1,
		set: s, driver: driver, engine: newEngine(driver), turn: make(chan struct{}, 1), builds: map[buildKey]*build{},
		links: map[*Device]bool{},
	}
	if d.Info.HostCPU {
		d.HostCores = d.Info.Units
	}
	if d.Stream, err = d.engine.NewStream(); err != nil {
		return nil, errors.Join(err, d.engine.Close(), driver.Close())
	}
	if screened, ok := d.Stream.(launch.Screened); ok {
		screened.SetScreen(d.Admit)
	}
	if d.downloads, err = driver.NewQueue(); err != nil {
		return nil, errors.Join(err, d.Stream.Close(), d.engine.Close(), driver.Close())
	}
	return d, nil
}

// close releases the device, once the arrays have given back their memory.
func (d *Device) close() error {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.compiling.Wait()
	d.DropSpares()
	err := errors.Join(d.Stream.Close(), d.downloads.Close(), d.engine.Close())
	if d.prefetches != nil {
		err = errors.Join(err, d.prefetches.Close())
	}
	for _, b := range d.builds {
		if b.program != nil {
			err = errors.Join(err, b.program.Free())
		}
	}
	err = errors.Join(err, d.driver.Close())
	if d.Lost() != nil {
		return nil // the loss has been reported
	}
	return err
}

// Check notes whether err means that the device is gone, and returns it.
func (d *Device) Check(err error) error {
	if errors.Is(err, device.ErrLost) && d.lost.CompareAndSwap(nil, new(err)) {
		d.set.Log.Error("device lost", "device", d.ID, "error", err)
	}
	return err
}

// Lost returns why the device is gone, or nil.
func (d *Device) Lost() error {
	if err := d.lost.Load(); err != nil {
		return *err
	}
	return nil
}

// Download queues copies to the host through f, and waits for them.
func (d *Device) Download(f func(device.Queue) error) error {
	if err := d.Lost(); err != nil {
		return err
	}
	d.downloadLock.Lock()
	defer d.downloadLock.Unlock()
	return d.Check(errors.Join(f(d.downloads), d.downloads.Wait()))
}

// Prefetch queues uploads through f while somebody else has the turn, and waits for
// them. The caller holds PrefetchLock.
func (d *Device) Prefetch(f func(device.Queue) error) error {
	if d.prefetches == nil {
		q, err := d.driver.NewQueue()
		if err != nil {
			return err
		}
		d.prefetches = q
	}
	return errors.Join(f(d.prefetches), d.prefetches.Wait())
}

// Buffer is memory on a device.
type Buffer struct {
	Handle device.Buffer
	Bytes  int
}

// ErrNeverFits is the device.ErrNoMemory that no freeing can cure.
var ErrNeverFits = fmt.Errorf("%w: a buffer is over the device's limit", device.ErrNoMemory)

// Alloc returns memory, or an error that wraps device.ErrNoMemory if there is no room.
func (d *Device) Alloc(bytes int) (Buffer, error) {
	if limit := min(d.Info.MaxBuffer, d.Info.Memory); bytes > limit {
		return Buffer{}, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrNeverFits, bytes, limit)
	}
	if d.Held()+bytes > d.Info.Memory/2 {
		d.DropSpares()
	}
	// Some drivers grant any allocation, and fail only when it is first used.
	if held := d.Held(); held+bytes > d.Info.Memory {
		return Buffer{}, fmt.Errorf("%w: %d bytes more than the %d held is over its %d", device.ErrNoMemory, bytes, held, d.Info.Memory)
	}
	handle, err := d.driver.Alloc(max(bytes, 8))
	if err != nil {
		return Buffer{}, d.Check(err)
	}
	d.held.Add(int64(bytes))
	return Buffer{handle, bytes}, nil
}

// Free gives memory back.
func (d *Device) Free(b Buffer) {
	_ = d.Check(b.Handle.Free()) // nothing more can be done for memory that will not go
	d.held.Add(-int64(b.Bytes))
}

// Held returns the bytes allocated and not freed.
func (d *Device) Held() int { return int(d.held.Load()) }

// Take waits for the turn of each of some devices, which are in the order of their sites. It
// fails if ctx ends first or the runtime is closed. Their holder must not wait for a compile.
func Take(ctx context.Context, devices ...*Device) (release func(), err error) {
	taken, paused := 0, false
	release = func() {
		if paused {
			opencl.ResumeCompiles()
		}
		for _, d := range devices[:taken] {
			d.release()
		}
	}
	for taken < len(devices) && err == nil {
		if err = devices[taken].take(ctx); err == nil {
			taken++
		}
	}
	if err == nil && slices.ContainsFunc(devices, func(d *Device) bool { return d.Info.Kind == device.OpenCL }) {
		err = opencl.PauseCompiles(ctx)
		paused = err == nil
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (d *Device) take(ctx context.Context) error {
	select {
	case d.turn <- struct{}{}:
	default:
		defer d.Trace(timeline.Waits, "wait for a turn", 0)()
		select {
		case d.turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if d.set.closing.Load() {
		<-d.turn
		return errs.ErrRuntimeClosed
	}
	d.turnBegan.Store(d.Stamp())
	return nil
}

func (d *Device) release() {
	d.unfused.Store(int64(d.Stream.Stats().Waiting))
	d.turnBegan.Store(0)
	<-d.turn
}

// Unfused counts the jobs that have run apart only because their fused form was
// still compiling.
func (d *Device) Unfused() int { return int(d.unfused.Load()) }

// Stamp returns a number that is larger than any that it has returned before.
func (d *Device) Stamp() int64 { return d.clock.Add(1) }

// InTurn reports whether a stamp was made since the present turn began.
func (d *Device) InTurn(stamp int64) bool {
	began := d.turnBegan.Load()
	return began != 0 && stamp >= began
}

// Trace begins a span on the timelines, and returns the function that ends it.
func (d *Device) Trace(track timeline.Track, name string, bytes int) (end func()) {
	began := d.set.Timeline.Now()
	if began == 0 {
		return func() {}
	}
	return func() {
		d.set.Timeline.Add(timeline.Span{Device: d.ID, Track: track, Name: name, Bytes: bytes, Begin: began})
	}
}
