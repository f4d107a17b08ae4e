package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/troika/troika/internal/runtime/sched/wire"
	"github.com/troika/troika/schedule"
)

// session is the coordinator's end of a link.
type session struct {
	*link
	coordinator *Coordinator
	offers      chan []byte
	offer       offer
	name        string
	removed     chan struct{} // closed once its workers are out of the scheduler

	mu        sync.Mutex
	jobs      map[uint64]chan struct{} // closed once that job has been sent
	results   map[uint64]chan message  // by chunk
	lastChunk uint64
	roundTrip time.Duration
}

func newSession(c *Coordinator, l *link) *session {
	return &session{
		link: l, coordinator: c, offers: make(chan []byte, 1), removed: make(chan struct{}),
		jobs: map[uint64]chan struct{}{}, results: map[uint64]chan message{},
	}
}

// run sees the session through, from the answer to the hello until its link ends.
func (s *session) run(answerHello func() error) {
	c := s.coordinator
	s.start(s.route)
	defer s.close()
	defer close(s.removed)
	defer context.AfterFunc(c.ctx, func() { s.end(&ending{opLeave, "the coordinator has closed"}) })()
	if err := answerHello(); err != nil {
		s.end(err)
	}
	select {
	case <-s.ctx.Done():
		return
	case text := <-s.offers:
		if err := s.consider(text); err != nil {
			c.log.Warn("machine refused", "name", s.offer.Name, "reason", err)
			s.end(&ending{opRefuse, err.Error()})
			return
		}
	}
	c.register(s)
	defer c.unregister(s)
	s.employ()
}

// consider reads the machine's offer, and returns the reason to refuse it.
func (s *session) consider(text []byte) error {
	if err := json.Unmarshal(text, &s.offer); err != nil {
		return fmt.Errorf("its offer is malformed: %w", err)
	}
	sure, err := s.coordinator.build.admit(s.offer.Build)
	if err != nil {
		return err
	} else if !sure {
		s.coordinator.log.Warn("a machine's version cannot be checked; build from a commit with no edits, or state a Version", "name", s.offer.Name)
	}
	return s.offer.validate()
}

// employ has the machine's workers in the scheduler for as long as the link lasts.
func (s *session) employ() {
	c := s.coordinator
	workers := make([]schedule.Remote, len(s.offer.Workers))
	for i, name := range s.offer.Workers {
		workers[i] = &worker{s, uint16(i), s.name + "/" + name}
	}
	s.send(s.ctx, header{Op: opAccept}, []byte(s.name))
	switch err := c.scheduler.AddRemote(workers...); {
	case errors.Is(err, schedule.ErrClosed):
		<-s.ctx.Done() // or it would come back again and again
		return
	case err != nil:
		c.log.Warn("machine refused", "name", s.name, "reason", err)
		s.end(&ending{opRefuse, err.Error()})
		return
	}
	c.log.Info("machine joined", "name", s.name, "workers", len(workers))

	<-s.ctx.Done()
	e := s.ending()
	for _, w := range workers {
		if e.op == opLeave {
			c.scheduler.Remove(w.Name())
		} else {
			c.scheduler.Lose(w.Name())
		}
	}
	if e.op != opLeave {
		c.log.Warn("machine lost", "name", s.name, "reason", e.reason)
	} else if c.ctx.Err() == nil {
		c.log.Info("machine left", "name", s.name)
	}
}

// route hands a message to whatever waits for it.
func (s *session) route(m message) {
	switch m.Op {
	case opOffer:
		select {
		case s.offers <- m.body:
		default:
		}
	case opResult:
		if waiting := s.stopAwaiting(m.Chunk); waiting != nil { // a late result has nobody
			waiting <- m
		}
	default:
		s.end(fmt.Errorf("a message is malformed: no machine sends type %d", m.Op))
	}
}

func (s *session) await() (chunk uint64, result chan message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastChunk++
	s.results[s.lastChunk] = make(chan message, 1)
	return s.lastChunk, s.results[s.lastChunk]
}

func (s *session) stopAwaiting(chunk uint64) chan message {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.results, chunk)
	return s.results[chunk]
}

// share sends a job to the machine, once, and returns a channel that is closed after that.
// It outlasts the chunk that asked, or an input that is slow to send would never arrive.
func (s *session) share(j *outgoingJob, encoded []byte) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sent := s.jobs[j.id]; sent != nil {
		return sent
	}
	sent := make(chan struct{})
	s.jobs[j.id] = sent
	go func() {
		s.send(j.ended, header{Op: opJob, Job: j.id}, encoded)
		close(sent)
		select {
		case <-j.ended.Done():
			s.post(header{Op: opForget, Job: j.id}, nil)
		case <-s.ctx.Done():
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.jobs, j.id)
	}()
	return sent
}

// timeTrip takes in one round trip, and returns the usual one. A stall counts for little.
func (s *session) timeTrip(trip time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roundTrip += (min(max(trip, 0), 2*s.roundTrip+20*time.Millisecond) - s.roundTrip) / 4
	return s.roundTrip
}

// worker is one of a machine's workers, as the scheduler sees it.
type worker struct {
	session *session
	index   uint16
	name    string
}

func (w *worker) Name() string { return w.name }

func (w *worker) Run(ctx context.Context, t *schedule.Ticket, c schedule.Chunk) (any, schedule.Timing, error) {
	s := w.session
	if kinds := s.offer.Kinds; len(kinds) > 0 && !slices.Contains(kinds, c.Kind) {
		return nil, schedule.Timing{}, fmt.Errorf("%s does not run jobs of kind %q: %w", w.name, c.Kind, errors.ErrUnsupported)
	}
	j := s.coordinator.outgoing(t, c)
	encoded, err := j.encoded()
	if err != nil {
		return nil, schedule.Timing{}, fmt.Errorf("%w: its Input cannot be sent: %w", schedule.ErrInvalid, err)
	}
	select {
	case <-s.share(j, encoded):
	case <-ctx.Done(): // as it is when the link ends, and the worker is removed
		return nil, schedule.Timing{}, ctx.Err()
	}

	start := time.Now()
	m, err := w.exchange(ctx, t, header{Op: opRun, Worker: w.index, Job: j.id, Lo: c.Lo, Hi: c.Hi})
	if err != nil {
		return nil, schedule.Timing{}, err
	}
	// A large result may keep the network for longer than it kept the worker.
	timing := schedule.Timing{Work: max(m.Work, m.transit), RoundTrip: s.timeTrip(time.Since(start) - m.Held - m.transit)}
	var outcome wire.Outcome
	if err := wire.Unmarshal(m.body, &outcome); err != nil {
		return nil, timing, err
	}
	result, err := outcome.Values()
	return result, timing, err
}

// exchange orders a chunk, and returns the message that holds its result.
func (w *worker) exchange(ctx context.Context, t *schedule.Ticket, order header) (message, error) {
	s := w.session
	var result chan message
	order.Chunk, result = s.await()
	s.post(order, nil)
	select {
	case m := <-result:
		return m, nil
	case <-ctx.Done():
	}
	// The worker is busy until it has stopped, so a frozen one gets no more of this job.
	s.post(header{Op: opStop, Chunk: order.Chunk}, nil)
	select {
	case m := <-result:
		return m, nil
	case <-t.Done():
	case <-s.removed:
	}
	s.stopAwaiting(order.Chunk)
	return message{}, ctx.Err()
}
