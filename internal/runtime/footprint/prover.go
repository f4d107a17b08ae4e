package footprint

import (
	"slices"

	"github.com/troika/troika/abi"
)

// A Prover shows that a call is in range and has no overlap, in a few multiplications
// and with no allocation. All that depends only on the kernel is done once, when it is
// made. It knows only affine subscripts: what it cannot show is left to Evaluate,
// Prove and Collide.
type Prover struct {
	hopeless bool
	ranges   []rangeCheck
	pairs    [][]subscriptPair // the accesses that some boxes and scalars may make meet
}

// rangeCheck stands for the unchecked subscripts of one family along one axis.
type rangeCheck struct {
	array, axis  int
	subscript    affine
	fixed        *line // the subscript in numbers, if it is constant
	below, above int   // the extremes of their constants, less that of subscript
}

// subscriptPair is the subscripts of two accesses along one axis.
type subscriptPair struct{ x, y affine }

// NewProver returns the prover for the calls of a kernel in which the arrays with
// equal numbers are one array.
func NewProver(k *abi.Kernel, arrays []int) *Prover {
	p := &Prover{}
	subscripts := make([][]*affine, len(k.Accesses)) // nil where one is not affine
	for i, a := range k.Accesses {
		subscripts[i] = make([]*affine, len(a.Index))
		for axis, x := range a.Index {
			if form, ok := asAffine(x); ok {
				subscripts[i][axis] = &form
			}
		}
	}
	p.addRanges(k, subscripts)
	for i, array := range k.Arrays {
		shared := slices.Index(arrays, arrays[i]) < i || slices.Contains(arrays[i+1:], arrays[i])
		p.hopeless = p.hopeless || array.Bins && shared
	}
	for i := range k.Accesses {
		x := &k.Accesses[i]
		if !x.Write || k.Arrays[x.Array].Bins {
			continue
		}
		for j := range k.Accesses {
			y := &k.Accesses[j]
			if arrays[x.Array] == arrays[y.Array] && (!y.Write || j >= i) && !otherFields(x, y) {
				p.addPair(k.Rank, subscripts[i], subscripts[j])
			}
		}
	}
	return p
}

func (p *Prover) addRanges(k *abi.Kernel, subscripts [][]*affine) {
	type key struct {
		array, axis int
		family      string
	}
	known := map[key]int{}
	for i, a := range k.Accesses {
		if !a.Unchecked {
			continue
		}
		for axis, s := range subscripts[i] {
			if s == nil {
				p.hopeless = true
				return
			}
			family := key{a.Array, axis, s.family()}
			if _, ok := known[family]; !ok {
				known[family] = len(p.ranges)
				p.ranges = append(p.ranges, rangeCheck{array: a.Array, axis: axis, subscript: *s})
				if e := (arguments{}); s.isConstant() {
					if l := e.line(s); !e.tooLarge {
						p.ranges[known[family]].fixed = &l
					}
				}
			}
			r := &p.ranges[known[family]]
			shift := s.offset.constant - r.subscript.offset.constant
			r.below, r.above = min(r.below, shift), max(r.above, shift)
		}
	}
}

// otherFields reports whether two accesses touch different bytes of any element.
func otherFields(x, y *abi.Access) bool {
	return x.Size != 0 && y.Size != 0 && (x.Offset >= y.Offset+y.Size || y.Offset >= x.Offset+x.Size)
}

// addPair notes two accesses to one array, unless no box can make two points meet by them.
func (p *Prover) addPair(rank int, xs, ys []*affine) {
	var all, constant []subscriptPair
	for axis, x := range xs {
		if y := ys[axis]; x != nil && y != nil {
			if all = append(all, subscriptPair{*x, *y}); x.isConstant() && y.isConstant() {
				constant = append(constant, subscriptPair{*x, *y})
			}
		}
	}
	largest := Box{Rank: rank, Lo: PerAxis{-small, -small, -small, -small}, Hi: PerAxis{small, small, small, small}}
	if e := (arguments{}); !e.apart(constant, &largest) || e.tooLarge {
		p.pairs = append(p.pairs, all)
	}
}

// isConstant reports whether no scalar or length has a part in the subscript.
func (a *affine) isConstant() bool {
	parts := append(a.coef[:len(a.coef):len(a.coef)], a.offset)
	for _, l := range a.inner {
		parts = append(parts, l.scale, l.from, l.to)
	}
	return !slices.ContainsFunc(parts, func(u uniform) bool { return u.varying != nil })
}

// Proves reports whether a call over a box that is not empty is surely sound.
func (p *Prover) Proves(box *Box, shapes []Shape, scalars []uint64) bool {
	if p.hopeless || min(box.Lo[0], box.Lo[1], box.Lo[2], box.Lo[3]) < -small || max(box.Hi[0], box.Hi[1], box.Hi[2], box.Hi[3]) > small {
		return false
	}
	e := arguments{shapes: shapes, scalars: scalars}
	for i := range p.ranges {
		r := &p.ranges[i]
		l := r.fixed
		if l == nil {
			l = new(e.line(&r.subscript))
		}
		if lo, hi := l.reach(box); lo+r.below < 0 || hi+r.above >= shapes[r.array][r.axis] {
			return false
		}
	}
	for _, pair := range p.pairs {
		if !e.apart(pair, box) {
			return false
		}
	}
	return !e.tooLarge
}

// apart reports whether no two points of a box can meet by two accesses: either some
// axis keeps the accesses apart, or equal subscripts imply equal loop indices.
func (e *arguments) apart(subscripts []subscriptPair, box *Box) bool {
	var implied [abi.MaxAxes]bool
	for i := range subscripts {
		x, y := e.line(&subscripts[i].x), e.line(&subscripts[i].y)
		xLo, xHi := x.reach(box)
		yLo, yHi := y.reach(box)
		if xHi < yLo || yHi < xLo {
			return true
		}
		if x.coef == y.coef && isPositional(x.coef, max(x.hi-y.lo, y.hi-x.lo), box) {
			for axis, c := range x.coef {
				implied[axis] = implied[axis] || c != 0
			}
		}
	}
	for axis := range box.Rank {
		if !implied[axis] && box.Hi[axis]-box.Lo[axis] > 1 {
			return false
		}
	}
	return true
}

// isPositional reports whether the loop indices act like the digits of a number: a step
// of each outweighs all that the lighter ones, and the offsets, can make up.
func isPositional(coef PerAxis, offsets int, box *Box) bool {
	for axis := range box.Rank {
		weight, others := abs(coef[axis]), offsets
		for lighter := range box.Rank {
			if lighter != axis && abs(coef[lighter]) <= weight {
				others += abs(coef[lighter]) * (box.Hi[lighter] - box.Lo[lighter] - 1)
			}
		}
		if weight != 0 && box.Hi[axis]-box.Lo[axis] > 1 && weight <= others {
			return false
		}
	}
	return true
}
