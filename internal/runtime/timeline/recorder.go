package timeline

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// epoch is the origin of all times. Reading the time since it costs half of time.Now.
var epoch = time.Now()

// Clock reads the clock.
func Clock() time.Duration { return time.Since(epoch) }

// Seconds is Clock in seconds.
func Seconds() float64 { return float64(time.Since(epoch)) / 1e9 }

// Recorder passes spans to the rings that are recording. Its zero value has none.
// It is safe for concurrent use.
type Recorder struct {
	mu    sync.Mutex
	rings atomic.Pointer[[]*Ring] // nil unless some are recording
}

// Start has a ring record until it is stopped.
func (r *Recorder) Start(ring *Ring) {
	r.change(func(rings []*Ring) []*Ring { return append(rings, ring) })
}

// Stop ends a ring's recording, if it is recording.
func (r *Recorder) Stop(ring *Ring) {
	r.change(func(rings []*Ring) []*Ring {
		return slices.DeleteFunc(rings, func(other *Ring) bool { return other == ring })
	})
}

func (r *Recorder) change(edit func([]*Ring) []*Ring) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var rings []*Ring
	if old := r.rings.Load(); old != nil {
		rings = slices.Clone(*old)
	}
	rings = edit(rings)
	if len(rings) == 0 {
		r.rings.Store(nil)
	} else {
		r.rings.Store(&rings)
	}
}

// Now reads the clock for a span. It is 0 if no ring is recording.
func (r *Recorder) Now() time.Duration {
	if r.rings.Load() == nil {
		return 0
	}
	return time.Since(epoch) | 1
}

// Add records a span, unless it began while nothing was recording. It ends now if
// it has no end.
func (r *Recorder) Add(s Span) {
	rings := r.rings.Load()
	if rings == nil || s.Begin == 0 {
		return
	}
	if s.End == 0 {
		s.End = r.Now()
	}
	for _, ring := range *rings {
		ring.Add(s)
	}
}
