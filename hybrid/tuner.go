package hybrid

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// ErrBadConfig is for a tuned function to wrap in its error when the present
// values cannot work. The tuner then avoids them.
var ErrBadConfig = errors.New("bad configuration")

// Tuner finds the fastest values of some parameters while a program runs, keeps
// them as conditions change, and starts from them in the next process.
//
// Values change only between iterations, as soon as one ends. So a Get just
// before Run gives the value for that iteration.
//
// A Tuner is safe for concurrent use. Iterations that overlap share their
// values; when a change is due, a new one waits briefly for the others to end.
type Tuner struct {
	rt     *Runtime
	name   string
	engine *tune.Tuner // nil if NewTuner failed
	err    atomic.Pointer[error]
	epoch  time.Time // reading the time since this costs half of time.Now
	thrift tunerThrift
}

// NewTuner returns a tuner with a name for reports, settings and stored results.
// It replaces any earlier tuner of that name in the report. A mistake in the
// parameters or their settings is returned by [Tuner.Err] and by every Run.
func NewTuner(rt *Runtime, name string, params ...param.Any) *Tuner {
	t := &Tuner{rt: rt, name: name, epoch: time.Now()}
	if rt == nil {
		return t.keep(invalid("tuner %q has no Runtime", name))
	}
	rt.mu.RLock()
	former := rt.tuners[name]
	rt.mu.RUnlock()
	if former != nil {
		former.save()
	}
	var err error
	if t.engine, err = tune.New(name, programKey(), params, tune.Options{Strict: true, Log: rt.log.With("tuner", t.id())}); err != nil {
		return t.keep(err)
	}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if former != nil || len(rt.tuners) < maxLoops {
		rt.tuners[name] = t
	}
	return t
}

// programKey says where a tuner's results hold: in this program, on this processor.
func programKey() []string {
	key := []string{cpu.Info().Name, fmt.Sprint(runtime.GOMAXPROCS(0))}
	if build, ok := debug.ReadBuildInfo(); ok {
		key = append(key, build.Path)
	}
	return key
}

// keep remembers the first mistake in setting the tuner up.
func (t *Tuner) keep(err error) *Tuner {
	if err != nil {
		t.err.CompareAndSwap(nil, new(fmt.Errorf("hybrid: %w", err)))
	}
	return t
}

// Err returns the first mistake made in setting the tuner up, if any.
func (t *Tuner) Err() error {
	if err := t.err.Load(); err != nil {
		return *err
	}
	if t.engine == nil {
		return fmt.Errorf("hybrid: %w", invalid("make a Tuner with NewTuner"))
	}
	return nil
}

// Constrain keeps the tuner to configurations that legal accepts. It returns t.
func (t *Tuner) Constrain(legal param.Constraint) *Tuner {
	if legal == nil {
		return t.keep(invalid("tuner %q was given a nil constraint", t.name))
	}
	t.configure(func(o *tune.Options) { o.Constraints = append(o.Constraints, legal) })
	return t
}

// Hint tells the tuner about the run, so that it can fit its search to it. It returns t.
func (t *Tuner) Hint(hints optimize.Hints) *Tuner {
	if err := hints.Check(); err != nil {
		return t.keep(fmt.Errorf("tuner %q: %w", t.name, err))
	}
	t.configure(func(o *tune.Options) { o.Hints = hints })
	return t
}

func (t *Tuner) configure(change func(*tune.Options)) {
	if t.engine != nil {
		_ = t.engine.Configure(change) // Run reports it, for as long as it lasts
	}
}

// Preset pins parameters in the lowest layer, under the file, the environment and code. It returns t.
func (t *Tuner) Preset(settings param.Settings) *Tuner {
	if t.engine == nil {
		return t
	}
	return t.keep(t.engine.Preset(settings))
}

