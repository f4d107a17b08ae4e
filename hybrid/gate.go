package hybrid

import "sync"

// gate is a mutex that may be held for the length of a copy. Its waiters sleep
// at once and, unlike those of a sync.Mutex, let a simulation's clock advance.
type gate struct {
	mu     sync.Mutex
	shut   bool
	opened sync.Cond
}

func (g *gate) Lock() {
	g.mu.Lock()
	if g.opened.L == nil {
		g.opened.L = &g.mu
	}
	for g.shut {
		g.opened.Wait()
	}
	g.shut = true
	g.mu.Unlock()
}

func (g *gate) TryLock() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	open := !g.shut
	g.shut = true
	return open
}

func (g *gate) Unlock() {
	g.mu.Lock()
	g.shut = false
	g.mu.Unlock()
	g.opened.Signal()
}
