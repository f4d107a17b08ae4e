package memory

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/offheap"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/timeline"
)

// slackShare is the part of its rows that a replica has to spare on each side, so that
// a moving split seldom needs a new buffer.
const slackShare = 32

// replica is the slab of a store that one accelerator holds. The store's mu guards it,
// and only whoever has the accelerator's turn replaces it.
type replica struct {
	Block    // as long as span on the cut axis
	on       *accelerators.Device
	buffer   device.Buffer
	resource *offheap.Resource
	span     rowset.Range
	valid    rowset.Set
	arriving rowset.Set   // of those, the ones that only later work on its own stream may read
	used     atomic.Int64 // the accelerator's stamp
}

// count adds a copy to or from the store to a total, unless it only serves a check.
func (s *Store) count(total *atomic.Int64, copied device.Rect) {
	if !s.scratch {
		total.Add(int64(copied.Width * copied.Rows))
	}
}

// part returns the replica's memory for some of its rows.
func (r *replica) part(axis int, rows rowset.Range) Block {
	return r.Rows(axis, rows.From(r.span.Lo))
}

func (r *replica) covers(rows rowset.Range) bool {
	return rows.Lo >= rows.Hi || r.span.Lo <= rows.Lo && rows.Hi <= r.span.Hi
}

func (r *replica) bytesIn(axis int, rows rowset.Set) int {
	return r.Count() / max(r.Len[axis], 1) * r.ElemSize * rows.Len()
}

