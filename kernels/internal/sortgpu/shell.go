package sortgpu

import (
	"context"
	"slices"

	"github.com/troika/troika/device"
)

// Shell sorts n keys in place. Its gaps are every product of twos and threes.
func (r *Run[W]) Shell(ctx context.Context, keys device.Buffer, n int) error {
	var gaps []int
	for threes := 1; threes < n; threes *= 3 {
		for gap := threes; gap < n; gap *= 2 {
			gaps = append(gaps, gap)
		}
	}
	slices.Sort(gaps)
	for i, gap := range slices.Backward(gaps) {
		if !r.live(ctx) || i%32 == 31 && r.wait() != nil { // a long queue could not be cancelled
			break
		}
		for odd := range 2 {
			if room := n - gap - odd*gap; room > 0 { // for the first key of a pair
				pairs := room/(2*gap)*gap + min(room%(2*gap), gap)
				r.launch("shell_round", r.across(pairs), keys, n, gap, odd, pairs)
			}
		}
	}
	return r.wait()
}
