package verify

import (
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
)

// header is a slice of any type.
type header struct {
	data     unsafe.Pointer
	len, cap int
}

const headerSize = int(unsafe.Sizeof(header{}))

// standIn is nested slices with an array's lengths. They share one blank slice
// for each axis, but for those that lead to an element that has been placed.
// Only the pages that are touched take memory.
type standIn struct {
	shape
	root   header
	blank  [abi.MaxRank]header
	spare  [abi.MaxRank][]header
	lent   []loan
	mapped [][]byte
	failed bool
}

type shape struct {
	rank, elemSize int
	lengths        [abi.MaxRank]int
}

type loan struct {
	to   *header
	axis int
}

// ready reports whether there is memory for a.
func (a *standIn) ready() bool {
	if a.root.data == nil {
		for axis := a.rank - 1; axis >= 0; axis-- {
			a.blank[axis] = a.newSlice(axis)
		}
		a.root = a.blank[0]
	}
	return !a.failed
}

func (a *standIn) newSlice(axis int) header {
	n := a.lengths[axis]
	if axis < a.rank-1 {
		return header{unsafe.Pointer(&slices.Repeat(a.blank[axis+1:][:1], max(n, 1))[0]), n, n}
	}
	if bytes := n * a.elemSize; bytes > maxOnHeap {
		memory, err := reserve(bytes)
		if a.failed = a.failed || err != nil; err == nil {
			a.mapped = append(a.mapped, memory)
		}
		return header{unsafe.Pointer(unsafe.SliceData(memory)), n, n}
	}
	return header{unsafe.Pointer(&make([]uint64, n*a.elemSize/8+1)[0]), n, n}
}

// maxOnHeap is the most bytes in a row that is quicker to clear than to map.
const maxOnHeap = 64 << 10

// place returns the memory of an element, or nil if there is none to be had.
func (a *standIn) place(index [abi.MaxRank]int) []byte {
	if !a.ready() {
		return nil
	}
	s := &a.root
	for axis := 1; axis < a.rank; axis++ {
		if s = (*header)(unsafe.Add(s.data, index[axis-1]*headerSize)); s.data != a.blank[axis].data {
			continue
		}
		if n := len(a.spare[axis]); n > 0 {
			*s, a.spare[axis] = a.spare[axis][n-1], a.spare[axis][:n-1]
		} else {
			*s = a.newSlice(axis)
		}
		if a.lent = append(a.lent, loan{s, axis}); a.failed {
			return nil
		}
	}
	return unsafe.Slice((*byte)(unsafe.Add(s.data, index[a.rank-1]*a.elemSize)), a.elemSize)
}

// reset makes every slice blank again.
func (a *standIn) reset() {
	for _, l := range slices.Backward(a.lent) {
		a.spare[l.axis], *l.to = append(a.spare[l.axis], *l.to), a.blank[l.axis]
	}
	a.lent = a.lent[:0]
}
