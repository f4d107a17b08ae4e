package cpu

import (
	"fmt"
	"unsafe"

	"github.com/troika/troika/device"
)

// ReleaseUnit is the size of the aligned pieces that [Memory.Release] gives back.
const ReleaseUnit = hugePage

// Reserve is [Alloc] for a block of which only about some bytes will be touched.
// It may be far larger than the host's memory, but those bytes must fit.
func Reserve(bytes, touched int) (Memory, error) {
	if touched >= mapFrom {
		probe, err := mapMemory(touched, false)
		if err != nil {
			return Memory{}, fmt.Errorf("%w: %d bytes on the host: %w", device.ErrNoMemory, touched, err)
		}
		unmapMemory(probe)
	}
	return alloc(bytes, true)
}

// Release lets the system take back the pages between two offsets from Data. What
// they held is lost, but they may be used again.
func (m *Memory) Release(from, to int) {
	if m.mapped == nil {
		return
	}
	base, data := int(uintptr(unsafe.Pointer(&m.mapped[0]))), int(uintptr(m.Data))
	if lo, hi := (data+from+hugePage-1)&^(hugePage-1), (data+to)&^(hugePage-1); lo < hi {
		releaseMemory(m.mapped[lo-base : hi-base])
	}
}
