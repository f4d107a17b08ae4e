// Package simdev is a simulated accelerator for tests and benchmarks. It has
// memory of its own, which starts out as rubbish, runs kernels through their Go
// loops, takes as long as it is told to, and fails on request. In a synctest
// bubble its time is virtual.
package simdev

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/launch"
)

// Kind is the simulated devices' name in a list of devices.
const Kind device.Kind = "sim"

// Device is one simulated accelerator. Its zero value is instant and never fails.
type Device struct {
	Memory int // bytes; 0 for 1 GiB

	// Seconds gives the time of a kernel over some points.
	Seconds func(k *abi.Kernel, points int) float64
	// CopySeconds gives the time of a copy to or from the host.
	CopySeconds func(bytes int) float64
	// Fail is asked before each "open", "alloc", "compile", "launch", "upload",
	// "download" and "wait". An error that wraps device.ErrLost is for good.
	Fail func(op string) error

	index int
	held  atomic.Int64
	mu    sync.Mutex
	lost  error
}

// With returns an option for hybrid.Open that has it find the devices.
func With(devices ...*Device) func(*engine.Options) {
	var found []device.Found
	for i, d := range devices {
		d.index = i
		found = append(found, device.Found{Info: d.Info(), Open: func() (device.Device, error) { return d, d.attempt("open") }})
	}
	return engine.WithEngine(accelerators.Driver{
		Kind: Kind, Find: func() ([]device.Found, error) { return found, nil },
		NewEngine: func(d device.Device) launch.Engine { return goEngine{devices[d.Info().Index]} },
	})
}

// Held returns the bytes allocated and not freed.
func (d *Device) Held() int { return int(d.held.Load()) }

func (d *Device) attempt(op string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lost != nil || d.Fail == nil {
		return d.lost
	}
	err := d.Fail(op)
	if errors.Is(err, device.ErrLost) {
		d.lost = err
	}
	return err
}

// Info describes the device.
func (d *Device) Info() device.Info {
	memory := d.Memory
	if memory == 0 {
		memory = 1 << 30
	}
	return device.Info{
		Kind: Kind, Index: d.index, Name: "simulated", Memory: memory, MaxBuffer: memory,
		Units: 8, MaxBlock: 256, Shared: 32 << 10, Float64: true, Float32: true, DivSqrt32: true, Atomics64: true,
	}
}

// guard is the rubbish on each side of a buffer, in words.
const guard = 64

type buffer struct {
	d     *Device
	words []uint64
	bytes []byte
}

const rubbish = 0x7ff8dead_7fc0beef // a NaN at either width

// Alloc returns a buffer full of rubbish.
func (d *Device) Alloc(bytes int) (device.Buffer, error) {
	if err := d.attempt("alloc"); err != nil {
		return nil, err
	}
	if d.held.Add(int64(bytes)) > int64(d.Info().Memory) {
		d.held.Add(-int64(bytes))
		return nil, fmt.Errorf("%w: %d bytes", device.ErrNoMemory, bytes)
	}
	words := make([]uint64, (bytes+7)/8+2*guard)
	for i := range words {
		words[i] = rubbish
	}
	return &buffer{d, words, unsafe.Slice((*byte)(unsafe.Pointer(&words[guard])), bytes)}, nil
}

func (b *buffer) Free() error {
	for i := range guard {
		if b.words[i] != rubbish || b.words[len(b.words)-1-i] != rubbish {
			panic("simdev: a write outside a buffer")
		}
	}
	b.d.held.Add(-int64(len(b.bytes)))
	b.words, b.bytes = nil, nil
	return nil
}

// Compile fails: the device runs no C.
func (d *Device) Compile(string) (device.Program, error) { return nil, errors.ErrUnsupported }

// NewQueue returns a queue.
func (d *Device) NewQueue() (device.Queue, error) { return &queue{d: d}, nil }

// Close does nothing.
func (d *Device) Close() error { return nil }

// queue does its work at once, and takes the time for it in Wait.
type queue struct {
	d    *Device
	idle time.Time // when the queued work ends
}

func (q *queue) spend(seconds float64) {
	if now := time.Now(); q.idle.Before(now) {
		q.idle = now
	}
	q.idle = q.idle.Add(time.Duration(seconds * 1e9))
}

func (q *queue) transfer(op string, dst, src []byte, r device.Rect) error {
	if err := q.d.attempt(op); err != nil {
		return err
	}
	if q.d.CopySeconds != nil {
		q.spend(q.d.CopySeconds(r.Width * r.Rows))
	}
	copyRect(dst, src, r)
	return nil
}

func copyRect(dst, src []byte, r device.Rect) {
	for row := range r.Rows {
		copy(dst[r.DstOffset+row*r.DstPitch:][:r.Width], src[r.SrcOffset+row*r.SrcPitch:][:r.Width])
	}
}

func (q *queue) Upload(dst device.Buffer, src unsafe.Pointer, r device.Rect) error {
	return q.transfer("upload", dst.(*buffer).bytes, unsafe.Slice((*byte)(src), r.SrcOffset+(r.Rows-1)*r.SrcPitch+r.Width), r)
}

func (q *queue) Download(dst unsafe.Pointer, src device.Buffer, r device.Rect) error {
	return q.transfer("download", unsafe.Slice((*byte)(dst), r.DstOffset+(r.Rows-1)*r.DstPitch+r.Width), src.(*buffer).bytes, r)
}

func (q *queue) Copy(dst, src device.Buffer, r device.Rect) error {
	copyRect(dst.(*buffer).bytes, src.(*buffer).bytes, r)
	return nil
}

func (q *queue) Zero(dst device.Buffer, offset, bytes int) error {
	clear(dst.(*buffer).bytes[offset:][:bytes])
	return nil
}

func (q *queue) Launch(*device.Launch) error { return errors.ErrUnsupported }

func (q *queue) Wait() error {
	time.Sleep(time.Until(q.idle))
	return q.d.attempt("wait")
}

func (q *queue) Close() error { return nil }
