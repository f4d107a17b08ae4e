package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troika/troika/internal/runtime/sched/wire"
	"github.com/troika/troika/schedule"
)

// crew is a machine's workers. They outlast its links.
type crew []localWorker

type localWorker struct {
	schedule.Worker
	turn chan struct{} // holds a token during Run
}

func newCrew(workers []schedule.Worker) (c crew) {
	for _, w := range workers {
		c = append(c, localWorker{w, make(chan struct{}, 1)})
	}
	return c
}

// wait takes every worker's turn for good, and names those whose Run does not return in time.
func (c crew) wait(limit time.Duration) (running []string) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, w := range c {
		select {
		case w.turn <- struct{}{}:
		case <-ctx.Done():
			if len(w.turn) > 0 {
				running = append(running, w.Name())
			}
		}
	}
	return running
}

// shift is a machine's end of a link.
type shift struct {
	*link
	crew     crew
	log      *slog.Logger
	accepted atomic.Bool

	jobs   map[uint64]func() (job, error) // only obey uses it
	chunks sync.Map                       // from a chunk's number to its context.CancelFunc
}

func newShift(l *link, c crew, log *slog.Logger) *shift {
	return &shift{link: l, crew: c, log: log, jobs: map[uint64]func() (job, error){}}
}

// run makes the offer and obeys the coordinator until the link ends, which cancels the chunks.
func (s *shift) run(o offer) (accepted bool) {
	s.start(s.obey)
	s.send(s.ctx, header{Op: opOffer}, o.encode())
	<-s.ctx.Done()
	return s.accepted.Load()
}

func (s *shift) obey(m message) {
	switch m.Op {
	case opAccept:
		s.accepted.Store(true)
		s.log.Info("joined the coordinator", "name", string(m.body), "workers", len(s.crew))
	case opJob:
		s.jobs[m.Job] = sync.OnceValues(func() (j job, err error) {
			err = wire.Unmarshal(m.body, &j)
			return j, err
		})
	case opForget:
		delete(s.jobs, m.Job)
	case opRun:
		if int(m.Worker) >= len(s.crew) || m.Lo >= m.Hi {
			s.end(errors.New("a message is malformed: it names no worker or no tasks"))
			return
		}
		ctx, cancel := context.WithCancel(s.ctx)
		s.chunks.Store(m.Chunk, cancel)
		decoded, arrived := s.jobs[m.Job], time.Now()
		go func() {
			defer cancel()
			defer s.chunks.Delete(m.Chunk)
			body, work := s.compute(ctx, m.header, decoded)
			// A result that is sent at all is sent whole, since the coordinator waits for one.
			s.send(s.ctx, header{Op: opResult, Chunk: m.Chunk, Work: work, Held: time.Since(arrived)}, body)
		}()
	case opStop:
		if cancel, ok := s.chunks.Load(m.Chunk); ok {
			cancel.(context.CancelFunc)()
		}
	default:
		s.end(fmt.Errorf("a message is malformed: no coordinator sends type %d", m.Op))
	}
}

// compute runs a chunk in its worker's turn, and returns the encoded outcome and the time that it took.
func (s *shift) compute(ctx context.Context, order header, decoded func() (job, error)) ([]byte, time.Duration) {
	if decoded == nil {
		return encodeFailure(errors.New("the job has ended")), 0
	}
	j, err := decoded()
	if err != nil {
		return encodeFailure(err), 0
	}
	w := s.crew[order.Worker]
	if !s.acquire(ctx, w.turn) {
		return encodeFailure(context.Canceled), 0
	}
	defer func() { <-w.turn }()
	start := time.Now()
	outcome := wire.Attempt(func() (any, error) {
		if ctx.Err() != nil { // it was stopped as its turn came
			return nil, ctx.Err()
		}
		return w.Run(ctx, schedule.Chunk{Range: schedule.Range{Lo: order.Lo, Hi: order.Hi}, Kind: j.Kind, Input: j.Input})
	})
	if ctx.Err() != nil {
		return encodeFailure(ctx.Err()), 0
	}
	body, err := wire.Marshal(outcome, MaxSize)
	if err != nil {
		outcome, body = wire.Failure(err), encodeFailure(err)
	}
	if outcome.Failed {
		s.log.Warn("chunk failed", "worker", w.Name(), "kind", j.Kind, "lo", order.Lo, "hi", order.Hi, "err", outcome.Error)
	}
	return body, time.Since(start)
}

func encodeFailure(err error) []byte {
	body, _ := wire.Marshal(wire.Failure(err), MaxSize) // it is only text
	return body
}
