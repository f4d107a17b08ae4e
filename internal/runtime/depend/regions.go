package depend

import (
	"math/bits"
	"slices"
	"sort"
)

// regions indexes ranges of addresses. Each class is sorted by start, and holds
// lengths within a factor of two, so a search for overlaps need not look far back.
type regions[T any] struct {
	classes      [bits.UintSize + 1][]*region[T]
	occupied     uint // a bit for each class that has been used
	count, sweep int
}

type region[T any] struct {
	Datum[T]
	lo, hi uintptr
}

// Memory returns the datum for some bytes of memory, at least one. Uses of
// ranges that overlap conflict. The datum must be used before the next call.
func (g *Graph[T]) Memory(address uintptr, size int) *Datum[T] {
	all, lo, hi := &g.regions, address, address+uintptr(size)
	class := bits.Len(uint(size))
	for _, r := range all.from(class, lo) {
		if r.lo > lo {
			break
		} else if r.hi == hi {
			return &r.Datum
		}
	}
	if all.count >= all.sweep {
		all.dropIdle(g.last)
	}
	added := &region[T]{lo: lo, hi: hi}
	for rest := all.occupied; rest != 0; rest &= rest - 1 {
		c := bits.TrailingZeros(rest)
		for _, r := range all.from(c, lo-min(lo, 1<<c)) {
			if r.lo >= hi {
				break
			} else if r.hi > lo {
				r.overlaps, added.overlaps = append(r.overlaps, &added.Datum), append(added.overlaps, &r.Datum)
			}
		}
	}
	at := len(all.classes[class]) - len(all.from(class, lo))
	all.classes[class] = slices.Insert(all.classes[class], at, added)
	all.occupied |= 1 << class
	all.count++
	return &added.Datum
}

// from returns the regions of a class that start at lo or later.
func (all *regions[T]) from(class int, lo uintptr) []*region[T] {
	list := all.classes[class]
	return list[sort.Search(len(list), func(i int) bool { return list[i].lo >= lo }):]
}

// dropIdle forgets the regions that can no longer hold up or stop a task.
func (all *regions[T]) dropIdle(newest uint64) {
	idle := func(d *Datum[T]) bool {
		// A task added before a failure was forgiven may still reach it through an overlap.
		return d.users == 0 && !d.stops(newest) &&
			(d.failure == nil || !slices.ContainsFunc(d.overlaps, func(o *Datum[T]) bool { return o.users > 0 }))
	}
	all.count = 0
	for c := range all.classes {
		all.classes[c] = slices.DeleteFunc(all.classes[c], func(r *region[T]) bool { return idle(&r.Datum) })
		all.count += len(all.classes[c])
	}
	for _, list := range all.classes {
		for _, r := range list {
			r.overlaps = slices.DeleteFunc(r.overlaps, idle)
		}
	}
	all.sweep = 2*all.count + 256
}
