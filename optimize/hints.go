package optimize

import (
	"fmt"
	"math"
	"time"
)

// Hints tell an [Online] search about the run. All are optional, and a wrong one
// is outgrown. The zero value suits a run of 200 iterations or more.
type Hints struct {
	// Iterations is how many the run is expected to make.
	Iterations int
	// IterationTime is the expected time of one. With Iterations it gives the length of the run.
	IterationTime time.Duration
	// Duration is the expected length of the run, where that is easier to say.
	Duration time.Duration
	// Settle, if not 0, is about the longest that a search goes on before it holds its best point
	// for a while. A change in the timings must then last a tenth as long to begin another.
	Settle time.Duration
	// Warmup is how many iterations at the start are too cold to measure. It is at least 1.
	Warmup int
	// Quality, up to 1, trades time lost on trials for a better final choice. Trials may
	// lose about 2% of the run near 0, 10% at 0.5 and 50% at 1. Zero means 0.5.
	Quality float64
}

// Check reports hints that make no sense.
func (h Hints) Check() error {
	if h.Iterations < 0 || h.IterationTime < 0 || h.Duration < 0 || h.Settle < 0 || h.Warmup < 0 {
		return fmt.Errorf("%w: hints cannot be negative: %+v", ErrInvalid, h)
	}
	if !(0 <= h.Quality && h.Quality <= 1) {
		return fmt.Errorf("%w: quality is %v, and must be from 0 to 1", ErrInvalid, h.Quality)
	}
	return nil
}

const (
	defaultIterations = 200
	defaultShare      = 0.1
)

// share is the part of the run that trials may lose.
func (h Hints) share() float64 {
	if h.Quality == 0 {
		return defaultShare
	}
	return defaultShare * math.Pow(25, h.Quality-0.5)
}

// length is the expected seconds in the run, if an iteration takes pace.
func (h Hints) length(pace float64) float64 {
	if h.Duration > 0 {
		return h.Duration.Seconds()
	}
	if h.IterationTime > 0 {
		pace = h.IterationTime.Seconds()
	}
	if h.Iterations > 0 {
		return float64(h.Iterations) * pace
	}
	return defaultIterations * pace
}

// ending reports whether the run should be so near its end that no discovery could pay.
func (h Hints) ending(iterations int, seconds float64) bool {
	var done float64
	if h.Iterations > 0 {
		done = float64(iterations) / float64(h.Iterations)
	} else if h.Duration > 0 {
		done = seconds / h.Duration.Seconds()
	}
	return 0.75 < done && done <= 1
}
