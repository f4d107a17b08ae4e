package chain

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

// Plan is what follows from a chain's kernels, and from which of its arguments are the
// same. Its arrays are numbered by slot.
type Plan struct {
	Links []Link // by call
	Slots []Slot
	// Signature is equal for plans with the same kernels in the same order, in any process.
	Signature   string
	Handwritten bool
	Ordered     bool     // some kernel is
	work        abi.Work // of its least predictable kernel

	key      []uint64
	foresees bool // some call is Foreseen
	together division
	carrying *division // nil if an accelerator has nothing to carry
	oneByOne func() *division
}

// Link is a call's part in a plan.
type Link struct {
	Index int
	Facts *Facts // nil unless it is a kernel
	Slots []int  // of the call's arrays
	// Foreseen says that the kernel loads a counter, and that no result or assignment feeds the *T
	// parameters that its subscripts read. Its steps are judged ahead.
	Foreseen bool

	counters []counterLoad
	isFunc   bool
	prover   *footprint.Prover
}

// Slot is an array's part in a plan.
type Slot struct {
	Write bool // by a kernel or a swap
	Temp  bool
	Class int // equal for arrays that swaps join
}

// division is a chain cut into segments.
type division struct {
	Segments []Segment
	// Cyclic says that steps follow each other with no stop on the host.
	Cyclic bool
	// stretches has the slots to lock between one function and the next. The first has
	// all of them, and also follows the last function.
	stretches [][]int
}

// Segment is calls between which the host need not act. It must act to run a function,
// pass a result on to a *T parameter, or try a hand-written variant on the data that it will meet.
type Segment struct {
	From, To int   // calls
	Slots    []int // that they use, each once
	Stretch  int   // whose locks they run under or, if it is a function, that follow it
	// Carries says that an accelerator passes results on and settles bins within it, in the host's place.
	Carries bool
}

func newPlan(o *outline, calls []*Call, factsOf func(*Call) *Facts) *Plan {
	p := &Plan{Links: make([]Link, len(calls)), Slots: make([]Slot, len(o.arrays)), work: abi.WorkFixed, key: slices.Clone(o.key)}
	for slot := range p.Slots {
		p.Slots[slot].Class, p.Slots[slot].Temp = slot, o.arrays[slot].Temp != nil
	}
	signature := sha256.New()
	for i, c := range calls {
		l := &p.Links[i]
		l.Index, l.isFunc, l.Slots = i, c.Func != nil, make([]int, len(c.Arrays))
		for arg, a := range c.Arrays {
			l.Slots[arg] = o.slot(a)
		}
		if c.IsSwap() {
			x, y := l.Slots[0], l.Slots[1]
			p.Slots[x].Write, p.Slots[y].Write = true, true
			p.Slots[p.classOf(x)].Class = p.classOf(y)
		} else if c.Kernel != nil {
			p.addKernel(l, factsOf(c))
			signature.Write([]byte(c.Kernel.Name + c.Kernel.Hash))
		}
		signature.Write([]byte{';'})
	}
	for slot := range p.Slots {
		p.Slots[slot].Class = p.classOf(slot)
	}
	p.Signature = hex.EncodeToString(signature.Sum(nil))
	p.addCounters(o)
	p.together = p.divide(o.feeders, atHostWork)
	if o.countsInTurn || slices.ContainsFunc(calls, (*Call).IsAssign) { // the host makes them at the end of a batch
		p.together.Cyclic = false
	}
	if !o.countsInTurn {
		p.carrying = p.divideToCarry(o.feeders)
	}
	p.oneByOne = sync.OnceValue(func() *division { return new(p.divide(nil, atEachCall)) })
	return p
}

func (p *Plan) addKernel(l *Link, f *Facts) {
	l.Facts, l.prover = f, f.prover(l.Slots)
	p.Handwritten, p.work = p.Handwritten || f.handwritten, min(p.work, f.work)
	p.Ordered = p.Ordered || f.kernel.InOrder != nil
	for arg, slot := range l.Slots {
		p.Slots[slot].Write = p.Slots[slot].Write || f.Writes[arg]
	}
}

// classOf follows the links that swaps have made between arrays, and shortens them.
func (p *Plan) classOf(slot int) int {
	for s := &p.Slots[slot]; s.Class != slot; s = &p.Slots[slot] {
		s.Class = p.Slots[s.Class].Class
		slot = s.Class
	}
	return slot
}

