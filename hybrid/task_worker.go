package hybrid

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/troika/troika/internal/runtime/launch"
)

// worker runs tasks at one site. It has a goroutine only while there are any.
type worker struct {
	s      *scheduler
	runner runner
	post

	// The scheduler sets these with each task.
	task  *node
	plan  *plan // nil until the task needs one
	cores int
	timed bool
	due   float64 // when it should end; 0 if that was not worked out
	stamp int64   // of the accelerator's clock, when it was given

	// The outcome.
	err       error
	seconds   float64 // on one core or on the accelerator, with the data in place
	unstarted bool    // the site failed before the task had changed anything
}

// post holds a runner to one site, in place of the balancer.
type post struct {
	site     int
	on       *accelerator
	keepFrom int64 // replicas used since then are not evicted to make room ahead

	dropped error // why the accelerator gave up the task
	copied  int   // bytes uploaded ahead, in spent seconds
	spent   float64
}

// share gives the whole of a round to the post's site.
func (t *post) share(p *plan) {
	chain := p.learner.chain
	chain.sites = append(chain.sites, make([]siteState, len(p.choice.shares)-1-len(chain.sites))...)
	p.choice.shares[0] = 0
	p.choice.shares[t.site] = 1
}

func (w *worker) serve() {
	returned := false
	defer func() {
		if returned {
			return
		}
		switch cause := recover().(type) {
		case nil:
			w.err = fmt.Errorf("%w: runtime.Goexit was called", ErrPanic)
		case error:
			w.err = fmt.Errorf("%w: %w\n%s", ErrPanic, cause, debug.Stack())
		default:
			w.err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
		}
		w.plan = nil // it may have been left in any state, as may the worker
		w.s.finish(w, false)
	}()
	for more := true; more; {
		returned = false
		w.run(&w.task.Task)
		returned = true
		more = w.s.finish(w, true)
	}
}

func (w *worker) run(j *job) {
	w.dropped, w.unstarted, w.copied, w.spent = nil, false, 0, 0
	if w.err = whyDone(j.ctx); w.err != nil {
		return
	}
	if w.s.rt.closed.Load() {
		w.err = errRuntimeClosed
		return
	}
	began := 0.0
	if w.timed {
		began = w.s.now()
	}
	if calls := j.calls(); len(calls) != 1 || calls[0].c.do == nil {
		w.err = w.runChain(j, calls)
	} else if err := calls[0].c.do(); err != nil && !errors.Is(err, Stop) {
		w.err = err
	}
	if w.timed && w.err == nil {
		w.measure(w.s.now() - began)
	}
}

func (w *worker) runChain(j *job, calls []Call) (err error) {
	r := &w.runner
	if w.plan != nil {
		j.form.bind(w.plan, calls)
	} else if w.plan, err = newPlan(w.s.rt, calls); err != nil {
		return err
	}
	p := w.plan
	defer j.form.unbind(p)
	if w.on != nil && !j.placed { // the board waits for the compile itself
		if _, err := p.built(j.ctx, w.on, launch.Config{}, true); err != nil {
			return sitsOut(w.on, err)
		}
	}
	if log := w.s.rt.log; log.Enabled(j.ctx, slog.LevelDebug) {
		log.Debug("task placed", "queue", j.queue.loop.name, "device", placed{on: w.on}.site(), "cores", w.cores)
	}
	p.cores = w.cores
	r.rt, r.loop, r.post, r.plan = w.s.rt, j.queue.loop, &w.post, p
	r.sample.copying, r.split.begun = 0, false
	if err = r.repeat(j.ctx, 1, calls); err == nil {
		return nil
	}
	w.unstarted = w.dropped != nil && len(p.segments) == 1 && p.ops[0].do == nil && errors.As(err, new(untouched))
	return errors.Unwrap(err) // it speaks of a loop and its steps
}

// measure works out a task's own time from the time that it took.
func (w *worker) measure(elapsed float64) {
	w.seconds = elapsed
	p, s := w.plan, &w.runner.sample
	switch {
	case p == nil || p.main == nil:
	case !s.timed:
		if elapsed > brief {
			p.stepSeconds = 0 // the plan's own timings are out of date
		}
	case w.site > 0:
		w.seconds = max(s.sites[w.site].seconds-s.copying, 0)
	case w.cores > 1 && !slices.ContainsFunc(p.ops, func(o op) bool { return o.points > 0 && o.pace == 0 }):
		w.seconds = 0
		for i := range p.ops {
			w.seconds += p.ops[i].pace * float64(p.ops[i].points)
		}
	case slices.ContainsFunc(p.ops, func(o op) bool { return o.do != nil }):
		w.seconds = max(elapsed-s.copying, 0)
	default:
		w.seconds = max(s.wall-s.copying, 0) * float64(w.cores)
	}
}
