package hybrid

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/rowset"
)

// rescue is the rest of a failed accelerator's part, done by the host in
// memory of its own: the host's rows may overlap the part's margins.
type rescue struct {
	slabs []*store // by store, if it is needed; rows that are not touched take no memory
}

// rescue finishes the part of a site that could not queue all of its work.
func (s *splitter) rescue(site int) error {
	t := &s.parts[site]
	cause := t.on.check(t.err)
	t.rescued = &rescue{slabs: make([]*store, len(s.stores))}
	_ = s.r.drop(site, cause) // if that is an error, the round returns it at its end

	t.err = t.on.stream.Finish()
	if t.torn || s.r.plan.lacking(device.CPU) != nil {
		return fmt.Errorf("%w: %s: %w", ErrDevice, t.on.id, cause)
	}
	lost := t.on.isLost() || errors.Is(t.err, device.ErrLost)
	if lost {
		t.queued = 0 // start again, from rows that others still have
	} else if err := t.deliver(); err != nil {
		return err
	}
	for id, rows := range t.needs {
		if err := t.rescued.load(s.stores[id], id, t.on, rows, lost); err != nil {
			return fmt.Errorf("%s failed (%w), and its work cannot be moved: %w", t.on.id, cause, err)
		}
	}

	var pieces []piece
	for _, p := range t.pieces[t.queued:] {
		moved := *p.stage
		moved.views = slices.Clone(p.views)
		moved.frame.Views = unsafe.SliceData(moved.views)
		for i, id := range p.ids {
			if slab := t.rescued.slabs[id]; slab != nil {
				moved.views[i] = slab.view()
			}
		}
		pieces = append(pieces, piece{&moved, p.part})
	}
	return s.r.tracedHost(pieces, 0)
}

// load copies rows of a store into a slab, as the failed device has them.
func (x *rescue) load(h *held, id int, d *accelerator, rows rowset.Set, lost bool) (err error) {
	if len(rows) == 0 {
		return nil
	}
	if x.slabs[id], err = newStore(h.ElemSize, h.Rank, h.Len); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.replicaOn(d); !lost {
		there := rows.Intersect(r.valid)
		if err := r.download(x.slabs[id].block, h.axis, there); err != nil {
			return err
		}
		rows = rows.Minus(there)
	}
	if err := h.pull(rows); err != nil {
		return err
	}
	for _, run := range rows {
		d.rt.copyBlock(x.slabs[id].rows(h.axis, run), h.rows(h.axis, run), false)
	}
	return nil
}

// finish frees the slabs, after copying out the rows that the part owns if keep is set.
func (x *rescue) finish(s *splitter, t *part, keep bool) {
	for id, slab := range x.slabs {
		if slab == nil {
			continue
		}
		for i := 0; i < len(t.owns[id]) && keep; i++ {
			h, run := s.stores[id], t.owns[id][i]
			s.r.rt.copyBlock(h.rows(h.axis, run), slab.rows(h.axis, run), false)
		}
		slab.free()
	}
}
