package hybrid

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troika/troika/internal/runtime/depend"
	"github.com/troika/troika/internal/runtime/place"
)

// scheduler orders, places and runs the tasks of all a runtime's queues.
//
// Moving a task from one core to another costs more than a tiny task does. So
// Submit only appends to the intake, and one worker, the attendant, both works
// out the order and runs the tiny tasks. When there is no attendant, Submit does
// the ordering itself and starts workers.
type scheduler struct {
	rt    *Runtime
	epoch time.Time

	_      [64]byte
	intake struct {
		sync.Mutex
		list []submission
		news atomic.Bool // the attendant has something to look at
	}
	_        [64]byte
	attended atomic.Bool
	_        [64]byte

	mu       sync.Mutex
	drained  []submission // taken from the intake
	taken    int          // how many of those are in the graph
	graph    depend.Graph[job]
	released []*node // ready, and yet to be routed
	pending  int
	wake     chan struct{} // closed when a task ends, if anyone waits for that
	tallies  map[string]*TaskReport

	kinds     map[kindKey]*taskKind
	board     place.Board[*node]
	sites     []*taskSite
	surveying bool

	cores, busy int     // of the host
	hostWork    float64 // seconds of ready tasks, on one core
	listFirst   bool
	attendance
}

// submission is a task as Submit hands it over.
type submission struct {
	queue *Task
	form  *form
	ctx   context.Context
	one   [1]Call // saves an allocation
	many  []Call
}

func (s *submission) calls() []Call {
	if s.one[0].c != nil {
		return s.one[:]
	}
	return s.many
}

// job is a task in the graph.
type job struct {
	submission
	number  int64
	placed  bool    // the board chooses its site
	seconds float64 // expected on one core of the host, once it is ready
}

type node = depend.Node[job]

// arrayTasks is what the scheduler keeps for an array, under its own lock.
type arrayTasks struct {
	order depend.Datum[job]
	away  bool   // the host's copy is stale
	on    uint64 // a bit for each accelerator's site that has it
}

func (rt *Runtime) scheduler() *scheduler {
	if rt.tasks.Load() == nil {
		s := &scheduler{
			rt: rt, epoch: time.Now(), tallies: map[string]*TaskReport{}, kinds: map[kindKey]*taskKind{}, sites: []*taskSite{{}},
		}
		s.board.AddSite()
		s.board.Transfer = s.transfer
		rt.tasks.CompareAndSwap(nil, s)
	}
	return rt.tasks.Load()
}

func (s *scheduler) now() float64 { return time.Since(s.epoch).Seconds() }

// submit puts a task in the intake once its queue has room.
func (s *scheduler) submit(j *submission) error {
	for q := j.queue; ; {
		if j.ctx.Err() != nil {
			return whyDone(j.ctx)
		}
		if s.rt.closed.Load() {
			return errRuntimeClosed
		}
		s.intake.Lock()
		if q.submitted-q.seenEnded < MaxPending {
			q.submitted++
			if s.intake.list = append(s.intake.list, *j); len(s.intake.list) == 1 {
				s.intake.news.Store(true)
			}
			s.intake.Unlock()
			break
		}
		s.intake.Unlock()
		s.awaitRoom(j.ctx, q)
	}
	// An attendant looks at the intake after it has cleared this flag.
	if !s.attended.Load() {
		s.mu.Lock()
		s.dispatch(nil)
		s.mu.Unlock()
	}
	return nil
}

// awaitRoom brings a queue's count up to date or, if it is full, waits a while.
func (s *scheduler) awaitRoom(ctx context.Context, q *Task) {
	s.mu.Lock()
	s.intake.Lock()
	q.seenEnded, q.seenSubmitted = q.ended, q.submitted
	full := q.submitted-q.ended >= MaxPending
	s.intake.Unlock()
	if full && !s.rt.closed.Load() {
		s.awaitChange(ctx.Done())
	}
	s.mu.Unlock()
}

// awaitChange releases mu until some tasks have ended, or until done is closed.
func (s *scheduler) awaitChange(done <-chan struct{}) {
	if s.wake == nil {
		s.wake = make(chan struct{})
	}
	wake := s.wake
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-wake:
	case <-done:
	}
}

