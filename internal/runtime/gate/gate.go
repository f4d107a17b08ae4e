// Package gate has a mutex that may be held for the length of a copy.
package gate

import "sync"

// Mutex is a lock whose waiters sleep at once and, unlike those of a sync.Mutex,
// let a simulation's clock advance. The zero value is unlocked.
type Mutex struct {
	mu       sync.Mutex
	locked   bool
	unlocked sync.Cond
}

// Lock waits for the mutex.
func (m *Mutex) Lock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unlocked.L == nil {
		m.unlocked.L = &m.mu
	}
	for m.locked {
		m.unlocked.Wait()
	}
	m.locked = true
}

// TryLock takes the mutex if it is free, and reports whether it was.
func (m *Mutex) TryLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	free := !m.locked
	m.locked = true
	return free
}

// Unlock releases the mutex.
func (m *Mutex) Unlock() {
	m.mu.Lock()
	m.locked = false
	m.mu.Unlock()
	m.unlocked.Signal()
}
