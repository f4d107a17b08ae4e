package sortcpu

import (
	"context"
	"slices"

	"github.com/troika/troika/kernels/internal/sortkey"
)

// Shell sorts keys in place, with Ciura's gaps continued by a factor of 9/4.
// Threads share the chains of each pass.
func Shell[W sortkey.Word](ctx context.Context, p Pool, keys []W, c sortkey.Code[W]) error {
	gaps := []int{1, 4, 10, 23, 57, 132, 301, 701}
	for gap := 701; gap < len(keys); gaps = append(gaps, gap) {
		gap = gap*9/4 | 1
	}
	threads := threadsFor(p, len(keys))
	for _, gap := range slices.Backward(gaps) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if parts := min(threads, gap/256); parts > 1 {
			p.Parallel(parts, func(i int) {
				lo, hi := cut(gap, parts, i)
				insertion(keys, c, lo, hi, gap)
			})
			continue
		}
		// Threads would share cache lines, so each first sorts the chains within a
		// part of its own. That leaves the whole pass little to move.
		if threads > 1 {
			spread(p, len(keys), func(lo, hi int) { insertion(keys[lo:hi], c, 0, gap, gap) })
		}
		insertion(keys, c, 0, gap, gap)
	}
	return nil
}

// insertion sorts each chain of keys, gap apart, that starts from lo up to hi.
func insertion[W sortkey.Word](keys []W, c sortkey.Code[W], lo, hi, gap int) {
	run, stride := hi-lo, gap
	if run == gap {
		run, stride = len(keys), len(keys)
	}
	for start := lo + gap; start < len(keys); start += stride {
		for i := start; i < min(start+run, len(keys)); i++ {
			key, j := keys[i], i
			for rank := c.Rank(key); j >= gap && c.Rank(keys[j-gap]) > rank; j -= gap {
				keys[j] = keys[j-gap]
			}
			keys[j] = key
		}
	}
}