func (s *scheduler) announce() {
	if s.wake != nil {
		close(s.wake)
		s.wake = nil
	}
}

// closeTasks waits for the running tasks of a runtime that has been marked
// closed. The others fail as their turn comes.
func (rt *Runtime) closeTasks() {
	s := rt.tasks.Load()
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.announce()
	s.drain()
	for s.dispatch(nil); s.pending > 0; {
		s.awaitChange(nil)
	}
}

// drain moves the intake into the graph. A dispatch must follow.
func (s *scheduler) drain() {
	s.sip(len(s.drained) - s.taken)
	s.sip(math.MaxInt)
}

// sip is drain for up to so many tasks, and reports whether there were any. A
// graph that is kept small stays in the cache.
func (s *scheduler) sip(most int) bool {
	if s.taken == len(s.drained) {
		if most == 0 || !s.intake.news.Load() {
			return false
		}
		s.intake.Lock()
		s.drained, s.intake.list, s.taken = s.intake.list, s.drained[:0], 0
		s.intake.news.Store(false)
		s.intake.Unlock()
		s.cores = runtime.GOMAXPROCS(0)
	}
	batch := s.drained[s.taken:][:min(most, len(s.drained)-s.taken)]
	for i := range batch {
		s.admit(&batch[i])
	}
	clear(batch)
	s.taken += len(batch)
	return len(batch) > 0
}

// admit orders a task after those that it conflicts with.
func (s *scheduler) admit(j *submission) {
	q, f, n := j.queue, j.form, s.graph.Add()
	q.admitted++
	q.tally.Pending++
	s.pending++
	n.Task.submission, n.Task.number = *j, q.admitted
	n.Use(&q.all, f.barrier)
	n.Task.uses(
		func(a *array, write bool) { n.Use(&a.tasks.order, write) },
		func(m memoryUse) { n.Use(s.graph.Memory(uintptr(m.at), m.size), m.write) },
	)
	s.expect(&n.Task)
	if n.Ready() {
		s.released = append(s.released, n)
	}
}

// uses lists a task's data. A wrapped array counts as its memory, which other
// arrays and pointers may share.
func (j *job) uses(own func(a *array, write bool), memory func(memoryUse)) {
	for i, call := range j.calls() {
		c := call.c
		for arg, a := range c.arrays {
			write := true // a Swap
			if c.declared != nil {
				write = c.declared.writes[arg]
			} else if c.kernel != nil {
				write = j.form.model.ops[i].info.writes[arg]
			}
			if a.home != nil && a.len() > 0 {
				memory(memoryUse{a.home.data, a.home.bytes(), write})
			} else {
				own(a, write)
			}
		}
		for k, p := range c.pointers {
			memory(memoryUse{p, max(c.pointee(k).ElemSize, 1), k >= len(c.kernel.Pointers)})
		}
		for k := 0; c.declared != nil && k < len(c.declared.memory); k++ {
			if m := c.declared.memory[k]; m.size > 0 {
				memory(m)
			}
		}
	}
}

// release routes the tasks that have become ready, and ends those that may not run.
func (s *scheduler) release() {
	for i := 0; i < len(s.released); i++ { // ending one adds more
		n := s.released[i]
		j := &n.Task
		stopped := n.Stopped()
		if stopped == nil && j.form.barrier {
			stopped = j.queue.failure // it may read what any failed task was to write
		}
		if stopped != nil {
			s.withdraw(j)
			s.end(n, j.noteFailure(stopped.Cause, true))
		} else if err := s.route(n); err != nil {
			s.fail(n, err)
		}
	}
	s.released = s.released[:0]
}

func (s *scheduler) fail(n *node, err error) {
	s.end(n, n.Task.noteFailure(err, false))
}

// end takes a task out of the graph.
func (s *scheduler) end(n *node, failure *depend.Failure) {
	q := n.Task.queue
	// Waking a blocked Submit for every tiny task would cost more than the tasks.
	if s.attendant == nil || q.seenSubmitted-q.ended < MaxPending*3/4 {
		s.announce()
	}
	s.released = s.graph.Finish(n, failure, s.released)
	s.pending--
	q.tally.Pending--
	if q.ended++; q.ended == q.admitted && len(q.waiters) > 0 {
		s.drain() // the task may have submitted more
		s.answer(q)
	}
}
