package footprint

import (
	"math/bits"
	"slices"

	"github.com/troika/troika/abi"
)

const (
	// maxBlocks is the most pieces into which a read is cut before a bitmap takes over.
	maxBlocks = 1 << 10
	// maxBitmap is the most elements that are followed one by one.
	maxBitmap = 1 << 32
)

// Written is the elements of an array that some accesses are sure to have written. It works
// with rectangular blocks, and with a bitmap only once those cannot settle a question: for
// strided, flat and checkered accesses, and to find an element that is missing.
type Written struct {
	Rank  int
	Shape Shape
	// BlocksOnly forgoes the bitmap, so that whatever needs one is taken to be missing.
	BlocksOnly bool

	writes []lattice
	bitmap []uint64
	marked int // how many of the writes it has
}

// block is a half-open range on each axis of an array.
type block struct{ lo, hi Shape }

// lattice is the elements within a block that lie some strides from an origin.
type lattice struct {
	block
	origin  Shape
	strides []stride
	colour  int // if it is not 0, 1 + the parity of the sum of the counts of coloured strides
}

// stride is a move that is made from 0 to count-1 times.
type stride struct {
	move     Shape
	count    int
	coloured bool
}

// Certain reports whether each point of a call is sure to reach all that the access stands for.
func (a *Access) Certain() bool {
	return a.Unchecked && !slices.ContainsFunc(a.Subs, func(s Sub) bool { return !s.plain() })
}

// Add takes in a write that is Certain.
func (w *Written) Add(a *Access, box *Box) { w.writes = append(w.writes, w.latticeOf(a, box)) }

// Lacks looks for an element that a read may reach, and that is not written. If there is one
// but the array is too large to say where, at is nil.
func (w *Written) Lacks(a *Access, box *Box) (at []int, lacks bool) {
	read := w.latticeOf(a, box)
	if w.isEmpty(&read.block) || w.blocksHold(read.block) {
		return nil, false
	}
	if len(w.writes) == 0 && read.colour == 0 && w.isSolid(&read) {
		return read.lo[:w.Rank], true
	}
	elements := 1
	for _, n := range w.Shape[:w.Rank] {
		elements *= n
	}
	if elements > maxBitmap || w.BlocksOnly {
		return nil, true
	}
	w.mark(elements)
	w.eachWord(&read, func(word int, mask uint64) bool {
		if missing := mask &^ w.bitmap[word]; missing != 0 {
			at = w.subscripts(64*word + bits.TrailingZeros64(missing))
		}
		return at == nil
	})
	return at, at != nil
}

func (w *Written) subscripts(index int) []int {
	at := make([]int, w.Rank)
	for axis := w.Rank - 1; axis >= 0; axis-- {
		at[axis], index = index%w.Shape[axis], index/w.Shape[axis]
	}
	return at
}

// latticeOf returns what a Certain access reaches, and at least what any other may.
func (w *Written) latticeOf(a *Access, box *Box) lattice {
	var l lattice
	loops, shared := make([]stride, box.Rank), map[int]int{}
	for axis, s := range a.Subs {
		l.lo[axis], l.hi[axis] = max(s.Min, 0), min(s.Max+1, w.Shape[axis])
		if !s.plain() || !s.bounded() || s.Hi-s.Lo > w.Shape[axis] {
			s = between(l.lo[axis], l.hi[axis]-1)
		}
		l.origin[axis] = s.Lo
		for loop := range loops {
			l.origin[axis] += s.Coef[loop] * box.Lo[loop]
			loops[loop].move[axis] = s.Coef[loop]
		}
		for _, t := range s.terms {
			l.origin[axis] -= min(t.step, 0) * t.last
			at, ok := shared[t.id]
			if !ok || t.id == 0 {
				at, shared[t.id] = len(l.strides), len(l.strides)
				l.strides = append(l.strides, stride{count: t.last + 1})
			}
			l.strides[at].move[axis] = t.step
		}
	}
	corner := 0
	for loop := range loops {
		loops[loop].count, loops[loop].coloured = box.Hi[loop]-box.Lo[loop], box.Checker != 0
		corner += box.Lo[loop]
	}
	if box.Checker != 0 {
		l.colour = 1 + (box.Checker-1-corner)&1
	}
	l.strides = slices.DeleteFunc(append(l.strides, loops...), func(s stride) bool {
		return s.count == 1 || s.move == Shape{} && !s.coloured
	})
	return l
}

func (w *Written) isEmpty(b *block) bool {
	for axis := range w.Rank {
		if b.lo[axis] >= b.hi[axis] {
			return true
		}
	}
	return false
}

