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
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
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
	// Share keeps the parameters still while another tuner with this option is in an iteration
	// that uses them. Leave it off if trials stay open between the program's iterations.
	Share bool
	// Joint starts the tuner under an [Accord] on the first legal configuration, whatever is stored.
	Joint bool
	// NoSettings leaves TROIKA_PARAMS and its file unread, for parameters that users do not see.
	NoSettings bool
	// MayTry, if set, says whether a legal configuration, given as a level for each
	// parameter, may be proposed now. Unlike a constraint it may change its answer.
	// It is called while the tuner is locked.
	MayTry func(levels []int) bool
	// Inert says, of some parameters, in which configurations they have no effect. Configurations
	// that differ only in such values are not timed against each other.
	Inert map[param.Any]param.Constraint
	// Related has keys that the tuner shares with others like it, the likest first. With nothing
	// stored under its own key, it tries first what those have found.
	Related [][]string
	// Starts replaces the values that parameters start from, where they accept the new ones.
	Starts param.Settings
	// Log, if set, gets a record of each decision, while the tuner is locked.
	Log *slog.Logger
}

// Weakly returns a constraint that does not keep another alive, and accepts all once that is gone.
func Weakly(legal *param.Constraint) param.Constraint {
	pointer := weak.Make(legal)
	return func(c param.Config) bool {
		legal := pointer.Value()
		return legal == nil || (*legal)(c)
	}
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
	home    *view // the latest whose pins let its start run
	err     error // why there is no view
	paused  bool

	override *override // by a GoalSearch
	accord   *Accord   // with other processes

	running       optimize.Point // the configuration of the open trials, in the view
	levels        []int          // the same for all parameters
	runView       *view
	open          int
	drained       chan struct{} // closed when open falls to 0
	drainTimedOut bool          // waiting for that has timed out

	batch      optimize.Sample
	untimed    int // iterations since the last timed one
	stride     int
	pace       float64 // seconds in the latest iteration
	iterations int64
	seconds    float64 // in all iterations
	history    []Entry

	saving    sync.Mutex        // orders writes to the store
	saved     string            // the outcome last written or read
	advised   map[string]string // the advice last given
	saveErr   error
	unsaved   bool // the search has come to rest since the last automatic save
	autosaves int
	sinceSave float64 // seconds of iterations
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
	if opts.Share {
		t.space.Share()
	}
	if opts.Joint {
		t.accord = &Accord{}
	}
	for _, p := range params {
		grid := p.Grid()
		if text, given := opts.Starts[p.Name()]; given {
			if level, ok := grid.Find(text); ok {
				grid.Start = level
			}
		}
		t.grids = append(t.grids, grid)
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
	if t.open > 0 && !t.drainTimedOut && (t.behind() || t.version != t.space.Version()) {
		t.drain()
	}
	if t.open == 0 {
		if t.version != t.space.Version() {
			t.refresh()
		}
		if t.err != nil {
			return Trial{Err: t.err}
		}
		t.advance()
		if running := t.space.Enter(t.levels); running != nil && !t.legal(running) {
			t.space.Leave()
			return Trial{Err: t.wrap(errHeld)}
		}
	}
	t.open++
	t.iterations++
	if t.untimed++; t.untimed < t.stride {
		return Trial{open: true}
	}
	return Trial{Timed: true, open: true}
}

var errHeld = fmt.Errorf("%w: a running iteration of another tuner holds a shared one at a value that breaks this tuner's constraints", param.ErrInvalid)

func (t *Tuner) legal(levels []int) bool {
	legal := t.space.Legal(t.opts.Constraints...)
	return legal == nil || legal(levels)
}

func (t *Tuner) wanted() optimize.Point {
	if t.accord != nil {
		return t.view.project(t.accord.Levels)
	}
	return t.proposed()
}

func (t *Tuner) proposed() optimize.Point {
	if o := t.activeOverride(); o != nil {
		return o.point
	}
	if t.paused {
		return t.view.search.Best()
	}
	return t.view.search.Ask()
}

func (t *Tuner) wantedBest() optimize.Point {
	if t.accord != nil && t.accord.Best != nil {
		return t.view.project(t.accord.Best)
	}
	return t.proposedBest()
}

func (t *Tuner) proposedBest() optimize.Point {
	if o := t.activeOverride(); o != nil {
		return o.best
	}
	return t.view.search.Best()
}

// behind reports whether the search has moved on from the running configuration.
func (t *Tuner) behind() bool { return t.runView != t.view || !slices.Equal(t.running, t.wanted()) }

// advance shows the next configuration as soon as no trial is open. Waiting for
// Begin would be too late for a caller that reads a value to prepare its iteration.
func (t *Tuner) advance() {
	if t.open == 0 && t.err == nil && t.behind() {
		t.running, t.runView, t.batch = t.wanted(), t.view, optimize.Sample{}
		t.levels = t.view.expand(t.running)
		t.space.Enter(t.levels)
		t.space.Leave()
		t.logValues()
	}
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
	t.drainTimedOut = t.drained == drained
}

// leave closes a trial. The caller holds t.mu.
func (t *Tuner) leave() {
	if t.open--; t.open > 0 {
		return
	}
	t.space.Leave()
	if t.drained != nil {
		close(t.drained)
		t.drained, t.drainTimedOut = nil, false
	}
}

func (t *Tuner) atRest() bool {
	if o := t.activeOverride(); o != nil {
		return o.outcome.Holding
	}
	return t.view.search.Holding()
}

// follow brings the tuner's own state into line with the search's.
func (t *Tuner) follow() {
	holding := t.paused || t.atRest()
	if t.accord != nil {
		holding = t.paused || t.accord.Holding
	}
	if holding != t.holding.Load() {
		t.holding.Store(holding)
		t.logPhase(holding)
	}
	t.stride = 1
	if holding && t.pace > 0 && t.pace < timedEvery {
		t.stride = int(min(timedEvery/t.pace, maxStride)) | 1 // odd, lest it fall into step with the program
	}
	t.advance()
}
