package profile

import (
	"math"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// needs is what a point of a call's box asks of the machine, on average.
type needs struct {
	bytes            float64 // each element counts once for the call if it is read, and once if it is written
	read             float64 // those of the bytes that are read
	flops32, flops64 float64 // both 0 if the data decides
	scattered        bool    // the data decides which elements it touches
	rough            bool    // the counts are upper bounds
}

func needsOf(c *callOutline) (n needs) {
	k, points := c.kernel, float64(c.box.Points())
	if k == nil || points == 0 {
		return n
	}
	n.addBytes(c)
	n.bytes, n.read = n.bytes/points, n.read/points

	for _, f := range k.Flops {
		count := float64(f.Count)
		for _, trips := range f.Trips {
			count *= max(c.typical(trips), 0)
		}
		if c.box.Checker != 0 {
			count /= 2
		}
		if f.Single {
			n.flops32 += count
		} else {
			n.flops64 += count
		}
	}
	if sum := n.flops32 + n.flops64; math.IsNaN(sum) || math.IsInf(sum, 0) {
		n.flops32, n.flops64 = 0, 0
	} else if branchy := k.Work == abi.WorkByData || k.Work == abi.WorkByArguments && k.Loopless; sum > 0 && branchy {
		n.rough = true
	}
	return n
}

// touched bounds the elements that some accesses to one array reach, in two ways: the block round
// them all suits a stencil, and the sum of their own sizes suits two walls.
type touched struct {
	lo, hi footprint.Shape
	sum    float64
}

func (n *needs) addBytes(c *callOutline) {
	type use struct {
		arg   int // the first with its array
		write bool
	}
	k, uses := c.kernel, map[use]touched{}
	for _, a := range footprint.Evaluate(k, c.box, c.shapes, c.scalars) {
		if a.ReadsBack {
			continue
		}
		u := use{slices.Index(c.slots, c.slots[a.Array]), a.Write}
		all, seen := uses[u]
		block, reached := 1.0, float64(c.box.Points())
		for axis, s := range a.Subs {
			lo, hi := max(s.Min, 0), min(s.Max, c.shapes[a.Array][axis]-1)+1
			if block *= float64(max(hi-lo, 0)); !k.Loopless {
				reached *= float64(s.Hi) - float64(s.Lo) + 1
			}
			if seen {
				lo, hi = min(lo, all.lo[axis]), max(hi, all.hi[axis])
			}
			all.lo[axis], all.hi[axis] = lo, hi
		}
		all.sum += min(block, reached)
		uses[u] = all
		n.scattered = n.scattered || slices.ContainsFunc(a.Index, followsData)
	}
	for u, all := range uses {
		array, block := &k.Arrays[u.arg], 1.0
		for axis := range array.Rank {
			block *= float64(max(all.hi[axis]-all.lo[axis], 0))
		}
		bytes := min(block, all.sum) * float64(array.ElemSize)
		if n.bytes += bytes; !u.write {
			n.read += bytes
		}
	}
	n.rough = n.scattered
}

// followsData reports whether an expression has a value that the arguments do not bound closely.
func followsData(x *abi.Expr) bool {
	if x == nil {
		return false
	}
	return x.Op == abi.Unknown || x.Op == abi.Between && x.N == 0 || followsData(x.X) || followsData(x.Y)
}

// typical returns an expression's value in the middle of the box and of the loops round it, or NaN
// if the data decides it.
func (c *callOutline) typical(e *abi.Expr) float64 {
	switch {
	case e.Op == abi.Const:
		return float64(e.N)
	case e.Op == abi.Index:
		return float64(c.box.Lo[e.N]+c.box.Hi[e.N]-1) / 2
	case e.Op == abi.Scalar:
		return float64(footprint.ScalarValue(e, c.scalars))
	case e.Op == abi.Len:
		return float64(c.shapes[e.N][e.M])
	case e.Op == abi.Unknown, e.Op == abi.Between && e.N == 0:
		return math.NaN()
	}
	switch x, y := c.typical(e.X), c.typical(e.Y); e.Op {
	case abi.Between, abi.Either:
		return (x + y) / 2
	case abi.Add:
		return x + y
	case abi.Sub:
		return x - y
	case abi.Mul:
		if x == 0 || y == 0 { // even if the other is unknown
			return 0
		}
		return x * y
	case abi.Div:
		return math.Trunc(x / y)
	case abi.Mod:
		return math.Mod(x, y)
	case abi.Shl:
		return x * math.Exp2(y)
	case abi.Shr:
		return math.Floor(x / math.Exp2(y))
	case abi.Least:
		return min(x, y)
	case abi.Most:
		return max(x, y)
	}
	return math.NaN()
}
