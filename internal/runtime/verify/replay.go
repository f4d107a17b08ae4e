package verify

import (
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/troika/troika/abi"
)

// The Go function is given up after this many ticks. A process that is stopped
// for a while, as by a debugger, loses only one.
const (
	tick     = 100 * time.Millisecond
	maxTicks = 20
)

// replay calls the Go function at each of s's points, until judge returns an error.
func replay(s *Sample, judge func(p *point, agrees bool) error) error {
	verdict := make(chan error, 1)
	go func() {
		var err error
		defer func() { verdict <- err }()
		arrays := map[bool][]*standIn{} // by whether the trial is small
		for _, p := range s.points {
			if arrays[p.small] == nil {
				for i := range s.Arrays {
					a := &standIn{Array: &s.Kernel.Arrays[i], lengths: p.lengths[i].Len}
					defer a.free()
					arrays[p.small] = append(arrays[p.small], a)
				}
			}
			if agrees, ran := s.replay(p, arrays[p.small]); ran {
				if err = judge(p, agrees); err != nil {
					return
				}
			}
		}
	}()
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for range maxTicks {
		select {
		case err := <-verdict:
			return err
		case <-ticks.C:
		}
	}
	if fuses {
		return nil // a loop that waits for an exact value may now miss it
	}
	return stale("the Go function does not end where the generated code does")
}

func (s *Sample) replay(p *point, arrays []*standIn) (agrees, ran bool) {
	places := make([][]byte, len(p.cells))
	defer func() {
		for _, place := range places {
			clear(place)
		}
		for _, a := range arrays {
			a.reset()
		}
	}()
	places[0] = p.cells[0].work
	for i, c := range p.cells[1:] {
		if places[i+1] = arrays[c.array].place(c.index); places[i+1] == nil {
			return false, false
		}
		copy(places[i+1], c.before)
	}
	args, ok := s.arguments(p, arrays)
	if !ok {
		return false, false
	}
	results, panics := call(s.sig.fn, args)
	if panics || p.faults {
		// A kernel cannot reach past the length of a package's slice, as Go can.
		return panics == p.faults, panics || len(s.origin.Variables) == 0
	}
	for i, r := range results {
		reflect.NewAt(r.Type(), unsafe.Pointer(&places[0][8*i])).Elem().Set(r)
	}
	for i, c := range p.cells {
		for j, l := range c.leaves {
			gap, tolerance := l.gap(places[i], c.after), 0.0
			if fuses && l.isFloat() && gap > 0 && !math.IsInf(gap, 1) {
				if tolerance = l.unit(c.after); i < len(p.tolerance) {
					tolerance = max(tolerance, p.tolerance[i][j])
				}
			}
			if gap > noiseMargin*tolerance {
				return false, true
			}
		}
	}
	return true, true
}

func (s *Sample) arguments(p *point, arrays []*standIn) (args []reflect.Value, ok bool) {
	for _, i := range p.at[:s.Box.Rank] {
		args = append(args, reflect.ValueOf(i))
	}
	block := unsafe.Pointer(&append(slices.Clone(p.scalars), 0)[0]) // the last parameter may be empty
	for _, offset := range s.sig.offsets {
		switch t := s.sig.fn.Type().In(len(args)); {
		case offset < 0:
			if !arrays[0].ready() {
				return nil, false
			}
			args, arrays = append(args, reflect.NewAt(t, unsafe.Pointer(&arrays[0].root)).Elem()), arrays[1:]
		case t.Kind() == reflect.Pointer:
			args = append(args, reflect.NewAt(t.Elem(), unsafe.Add(block, offset)).Convert(t))
		default:
			args = append(args, reflect.NewAt(t, unsafe.Add(block, offset)).Elem())
		}
	}
	return args, true
}

func call(fn reflect.Value, args []reflect.Value) (results []reflect.Value, panics bool) {
	defer func() { panics = recover() != nil }()
	if fn.Type().IsVariadic() {
		return fn.CallSlice(args), false
	}
	return fn.Call(args), false
}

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
	*abi.Array
	lengths [abi.MaxRank]int
	root    header
	blank   [abi.MaxRank]header
	spare   [abi.MaxRank][]header
	lent    []loan
	mapped  [][]byte
	failed  bool
}

type loan struct {
	to   *header
	axis int
}

// ready reports whether there is memory for a.
func (a *standIn) ready() bool {
	if a.root.data == nil {
		for axis := a.Rank - 1; axis >= 0; axis-- {
			a.blank[axis] = a.newSlice(axis)
		}
		a.root = a.blank[0]
	}
	return !a.failed
}

func (a *standIn) newSlice(axis int) header {
	n := a.lengths[axis]
	if axis < a.Rank-1 {
		return header{unsafe.Pointer(&slices.Repeat(a.blank[axis+1:][:1], max(n, 1))[0]), n, n}
	}
	if bytes := n * a.ElemSize; bytes > maxOnHeap {
		memory, err := reserve(bytes)
		if a.failed = a.failed || err != nil; err == nil {
			a.mapped = append(a.mapped, memory)
		}
		return header{unsafe.Pointer(unsafe.SliceData(memory)), n, n}
	}
	return header{unsafe.Pointer(&make([]uint64, n*a.ElemSize/8+1)[0]), n, n}
}

// maxOnHeap is the most bytes in a row that is quicker to clear than to map.
const maxOnHeap = 64 << 10

// place returns the memory of an element, or nil if there is none to be had.
func (a *standIn) place(index [abi.MaxRank]int) []byte {
	if !a.ready() {
		return nil
	}
	s := &a.root
	for axis := 1; axis < a.Rank; axis++ {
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
	return unsafe.Slice((*byte)(unsafe.Add(s.data, index[a.Rank-1]*a.ElemSize)), a.ElemSize)
}

// reset makes every slice blank again.
func (a *standIn) reset() {
	for _, l := range slices.Backward(a.lent) {
		a.spare[l.axis], *l.to = append(a.spare[l.axis], *l.to), a.blank[l.axis]
	}
	a.lent = a.lent[:0]
}

func (a *standIn) free() {
	for _, memory := range a.mapped {
		release(memory)
	}
}
