// Package direct lends a runtime's threads, devices and arrays to an algorithm that is not
// one loop, such as a sort, and that plans its own launches.
//
// Take arrays first, with [Runtime.Hold], and then devices, one to a goroutine.
package direct

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// Runtime is a hybrid.Runtime, whose pointer converts to its own and may be nil. It is safe
// for concurrent use.
type Runtime engine.Runtime

// Handle is a hybrid.Array, whose pointer converts to its own and may be nil.
type Handle = engine.Handle

// Engine returns the runtime's inside.
func (rt *Runtime) Engine() *engine.Runtime { return (*engine.Runtime)(rt) }

// Log returns the runtime's logger.
func (rt *Runtime) Log() *slog.Logger { return rt.Engine().Parts().Log }

// Clustered reports whether the runtime is one rank of a cluster.
func (rt *Runtime) Clustered() bool { return rt.Engine().Cluster() != nil }

// HostOnly reports whether the CPU of this process is so far the only place for work. It does not
// start the search for devices.
func (rt *Runtime) HostOnly() bool {
	mayStay, _ := rt.Check()
	return mayStay && !rt.Clustered() && len(rt.Engine().Parts().Devices.Devices()) == 0
}

// Check fails if the runtime is nil or closed. Otherwise it reports whether the user's
// choice of devices lets any work stay on the CPU.
func (rt *Runtime) Check() (mayStay bool, err error) {
	switch {
	case rt == nil:
		return false, errs.Invalid("the Runtime is nil")
	case rt.Engine().Closed():
		return false, errs.ErrRuntimeClosed
	}
	s := rt.Engine().Parts().Devices.Selection
	return s.Wants(device.CPU) && (!s.Pinned() || len(s) == 1), nil
}

// Cores returns the most threads that Parallel uses.
func (rt *Runtime) Cores() int { return rt.Engine().Parts().Pool.Cores() }

// Parallel calls do for each chunk on the runtime's pool, and waits.
func (rt *Runtime) Parallel(chunks int, do func(chunk int)) {
	rt.Engine().Parts().Pool.For(chunks, chunks, do)
}

// Sites is the places where work may run.
type Sites struct {
	Devices []*Device // nil stands for the CPU, which is first if it is there
	Shares  []float64 // of each, if the user pinned them
	Strict  bool      // work must wait for these devices, and fail with them
	Untuned bool      // TROIKA_TUNE is off: work keeps to its defaults
}

// Sites lists where work may run, and starts the search for devices.
func (rt *Runtime) Sites() Sites {
	p := rt.Engine().Parts()
	p.Devices.Discover()
	sites, pins := Sites{Strict: p.Devices.Selection.Strict(), Untuned: p.Policy.Untuned}, p.Devices.Pins()
	for site := range 1 + len(p.Devices.Devices()) {
		if site == 0 && !p.Devices.Selection.Wants(device.CPU) || pins != nil && pins[site] == 0 {
			continue
		}
		sites.Devices = append(sites.Devices, (*Device)(p.Devices.At(site)))
		if pins != nil {
			sites.Shares = append(sites.Shares, pins[site])
		}
	}
	return sites
}

// Hold locks some arrays of one axis until release is called. The first few are to be
// written, and may share no memory with the others. On a cluster, all ranks must call it,
// and each gets the whole of the arrays.
func (rt *Runtime) Hold(ctx context.Context, written int, arrays ...*Handle) (held []*Array, release func(), err error) {
	var uses []memory.Use
	for i, handle := range arrays {
		a := handle.Array()
		switch {
		case a == nil:
			return nil, nil, errs.Invalid("an array is nil")
		case a.Manager != rt.Engine().Parts().Memory:
			return nil, nil, errs.Invalid("an array belongs to another Runtime")
		case a.Temp != nil:
			return nil, nil, memory.ErrTemp
		case a.Rank != 1:
			return nil, nil, errs.Invalid("an array has shape %v, and should have one axis", a.Dims())
		case slices.ContainsFunc(uses, func(u memory.Use) bool { return u.Write && u.SharesMemory(a) }):
			return nil, nil, fmt.Errorf("%w: an array that is written shares memory with another", errs.ErrOverlap)
		}
		uses = append(uses, memory.Use{Array: a, Write: i < written})
	}
	uses = memory.Distinct(uses)
	if err := rt.Engine().Hold(ctx, "a sort, search, scan, filter or grouping", uses); err != nil {
		return nil, nil, err
	}
	for _, handle := range arrays {
		held = append(held, (*Array)(handle.Array().Store()))
	}
	return held, func() { memory.Unlock(uses) }, nil
}

// Array is a held array. In its methods a nil Device is the host.
type Array memory.Store

func (a *Array) store() *memory.Store { return (*memory.Store)(a) }

// Memory returns the host's copy, which may be stale, and its elements' count.
func (a *Array) Memory() (unsafe.Pointer, int) { return a.Data, a.Len[0] }

// Borrowed reports whether the memory is a user's slice. Such an array must not be placed on
// a device, since its owner may edit it between calls.
func (a *Array) Borrowed() bool { return a.store().Wrapped() }

// Gather makes the host's copy current.
func (a *Array) Gather() error { return a.store().Gather() }

// Current reports whether d has all the contents.
func (a *Array) Current(d *Device) bool { return a.Missing(d) == 0 }

// Missing returns the number of elements that d does not have.
func (a *Array) Missing(d *Device) int {
	return rowset.Of(0, a.Len[0]).Minus(a.store().Current((*accelerators.Device)(d))).Len()
}

// Wrote records that d alone has all the contents.
func (a *Array) Wrote(d *Device) { a.store().WroteAll((*accelerators.Device)(d)) }

// WroteFront records that d alone has the first n elements.
func (a *Array) WroteFront(d *Device, n int) {
	a.store().Wrote((*accelerators.Device)(d), rowset.Of(0, n))
}

// Poisoned returns why the contents are lost, or nil.
func (a *Array) Poisoned() error { return a.store().Poisoned() }

// Discard records that an accelerator's copy is no good. If that was the only one, the array is poisoned.
func (a *Array) Discard(d *Device) { a.store().Discard((*accelerators.Device)(d)) }
