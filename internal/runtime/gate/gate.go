// Package gate has the lock for things that may be held for the length of a run or a copy.
package gate

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Mutex is a lock for one writer or many readers. Unlike a sync.RWMutex, a wait for it can be
// given up and lets a simulation's clock advance, and a free one takes a single atomic
// operation each way. Waiters are served in order. The zero value is unlocked.
type Mutex struct {
	state atomic.Int64 // the sum of its holders' Modes, plus queued

	mu      sync.Mutex
	waiters []*waiter
}

// Mode is a way of holding a Mutex.
type Mode int64

// The modes, and the flag that keeps newcomers from passing the waiters.
const (
	Write  Mode = 1
	queued      = 2
	Read   Mode = 4
)

type waiter struct {
	mode    Mode
	granted chan struct{}
}

// TryAcquire takes the mutex if that needs no wait, and reports whether it did.
func (m *Mutex) TryAcquire(mode Mode) bool {
	if mode == Write {
		return m.state.CompareAndSwap(0, int64(Write))
	}
	for {
		state := m.state.Load()
		if state&(int64(Write)|queued) != 0 {
			return false
		}
		if m.state.CompareAndSwap(state, state+int64(Read)) {
			return true
		}
	}
}

// Acquire waits for the mutex unless done is closed first, and reports whether it has it.
func (m *Mutex) Acquire(mode Mode, done <-chan struct{}) bool {
	if m.TryAcquire(mode) {
		return true
	}
	w := &waiter{mode, make(chan struct{})}
	m.change(func() {
		m.waiters = append(m.waiters, w)
		m.state.Or(queued)
	})
	select {
	case <-w.granted:
		return true
	case <-done:
	}
	granted := true
	m.change(func() {
		if at := slices.Index(m.waiters, w); at >= 0 {
			m.waiters, granted = slices.Delete(m.waiters, at, at+1), false
		}
	})
	return granted
}

// Release undoes an Acquire.
func (m *Mutex) Release(mode Mode) {
	if m.state.Add(-int64(mode)) == queued {
		m.change(func() {})
	}
}

// change edits the waiters, and then serves as many as it can.
func (m *Mutex) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for edit(); len(m.waiters) > 0; m.waiters = m.waiters[1:] {
		next, holders := m.waiters[0], Mode(m.state.Load()-queued)
		if holders == Write || holders != 0 && next.mode == Write {
			return
		}
		m.state.Add(int64(next.mode))
		close(next.granted)
	}
	m.state.And(^queued)
}

// Lock waits to write.
func (m *Mutex) Lock() { m.Acquire(Write, nil) }

// Unlock undoes a Lock.
func (m *Mutex) Unlock() { m.Release(Write) }
