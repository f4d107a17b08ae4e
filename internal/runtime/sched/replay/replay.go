// Package replay runs a workload through the planner and its rivals on
// simulated workers, in simulated time.
package replay

import (
	"container/heap"
	"context"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/troika/troika/internal/runtime/sched/deadline"
)

// Job is one job of a workload. Times are in seconds.
type Job struct {
	Kind              int
	Tasks             uint64 // at least 1
	Priority          int
	Arrival, Deadline float64
}

// Workload is a set of jobs, in order of arrival, and the workers to run them.
type Workload struct {
	Jobs     []Job
	Speeds   [][]float64 // tasks a second, by worker and kind; all positive
	Quantum  float64     // seconds in a chunk
	Overhead float64     // seconds that a worker loses on each chunk
	Noise    float64     // a chunk's time varies by up to this part, either way
	Seed     uint64
	Cold     bool // the planner starts with no stored speeds
}

// Policy is a way of giving jobs to workers.
type Policy struct {
	Name  string
	start func(*Workload, *Result) dealer
}

// The planner and its rivals.
var (
	Troika     = Policy{"Troika", newPlanned}
	RoundRobin = Policy{"Round Robin", newRoundRobin}
	Throttled  = Policy{"Throttled", newThrottled}
	EDF        = Policy{"Earliest deadline first", newEarliest}

	Policies = []Policy{Troika, RoundRobin, Throttled, EDF}
)

// chunk is some tasks of one job on one worker.
type chunk struct {
	worker, job int
	tasks       uint64
	start, end  float64
	lease       *deadline.Lease
}

// dealer is a policy at work.
type dealer interface {
	arrive(now float64, lo, hi int) // jobs lo to hi-1 arrive together
	done(c chunk) (counts bool)
	deal(now float64, start func(chunk))
}

// RunAll replays w under each of [Policies].
func RunAll(ctx context.Context, w *Workload) ([]*Result, error) {
	results := make([]*Result, len(Policies))
	for i, policy := range Policies {
		var err error
		if results[i], err = Run(ctx, w, policy); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// Run replays w under a policy. It fails only if ctx ends.
func Run(ctx context.Context, w *Workload, policy Policy) (*Result, error) {
	r := &Result{Policy: policy.Name, Finish: make([]float64, len(w.Jobs)), Bars: make([][]Bar, len(w.Speeds)), workload: w}
	d := policy.start(w, r)
	rng := rand.New(rand.NewPCG(w.Seed, 1))
	counted := make([]uint64, len(w.Jobs))
	running := &queue[chunk]{less: func(a, b chunk) bool { return a.end < b.end }}

	var now float64
	start := func(c chunk) {
		seconds := float64(c.tasks) / w.Speeds[c.worker][w.Jobs[c.job].Kind]
		if w.Noise > 0 {
			// Noise averages out over a run that is many chunks long.
			seconds *= 1 + w.Noise*(2*rng.Float64()-1)/math.Sqrt(max(1, seconds/w.Quantum))
		}
		c.start, c.end = now, now+w.Overhead+seconds
		running.push(c)
	}
	for next, events := 0, 0; next < len(w.Jobs) || running.Len() > 0; events++ {
		if events%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if next < len(w.Jobs) && (running.Len() == 0 || w.Jobs[next].Arrival <= running.items[0].end) {
			lo := next
			for now = w.Jobs[lo].Arrival; next < len(w.Jobs) && w.Jobs[next].Arrival == now; {
				next++
			}
			d.arrive(now, lo, next)
		} else {
			c := running.pop()
			now = c.end
			r.record(c)
			if d.done(c) {
				if counted[c.job] += c.tasks; counted[c.job] == w.Jobs[c.job].Tasks {
					r.Finish[c.job] = now
				}
			}
		}
		d.deal(now, start)
	}
	return r, nil
}

// planned drives the planner that the live scheduler uses.
type planned struct {
	w       *Workload
	r       *Result
	planner *deadline.Planner
}

func newPlanned(w *Workload, r *Result) dealer {
	p := deadline.New(deadline.Config{Quantum: w.Quantum, Attempts: 1})
	for i, speeds := range w.Speeds {
		worker := p.Join(i)
		for kind, speed := range speeds {
			if !w.Cold {
				p.SetSpeed(worker, strconv.Itoa(kind), deadline.Speed{Rate: speed * w.Quantum / (w.Quantum + w.Overhead)})
			}
		}
	}
	r.Predicted = make([]float64, len(w.Jobs))
	return &planned{w, r, p}
}

func (d *planned) arrive(now float64, lo, hi int) {
	jobs := make([]*deadline.Job, hi-lo)
	for i, j := range d.w.Jobs[lo:hi] {
		jobs[i] = &deadline.Job{Kind: strconv.Itoa(j.Kind), Tasks: j.Tasks, Priority: float64(j.Priority), Deadline: j.Deadline, Owner: lo + i}
		d.planner.Submit(now, jobs[i])
	}
	for i, j := range jobs {
		d.r.Predicted[lo+i], _ = d.planner.Finish(now, j)
	}
}

func (d *planned) done(c chunk) bool {
	counts, _ := d.planner.Done(c.lease, c.end-c.start)
	return counts
}

func (d *planned) deal(now float64, start func(chunk)) {
	for _, l := range d.planner.Deal(now) {
		lo, hi := l.Range()
		start(chunk{worker: l.Worker.Owner.(int), job: l.Job.Owner.(int), tasks: hi - lo, lease: l})
	}
}

// queue is a priority queue. It uses only heap.Fix, since heap.Push and
// heap.Pop would allocate for each item.
type queue[T any] struct {
	heap.Interface
	items []T
	less  func(a, b T) bool
}

func (q *queue[T]) Len() int           { return len(q.items) }
func (q *queue[T]) Less(i, j int) bool { return q.less(q.items[i], q.items[j]) }
func (q *queue[T]) Swap(i, j int)      { q.items[i], q.items[j] = q.items[j], q.items[i] }

func (q *queue[T]) push(v T) {
	q.items = append(q.items, v)
	heap.Fix(q, len(q.items)-1)
}

func (q *queue[T]) pop() T {
	first, last := q.items[0], len(q.items)-1
	q.items[0], q.items = q.items[last], q.items[:last]
	if last > 0 {
		heap.Fix(q, 0)
	}
	return first
}
