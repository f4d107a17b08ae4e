package deadline

import (
	"cmp"
	"math"
	"slices"
)

var never = math.Inf(1)

// Config holds a planner's constants.
type Config struct {
	// Quantum is the usual length of a chunk in seconds. Every other interval
	// that the planner uses is a multiple of it.
	Quantum float64
	// Attempts is how often a single task must fail before its job does.
	Attempts int
}

// Job is a batch of elementary tasks. The driver sets the exported fields
// before [Planner.Submit] and, but for Paused, leaves them alone afterwards.
type Job struct {
	Kind     string
	Tasks    uint64
	Priority float64 // positive: what missing the deadline costs
	Deadline float64 // +Inf for none
	Owner    any     // for the driver's use
	Paused   bool    // it gets no new leases; the driver may change this at any time

	id      int
	kind    *kind
	arrival float64
	pending []span // a stack: the last is dealt next
	waiting uint64 // tasks in pending
	done    uint64
	leases  []*Lease
	started bool
	gone    bool

	predicted bool    // it has had its first prediction
	bound     bool    // and plans still try to keep to that
	promised  float64 // the latest finish that does

	// Set by each plan.
	cost     float64 // seconds that the waiting tasks take on all workers
	load     float64 // seconds of the pool that they take when kinds share it well
	rank     float64
	slack    float64
	finish   float64
	admitted bool
	reach    uint8 // the furthest tier of workers that it needs
}

// Complete reports whether every task has been counted.
func (j *Job) Complete() bool { return j.done == j.Tasks }

// Running returns the number of workers now on the job.
func (j *Job) Running() (workers int) {
	for _, l := range j.leases {
		if l.Worker.lease == l {
			workers++
		}
	}
	return workers
}

// Worker runs one lease at a time.
type Worker struct {
	Owner     any     // for the driver's use
	RoundTrip float64 // seconds to a remote worker and back; the driver may change this at any time

	index   int
	remote  bool
	lease   *Lease
	next    *Lease // queued behind lease
	stalled bool   // its lease is overdue, so no plan counts on it
}

// Running returns the job that the worker is on, or nil, and whether its lease is overdue.
func (w *Worker) Running() (j *Job, overdue bool) {
	if w.lease == nil {
		return nil, false
	}
	return w.lease.Job, w.stalled
}

// kind holds what is known of one kind of job. Slices are indexed by worker.
type kind struct {
	estimates []estimate

	// Set by each plan, for the kinds that have jobs.
	epoch    int
	index    int
	speeds   []float64 // what the plan counts on
	tiers    []uint8   // how far each worker is from its best use on this kind
	capacity float64
	fastest  float64
	known    bool
	demand   float64 // sum of its jobs' costs
	price    float64 // load for a unit of cost
	booked   float64
}

// Planner plans jobs on workers. It is not safe for concurrent use.
type Planner struct {
	cfg     Config
	workers []*Worker
	idle    []*Worker
	hasRoom []*Worker // remote, and perhaps left with one lease since the last deal
	remotes int
	kinds   map[string]*kind

	byAge, byDeadline, byRank []*Job
	submitted                 int
	arrivals                  []arrival // the latest, in order

	// The current plan.
	order      []*Job
	active     []*kind
	supply     supply
	horizon    float64 // seconds of the pool that all waiting work takes
	divided    bool    // kinds have workers of their own, so jobs do not simply queue
	epoch      int
	stale      bool
	dealt      int // leases since the plan was made
	deviations int // times that a worker has departed from it

	credit  float64 // worker-seconds owed to jobs behind the front
	turn    int
	alarm   float64
	rests   []float64
	scratch []*Job
	deals   []*Lease
}

// New returns a planner with no workers and no jobs.
func New(cfg Config) *Planner {
	return &Planner{cfg: cfg, kinds: map[string]*kind{}, alarm: math.Inf(1)}
}

// Join adds an idle worker whose speeds are unknown.
func (p *Planner) Join(owner any) *Worker {
	w := &Worker{Owner: owner, index: len(p.workers)}
	p.workers = append(p.workers, w)
	p.idle = append(p.idle, w)
	for _, k := range p.kinds {
		k.estimates = append(k.estimates, estimate{})
	}
	p.stale = true
	return w
}

