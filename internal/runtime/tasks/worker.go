package tasks

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/internal/runtime/run"
	"github.com/troika/troika/internal/runtime/timeline"
)

// worker runs tasks at one site. It has a goroutine only while there are any.
type worker struct {
	s         *Scheduler
	goroutine atomic.Int64
	hints     run.Hints
	run.Placement

	// The scheduler sets these with each task.
	task    *node
	clocked bool    // its time is wanted
	due     float64 // when it should end; 0 if that was not worked out
	stamp   int64   // of the accelerator, when it was given

	// The outcome, besides that of the Placement.
	err       error
	unstarted bool // the site failed before the task had changed anything
}

func (w *worker) serve() {
	w.goroutine.Store(goid.Get())
	returned := false
	defer func() {
		if returned {
			return
		}
		switch cause := recover().(type) {
		case nil:
			w.err = fmt.Errorf("%w: runtime.Goexit was called", errs.ErrPanic)
		case error:
			w.err = fmt.Errorf("%w: %w\n%s", errs.ErrPanic, cause, debug.Stack())
		default:
			w.err = fmt.Errorf("%w: %v\n%s", errs.ErrPanic, cause, debug.Stack())
		}
		w.s.finish(w, false)
	}()
	for more := true; more; {
		returned = false
		w.err = w.run(&w.task.Task)
		returned = true
		more = w.s.finish(w, true)
	}
}

func (w *worker) run(j *job) (err error) {
	w.Timed, w.Seconds, w.Copying, w.Dropped, w.unstarted = false, 0, 0, nil, false
	w.Prefetch.Bytes, w.Prefetch.Seconds = 0, 0
	if err := j.ctx.Err(); err != nil {
		return errs.WithCause(j.ctx, err)
	}
	if w.s.Memory.Closed() {
		return errs.ErrRuntimeClosed
	}
	began := 0.0
	if w.clocked {
		began = timeline.Seconds()
	}
	if calls := j.calls(); len(calls) != 1 || calls[0].Func == nil {
		err = w.runChain(j)
	} else if err = calls[0].Func.Run(); errors.Is(err, errs.Stop) {
		err = nil
	}
	w.Remeasure = false
	if w.clocked && w.Seconds == 0 {
		w.Seconds = max(timeline.Seconds()-began-w.Copying, 0)
		w.Remeasure = !w.Timed && j.form.hasPoints() && w.Seconds > policy.Brief
	}
	return err
}

func (w *worker) runChain(j *job) error {
	s, d := w.s, w.Prefetch.On
	if s.Log.Enabled(j.ctx, slog.LevelDebug) {
		s.Log.Debug("task placed", "queue", j.queue.name(), "device", accelerators.SiteID(d), "cores", w.Cores)
	}
	calls := j.calls()
	if j.given != nil {
		calls, w.Resolved = j.given, calls
		defer func() { w.Resolved = nil }()
	}
	err := j.queue.loop.Repeat(j.ctx, 1, calls, &w.hints, &w.Placement)
	if err == nil {
		return nil
	}
	w.unstarted = w.Dropped != nil && j.form.oneBatch && execute.IsUntouched(err)
	return errors.Unwrap(err) // it speaks of a loop and its steps
}
