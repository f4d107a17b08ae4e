package sortgpu

import (
	"context"
	"math/bits"

	"github.com/troika/troika/device"
)

// Stray is the first key that is out of range. At is negative if there is none.
type Stray struct{ At, Key int32 }

// GroupBy lists in order the indices of n keys, n > 0, group by group, and sets starts to where
// each group begins. It changes neither if it finds a stray key.
func (r *Run[W]) GroupBy(ctx context.Context, order, starts, keys device.Buffer, n, groups int) (Stray, error) {
	pairs, stray := []device.Buffer{r.scratch(4 * n), r.scratch(4 * n)}, r.scratch(8)
	r.launch("group_begin", r.across(n), keys, n, groups, pairs[0], pairs[1])
	pairs, _ = r.radixPasses(ctx, pairs, n, ceilDiv(bits.Len(uint(groups)), 8), maxTiles)
	r.launch("group_end", r.across(max(n, groups+1)), keys, n, groups, pairs[0], pairs[1], order, starts, stray)
	return result[Stray](r, stray)
}
