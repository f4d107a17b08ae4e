package kernels

import (
	"context"
	"fmt"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortplan"
)

// Filter returns a call that copies each src[i] whose keep[i] is true to the front of dst, in
// order, and stores their number in count. The rest of dst is left as it was. dst may have any
// length, and must not share memory with src or keep.
//
// If dst is too short for what is kept, the run ends with [hybrid.ErrRange], and neither dst nor
// count changes.
func Filter[T any](dst, src *hybrid.Array[T], keep *hybrid.Array[bool], count *int) hybrid.Call {
	args := arguments{output("dst", dst), input("src", src), input("keep", keep)}
	if err := args.check("Filter"); err != nil {
		return hybrid.Refuse(err)
	}
	if err := sameLength("Filter", args[1], args[2]); err != nil {
		return hybrid.Refuse(err)
	}
	if count == nil {
		return hybrid.Refuse(badArgument("Filter", "count is nil"))
	}
	filter := func(rt *direct.Runtime, held []*direct.Array) error {
		kept, err := sortplan.Filter(context.Background(), rt, sortplan.Held[T](held[0]), sortplan.Held[T](held[1]), sortplan.Held[bool](held[2]))
		if err != nil {
			return err
		}
		if kept > dst.Len() {
			return fmt.Errorf("%w: dst is too short: it has %d elements, and %d are kept", hybrid.ErrRange, dst.Len(), kept)
		}
		*count = kept
		return nil
	}
	return args.call(func() error { return blame("Filter", args.hold(filter)) }, hybrid.Out(count))
}
