package compiler

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/inspect"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/opt"
	"github.com/troika/troika/internal/runtime/footprint"
)

// A typical call has arrays of typicalLength on each axis, scalars of that value, and a box
// that keeps clear of the arrays' edges.
const typicalLength, typicalLo, typicalHi = 1024, 16, 80

// explainOrder says how an ordered kernel runs in a typical call, or warns of an overlap that
// any other kernel has whatever its scalars are.
func explainOrder(kernel *ir.Kernel) string {
	k := &kernel.Desc
	box := footprint.Box{Rank: k.Rank}
	for axis := range k.Rank {
		box.Lo[axis], box.Hi[axis] = typicalLo, typicalHi
	}
	shapes, layouts := make([]footprint.Shape, len(k.Arrays)), make([]footprint.Layout, len(k.Arrays))
	for i, a := range k.Arrays {
		for axis := range a.Rank {
			shapes[i][axis] = typicalLength
		}
		if a.Rank == 1 { // it may be a flat grid
			shapes[i][0] = typicalLength * typicalLength * typicalLength
		}
		layouts[i] = footprint.Layout{ElemSize: a.ElemSize, Rank: a.Rank, Len: shapes[i]}
	}
	scalars := slices.Repeat([]uint64{typicalLength<<32 | typicalLength}, (k.ScalarBytes+7)/8)
	for i, mask := range footprint.ScalarMask(k) {
		if mask == ^uint64(0) {
			scalars[i] = typicalLength
		}
	}
	accesses := slices.DeleteFunc(footprint.Evaluate(k, box, shapes, scalars), func(a footprint.Access) bool {
		return k.Arrays[a.Array].Bins || k.InOrder == nil && slices.ContainsFunc(a.Index, readsScalar)
	})
	pairs := footprint.Pairs(accesses, layouts, func(i, j int) bool { return i == j })
	if k.InOrder != nil {
		order := footprint.OrderOf(&box, pairs)
		if order.Way(&box) == footprint.OneCore && inspect.Of(kernel) != nil {
			return fmt.Sprintf("  ordered; a call that is repeated may run as %q: %s\n", footprint.Levels, order.WhyLevels(k))
		}
		return fmt.Sprintf("  ordered; a typical call runs as %q: %s\n", order.Way(&box), order.Why(k, &box))
	}
	p, found := footprint.Collision(&box, pairs)
	if !found {
		return ""
	}
	return fmt.Sprintf("  warning: %s, so a call is refused unless its box keeps them apart; 'ordered' gives the plain loop's answer\n",
		footprint.DescribeMeeting(k, p.Write.Access, p.Other.Access))
}

// maxTotalsCost bounds the cost of a point that gets a loop for abi.InnerAxis.
const maxTotalsCost = 200

// totalsAxis computes abi.InOrder.Totals.
func totalsAxis(k *ir.Kernel) int {
	d := &k.Desc
	if d.Rank == 1 || !d.Loopless || d.Cost > maxTotalsCost || len(k.Results)+len(k.Locals) > 0 {
		return 0
	}
	unused := 1<<d.Rank - 1
	for _, a := range d.Accesses {
		for _, x := range a.Index {
			axes, ok := linearIn(x)
			if !ok || d.Arrays[a.Array].Bins {
				return 0
			}
			if a.Write {
				unused &^= axes
			}
		}
	}
	if bits.OnesCount(uint(unused)) != 1 || !opt.HasTotal(k, bits.TrailingZeros(uint(unused))) {
		return 0
	}
	return unused
}

// linearIn returns a bit for each loop index in a subscript, if it is linear in them.
func linearIn(e *abi.Expr) (axes int, ok bool) {
	switch {
	case e == nil:
	case e.Op == abi.Index:
		return 1 << e.N, true
	case e.Op == abi.Const, e.Op == abi.Scalar, e.Op == abi.Len:
		return 0, true
	case e.Op == abi.Add, e.Op == abi.Sub, e.Op == abi.Mul:
		x, xOK := linearIn(e.X)
		y, yOK := linearIn(e.Y)
		return x | y, xOK && yOK && (e.Op != abi.Mul || x == 0 || y == 0)
	}
	return 0, false
}

func readsScalar(e *abi.Expr) bool {
	return e != nil && (e.Op == abi.Scalar || readsScalar(e.X) || readsScalar(e.Y))
}
