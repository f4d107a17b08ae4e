package verify

import (
	"math"
	"math/rand/v2"
	"reflect"
	"unsafe"

	"github.com/troika/troika/abi"
)

// Where Go fuses, a point is run again with each inexact product moved by between
// noise/2 and noise units in the last place, many times what fusing could do to it.
// Runs come in pairs with opposite signs, so that one of the two crosses any
// threshold that is near. How far the results move gives their tolerance.
const (
	noise       = 32
	noisePairs  = 3
	noiseMargin = 4 // times the farthest move, or the unit in the last place
)

// fuses says that this build of Go fuses multiply-adds.
var fuses = mulAdd(1+0x1p-30, 1-0x1p-30, -1) != 0

//go:noinline
func mulAdd(x, y, z float64) float64 { return x*y + z }

// point is what the generated code did at one point.
type point struct {
	*trial
	at         [abi.MaxAxes]int
	scalars    []uint64
	first, end int // its cells: the results, then the elements that it touched and their neighbours
	faults     bool

	tolerance [][]float64 // by cell and leaf; nil if Go must give the same bits
}

// cell is a copy of one element.
type cell struct {
	element
	copies []byte // three of one length
}

func (c *cell) before() []byte { return c.copies[:len(c.copies)/3] }
func (c *cell) after() []byte  { return c.copies[len(c.copies)/3:][:len(c.copies)/3] }
func (c *cell) work() []byte   { return c.copies[len(c.copies)/3*2:] }

// results is the array of the cell that holds a point's results.
const results = -1

func (s *Sample) leaves(c *cell) []leaf {
	if c.array == results {
		return s.sig.results
	}
	return s.sig.arrays[c.array]
}

type element struct {
	array int
	index [abi.MaxRank]int
}

// runner is the abi.Probe.
type runner struct {
	*Sample
	random *rand.Rand
	work   int

	now     point
	frame   abi.Frame
	span    abi.Span
	style   style
	turn    int
	inexact bool      // Go may have fused
	unknown bool      // Go's result depends on the processor
	bad     *BadIndex // the latest

	sign  float64 // of the noise; 0 for none
	noise rand.PCG
}

// Panics that end a point.
type (
	fault     struct{}
	outOfWork struct{}
)

// foretell runs the generated code at r.now, and reports whether Go's result can be told from that.
func (r *runner) foretell() bool {
	r.style, r.turn = style(r.turn)%styles, r.turn+1
	r.inexact, r.unknown, r.sign = false, false, 0
	clear(r.byPlace)
	if r.now.made {
		r.makeUpScalars()
	}
	r.addCell(element{array: results}, 8*len(r.sig.results))
	faults, ends := r.run()
	if r.now.faults = faults; !ends || r.unknown {
		return false
	}
	for _, c := range r.cells[r.now.first:] {
		copy(c.after(), c.work())
	}
	if fuses && r.inexact && !r.estimateTolerance() {
		return false
	}
	r.addNeighbours()
	return true
}

// makeUpScalars changes the floats at every other point, since a zero among them
// would hide a term. In a small call the integers shrink to fit.
func (r *runner) makeUpScalars() {
	r.now.scalars = r.words(len(r.Scalars))
	copy(r.now.scalars, r.Scalars)
	block := bytesOf(r.now.scalars)
	for _, l := range r.sig.scalars {
		isInt := !l.isFloat() && l.kind != reflect.Bool
		if isInt && r.now.small && l.int(block) > smallLength {
			l.setBits(block, smallLength)
		} else if !isInt && r.turn%2 == 0 {
			l.makeUp(block, r.style, r.random)
		}
	}
}

func (r *runner) run() (faults, ends bool) {
	defer func() {
		if recover() == (fault{}) {
			faults, ends = true, true
		}
	}()
	p := &r.now
	r.frame = abi.Frame{Views: unsafe.SliceData(p.lengths), Scalars: unsafe.Pointer(unsafe.SliceData(p.scalars))}
	r.span = abi.Span{Out: (*uint64)(unsafe.Pointer(unsafe.SliceData(r.cells[p.first].work())))}
	r.span.SetBounds(&p.at, &p.at)
	r.origin.Point(&r.frame, &r.span, r)
	return false, true
}

// estimateTolerance reports whether noise leaves the point's path alone.
func (r *runner) estimateTolerance() bool {
	p, left := &r.now, r.work
	defer func() { r.work = left }()
	p.tolerance = [][]float64{}
	for run := range 2 * noisePairs {
		for _, c := range r.cells[p.first:] {
			copy(c.work(), c.before())
		}
		r.work, r.sign = max(left, trialWork)*2, float64(1-run%2*2)
		r.noise.Seed(uint64(run/2), uint64(r.turn))
		if faults, ends := r.run(); faults != p.faults || !ends || r.unknown {
			return false
		}
		for i, c := range r.cells[p.first:] {
			if i == len(p.tolerance) {
				p.tolerance = append(p.tolerance, make([]float64, len(r.leaves(&c))))
			}
			for j, l := range r.leaves(&c) {
				p.tolerance[i][j] = max(p.tolerance[i][j], l.gap(c.work(), c.after()))
				if math.IsInf(p.tolerance[i][j], 1) {
					return false
				}
			}
		}
	}
	return true
}

