package hybrid

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/rowset"
)

// replica is the slab of a store that one accelerator holds. The store's mu
// guards it, and only a run that has the accelerator changes its buffer.
type replica struct {
	block  // as long as span on the cut axis
	on     *accelerator
	buffer device.Buffer
	span   rowset.Range
	valid  rowset.Set
	used   atomic.Int64 // by the accelerator's clock
}

func (r *replica) free() {
	r.on.freeBuffer(r.buffer, r.bytes())
	r.on.forget(r)
}

// part returns the replica's memory for some of its rows.
func (r *replica) part(axis int, rows rowset.Range) block {
	return r.rows(axis, rows.From(r.span.Lo))
}

// download copies rows to host memory, and waits.
func (r *replica) download(host block, axis int, rows rowset.Set) error {
	if len(rows) == 0 {
		return nil
	}
	defer r.on.rt.trace(r.copySpan("download", axis, rows))
	return r.on.downloading(func(q device.Queue) error {
		for _, run := range rows {
			dst, src := host.rows(axis, run), r.part(axis, run)
			if err := eachRect(&dst, &src, func(rect device.Rect) error {
				rect.SrcOffset += src.Address
				r.on.downloaded.Add(int64(rect.Width * rect.Rows))
				return q.Download(dst.data, r.buffer, rect)
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *store) replicaOn(d *accelerator) *replica {
	for _, r := range s.replicas {
		if r.on == d {
			return r
		}
	}
	return nil
}

// validOn returns the rows that are current on d.
func (s *store) validOn(d *accelerator) rowset.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.replicaOn(d); r != nil {
		return r.valid
	}
	return nil
}

// push makes rows current on d, which has room reserved for them.
func (s *store) push(d *accelerator, rows rowset.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.replicaOn(d)
	return s.upload(r, d.stream.Queue(), rows.Minus(r.valid))
}

// upload queues copies of rows that a replica lacks. The caller holds mu.
func (s *store) upload(r *replica, q device.Queue, missing rowset.Set) error {
	if err := s.pull(missing); err != nil {
		return err
	}
	s.resident.Store(true)
	defer r.on.rt.trace(r.copySpan("upload", s.axis, missing))
	for _, run := range missing {
		dst, src := r.part(s.axis, run), s.rows(s.axis, run)
		if err := eachRect(&dst, &src, func(rect device.Rect) error {
			rect.DstOffset += dst.Address
			r.on.uploaded.Add(int64(rect.Width * rect.Rows))
			return q.Upload(r.buffer, src.data, rect)
		}); err != nil {
			return err
		}
		r.valid = r.valid.With(run.Lo, run.Hi)
	}
	return nil
}

// reserve gives d room for a range of rows, and returns its view of the store.
// Unless memory is tight it keeps the rows that d has, with slack on each side
// so that a moving split seldom needs a new buffer.
func (s *store) reserve(d *accelerator, need rowset.Range, tight bool) (launch.View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.replicaOn(d)
	if r == nil || need.Lo < need.Hi && (need.Lo < r.span.Lo || need.Hi > r.span.Hi) {
		if !tight {
			if r != nil {
				need = r.valid.With(need.Lo, need.Hi).Hull()
			}
			slack := (need.Hi - need.Lo) / 32
			need = rowset.Range{Lo: max(need.Lo-slack, 0), Hi: min(need.Hi+slack, s.Len[s.axis])}
		}
		var err error
		if r, err = s.reallocate(d, r, need); err != nil {
			return launch.View{}, err
		}
	}
	r.used.Store(d.clock.Add(1))
	return launch.View{Buffer: r.buffer, Offset: -r.span.Lo * r.Stride[s.axis], Len: s.Len, Stride: r.Stride}, nil
}

// reallocate replaces d's replica, if any, with one that spans other rows.
func (s *store) reallocate(d *accelerator, old *replica, span rowset.Range) (*replica, error) {
	if s.axis == s.Rank-1 {
		span.Lo &^= 127 // element i keeps its place in a cache line
	}
	shape := s.Len
	shape[s.axis] = span.Hi - span.Lo
	r := &replica{block: block{Layout: layOut(s.ElemSize, s.Rank, shape, 128)}, on: d, span: span}
	var err error
	if r.buffer, err = d.allocBuffer(r.bytes()); err != nil {
		return nil, err
	}
	if old != nil {
		r.valid = old.valid.Intersect(rowset.Of(span.Lo, span.Hi))
		if err = errors.Join(s.pull(old.valid.Minus(r.valid)), r.copyFrom(old, s.axis)); err != nil {
			r.free()
			return nil, err
		}
		s.remove(old)
	}
	s.replicas = append(s.replicas, r)
	d.remember(r, s)
	return r, nil
}

func (r *replica) copyFrom(old *replica, axis int) (err error) {
	q := r.on.stream.Queue()
	defer func() { err = errors.Join(err, q.Wait()) }()
	for _, run := range r.valid {
		dst, src := r.part(axis, run), old.part(axis, run)
		if err := eachRect(&dst, &src, func(rect device.Rect) error {
			rect.DstOffset, rect.SrcOffset = rect.DstOffset+dst.Address, rect.SrcOffset+src.Address
			return q.Copy(r.buffer, old.buffer, rect)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) remove(r *replica) {
	r.free()
	s.replicas = slices.DeleteFunc(s.replicas, func(x *replica) bool { return x == r })
}

// evict saves what only d has of the store, and frees d's memory for it.
func (s *store) evict(d *accelerator) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.replicaOn(d); r != nil {
		return s.vacate(r)
	}
	return nil
}

// vacate is evict for a caller that holds mu.
func (s *store) vacate(r *replica) error {
	only := r.valid.Intersect(s.stale)
	if err := r.download(s.block, s.axis, only); err != nil {
		return fmt.Errorf("making room: %w", err)
	}
	s.stale = s.stale.Minus(only)
	s.remove(r)
	return nil
}
