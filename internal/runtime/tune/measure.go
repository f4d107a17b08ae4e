package tune

import "github.com/troika/troika/optimize"

const (
	// Shorter iterations are told to the search in batches, which keeps its cost under 1% of theirs.
	batchSeconds = 200e-6
	maxBatch     = 4096
	// A batch is at most this part of the run so far, so that a short run is tuned too.
	batchesPerRun = 24
	// While holding, one iteration is timed in about this long, and at least one in maxStride.
	timedEvery = 50e-6
	maxStride  = 32
	// After the first few, automatic saves are this many seconds apart.
	freeSaves = 3
	saveEvery = 1.0
)

// End finishes an iteration that took the given seconds for the given work.
// A time or work that is not positive and finite is ignored.
func (t *Tuner) End(trial Trial, seconds, work float64) {
	t.Observe(trial, Sample{Seconds: seconds, Work: work})
}

// Observe is End for a sample with more than a time.
func (t *Tuner) Observe(trial Trial, s Sample) {
	if !trial.Timed || !usable(s.Work) {
		t.Skip(trial)
	} else if t.observe(s) {
		_ = t.Save() // State reports the error
	}
}

// observe reports whether it is time to save.
func (t *Tuner) observe(s Sample) (save bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave()
	count := max(t.untimed, 1) // the sample stands for those that were not timed
	t.untimed = 0
	if usable(s.Seconds) {
		t.pace = min(s.Seconds, 60)
		t.sinceSave += s.Seconds * float64(count)
		t.seconds += s.Seconds * float64(count)
	}
	if t.runView == t.view {
		t.noteCost(t.cost(s) / s.Work)
	}
	if t.paused || t.runView != t.view || t.activeOverride() != nil || t.strays() {
		t.follow()
		return false
	}
	sample, complete := t.gather(s, count)
	if !complete {
		return false
	}
	t.view.search.Tell(t.running, sample)
	if !t.holding.Load() {
		t.record(sample.Seconds/float64(sample.Iterations), sample.Cost/sample.Work)
		t.unsaved = true
	}
	t.follow()
	if save = t.unsaved && t.holding.Load() && (t.autosaves < freeSaves || t.sinceSave >= saveEvery); save {
		t.unsaved, t.sinceSave = false, 0
		t.autosaves++
	}
	return save
}

func (t *Tuner) cost(s Sample) float64 {
	if t.opts.Objective != nil {
		return t.opts.Objective(s)
	}
	return s.Seconds
}

// gather adds count iterations like s to the batch, and returns that once it is complete.
func (t *Tuner) gather(s Sample, count int) (batch optimize.Sample, complete bool) {
	cost := t.cost(s)
	// A coarse clock reads zero for some short iterations, and too much for the others.
	tick := s.Seconds == 0 && cost == 0 && 0 < t.pace && t.pace < batchSeconds
	if !tick && (!usable(s.Seconds) || !usable(cost)) {
		return optimize.Sample{Seconds: nan, Iterations: count}, true
	}
	b, n := &t.batch, float64(count)
	b.Seconds += n * s.Seconds
	b.Work += n * s.Work
	b.Cost += n * cost
	t.view.age += count
	if b.Iterations += count; b.Seconds < batchSeconds && b.Iterations < min(t.view.age/batchesPerRun, maxBatch) {
		return batch, false
	}
	batch, t.batch = t.batch, batch
	return batch, true
}

// Fail finishes an iteration whose configuration cannot run. The error wraps
// [optimize.ErrAllFailed] once there is little hope that any can.
func (t *Tuner) Fail(trial Trial) error {
	if !trial.open {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave()
	if t.runView != t.view || t.activeOverride() != nil {
		return nil
	}
	t.view.search.Fail(t.running)
	t.record(nan, nan)
	t.history[len(t.history)-1].Failed = true
	t.follow()
	if err := t.view.search.Err(); err != nil {
		return t.wrap(err)
	}
	return nil
}

// Skip finishes an iteration that says nothing about its configuration.
func (t *Tuner) Skip(trial Trial) {
	if trial.open {
		t.mu.Lock()
		t.leave()
		t.advance()
		t.mu.Unlock()
	}
}
