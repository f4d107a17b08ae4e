package memory

import (
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/pool"
)

// Manager keeps track of a runtime's arrays, without keeping them alive. It is safe
// for concurrent use.
type Manager struct {
	Pool *pool.Pool
	Log  *slog.Logger

	closed, everPoisoned atomic.Bool

	mu       sync.Mutex
	arrays   []registration // by Array.index
	vacant   []int          // indices
	lastID   uint64
	bytes    int
	replicas map[*replica]weak.Pointer[Store]

	snapshotMu sync.Mutex
	snapshots  map[any]snapshot // by the pointer to a variable
}

type registration struct {
	id    uint64 // 0 if the index is vacant
	bytes int
	array weak.Pointer[Array]
}

// Register makes an array that has its store ready for use, or frees the store.
func (m *Manager) Register(a *Array) error {
	m.mu.Lock()
	if m.closed.Load() {
		m.mu.Unlock()
		a.store.Free()
		return errs.ErrRuntimeClosed
	}
	defer m.mu.Unlock()
	if last := len(m.vacant) - 1; last >= 0 {
		a.index, m.vacant = m.vacant[last], m.vacant[:last]
	} else {
		a.index, m.arrays = len(m.arrays), append(m.arrays, registration{})
	}
	m.lastID++
	index, id := a.index, m.lastID
	a.id = id
	a.cleanup = runtime.AddCleanup(a, func(m *Manager) { m.unregister(index, id) }, m)
	m.arrays[index] = registration{id, a.Bytes(), weak.Make(a)}
	m.bytes += a.Bytes()
	return nil
}

func (m *Manager) unregister(index int, id uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := &m.arrays[index]; r.id == id {
		m.bytes -= r.bytes
		*r, m.vacant = registration{}, append(m.vacant, index)
	}
}

// Bytes returns the size of the arrays that are neither closed nor collected.
func (m *Manager) Bytes() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bytes
}

// Shut refuses new arrays and new locks, and reports whether it is the first to do so.
func (m *Manager) Shut() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.closed.Swap(true)
}

// Closed reports whether the runtime is closed or closing.
func (m *Manager) Closed() bool { return m.closed.Load() }

// EverPoisoned reports whether any array has lost its contents. Until then none need be asked.
func (m *Manager) EverPoisoned() bool { return m.everPoisoned.Load() }

// Close closes every array of a manager that is shut, once no run is using it.
func (m *Manager) Close() {
	for _, a := range m.liveArrays() {
		_ = a.Close() // the caller has made sure that it has none on loan
	}
	for r := range m.replicasOn(nil) { // of stores that are unreachable, and not yet freed
		r.resource.Free()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.arrays)
	m.bytes = 0
}

func (m *Manager) liveArrays() (arrays []*Array) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.arrays {
		if a := r.array.Value(); a != nil {
			arrays = append(arrays, a)
		}
	}
	return arrays
}

// Table holds a value for each array of one manager, at the cost of a slice's index.
// It keeps no array alive. The zero value is empty. It has no lock.
type Table[T any] struct{ entries []*tableEntry[T] }

type tableEntry[T any] struct {
	id    uint64
	value T
}

// At returns an array's value, which starts as the zero T and does not move.
func (t *Table[T]) At(a *Array) *T {
	if a.index >= len(t.entries) {
		t.entries = append(t.entries, make([]*tableEntry[T], a.index+1-len(t.entries))...)
	}
	e := t.entries[a.index]
	switch {
	case e != nil && e.id > a.id: // the array is closed, and a later one has its index
		return new(T)
	case e == nil || e.id < a.id:
		e = &tableEntry[T]{id: a.id}
		t.entries[a.index] = e
	}
	return &e.value
}
