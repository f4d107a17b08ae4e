// Package run is the one loop that runs chains, for a process alone, for a cluster and for
// tasks. It asks package policy for each round's choices, has package ranks settle them,
// and has package execute carry them out.
package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/internal/runtime/profile"
	"github.com/troika/troika/internal/runtime/ranks"
	"github.com/troika/troika/internal/runtime/variants"
)

// Shared is what all the loops of one runtime share. It is safe for concurrent use.
type Shared struct {
	*execute.Machine
	Plans    *chain.Cache
	Policy   *policy.Policy
	Ranks    ranks.Group
	Variants *variants.Registry
	Profiler profile.Profiler

	mu    sync.RWMutex
	loops map[string]*Loop
}

// Loop runs the chains of one name.
//
// It holds its runners weakly. A runner refers to the arrays of its last run, which saves
// the next one nearly all its work, but must not keep them alive.
type Loop struct {
	*Shared
	Record *policy.Loop
	Listed bool // the runtime finds it by its name

	hints    Hints
	handleMu sync.Mutex
	handles  map[runnerKey][]*handle
	sweepAt  int // the number of keys at which those of collected runners are removed
}

type runnerKey struct {
	plan *chain.Plan
	site int
}

// handle stands for a runner that may have been collected.
type handle struct {
	loop   *Loop
	site   int
	busy   atomic.Bool
	runner weak.Pointer[runner]
}

// Hints remembers the runners that one caller has used lately. The zero value has none.
type Hints [4]atomic.Pointer[handle]

// Placement holds a run to one site, in place of the policy's split.
type Placement struct {
	Site     int
	Cores    int              // the most, on the host
	Prefetch execute.Prefetch // if the site is an accelerator
	// Resolved is what the task's calls stand for, until one of its own functions has run.
	Resolved []*chain.Call

	// Remeasure says that the last such task took longer than its runner expects.
	Remeasure bool

	// The outcome.
	Timed   bool
	Seconds float64 // of the work alone, on one core or on the accelerator; 0 if that is unknown
	Copying float64 // seconds of moving rows
	Dropped error   // why the accelerator gave up
}

// Loop returns the loop with a name.
func (s *Shared) Loop(name string) *Loop {
	s.mu.RLock()
	l := s.loops[name]
	s.mu.RUnlock()
	if l != nil {
		return l
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loops == nil {
		s.loops = map[string]*Loop{}
	}
	if l = s.loops[name]; l == nil {
		l = &Loop{Shared: s, Record: s.Policy.NewLoop(name), handles: map[runnerKey][]*handle{}}
		if l.Listed = len(s.loops) < policy.MaxNames; l.Listed {
			s.loops[name] = l
		}
	}
	return l
}

// progress is how far a run has come.
type progress struct {
	ctx     context.Context
	n, done int
	// resume is the call at which a step goes on, after a function has changed the plan.
	resume    int
	placement *Placement
}

// Repeat runs some calls n times. placement is nil unless they are a task.
func (l *Loop) Repeat(ctx context.Context, n int, given []*chain.Call, hints *Hints, placement *Placement) error {
	p := progress{ctx: ctx, n: n, placement: placement}
	calls := given
	switch {
	case !chain.Varies(given):
		given = nil
	case placement != nil:
		calls = placement.Resolved
	default:
		given, calls = chain.Resolve(make([]*chain.Call, 0, 8), l.Memory, given)
	}
	if err := l.Ranks.Enter(); err != nil {
		return l.refusal(err)
	}
	defer l.Ranks.Leave()
	for {
		r, err := l.acquire(calls, &p, hints)
		if err != nil {
			err = l.Ranks.Refuse(l.Record.Name, n, slices.Clone(calls), err)
			if p.resume > 0 {
				return l.stopped(&p, err)
			}
			return l.refusal(err)
		}
		if calls, err = r.run(&p, given); calls == nil {
			return err
		}
	}
}

func (l *Loop) refusal(err error) error { return fmt.Errorf("hybrid: loop %q: %w", l.Record.Name, err) }

func (l *Loop) stopped(p *progress, err error) error {
	return &errs.StepError{Loop: l.Record.Name, Steps: p.done, Of: p.n, Err: errs.WithCause(p.ctx, err)}
}

// hintFor returns the place among Hints of a chain's runner.
func hintFor(calls []*chain.Call) int {
	if len(calls) == 0 || calls[0] == nil {
		return 0
	}
	mixed := (uint64(uintptr(unsafe.Pointer(calls[0].Kernel))) + uint64(len(calls))) * 0x9e3779b97f4a7c15
	return int(mixed >> 32 % uint64(len(Hints{})))
}

// acquire returns a runner that is bound to some calls, or why they are refused.
func (l *Loop) acquire(calls []*chain.Call, p *progress, hints *Hints) (*runner, error) {
	if p.n < 0 {
		return nil, errs.Invalid("the number of steps is %d", p.n)
	}
	site, at := policy.AnySite, hintFor(calls)
	if p.placement != nil {
		site = p.placement.Site
	}
	mine := hints[at].Load()
	if r, err := l.try(mine, calls, site); r != nil || err != nil {
		return r, err
	}
	if h := l.hints[at].Load(); h != mine {
		if r, err := l.try(h, calls, site); r != nil || err != nil {
			hints[at].Store(h)
			return r, err
		}
	}
	plan, err := l.Plans.Plan(calls)
	if err != nil {
		return nil, err
	}
	r := l.take(runnerKey{plan, site})
	hints[at].Store(r.handle)
	l.hints[at].Store(r.handle)
	r.profile.Start()
	if err := r.bind(calls); err != nil {
		r.release()
		return nil, err
	}
	return r, nil
}

// try binds a handle's runner, if it is free and has the calls' plan.
func (l *Loop) try(h *handle, calls []*chain.Call, site int) (*runner, error) {
	if h == nil || h.loop != l || h.site != site {
		return nil, nil
	}
	r := h.runner.Value()
	if r == nil || !h.busy.CompareAndSwap(false, true) {
		return nil, nil
	}
	r.profile.Start()
	err := r.bind(calls)
	if err == nil {
		return r, nil
	}
	r.release()
	if errors.Is(err, chain.ErrOtherPlan) {
		return nil, nil
	}
	return nil, err
}

// take returns a free runner, or a new one.
func (l *Loop) take(key runnerKey) *runner {
	l.handleMu.Lock()
	defer l.handleMu.Unlock()
	for _, h := range l.handles[key] {
		if h.busy.CompareAndSwap(false, true) {
			if r := h.runner.Value(); r != nil {
				return r
			}
		}
	}
	if len(l.handles) >= l.sweepAt {
		for key := range l.handles {
			l.sweep(key)
		}
		l.sweepAt = 2*len(l.handles) + 1
	}
	l.sweep(key)
	r := newRunner(l, key)
	l.handles[key] = append(l.handles[key], r.handle)
	return r
}

// sweep removes the handles of collected runners.
func (l *Loop) sweep(key runnerKey) {
	l.handles[key] = slices.DeleteFunc(l.handles[key], func(h *handle) bool { return h.runner.Value() == nil })
	if len(l.handles[key]) == 0 {
		delete(l.handles, key)
	}
}
