package reduce

import (
	"slices"

	"github.com/troika/troika/abi"
)

// RunInOrder runs an ordered kernel's Go loop over a span, whose Out is the start of out.
// It leaves there what Kernel.Go would.
func RunInOrder(k *abi.Kernel, frame *abi.Frame, span *abi.Span, out []uint64) {
	if !k.SumsFloats() {
		k.InOrder.Go(frame, span)
		return
	}
	words, last := len(k.Results), k.Rank-1
	var strides [abi.MaxAxes]int
	for axis := last; axis >= 0; axis-- {
		lo, hi := span.Bounds(axis)
		strides[axis], words = words, words*(hi-lo)
	}
	span.Walk.TermStride = [3]int(strides[:])
	terms := make([]uint64, words)
	Clear(k.Results, terms)
	span.Out = &terms[0]
	k.InOrder.Go(frame, span)
	out = out[:0]
	lo, hi := span.Bounds(last)
	for row := range slices.Chunk(terms, len(k.Results)*(hi-lo)) {
		out = AppendLeaves(out, k.Results, lo, row)
	}
}
