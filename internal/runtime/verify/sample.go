package verify

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// The bounds on a sample.
const (
	runs, runLength = 5, 4    // of neighbouring points, which share pages
	trialWork       = 2500    // trips of loops, and cellWork for each element
	lastResortWork  = 1 << 16 // for one point, if none has ended
	cellWork        = 8
	maxLength       = 4096 // of an axis that is not the last, which takes a slice for each index
	enough          = 6    // points, of a call's own size

	// A small call has these lengths, and keeps those up to keptLength.
	smallLength, smallFlatLength, keptLength = 8, 64, 32
)

// Call is a call of a kernel's last form. The data is only read, and may be in any state.
type Call struct {
	Kernel   *abi.Kernel
	Box      footprint.Box
	Scalars  []uint64
	Pointers []unsafe.Pointer // the *T parameters first
	Arrays   []abi.View       // the call's own; Data is nil if it cannot be read now
	Tables   [][]byte         // the package variables that follow them
}

// lengths returns a view with no data for each of the kernel's arrays.
func (c *Call) lengths() (views []abi.View) {
	for _, a := range c.Arrays {
		views = append(views, abi.View{Len: a.Len})
	}
	for _, data := range c.Tables {
		views = append(views, abi.View{Len: [abi.MaxRank]int{len(data) / c.Kernel.Arrays[len(views)].ElemSize}})
	}
	return views
}

// Sample holds points at which the generated code has run, each on a copy of its data.
type Sample struct {
	Call
	origin *abi.Origin
	sig    signature
	*workspace
}

// trial is a way to choose points and their data.
type trial struct {
	box     footprint.Box
	lengths []abi.View
	made    bool // its data is made up
	small   bool
}

// Take runs the generated code at some points of a call that has any. A call's data is
// often all zeros until earlier calls have run, so it also makes up data, and a
// smaller call if the points of this one take too long.
func Take(o *abi.Origin, c Call) *Sample {
	s := &Sample{Call: c, origin: o, sig: signatureOf(o.Func, c.Kernel.Rank), workspace: takeWorkspace()}
	s.Scalars = slices.Clone(c.Scalars)
	for i, p := range c.Kernel.Pointers {
		peek(bytesOf(s.Scalars)[p.Offset:][:p.Size], c.Pointers[i])
	}
	whole, small := &trial{box: c.Box, lengths: c.lengths()}, &trial{box: c.Box, lengths: c.lengths(), made: true, small: true}
	for i := range c.Arrays {
		rank := c.Kernel.Arrays[i].Rank
		for axis, n := range c.Arrays[i].Len[:rank] {
			if axis < rank-1 {
				whole.lengths[i].Len[axis] = min(n, maxLength)
			}
			if rank == 1 {
				small.lengths[i].Len[axis] = min(n, smallFlatLength)
			} else if n > keptLength {
				small.lengths[i].Len[axis] = smallLength
			}
		}
	}
	for axis := range c.Box.Rank {
		small.box.Lo[axis], small.box.Hi[axis] = 0, min(smallLength, max(c.Box.Hi[axis], 1))
	}
	r := &runner{Sample: s, random: rand.New(rand.NewPCG(1, 2))}
	r.try(whole, trialWork)
	if len(s.points) > 0 || r.work > 0 {
		r.try(&trial{box: c.Box, lengths: whole.lengths, made: true}, trialWork)
	}
	if s.ended() < 2*enough {
		r.try(small, trialWork)
	}
	if s.ended() == 0 {
		r.try(small, lastResortWork)
	}
	return s
}

// ended counts the points that came to their end with no fault.
func (s *Sample) ended() (n int) {
	for _, p := range s.points {
		if !p.faults {
			n++
		}
	}
	return n
}

// try adds the points of a trial, for as long as its work lasts.
func (r *runner) try(t *trial, work int) {
	r.work = work
	count := runs * runLength
	if !t.made {
		count = min(count, t.box.Points())
	}
	for n := 0; n < count && r.work > 0; n++ {
		r.now = point{trial: t, at: nthPoint(&t.box, n), scalars: r.Scalars, first: len(r.cells)}
		if r.foretell() {
			r.now.end = len(r.cells)
			r.points = append(r.points, r.now)
		} else {
			r.cells = r.cells[:r.now.first]
		}
	}
}

