package sortcpu

import (
	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
	"github.com/troika/troika/kernels/internal/sortkey"
)

const (
	// A merge passes every key between its lookups, which repays up to mergeSparseness keys for each.
	mergeSparseness = 8
	// Fewer than minMerge lookups do not repay the search for a merge's ends.
	minMerge = 64
	// mergeSample lookups must rise before that search is made.
	mergeSample = 8
)

// merge does lookups by walking along the keys. It returns false, with at partly written,
// unless the lookups rise and lie close together.
func merge[W sortkey.Word](keys []W, c sortkey.Code[W], wanted []W, at []int) bool {
	if len(wanted) < minMerge {
		return false
	}
	for i := 1; i < mergeSample; i++ {
		if c.Sought(wanted[i]) < c.Sought(wanted[i-1]) {
			return false
		}
	}
	var ends [2]int
	Binary(keys, c, []W{wanted[0], wanted[len(wanted)-1]}, ends[:])
	from, to := ends[0], ends[1]
	if to < from || to-from > mergeSparseness*len(wanted) {
		return false
	}
	if set != simd.None && to >= simd.MergeWindow {
		return simd.Merge(set, keys[:to], c, from, wanted, at)
	}
	last := sortkey.Min[W]()
	for i, w := range wanted {
		rank := c.Sought(w)
		if rank < last {
			return false
		}
		for from < to && c.Rank(keys[from]) < rank {
			from++
		}
		at[i], last = from, rank
	}
	return true
}
