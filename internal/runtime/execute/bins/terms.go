package bins

import (
	"cmp"
	"iter"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

const (
	// Over fewTerms are sorted by digits of radixBits.
	fewTerms, radixBits = 256, 11
	// Terms on over manyRows rows fetch all the rows between from an accelerator.
	manyRows = 256
)

// IsSparse reports whether a call has so few points for its bins that their terms are listed.
func (all *Accumulators) IsSparse(o *chain.Op) bool {
	all.Describe(o)
	for i := range *all {
		if !(*all)[i].lists(o) {
			return false
		}
	}
	return len(*all) > 0
}

// Overflowed reports whether the call last had more terms than its lists held.
func (all Accumulators) Overflowed() bool {
	for i := range all {
		if all[i].overflowed {
			return true
		}
	}
	return false
}

func (a *Accumulator) lists(o *chain.Op) bool { return o.Points <= a.format.ListRoom(a.count()) }

// staysListed reports whether the lists are expected to hold all of a call's terms.
func (a *Accumulator) staysListed(o *chain.Op) bool { return a.lists(o) && !a.overflowed }

// AllListed reports whether every term so far is in a list.
func (a *Accumulator) AllListed() bool {
	return !a.filled && !slices.ContainsFunc(a.threads[:a.used], func(t *abi.ThreadBins) bool { return !t.AllListed() })
}

// Listed returns the terms, if AllListed. They last until the call is settled.
func (a *Accumulator) Listed() []abi.Term {
	a.terms = a.terms[:0]
	for _, t := range a.threads[:a.used] {
		a.terms = append(a.terms, t.List()...)
	}
	return a.terms
}

// TakeListed appends the terms in the order of their bins, if AllListed, and ends the call.
func (a *Accumulator) TakeListed(terms []abi.Term) []abi.Term {
	first := len(terms)
	for _, t := range a.threads[:a.used] {
		terms = append(terms, t.List()...)
		t.EndList()
	}
	a.sort(terms[first:])
	a.used, a.overflowed = 0, false
	return terms
}

// Adopt puts other terms in the place of those that are listed. It keeps those in some rows of an axis.
func (a *Accumulator) Adopt(terms []abi.Term, axis int, rows rowset.Set) {
	for _, t := range a.threads[:a.used] {
		t.EndList()
	}
	a.used, a.overflowed = 0, false
	a.adopted = slices.DeleteFunc(terms, func(t abi.Term) bool {
		row := a.index(t, axis)
		return !slices.ContainsFunc(rows, func(r rowset.Range) bool { return r.Lo <= row && row < r.Hi })
	})
	a.sort(a.adopted)
}

// index returns that of a term's element along an axis.
func (a *Accumulator) index(t abi.Term, axis int) int {
	return t.Bin / (a.format.Bins * a.Layout.Stride[axis]) % a.Layout.Len[axis]
}

func (a *Accumulator) sort(terms []abi.Term) {
	byBin := func(x, y abi.Term) int { return cmp.Compare(x.Bin, y.Bin) }
	if len(terms) <= fewTerms || slices.IsSortedFunc(terms, byBin) {
		slices.SortFunc(terms, byBin)
		return
	}
	a.spare = slices.Grow(a.spare[:0], len(terms))[:len(terms)]
	from, to := terms, a.spare
	for shift := 0; a.count()*a.format.Bins>>shift > 0; shift += radixBits {
		const mask = 1<<radixBits - 1
		var starts [mask + 1]int
		for _, t := range from {
			starts[t.Bin>>shift&mask]++
		}
		total := 0
		for digit, n := range &starts {
			starts[digit], total = total, total+n
		}
		for _, t := range from {
			at := &starts[t.Bin>>shift&mask]
			to[*at] = t
			*at++
		}
		from, to = to, from
	}
	copy(terms, from)
}

// byBin yields the terms of each bin, from sorted ones.
func byBin(terms []abi.Term) iter.Seq[[]abi.Term] {
	return func(yield func([]abi.Term) bool) {
		for len(terms) > 0 {
			n := 1
			for n < len(terms) && terms[n].Bin == terms[0].Bin {
				n++
			}
			if !yield(terms[:n]) {
				return
			}
			terms = terms[n:]
		}
	}
}

func (a *Accumulator) settleBin(into *memory.Block, terms []abi.Term) {
	a.format.SettleTerms(unsafe.Add(into.Data, into.Offset(terms[0].Bin/a.format.Bins)), terms)
}

// settleTerms settles sorted terms. Accelerators keep the rows that have none.
func (a *Accumulator) settleTerms(s *memory.Store, terms []abi.Term) error {
	if len(terms) > 0 && s.Resident() {
		var rows rowset.Set
		axis := s.Axis()
		for _, t := range terms {
			row := a.index(t, axis)
			if rows = rows.With(row, row+1); len(rows) > manyRows {
				rows = rowset.Set{rows.Hull()}
			}
		}
		if err := s.Pull(rows); err != nil {
			return err
		}
		s.Wrote(nil, rows)
	}
	if err := s.Poisoned(); err != nil {
		return err
	}
	for own := range byBin(terms) {
		a.settleBin(&s.Block, own)
	}
	return nil
}

// SettleIn settles those of some sorted terms whose elements are in a box. It first calls
// before, unless there are none. Threads may call it for boxes that are apart.
func (a *Accumulator) SettleIn(into *memory.Block, box *footprint.Box, terms []abi.Term, before func()) {
	from := func(row int) int {
		at, _ := slices.BinarySearchFunc(terms, row*a.Layout.Stride[0]*a.format.Bins, func(t abi.Term, bin int) int { return cmp.Compare(t.Bin, bin) })
		return at
	}
	for own := range byBin(terms[from(box.Lo[0]):from(box.Hi[0])]) {
		inside := true
		for axis := 1; axis < box.Rank && inside; axis++ {
			i := a.index(own[0], axis)
			inside = box.Lo[axis] <= i && i < box.Hi[axis]
		}
		if inside {
			before()
			a.settleBin(into, own)
		}
	}
}