// Leave removes a worker. Its leases go back to their jobs and must not
// be settled.
func (p *Planner) Leave(w *Worker) {
	for _, l := range w.leases() {
		p.requeue(l)
		p.void(l)
	}
	w.lease, w.next = nil, nil
	if w.remote {
		p.remotes--
	}
	p.idle = remove(p.idle, w)
	p.workers = remove(p.workers, w)
	for _, k := range p.kinds {
		k.estimates = slices.Delete(k.estimates, w.index, w.index+1)
	}
	for i, other := range p.workers {
		other.index = i
	}
	p.stale = true
}

// Submit adds a job of at least one task.
func (p *Planner) Submit(now float64, j *Job) {
	p.submitted++
	j.id, j.kind, j.arrival = p.submitted, p.kind(j.Kind), now
	j.push(span{hi: j.Tasks})
	p.byAge = append(p.byAge, j)
	p.byRank = append(p.byRank, j)
	if j.Deadline != never {
		at, _ := slices.BinarySearchFunc(p.byDeadline, j, func(a, b *Job) int {
			return cmp.Or(cmp.Compare(a.Deadline, b.Deadline), -1) // after its equals
		})
		p.byDeadline = slices.Insert(p.byDeadline, at, j)
	}
	p.stale = true
}

// Drop abandons a job and returns its leases. They are void, but their workers
// stay busy until they are settled.
func (p *Planner) Drop(j *Job) []*Lease {
	leases := slices.Clone(j.leases)
	for _, l := range leases {
		p.void(l)
	}
	j.pending, j.waiting, j.gone = nil, 0, true
	p.stale = true
	return leases
}

// Finish predicts when an unfinished job will end. ok is
// false while no available worker has been timed on the job's kind.
func (p *Planner) Finish(now float64, j *Job) (at float64, ok bool) {
	p.refresh(now)
	return max(p.predictFinish(now, j), now), j.kind.known
}

// Replan makes a new plan. [Planner.Deal] and [Planner.Finish] do so by
// themselves when the current one is out of date.
func (p *Planner) Replan(now float64) {
	gone := func(j *Job) bool { return j.gone }
	p.byAge = slices.DeleteFunc(p.byAge, gone)
	p.byDeadline = slices.DeleteFunc(p.byDeadline, gone)
	p.byRank = slices.DeleteFunc(p.byRank, gone)

	p.survey()
	p.supply.measure(now, p.workers, p.active)
	p.divideWorkers()
	p.arrange()
	p.forecast(now)
	p.promise(now)
	p.stale, p.dealt, p.deviations = false, 0, 0
}

// refresh replans when jobs or workers have come or gone, or a twentieth of the
// workers have departed from the plan, and otherwise at intervals. That keeps
// the cost of planning for each chunk constant, however large the pool.
func (p *Planner) refresh(now float64) {
	if p.stale || 20*p.deviations > len(p.workers) || p.dealt > 4*len(p.workers)+len(p.byAge) {
		p.Replan(now)
	}
}

// survey finds the kinds that have jobs, and what each job still costs.
func (p *Planner) survey() {
	p.epoch++
	p.active = p.active[:0]
	for _, j := range p.byAge {
		k := j.kind
		if k.epoch != p.epoch {
			k.epoch, k.index, k.demand, k.booked = p.epoch, len(p.active), 0, 0
			k.countSpeeds(p.workers)
			p.active = append(p.active, k)
		}
		j.cost = 0
		if k.capacity > 0 {
			j.cost = float64(j.waiting) / k.capacity
		}
		k.demand += j.cost
	}
}

func (p *Planner) kind(name string) *kind {
	k := p.kinds[name]
	if k == nil {
		k = &kind{estimates: make([]estimate, len(p.workers))}
		p.kinds[name] = k
	}
	return k
}

// Forget drops what is known of a kind, which must have no jobs and no leases.
func (p *Planner) Forget(kind string) { delete(p.kinds, kind) }

func remove[T comparable](s []T, v T) []T {
	if i := slices.Index(s, v); i >= 0 {
		return slices.Delete(s, i, i+1)
	}
	return s
}
