package profile

import (
	"sync"
	"time"
)

// A window's bucket is full after so many readings, or so long. Each bound serves where the other
// would keep old readings for too long: after steps have become much longer, or much rarer.
const bucketReadings, bucketSpan = 32, 250 * time.Millisecond

// longReading is the seconds of a reading that needs no others beside it.
const longReading = 0.1

// window is the latest readings of some work: a full bucket of them, and those since.
type window struct {
	full, open bucket
	readings   int // in open
	opened     time.Duration
}

type bucket struct{ seconds, work float64 }

func (w *window) add(now time.Duration, seconds, work float64) {
	if seconds >= longReading {
		*w = window{}
	}
	if w.readings > 0 && (w.readings == bucketReadings || now-w.opened >= bucketSpan) {
		w.full, w.open, w.readings = w.open, bucket{}, 0
		if now-w.opened >= 2*bucketSpan {
			w.full = bucket{}
		}
	}
	if w.readings == 0 {
		w.opened = now
	}
	w.open, w.readings = bucket{w.open.seconds + seconds, w.open.work + work}, w.readings+1
}

// pace returns the seconds for a unit of work, or 0 if that is unknown.
func (w *window) pace() float64 { return ratio(w.full.seconds+w.open.seconds, w.full.work+w.open.work) }

// ratio is a / b, or 0 if b is.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// Recent is the mean of the latest timings of something. It is safe for concurrent use.
type Recent struct {
	mu     sync.Mutex
	window window
}

// Add takes in a timing that ended now.
func (r *Recent) Add(now time.Duration, seconds float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.window.add(now, seconds, 1)
}

// Seconds returns the mean, or 0 before the first timing.
func (r *Recent) Seconds() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.window.pace()
}
