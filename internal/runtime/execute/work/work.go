// Package work has the units in which a chain is run.
package work

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute/bins"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/reduce"
	"github.com/troika/troika/internal/runtime/speed"
	"github.com/troika/troika/internal/runtime/tiling"
)

// Op is a call of a chain, with what it needs to run.
type Op struct {
	*chain.Op
	Loop               unsafe.Pointer // the chosen abi.Loop, or nil for the Go loops
	InOrder, Diagonals unsafe.Pointer // likewise, of abi.InOrder
	Stream             int            // abi.Span.Stream
	Short              ShortRows
	Speed              speed.Estimate // of a point on one thread
	Way                footprint.Way  // that an ordered call last took on the host
	Sums               bins.Accumulators
	InPlace            bins.InPlace
	Code               []handwritten.Code // by site, for a hand-written kernel

	_     [64]byte // every thread reads the fields above, and each run writes these
	Total reduce.Tree
	// Elapsed is the time that a point adds to a step on the host, on the threads and in the tiles
	// that it runs with. It is measured only where calls must be told apart.
	Elapsed speed.Estimate
	_       [64]byte
}

// ShortRows is a loop that replaces a call's own in short rows, if they have up to so many points.
type ShortRows struct {
	Loop   unsafe.Pointer
	Points int
}

// Seconds returns the time of the call on one thread, or 0 if that is unknown.
func (o *Op) Seconds() float64 {
	return cmp.Or(o.Speed.Pace(), o.InPlace.Speed.Pace()) * float64(o.Points)
}

// ExpireSpeeds has the next timings of the call replace the earlier ones.
func (o *Op) ExpireSpeeds() {
	o.Speed.Expire()
	o.InPlace.Speed.Expire()
}

// Stage is one call at one step, with the stores that its arrays have then.
type Stage struct {
	*Op
	Stores []*memory.Store
	IDs    []int // number the stores, from 0 up to the count of the chain's arrays
	Views  []abi.View
	Loaded []uint64 // the op's scalars, with any counters as they are at this step
	Frame  abi.Frame
	Live   bool // its results are wanted
	Step   int  // within its batch
	Carry  launch.Carry
	// Padding is what holds for the call's whole box.
	Padding abi.Padding

	counted []uint64 // room for Loaded
}

// Count gives the stage of a call that loads counters its own scalars. It is some steps into a
// batch that begins at call from.
func (s *Stage) Count(from, step int) {
	s.counted = s.AppendScalars(s.counted[:0], from, step)
	s.Loaded, s.Frame.Scalars = s.counted, unsafe.Pointer(&s.counted[0])
	s.FindPadding() // a counter may scale a subscript
}

// Settles reports whether the call has bins, and the accelerator that runs it is to add their
// sums to the arrays. It then reads and writes the whole of those.
func (s *Stage) Settles() bool { return s.Carry.Values != nil && len(s.Facts.Bins) > 0 }

// BinsResident reports whether accelerators may have rows of an array in which the call accumulates.
func (s *Stage) BinsResident() bool {
	return slices.ContainsFunc(s.Facts.Bins, func(arg int) bool { return s.Stores[arg].Resident() })
}

// Piece is a stage over part of its box.
type Piece struct {
	*Stage
	Part footprint.Box
}

// Rows returns the length of the part's first axis.
func (p *Piece) Rows() int { return p.Part.Hi[0] - p.Part.Lo[0] }

// UpToBins returns the first piece if the host is to settle its bins, and otherwise those before the next such.
func UpToBins(pieces []Piece) []Piece {
	for i := range pieces {
		if p := &pieces[i]; p.Accumulates() && !p.Settles() {
			return pieces[:max(i, 1)]
		}
	}
	return pieces
}

// AppendTiling appends pieces as package tiling sees them. Their chain has been surveyed.
func AppendTiling(stages []tiling.Stage, pieces []Piece) []tiling.Stage {
	for _, p := range pieces {
		stages = append(stages, tiling.Stage{Place: p.Place, Box: p.Part, Stores: p.IDs, Leaves: p.Live && p.Facts.FloatSum})
	}
	return stages
}

// Partial is a part of a call's results.
type Partial struct {
	Op   *Op
	Tree reduce.Tree
}

// Reset empties the partial, and makes it one of a call.
func (p *Partial) Reset(o *Op) {
	p.Op = o
	p.Tree.Reset(o.Kernel.Results, o.Facts.FloatSum)
}

// Deliver adds the partial to its call's total.
func (p *Partial) Deliver() { p.Op.Total.Merge(&p.Tree) }

// LeafCount returns a box's length along an axis, in leaves on the last.
func LeafCount(b *footprint.Box, axis int) int {
	if axis < b.Rank-1 {
		return b.Hi[axis] - b.Lo[axis]
	}
	return footprint.CeilDiv(b.Hi[axis], abi.LeafLen) - footprint.FloorDiv(b.Lo[axis], abi.LeafLen)
}

// FirstLeaf returns the number, within a call's box, of a part's first leaf.
func FirstLeaf(whole, part *footprint.Box) int {
	last, leaf := whole.Rank-1, 0
	for axis := range last {
		leaf = (leaf + part.Lo[axis] - whole.Lo[axis]) * LeafCount(whole, axis+1)
	}
	return leaf + footprint.FloorDiv(part.Lo[last], abi.LeafLen) - footprint.FloorDiv(whole.Lo[last], abi.LeafLen)
}

// Fault returns the error of a kernel that faulted at one of its sites. numbers ends the message.
func Fault(k *abi.Kernel, site int, numbers string) error {
	return fmt.Errorf("%w: kernel %s: %s: %s%s", errs.ErrFault, k.Name, k.Sites[site].Pos, k.Sites[site].What, numbers)
}

// Update stores a value only if it is new, so that other cores keep the line in their
// caches from one short run to the next.
func Update[T comparable](p *T, value T) {
	if *p != value {
		*p = value
	}
}
