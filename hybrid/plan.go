package hybrid

import (
	"cmp"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/reduce"
	"github.com/troika/troika/internal/runtime/tiling"
)

// maxCalls is the most calls in one chain.
const maxCalls = 1 << 16

// plan is a validated chain, with the state of one run at a time.
type plan struct {
	ops      []op
	arrays   []use // in locking order
	segments [][]op

	cyclic      bool // steps follow each other with no stop on the host
	aliased     bool // it writes memory that it also reaches by another name
	handwritten bool
	listed      bool // its runner can find it again
	wrapped     bool // it has borrowed memory

	main *op // the call with the most work; nil if none has any
	stepSize
	kernels  int // calls that have points
	geometry *tiling.Geometry

	cores int // the most that it may use; 0 for all
	onRanks
	learner *learner
	choice  choice
	// stepSeconds is the last measured time of a step, or 0 if the arguments
	// have changed since.
	stepSeconds float64
	rounds      uint
	brief       *atomic.Int64 // counts untimed steps, if the chain is cyclic
	untimed     int           // steps whose time the loop has yet to be told
}

// use is an array's part in a plan.
type use struct {
	*array
	write bool
	class int // equal for arrays that swaps join
	id    int // numbers the store that it has now
}

// op is a call's part in a plan.
type op struct {
	*call
	index    int
	info     *kernelInfo // nil for a Swap or a Do
	slots    []int       // the call's arrays, in plan.arrays
	loaded   []uint64    // the scalars, with *T parameters filled in
	points   int
	analysis *analysis // nil while unknown, and for an empty box
	place    *tiling.Place

	loop   unsafe.Pointer // the chosen abi.Loop, or nil for the Go loops
	pace   float64        // seconds for a point on one thread; 0 if unknown
	stream int            // abi.Span.Stream
	bins   accumulators
	picked []ready // by site, for a hand-written kernel

	_     [64]byte // every thread reads the fields above, and each run writes this one
	total reduce.Tree
	_     [64]byte
}

func (o *op) isSwap() bool { return o.kernel == nil && o.do == nil }

func newPlan(rt *Runtime, calls []Call) (*plan, error) {
	if len(calls) > maxCalls {
		return nil, invalid("the chain has %d calls, and the limit is %d", len(calls), maxCalls)
	}
	p := &plan{ops: make([]op, len(calls)), arrays: make([]use, 0, 4)}
	for i, c := range calls {
		if c.c == nil {
			return nil, invalid("call %d of the chain is the zero Call", i+1)
		}
		if c.c.err != nil {
			return nil, c.c.err
		}
		p.ops[i] = op{call: c.c, index: i}
		for _, a := range c.c.arrays {
			if a.rt != rt {
				return nil, invalid("call %d of the chain has an array of another Runtime", i+1)
			}
			p.arrays = append(p.arrays, use{array: a})
			p.wrapped = p.wrapped || a.home != nil
		}
	}
	slices.SortFunc(p.arrays, func(a, b use) int { return cmp.Compare(a.array.id, b.array.id) })
	p.arrays = slices.Compact(p.arrays)
	for i := range p.arrays {
		p.arrays[i].class, p.arrays[i].id = i, i
	}
	for i := range p.ops {
		if err := p.admit(rt, &p.ops[i]); err != nil {
			return nil, err
		}
	}
	for i := range p.arrays {
		p.arrays[i].class = p.classOf(i)
	}
	if p.wrapped {
		if err := p.checkAliases(); err != nil {
			return nil, err
		}
	}
	p.divide()
	return p, nil
}

// admit validates one call and notes how it uses its arrays.
func (p *plan) admit(rt *Runtime, o *op) error {
	o.slots = make([]int, len(o.arrays))
	for i, a := range o.arrays {
		o.slots[i], _ = findUse(p.arrays, a)
	}
	if o.isSwap() {
		x, y := &p.arrays[o.slots[0]], &p.arrays[o.slots[1]]
		x.write, y.write = true, true
		p.arrays[p.classOf(o.slots[0])].class = p.classOf(o.slots[1])
	}
	if o.kernel == nil {
		return nil
	}
	o.info, o.points, o.loaded = rt.infoFor(o.call), o.box.Points(), slices.Clone(o.scalars)
	if p.handwritten = p.handwritten || o.hand != nil; o.points == 0 {
		return nil
	}
	for i, slot := range o.slots {
		p.arrays[slot].write = p.arrays[slot].write || o.info.writes[i]
	}
	p.points, p.rows, p.kernels = p.points+o.points, p.rows+o.box.Hi[0]-o.box.Lo[0], p.kernels+1
	if p.main == nil || o.work() > p.main.work() {
		p.main = o
	}
	if o.info.dynamic { // its footprint is known only when it starts
		return nil
	}
	o.analysis = o.info.analyse(o.call, o.scalars)
	return o.analysis.err
}

// classOf follows the links that swaps have made between arrays, and shortens them.
func (p *plan) classOf(slot int) int {
	for u := &p.arrays[slot]; u.class != slot; u = &p.arrays[slot] {
		u.class = p.arrays[u.class].class
		slot = u.class
	}
	return slot
}

func (o *op) work() float64 { return float64(o.points) * float64(max(o.kernel.Cost, 1)) }

