package hybrid

import (
	"errors"

	"github.com/troika/troika/internal/runtime/rowset"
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
	mine := &s.parts[t.site]
	for id, rows := range mine.needs {
		// What cannot be copied now is left to the run, which deals with failures.
		if len(rows) > 0 && t.copyAhead(s.stores[id], rows, mine.fills[id]) != nil {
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

// copyAhead makes rows current on the post's accelerator, without its turn. For
// rows that the task fills, it only makes room.
func (t *post) copyAhead(h *held, rows rowset.Set, fills bool) error {
	need := rows.Hull()
	if fills {
		rows = nil
	}
	return t.on.check(t.on.withRoom(t.keepFrom, func() error {
		bytes, err := h.pushAhead(t.on, need, rows)
		t.copied += bytes
		return err
	}))
}

// pushAhead is reserve and push for a caller without the turn, who may make a
// replica but not move one. It waits for the copy, and returns its size.
func (h *held) pushAhead(d *accelerator, need rowset.Range, rows rowset.Set) (bytes int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.replicaOn(d)
	if d.isLost() || r != nil && (need.Lo < r.span.Lo || need.Hi > r.span.Hi) {
		return 0, nil
	}
	// A wrapped array's rows are forgotten whenever one of its readers ends, so
	// the run that has the turn may be reading the very rows that seem to be missing.
	if r != nil && h.owner != nil && r.usedInTurn() {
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
