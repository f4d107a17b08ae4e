package tasks

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/depend"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/place"
	"github.com/troika/troika/internal/runtime/run"
)

// Scheduler orders, places and runs the tasks of all a runtime's queues.
//
// Moving a task from one core to another costs more than a tiny task does. So Submit only
// appends to the intake, and one worker, the dispatcher, both works out the order and runs
// the tiny tasks. When there is no dispatcher, Submit does the ordering itself and starts workers.
type Scheduler struct {
	*run.Shared
	bindings sync.Pool // for validating tasks

	_      [64]byte
	intake struct {
		sync.Mutex
		list []submission
		news atomic.Bool // the dispatcher has something to look at
	}
	_             [64]byte
	hasDispatcher atomic.Bool
	_             [64]byte

	writesMemory atomic.Bool // some task so far may have written the user's memory

	mu       sync.Mutex
	drained  []submission // taken from the intake
	taken    int          // how many of those are in the graph
	graph    depend.Graph[job]
	arrays   memory.Table[arrayState]
	released []*node // ready, and yet to be routed
	pending  int
	waiters  []*waiter
	idle     chan struct{} // closed when nothing is pending, if Close waits for that
	tallies  map[string]*tally

	kinds       map[kindKey]*kind
	board       place.Board[*node]
	sites       []*site
	discovering bool

	places, busy int     // on the host, which has one for each of GOMAXPROCS
	hostWork     float64 // seconds of ready tasks, on one core
	listFirst    bool

	dispatcher *worker
	progress   int  // its tasks and polls since the watchdog last looked
	watched    bool // the watchdog is set
}

// submission is a task as Submit hands it over.
type submission struct {
	queue      *Queue
	form       *form
	ctx        context.Context
	work       float64        // points, or 1 if there are none
	mainPoints int            // of its largest call
	one        [1]*chain.Call // saves an allocation
	many       []*chain.Call

	// given is the calls as they were submitted, if some stand for others and are yet to be
	// resolved: at the task's start, or after its functions.
	given      []*chain.Call
	unresolved bool
}

