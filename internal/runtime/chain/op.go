package chain

import (
	"slices"

	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/tiling"
)

// Op is a call in a binding.
type Op struct {
	*Call
	Link
	Loaded []uint64 // the scalars, with *T parameters filled in
	Points int
	// Place is where the call lies on the chain's grid, once the binding is surveyed.
	Place *tiling.Place
	// Scatter and Gather, likewise, are set if the call is one, and FeedsScatter if it is a small
	// one that writes what a scatter reads.
	Scatter, Gather *Pass
	FeedsScatter    bool
	// Order is nil unless the kernel is ordered, and its points depend on each other.
	Order *footprint.Order

	sound     bool // it has points, and is proved for the scalars in Loaded
	footprint *Footprint
	anyCount  *Footprint       // if it is Foreseen
	ownOrder  *footprint.Order // less what points share through different arrays that wrap one memory
}

// Accumulates reports whether the call is a kernel with bins.
func (o *Op) Accumulates() bool { return o.hasBins() }

// Work returns a rough count of the call's operations.
func (o *Op) Work() float64 { return float64(o.Points) * float64(max(o.Kernel.Cost, 1)) }

// Footprint returns what the call touches. It is nil for an empty box, and for a call
// whose subscripts read a *T until that has been loaded, unless it is Foreseen.
func (o *Op) Footprint() *Footprint {
	if !o.Foreseen || o.Points == 0 {
		return o.loadedFootprint()
	}
	if o.anyCount == nil {
		o.anyCount = o.footprintAtAnyCount()
	}
	return o.anyCount
}

// loadedFootprint returns what the call touches with the scalars that were last judged.
func (o *Op) loadedFootprint() *Footprint {
	if o.footprint == nil && o.sound {
		o.footprint = o.Facts.footprint(o)
	}
	return o.footprint
}

// Rows returns the indices on the first axis of one of its arrays that the call may touch
// from a part of its box.
func (o *Op) Rows(a *memory.Array, part *footprint.Box) (rows rowset.Set) {
	f := o.Footprint()
	if f == nil {
		return rowset.Of(0, a.Shape[0])
	}
	for _, access := range f.Accesses {
		if o.Arrays[access.Array] == a {
			for _, run := range access.Subs[0].Rows(part, a.Shape[0]) {
				rows = rows.With(run[0], run[1])
			}
		}
	}
	return rows
}

// sameFootprint reports whether another call of the op's kernel touches the same elements.
func (o *Op) sameFootprint(c *Call) bool {
	if !c.Box.Equal(&o.Box) {
		return false
	}
	for i, a := range c.Arrays {
		if a != o.Arrays[i] && !slices.Equal(a.Dims(), o.Arrays[i].Dims()) {
			return false
		}
	}
	for i, mask := range o.Facts.Mask {
		if (c.Scalars[i]^o.Scalars[i])&mask != 0 {
			return false
		}
	}
	return true
}

// judge refuses a call with points that leaves its arrays, or in which two may meet.
func (o *Op) judge(shapes *[]footprint.Shape) error {
	*shapes = sized(*shapes, len(o.Arrays))
	for i, a := range o.Arrays {
		(*shapes)[i] = a.Shape
	}
	o.ownOrder = nil
	if !o.prover.Proves(&o.Box, *shapes, o.Loaded) {
		f := o.Facts.footprint(o)
		if err := f.verdict(); err != nil {
			return err
		}
		o.footprint, o.ownOrder = f, f.order
	}
	o.sound, o.Order = true, o.ownOrder
	return nil
}

// MayCut reports whether parts of the call's box, cut across an axis, can run side by side.
func (o *Op) MayCut(axis int) bool { return o.Order == nil || !o.Order.Crosses[axis] }

// load copies in the *T parameters, and reports whether subscripts read new values.
func (o *Op) load() (changed bool) {
	loaded, mask := memory.BytesOf(o.Loaded), memory.BytesOf(o.Facts.Mask)
	for i, p := range o.Kernel.Pointers {
		value := memory.BytesAt(o.Pointers[i], p.Size)
		for at := 0; o.Facts.Dynamic && at < p.Size && !changed; at++ {
			changed = (value[at]^loaded[p.Offset+at])&mask[p.Offset+at] != 0
		}
		copy(loaded[p.Offset:], value)
	}
	return changed
}

// sameScalars reports whether another call of the op's kernel has its scalars.
func (o *Op) sameScalars(c *Call) bool {
	return slices.Equal(o.Scalars, c.Scalars) && (c.Hand == nil || slices.Equal(o.Hand.Values, c.Hand.Values))
}
