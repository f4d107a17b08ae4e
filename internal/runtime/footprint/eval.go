package footprint

import (
	"fmt"
	"slices"

	"github.com/troika/troika/abi"
)

// MaxIndex bounds the size of a loop index, and MaxPoints the points in a box.
const (
	MaxIndex  = 1 << 56
	MaxPoints = 1 << 56
)

// PerAxis has a number for each loop index. Those past a box's Rank are 0.
type PerAxis = [abi.MaxAxes]int

// Box is a set of loop indices, with the fields of an abi.Span.
type Box struct {
	Rank    int
	Lo, Hi  PerAxis
	Checker int
	Reverse int // has bit a set if an ordered kernel takes axis a downward
}

// Equal is ==, in comparisons of single words. Wider ones stall on a box that has just been built.
func (b *Box) Equal(other *Box) bool {
	for axis := range b.Rank {
		if b.Lo[axis] != other.Lo[axis] || b.Hi[axis] != other.Hi[axis] {
			return false
		}
	}
	return b.Rank == other.Rank && b.Checker == other.Checker && b.Reverse == other.Reverse
}

// Reversed returns b with an axis marked in Reverse. One that no box has gets the bit after the last.
func (b Box) Reversed(axis int) Box {
	b.Reverse |= 1 << min(uint(axis), uint(len(b.Lo)))
	return b
}

// Span returns the span that covers all of b.
func (b *Box) Span() abi.Span {
	s := abi.Span{Checker: b.Checker}
	s.SetBounds(&b.Lo, &b.Hi)
	return s
}

// HasColour reports whether b's Checker keeps a point.
func (b *Box) HasColour(point PerAxis) bool {
	return b.Checker == 0 || (point[0]+point[1]+point[2]+point[3])&1 == b.Checker-1
}

// Points counts the box's points, of both colours.
func (b *Box) Points() int {
	n := 1
	for a := range b.Rank {
		n *= max(b.Hi[a]-b.Lo[a], 0)
	}
	return n
}

// Shape is an array's length along each axis.
type Shape = [abi.MaxRank]int

// Access is an abi.Access evaluated for one call.
type Access struct {
	*abi.Access
	Subs []Sub

	exact []*exact // the subscripts again, if one of them divides
}

// Elements returns how many different elements one point is sure to reach by an
// unchecked access: the trips of the inner loops that each have an axis to themselves.
func (a *Access) Elements() int {
	n, seen := 1, []int{0}
	for _, s := range a.Subs {
		if len(s.terms) == 1 && s.terms[0].step != 0 && !slices.Contains(seen, s.terms[0].id) {
			n, seen = n*(s.terms[0].last+1), append(seen, s.terms[0].id)
		}
	}
	return n
}

// Evaluate bounds each access that k can make over a box that is not empty.
func Evaluate(k *abi.Kernel, box Box, shapes []Shape, scalars []uint64) []Access {
	e := evaluator{box: &box, shapes: shapes, scalars: scalars}
	all := make([]Access, 0, len(k.Accesses))
	for i := range k.Accesses {
		a := Access{Access: &k.Accesses[i], Subs: make([]Sub, len(k.Accesses[i].Index))}
		e.never = false
		for axis, x := range a.Index {
			a.Subs[axis] = e.eval(x)
		}
		if slices.ContainsFunc(a.Index, divides) {
			a.exact = e.exactSubscripts(a.Index)
		}
		// Only an unchecked access is sure to lie inside the loop that is empty.
		if !e.never || !a.Unchecked {
			all = append(all, a)
		}
	}
	return all
}

// Prove returns an error for the first unchecked access that leaves its array.
func Prove(k *abi.Kernel, accesses []Access, shapes []Shape) error {
	for _, a := range accesses {
		for axis, s := range a.Subs {
			n := shapes[a.Array][axis]
			if inRange := s.Min >= 0 && s.Max < n; inRange || !a.Unchecked {
				continue
			}
			reach := fmt.Sprintf("indices %d to %d", s.Min, s.Max)
			if !s.bounded() {
				reach = "an index that overflows"
			}
			site := k.Sites[a.Site]
			return fmt.Errorf("%s: %s: the box reaches %s on axis %d of %s, whose length is %d",
				site.Pos, site.What, reach, axis, k.Arrays[a.Array].Name, n)
		}
	}
	return nil
}

// ScalarMask returns the bits of the scalar block that k's subscripts read.
func ScalarMask(k *abi.Kernel) []uint64 {
	mask := make([]uint64, (k.ScalarBytes+7)/8)
	var walk func(x *abi.Expr)
	walk = func(x *abi.Expr) {
		if x == nil {
			return
		}
		if x.Op == abi.Scalar {
			mask[x.N/8] |= ^uint64(0) >> (64 - 8*abs(x.M)) << (8 * (x.N % 8))
		}
		walk(x.X)
		walk(x.Y)
	}
	for _, a := range k.Accesses {
		for _, x := range a.Index {
			walk(x)
		}
	}
	return mask
}

