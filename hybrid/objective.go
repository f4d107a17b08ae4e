package hybrid

import (
	"math"
	"time"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/internal/runtime/tune"
)

// An Objective is something other than time for a runtime to spend least of. Package energy
// makes one of its meters.
type Objective struct {
	Name string
	// Read returns a running total for the whole machine. It may be called from any goroutine,
	// about twice in each Window. While it fails, or stands still, loops and tuners run at full speed.
	Read func() (total float64, ok bool)
	// Window is the least time over which two totals give a sound difference.
	Window time.Duration
	// Slowdown is the percentage by which a loop or a tuner may be slower than its fastest configuration.
	Slowdown float64
	// Covers reports whether the total includes a device. Work on one that it leaves out would
	// seem free, so none is moved there. Nil means all do.
	Covers func(device.Info) bool
}

// SetObjective has each loop and [Tuner] find its fastest configuration as usual, and then the one
// within the slowdown that spends least. Loops vary their devices, split, threads and variants.
// Nil makes time the objective again.
func (rt *Runtime) SetObjective(o *Objective) error {
	p := rt.engine().Parts().Policy
	switch {
	case o == nil:
		p.SetObjective(nil)
	case o.Read == nil || o.Window <= 0:
		return invalid("objective %q needs Read and a positive Window", o.Name)
	case !(o.Slowdown >= 0) || math.IsInf(o.Slowdown, 0):
		return invalid("the slowdown is %v; give a percentage of 0 or more", o.Slowdown)
	default:
		goal := tune.Goal{Name: o.Name, Read: o.Read, Window: o.Window.Seconds(), Slowdown: o.Slowdown / 100}
		p.SetObjective(&policy.Objective{Goal: goal, Covers: o.Covers})
	}
	return nil
}

// A Marker has the methods Begin and End, by which it is told when each run of a loop begins and
// ends. Runs may overlap.
type Marker = engine.Marker

// SetMeter is for packages that measure loops, such as energy. Every later Run and Repeat is
// bracketed by the marker that meter gives for its loop's name. It replaces any earlier meter,
// and nil removes it.
func (rt *Runtime) SetMeter(meter func(loop string) Marker) { rt.engine().SetMeter(meter) }
