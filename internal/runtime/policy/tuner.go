package policy

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/profile"
	"github.com/troika/troika/internal/runtime/timeline"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// Tuner times the iterations of a user's own parameters. It is safe for concurrent use.
type Tuner struct {
	*tune.Tuner
	Name string
	// Mistake is the first that was made in setting it up.
	Mistake atomic.Pointer[error]
	// Iterations has the time of the latest.
	Iterations profile.Recent
	policy     *Policy

	// On a cluster.
	scope   atomic.Int32
	subject string

	pursuing atomic.Bool
	mu       sync.Mutex
	goal     pursuit
	changes  int // of the configuration, so that an iteration that spans one is not measured
}

// TunerID returns the ID of the user's tuner with a name.
func TunerID(name string) string { return name + "@user" }

// NewTuner returns a tuner, which replaces any earlier one of its name.
func (p *Policy) NewTuner(name string, params []param.Any) (*Tuner, error) {
	p.mu.RLock()
	former := p.tuners[name]
	p.mu.RUnlock()
	if former != nil {
		former.save()
	}
	engine, err := tune.New(name, ProgramKey(), params, tune.Options{Strict: true, Share: true, Joint: p.Ranks != nil, Log: p.Log.With("tuner", TunerID(name))})
	if err != nil {
		return nil, err
	}
	t := &Tuner{Tuner: engine, Name: name, policy: p}
	if p.Ranks != nil {
		t.subject = subjectOf(name, params)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tuners == nil {
		p.tuners = map[string]*Tuner{}
	}
	if former != nil || len(p.tuners) < MaxNames {
		p.tuners[name] = t
	}
	return t, nil
}

// ProgramKey says where results that rest on the user's code hold: in this program, on this processor.
func ProgramKey() []string {
	key := []string{cpu.Info().Name, fmt.Sprint(runtime.GOMAXPROCS(0))}
	if build, ok := debug.ReadBuildInfo(); ok {
		key = append(key, build.Path)
	}
	return key
}

func (t *Tuner) save() {
	if t.follows() {
		return
	}
	if err := t.Save(); err != nil {
		t.policy.Log.Warn("tuning not saved", "tuner", t.Name, "error", err)
	}
}

// Run calls f as one iteration of some work, and returns its error.
func (t *Tuner) Run(work int, f func() error) error {
	if t.policy.Ranks != nil && t.scope.Load() != scopeRank {
		return t.runOnRanks(work, f)
	}
	return t.runAlone(work, f)
}

func (t *Tuner) runAlone(work int, f func() error) error {
	if o := t.policy.objective.Load(); o != nil || t.pursuing.Load() {
		return t.runForGoal(o, work, f)
	}
	return t.iterate(work, f)
}

func (t *Tuner) iterate(work int, f func() error) error {
	trial := t.Begin()
	if trial.Err != nil {
		return fmt.Errorf("hybrid: %w", trial.Err)
	}
	seconds, err := t.time(trial, f)
	switch {
	case err == nil:
		t.End(trial, seconds, float64(work))
	case !errors.Is(err, errs.ErrBadConfig):
		t.Skip(trial)
	default:
		if hopeless := t.Fail(trial); hopeless != nil {
			return fmt.Errorf("hybrid: %w; the last with: %w", hopeless, err)
		}
	}
	return err
}

// time calls f, and ends the trial if f panics or exits its goroutine.
func (t *Tuner) time(trial tune.Trial, f func() error) (seconds float64, err error) {
	returned := false
	defer func() {
		if !returned {
			t.Skip(trial)
		}
	}()
	if trial.Timed {
		began := timeline.Clock()
		err = f()
		ended := timeline.Clock()
		seconds = (ended - began).Seconds()
		t.Iterations.Add(ended, seconds)
	} else {
		err = f()
	}
	returned = true
	return seconds, err
}

// runForGoal is Run under an objective, or just after one.
func (t *Tuner) runForGoal(o *Objective, work int, f func() error) error {
	t.mu.Lock()
	baseline := o != nil // the search for speed is part of finding it
	if t.choose(o) {
		baseline = t.goal.search.AtBaseline()
		t.goal.search.Begin(timeline.Seconds())
	}
	search, changes := t.goal.search, t.changes
	t.mu.Unlock()
	if baseline { // loops inside f must not pass their own slowdown off as its fastest
		t.policy.baselines.Add(1)
		defer t.policy.baselines.Add(-1)
	}

	var seconds float64
	err := t.iterate(work, func() error {
		began := timeline.Clock()
		defer func() { seconds = (timeline.Clock() - began).Seconds() }()
		return f()
	})

	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.goal.search != search || t.changes != changes:
	case search == nil:
		t.goal.age += seconds
		if o != nil && o.Due(t.goal.age, t.Holding()) {
			// If nothing is legal, the iteration has just said so.
			t.goal.search, _ = tune.NewGoalSearch(&o.Goal, optimize.Space{}, []*tune.Tuner{t.Tuner}, func(param.Any) bool { return true })
		}
	case err == nil:
		search.End(timeline.Seconds(), seconds, float64(work))
	case errors.Is(err, errs.ErrBadConfig):
		search.Fail()
	default:
		search.Skip()
	}
	t.choose(t.policy.objective.Load())
	return err
}

// choose shows the next iteration's values, and reports whether a goal search chose them.
func (t *Tuner) choose(o *Objective) bool {
	pursuing := t.goal.follow(o)
	t.pursuing.Store(pursuing)
	if pursuing {
		if _, changed := t.goal.search.Choose(false); changed {
			t.changes++
		}
	}
	return pursuing
}
