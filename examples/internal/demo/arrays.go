package demo

import (
	"cmp"

	"github.com/troika/troika/hybrid"
)

// Values returns a copy of an array's elements.
func Values[T any](a *hybrid.Array[T]) ([]T, error) {
	values := make([]T, a.Len())
	return values, a.Read(values)
}

// Elements returns a function that reads an array by row-major index, and holds
// only a little of it at a time. All ranks must ask for the same elements. If a
// read fails, so does the run.
func (r *Run) Elements(a *hybrid.Array[float64]) func(i int) float64 {
	const blockLen, kept = 1 << 15, 16
	blocks, length := map[int][]float64{}, a.Len()
	return func(i int) float64 {
		start := i - i%blockLen
		block := blocks[start]
		if block == nil {
			if len(blocks) == kept {
				clear(blocks)
			}
			block = make([]float64, min(blockLen, length-start))
			blocks[start], r.unread = block, cmp.Or(r.unread, a.ReadAt(block, start))
		}
		return block[i-start]
	}
}
