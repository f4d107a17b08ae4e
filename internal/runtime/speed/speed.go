// Package speed estimates how long a unit of work takes, from timings that
// cannot all be trusted. It has no clock, takes no lock and allocates nothing.
//
// The estimate is a moving average. A reading more than twice as slow or as fast
// is an outlier, and counts only as if it were at that limit. When outliers
// become the rule the cost has changed, and the average starts again from the
// latest. The longer they are, the fewer it takes, because an interruption is
// short and a wrong estimate of long work is dear.
package speed

import "math"

const (
	weight       = 0.25  // of a new reading in the average
	outlierRatio = 2     // to the estimate, either way
	minPace      = 1e-18 // stands for a reading of no time, from a coarse clock

	// Three outliers in a row show a change. So do two if the last is long, and
	// one if it is very long.
	longSeconds     = 1e-3
	veryLongSeconds = 40e-3
)

// An Estimate follows the seconds that one unit of some work takes. The zero
// value knows nothing. It may be copied, and is not safe for concurrent use.
type Estimate struct {
	pace     float64
	readings int32 // in the average, counted up to 2
	outliers int32 // in a row: positive if they were slow, negative if fast
}

// From returns an estimate that stands at a pace learned earlier. It knows
// nothing if the pace is not positive and finite.
func From(pace float64) Estimate {
	if !positive(pace) {
		return Estimate{}
	}
	return Estimate{pace: pace, readings: 2}
}

// Pace returns the seconds for a unit of work, or 0 before the first reading.
func (e Estimate) Pace() float64 { return e.pace }

// Settled reports whether the pace rests on more than one reading.
func (e Estimate) Settled() bool { return e.readings > 1 }

// Expire makes the next reading replace the pace, which stands until then.
func (e *Estimate) Expire() { e.readings = 0 }

// Observe takes in a reading: some units of work took some seconds. It ignores
// negative seconds, no work, and values that are not finite.
func (e *Estimate) Observe(seconds, work float64) {
	if !positive(work) || seconds != 0 && !positive(seconds/work) {
		return
	}
	pace := max(seconds/work, minPace)
	limited := min(max(pace, e.pace/outlierRatio), e.pace*outlierRatio)
	switch {
	case pace > limited:
		e.outliers = max(e.outliers, 0) + 1
	case pace < limited:
		e.outliers = min(e.outliers, 0) - 1
	default:
		e.outliers = 0
	}
	switch {
	case e.readings == 1 && pace < e.pace: // the first was taken cold
		*e = Estimate{pace: pace, readings: 2}
	case e.readings == 0, max(e.outliers, -e.outliers) >= outliersForChange(max(seconds, e.pace*work)):
		*e = Estimate{pace: pace, readings: 1}
	default:
		e.pace, e.readings = e.pace+weight*(limited-e.pace), 2
	}
}

// outliersForChange returns how many outliers in a row show a change, if the last
// took some seconds or was expected to.
func outliersForChange(seconds float64) int32 {
	switch {
	case seconds > veryLongSeconds:
		return 1
	case seconds > longSeconds:
		return 2
	}
	return 3
}

func positive(x float64) bool { return x > 0 && !math.IsInf(x, 1) }
