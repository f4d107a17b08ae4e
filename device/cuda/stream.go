package cuda

import (
	"errors"
	"structs"
	"time"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/dl"
	"github.com/troika/troika/device/internal/driver"
)

// stream implements driver.Stream, driver.Peer and driver.Recorder.
type stream struct {
	ctx    *context
	handle uintptr
	end    uintptr // the event of Wait and Signal

	// What calls take by pointer is kept here, on the heap.
	rect     memcpy2D
	peerRect memcpy3DPeer
	args     arguments
}

// memcpy2D is CUDA_MEMCPY2D.
type memcpy2D struct {
	_             structs.HostLayout
	src, dst      memcpySide
	width, height uintptr
}

type memcpySide struct {
	_                          structs.HostLayout
	x, y                       uintptr
	memoryType                 uint32
	host, device, array, pitch uintptr
}

func (c *context) NewStream() (_ driver.Stream, err error) {
	s := &stream{ctx: c}
	if s.handle, err = c.get(&c.streamCreate, cuStreamNonBlocking); err != nil {
		return nil, err
	}
	if s.end, err = c.newSleepingEvent(); err != nil {
		return nil, errors.Join(err, c.call(&c.streamDestroy, s.handle))
	}
	return s, nil
}

func (c *context) newSleepingEvent() (uintptr, error) {
	return c.get(&c.eventCreate, cuEventDisableTiming|cuEventBlockingSync)
}

func (s *stream) Close() error {
	c := s.ctx
	return errors.Join(c.call(&c.eventDestroy, s.end), c.call(&c.streamDestroy, s.handle))
}

func (s *stream) Copy(dst, src driver.Place, r device.Rect) error {
	c := s.ctx
	to, from := side(dst, r.DstOffset, r.DstPitch), side(src, r.SrcOffset, r.SrcPitch)
	width := uintptr(r.Width)
	switch {
	case r.Rows > 1:
		s.rect = memcpy2D{src: from, dst: to, width: width, height: uintptr(r.Rows)}
		result := c.copy2D.Fast(uintptr(unsafe.Pointer(&s.rect)), s.handle)
		if uint32(result) == cudaErrorInvalidValue { // a pitch too long, or not from cuMemAllocPitch
			return driver.ErrShape
		}
		return c.check(&c.copy2D, result)
	case src.Host != nil:
		return c.fast(&c.upload, to.device, from.host, width, s.handle)
	case dst.Host != nil:
		return c.fast(&c.download, to.host, from.device, width, s.handle)
	}
	return c.fast(&c.copy, to.device, from.device, width, s.handle)
}

func side(p driver.Place, offset, pitch int) memcpySide {
	if p.Host != nil {
		return memcpySide{memoryType: cuMemoryTypeHost, host: uintptr(p.Host) + uintptr(offset), pitch: uintptr(pitch)}
	}
	return memcpySide{memoryType: cuMemoryTypeDevice, device: p.Memory + uintptr(offset), pitch: uintptr(pitch)}
}

func (s *stream) Zero(memory uintptr, offset, bytes int) error {
	return s.ctx.fast(&s.ctx.memset, memory+uintptr(offset), 0, uintptr(bytes), s.handle)
}

// spin is how long a wait polls before it sleeps. CUDA's own waits poll to the
// end, which takes a core from the CPU's share of the work; sleeping at once
// would add the time to wake to every short kernel.
const spin = 2 * time.Millisecond

// poll reports whether a stream or event finished, or failed, within spin.
func (c *context) poll(query *dl.Func, handle uintptr) (bool, error) {
	for start := time.Now(); time.Since(start) < spin; {
		if result := query.Fast(handle); uint32(result) != cudaErrorNotReady {
			return true, c.check(query, result)
		}
	}
	return false, nil
}

func (s *stream) Wait() error {
	c := s.ctx
	if done, err := c.poll(&c.streamQuery, s.handle); done {
		return err
	}
	if err := c.fast(&c.eventRecord, s.end, s.handle); err != nil {
		return err
	}
	return c.fast(&c.eventSynchronize, s.end)
}

// pinned implements driver.Pinned.
type pinned struct {
	*stream
	data, event uintptr
}

func (s *stream) Pin(bytes int) (driver.Pinned, error) {
	c := s.ctx
	data, err := c.get(&c.hostAlloc, uintptr(bytes), 0)
	if err != nil {
		return nil, err
	}
	event, err := c.newSleepingEvent()
	if err != nil {
		return nil, errors.Join(err, c.call(&c.hostFree, data))
	}
	return &pinned{s, data, event}, nil
}

func (p *pinned) Data() unsafe.Pointer { return dl.Pointer(p.data) }
func (p *pinned) Mark() error          { return p.ctx.fast(&p.ctx.eventRecord, p.event, p.handle) }

func (p *pinned) Await() error {
	c := p.ctx
	if done, err := c.poll(&c.eventQuery, p.event); done {
		return err
	}
	return c.fast(&c.eventSynchronize, p.event)
}

func (p *pinned) Free() error {
	c := p.ctx
	return errors.Join(c.call(&c.eventDestroy, p.event), c.call(&c.hostFree, p.data))
}
