package memory

import (
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/timeline"
)

// PushFrom is Push for those rows that the host lacks and another device has, if d can copy
// from it directly. It reports whether it has queued anything; what it leaves, Push can do.
//
// The caller has the turn of both devices. Before it gives up either, it waits for both
// streams and calls Arrived.
func (s *Store) PushFrom(d, from *accelerators.Device, rows rowset.Set) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, source := s.replicaOn(d), s.replicaOn(from)
	if source == nil {
		return false
	}
	missing := rows.Minus(r.valid).Intersect(s.stale).Intersect(source.valid)
	if len(missing) == 0 || !d.Reaches(from) {
		return false
	}
	defer d.Trace(timeline.Copies, "copy from "+from.ID, r.bytesIn(s.axis, missing))()
	source.used.Store(from.Stamp()) // it may not be evicted in this turn
	if err := d.CopyFrom(from, r.buffer, source.buffer, r.rectsFrom(source, s.axis, missing)); err != nil {
		return false
	}
	r.valid, r.arriving = r.valid.Union(missing), r.arriving.Union(missing)
	return true
}

// rectsFrom returns the copies of some rows from another replica.
func (r *replica) rectsFrom(source *replica, axis int, rows rowset.Set) (rects []device.Rect) {
	for _, run := range rows {
		dst, src := r.part(axis, run), source.part(axis, run)
		for rect := range Rects(&dst, &src) {
			rect.DstOffset, rect.SrcOffset = rect.DstOffset+dst.Address, rect.SrcOffset+src.Address
			rects = append(rects, rect)
		}
	}
	return rects
}

// Arrived ends the copies that PushFrom has queued for d. Unless they are sure to be intact,
// d no longer has their rows.
func (s *Store) Arrived(d *accelerators.Device, intact bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.replicaOn(d); r != nil {
		if !intact {
			r.valid = r.valid.Minus(r.arriving)
		}
		r.arriving = nil
	}
}
