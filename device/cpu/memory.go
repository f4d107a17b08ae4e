package cpu

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

const (
	line     = 64
	hugePage = 2 << 20

	// Blocks of this size or more come straight from the system, so that they
	// get huge pages and go back the moment that they are freed.
	mapFrom = 1 << 20
)

// Memory is a zeroed block that starts on a cache line, with abi.PaddingBytes that may be read
// on either side. The pages of a large one are placed by the first thread to touch them.
type Memory struct {
	Data   unsafe.Pointer
	mapped []byte
}

var blocks atomic.Int64

// Alloc returns a block of the given size.
func Alloc(bytes int) (Memory, error) { return alloc(bytes, false) }

func alloc(bytes int, sparse bool) (Memory, error) {
	if bytes < mapFrom {
		b := make([]byte, bytes+line+2*abi.PaddingBytes)
		return Memory{Data: unsafe.Pointer(&b[padding(b, line)+abi.PaddingBytes])}, nil
	}
	// Each block starts at another offset. Were they aligned alike, element i of
	// every array would compete for one set of the cache.
	stagger := abi.PaddingBytes + int(blocks.Add(1)%8)*(8192+9*line)
	b, err := mapMemory(bytes+stagger+2*hugePage, sparse)
	if err != nil {
		return Memory{}, fmt.Errorf("%w: %d bytes on the host: %w", device.ErrNoMemory, bytes, err)
	}
	// The last huge page is left out if it would waste more than 2% of the block.
	start := padding(b, hugePage)
	preferHugePages(b[start:][:(stagger+bytes+min(bytes/50, hugePage-1))&^(hugePage-1)])
	return Memory{Data: unsafe.Pointer(&b[start+stagger]), mapped: b}, nil
}

// padding returns the bytes of b that come before a multiple of to.
func padding(b []byte, to int) int { return int(-uintptr(unsafe.Pointer(&b[0]))) & (to - 1) }

// Mapped reports whether the block is outside the collected heap, so that only Free releases it.
func (m *Memory) Mapped() bool { return m.mapped != nil }

// Free releases the block, which must not be used again.
func (m *Memory) Free() {
	if m.mapped != nil {
		unmapMemory(m.mapped)
	}
	*m = Memory{}
}
