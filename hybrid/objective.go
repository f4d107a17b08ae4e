package hybrid

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// An Objective is something other than time for a runtime to spend least of.
// Package energy makes one of its meters.
type Objective struct {
	Name string
	// Read returns a running total for the whole machine. It may be called from
	// any goroutine, about twice in each Window. While it fails, or stands
	// still, loops and tuners run at full speed.
	Read func() (total float64, ok bool)
	// Window is the least time over which two totals give a sound difference.
	Window time.Duration
	// Slowdown is the percentage by which a loop or a tuner may be slower than
	// its fastest configuration.
	Slowdown float64
	// Covers reports whether the total includes a device. Work on one that it
	// leaves out would seem free, so none is moved there. Nil means all do.
	Covers func(device.Info) bool
}

type objective struct {
	tune.Goal
	covers func(device.Info) bool
}

// SetObjective has each loop and [Tuner] find its fastest configuration as
// usual, and then the one within the slowdown that spends least. Loops vary
// their devices, split, threads and variants. Nil makes time the objective again.
func (rt *Runtime) SetObjective(o *Objective) error {
	switch {
	case o == nil:
		rt.objective.Store(nil)
	case o.Read == nil || o.Window <= 0:
		return fmt.Errorf("hybrid: %w", invalid("objective %q needs Read and a positive Window", o.Name))
	case !(o.Slowdown >= 0) || math.IsInf(o.Slowdown, 0):
		return fmt.Errorf("hybrid: %w", invalid("the slowdown is %v; give a percentage of 0 or more", o.Slowdown))
	default:
		rt.objective.Store(&objective{
			tune.Goal{Name: o.Name, Read: o.Read, Window: o.Window.Seconds(), Slowdown: o.Slowdown / 100}, o.Covers,
		})
	}
	return nil
}

// thrift is the pursuit of an objective by one loop or tuner.
type thrift struct {
	economy *tune.GoalSearch // nil while the search is for speed
	age     float64       // seconds of that search
}

// follow ends an economy that has expired or serves another objective, and
// reports whether one remains.
func (t *thrift) follow(o *objective) bool {
	if t.economy != nil && (o == nil || t.economy.Goal() != &o.Goal || t.economy.Expired()) {
		t.release()
	}
	return t.economy != nil
}

func (t *thrift) release() {
	t.economy.Release()
	*t = thrift{}
}

// tunerThrift is a Tuner's thrift.
type tunerThrift struct {
	active atomic.Bool
	mu     sync.Mutex
	thrift
	changes int // of the configuration, so that an iteration that spans one is not measured
}

// runThrifty is RunN under an objective, or just after one.
func (t *Tuner) runThrifty(o *objective, work int, f func() error) (err error) {
	s := &t.thrift
	s.mu.Lock()
	baseline := o != nil // the search for speed is part of finding it
	if s.choose(o) {
		baseline = s.economy.AtBaseline()
		s.economy.Begin(time.Since(t.epoch).Seconds())
	}
	economy, changes := s.economy, s.changes
	s.mu.Unlock()

	if baseline { // loops inside f must not pass their own slowdown off as its fastest
		t.rt.baselines.Add(1)
		defer t.rt.baselines.Add(-1)
	}
	var began, ended time.Duration
	err = t.iterate(work, func() error {
		began = time.Since(t.epoch)
		defer func() { ended = time.Since(t.epoch) }()
		return f()
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	switch seconds := (ended - began).Seconds(); {
	case s.economy != economy || s.changes != changes:
	case economy == nil:
		if s.age += seconds; o != nil && o.Due(s.age, t.engine.Holding()) {
			// If nothing is legal, Run has just said so.
			s.economy, _ = tune.NewGoalSearch(&o.Goal, optimize.Space{}, []*tune.Tuner{t.engine}, func(param.Any) bool { return true })
		}
	case err == nil:
		economy.End(ended.Seconds(), seconds, float64(work))
	case errors.Is(err, ErrBadConfig):
		economy.Fail()
	default:
		economy.Skip()
	}
	s.choose(t.rt.objective.Load())
	return err
}

// choose shows the next iteration's values, and reports whether an economy chose them.
func (s *tunerThrift) choose(o *objective) bool {
	active := s.follow(o)
	if s.active.Store(active); active {
		if _, changed := s.economy.Choose(false); changed {
			s.changes++
		}
	}
	return active
}
