package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troika/troika/schedule"
	"github.com/troika/troika/schedule/remote"
)

const (
	places = 12 // for machines, each with its own speed
	// A machine works, and is then out of action, for random times of up to these.
	longestUp, longestDown = 30 * time.Second, 10 * time.Second
)

// storm is the trial of faults. Each place has one machine after another.
type storm struct {
	scheduler *schedule.Scheduler
	url       string
	cables    atomic.Int32

	mu      sync.Mutex
	changes []change
	figures figures
}

// change is a moment at which the tasks a second that live machines could do changed.
type change struct {
	at   time.Time
	rate float64
}

func faults(ctx context.Context) (figures, error) {
	if err := setUpNetwork(); err != nil {
		return nil, err
	}
	s := &storm{scheduler: schedule.New(schedule.Options{}), figures: figures{}}
	defer s.scheduler.Close(ctx)
	coordinator, err := remote.Listen(ctx, s.scheduler, remote.Options{Address: coordinatorHost + ":0"})
	if err != nil {
		return nil, err
	}
	defer coordinator.Close()
	s.url = coordinator.URL()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	all, ctx := errgroup.WithContext(ctx)
	start, tasks := time.Now(), 0.0
	for place := range places {
		tasks += slowest * mixed(place) * length.Seconds() * float64(longestUp) / float64(longestUp+longestDown)
		all.Go(func() error { return s.fill(ctx, place) })
	}
	var job outcome
	all.Go(func() (err error) {
		defer stop()
		job, err = runJob(ctx, s.scheduler, uint64(tasks))
		return err
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	s.figures["over"], s.figures["seconds"] = 100*(job.seconds/s.earliestEnd(tasks).Sub(start).Seconds()-1), job.seconds
	return s.figures, nil
}

// earliestEnd returns when the tasks would have ended if no machine had wasted a moment
// of its life, from the start of its process.
func (s *storm) earliestEnd(tasks float64) time.Time {
	at, rate := s.changes[0].at, 0.0
	for _, c := range s.changes {
		done := rate * c.at.Sub(at).Seconds()
		if done >= tasks {
			break
		}
		tasks, at, rate = tasks-done, c.at, rate+c.rate
	}
	return at.Add(time.Duration(tasks / rate * 1e9))
}

// record notes an event, unless it has no name, and the change that it makes to what can be done.
func (s *storm) record(event string, rate float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changes = append(s.changes, change{time.Now(), rate}); event != "" {
		s.figures[event]++
	}
}

// fill starts a machine at a place whenever the one before has ended.
func (s *storm) fill(ctx context.Context, place int) error {
	rng := rand.New(rand.NewPCG(1, uint64(place)))
	for ctx.Err() == nil {
		v := victim{storm: s, name: fmt.Sprint("place", place), rate: slowest * mixed(place), rng: rng}
		if err := v.live(ctx); err != nil {
			return err
		}
	}
	return nil
}

// victim is one process.
type victim struct {
	*storm
	name string
	rate float64
	rng  *rand.Rand
}

// live starts the process, and harms it until it ends.
func (v victim) live(ctx context.Context) error {
	p, err := startMachines(syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}, v.name, 1, v.rate)
	if err != nil {
		return err
	}
	defer p.kill()
	v.record("joins", v.rate)
	// Its first chunk has been run once it has a speed.
	joined := v.watch(ctx, "first chunk", func(w schedule.WorkerStatus) bool { return !gone(w) && w.Speed > 0 })
	c := cable(v.cables.Add(1))
	if err := c.plugInto(p.Process.Pid); err != nil {
		return err
	}
	p.join(v.url)
	joined(longestUp)

	signal := func(sig syscall.Signal) func() error { return func() error { return p.Process.Signal(sig) } }
	harms := []struct {
		event, figure string
		do, undo      func() error // with no undo, the process ends
	}{
		{"kills", "removal", signal(syscall.SIGKILL), nil},
		{"interrupts", "hand-back", signal(syscall.SIGINT), nil},
		{"freezes", "removal", signal(syscall.SIGSTOP), signal(syscall.SIGCONT)},
		{"partitions", "removal", c.cut, c.mend},
	}
	for pause(ctx, v.upTo(longestUp)) {
		harm, down := harms[v.rng.IntN(len(harms))], v.upTo(longestDown)
		if err := harm.do(); err != nil {
			return err
		}
		v.record(harm.event, -v.rate)
		over := time.Now().Add(down)
		removed := v.watch(ctx, harm.figure, gone)
		if harm.undo == nil {
			removed(longestUp)
			pause(ctx, time.Until(over))
			return nil
		}
		removed(down)
		pause(ctx, time.Until(over))
		if err := harm.undo(); err != nil {
			return err
		}
		v.record("", v.rate)
		v.watch(ctx, "return", func(w schedule.WorkerStatus) bool { return w.State == schedule.Busy })(longestUp)
	}
	return nil
}

// upTo returns a random time, which is shorter in a short trial.
func (v victim) upTo(most time.Duration) time.Duration {
	return time.Duration(v.rng.Float64() * min(1, length.Seconds()/longestUp.Seconds()) * float64(most))
}

func gone(w schedule.WorkerStatus) bool { return w.State == schedule.Lost || w.State == schedule.Left }

// watch starts a clock. The function that it returns waits, within a limit, until the victim's
// worker is in some state, and keeps the longest such wait and their total as figures.
func (v victim) watch(ctx context.Context, figure string, reached func(schedule.WorkerStatus) bool) func(limit time.Duration) {
	start := time.Now()
	return func(limit time.Duration) {
		ours := func(w schedule.WorkerStatus) bool { return w.Name == v.name+"-0/w" && reached(w) }
		for !slices.ContainsFunc(v.scheduler.Workers(), ours) && time.Since(start) < limit {
			if !pause(ctx, 5*time.Millisecond) {
				return
			}
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		v.figures[figure] = max(v.figures[figure], time.Since(start).Seconds())
		v.figures[figure+" total"] += time.Since(start).Seconds()
	}
}

// pause sleeps, and reports whether ctx has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
