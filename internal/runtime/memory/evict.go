package memory

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"weak"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/offheap"
)

// KeepNone, for WithRoom, spares only what the holder of the turn has used.
const KeepNone = math.MaxInt64

// allocateReplica gives a replica a buffer, which lasts no longer than its store.
func (m *Manager) allocateReplica(s *Store, r *replica) error {
	offheap.MakeRoom(r.Bytes())
	buffer, err := r.on.Alloc(r.Bytes())
	if err != nil {
		return err
	}
	r.buffer = buffer.Handle
	r.used.Store(r.on.Stamp())
	r.resource = offheap.Track(s, buffer.Bytes, func() {
		r.on.Free(buffer)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.replicas, r)
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.replicas == nil {
		m.replicas = map[*replica]weak.Pointer[Store]{}
	}
	m.replicas[r] = weak.Make(s)
	return nil
}

// replicasOn returns the replicas on a device, or on all if d is nil, each with its
// store, which is nil if it is unreachable.
func (m *Manager) replicasOn(d *accelerators.Device) map[*replica]*Store {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := map[*replica]*Store{}
	for r, s := range m.replicas {
		if d == nil || r.on == d {
			found[r] = s.Value()
		}
	}
	return found
}

// WithRoom calls allocate until it has memory on d, and evicts arrays to make room. It
// spares those used since a stamp, or by whoever has the turn.
func (m *Manager) WithRoom(d *accelerators.Device, keepFrom int64, allocate func() error) error {
	for {
		err := allocate()
		if !errors.Is(err, device.ErrNoMemory) || errors.Is(err, accelerators.ErrNeverFits) {
			return err
		}
		if d.DropSpares() {
			continue
		}
		if evicted, failure := m.evictOldest(d, keepFrom); !evicted {
			return cmp.Or(failure, err)
		}
	}
}

// evictOldest frees the replica that has gone unused longest, and reports whether
// there was one.
func (m *Manager) evictOldest(d *accelerators.Device, keepFrom int64) (bool, error) {
	spared := func(r *replica) bool { return r.used.Load() >= keepFrom || d.InTurn(r.used.Load()) }
	for {
		r, s := m.oldest(d, spared)
		if r == nil {
			return false, nil
		}
		if s == nil {
			r.resource.Free()
			return true, nil
		}
		s.mu.Lock()
		if slices.Contains(s.replicas, r) && !spared(r) {
			defer s.mu.Unlock()
			m.Log.Debug("array evicted", "device", d.ID, "bytes", r.Bytes())
			err := s.evict(r)
			return err == nil, err
		}
		s.mu.Unlock()
	}
}

func (m *Manager) oldest(d *accelerators.Device, spared func(*replica) bool) (oldest *replica, s *Store) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for r := range m.replicas {
		if r.on == d && !spared(r) && (oldest == nil || r.used.Load() < oldest.used.Load()) {
			oldest = r
		}
	}
	return oldest, m.replicas[oldest].Value()
}

// EvictAll moves every array off a device. The caller has the turn.
func (m *Manager) EvictAll(d *accelerators.Device) error {
	if err := d.Stream.Queue().Wait(); err != nil {
		return err
	}
	for r, s := range m.replicasOn(d) {
		if s == nil {
			r.resource.Free()
		} else if err := s.Evict(d); err != nil {
			return err
		}
	}
	return nil
}
