package chain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
)

// fewNames is the most that are compared pair by pair.
const fewNames = 8

// name is one way in which a chain reaches a user's memory: a wrapped array, or a pointer.
type name struct {
	layout footprint.Layout
	write  bool
	slot   int // -1 for a pointer
	lo, hi int // bounds on its bytes, in some order of addresses
	shared bool
}

// checkAliases looks for wrapped memory that the chain reaches by two names and writes.
func (b *Binding) checkAliases() error {
	names := make([]name, 0, fewNames)
	for slot, a := range b.Arrays {
		if a.Home != nil {
			names = append(names, name{layout: a.Home.Layout, write: b.Slots[slot].Write, slot: slot})
		}
	}
	for i := range b.Ops {
		for j := range b.Ops[i].Pointers {
			m := b.Ops[i].Pointee(j)
			names = append(names, name{layout: m.Layout(), write: m.Write, slot: -1})
		}
	}
	markShared(names, 0)
	if !slices.ContainsFunc(names, func(n name) bool { return n.shared }) {
		return nil
	}
	b.Aliased, b.division = true, b.oneByOne()
	shared := make([]bool, len(b.Arrays))
	for _, n := range names {
		if n.shared && n.slot >= 0 {
			shared[n.slot] = true
		}
	}
	for i := range b.Ops {
		o := &b.Ops[i]
		if o.IsSwap() && o.Slots[0] != o.Slots[1] && (shared[o.Slots[0]] || shared[o.Slots[1]]) {
			return fmt.Errorf("%w: Swap of an array whose slice the chain also reaches through another array or a pointer", errs.ErrOverlap)
		}
		if err := o.checkAliases(); err != nil {
			return err
		}
	}
	return nil
}

// markShared marks the names that share a byte with another, of which one is written.
//
// Many names are first sorted into runs whose bounds overlap. The blocks of one matrix
// interleave, so each such run is sorted again by its place within a row, and so on
// for each axis.
func markShared(names []name, level int) {
	if len(names) <= fewNames || !setBounds(names, level) {
		markPairs(names)
		return
	}
	slices.SortFunc(names, func(a, b name) int { return cmp.Compare(a.lo, b.lo) })
	for len(names) > 0 {
		n := 1
		for end := names[0].hi; n < len(names) && names[n].lo < end; n++ {
			end = max(end, names[n].hi)
		}
		markShared(names[:n], level+1)
		names = names[n:]
	}
}

// setBounds gives the names their addresses at level 0. At each further level it takes
// them modulo the next stride of the largest name, and fails if there is none.
func setBounds(names []name, level int) bool {
	if level == 0 {
		for i := range names {
			names[i].lo, names[i].hi = names[i].layout.Address, names[i].layout.End()
		}
		return true
	}
	model := slices.MaxFunc(names, func(a, b name) int { return cmp.Compare(a.layout.Rank, b.layout.Rank) }).layout
	if level >= model.Rank {
		return false
	}
	period := model.Stride[level-1] * model.ElemSize
	for i := range names {
		n := &names[i]
		folded := n.layout // its steps by whole periods change nothing
		for axis := range folded.Rank {
			if folded.Stride[axis]*folded.ElemSize%period == 0 {
				folded.Stride[axis] = 0
			}
		}
		n.lo = ((folded.Address-model.Address)%period + period) % period
		if n.hi = n.lo + folded.End() - folded.Address; n.hi > period {
			n.lo, n.hi = 0, period
		}
	}
	return true
}

func markPairs(names []name) {
	if !slices.ContainsFunc(names, func(n name) bool { return n.slot >= 0 }) {
		return
	}
	for i := range names {
		x := &names[i]
		for j := 0; x.write && j < len(names); j++ {
			y := &names[j]
			if i != j && (x.slot >= 0 || y.slot >= 0) && (!x.shared || !y.shared) && footprint.Shares(&x.layout, &y.layout) {
				x.shared, y.shared = true, true
			}
		}
	}
}

// checkAliases judges overlap between different arrays that wrap one memory.
func (o *Op) checkAliases() error {
	f := o.loadedFootprint()
	if f == nil {
		return nil
	}
	layouts := make([]footprint.Layout, len(o.Arrays))
	for i, a := range o.Arrays {
		if a.Home != nil {
			layouts[i] = a.Home.Layout
		}
	}
	for _, pair := range o.Kernel.Copies {
		if to, from := &layouts[pair[0]], &layouts[pair[1]]; *to != *from && footprint.Shares(to, from) {
			return fmt.Errorf("kernel %s: %w: it copies from %s to %s, which wrap overlapping memory; pass one array as both, or separate ones",
				o.Kernel.Name, errs.ErrOverlap, o.Kernel.Arrays[pair[1]].Name, o.Kernel.Arrays[pair[0]].Name)
		}
	}
	order, err := f.checkOverlap(o.Kernel, &o.Box, layouts, func(i, j int) bool {
		return o.Slots[i] != o.Slots[j] && footprint.Shares(&layouts[i], &layouts[j])
	})
	if o.Order = o.ownOrder; order != nil {
		o.Order = o.ownOrder.Join(order)
	}
	return err
}
