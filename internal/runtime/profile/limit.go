package profile

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/ceiling"
	"github.com/troika/troika/internal/runtime/footprint"
)

// What may limit a call.
const (
	limitMemory       = "memory"
	limitCache        = "cache"
	limitArithmetic   = "arithmetic"
	limitInstructions = "instructions"
	limitScattered    = "scattered access"
	limitScalar       = "scalar code"
	limitOrder        = "order"
	limitThreads      = "threads"
	limitOverhead     = "overhead"
	limitCopies       = "copies"
	limitFunction     = "function"
)

const (
	// Calls shorter than these are mostly the cost of starting one.
	hostCallSeconds, deviceCallSeconds = 1e-6, 10e-6
	// Real loops that nothing else holds back come at least so near each ceiling.
	nearMemory, nearCache, nearArithmetic = 0.5, 0.3, 0.35
	// With no other cause in sight, fairlyNear times that will do for memory: its ceiling is the best
	// reading so far, and other programs share it.
	fairlyNear = 0.7
	// Data that moves at beyondMemory times the memory's ceiling comes from a cache. The ceiling is
	// that of a stream whose lines are evicted by hand, which the best streams beat by a third.
	beyondMemory = 1.5
	// A call should have the speed of at least usefulPart of the threads.
	usefulPart = 0.55
	// Copies limit a chain if they take copiesPart of its time.
	copiesPart = 1.0 / 3
)

// limit returns what holds back the kernel in a row, or "" if that needs ceilings which are unknown.
func (c *chainRecord) limit(row int, call *Call, rates ceiling.Rates) string {
	o, seconds := &c.outline.calls[row], call.StepSeconds/float64(call.Count)
	switch {
	case c.onDevices && c.copying.pace() >= copiesPart:
		return limitCopies
	case seconds < hostCallSeconds, c.onDevices && seconds < deviceCallSeconds:
		return limitOverhead
	}

	// Each candidate's nearness is 1 at its threshold.
	needs := c.outline.needs()[row]
	ofReading := ratio(needs.read, c.rows[row].points.pace()*rates.Reading)
	traffic, nearness := limitMemory, max(call.OfMemory, ofReading)/nearMemory
	switch {
	case c.inCache():
		traffic, nearness = limitCache, call.OfCache/nearCache
	case call.OfCache > 0: // it may be in the cache that the cores share, which is slower than their own
		traffic, nearness = limitCache, max(call.OfCache/nearCache, 1)
	case !c.onDevices && c.tiled && c.outline.cyclic && c.steps > 1: // few of its bytes come from memory
		nearness = 0
	}
	switch arithmetic := call.OfArithmetic / nearArithmetic; {
	case arithmetic >= max(nearness, 1):
		return limitArithmetic
	case nearness >= 1:
		return traffic
	case o.order != nil && o.order.Way(&o.box) != footprint.Independent:
		return limitOrder
	case needs.scattered && !c.outline.inCache && len(o.kernel.Vector) > 0:
		return limitScattered
	case !c.onDevices && c.isScalar(row):
		return limitScalar
	case !c.onDevices && c.wastesThreads(row):
		return limitThreads
	case traffic == limitMemory && nearness >= fairlyNear:
		return limitMemory
	case rates.Memory == 0:
		return ""
	}
	return limitInstructions
}

// wastesThreads reports whether a row's call is much less than the cores' number of times faster than on one.
func (c *chainRecord) wastesThreads(row int) bool {
	r, cores := &c.rows[row], c.outline.cores
	return cores > 1 && r.serialPace > 0 && r.serialPace < usefulPart*float64(cores)*r.points.pace()
}

// isScalar reports whether the host takes one point of a row's kernel at a time.
func (c *chainRecord) isScalar(row int) bool {
	o := &c.outline.calls[row]
	running := func(l abi.Loop) bool { return l.Func == c.rows[row].loop && l.Form == abi.ScalarForm }
	return o.generated && (len(o.kernel.Vector) == 0 || slices.ContainsFunc(o.kernel.Vector, running))
}
