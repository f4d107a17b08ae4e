package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Remote is a worker across a network, for a package that carries chunks to it.
// Programs use package [github.com/troika/troika/schedule/remote].
//
// It is sent its next chunk while it runs the current one, so it need not wait for
// the network between them.
type Remote interface {
	// Name is as for a [Worker].
	Name() string

	// Run is as for a [Worker], but two calls may overlap; the worker runs their chunks
	// one after the other. All chunks with one ticket have the same Input. An error
	// that wraps [ErrInvalid] says that the job cannot be sent, and ends it.
	Run(ctx context.Context, job *Ticket, c Chunk) (result any, t Timing, err error)
}

// Timing says where the time went on a chunk that succeeded.
type Timing struct {
	Work      time.Duration // for which the chunk kept the worker from others
	RoundTrip time.Duration // that a message and its answer usually spend in the network
}

// AddRemote is [Scheduler.Add] for remote workers.
func (s *Scheduler) AddRemote(workers ...Remote) error {
	joining := make([]*member, len(workers))
	for i, w := range workers {
		if w == nil {
			return fmt.Errorf("%w: worker %d is nil", ErrInvalid, i)
		}
		joining[i] = &member{remote: w, name: w.Name()}
	}
	return s.add(joining)
}

// Lose is [Scheduler.Remove] for a worker that went without notice. Only its state
// in [Scheduler.Workers] differs.
func (s *Scheduler) Lose(name string) bool { return s.remove(name, Lost) }

// ExpectWorkers says that more workers may join, until stop is called. Meanwhile a job
// that none of the present workers runs waits for one that does, instead of failing.
func (s *Scheduler) ExpectWorkers() (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expecting++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.expecting--
		for t := range s.tickets {
			if s.unrunnable(t.job.Kind) {
				t.fail(unsupported(t.job, errors.ErrUnsupported))
			}
		}
		s.breakDeadlocks()
	})
}