// divide cuts the chain into segments, between which the host must act: to run
// a Do, settle bins, pass a result on to a *T parameter, or try a hand-written
// variant on the data that it will meet.
func (p *plan) divide() {
	start, alone := 0, false
	stored := results{}
	for i := range p.ops {
		o := &p.ops[i]
		wasAlone := alone
		alone = o.do != nil || p.aliased || o.info != nil && len(o.info.bins) > 0
		if i > start && (alone || wasAlone || o.info != nil && o.info.dynamic || o.hand != nil || stored.loadedBy(o)) {
			p.segments, start = append(p.segments, p.ops[start:i]), i
		}
		if i == start && len(stored) > 0 {
			stored = results{}
		}
		stored.add(o)
	}
	if start < len(p.ops) {
		p.segments = append(p.segments, p.ops[start:])
	}
	p.cyclic = len(p.segments) == 1 && !alone
	for i := range p.ops {
		p.cyclic = p.cyclic && !stored.loadedBy(&p.ops[i])
	}
}

// pointee returns the memory behind one of a kernel call's pointers.
func (c *call) pointee(i int) *footprint.Layout {
	l := &footprint.Layout{Address: int(uintptr(c.pointers[i]))}
	if loads := c.kernel.Pointers; i < len(loads) {
		l.ElemSize = loads[i].Size
	} else {
		l.ElemSize = reduce.Size(c.kernel.Results[i-len(loads)])
	}
	return l
}

// results is the bytes that some calls store their results in, as a bit for each
// byte of an aligned word.
type results map[int]uint8

func (r results) add(o *op) {
	for i := range o.pointers {
		if l := o.pointee(i); i >= len(o.kernel.Pointers) {
			r[l.Address/8] |= (1<<l.ElemSize - 1) << (l.Address % 8)
		}
	}
}

// loadedBy reports whether one of o's *T parameters has any of the bytes.
func (r results) loadedBy(o *op) bool {
	for i := 0; len(r) > 0 && o.kernel != nil && i < len(o.kernel.Pointers); i++ {
		l := o.pointee(i)
		for at := l.Address; at < l.Address+l.ElemSize; at++ {
			if r[at/8]>>(at%8)&1 != 0 {
				return true
			}
		}
	}
	return false
}

// adopt makes p the plan of calls if they are its own, or differ from its own
// only in the functions of Dos and in scalars that no subscript reads.
func (p *plan) adopt(calls []Call) bool {
	if len(calls) != len(p.ops) {
		return false
	}
	same := true
	for i, c := range calls {
		if o := &p.ops[i]; c.c != o.call {
			if same = false; !o.resembles(c.c) {
				return false
			}
		}
	}
	for i := 0; i < len(calls) && !same; i++ {
		o := &p.ops[i]
		if !slices.Equal(o.scalars, calls[i].c.scalars) || !slices.Equal(o.values, calls[i].c.values) {
			copy(o.loaded, calls[i].c.scalars)
			p.stepSeconds = 0
		}
		o.call = calls[i].c
	}
	return true
}

func (o *op) resembles(c *call) bool {
	if c == nil || c.err != nil || c.kernel != o.kernel || (c.do == nil) != (o.do == nil) || c.box != o.box ||
		!slices.Equal(c.arrays, o.arrays) || !slices.Equal(c.pointers, o.pointers) {
		return false
	}
	for i, word := range c.scalars {
		if (word^o.scalars[i])&o.info.mask[i] != 0 {
			return false
		}
	}
	return true
}

// start loads a call's *T parameters and, if subscripts read them, judges it.
func (p *plan) start(o *op) error {
	for i, ptr := range o.kernel.Pointers {
		copy(bytesOf(o.loaded)[ptr.Offset:], unsafe.Slice((*byte)(o.pointers[i]), ptr.Size))
	}
	if !o.info.dynamic || o.points == 0 {
		return nil
	}
	if a := o.info.analyse(o.call, o.loaded); a != o.analysis {
		o.analysis, p.geometry = a, nil
	}
	if o.analysis.err == nil && p.aliased {
		return o.checkAliases()
	}
	return o.analysis.err
}

// survey returns the chain's grid, and gives each known call its place on it.
func (p *plan) survey() *tiling.Geometry {
	if p.geometry != nil {
		return p.geometry
	}
	var ops []*op
	var calls []tiling.Call
	for i := range p.ops {
		if o := &p.ops[i]; o.analysis != nil && o.analysis.err == nil {
			c := tiling.Call{Box: o.box, Accesses: o.analysis.accesses, Shapes: o.analysis.shapes}
			for _, slot := range o.slots {
				c.Classes = append(c.Classes, p.arrays[slot].class)
			}
			ops, calls = append(ops, o), append(calls, c)
		}
	}
	p.geometry = tiling.Survey(calls, max(slices.Index(ops, p.main), 0))
	for i, o := range ops {
		o.place = &p.geometry.Places[i]
	}
	return p.geometry
}

// bytes returns the size of the plan's arrays, and that of the largest, or of
// this rank's share of them.
func (p *plan) bytes() (total, largest int) {
	for _, u := range p.arrays {
		n := p.ownPart(u.len() * u.elemSize)
		total, largest = total+n, max(largest, n)
	}
	return total, largest
}
