package footprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
)

// NoLag stands for a lag that is unbounded, or too long to be of use.
const NoLag = -1

// lags lists those that are tried, shortest first.
var lags = []int{0, 1, 2, 4, 8, NoLag}

// Order says how the points of a box depend on each other. Two do if they touch one element,
// and one of them writes it.
type Order struct {
	// Crosses says that points which depend on each other may differ on an axis. The box may be
	// cut across any other axis, and its parts run side by side.
	Crosses [abi.MaxAxes]bool
	// Carries says that they may differ on an axis and on none before it. With the carrying
	// axes and those before them held fixed, the points are independent.
	Carries [abi.MaxAxes]bool
	// Lag says, of points that first differ on an axis, how far the later one may be behind
	// the earlier on the next axis, in loop order.
	Lag [abi.MaxAxes - 1]int
	// Pivots is by axis. It is looked for only if no better way fits.
	Pivots [abi.MaxAxes]Pivot

	// Write and Other are two accesses by which points may meet.
	Write, Other *abi.Access
}

// Join returns the order with the dependences of both. o may be nil.
func (o *Order) Join(other *Order) *Order {
	if o == nil {
		return other
	}
	both := *o
	both.Pivots = [abi.MaxAxes]Pivot{}
	for axis := range both.Crosses {
		both.Crosses[axis], both.Carries[axis] = o.Crosses[axis] || other.Crosses[axis], o.Carries[axis] || other.Carries[axis]
	}
	for axis, lag := range other.Lag {
		both.Lag[axis] = lags[max(slices.Index(lags, lag), slices.Index(lags, o.Lag[axis]))]
	}
	return &both
}

// Pair is a write, and another access or the same, to memory that they may share.
type Pair struct {
	Write, Other             *Access
	WriteLayout, OtherLayout *Layout
}

// Pairs lists those among a call's accesses. share says whether two of its arrays have memory in common.
func Pairs(accesses []Access, layouts []Layout, share func(i, j int) bool) (pairs []Pair) {
	for i := range accesses {
		for j := range accesses {
			x, y := &accesses[i], &accesses[j]
			if listed := y.Write && j < i; x.Write && !listed && share(x.Array, y.Array) {
				pairs = append(pairs, Pair{x, y, &layouts[x.Array], &layouts[y.Array]})
			}
		}
	}
	return pairs
}

// Collision returns a pair by which two points of a box may meet, if there is one.
func Collision(box *Box, pairs []Pair) (_ Pair, found bool) {
	for _, p := range pairs {
		if !Collide(box, p.Write, p.Other, p.WriteLayout, p.OtherLayout) {
			continue
		}
		if Collide(box, p.Write, p.Write, p.WriteLayout, p.WriteLayout) {
			p.Other, p.OtherLayout = p.Write, p.WriteLayout // as in a[at[i]] += v, where no second array would help
		}
		return p, true
	}
	return Pair{}, false
}

// OrderOf returns how the points of a box depend on each other, or nil if they do not.
func OrderOf(box *Box, pairs []Pair) *Order {
	first, found := Collision(box, pairs)
	if !found {
		return nil
	}
	o := &Order{Write: first.Write.Access, Other: first.Other.Access}
	for _, p := range pairs {
		if m := newMeeting(box, p.Write, p.Other, p.WriteLayout, p.OtherLayout); m != nil {
			o.add(box, m)
		}
	}
	if box.Rank > 1 && o.Way(box) == OneCore {
		o.Pivots = pivotsOf(box, pairs)
	}
	return o
}

func (o *Order) add(box *Box, m *meeting) {
	for axis := range box.Rank {
		m.nodes = 0 // each axis has the whole budget
		across := anyDistance(0)
		across[axis][0] = 1
		o.Carries[axis] = o.Carries[axis] || m.firstDiffersOn(axis)
		o.Crosses[axis] = o.Crosses[axis] || o.Carries[axis] || m.possible(across)
		for axis < box.Rank-1 && o.Lag[axis] != NoLag && m.possible(behind(box, axis, o.Lag[axis])) {
			o.Lag[axis] = lags[1+slices.Index(lags, o.Lag[axis])]
		}
	}
}