// Run calls f once, as one timed iteration, and returns its error. Only an
// error that wraps [ErrBadConfig] counts against the values; after any other,
// or a panic, the timing is dropped. Once it seems that no values work, the
// error also wraps [optimize.ErrAllFailed].
//
// Run returns an error without calling f if the tuner was set up wrongly, if
// pins and constraints leave no legal values, or if the runtime is closed.
func (t *Tuner) Run(f func() error) error { return t.RunN(1, f) }

// RunN is Run for iterations of different sizes: values are compared by time
// for each unit of work. An iteration whose work is not positive is not timed.
func (t *Tuner) RunN(work int, f func() error) error {
	switch err := t.Err(); {
	case err != nil:
		return err
	case f == nil:
		return fmt.Errorf("hybrid: %w", invalid("tuner %q was given a nil function", t.name))
	case t.rt.closed.Load():
		return fmt.Errorf("hybrid: tuner %q: %w", t.name, errRuntimeClosed)
	}
	if o := t.rt.objective.Load(); o != nil || t.thrift.active.Load() {
		return t.runThrifty(o, work, f)
	}
	return t.iterate(work, f)
}

func (t *Tuner) iterate(work int, f func() error) error {
	trial := t.engine.Begin()
	if trial.Err != nil {
		return fmt.Errorf("hybrid: %w", trial.Err)
	}
	took, err := t.time(trial, f)
	switch {
	case err == nil:
		t.engine.End(trial, float64(took)/1e9, float64(work))
	case !errors.Is(err, ErrBadConfig):
		t.engine.Skip(trial)
	default:
		if hopeless := t.engine.Fail(trial); hopeless != nil {
			return fmt.Errorf("hybrid: %w; the last with: %w", hopeless, err)
		}
	}
	return err
}

// time calls f, and ends the trial if f panics or exits its goroutine.
func (t *Tuner) time(trial tune.Trial, f func() error) (took time.Duration, err error) {
	returned := false
	defer func() {
		if !returned {
			t.engine.Skip(trial)
		}
	}()
	if trial.Timed {
		began := time.Since(t.epoch)
		err = f()
		took = time.Since(t.epoch) - began
	} else {
		err = f()
	}
	returned = true
	return took, err
}

// Holding reports whether the tuner is at rest on the best values that it knows.
func (t *Tuner) Holding() bool { return t.engine != nil && t.engine.Holding() }

// Pause holds the best values known, or with false lets the search go on.
func (t *Tuner) Pause(paused bool) {
	if t.engine != nil {
		t.engine.Pause(paused)
	}
}

// Restart ends any pause and searches afresh from the best values. Use it when
// the program knows that its work has changed.
func (t *Tuner) Restart() {
	if t.engine != nil {
		t.engine.Restart()
	}
}

// Report returns the tuner's state, its best values and its latest trials.
func (t *Tuner) Report() TunerReport {
	r := TunerReport{ID: t.id(), State: tune.State{Name: t.name}}
	if t.engine != nil {
		r.State = t.engine.State()
	}
	if err := t.Err(); err != nil {
		r.Error = err.Error()
	}
	return r
}

func (t *Tuner) save() {
	if err := t.engine.Save(); err != nil {
		t.rt.log.Warn("tuning not saved", "tuner", t.name, "error", err)
	}
}

// userTuners returns the runtime's tuners by name.
func (rt *Runtime) userTuners() []*Tuner {
	rt.mu.RLock()
	defer rt.mu.RUnlock()
	var tuners []*Tuner
	for _, name := range slices.Sorted(maps.Keys(rt.tuners)) {
		tuners = append(tuners, rt.tuners[name])
	}
	return tuners
}

// Tune gives the loop parameters of its own, and returns their tuner, which has
// the loop's name. Each later Run or Repeat is one iteration, whose work is its
// number of steps.
func (f *For) Tune(params ...param.Any) *Tuner {
	name := ""
	if f.loop != nil {
		name = f.loop.name
	}
	t := NewTuner(f.rt, name, params...)
	f.tuner.Store(t)
	return t
}