// nthPoint visits all of a small box in turn. Of a larger one it takes runs at
// the two ends, in the middle and at random.
func nthPoint(box *footprint.Box, n int) footprint.PerAxis {
	points, run, along := box.Points(), n%runs, n/runs
	number := n % points
	if starts := points - runLength; points > runs*runLength {
		random := int(rand.NewPCG(uint64(run), 0).Uint64() % uint64(starts))
		number = [runs]int{0, starts, starts/2 + (box.Hi[box.Rank-1]-box.Lo[box.Rank-1])/3, random, random}[run] + along
	}
	return pointNumbered(box, number)
}

// pointNumbered counts a box's points in row-major order.
func pointNumbered(box *footprint.Box, number int) (at footprint.PerAxis) {
	for axis := box.Rank - 1; axis >= 0; axis-- {
		length := box.Hi[axis] - box.Lo[axis]
		at[axis], number = box.Lo[axis]+number%length, number/length
	}
	return at
}

// Compare runs the Go function at the sample's points, and returns an error if it does something else.
func (s *Sample) Compare() error {
	doubts := 0
	return replay(s, func(p *point, agrees bool) error {
		if !agrees && p.tolerance != nil {
			doubts++ // a tolerance is an estimate, so one miss proves nothing
		}
		if agrees || p.tolerance != nil && doubts < 2 {
			return nil
		}
		return stale(fmt.Sprint("the Go function gives another result at point ", p.at[:s.Box.Rank]))
	})
}

// signature is how the Go function takes its arguments.
type signature struct {
	fn       reflect.Value
	arrays   [][]leaf // of an element
	scalars  []leaf   // of the block
	results  []leaf   // one word each
	returned [][]leaf // the same, in each of the function's results
	offsets  []int    // by parameter after the indices, or field of a struct of slices: in the block, or -1 for a slice
}

func signatureOf(f any, rank int) signature {
	sig := signature{fn: reflect.ValueOf(f)}
	t, end := sig.fn.Type(), 0
	var params []reflect.Type
	for i := rank; i < t.NumIn(); i++ {
		params = appendParams(params, t.In(i))
	}
	for _, param := range params {
		elem := param
		for elem.Kind() == reflect.Slice || elem.Kind() == reflect.Pointer {
			elem = elem.Elem()
		}
		if param.Kind() == reflect.Slice {
			sig.arrays, sig.offsets = append(sig.arrays, appendLeaves(nil, elem, 0)), append(sig.offsets, -1)
			continue
		}
		at := (end + elem.Align() - 1) &^ (elem.Align() - 1)
		sig.scalars, sig.offsets, end = appendLeaves(sig.scalars, elem, at), append(sig.offsets, at), at+int(elem.Size())
	}
	for i := range t.NumOut() {
		sig.returned = append(sig.returned, appendLeaves(nil, t.Out(i), 0))
		for _, l := range sig.returned[i] {
			l.offset = 8 * len(sig.results)
			sig.results = append(sig.results, l)
		}
	}
	return sig
}

// appendParams appends the type of a parameter, or if it is a struct of slices, those of its fields.
func appendParams(list []reflect.Type, t reflect.Type) []reflect.Type {
	if pointsToRecord(t) {
		t = t.Elem()
	}
	if !isRecord(t) {
		return append(list, t)
	}
	for f := range t.Fields() {
		if f.Name != "_" {
			list = appendParams(list, f.Type)
		}
	}
	return list
}

func pointsToRecord(t reflect.Type) bool { return t.Kind() == reflect.Pointer && isRecord(t.Elem()) }

// isRecord reports whether t is a struct that holds slices or pointers.
func isRecord(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if kind := f.Type.Kind(); kind == reflect.Slice || kind == reflect.Pointer || isRecord(f.Type) {
			return true
		}
	}
	return false
}

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// peek copies memory that a task may be writing. Any mixture of its old and new
// bytes serves as well as either, so the race detector is not told.
//
//go:norace
func peek(to []byte, from unsafe.Pointer) {
	for i := range to {
		to[i] = *(*byte)(unsafe.Add(from, i))
	}
}