// behind returns the distances of a point that is later on an axis, and more than lag behind on the next.
func behind(box *Box, axis, lag int) distances {
	d := anyDistance(axis)
	d[axis][0] = 1
	if opposed := (box.Reverse>>axis^box.Reverse>>(axis+1))&1 != 0; opposed {
		d[axis+1][0] = lag + 1
	} else {
		d[axis+1][1] = -lag - 1
	}
	return d
}

// Way is how the points of an ordered call are shared out.
type Way int

// The ways, from the best.
const (
	Independent Way = iota
	Lines           // the axes that no dependence crosses are cut
	Wavefront       // bands of the first axis follow each other along the second
	Steps           // the first axes are taken in turn, and the others are independent
	Pivots          // the first axis is taken in turn, and each step is cut at its pivots into blocks that are independent
	Levels          // OneCore, until an inspection of the index arrays shows blocks that are independent
	OneCore
)

func (w Way) String() string {
	return [...]string{"independent", "lines", "wavefront", "steps", "pivots", "levels", "one core"}[w]
}

// LastCarrier returns the last axis that carries a dependence.
func (o *Order) LastCarrier(rank int) int {
	axis := rank - 1
	for axis > 0 && !o.Carries[axis] {
		axis--
	}
	return axis
}

// Way returns the best for a box, given its order, which may be nil.
func (o *Order) Way(box *Box) Way {
	switch {
	case o == nil:
		return Independent
	case len(o.freeAxes(box)) > 0:
		return Lines
	case box.Rank > 1 && o.Lag[0] != NoLag:
		return Wavefront
	case o.LastCarrier(box.Rank) < box.Rank-1:
		return Steps
	case o.Pivots != [abi.MaxAxes]Pivot{}:
		return Pivots
	}
	return OneCore
}

func (o *Order) freeAxes(box *Box) (axes []string) {
	for axis := range box.Rank {
		if !o.Crosses[axis] && box.Hi[axis]-box.Lo[axis] > 1 {
			axes = append(axes, fmt.Sprint(axis))
		}
	}
	return axes
}

// Why says in words why a kernel's call takes its Way.
func (o *Order) Why(k *abi.Kernel, box *Box) string {
	if o == nil {
		return "no point touches what another writes"
	}
	meeting := DescribeMeeting(k, o.Write, o.Other)
	switch o.Way(box) {
	case Lines:
		return meeting + ", but only with the same index on axis " + strings.Join(o.freeAxes(box), " and ")
	case Wavefront:
		return fmt.Sprintf("%s, on every axis, and a later index of axis 0 is at most %d behind on axis 1", meeting, o.Lag[0])
	case Steps:
		return fmt.Sprintf("%s, but only with another index on an axis before %d", meeting, o.LastCarrier(box.Rank)+1)
	case Pivots:
		return meeting + ", but with one index on axis 0 only through the row or column that it names"
	}
	return meeting + ", and no cut of the box keeps them apart"
}

// WhyLevels is Why for the way that only an inspection can find.
func (o *Order) WhyLevels(k *abi.Kernel) string {
	return DescribeMeeting(k, o.Write, o.Other) + ", and index arrays decide which"
}

// DescribeMeeting names two accesses by which points may meet.
func DescribeMeeting(k *abi.Kernel, write, other *abi.Access) string {
	verb := "read"
	if other.Write {
		verb = "write"
	}
	return fmt.Sprintf("one point may write an element of %s (%s) that another may %s through %s (%s)",
		k.Arrays[write.Array].Name, k.Sites[write.Site].Pos, verb, k.Arrays[other.Array].Name, k.Sites[other.Site].Pos)
}

// Turns returns the part of b that an axis takes from one of its turns up to another,
// counted from 0 in loop order. It may be empty.
func (b Box) Turns(axis, from, to int) Box {
	lo, hi := b.Lo[axis], b.Hi[axis]
	from, to = max(from, 0), min(to, hi-lo)
	if b.Reverse>>axis&1 != 0 {
		b.Lo[axis], b.Hi[axis] = hi-to, hi-from
	} else {
		b.Lo[axis], b.Hi[axis] = lo+from, lo+to
	}
	return b
}

// Len returns the number of indices along an axis.
func (b *Box) Len(axis int) int { return b.Hi[axis] - b.Lo[axis] }
