package chain

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/tiling"
)

// maxAheadPoints is the most points of a call that runs before the tiles of its group, on one thread.
const maxAheadPoints = 1 << 14

// Pass stands in tiles for a small call that may touch any elements of some arrays of the chain's
// grid. Those can be listed ahead, and what is left is a pass over the arrays that lies on the grid
// like any other call. A scatter is such a call that does nothing but accumulate; see also findGathers.
type Pass struct {
	Arrays []int         // among the kernel's
	Box    footprint.Box // all their elements
	Place  *tiling.Place
}

// mayRunAhead reports whether a call has no effect but on arrays, and is short.
func (o *Op) mayRunAhead() bool {
	return o.Footprint() != nil && o.Points <= maxAheadPoints && len(o.Kernel.Results) == 0 && o.Hand == nil && o.Kernel.InOrder == nil
}

// scatterPass returns the pass of a call that can be a scatter, given the call as it is surveyed.
// onGrid says which classes of arrays any call accesses.
func (o *Op) scatterPass(own *tiling.Call, onGrid []bool) (pass tiling.Call, ok bool) {
	if len(o.Facts.Bins) == 0 || !o.mayRunAhead() || slices.ContainsFunc(own.Accesses, func(a footprint.Access) bool { return a.Write }) {
		return pass, false
	}
	if slices.ContainsFunc(o.Facts.Bins, func(arg int) bool { return !onGrid[own.Classes[arg]] }) {
		return pass, false
	}
	return o.passOver(o.Facts.Bins, own, true)
}

// passOver returns a pass over some of a call's arrays, if they have one shape that the grid can cover.
func (o *Op) passOver(args []int, own *tiling.Call, write bool) (pass tiling.Call, ok bool) {
	first := o.Arrays[args[0]]
	if first.Rank > tiling.MaxRank || first.Len == 0 {
		return pass, false
	}
	pass = tiling.Call{Box: footprint.Box{Rank: first.Rank}, Classes: own.Classes, Shapes: own.Shapes}
	subs := make([]footprint.Sub, first.Rank)
	for axis, n := range first.Dims() {
		pass.Box.Hi[axis], subs[axis] = n, footprint.Sub{Div: 1, Max: n - 1}
		subs[axis].Coef[axis] = 1
	}
	for _, arg := range args {
		if !slices.Equal(o.Arrays[arg].Dims(), first.Dims()) {
			return pass, false
		}
		pass.Accesses = append(pass.Accesses, footprint.Access{Access: &abi.Access{Array: arg, Write: write}, Subs: subs})
	}
	return pass, true
}

// findScatters gives the ops that can have one a Scatter with no place, marks those that feed
// them, and returns their passes. calls is the ops as they are surveyed.
func (b *Binding) findScatters(ops []*Op, calls []tiling.Call) (scatters []*Pass, passes []tiling.Call) {
	for _, o := range ops {
		o.Scatter, o.FeedsScatter = nil, false
	}
	if !slices.ContainsFunc(ops, (*Op).Accumulates) {
		return nil, nil
	}
	onGrid, input := make([]bool, len(b.Arrays)), make([]bool, len(b.Arrays))
	for _, c := range calls {
		for _, a := range c.Accesses {
			onGrid[c.Classes[a.Array]] = true
		}
	}
	for i, o := range ops {
		if pass, ok := o.scatterPass(&calls[i], onGrid); ok {
			o.Scatter = &Pass{Arrays: o.Facts.Bins, Box: pass.Box}
			scatters, passes = append(scatters, o.Scatter), append(passes, pass)
			for _, a := range calls[i].Accesses {
				input[pass.Classes[a.Array]] = true
			}
		}
	}
	for i, o := range ops {
		feeds := func(a footprint.Access) bool { return a.Write && input[calls[i].Classes[a.Array]] }
		o.FeedsScatter = len(o.Facts.Bins) == 0 && o.mayRunAhead() && slices.ContainsFunc(calls[i].Accesses, feeds)
	}
	return scatters, passes
}
