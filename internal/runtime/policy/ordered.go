package policy

import (
	"cmp"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// orderedCall is the latest timed call of an ordered kernel.
type orderedCall struct {
	order     *footprint.Order
	box       footprint.Box
	inspected bool
}

// noteWays tells the report how the chain's ordered calls run.
func (t *Tracker) noteWays() {
	l := t.loop
	for i := 0; i < len(t.x.Ops) && t.x.Chain.Ordered; i++ {
		o := &t.x.Ops[i]
		if o.Points == 0 || o.Kernel.InOrder == nil {
			continue
		}
		if l.ordered == nil {
			l.ordered = map[*abi.Kernel]orderedCall{}
		}
		l.ordered[o.Kernel] = orderedCall{o.Order, o.Box, o.Order != nil && o.Way == footprint.Levels}
	}
}

// orderedStates describes the loop's ordered calls, by the name of their kernel. The caller holds mu.
func (l *Loop) orderedStates() (states []OrderedState) {
	for k, c := range l.ordered {
		if c.inspected {
			states = append(states, OrderedState{k.Name, footprint.Levels.String(), c.order.WhyLevels(k)})
		} else {
			states = append(states, OrderedState{k.Name, c.order.Way(&c.box).String(), c.order.Why(k, &c.box)})
		}
	}
	slices.SortFunc(states, func(a, b OrderedState) int { return cmp.Compare(a.Kernel, b.Kernel) })
	return states
}
