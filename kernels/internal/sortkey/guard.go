package sortkey

import "math/bits"

// Depth returns the number of levels for which a quicksort of n keys trusts
// sampled pivots.
func Depth(n int) int { return 2 * bits.Len(uint(n)) }

// Pivot returns a rank from least up to, but not including, most: the median
// while depth lasts, and then the middle.
func Pivot[W Word](least, median, most W, depth int) W {
	if depth <= 0 {
		return least&most + (least^most)>>1
	}
	return min(median, most-1)
}

// Guesses returns the number of probes for which a search of n keys trusts
// interpolation: half of those that halving needs.
func Guesses(n int) int { return bits.Len(uint(n)) / 2 }
