// Package origin keeps a call of a generated kernel true to the Go code behind it. The call
// is refused if that code has changed since it was generated, and otherwise stands for one
// with the present values of the package variables that the kernel reads.
package origin

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/variables"
	"github.com/troika/troika/internal/runtime/verify"
)

// state is what the process knows of the Go code behind a kernel.
type state struct {
	once    sync.Once
	watcher *variables.Watcher
	sure    bool // the source has settled whether it is stale

	mu  sync.Mutex
	err error

	verified atomic.Bool // the fields above are final
	plain    atomic.Bool // and calls can run as they are
}

// Follow has a new call stand for the one that fits the Go code as it is when it runs.
func Follow(c *chain.Call) {
	from := c.Kernel.Origin
	s, _ := from.State.Load().(*state)
	if s == nil {
		from.State.CompareAndSwap(nil, new(state))
		s = from.State.Load().(*state)
	}
	if !s.plain.Load() {
		c.Source = &follower{call: c, state: s}
	}
}

type follower struct {
	call   *chain.Call
	state  *state
	latest atomic.Pointer[fitted]
}

// fitted is a call with the values of its kernel's package variables.
type fitted struct {
	chain.Call
	memory *memory.Manager
	choice *variables.Choice
}

// fixed is the source of a call that has its variables' values already.
type fixed struct {
	chain.Source
	variables []chain.MemoryUse
}

func (*fixed) Settled() bool                  { return true }
func (f *fixed) Variables() []chain.MemoryUse { return f.variables }

func (f *follower) Settled() bool { return f.state.plain.Load() }

func (f *follower) Origin() *abi.Origin { return f.call.Kernel.Origin }

func (f *follower) Variables() (uses []chain.MemoryUse) {
	if f.Settled() {
		return nil
	}
	f.state.readSource(f.call.Kernel)
	for at, size := range f.state.watcher.Memory {
		uses = append(uses, chain.MemoryUse{At: at, Size: size})
	}
	return uses
}

func (f *follower) Current(m *memory.Manager) *chain.Call {
	s := f.state
	if !s.verified.Load() {
		s.verify(f.call)
	}
	if s.plain.Load() {
		return f.call
	}
	if s.verified.Load() && s.err != nil {
		return f.refused(s.err)
	}
	choice, fit := s.watcher.Current(), f.latest.Load()
	if fit == nil || fit.choice != choice || fit.memory != m {
		fit = &fitted{Call: *f.call, memory: m, choice: choice}
		if err := fit.fill(); err != nil {
			return f.refused(err)
		}
		f.latest.Store(fit)
	}
	return &fit.Call
}

func (f *follower) refused(why error) *chain.Call {
	return chain.Refused(fmt.Errorf("kernel %s: %w", f.call.Kernel.Name, why))
}

// fill passes the variables. On a cluster each rank makes its own arrays for them, as the
// others do: the checksum among the call's scalars shows that they agree.
func (c *fitted) fill() error {
	if c.choice.Err != nil {
		return fmt.Errorf("%w: %w", errs.ErrInvalid, c.choice.Err)
	}
	c.Source = &fixed{c.Source, c.Source.Variables()}
	if len(c.Origin().Variables) == 0 {
		return nil
	}
	c.Kernel, c.Scalars, c.Arrays = c.choice.Kernel, c.choice.Scalars(c.Scalars), slices.Clip(c.Arrays)
	for _, v := range c.choice.Arrays {
		a, err := c.memory.Snapshot(v.Address, v.Elem, v.Data)
		if err != nil {
			return err
		}
		c.Arrays = append(c.Arrays, a)
	}
	return c.FitScratch()
}

// readSource learns what can be known with no look at the variables.
func (s *state) readSource(k *abi.Kernel) {
	s.once.Do(func() {
		s.sure, s.err = verify.Source(k.Origin)
		s.watcher = variables.Watch(k, func(v *abi.Variable) bool { return v.Steady != nil && verify.Stands(k.Origin, *v.Steady) })
	})
}

// verify finds out whether the kernel is stale. If that takes a sample and c cannot give
// one, a later call will.
func (s *state) verify(c *chain.Call) {
	s.readSource(c.Kernel)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verified.Load() {
		return
	}
	if !s.sure {
		if c.Box.Points() == 0 {
			return
		}
		last := s.watcher.Last()
		if last.Err != nil {
			return
		}
		err := sample(c, last).Compare()
		if err != nil && !s.watcher.Holds(last) {
			return // the Go function has seen other values
		}
		s.err = err
	}
	s.verified.Store(true)
	s.plain.Store(s.err == nil && len(c.Kernel.Origin.Variables) == 0)
}

// sample takes what the host has of the arrays that nobody is writing.
func sample(c *chain.Call, form *variables.Choice) *verify.Sample {
	s := verify.Call{Kernel: form.Kernel, Box: c.Box, Scalars: form.Scalars(c.Scalars), Pointers: c.Pointers, Tables: tablesOf(form)}
	for _, a := range c.Arrays {
		view := abi.View{Len: a.Shape}
		if use := (memory.Use{Array: a}); use.TryLock() {
			defer memory.Unlock([]memory.Use{use})
			view = a.Store().View()
		}
		s.Arrays = append(s.Arrays, view)
	}
	return verify.Take(c.Kernel.Origin, s)
}

// tablesOf returns the contents of the package variables that a form takes as arrays.
func tablesOf(form *variables.Choice) (tables [][]byte) {
	for _, v := range form.Arrays {
		tables = append(tables, v.Data)
	}
	return tables
}
