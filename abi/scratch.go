package abi

import (
	"fmt"
	"sync"
)

// The most scratch that one point may have, in bytes: anywhere, and on an accelerator.
const MaxScratch, MaxDeviceScratch = 16 << 20, 64 << 10

// Scratch describes the arrays that each point of a kernel makes for itself. The loops for the
// CPU find their own memory. A point function needs its arrays' lengths when it is compiled, so
// Kernel.Source declares one by [ScratchCapacity], for the runtime to replace.
type Scratch struct {
	Sizes []int // of each array's elements, in bytes
	// Lengths returns the length of each array. It needs only the scalars and the views' lengths.
	Lengths func(*Frame) []int

	// DeviceBytes is the size of the arrays that Kernel.Source declares, if the runtime has set them.
	DeviceBytes int

	Sized sync.Map // the runtime's own
}

// ScratchCapacity returns the C that gives the nth array of a Scratch room for so many elements.
func ScratchCapacity(n, elements int) string {
	return fmt.Sprintf("enum { TK_NAME(scratch_%d) = %d };", n, elements)
}
