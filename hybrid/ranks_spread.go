package hybrid

import (
	"slices"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/rowset"
)

// holdings records which ranks have which rows of a store. Every rank keeps the
// same record. Each also has addresses for the whole array, so that indices stay
// absolute, but only the pages of the rows that it uses take memory.
type holdings struct {
	axis int
	// held lists each rank's current rows. It is nil while all have all, as they do
	// of a new array, whose untouched pages read as zeros.
	held    []rowset.Set
	length  int // of the axis, while held is not nil
	trimmed int // the epoch of the shares when memory was last given back

	husks   []rowset.Set // by rank: rows that are current outside the pattern, or nil
	pattern pattern
}

func (d *holdings) everywhere() bool { return d.held == nil }

// itemize makes a store's record explicit.
func (c *ranks) itemize(s *store) {
	if d := &s.spread; d.everywhere() {
		d.length, d.trimmed, d.husks = s.Len[d.axis], 0, nil
		d.held = slices.Repeat([]rowset.Set{rowset.Of(0, d.length)}, c.size)
	}
}

// written records that some rows are now current only on the ranks that wrote them.
func (d *holdings) written(needs, owns []rowset.Set, how *writing) {
	var all rowset.Set
	for _, rows := range owns {
		all = all.Union(rows)
	}
	if len(all) == 0 {
		return
	}
	d.leaveHusks(needs, how)
	for rank := range d.held {
		d.held[rank] = d.held[rank].Minus(all).Union(owns[rank])
	}
}

// slabs cuts an axis of the given length by the ranks' shares.
func (c *ranks) slabs(length int) []rowset.Set {
	slabs := make([]rowset.Set, c.size)
	cuts := cutShares(nil, c.shares, 0, length, 1)
	for rank := range slabs {
		slabs[rank] = rowset.Of(cuts[rank], cuts[rank+1])
	}
	return slabs
}

// owners names one rank for each row of a store, among those that have it.
func (c *ranks) owners(s *store) []rowset.Set {
	d := &s.spread
	owners := c.slabs(s.Len[d.axis])
	if d.everywhere() {
		return owners
	}
	left := rowset.Of(0, d.length)
	for rank := range owners {
		owners[rank] = owners[rank].Intersect(d.held[rank])
		left = left.Minus(owners[rank])
	}
	for rank := 0; rank < c.size && len(left) > 0; rank++ {
		owners[rank], left = owners[rank].Union(left.Intersect(d.held[rank])), left.Minus(d.held[rank])
	}
	return owners
}

// replicate gives every rank the whole of a store. Its error is this rank's alone.
func (c *ranks) replicate(rt *Runtime, s *store) error {
	if s.spread.everywhere() {
		return nil
	}
	var x transfer
	x.fetch(c, s, slices.Repeat([]rowset.Set{rowset.Of(0, s.spread.length)}, c.size))
	err := x.run(rt, nil)
	s.spread.held = nil
	return err
}

// recut shares a store out along another axis. Its error is this rank's alone.
func (c *ranks) recut(rt *Runtime, s *store, axis int) error {
	from, before, after := s.spread.axis, c.owners(s), c.slabs(s.Len[axis])
	x := transfer{failure: s.gather()}
	s.forgetDevices()
	cross := func(to *[]parcel, peer int, old, fresh rowset.Set) {
		for _, a := range old {
			for _, b := range fresh {
				*to = append(*to, parcel{peer, s.rows(from, a).rows(axis, b)})
			}
		}
	}
	for peer := range c.size {
		if peer != c.self {
			cross(&x.out, peer, before[c.self], after[peer])
			cross(&x.in, peer, before[peer], after[c.self])
		}
	}
	s.spread = holdings{axis: axis, held: after, length: s.Len[axis]}
	return x.run(rt, nil)
}

// trim gives back the memory of rows that this rank neither holds nor has just
// used, once after each change of the shares.
func (c *ranks) trim(s *store, used rowset.Set) {
	d := &s.spread
	if d.everywhere() || d.trimmed == c.epoch {
		return
	}
	if d.husks != nil {
		used = used.Union(d.husks[c.self])
	}
	spare := rowset.Of(0, d.length).Minus(d.held[c.self]).Minus(used)
	if len(spare) == 0 { // it may yet be written
		return
	}
	d.trimmed = c.epoch
	if s.cutLikeRanks() {
		s.written(nil, spare)
	}
	for _, rows := range spare {
		if (rows.Hi-rows.Lo)*s.Stride[d.axis]*s.ElemSize >= cpu.ReleaseUnit {
			_ = s.eachSegment(d.axis, rowset.Set{rows}, 0, s.count(), func(lo, hi int) error {
				s.memory.Release(s.offset(lo), s.offset(hi-1)+s.ElemSize)
				return nil
			})
		}
	}
}

// cutLikeRanks reports whether a row means the same to this rank's devices as to the ranks.
func (s *store) cutLikeRanks() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.axis == s.spread.axis
}

// forgetDevices is renew for a store that stays poisoned if it is.
func (s *store) forgetDevices() {
	poison := s.poison.Load()
	s.renew()
	s.poison.Store(poison)
}
