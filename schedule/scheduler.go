package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/troika/troika/internal/runtime/sched/deadline"
)

// recentJobs is how many finished jobs [Scheduler.Jobs] remembers.
const recentJobs = 32

// Options adjusts a scheduler. A field that is zero or less takes its default.
type Options struct {
	// Chunk is about how long a worker runs before it can turn to a more urgent
	// job. The default is 50 ms.
	Chunk time.Duration
	// Attempts is how often a single task must fail, and at least once on every
	// worker, before its job does. The default is 6.
	Attempts int
	// Logger hears of failed chunks. The default is silent.
	Logger *slog.Logger
}

// Scheduler runs jobs on workers. It is safe for concurrent use, and has no
// goroutines but those that are running a chunk.
type Scheduler struct {
	log   *slog.Logger
	epoch time.Time // the planner's time 0

	mu       sync.Mutex
	planner  *deadline.Planner
	members  map[string]*member
	gone     []WorkerStatus
	kinds    map[string]time.Time // every kind seen, and when its speeds were last stored
	tickets  map[*Ticket]struct{} // unfinished
	serial   uint64
	recent   []Status
	timer    *time.Timer
	alarm    float64
	inFlight map[*deadline.Lease]context.CancelFunc
	busy     int           // goroutines
	stopped  chan struct{} // made by Close, and closed when busy is 0

	goroutines map[int64]*attempt // by ID
	waiters    []*waiter
	expecting  int // calls of ExpectWorkers that are in force
}

// New returns a scheduler with no workers.
func New(opt Options) *Scheduler {
	chunk := cmp.Or(max(opt.Chunk, 0), 50*time.Millisecond)
	return &Scheduler{
		log:      cmp.Or(opt.Logger, slog.New(slog.DiscardHandler)),
		epoch:    time.Now(),
		planner:  deadline.New(deadline.Config{Quantum: chunk.Seconds(), Attempts: cmp.Or(max(opt.Attempts, 0), 6)}),
		members:  map[string]*member{},
		kinds:    map[string]time.Time{},
		tickets:  map[*Ticket]struct{}{},
		alarm:    math.Inf(1),
		inFlight: map[*deadline.Lease]context.CancelFunc{},

		goroutines: map[int64]*attempt{},
	}
}

// Submit starts a job and returns at once, with its predicted finish. The job is
// cancelled if ctx ends first. With no workers it waits until one is added.
func (s *Scheduler) Submit(ctx context.Context, job Job) (*Ticket, error) {
	tickets, err := s.SubmitAll(ctx, job)
	if err != nil {
		return nil, err
	}
	return tickets[0], nil
}

// SubmitAll is [Scheduler.Submit] for jobs that arrive together. They are planned
// once, so each prediction allows for all the others. If it refuses one job, it
// starts none.
func (s *Scheduler) SubmitAll(ctx context.Context, jobs ...Job) ([]*Ticket, error) {
	tickets := make([]*Ticket, len(jobs))
	for i, job := range jobs {
		job.Name = cmp.Or(job.Name, job.Kind)
		if err := job.validate(); err != nil {
			return nil, err
		}
		job.Priority = max(job.Priority, 1)
		tickets[i] = &Ticket{scheduler: s, job: job, ctx: ctx, turn: make(chan struct{}, 1), done: make(chan struct{})}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed() {
		return nil, ErrClosed
	}
	s.forgetIdleKinds()
	for _, t := range tickets {
		s.loadKind(t.job.Kind)
		if t.job.Tasks > 0 && s.unrunnable(t.job.Kind) {
			return nil, unsupported(t.job, errors.ErrUnsupported)
		}
	}
	for _, t := range tickets {
		s.start(t)
	}
	for _, t := range tickets {
		t.Prediction = t.predict()
	}
	s.dispatch()
	return tickets, nil
}

func (s *Scheduler) start(t *Ticket) {
	s.serial++
	t.serial, s.tickets[t] = s.serial, struct{}{}
	t.unwatch = context.AfterFunc(t.ctx, func() { t.abort(context.Cause(t.ctx)) })
	if t.job.Tasks == 0 {
		t.finish()
		return
	}
	t.planned = &deadline.Job{Kind: t.job.Kind, Tasks: t.job.Tasks, Priority: float64(t.job.Priority), Deadline: math.Inf(1), Owner: t}
	if !t.job.Deadline.IsZero() {
		t.planned.Deadline = t.job.Deadline.Sub(s.epoch).Seconds()
	}
	s.planner.Submit(s.now(), t.planned)
}

// unrunnable reports whether every worker has refused a kind, and no more are expected.
func (s *Scheduler) unrunnable(kind string) bool { return s.expecting == 0 && s.planner.Refused(kind) }

func unsupported(job Job, cause error) error {
	return fmt.Errorf("schedule: no worker runs job %q of kind %q; add one that does: %w", job.Name, job.Kind, cause)
}

// Jobs returns the unfinished jobs and the last 32 to finish, oldest first.
func (s *Scheduler) Jobs() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	jobs := slices.Clone(s.recent)
	for t := range s.tickets {
		jobs = append(jobs, t.status())
	}
	slices.SortFunc(jobs, func(a, b Status) int { return cmp.Compare(a.serial, b.serial) })
	return jobs
}

// Close ends the unfinished jobs with [ErrClosed], stores the learned speeds,
// and waits for every Run and Commit to return. It gives up waiting, with an
// error, if ctx ends first. It may be called again. Called from a Run or a Commit,
// it does not wait.
func (s *Scheduler) Close(ctx context.Context) error {
	var speeds []storedSpeed
	s.mu.Lock()
	if !s.closed() {
		s.stopped = make(chan struct{})
		for t := range s.tickets {
			t.fail(ErrClosed)
		}
		for _, m := range s.members {
			speeds = append(speeds, s.allSpeeds(m)...)
		}
		s.setAlarm(math.Inf(1))
		if s.busy == 0 {
			close(s.stopped)
		}
	}
	inside := s.caller(ctx) != nil
	s.mu.Unlock()
	s.storeSpeeds(speeds)

	if inside || wait(ctx, s.stopped) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for l := range s.inFlight {
		names = append(names, l.Worker.Owner.(*member).name)
	}
	slices.Sort(names)
	return fmt.Errorf("schedule: closed with a Commit or workers %q still running: %w", names, context.Cause(ctx))
}

// wait reports whether done is closed, or closes before ctx ends.
func wait(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (s *Scheduler) closed() bool { return s.stopped != nil }

func (s *Scheduler) now() float64 { return time.Since(s.epoch).Seconds() }

// clock converts from the planner's time, rounding up and stopping short of the
// largest duration.
func (s *Scheduler) clock(seconds float64) time.Time {
	return s.epoch.Add(time.Duration(min(math.Ceil(seconds*1e9), 1<<62)))
}