type evaluator struct {
	box     *Box
	shapes  []Shape
	scalars []uint64
	never   bool // a Between was empty
}

func (e *evaluator) eval(x *abi.Expr) Sub {
	if x == nil {
		return unknown()
	}
	switch x.Op {
	case abi.Unknown:
		return unknown()
	case abi.Const:
		return between(x.N, x.N)
	case abi.Index:
		s := Sub{Div: 1, Min: e.box.Lo[x.N], Max: e.box.Hi[x.N] - 1}
		s.Coef[x.N] = 1
		return s
	case abi.Scalar:
		n := ScalarValue(x, e.scalars)
		return between(n, n)
	case abi.Len:
		return between(e.shapes[x.N][x.M], e.shapes[x.N][x.M])
	}
	return e.binary(x, e.eval(x.X), e.eval(x.Y))
}

// maxShift keeps a power of two below limit.
const maxShift = 60

func least(a, b int) int    { return min(a, b) }
func greatest(a, b int) int { return max(a, b) }

func (e *evaluator) binary(op *abi.Expr, x, y Sub) Sub {
	shift := y.constant() && y.Min >= 0 && y.Min < maxShift
	switch op.Op {
	case abi.Between:
		return e.span(op.N, x, y)
	case abi.Add:
		return add(x, y, e.box)
	case abi.Sub:
		return add(x, mul(y, between(-1, -1), e.box), e.box)
	case abi.Mul:
		return mul(x, y, e.box)
	case abi.Div:
		if y.constant() && y.Min > 0 {
			return quotient(x, y.Min, true, e.box)
		}
		if y.constant() && y.Min < 0 {
			return mul(quotient(x, -y.Min, true, e.box), between(-1, -1), e.box)
		}
	case abi.Mod:
		return remainder(x, y)
	case abi.Shl:
		if shift {
			return mul(x, between(1<<y.Min, 1<<y.Min), e.box)
		}
	case abi.Shr:
		if shift {
			return quotient(x, 1<<y.Min, false, e.box)
		}
	case abi.Least:
		return choose(x, y, least, least, e.box)
	case abi.Most:
		return choose(x, y, greatest, greatest, e.box)
	case abi.Either:
		return choose(x, y, least, greatest, e.box)
	}
	return unknown()
}

// span bounds a variable that runs from x to y.
func (e *evaluator) span(id int, x, y Sub) Sub {
	if x.Min > y.Max {
		e.never = true
		return between(x.Min, x.Min)
	}
	s := between(x.Min, y.Max)
	moveTogether := x.Coef == y.Coef && x.plain() && y.plain()
	if !s.bounded() || !moveTogether || y.Hi < x.Lo {
		return s
	}
	// The variable is x plus a count, which keeps the gaps in x.
	count := between(0, y.Hi-x.Lo)
	if x.Lo != x.Hi {
		gap := add(y, mul(x, between(-1, -1), e.box), e.box)
		count = between(0, max(gap.Max, 0))
	} else if len(count.terms) > 0 {
		count.terms[0].id = id
	}
	sum := add(x, count, e.box)
	sum.Min, sum.Max = max(sum.Min, s.Min), min(sum.Max, s.Max)
	return sum
}

// Rows returns the half-open ranges of an axis of length n that the subscript
// may reach from part of its box. A range is empty unless lo < hi.
func (s *Sub) Rows(part *Box, n int) [2][2]int {
	first, end := max(s.Min, 0), min(s.Max+1, n)
	if !s.Follows() {
		return [2][2]int{{first, end}}
	}
	var c Checked // the whole box did not overflow
	lo, hi := c.Extremes(s.Coef, part)
	lo, hi = FloorDiv(lo+s.Lo, s.Div), FloorDiv(hi+s.Hi, s.Div)+1
	if s.Wrap == 0 {
		return [2][2]int{{max(lo, first), min(hi, end)}}
	}
	if end > s.Wrap || hi-lo >= s.Wrap {
		return [2][2]int{{first, end}}
	}
	turns := FloorDiv(lo, s.Wrap) * s.Wrap
	lo, hi = lo-turns, hi-turns
	return [2][2]int{{max(lo, first), min(hi, end)}, {first, min(hi-s.Wrap, end)}}
}

// ScalarValue returns the integer that a Scalar expression stands for.
func ScalarValue(x *abi.Expr, scalars []uint64) int {
	spare := 64 - 8*abs(x.M)
	word := scalars[x.N/8] >> (8 * (x.N % 8)) << spare
	if x.M < 0 {
		return int(word) >> spare
	}
	return int(word >> spare)
}
