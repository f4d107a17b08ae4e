package profile

import (
	"math/rand/v2"
	"time"
)

const (
	// Timing a run costs about 0.4% of runPrice. So a stopwatch earns one timing for each runPrice
	// that passes, starts with firstCredit and saves up to mostCredit.
	runPrice                = 30 * time.Microsecond
	firstCredit, mostCredit = 512, 1 << 14
	// Runs under tinyRun come in such numbers that half as many timings will do, so each costs double.
	tinyRun = time.Microsecond
	// With no credit it skips about as many runs as will earn one, up to maxGap. The number is random,
	// lest it fall into step with the program.
	maxGap = 512
	// A timing stands for skipped runs as if it were at most mostSampled. More is an interruption.
	mostSampled = 2 * runPrice
)

// stopwatch times every run, unless runs follow each other so closely that it would slow them.
type stopwatch struct {
	running bool
	gap     int // runs to skip
	skipped int // steps in those skipped since the last timing

	began, stopped time.Duration
	debt           float64 // timings taken, less those earned
}

// lap returns the seconds since it was started, and starts it again.
func (w *stopwatch) lap(now time.Duration) float64 {
	seconds := (now - w.began).Seconds()
	w.began = now
	return seconds
}

// standIn returns the skipped steps, and their time if they were like some that have been timed.
func (w *stopwatch) standIn(seconds float64, steps int) (float64, int) {
	skipped := w.skipped
	w.skipped = 0
	return min(seconds, mostSampled.Seconds()) * float64(skipped) / float64(steps), skipped
}

// stop pays for a timing, and decides on the next. The run took so many seconds.
func (w *stopwatch) stop(now time.Duration, seconds float64) {
	if w.stopped != 0 {
		w.debt -= float64(now-w.stopped) / float64(runPrice)
	}
	w.running, w.stopped, w.gap = false, now, 0
	cost := 1.0
	if seconds < tinyRun.Seconds() {
		cost = 2
	}
	w.debt = min(max(w.debt, firstCredit-mostCredit)+cost, firstCredit)
	if w.debt == firstCredit {
		w.gap = int((0.5 + rand.Float64()) * min(cost*runPrice.Seconds()/seconds, maxGap/1.5))
	}
}
