// Package tune is the engine behind hybrid.Tuner and hybrid.For. It joins
// parameters, the online search and the store. The caller does the timing:
//
//	t, err := tune.New("heat/cpu", key, params, tune.Options{})
//	trial := t.Begin() // the parameters now keep their values
//	// ... one iteration ...
//	t.End(trial, seconds, work)
package tune

import (
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

const (
	// Shorter iterations are told to the search in batches, which keeps its cost under 1% of theirs.
	batchSeconds = 200e-6
	maxBatch     = 256
	// While holding, one iteration is timed in about this long, and at least one in maxStride.
	timedEvery = 50e-6
	maxStride  = 32
)

// Options adjust a tuner. The zero value minimises time, with the default hints.
type Options struct {
	Hints       optimize.Hints
	Constraints []param.Constraint
	// Objective, if set, gives the positive cost of a sample, in place of its
	// seconds. Name it in the key, since results for one objective do not suit another.
	Objective func(Sample) float64
	// Strict makes it an error when a setting is addressed to this tuner's name
	// and matches none of its parameters. Leave it off if tuners share a name.
	Strict bool
}

// A Sample is the measurement of one iteration.
type Sample struct {
	Seconds float64
	Work    float64 // in any fixed unit
	Joules  float64 // 0 if unknown
}

// A Trial is one iteration. Pass it to exactly one of End, Observe, Fail and Skip.
type Trial struct {
	// Timed is false if the measurement will not be used, so the clock need not be read.
	Timed bool
	// Err is set if pins and constraints leave no legal configuration. The
	// iteration should not run, and ending it does nothing.
	Err error

	open bool
}

// A Tuner chooses values for a group of parameters. It is safe for concurrent
// use: iterations that overlap share one configuration.
type Tuner struct {
	name    string
	key     []string
	params  []param.Any
	grids   []param.Grid
	space   *param.Space
	holding atomic.Bool

	mu      sync.Mutex
	opts    Options
	version uint64 // of the space, when view was made
	view    *view
	err     error // why there is no view
	paused  bool

	running optimize.Point // the configuration of the open trials, in the view
	levels  []int          // the same for all parameters
	runView *view
	open    int
	drained chan struct{} // closed when open falls to 0
	jammed  bool          // waiting for that has timed out

	batch      optimize.Sample
	untimed    int // iterations since the last timed one
	stride     int
	pace       float64 // seconds in the latest iteration
	iterations int64
	history    []Entry

	saving  sync.Mutex // orders writes to the store
	saved   string     // the outcome last written or read
	saveErr error
}

// New makes a tuner, applies the settings in TROIKA_PARAMS_FILE and
// TROIKA_PARAMS, and recalls what is stored under the name and key. A nil key
// means that nothing is recalled or stored.
func New(name string, key []string, params []param.Any, opts Options) (*Tuner, error) {
	t := &Tuner{name: name, key: slices.Clone(key), params: slices.Clone(params), opts: opts, stride: 1}
	t.opts.Constraints = slices.Clone(opts.Constraints)
	var err error
	if t.space, err = param.NewSpace(params...); err != nil {
		return nil, t.wrap(err)
	}
	for _, p := range params {
		t.grids = append(t.grids, p.Grid())
	}
	if err := t.applyEnvironment(); err != nil {
		return nil, t.wrap(err)
	}
	if t.rebuild(); t.err != nil {
		return nil, t.err
	}
	return t, nil
}

func (t *Tuner) wrap(err error) error { return fmt.Errorf("tuner %q: %w", t.name, err) }

func (t *Tuner) seed() uint64 {
	h := fnv.New64a()
	h.Write([]byte(t.name))
	return h.Sum64()
}

// Holding reports whether the tuner is at rest on its best configuration. It is one atomic load.
func (t *Tuner) Holding() bool { return t.holding.Load() }

// Begin starts an iteration, and gives the parameters their values for it.
//
// If the configuration is due to change while other iterations are open, Begin
// waits for them, for a few iterations' time at most, and otherwise joins them.
func (t *Tuner) Begin() Trial {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open > 0 && !t.jammed && t.changeDue() {
		t.drain()
	}
	if t.open == 0 {
		if t.version != t.space.Version() {
			t.refresh()
		}
		if t.err != nil {
			return Trial{Err: t.err}
		}
		if t.changeDue() {
			t.running, t.runView, t.batch = t.wanted(), t.view, optimize.Sample{}
			t.levels = t.view.expand(t.running)
		}
		t.space.Enter(t.levels)
	}
	t.open++
	t.iterations++
	if t.untimed++; t.untimed < t.stride {
		return Trial{open: true}
	}
	return Trial{Timed: true, open: true}
}

func (t *Tuner) wanted() optimize.Point {
	if t.paused {
		return t.view.search.Best()
	}
	return t.view.search.Ask()
}

func (t *Tuner) changeDue() bool {
	return t.version != t.space.Version() || t.runView != t.view || !slices.Equal(t.running, t.wanted())
}

// drain waits for the open trials to end. The wait is bounded because they may
// be waiting for the caller, as when one iteration runs inside another.
func (t *Tuner) drain() {
	if t.drained == nil {
		t.drained = make(chan struct{})
	}
	drained := t.drained
	timer := time.NewTimer(time.Millisecond + time.Duration(4*t.pace*float64(time.Second)))
	defer timer.Stop()
	t.mu.Unlock()
	select {
	case <-drained:
	case <-timer.C:
	}
	t.mu.Lock()
	t.jammed = t.drained == drained
}

// leave closes a trial. The caller holds t.mu.
func (t *Tuner) leave() {
	if t.open--; t.open > 0 {
		return
	}
	t.space.Leave()
	if t.drained != nil {
		close(t.drained)
		t.drained, t.jammed = nil, false
	}
}

// End finishes an iteration that took the given seconds for the given work.
// A time or work that is not positive and finite is ignored.
func (t *Tuner) End(trial Trial, seconds, work float64) {
	t.Observe(trial, Sample{Seconds: seconds, Work: work})
}

// Observe is End for a sample with more than a time.
func (t *Tuner) Observe(trial Trial, s Sample) {
	if !trial.Timed || !(s.Work > 0) {
		t.Skip(trial)
		return
	}
	if t.observe(s) {
		_ = t.Save() // State reports the error
	}
}

// observe reports whether the search has just come to rest.
func (t *Tuner) observe(s Sample) (settled bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave()
	count := max(t.untimed, 1) // the sample stands for those that were not timed
	t.untimed = 0
	if t.paused || t.runView != t.view {
		return false
	}
	cost := s.Seconds
	if t.opts.Objective != nil {
		cost = t.opts.Objective(s)
	}
	sample := optimize.Sample{Seconds: nan, Iterations: count}
	if usable(s.Seconds) && usable(s.Work) && usable(cost) {
		t.pace = min(s.Seconds, 60)
		b, n := &t.batch, float64(count)
		b.Seconds, b.Work, b.Cost, b.Iterations = b.Seconds+n*s.Seconds, b.Work+n*s.Work, b.Cost+n*cost, b.Iterations+count
		if b.Seconds < batchSeconds && b.Iterations < maxBatch*t.stride {
			return false
		}
		sample, t.batch = t.batch, optimize.Sample{}
	}
	t.view.search.Tell(t.running, sample)
	wasHolding := t.holding.Load()
	if !wasHolding {
		t.record(sample.Seconds/float64(sample.Iterations), sample.Cost/sample.Work)
	}
	t.follow()
	return !wasHolding && t.holding.Load()
}

// follow brings the tuner's own state into line with the search's.
func (t *Tuner) follow() {
	holding := t.paused || t.view.search.Holding()
	if holding != t.holding.Load() {
		t.holding.Store(holding)
	}
	t.stride = 1
	if holding && t.pace > 0 && t.pace < timedEvery {
		t.stride = int(min(timedEvery/t.pace, maxStride)) | 1 // odd, lest it fall into step with the program
	}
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
	if t.runView != t.view {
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
		t.mu.Unlock()
	}
}
