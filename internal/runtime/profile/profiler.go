package profile

import (
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/ceiling"
)

// Profiler is what the recorders of one runtime share. The zero value is ready.
type Profiler struct {
	longRuns atomic.Int32 // under way
	wanted   atomic.Bool  // the ceilings are to be measured
}

// MeasureCeilings measures those of so many threads, if that is due. A run under way would spoil
// the reading, so it is then left to that run, between two of its rounds.
func (p *Profiler) MeasureCeilings(threads int) {
	switch {
	case !ceiling.Due(threads):
	case p.longRuns.Load() > 0:
		p.wanted.Store(true)
	default:
		ceiling.Measure(threads)
	}
}
