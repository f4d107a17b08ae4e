package hybrid

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/rowset"
	"github.com/troika/troika/internal/timeline"
)

// takeTurn waits for the accelerators of the round. A task first copies its
// data, on a queue of its own, while the one before it is still running.
func (s *splitter) takeTurn(r *runner) (release func(), err error) {
	t := r.post
	if t == nil || s.shares[t.site] == 0 {
		return r.rt.takeTurn(s.shares)
	}
	s.prepare(r, false)
	s.whole(r.pieces, t.site)
	t.on.aheadMu.Lock()
	began := r.sample.now()
	for id, rows := range s.parts[t.site].needs {
		// What cannot be copied now is left to the run, which deals with failures.
		if len(rows) > 0 && t.copyAhead(s.stores[id], rows) != nil {
			break
		}
	}
	copied := r.sample.now()
	t.spent += copied - began
	t.on.aheadMu.Unlock()
	release, err = r.rt.takeTurn(s.shares)
	r.sample.wall -= r.sample.now() - copied // that was another task's time
	return release, err
}

// copyAhead makes rows current on the post's accelerator, without its turn.
func (t *post) copyAhead(h *held, rows rowset.Set) error {
	d := t.on
	for {
		bytes, err := h.pushAhead(d, rows)
		if t.copied += bytes; !errors.Is(err, device.ErrNoMemory) {
			return d.check(err)
		}
		if evicted, failure := d.evictOldest(t.keepFrom); !evicted {
			return errors.Join(err, failure)
		}
	}
}

// pushAhead is reserve and push for a caller without the turn, who may make a
// replica but not move one. It waits for the copy, and returns its size.
func (h *held) pushAhead(d *accelerator, rows rowset.Set) (bytes int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, need := h.replicaOn(d), rows.Hull()
	if d.isLost() || r != nil && (need.Lo < r.span.Lo || need.Hi > r.span.Hi) {
		return 0, nil
	}
	if d.ahead == nil {
		if d.ahead, err = d.dev.NewQueue(); err != nil {
			d.ahead = nil
			return 0, err
		}
	}
	if r == nil {
		if r, err = h.reallocate(d, nil, need); err != nil {
			return 0, err
		}
	}
	r.used.Store(d.clock.Add(1))
	valid := r.valid
	missing := rows.Minus(valid)
	if len(missing) == 0 {
		return 0, nil
	}
	if err = errors.Join(h.upload(r, d.ahead, missing), d.ahead.Wait()); err != nil {
		r.valid = valid
		return 0, err
	}
	return missing.Len() * (h.bytes() / h.Len[h.axis]), nil
}

// take waits for the accelerator's turn.
func (d *accelerator) take() {
	select {
	case d.turn <- struct{}{}:
	default:
		wait := d.span(timeline.Waits, "wait for a turn", 0)
		d.turn <- struct{}{}
		d.rt.trace(wait)
	}
	d.turnFrom.Store(d.clock.Add(1))
}

func (d *accelerator) release() {
	d.turnFrom.Store(0)
	<-d.turn
}

// evictOldest frees the replica that has gone unused longest, and reports whether
// there was one. It spares those used since a stamp, or by whoever has the turn.
func (d *accelerator) evictOldest(keepFrom int64) (bool, error) {
	type candidate struct {
		*replica
		of   *store
		when int64
	}
	spared := func(r *replica) bool {
		return r.used.Load() >= min(keepFrom, cmp.Or(d.turnFrom.Load(), math.MaxInt64))
	}
	for {
		var oldest candidate
		d.mu.Lock()
		for r, s := range d.replicas {
			if when := r.used.Load(); !spared(r) && (oldest.replica == nil || when < oldest.when) {
				oldest = candidate{r, s, when}
			}
		}
		d.mu.Unlock()
		s := oldest.of
		if s == nil {
			return false, nil
		}
		s.mu.Lock()
		if slices.Contains(s.replicas, oldest.replica) && !spared(oldest.replica) {
			defer s.mu.Unlock()
			d.rt.log.Debug("array evicted", "device", d.id, "bytes", oldest.bytes())
			err := s.vacate(oldest.replica)
			return err == nil, err
		}
		s.mu.Unlock()
	}
}

// makeRoom evicts arrays, the least recently used first, until a part fits. The
// caller has the turn.
func (s *splitter) makeRoom(t *part) error {
	for {
		if evicted, err := t.on.evictOldest(math.MaxInt64); err != nil {
			return err
		} else if !evicted {
			break
		}
		if err := s.reserveOn(t, false); !errors.Is(err, device.ErrNoMemory) {
			return err
		}
	}
	// Nothing may take the room meanwhile.
	t.on.aheadMu.Lock()
	defer t.on.aheadMu.Unlock()
	if err := t.on.evictAll(); err != nil {
		return err
	}
	return s.reserveOn(t, true)
}
