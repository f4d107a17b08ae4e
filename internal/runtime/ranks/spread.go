package ranks

import (
	"slices"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// With no loop to show how an array is best cut, it is cut along the first axis that has
// dealtRows for each rank.
const dealtRows = 16

// slabs cuts an axis of the given length by the ranks' shares.
func (c *Cluster) slabs(length int) []rowset.Set {
	slabs := make([]rowset.Set, c.size)
	cuts := split.AppendCuts(nil, c.shares, 0, length, 1)
	for rank := range slabs {
		slabs[rank] = rowset.Of(cuts[rank], cuts[rank+1])
	}
	return slabs
}

func allRows(s *memory.Store) rowset.Set { return rowset.Of(0, s.Len[s.Spread.Axis]) }

// owners names one rank for each row of a store, among those that have it.
func (c *Cluster) owners(s *memory.Store) []rowset.Set {
	d := &s.Spread
	owners := c.slabs(s.Len[d.Axis])
	if d.Everywhere() {
		return owners
	}
	left := allRows(s)
	for rank := range owners {
		owners[rank] = owners[rank].Intersect(d.Held[rank])
		left = left.Minus(owners[rank])
	}
	for rank := 0; rank < c.size && len(left) > 0; rank++ {
		owners[rank], left = owners[rank].Union(left.Intersect(d.Held[rank])), left.Minus(d.Held[rank])
	}
	return owners
}

func (c *Cluster) Owned(s *memory.Store) (int, rowset.Set) { return s.Spread.Axis, c.owners(s)[c.self] }

func (c *Cluster) Deal(a *memory.Array) (int, rowset.Set) {
	s := a.Store()
	d := &s.Spread
	if a.Home != nil { // a wrapped slice is whole on every rank
		d.Held = nil
		return d.Axis, allRows(s)
	}
	if d.Everywhere() {
		long := min(dealtRows*c.size, slices.Max(a.Dims()))
		d.Axis = slices.IndexFunc(a.Dims(), func(n int) bool { return n >= long })
	}
	*d = memory.Spread{Axis: d.Axis, Held: c.slabs(s.Len[d.Axis])}
	c.trim(s, nil)
	return d.Axis, d.Held[c.self]
}

func (c *Cluster) Replicate(s *memory.Store) error {
	if s.Spread.Everywhere() {
		return nil
	}
	t := transfer{Cluster: c}
	t.fetch(s, slices.Repeat([]rowset.Set{allRows(s)}, c.size))
	err := t.run(nil)
	s.Spread.Held = nil
	return err
}

// recut shares a store out along another axis. Its error is this rank's alone.
func (c *Cluster) recut(s *memory.Store, axis int) error {
	from, before, after := s.Spread.Axis, c.owners(s), c.slabs(s.Len[axis])
	t := transfer{Cluster: c, failure: s.MoveToHost()}
	cross := func(to *[]parcel, peer int, old, fresh rowset.Set) {
		for _, a := range old {
			for _, b := range fresh {
				*to = append(*to, parcel{peer, s.Rows(from, a).Rows(axis, b)})
			}
		}
	}
	for peer := range c.size {
		if peer != c.self {
			cross(&t.out, peer, before[c.self], after[peer])
			cross(&t.in, peer, before[peer], after[c.self])
		}
	}
	s.Spread = memory.Spread{Axis: axis, Held: after}
	return t.run(nil)
}

// trim gives back the memory of rows that this rank neither holds nor has just used, once
// after each change of the shares.
func (c *Cluster) trim(s *memory.Store, used rowset.Set) {
	d := &s.Spread
	if d.Everywhere() || d.Trimmed == c.version {
		return
	}
	if d.Partial != nil {
		used = used.Union(d.Partial[c.self])
	}
	spare := allRows(s).Minus(d.Held[c.self]).Minus(used)
	if len(spare) == 0 { // it may yet be written
		return
	}
	d.Trimmed = c.version
	if cutLikeRanks(s) {
		s.Wrote(nil, spare)
	}
	for _, rows := range spare {
		if (rows.Hi-rows.Lo)*s.Stride[d.Axis]*s.ElemSize < cpu.ReleaseUnit {
			continue
		}
		for lo, hi := range s.Ranges(d.Axis, rowset.Set{rows}, 0, s.Count()) {
			s.Release(s.Offset(lo), s.Offset(hi-1)+s.ElemSize)
		}
	}
}

// cutLikeRanks reports whether a row means the same to this rank's devices as to the ranks.
func cutLikeRanks(s *memory.Store) bool { return s.Axis() == s.Spread.Axis }

// Stream has the elements cross the network a few at a time, and does not keep them.
func (c *Cluster) Stream(s *memory.Store, lo, hi int, f memory.RunFunc) (failure error) {
	if s.Spread.Everywhere() {
		return s.EachRun(lo, hi, f)
	}
	owners, step := c.owners(s), max(c.machine.Thresholds.MessageBytes/4/s.ElemSize, 1)
	chunk := make([]byte, min(step, hi-lo)*s.ElemSize)
	for ; lo < hi; lo += step {
		end := min(lo+step, hi)
		if err := c.gatherElements(s, owners, lo, end, chunk); err != nil {
			return c.lose(err)
		}
		if failure == nil { // otherwise it goes on only for the other ranks' sake
			failure = f(lo, chunk[:(end-lo)*s.ElemSize])
		}
	}
	return failure
}

// gatherElements fills chunk with the elements from lo up to hi.
func (c *Cluster) gatherElements(s *memory.Store, owners []rowset.Set, lo, hi int, chunk []byte) error {
	words := make([]int, c.size)
	for rank := range words {
		bytes := 0
		for from, to := range s.Ranges(s.Spread.Axis, owners[rank], lo, hi) {
			bytes += (to - from) * s.ElemSize
		}
		words[rank] = (bytes + 7) / 8
	}
	mine := make([]uint64, words[c.self])
	rest := comm.Bytes(mine)
	_ = s.EachRunIn(s.Spread.Axis, owners[c.self], lo, hi, func(_ int, run []byte) error {
		rest = rest[copy(rest, run):]
		return nil
	})
	all, err := comm.GatherSized(c.network, mine, words)
	for rank, theirs := range all {
		rest := comm.Bytes(theirs)
		for from, to := range s.Ranges(s.Spread.Axis, owners[rank], lo, hi) {
			rest = rest[copy(chunk[(from-lo)*s.ElemSize:(to-lo)*s.ElemSize], rest):]
		}
	}
	return err
}
