package chain

import (
	"slices"

	"github.com/troika/troika/internal/runtime/tiling"
)

// findGathers gives the ops that can have one a Gather with no place, and returns their passes.
// calls is the ops as they are surveyed.
//
// A gather is a small call that records elements of the chain's grid in arrays that only gathers
// use, as the receivers of a wave do. The elements can be listed ahead. Its pass saves them, and the
// call itself runs after the tiles of its group.
func (b *Binding) findGathers(ops []*Op, calls []tiling.Call) (gathers []*Pass, passes []tiling.Call) {
	for i := range b.Ops {
		o := &b.Ops[i]
		if o.Gather = nil; o != b.Main && o.mayRunAhead() && o.Kernel.Reads != nil {
			o.Gather = &Pass{}
		}
	}
	if !slices.ContainsFunc(ops, func(o *Op) bool { return o.Gather != nil }) {
		return nil, nil
	}
	for settled := false; !settled; { // a call that proves not to be one may rule out others
		used, written := b.usesBesideGathers()
		gathers, passes, settled = gathers[:0], passes[:0], true
		for i, o := range ops {
			if o.Gather == nil {
				continue
			}
			if pass, ok := b.gatherPass(o, &calls[i], used, written); ok {
				gathers, passes = append(gathers, o.Gather), append(passes, pass)
			} else {
				o.Gather, settled = nil, false
			}
		}
	}
	return gathers, passes
}

// usesBesideGathers says, by class, which arrays the other kernels use, and which they write.
func (b *Binding) usesBesideGathers() (used, written []bool) {
	used, written = make([]bool, len(b.Arrays)), make([]bool, len(b.Arrays))
	for i := range b.Ops {
		o := &b.Ops[i]
		if o.Points == 0 || o.Gather != nil {
			continue
		}
		for arg, slot := range o.Slots {
			class := b.Slots[slot].Class
			used[class], written[class] = true, written[class] || o.Facts.Writes[arg]
		}
	}
	return used, written
}

// gatherPass completes a call's Gather and returns the pass, if it is one.
func (b *Binding) gatherPass(o *Op, own *tiling.Call, used, written []bool) (pass tiling.Call, ok bool) {
	var saved []int
	for arg, class := range own.Classes {
		switch reads := o.Kernel.Reads; {
		case o.Facts.Writes[arg] && used[class]:
			return pass, false
		case slices.Contains(reads.Arrays, arg) && b.Slots[o.Slots[arg]].Write:
			return pass, false
		case written[class] && !slices.Contains(reads.Traced, arg):
			return pass, false
		case written[class]:
			saved = append(saved, arg)
		}
	}
	if len(saved) == 0 { // it has nothing to do in any tile
		pass, ok = tiling.Call{Box: b.Main.Box, Classes: own.Classes, Shapes: own.Shapes}, true
	} else {
		pass, ok = o.passOver(saved, own, false)
	}
	o.Gather.Box, o.Gather.Arrays = pass.Box, saved
	return pass, ok
}
