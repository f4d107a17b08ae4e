// Package scratch fits a kernel that makes slices to the lengths that one call asks for.
//
// A device's compiler must know the size of a thread's own arrays. So each such call runs a copy
// of its kernel whose source states them, and which the rest of the runtime takes for a kernel
// like any other. The sizes are rounded up, so that calls share those copies.
package scratch

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/troika/troika/abi"
)

// Fit returns the kernel for a call of k, whose frame needs no data behind its views.
func Fit(k *abi.Kernel, frame *abi.Frame) (*abi.Kernel, error) {
	lengths, needed, onDevice := k.Scratch.Lengths(frame), 0, 0
	for i, size := range k.Scratch.Sizes {
		needed += size * min(lengths[i], 1<<40)
		lengths[i] = roundUp(min(lengths[i], abi.MaxScratch))
		onDevice += size * lengths[i]
	}
	if needed > abi.MaxScratch {
		return nil, fmt.Errorf("each point would make over %d bytes of scratch, which is the most; pass an array with a row for each point", abi.MaxScratch)
	}
	if onDevice > abi.MaxDeviceScratch { // one copy serves all such calls
		lengths, onDevice = nil, abi.MaxScratch
	}
	key := fmt.Sprint(lengths)
	fitted, ok := k.Scratch.Sized.Load(key)
	if !ok {
		fitted, _ = k.Scratch.Sized.LoadOrStore(key, withCapacities(k, lengths, onDevice))
	}
	return fitted.(*abi.Kernel), nil
}

// roundUp returns the least number of four significant bits that is at least n, which is above 0.
func roundUp(n int) int {
	step := 1 << max(bits.Len(uint(n))-4, 0)
	return (n + step - 1) &^ (step - 1)
}

func withCapacities(k *abi.Kernel, capacities []int, bytes int) *abi.Kernel {
	fitted := *k
	fitted.Scratch = &abi.Scratch{Sizes: k.Scratch.Sizes, Lengths: k.Scratch.Lengths, DeviceBytes: bytes}
	for i, n := range capacities {
		fitted.Source = strings.Replace(fitted.Source, abi.ScratchCapacity(i, 1), abi.ScratchCapacity(i, n), 1)
		fitted.Hash += fmt.Sprint("-", n)
	}
	return &fitted
}
