package run

import (
	"slices"

	"github.com/troika/troika/internal/runtime/execute/work"
)

// place readies the runner for a task.
func (r *runner) place(p *Placement) {
	if p == nil {
		return
	}
	r.tracker.Cores, r.x.Prefetch, r.x.Timings.Copying = p.Cores, nil, 0
	if p.Prefetch.On != nil {
		r.x.Prefetch = &p.Prefetch
	}
	if p.Remeasure {
		r.tracker.Expire()
	}
}

// reportTask works out a task's own time from its one round.
func (r *runner) reportTask(p *Placement) {
	if p == nil {
		return
	}
	t, ops := &r.x.Timings, r.x.Ops
	if len(t.Drops) > 0 {
		p.Dropped = t.Drops[0].Cause
	}
	p.Timed, p.Copying = t.Timed, t.Copying
	switch {
	case !t.Timed:
	case p.Site > 0:
		p.Seconds = max(t.Sites[p.Site].Seconds-t.Copying, minSeconds)
	case p.Cores > 1 && !slices.ContainsFunc(ops, func(o work.Op) bool { return o.Points > 0 && o.Seconds() == 0 }):
		for i := range ops {
			p.Seconds += ops[i].Seconds()
		}
	case !slices.ContainsFunc(ops, func(o work.Op) bool { return o.Func != nil }):
		p.Seconds = max((t.Wall-t.Copying)*float64(p.Cores), minSeconds)
	}
}

// minSeconds stands for a time too short to measure.
const minSeconds = 1e-12
