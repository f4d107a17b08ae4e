package replay

import (
	"math"

	"github.com/troika/troika/internal/runtime/sched/deadline"
)

// roundRobin deals whole jobs to the workers in turn.
type roundRobin struct {
	w      *Workload
	queues [][]int
	busy   []bool
}

func newRoundRobin(w *Workload, _ *Result) dealer {
	return &roundRobin{w, make([][]int, len(w.Speeds)), make([]bool, len(w.Speeds))}
}

func (d *roundRobin) arrive(_ float64, lo, hi int) {
	for job := lo; job < hi; job++ {
		worker := job % len(d.queues)
		d.queues[worker] = append(d.queues[worker], job)
	}
}

func (d *roundRobin) done(c chunk) bool {
	d.busy[c.worker] = false
	return true
}

func (d *roundRobin) deal(_ float64, start func(chunk)) {
	for worker, jobs := range d.queues {
		if !d.busy[worker] && len(jobs) > 0 {
			d.busy[worker], d.queues[worker] = true, jobs[1:]
			start(chunk{worker: worker, job: jobs[0], tasks: d.w.Jobs[jobs[0]].Tasks})
		}
	}
}

// idlers holds the idle workers, lowest number first.
type idlers struct{ idle queue[int] }

func allIdle(w *Workload) idlers {
	d := idlers{queue[int]{less: func(a, b int) bool { return a < b }}}
	for worker := range w.Speeds {
		d.idle.push(worker)
	}
	return d
}

func (d *idlers) done(c chunk) bool {
	d.idle.push(c.worker)
	return true
}

// throttled gives the oldest waiting job, whole, to the first idle worker.
type throttled struct {
	idlers
	w             *Workload
	next, arrived int
}

func newThrottled(w *Workload, _ *Result) dealer { return &throttled{idlers: allIdle(w), w: w} }

func (d *throttled) arrive(_ float64, _, hi int) { d.arrived = hi }

func (d *throttled) deal(_ float64, start func(chunk)) {
	for ; d.next < d.arrived && d.idle.Len() > 0; d.next++ {
		start(chunk{worker: d.idle.pop(), job: d.next, tasks: d.w.Jobs[d.next].Tasks})
	}
}

// earliest gives every worker to the most urgent job, chunk by chunk. It knows
// the true speeds and shrinks its chunks at a job's end as the planner does, so
// that the two differ in policy alone.
type earliest struct {
	idlers
	w        *Workload
	jobs     queue[int]
	waiting  []uint64
	capacity []float64
}

func newEarliest(w *Workload, _ *Result) dealer {
	d := &earliest{idlers: allIdle(w), w: w, waiting: make([]uint64, len(w.Jobs)), capacity: w.capacity()}
	d.jobs.less = func(a, b int) bool {
		da, db := w.Jobs[a].Deadline, w.Jobs[b].Deadline
		return da < db || da == db && a < b
	}
	return d
}

func (d *earliest) arrive(_ float64, lo, hi int) {
	for job := lo; job < hi; job++ {
		d.waiting[job] = d.w.Jobs[job].Tasks
		d.jobs.push(job)
	}
}

func (d *earliest) deal(_ float64, start func(chunk)) {
	for d.jobs.Len() > 0 && d.idle.Len() > 0 {
		worker, job := d.idle.pop(), d.jobs.items[0]
		kind, waiting := d.w.Jobs[job].Kind, float64(d.waiting[job])
		seconds := min(max(waiting/d.capacity[kind]/2, deadline.Shortest(d.w.Quantum, len(d.w.Speeds))), d.w.Quantum)
		tasks := min(uint64(math.Ceil(min(seconds*d.w.Speeds[worker][kind], waiting))), d.waiting[job])
		if d.waiting[job] -= tasks; d.waiting[job] == 0 {
			d.jobs.pop()
		}
		start(chunk{worker: worker, job: job, tasks: tasks})
	}
}
