package hybrid

import (
	"fmt"
	"slices"

	"github.com/troika/troika/internal/runtime/footprint"
)

// checkAliases looks for borrowed memory that the chain reaches by two names,
// as two arrays or through a pointer, and writes. Such a chain runs call by
// call on the host, where both names lead to the same bytes.
func (p *plan) checkAliases() error {
	shared := make([]bool, len(p.arrays))
	for i, u := range p.arrays {
		if u.home == nil {
			continue
		}
		for j, v := range p.arrays[:i] {
			if v.home != nil && (u.write || v.write) && footprint.Shares(&u.home.Layout, &v.home.Layout) {
				shared[i], shared[j] = true, true
			}
		}
		for j := range p.ops {
			o := &p.ops[j]
			for k := range o.pointers {
				if (u.write || k >= len(o.kernel.Pointers)) && footprint.Shares(&u.home.Layout, o.pointee(k)) {
					shared[i] = true
				}
			}
		}
	}
	if p.aliased = slices.Contains(shared, true); !p.aliased {
		return nil
	}
	for i := range p.ops {
		o := &p.ops[i]
		if o.isSwap() && o.slots[0] != o.slots[1] && (shared[o.slots[0]] || shared[o.slots[1]]) {
			return fmt.Errorf("%w: Swap of an array whose slice the chain also reaches through another array or a pointer", ErrOverlap)
		}
		if err := o.checkAliases(); err != nil {
			return err
		}
	}
	return nil
}

// checkAliases judges overlap between different arrays that wrap one memory.
func (o *op) checkAliases() error {
	if o.analysis == nil {
		return nil
	}
	layouts := make([]footprint.Layout, len(o.arrays))
	for i, a := range o.arrays {
		if a.home != nil {
			layouts[i] = a.home.Layout
		}
	}
	return o.analysis.checkOverlap(o.call, layouts, func(i, j int) bool {
		return o.arrays[i] != o.arrays[j] && footprint.Shares(&layouts[i], &layouts[j])
	})
}
