package hybrid

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// Tuner finds the fastest values of some parameters while a program runs, keeps them as
// conditions change, and starts from them in the next process.
//
// Values change only between iterations, as soon as one ends. So a Get just before Run gives the
// value for that iteration.
//
// A Tuner is safe for concurrent use. Iterations that overlap share their values; when a change
// is due, a new one waits briefly for the others to end.
type Tuner struct {
	rt    *Runtime
	name  string
	inner *policy.Tuner // nil if NewTuner failed
	err   atomic.Pointer[error]

	// The runtime keeps inner for its report, but must not keep what a constraint has captured.
	// So inner refers to these weakly. Its lock guards them.
	constraints []*param.Constraint
}

// NewTuner returns a tuner with a name for reports, settings and stored results. It replaces any
// earlier tuner of that name in the report. A mistake in the parameters or their settings is
// returned by [Tuner.Err] and by every Run.
func NewTuner(rt *Runtime, name string, params ...param.Any) *Tuner {
	t := &Tuner{rt: rt, name: name}
	if rt == nil {
		return t.keep(errs.Invalid("tuner %q has no Runtime", name))
	}
	var err error
	t.inner, err = rt.engine().Parts().Policy.NewTuner(name, params)
	return t.keep(err)
}

// keep remembers the first mistake in setting the tuner up.
func (t *Tuner) keep(err error) *Tuner {
	if err == nil {
		return t
	}
	if t.err.CompareAndSwap(nil, new(fmt.Errorf("hybrid: %w", err))) && t.inner != nil {
		t.inner.Mistake.Store(t.err.Load())
	}
	return t
}

// Err returns the first mistake made in setting the tuner up, if any.
func (t *Tuner) Err() error {
	if err := t.err.Load(); err != nil {
		return *err
	}
	if t.inner == nil {
		return invalid("make a Tuner with NewTuner")
	}
	return nil
}

// Constrain keeps the tuner to configurations that legal accepts. It returns t.
func (t *Tuner) Constrain(legal param.Constraint) *Tuner {
	if legal == nil {
		return t.keep(errs.Invalid("tuner %q was given a nil constraint", t.name))
	}
	t.configure(func(o *tune.Options) {
		t.constraints = append(t.constraints, &legal)
		o.Constraints = append(o.Constraints, tune.Weakly(&legal))
	})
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
	if t.inner != nil {
		_ = t.inner.Configure(change) // Run reports it, for as long as it lasts
	}
}

// Preset pins parameters in the lowest layer, under the file, the environment and code. It returns t.
func (t *Tuner) Preset(settings param.Settings) *Tuner {
	if t.inner == nil {
		return t
	}
	return t.keep(t.inner.Preset(settings))
}

// Run calls f once, as one timed iteration, and returns its error. Only an error that wraps
// [ErrBadConfig] counts against the values; after any other, or a panic, the timing is dropped.
// Once it seems that no values work, the error also wraps [optimize.ErrAllFailed].
//
// Run returns an error without calling f if the tuner was set up wrongly, if pins and constraints
// leave no legal values, or if the runtime is closed.
func (t *Tuner) Run(f func() error) error { return t.RunN(1, f) }

// RunN is Run for iterations of different sizes: values are compared by time for each unit of
// work. An iteration whose work is not positive is not timed.
func (t *Tuner) RunN(work int, f func() error) error {
	switch err := t.Err(); {
	case err != nil:
		return err
	case f == nil:
		return invalid("tuner %q was given a nil function", t.name)
	case t.rt.engine().Closed():
		return fmt.Errorf("hybrid: tuner %q: %w", t.name, errs.ErrRuntimeClosed)
	}
	err := t.inner.Run(work, f)
	runtime.KeepAlive(t)
	return err
}

// Holding reports whether the tuner is at rest on the best values that it knows.
func (t *Tuner) Holding() bool { return t.inner != nil && t.inner.Holding() }

// Pause holds the best values known, or with false lets the search go on.
func (t *Tuner) Pause(paused bool) {
	if t.inner != nil {
		t.inner.Pause(paused)
	}
}

// Restart ends any pause and searches afresh from the best values. Use it when the program knows
// that its work has changed.
func (t *Tuner) Restart() {
	if t.inner != nil {
		t.inner.Restart()
	}
}

// Report returns the tuner's state, its best values and its latest trials.
func (t *Tuner) Report() TunerReport {
	if t.inner != nil {
		return reportOf(t.inner)
	}
	return TunerReport{ID: policy.TunerID(t.name), State: tune.State{Name: t.name, Error: t.Err().Error()}}
}

func reportOf(t *policy.Tuner) TunerReport {
	r := TunerReport{ID: policy.TunerID(t.Name), IterationSeconds: t.Iterations.Seconds(), State: t.State()}
	if err := t.Mistake.Load(); err != nil {
		r.Error = (*err).Error()
	}
	return r
}
