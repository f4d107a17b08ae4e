package chain

import (
	"cmp"
	"slices"

	"github.com/troika/troika/internal/runtime/footprint"
)

// wrappedIndex finds a binding's wrapped arrays by their addresses.
type wrappedIndex struct {
	built     bool
	slots     []int // in order
	byAddress []wrappedSpan
	found     []int
}

type wrappedSpan struct {
	slot, from, end int
	furthest        int // the greatest end among this one and those before it
}

// WrappedFor lists, in order, the slots of the wrapped arrays that a function may touch. If it
// has declared its data, that takes no time for the others. The list lasts until the next call.
func (b *Binding) WrappedFor(c *Call) []int {
	x := &b.wrapped
	if !x.built {
		x.build(b)
	}
	if !c.Func.Declared {
		return x.slots
	}
	x.found = x.found[:0]
	for _, a := range c.Arrays {
		if a.Home != nil {
			x.addNear(a.Home.Layout)
		}
	}
	for _, m := range c.Func.Memory {
		x.addNear(m.Layout())
	}
	slices.Sort(x.found)
	return slices.DeleteFunc(slices.Compact(x.found), func(slot int) bool {
		touches, _ := c.Touches(b.Arrays[slot])
		return !touches
	})
}

func (x *wrappedIndex) build(b *Binding) {
	x.built, x.slots, x.byAddress = true, x.slots[:0], x.byAddress[:0]
	for slot, a := range b.Arrays {
		if a.Home != nil {
			x.slots = append(x.slots, slot)
			x.byAddress = append(x.byAddress, wrappedSpan{slot: slot, from: a.Home.Address, end: a.Home.End()})
		}
	}
	slices.SortFunc(x.byAddress, func(a, b wrappedSpan) int { return cmp.Compare(a.from, b.from) })
	furthest := 0
	for i := range x.byAddress {
		furthest = max(furthest, x.byAddress[i].end)
		x.byAddress[i].furthest = furthest
	}
}

// addNear adds the arrays whose first and last bytes enclose some of a layout's.
func (x *wrappedIndex) addNear(l footprint.Layout) {
	after, _ := slices.BinarySearchFunc(x.byAddress, l.End(), func(s wrappedSpan, end int) int { return cmp.Compare(s.from, end) })
	for i := after - 1; i >= 0 && x.byAddress[i].furthest > l.Address; i-- {
		if s := &x.byAddress[i]; s.end > l.Address {
			x.found = append(x.found, s.slot)
		}
	}
}