// cutting says where a chain is divided.
type cutting int

const (
	atHostWork cutting = iota // wherever the host must act
	atEachCall
)

func (l *Link) hasBins() bool { return l.Facts != nil && len(l.Facts.Bins) > 0 }

// divide cuts the chain into as few segments as can be.
func (p *Plan) divide(feeders []int, cut cutting) (d division) {
	start, alone, fed, linked := 0, false, false, p.linkedByTemps()
	for i := range p.Links {
		l, f := &p.Links[i], p.Links[i].Facts
		followsLoneCall := alone
		alone = cut == atEachCall || l.isFunc
		startsSegment := alone || followsLoneCall || l.JudgedAtStart() || f != nil && f.handwritten
		fed = fed || l.needsEachCount()
		at := i
		if len(feeders) > 0 && feeders[i] >= 0 {
			if fed = true; !startsSegment && start <= feeders[i] && feeders[i] < i {
				startsSegment, at = true, sparingTemps(linked, feeders[i], i)
			}
		}
		if i > start && startsSegment {
			d.Segments, start = append(d.Segments, Segment{From: start, To: at}), at
		}
	}
	if start < len(p.Links) {
		d.Segments = append(d.Segments, Segment{From: start, To: len(p.Links)})
	}
	d.Cyclic = len(d.Segments) == 1 && !alone && !fed
	p.listSlots(&d)
	return d
}

// listSlots gives each segment and each stretch its slots.
func (p *Plan) listSlots(d *division) {
	all, lastFunc := make([]int, len(p.Slots)), -1
	for slot := range all {
		all[slot] = slot
	}
	for i, s := range d.Segments {
		if p.Links[s.From].isFunc {
			lastFunc = i
		}
	}
	d.stretches = [][]int{all}
	inSegment := make([]int, len(p.Slots)) // 1 + the latest that has it
	stretch := 0
	for i := range d.Segments {
		s := &d.Segments[i]
		if p.Links[s.From].isFunc {
			if stretch = 0; i < lastFunc {
				stretch, d.stretches = len(d.stretches), append(d.stretches, nil)
			}
			s.Stretch = stretch
			continue
		}
		for _, l := range p.Links[s.From:s.To] {
			for _, slot := range l.Slots {
				if inSegment[slot] != i+1 {
					inSegment[slot], s.Slots = i+1, append(s.Slots, slot)
				}
			}
		}
		if s.Stretch = stretch; stretch > 0 {
			d.stretches[stretch] = append(d.stretches[stretch], s.Slots...)
		}
	}
	for i, slots := range d.stretches {
		slices.Sort(slots)
		d.stretches[i] = slices.Compact(slots)
	}
}

// A cache starts afresh once it has more than so many plans, or so many calls in all of them.
const maxCachedPlans, maxCachedCalls = 1 << 10, 1 << 14

// Cache makes and keeps the plans of one runtime. It is safe for concurrent use.
type Cache struct {
	Memory *memory.Manager

	outlines sync.Pool
	mu       sync.RWMutex
	plans    map[string]*Plan
	facts    map[*abi.Kernel]*Facts
	calls    int
}

// Plan returns the plan of a chain, or why it is refused.
func (c *Cache) Plan(calls []*Call) (*Plan, error) {
	o, _ := c.outlines.Get().(*outline)
	if o == nil {
		o = &outline{}
	}
	defer c.outlines.Put(o)
	defer o.clear()
	if err := o.read(c.Memory, calls); err != nil {
		return nil, err
	}
	return c.planOf(o, calls), nil
}

func (c *Cache) planOf(o *outline, calls []*Call) *Plan {
	key := memory.BytesOf(o.key)
	c.mu.RLock()
	p := c.plans[string(key)]
	c.mu.RUnlock()
	if p != nil {
		return p
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.plans[string(key)]; p != nil {
		return p
	}
	if c.plans == nil || len(c.plans) > maxCachedPlans || c.calls > maxCachedCalls {
		c.plans, c.facts, c.calls = map[string]*Plan{}, map[*abi.Kernel]*Facts{}, 0
	}
	p = newPlan(o, calls, func(call *Call) *Facts {
		if c.facts[call.Kernel] == nil {
			c.facts[call.Kernel] = newFacts(call)
		}
		return c.facts[call.Kernel]
	})
	c.plans[string(key)], c.calls = p, c.calls+len(calls)
	return p
}