// download copies rows to host memory, and waits. If that is shorter on other axes, it takes
// their first elements.
func (r *replica) download(host *Store, axis int, rows rowset.Set) error {
	if len(rows) == 0 {
		return nil
	}
	defer r.on.Trace(timeline.Copies, "download", r.bytesIn(axis, rows))()
	return r.on.Download(func(q device.Queue) error {
		for _, run := range rows {
			dst, src := host.Rows(axis, run), r.part(axis, run)
			src.Len = dst.Len
			for rect := range Rects(&dst, &src) {
				rect.SrcOffset += src.Address
				host.count(&r.on.Downloaded, rect)
				if err := q.Download(dst.Data, r.buffer, rect); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s *Store) replicaOn(d *accelerators.Device) *replica {
	for _, r := range s.replicas {
		if r.on == d {
			return r
		}
	}
	return nil
}

// Push makes rows current on d, which has room reserved for them. The caller has the turn.
func (s *Store) Push(d *accelerators.Device, rows rowset.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.replicaOn(d)
	return s.upload(r, d.Stream.Queue(), rows.Minus(r.valid))
}

// upload queues copies of rows that a replica lacks.
func (s *Store) upload(r *replica, q device.Queue, missing rowset.Set) error {
	if err := s.pull(missing); err != nil {
		return err
	}
	s.resident.Store(true)
	if len(missing) == 0 {
		return nil
	}
	defer r.on.Trace(timeline.Copies, "upload", r.bytesIn(s.axis, missing))()
	for _, run := range missing {
		dst, src := r.part(s.axis, run), s.Rows(s.axis, run)
		for rect := range Rects(&dst, &src) {
			rect.DstOffset += dst.Address
			s.count(&r.on.Uploaded, rect)
			if err := q.Upload(r.buffer, src.Data, rect); err != nil {
				return err
			}
		}
		r.valid = r.valid.With(run.Lo, run.Hi)
	}
	return nil
}

// Reserve gives d room for a range of rows, and returns its view of the store. Unless
// memory is tight it keeps the rows that d has, and adds slack. The caller has the turn.
func (s *Store) Reserve(d *accelerators.Device, need rowset.Range, tight bool) (_ launch.View, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.replicaOn(d)
	if r == nil || !r.covers(need) {
		if !tight {
			if r != nil {
				need = r.valid.With(need.Lo, need.Hi).Hull()
			}
			slack := (need.Hi - need.Lo) / slackShare
			need = rowset.Range{Lo: max(need.Lo-slack, 0), Hi: min(need.Hi+slack, s.Len[s.axis])}
		}
		if r, err = s.reallocate(d, r, need); err != nil {
			return launch.View{}, err
		}
	}
	r.used.Store(d.Stamp())
	return launch.View{Buffer: r.buffer, Offset: -r.span.Lo * r.Stride[s.axis], Len: s.Len, Stride: r.Stride}, nil
}

// Place is Reserve with no slack, that evicts other arrays if it must. If load is set, it
// also makes the rows current on d.
func (s *Store) Place(d *accelerators.Device, rows rowset.Range, load bool) (view launch.View, err error) {
	err = s.manager.WithRoom(d, KeepNone, func() error {
		view, err = s.Reserve(d, rows, true)
		return err
	})
	if err == nil && load {
		err = s.Push(d, rowset.Of(rows.Lo, rows.Hi))
	}
	return view, err
}

// Prefetch is Reserve and Push for a caller that holds d's PrefetchLock but not its
// turn, and so may make a replica but not move one. It waits, and returns the bytes copied.
func (s *Store) Prefetch(d *accelerators.Device, need rowset.Range, rows rowset.Set) (bytes int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.replicaOn(d)
	switch {
	case d.Lost() != nil:
		return 0, nil
	case r == nil:
		if r, err = s.reallocate(d, nil, need); err != nil {
			return 0, err
		}
	case !r.covers(need):
		return 0, nil
	case s.Wrapped() && d.InTurn(r.used.Load()):
		// A wrapped array's rows are forgotten whenever one of its readers ends, so the
		// run that has the turn may be reading the very rows that seem to be missing.
		return 0, nil
	}
	r.used.Store(d.Stamp())
	valid, missing := r.valid, rows.Minus(r.valid)
	if len(missing) == 0 {
		return 0, nil
	}
	if err := d.Prefetch(func(q device.Queue) error { return s.upload(r, q, missing) }); err != nil {
		r.valid = valid
		return 0, err
	}
	return r.bytesIn(s.axis, missing), nil
}

// reallocate replaces d's replica, if any, with one that spans other rows.
func (s *Store) reallocate(d *accelerators.Device, old *replica, span rowset.Range) (*replica, error) {
	if s.axis == s.Rank-1 {
		span.Lo &^= deviceLine - 1 // element i keeps its place in a cache line
	}
	shape := s.Len
	shape[s.axis] = span.Hi - span.Lo
	r := &replica{Block: Block{Layout: LayOut(s.ElemSize, s.Rank, shape, deviceLine)}, on: d, span: span}
	if err := s.manager.allocateReplica(s, r); err != nil {
		return nil, err
	}
	if old != nil {
		r.valid = old.valid.Intersect(rowset.Of(span.Lo, span.Hi))
		if err := errors.Join(s.pull(old.valid.Minus(r.valid)), r.copyFrom(old, s.axis)); err != nil {
			r.resource.Free()
			return nil, err
		}
		s.remove(old)
	}
	s.replicas = append(s.replicas, r)
	return r, nil
}

func (r *replica) copyFrom(old *replica, axis int) (err error) {
	q := r.on.Stream.Queue()
	defer func() { err = errors.Join(err, q.Wait()) }()
	for _, rect := range r.rectsFrom(old, axis, r.valid) {
		if err := q.Copy(r.buffer, old.buffer, rect); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) remove(r *replica) {
	r.resource.Free()
	s.replicas = slices.DeleteFunc(s.replicas, func(other *replica) bool { return other == r })
}

// Evict saves what only d has of the store, and frees d's memory for it.
func (s *Store) Evict(d *accelerators.Device) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.replicaOn(d); r != nil {
		return s.evict(r)
	}
	return nil
}

func (s *Store) evict(r *replica) error {
	only := r.valid.Intersect(s.stale)
	if err := r.download(s, s.axis, only); err != nil {
		return fmt.Errorf("making room: %w", err)
	}
	s.stale = s.stale.Minus(only)
	s.remove(r)
	return nil
}

// Salvage copies rows into a scratch store as a device that has failed last had them.
// Some it has written since they were last recorded: those are read from it in any
// case. If d is nil, the device is lost and all come from elsewhere.
func (s *Store) Salvage(into *Store, d *accelerators.Device, rows, written rowset.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.replicaOn(d); r != nil {
		there := rows.Intersect(r.valid).Union(written)
		if err := r.download(into, s.axis, there); err != nil {
			return err
		}
		rows = rows.Minus(there)
	}
	if err := s.pull(rows); err != nil {
		return err
	}
	for _, run := range rows {
		s.manager.Copy(into.Rows(s.axis, run), s.Rows(s.axis, run))
	}
	return nil
}
