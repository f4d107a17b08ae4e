package chain

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

// maxFootprints is how many boxes and shapes are remembered for one kernel.
const maxFootprints = 256

// Facts is what is worked out once for a kernel.
type Facts struct {
	FloatSum bool   // its results depend on the order of their terms
	Writes   []bool // by array
	Bins     []int  // the arrays that accumulate
	// Mask has the bits of the scalar block that subscripts read. If the kernel is
	// Dynamic, some of them come from *T parameters.
	Mask    []uint64
	Dynamic bool

	kernel      *abi.Kernel
	handwritten bool
	work        abi.Work

	mu         sync.RWMutex
	provers    map[string]*footprint.Prover
	footprints map[string]*Footprint
}

// Footprint is what a call touches, given its box, lengths and scalars. It never changes.
type Footprint struct {
	Shapes   []footprint.Shape
	Accesses []footprint.Access // all but those to bins
	Fills    []bool             // by array: every byte is written and none is read

	verdict func() error     // why the call is refused
	order   *footprint.Order // set by verdict
}

func newFacts(c *Call) *Facts {
	k := c.Kernel
	f := &Facts{
		FloatSum: k.SumsFloats(), Writes: make([]bool, len(k.Arrays)), Mask: footprint.ScalarMask(k),
		kernel: k, handwritten: c.Hand != nil, work: k.Work,
		provers: map[string]*footprint.Prover{}, footprints: map[string]*Footprint{},
	}
	for _, a := range k.Accesses {
		f.Writes[a.Array] = f.Writes[a.Array] || a.Write
	}
	for i, a := range k.Arrays {
		if a.Bins {
			f.Bins, f.Writes[i] = append(f.Bins, i), true
		}
	}
	f.Dynamic = readsPointers(k, f.Mask)
	if k.Work == abi.WorkByArguments && len(k.Pointers) > 0 { // they may change at any step
		f.work = abi.WorkByData
	}
	return f
}

// readsPointers reports whether a mask of a kernel's scalar block has bits of its *T parameters.
func readsPointers(k *abi.Kernel, mask []uint64) bool {
	return slices.ContainsFunc(k.Pointers, func(p abi.Pointer) bool {
		return slices.ContainsFunc(memory.BytesOf(mask)[p.Offset:][:p.Size], func(b byte) bool { return b != 0 })
	})
}

// appendSharing appends a key for which of a call's arrays are the same.
func appendSharing(key []byte, slots []int) []byte {
	for _, slot := range slots {
		key = binary.AppendUvarint(key, uint64(slices.Index(slots, slot)))
	}
	return key
}

// prover returns the prover for calls whose arrays are in some slots.
func (f *Facts) prover(slots []int) *footprint.Prover {
	key := appendSharing(make([]byte, 0, 32), slots)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.provers[string(key)] == nil {
		f.provers[string(key)] = footprint.NewProver(f.kernel, slots)
	}
	return f.provers[string(key)]
}

// footprint returns that of a call whose box is not empty.
func (f *Facts) footprint(o *Op) *Footprint {
	key := appendSharing(make([]byte, 0, 256), o.Slots)
	put := func(values ...int) {
		for _, v := range values {
			key = binary.AppendVarint(key, int64(v))
		}
	}
	put(o.Box.Lo[:]...)
	put(o.Box.Hi[:]...)
	put(o.Box.Checker, o.Box.Reverse)
	for _, a := range o.Arrays {
		put(a.Dims()...)
	}
	for i, mask := range f.Mask {
		put(int(o.Loaded[i] & mask))
	}
	f.mu.RLock()
	known := f.footprints[string(key)]
	f.mu.RUnlock()
	if known != nil {
		return known
	}
	known = newFootprint(o)
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.footprints) >= maxFootprints {
		clear(f.footprints)
	}
	f.footprints[string(key)] = known
	return known
}

func newFootprint(o *Op) *Footprint {
	k, box, slots := o.Kernel, o.Box, o.Slots
	f := &Footprint{Fills: make([]bool, len(slots)), Shapes: make([]footprint.Shape, len(slots))}
	layouts := make([]footprint.Layout, len(slots))
	for i, a := range o.Arrays {
		f.Shapes[i], layouts[i] = a.Shape, a.Dense(nil).Layout
	}
	f.Accesses = footprint.Evaluate(k, box, f.Shapes, o.Loaded)
	if err := footprint.Prove(k, f.Accesses, f.Shapes); err != nil {
		f.verdict = func() error { return fmt.Errorf("kernel %s: %w: %w", k.Name, errs.ErrRange, err) }
		return f
	}
	f.Accesses = slices.DeleteFunc(f.Accesses, func(a footprint.Access) bool { return k.Arrays[a.Array].Bins })
	f.verdict = sync.OnceValue(func() (err error) {
		f.order, err = f.checkOverlap(k, &box, layouts, func(i, j int) bool { return slots[i] == slots[j] })
		return err
	})
	if k.InOrder != nil && (f.verdict() != nil || f.order != nil) {
		return f // two points may write one element, so counting them shows nothing
	}
	for _, a := range f.Accesses {
		reads := func(other footprint.Access) bool { return !other.Write && slots[other.Array] == slots[a.Array] }
		if a.Write && covers(&a, &box, &layouts[a.Array]) && !slices.ContainsFunc(f.Accesses, reads) {
			f.Fills[a.Array] = true
		}
	}
	return f
}

// covers reports whether a write is sure to reach every byte of its array. No two
// points write one element, so it is enough to count them.
func covers(a *footprint.Access, box *footprint.Box, l *footprint.Layout) bool {
	return footprint.Overwrites(box, []footprint.Access{*a}, a.Array, l.ElemSize) && box.Points()*a.Elements()*l.ElemSize == l.End()
}

// checkOverlap refuses a call in which two points may meet, looking at each pair of its
// arrays that share memory. For an ordered kernel it returns how they depend on each other instead.
func (f *Footprint) checkOverlap(k *abi.Kernel, box *footprint.Box, layouts []footprint.Layout, share func(i, j int) bool) (*footprint.Order, error) {
	for i, bins := range k.Arrays {
		for j, other := range k.Arrays {
			if bins.Bins && i != j && share(i, j) {
				return nil, fmt.Errorf("kernel %s: %w: %s accumulates in memory that is also passed as %s; use separate arrays",
					k.Name, errs.ErrOverlap, bins.Name, other.Name)
			}
		}
	}
	pairs := footprint.Pairs(f.Accesses, layouts, share)
	if k.InOrder != nil {
		return footprint.OrderOf(box, pairs), nil
	}
	p, found := footprint.Collision(box, pairs)
	if !found {
		return nil, nil
	}
	return nil, fmt.Errorf("kernel %s: %w: %s; %s", k.Name, errs.ErrOverlap, footprint.DescribeMeeting(k, p.Write.Access, p.Other.Access), remedies(k, p))
}

// remedies lists the ways to keep two points from meeting, the likeliest first.
func remedies(k *abi.Kernel, p footprint.Pair) string {
	const ordered = "mark the kernel 'ordered' for the plain loop's answer"
	readsIt := func(a abi.Access) bool { return !a.Write && a.Array == p.Write.Array }
	switch {
	case !p.Other.Write:
		return ordered + ", or else write to a second array and Swap, or sweep a Checker box"
	case slices.ContainsFunc(k.Accesses, readsIt):
		return fmt.Sprintf("if points only add to it, or take a min or max, add accumulate=%s to the directive; or else %s", k.Arrays[p.Write.Array].Name, ordered)
	}
	return ordered + ", or else give each point elements of its own, or use accumulate="
}