// addNeighbours adds the elements round the point, where an edit is likeliest to read or write.
func (r *runner) addNeighbours() {
	rank := r.Box.Rank
	for array := range r.Arrays {
		e, axes := element{array: array}, r.Kernel.Arrays[array].Rank
		copy(e.index[max(axes-rank, 0):axes], r.now.at[max(rank-axes, 0):rank])
		if r.inRange(e) {
			r.cell(e)
		}
		for axis := max(axes-rank, 0); axis < axes; axis++ {
			for _, step := range [...]int{-1, 1} {
				next := e
				if next.index[axis] += step; r.inRange(next) {
					r.cell(next)
				}
			}
		}
	}
}

func (r *runner) inRange(e element) bool {
	for axis, i := range e.index[:r.Kernel.Arrays[e.array].Rank] {
		if i < 0 || i >= r.now.lengths[e.array].Len[axis] {
			return false
		}
	}
	return true
}

func (r *runner) addCell(e element, size int) *cell {
	r.cells = append(r.cells, cell{e, bytesOf(r.words((3*size + 7) / 8))[:3*size]})
	return &r.cells[len(r.cells)-1]
}

// cell returns the point's copy of an element.
func (r *runner) cell(e element) *cell {
	p, real := &r.now, &r.Arrays[e.array]
	number, offset := 0, real.Offset
	for axis, i := range e.index[:r.Kernel.Arrays[e.array].Rank] {
		number, offset = number*real.Len[axis]+i, offset+i*real.Stride[axis]
	}
	if i, ok := r.byPlace[[2]int{e.array, number}]; ok {
		return &r.cells[i]
	}
	size := r.Kernel.Arrays[e.array].ElemSize
	c := r.addCell(e, size)
	if p.made || real.Data == nil {
		for _, l := range r.leaves(c) {
			l.makeUp(c.before(), r.style, r.random)
		}
	} else {
		peek(c.before(), unsafe.Add(real.Data, offset*size))
	}
	copy(c.after(), c.before())
	copy(c.work(), c.before())
	r.work -= cellWork + len(r.leaves(c))
	r.byPlace[[2]int{e.array, number}] = len(r.cells) - 1
	return c
}

func (r *runner) At(array, i0, i1, i2, i3, i4 int) unsafe.Pointer {
	if table := array - len(r.Arrays); table >= 0 {
		return unsafe.Pointer(&r.Tables[table][i0*r.Kernel.Arrays[array].ElemSize])
	}
	return unsafe.Pointer(&r.cell(element{array, [...]int{i0, i1, i2, i3, i4}}).work()[0])
}

func (r *runner) Bounds(i, n int) {
	if i < 0 || i >= n {
		r.bad = &BadIndex{r.now.at, i, n}
		panic(fault{})
	}
}

func (r *runner) Assert(ok bool) {
	if !ok {
		panic(fault{})
	}
}

func (r *runner) Trip() {
	if r.work--; r.work < 0 {
		panic(outOfWork{})
	}
}

func (r *runner) Mul32(x, y float32) float32 {
	p := float32(x * y)
	if !fuses || float64(p) == float64(x)*float64(y) || p != p {
		return p
	}
	return float32(r.disturb(float64(p), 0x1p-23, 0x1p-100))
}

func (r *runner) Mul64(x, y float64) float64 {
	p := float64(x * y)
	if !fuses || x == 0 || y == 0 || math.IsInf(x, 0) || math.IsInf(y, 0) || p != p || math.FMA(x, y, -p) == 0 && math.Abs(p) > 0x1p-900 {
		return p
	}
	return r.disturb(p, 0x1p-52, 0x1p-900)
}

// disturb adds noise to an inexact product. That cannot stand for what fusing
// does to one that overflows, or is near to underflow.
func (r *runner) disturb(p, epsilon, tiny float64) float64 {
	r.inexact, r.unknown = true, r.unknown || math.IsInf(p, 0) || math.Abs(p) < tiny
	bits := r.noise.Uint64()
	units := noise / 2 * (1 + float64(bits>>12)*0x1p-52) * (float64(bits&1)*2 - 1)
	return p + p*epsilon*units*r.sign
}

func (r *runner) Convertible(x, below, above float64) float64 {
	if r.unknown = r.unknown || !(below < x && x < above); r.unknown {
		return 0
	}
	return x
}

func (r *runner) Visible(x float64) float64 {
	r.unknown = r.unknown || math.IsNaN(x)
	return x
}
