// Package execute runs a bound chain under a [Choice], and returns [Timings]. It makes
// no choice of its own, and learns nothing but the pace of each call on the host.
//
// Steps of a segment are unrolled into a batch of pieces. Package split shares those among
// the sites, package host runs the CPU's part, and this package moves rows, launches the
// accelerators' parts and deals with their failures.
package execute

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/levels"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Machine is what all the runs of one runtime share.
type Machine struct {
	Pool       *pool.Pool
	Memory     *memory.Manager
	Devices    *accelerators.Set
	Timeline   *timeline.Recorder
	Log        *slog.Logger
	Thresholds Thresholds
	// Unprofiled leaves out the timings that serve only reports, so that a benchmark can find their
	// cost. It may change only while nothing runs.
	Unprofiled bool

	levels levels.Cache
}

// Thresholds are the sizes from which work takes the paths that are meant for large work.
// Tests lower them.
type Thresholds struct {
	// TuningSeconds and DeviceSeconds are the least times for a step on one thread that is
	// tuned, and at which an accelerator's launch could repay itself.
	TuningSeconds, DeviceSeconds float64
	// PartSeconds is the least time for a part of a round that is a trial of its own.
	PartSeconds float64
	// CoreCache is the bytes that are taken to stay in one core's own cache, and SharedCache the
	// most that can stay in the last level.
	CoreCache, SharedCache int
	// InteriorPoints is the least work worth running apart, to hide an exchange of rows.
	InteriorPoints int
	// RankPoints is the fewest in a step that can be timed well enough to move rows
	// between ranks.
	RankPoints int
	// MessageBytes bounds a message of rows, and so the memory that a large move needs.
	MessageBytes int
}

// DefaultThresholds returns those of every runtime outside tests.
func DefaultThresholds() Thresholds {
	caches, threads := cpu.DataCaches(), runtime.GOMAXPROCS(0)
	return Thresholds{
		TuningSeconds: 3e-6, DeviceSeconds: 40e-6, PartSeconds: 8e-3,
		CoreCache: caches.L2.Part(threads) * 3 / 4, SharedCache: caches.Shared(threads) * threads,
		InteriorPoints: 1 << 20, RankPoints: 1 << 16, MessageBytes: 4 << 20,
	}
}

var errAliased = errors.New("the chain writes a wrapped slice that it also reaches through another array or a pointer")

// Unfit returns why a device, or the host if d is nil, cannot run a chain, as far as that
// is known without compiling.
func Unfit(b *chain.Binding, d *accelerators.Device) error {
	if d != nil && d.Lost() != nil {
		return d.Lost()
	}
	if d != nil && b.Aliased {
		return errAliased
	}
	if d != nil && !d.Named {
		if err := TooSerial(b); err != nil {
			return err
		}
	}
	return lacksVariant(b, accelerators.SiteKind(d))
}

// TooSerial returns why a chain is better left to the host, if an ordered call in it would keep
// few of an accelerator's threads busy.
func TooSerial(b *chain.Binding) error {
	if !b.Ordered || lacksVariant(b, device.CPU) != nil {
		return nil
	}
	for i := range b.Ops {
		switch o := &b.Ops[i]; {
		case o.Points == 0 || o.Kernel.InOrder == nil:
		case o.Facts.Dynamic:
			return fmt.Errorf("kernel %s is ordered and a subscript reads a pointer, so it may run on one thread; name the device to use it", o.Kernel.Name)
		case o.Order != nil:
			if width := launch.Width(o.Order, &o.Box, o.Kernel.Cost); width < launch.EnoughThreads {
				return fmt.Errorf("the order of kernel %s leaves work for only %d of its threads at a time; name the device to use it", o.Kernel.Name, width)
			}
		}
	}
	return nil
}

func lacksVariant(b *chain.Binding, kind device.Kind) error {
	for i := 0; i < len(b.Ops) && b.Handwritten; i++ {
		if k := b.Ops[i].Hand; k != nil && len(k.VariantsFor(kind)) == 0 {
			return fmt.Errorf("kernel %s has no variant for %s", k.Name, kind)
		}
	}
	return nil
}

// Compile starts a chain's compiles on a device, and reports whether they are over. If
// wait is set, it waits for that or for the end of ctx. Its error says why the device
// cannot run the chain.
func Compile(ctx context.Context, b *chain.Binding, d *accelerators.Device, config launch.Config, wait bool) (ready bool, err error) {
	if err := Unfit(b, d); err != nil {
		return false, err
	}
	ready = true
	for i := range b.Ops {
		done := true
		if o := &b.Ops[i]; o.Hand != nil { // another variant may stand in for one that fails
			_, done, _ = o.Hand.Compile(ctx, o.Hand.Starts[o.Hand.VariantsFor(d.Info.Kind)[0]], d, wait)
		} else if o.Kernel != nil {
			if done, err = d.Prepare(ctx, o.Kernel, config, wait); err != nil {
				return false, err
			}
		}
		ready = ready && done
	}
	return ready, nil
}
