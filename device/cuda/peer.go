package cuda

import (
	"errors"
	"fmt"
	"structs"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/driver"
)

// memcpy3DPeer is CUDA_MEMCPY3D_PEER.
type memcpy3DPeer struct {
	_                    structs.HostLayout
	src, dst             peerSide
	width, height, depth uintptr
}

type peerSide struct {
	_                                           structs.HostLayout
	x, y, z, level                              uintptr
	memoryType                                  uint32
	host, device, array, context, pitch, height uintptr
}

// Reach leaves the access enabled, since other CUDA code in the process may share it.
func (s *stream) Reach(other driver.Stream) error {
	c, from := s.ctx, other.(*stream).ctx
	can, err := c.get(&c.canAccessPeer, c.id, from.id)
	if err != nil {
		return err
	}
	if can == 0 {
		return fmt.Errorf("the driver gives it no access to the other GPU: %w", errors.ErrUnsupported)
	}
	if result := c.enablePeerAccess.Call(from.handle, 0); uint32(result) != cudaErrorPeerAccessAlreadyEnabled {
		return c.check(&c.enablePeerAccess, result)
	}
	return nil
}

func (s *stream) CopyFrom(other driver.Stream, dst, src uintptr, r device.Rect) error {
	c, from := s.ctx, other.(*stream).ctx
	dst, src = dst+uintptr(r.DstOffset), src+uintptr(r.SrcOffset)
	if r.Rows == 1 {
		return c.fast(&c.copyPeer, dst, c.handle, src, from.handle, uintptr(r.Width), s.handle)
	}
	rows := uintptr(r.Rows)
	s.peerRect = memcpy3DPeer{
		src:   peerSide{memoryType: cuMemoryTypeDevice, device: src, context: from.handle, pitch: uintptr(r.SrcPitch), height: rows},
		dst:   peerSide{memoryType: cuMemoryTypeDevice, device: dst, context: c.handle, pitch: uintptr(r.DstPitch), height: rows},
		width: uintptr(r.Width), height: rows, depth: 1,
	}
	result := c.copy3DPeer.Fast(uintptr(unsafe.Pointer(&s.peerRect)), s.handle)
	if uint32(result) == cudaErrorInvalidValue { // as in Copy
		return driver.ErrShape
	}
	return c.check(&c.copy3DPeer, result)
}

// Signal may reuse the event of Wait, since Follow takes its state as it is at the call.
func (s *stream) Signal() error { return s.ctx.fast(&s.ctx.eventRecord, s.end, s.handle) }

func (s *stream) Follow(other driver.Stream) error {
	return s.ctx.fast(&s.ctx.streamWaitEvent, s.handle, other.(*stream).end, 0)
}
