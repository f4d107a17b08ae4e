package kernels

import (
	"context"
	"fmt"
	"math"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortplan"
)

// GroupBy returns a call that sorts the indices of keys into starts.Len()-1 groups. Afterwards
// order[starts[g]:starts[g+1]] lists, in rising order, each i whose keys[i] is g. order is as long
// as keys, which is not changed.
//
// If a key is negative or is not less than the number of groups, the run ends with
// [hybrid.ErrRange], which names the first such key, and neither order nor starts changes.
func GroupBy(order, starts, keys *hybrid.Array[int32]) hybrid.Call {
	args := arguments{output("order", order), output("starts", starts), input("keys", keys)}
	if err := args.check("GroupBy"); err != nil {
		return hybrid.Refuse(err)
	}
	if err := sameLength("GroupBy", args[0], args[2]); err != nil {
		return hybrid.Refuse(err)
	}
	groups := starts.Len() - 1
	if groups < 0 {
		return hybrid.Refuse(badArgument("GroupBy", "starts is empty; it needs one element more than there are groups"))
	}
	if max(keys.Len(), groups) > math.MaxInt32 {
		return hybrid.Refuse(badArgument("GroupBy", "there are %d keys and %d groups, and the limit of each is 2^31-1", keys.Len(), groups))
	}
	group := func(rt *direct.Runtime, held []*direct.Array) error {
		stray, err := sortplan.GroupBy(context.Background(), rt, sortplan.Held[int32](held[0]), sortplan.Held[int32](held[1]), sortplan.Held[int32](held[2]))
		if err == nil && stray.At >= 0 {
			return fmt.Errorf("%w: keys[%d] is %d, and starts has room for %d groups, numbered from 0", hybrid.ErrRange, stray.At, stray.Key, groups)
		}
		return err
	}
	return args.call(func() error { return blame("GroupBy", args.hold(group)) })
}
