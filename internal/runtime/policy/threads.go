package policy

import "math"

// A thread that shares its core with another process is fast until the system takes the
// core away, and then holds up the others for a millisecond or more. That is too rare to
// show in a tuner's short trials, which also set slow readings aside. So the mean speed of
// short steps is watched over long windows, and when the threads together do no more than
// fewer could, fewer are tried.

const (
	windowSeconds = 12e-3
	// Steps longer than this share out their chunks well enough whoever is held up.
	shortStepSeconds = 2e-3
	// Fewer threads are tried when one less, at full speed, would come within this factor.
	doubt = 1.15
	// Fewer threads must be this much faster to be kept.
	fewerGain = 1.05
	// The windows between two trials double from the least to the most.
	leastWait, mostWait = 8, 128
	// A new limit is first put to the test after firstWait windows.
	firstWait = 2
)

// window adds up a tracker's rounds under one limit.
type window struct {
	limit    int  // 0 for none
	watching bool // brief rounds must be timed as a whole

	seconds, points float64
	serial          float64 // seconds that one thread should have taken
}

// threadLimit is the most threads that repay themselves on the machine as it is now.
type threadLimit struct {
	best   int // 0 for all
	trying bool
	trial  int
	pace   float64 // in the latest window under best

	wait, waited int // windows
}

func (l *threadLimit) current() int {
	if l.trying {
		return l.trial
	}
	return l.best
}

// observe takes in a full window.
func (l *threadLimit) observe(w *window, cores int) {
	if w.limit != l.current() { // another run has moved on
		return
	}
	threadsUnder := func(limit int) int {
		if limit == 0 {
			return cores
		}
		return limit
	}
	threads, pace := threadsUnder(l.best), w.seconds/w.points
	if l.trying {
		fewer := threadsUnder(l.trial) < threads
		won := fewer && pace*fewerGain < l.pace || !fewer && pace < l.pace
		l.trying, l.waited = false, 0
		if won {
			l.best = l.trial
		}
		switch {
		case !won:
			l.wait = min(max(2*l.wait, leastWait), mostWait)
		case fewer: // what slowed the others may soon be over
			l.wait = firstWait
		default: // if that was luck, it is undone at once
			l.waited = l.wait
		}
		return
	}
	l.pace = pace
	l.waited++
	useful := w.serial / w.seconds
	switch {
	case l.waited <= l.wait:
	case threads > 1 && useful < doubt*float64(threads-1):
		l.trying, l.trial = true, min(max(int(math.Ceil(useful)), (threads+1)/2), threads-1)
	case threads < cores:
		l.trying, l.trial = true, 2*threads
		if l.trial >= cores {
			l.trial = 0
		}
	case l.waited > l.wait+mostWait: // the machine is quiet again
		l.wait = 0
	}
}

// watchThreads adds a round to the window.
func (t *Tracker) watchThreads(seconds float64, steps int) {
	w, forked := &t.window, t.x.Host.Forked
	t.x.Host.Forked = false
	onHost := t.site == AnySite && !t.x.Choice.OnDevices && !t.loop.policy.Untuned
	// A limit is watched however long it makes the steps, or it would never be lifted.
	w.watching = onHost && (w.limit != 0 || forked && t.stepSeconds < shortStepSeconds)
	if !w.watching {
		t.liftLimit()
		return
	}
	w.seconds += seconds
	w.points += float64(steps * t.x.Chain.Points)
	w.serial += float64(steps) * t.serialSeconds()
	if w.seconds < windowSeconds {
		return
	}
	t.loop.mu.Lock()
	defer t.loop.mu.Unlock()
	t.learner.limit.observe(w, t.learner.class.cores)
	if next := t.learner.limit.current(); next != w.limit {
		t.loop.policy.Log.Debug("thread limit changed", "loop", t.loop.Name, "threads", next)
	}
	*w = window{limit: t.learner.limit.current(), watching: true}
}

// liftLimit ends a limit whose worth can no longer be seen.
func (t *Tracker) liftLimit() {
	if t.window.limit == 0 {
		return
	}
	t.loop.mu.Lock()
	defer t.loop.mu.Unlock()
	t.learner.limit, t.window = threadLimit{}, window{}
}

// limitThreads holds the host to a task's cores, or else to the window's limit.
func (t *Tracker) limitThreads() {
	if t.Cores > 0 {
		t.x.Host.MaxThreads = t.Cores
	} else {
		t.x.Host.MaxThreads = t.window.limit
	}
}
