package schedule

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/troika/troika/internal/runtime/sched/deadline"
)

// recentWorkers is how many workers that have gone [Scheduler.Workers] remembers.
const recentWorkers = 64

// WorkerState is what a worker is doing.
type WorkerState string

// The states of a worker.
const (
	Idle    WorkerState = "idle"
	Busy    WorkerState = "busy"
	Overdue WorkerState = "overdue" // its chunk is so late that others are offered the tasks
	Left    WorkerState = "left"
	Lost    WorkerState = "lost" // it went without notice
)

// WorkerStatus is a worker's state at one moment.
type WorkerStatus struct {
	Name  string      `json:"name"`
	State WorkerState `json:"state"`
	Job   string      `json:"job,omitempty"`  // that it is running
	Kind  string      `json:"kind,omitempty"` // of the last chunk that it finished
	Speed float64     `json:"speed"`          // in tasks of that kind a second; 0 before its first chunk
	Done  uint64      `json:"done"`           // tasks whose results have counted since it joined
}

// member is a worker in a scheduler. It has either a local worker or a remote one.
type member struct {
	local  Worker
	remote Remote
	name   string
	slot   *deadline.Worker // nil once it has left
	turn   chan struct{}    // holds a token during a local Run; shared if the worker left and came back

	kind  string
	speed float64
	done  uint64
}

func (m *member) run(ctx context.Context, t *Ticket, tasks Range) (any, Timing, error) {
	c := Chunk{tasks, t.job.Kind, t.job.Input}
	if m.remote != nil {
		return m.remote.Run(ctx, t, c)
	}
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	start := time.Now()
	result, err := m.local.Run(ctx, c)
	return result, Timing{Work: time.Since(start)}, err
}

// status needs the scheduler's mu held.
func (m *member) status() WorkerStatus {
	st := WorkerStatus{Name: m.name, State: Idle, Kind: m.kind, Speed: m.speed, Done: m.done}
	if job, overdue := m.slot.Running(); job != nil {
		if st.State, st.Job = Busy, job.Owner.(*Ticket).job.Name; overdue {
			st.State = Overdue
		}
	}
	return st
}

// Workers returns the workers and the last 64 to go, by name.
func (s *Scheduler) Workers() []WorkerStatus {
	s.mu.Lock()
	workers := append(make([]WorkerStatus, 0, len(s.gone)+len(s.members)), s.gone...)
	for _, m := range s.members {
		workers = append(workers, m.status())
	}
	s.mu.Unlock()
	slices.SortFunc(workers, func(a, b WorkerStatus) int { return cmp.Compare(a.Name, b.Name) })
	return workers
}

// Add puts workers to work. If it refuses one, it adds none.
func (s *Scheduler) Add(workers ...Worker) error {
	joining := make([]*member, len(workers))
	for i, w := range workers {
		if w == nil {
			return fmt.Errorf("%w: worker %d is nil", ErrInvalid, i)
		}
		joining[i] = &member{local: w, name: w.Name(), turn: make(chan struct{}, 1)}
	}
	return s.add(joining)
}

func (s *Scheduler) add(joining []*member) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed() {
		return ErrClosed
	}
	names := map[string]bool{}
	for _, m := range joining {
		if m.name == "" || names[m.name] || s.members[m.name] != nil {
			return fmt.Errorf("%w: worker name %q is empty or taken; give each worker its own", ErrInvalid, m.name)
		}
		names[m.name] = true
	}
	s.gone = slices.DeleteFunc(s.gone, func(w WorkerStatus) bool { return names[w.Name] })
	for _, m := range joining {
		if m.remote != nil {
			m.slot = s.planner.JoinRemote(m)
		} else {
			s.shareTurn(m)
			m.slot = s.planner.Join(m)
		}
		s.members[m.name] = m
		for kind := range s.kinds {
			s.loadSpeed(m, kind)
		}
	}
	s.dispatch()
	return nil
}

// shareTurn has a worker that comes back wait for a Run from before it left. s.mu is held.
func (s *Scheduler) shareTurn(m *member) {
	for l := range s.inFlight {
		if old := l.Worker.Owner.(*member); reflect.ValueOf(m.local).Comparable() && old.local == m.local {
			m.turn = old.turn
		}
	}
}

// Remove takes the named worker out, and reports whether it was there. Its
// chunk is cancelled and goes to the others; Remove does not wait for its Run
// to return, but if the same worker is added again, its next Run does.
func (s *Scheduler) Remove(name string) bool { return s.remove(name, Left) }

func (s *Scheduler) remove(name string, state WorkerState) bool {
	s.mu.Lock()
	m := s.members[name]
	if m == nil {
		s.mu.Unlock()
		return false
	}
	speeds := s.allSpeeds(m)
	for l, cancel := range s.inFlight {
		if l.Worker == m.slot {
			cancel()
		}
	}
	last := m.status()
	last.State, last.Job = state, ""
	s.gone = append(s.gone[max(0, len(s.gone)+1-recentWorkers):], last)
	s.planner.Leave(m.slot)
	m.slot = nil
	delete(s.members, name)
	s.dispatch()
	s.mu.Unlock()

	s.storeSpeeds(speeds)
	return true
}
