package kernels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/scangpu"
)

// An accelerator takes a scan if it lacks at most one element in this many. To fetch more
// would take longer than a loop over the parts where they lie.
const missingShare = 8

// scanSite returns the accelerator that should scan the whole of src, if any.
func scanSite(sites direct.Sites, dst, src *direct.Array) *direct.Device {
	switch {
	case dst.Borrowed() || src.Borrowed() || len(sites.Shares) > 1:
		return nil
	case len(sites.Devices) == 1:
		return sites.Devices[0]
	}
	_, n := src.Memory()
	i := slices.IndexFunc(sites.Devices, func(d *direct.Device) bool { return d != nil && src.Missing(d) <= n/missingShare })
	if i < 0 {
		return nil
	}
	return sites.Devices[i]
}

// errNotBegun marks a scan that has changed nothing, and may be tried in another way.
var errNotBegun = errors.New("the scan has not begun")

// scanOnDevice scans held arrays on an accelerator. If that fails part way through a scan in
// place, it may leave so many leading results, and the rest of the input. After any other
// failure the accelerator has no copy of dst.
func scanOnDevice[T Summable](ctx context.Context, rt *direct.Runtime, on *direct.Device, wait bool, dst, src *direct.Array) (kept int, err error) {
	k, ready, err := scangpu.Compile[T](ctx, rt, on, wait)
	if !ready {
		return 0, errors.Join(errNotBegun, err)
	}
	begun := false
	err = rt.Use(ctx, on, func(t *direct.Turn) error {
		var to device.Buffer
		from, err := t.Place(src, true)
		if err == nil {
			to, err = t.Place(dst, false)
		}
		if err != nil {
			return err
		}
		_, n := src.Memory()
		queued, err := k.Scan(t, to, from, n)
		if begun = queued > 0; !begun {
			return err
		}
		if lost := t.Queue().Wait(); lost != nil || err != nil && dst != src {
			dst.Discard(on)
			return cmp.Or(lost, err)
		}
		dst.Wrote(on)
		kept = queued
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", on.Info.ID(), err)
	}
	if !begun {
		return 0, errors.Join(errNotBegun, err)
	}
	return kept, err
}