func (s *submission) calls() []*chain.Call {
	if s.one[0] != nil {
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

// arrayState is what the scheduler knows of an array.
type arrayState struct {
	order depend.Datum[job]
	memory.Location
}

// NewScheduler returns one with no tasks.
func NewScheduler(shared *run.Shared) *Scheduler {
	s := &Scheduler{Shared: shared, tallies: map[string]*tally{}, kinds: map[kindKey]*kind{}, sites: []*site{{}}}
	s.board.AddSite()
	s.board.Transfer = s.transfer
	return s
}

// submit puts a task in the intake once its queue has room.
func (s *Scheduler) submit(j *submission) error {
	for {
		if err := j.ctx.Err(); err != nil {
			return errs.WithCause(j.ctx, err)
		}
		if s.Memory.Closed() {
			return errs.ErrRuntimeClosed
		}
		if s.accept(j) {
			break
		}
		if err := s.awaitRoom(j.ctx, j.queue); err != nil {
			return err
		}
	}
	// A dispatcher looks at the intake after it has cleared this flag.
	if !s.hasDispatcher.Load() {
		s.mu.Lock()
		s.dispatch(nil)
		s.mu.Unlock()
	}
	return nil
}

// accept puts a task in the intake, unless its queue seems full.
func (s *Scheduler) accept(j *submission) bool {
	q := j.queue
	s.intake.Lock()
	defer s.intake.Unlock()
	if q.submitted-q.seenEnded >= MaxPending {
		return false
	}
	q.submitted++
	s.intake.list = append(s.intake.list, *j)
	if len(s.intake.list) == 1 {
		s.intake.news.Store(true)
	}
	return true
}

// awaitRoom brings a queue's count up to date and, if it is full, waits.
func (s *Scheduler) awaitRoom(ctx context.Context, q *Queue) error {
	s.mu.Lock()
	s.intake.Lock()
	q.seenEnded = q.ended
	submitted, full := q.submitted, q.submitted-q.ended >= MaxPending
	s.intake.Unlock()
	s.mu.Unlock()
	if !full {
		return nil
	}
	_, err := s.await(ctx, &waiter{queue: q, submitted: submitted})
	return err
}

// drain moves the intake into the graph. A dispatch must follow.
func (s *Scheduler) drain() {
	s.admitSome(len(s.drained) - s.taken)
	s.admitSome(math.MaxInt)
}

// admitSome is drain for up to so many tasks. A graph that is kept small stays in the cache.
func (s *Scheduler) admitSome(most int) {
	if s.taken == len(s.drained) {
		if most == 0 || !s.intake.news.Load() {
			return
		}
		s.intake.Lock()
		s.drained, s.intake.list, s.taken = s.intake.list, s.drained[:0], 0
		s.intake.news.Store(false)
		s.intake.Unlock()
		s.places = runtime.GOMAXPROCS(0)
	}
	batch := s.drained[s.taken:][:min(most, len(s.drained)-s.taken)]
	for i := range batch {
		s.admit(&batch[i])
	}
	clear(batch)
	s.taken += len(batch)
}

// admit orders a task after those that it conflicts with.
func (s *Scheduler) admit(j *submission) {
	q, n := j.queue, s.graph.Add()
	q.admitted++
	q.tally.pending++
	s.pending++
	n.Task.submission, n.Task.number = *j, q.admitted
	n.Use(&q.all, j.form.barrier)
	n.Task.uses(
		func(a *memory.Array, write bool) { n.Use(&s.arrays.At(a).order, write) },
		func(m chain.MemoryUse) { n.Use(s.graph.Memory(uintptr(m.At), m.Size), m.Write) },
	)
	s.expect(&n.Task)
	if n.Ready() {
		s.released = append(s.released, n)
	}
}

// uses lists a task's data. A wrapped array counts as its memory, which other arrays and
// pointers may share.
func (j *job) uses(array func(a *memory.Array, write bool), bytes func(chain.MemoryUse)) {
	for i, c := range j.calls() {
		for arg, a := range c.Arrays {
			write := j.writes(i, c, arg)
			if a.Home != nil && a.Len > 0 {
				bytes(chain.MemoryUse{At: a.Home.Data, Size: a.Home.Bytes(), Write: write})
			} else {
				array(a, write)
			}
		}
		for k := range c.Pointers {
			m := c.Pointee(k)
			m.Size = max(m.Size, 1)
			bytes(m)
		}
		for _, m := range c.Variables() {
			bytes(m)
		}
		for k := 0; c.Func != nil && k < len(c.Func.Memory); k++ {
			if m := c.Func.Memory[k]; m.Size > 0 {
				bytes(m)
			}
		}
	}
}

// writes reports whether the task's ith call, which is c, writes one of its arrays.
func (j *job) writes(i int, c *chain.Call, arg int) bool {
	switch {
	case c.Func != nil:
		return c.Func.Writes[arg]
	case c.Kernel != nil:
		return j.form.plan.Links[i].Facts.Writes[arg]
	}
	return true // a swap
}

// release routes the tasks that have become ready, and ends those that may not run.
func (s *Scheduler) release() {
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
		} else if err := s.resolveLate(j); err != nil {
			s.fail(n, err)
		} else if err := s.route(n); err != nil {
			s.fail(n, err)
		}
	}
	s.released = s.released[:0]
}

func (s *Scheduler) fail(n *node, err error) { s.end(n, n.Task.noteFailure(err, false)) }

// end takes a task out of the graph.
func (s *Scheduler) end(n *node, failure *depend.Failure) {
	q := n.Task.queue
	s.released = s.graph.Finish(n, failure, s.released)
	s.pending--
	q.tally.pending--
	q.ended++
	if len(q.waiters) > 0 {
		if q.ended == q.admitted {
			s.drain() // the task may have submitted more
		}
		s.answerWaiters(q, s.dispatcher == nil)
	}
	if s.pending == 0 && s.idle != nil {
		close(s.idle)
		s.idle = nil
	}
}
