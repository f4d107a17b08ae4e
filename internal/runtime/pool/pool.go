// Package pool runs chunks of work on a shared set of goroutines.
//
// A worker has a mailbox of its own and a thread has a cursor of its own, so
// no cache line is written by every core. The caller always takes part, and
// never waits for a worker that has not begun: a busy or sleeping pool costs
// only the speed that it would have added.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A waiter spins for some 100 µs before it sleeps, which spans the gap between
// the steps of a loop. It yields often enough not to hold up other goroutines.
const (
	spins      = 4096
	yieldEvery = 512
)

// The states of a mailbox.
const (
	idle int32 = iota
	claimed
	posted
	running
	done
	stopped
)

// Pool is a set of workers that grows on demand. The zero value is ready.
type Pool struct {
	// Processors is the most threads that the machine can run at once. If it is 0, it
	// is taken to have as many as GOMAXPROCS allows.
	Processors int

	workers atomic.Pointer[[]*worker]
	callers atomic.Int32

	mu     sync.Mutex
	closed bool
	exited sync.WaitGroup
}

// Cores returns the most threads that are worth using now. GOMAXPROCS can change while
// the program runs, and can be more than the machine has.
func (p *Pool) Cores() int {
	cores := runtime.GOMAXPROCS(0)
	if p.Processors > 0 {
		return min(cores, p.Processors)
	}
	return cores
}

type worker struct {
	_      [64]byte
	state  atomic.Int32
	thread int
	team   *Team
	post   signal // wakes the worker
	finish signal // wakes its caller
	_      [64]byte
}

// signal lets one goroutine sleep until a state changes.
type signal struct {
	asleep atomic.Bool
	wake   chan struct{}
}

// await returns once state is a or b.
func (s *signal) await(state *atomic.Int32, a, b int32) {
	ready := func() bool { now := state.Load(); return now == a || now == b }
	for i := 1; !ready(); i++ {
		switch {
		case i%spins == 0:
			s.asleep.Store(true)
			if !ready() || !s.asleep.CompareAndSwap(true, false) {
				<-s.wake
			}
		case i%yieldEvery == 0:
			runtime.Gosched()
		default:
			pause()
		}
	}
}

func (s *signal) notify() {
	if s.asleep.Load() && s.asleep.CompareAndSwap(true, false) {
		s.wake <- struct{}{}
	}
}

func (w *worker) serve() {
	for w.state.Load() != stopped {
		w.post.await(&w.state, posted, stopped)
		if w.state.CompareAndSwap(posted, running) {
			w.team.work(w.thread)
			w.state.Store(done)
			w.finish.notify()
		}
	}
}

// first returns up to n workers, starting those that do not exist yet.
func (p *Pool) first(n int) []*worker {
	if all := p.workers.Load(); all != nil && len(*all) >= n {
		return (*all)[:n]
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	var all []*worker
	if old := p.workers.Load(); old != nil {
		all = append(all, *old...)
	}
	for len(all) < n {
		w := &worker{post: signal{wake: make(chan struct{}, 1)}, finish: signal{wake: make(chan struct{}, 1)}}
		all = append(all, w)
		p.exited.Go(w.serve)
	}
	p.workers.Store(&all)
	return all[:n]
}

// Close ends the workers once they are idle. Later work runs on its caller.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if all := p.workers.Swap(nil); all != nil {
		for _, w := range *all {
			for !w.state.CompareAndSwap(idle, stopped) {
				runtime.Gosched()
			}
			w.post.notify()
		}
	}
	p.exited.Wait()
}