// isSolid reports whether a lattice has every element of its block.
func (w *Written) isSolid(l *lattice) bool {
	for axis := range w.Rank {
		var along []stride
		for _, s := range l.strides {
			only := Shape{}
			if only[axis] = s.move[axis]; s.move[axis] != 0 && s.move != only {
				return false
			} else if s.move[axis] != 0 {
				along = append(along, s)
			}
		}
		slices.SortFunc(along, func(s, t stride) int { return abs(s.move[axis]) - abs(t.move[axis]) })
		first, width := l.origin[axis], 1
		for _, s := range along {
			if abs(s.move[axis]) > width {
				return false
			}
			first, width = first+min(s.move[axis], 0)*(s.count-1), width+abs(s.move[axis])*(s.count-1)
		}
		if first > l.lo[axis] || first+width < l.hi[axis] {
			return false
		}
	}
	return l.colour == 0
}

// blocksHold reports whether the solid writes are enough to cover a block.
func (w *Written) blocksHold(b block) bool {
	left := []block{b}
	for i := 0; i < len(w.writes) && len(left) > 0 && len(left) <= maxBlocks; i++ {
		if write := &w.writes[i]; w.isSolid(write) {
			var rest []block
			for _, b := range left {
				rest = w.appendOutside(rest, b, &write.block)
			}
			left = rest
		}
	}
	return len(left) == 0
}

// appendOutside appends the parts of b that lie outside another block.
func (w *Written) appendOutside(parts []block, b block, other *block) []block {
	common := b
	for axis := range w.Rank {
		common.lo[axis], common.hi[axis] = max(b.lo[axis], other.lo[axis]), min(b.hi[axis], other.hi[axis])
	}
	if w.isEmpty(&common) {
		return append(parts, b)
	}
	for axis := range w.Rank {
		before, after := b, b
		before.hi[axis], after.lo[axis] = common.lo[axis], common.hi[axis]
		for _, part := range [...]block{before, after} {
			if !w.isEmpty(&part) {
				parts = append(parts, part)
			}
		}
		b.lo[axis], b.hi[axis] = common.lo[axis], common.hi[axis]
	}
	return parts
}

// mark brings the bitmap up to date.
func (w *Written) mark(elements int) {
	if w.bitmap == nil {
		w.bitmap = make([]uint64, CeilDiv(elements, 64))
	}
	for ; w.marked < len(w.writes); w.marked++ {
		w.eachWord(&w.writes[w.marked], func(word int, mask uint64) bool {
			w.bitmap[word] |= mask
			return true
		})
	}
}

// eachWord passes a lattice's elements to f, as bits of the bitmap's words, until f returns false.
func (w *Written) eachWord(l *lattice, f func(word int, mask uint64) bool) {
	last, run := w.Rank-1, 1
	var next Shape
	next[last] = 1
	var strides []stride
	for _, s := range l.strides {
		if s.move == next && !s.coloured {
			run += s.count - 1
		} else {
			strides = append(strides, s)
		}
	}
	var walk func(at Shape, depth, parity int) bool
	walk = func(at Shape, depth, parity int) bool {
		if depth == len(strides) {
			return l.colour != 0 && parity&1 != l.colour-1 || w.eachWordOfRun(&l.block, &at, run, f)
		}
		s := &strides[depth]
		for range s.count {
			if !walk(at, depth+1, parity) {
				return false
			}
			for axis := range abi.MaxRank {
				at[axis] += s.move[axis]
			}
			if s.coloured {
				parity++
			}
		}
		return true
	}
	walk(l.origin, 0, 0)
}

// eachWordOfRun is eachWord for so many elements along the last axis, as far as they lie in a block.
func (w *Written) eachWordOfRun(b *block, at *Shape, run int, f func(word int, mask uint64) bool) bool {
	last, row := w.Rank-1, 0
	for axis := range last {
		if at[axis] < b.lo[axis] || at[axis] >= b.hi[axis] {
			return true
		}
		row = (row + at[axis]) * w.Shape[axis+1]
	}
	for lo, hi := row+max(at[last], b.lo[last]), row+min(at[last]+run, b.hi[last]); lo < hi; {
		n := min(hi-lo, 64-lo%64)
		if !f(lo/64, ^uint64(0)>>(64-n)<<(lo%64)) {
			return false
		}
		lo += n
	}
	return true
}

// Anywhere returns the access with subscripts that may have any value.
func (a Access) Anywhere() Access {
	checked := *a.Access
	checked.Unchecked = false
	return Access{Access: &checked, Subs: slices.Repeat([]Sub{unknown()}, len(a.Subs))}
}
