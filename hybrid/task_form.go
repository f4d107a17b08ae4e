package hybrid

import (
	"math/bits"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
)

// A queue remembers up to maxForms forms, and up to maxAlike under one hash.
const (
	maxForms = 1024
	maxAlike = 32
)

// form is what tasks share if they differ only in which arrays and variables
// they use, and in scalars that no subscript reads. It is validated once, and
// its plans serve each such task in turn.
type form struct {
	model   *plan     // never run; its calls keep no Array from being collected
	codes   []uintptr // by call
	slots   []formSlot
	key     kindKey
	work    float64 // points, or 1 if there are none
	barrier bool
	relays  bool // a call may load the result of another, so pointers matter

	_     [64]byte // the scheduler's lock guards the rest
	kind  *taskKind
	spare [][]*plan // by site
}

// formSlot is one of a form's arrays, in locking order.
type formSlot struct {
	call, arg int // where it first appears
	bytes     int // that the kernels may touch
}

func (s formSlot) in(calls []Call) *array { return calls[s.call].c.arrays[s.arg] }

type formCache struct {
	last  atomic.Pointer[form]
	mu    sync.Mutex
	all   map[uint64][]*form
	count int
}

// find returns the form of a task, or why it is refused.
func (c *formCache) find(rt *Runtime, calls []Call) (*form, error) {
	if slices.ContainsFunc(calls, func(c Call) bool { return c.c == nil || c.c.err != nil }) {
		return newForm(rt, calls)
	}
	if f := c.last.Load(); f != nil && f.fits(calls) {
		return f, nil
	}
	hash := hashCalls(rt, calls)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.all[hash] {
		if f.fits(calls) {
			c.last.Store(f)
			return f, nil
		}
	}
	f, err := newForm(rt, calls)
	if err != nil || !f.fits(calls) {
		return f, err
	}
	if c.all == nil || c.count >= maxForms {
		c.all, c.count = map[uint64][]*form{}, 0
	}
	alike := c.all[hash]
	c.all[hash], c.count = append(alike[len(alike)/maxAlike:], f), c.count+1
	c.last.Store(f)
	return f, nil
}

func hashCalls(rt *Runtime, calls []Call) (hash uint64) {
	mix := func(words ...int) {
		for _, word := range words {
			hash = bits.RotateLeft64((hash^uint64(word))*0x9e3779b97f4a7c15, 29)
		}
	}
	for _, call := range calls {
		c := call.c
		mix(int(c.code()), c.box.Lo[0], c.box.Hi[0], c.box.Lo[1], c.box.Hi[1], c.box.Lo[2], c.box.Hi[2])
		for _, a := range c.arrays {
			mix(a.len())
		}
		if c.kernel != nil {
			mix(c.kernel.Cost, len(c.kernel.Name), len(c.kernel.Accesses))
			for i, mask := range rt.infoFor(c).mask {
				mix(int(c.scalars[i] & mask))
			}
		}
	}
	return hash
}

func newForm(rt *Runtime, calls []Call) (*form, error) {
	p, err := newPlan(rt, calls)
	if err != nil {
		return nil, err
	}
	f := &form{model: p, codes: make([]uintptr, len(calls)), slots: make([]formSlot, len(p.arrays)), work: float64(max(p.points, 1))}
	rows := make([]rowset.Set, len(p.arrays))
	var signature strings.Builder
	loads, results := false, false
	for i := len(p.ops) - 1; i >= 0; i-- {
		o := &p.ops[i]
		for arg, slot := range o.slots {
			f.slots[slot] = formSlot{call: i, arg: arg}
		}
		o.addRows(rows)
		if f.codes[i] = o.code(); o.kernel != nil {
			signature.WriteString(o.kernel.Name + o.kernel.Hash + ";")
			loads, results = loads || len(o.kernel.Pointers) > 0, results || len(o.kernel.Results) > 0
		}
		f.key.code = 31*f.key.code + f.codes[i]
		f.barrier = f.barrier || o.do != nil && o.declared == nil

		bare := *o.call
		if bare.operands, bare.declared, bare.arrays = nil, nil, slices.Clone(o.arrays); bare.do != nil {
			bare.do = func() error { return nil }
		}
		o.call = &bare
	}
	for slot, u := range p.arrays {
		f.slots[slot].bytes = rows[slot].Len() * (u.len() / max(u.shape[0], 1)) * u.elemSize
	}
	total, _ := p.bytes()
	f.relays = loads && results && len(calls) > 1
	f.key.kernels, f.key.points, f.key.bytes = signature.String(), bits.Len(uint(p.points)), bits.Len(uint(total))
	f.key.wrapped, f.key.aliased = p.wrapped, p.aliased
	if p.main != nil {
		f.key.hand = p.main.hand
	}
	return f, nil
}

// addRows adds the indices on the first axis that a kernel may touch, by array of the plan.
func (o *op) addRows(rows []rowset.Set) {
	if o.analysis == nil {
		for i := 0; i < len(o.slots) && o.points > 0; i++ {
			rows[o.slots[i]] = rowset.Of(0, o.arrays[i].shape[0])
		}
		return
	}
	for _, a := range o.analysis.accesses {
		for _, run := range a.Subs[0].Rows(&o.box, o.arrays[a.Array].shape[0]) {
			rows[o.slots[a.Array]] = rows[o.slots[a.Array]].With(run[0], run[1])
		}
	}
}

// fits reports whether the form's plans are plans of some well-formed calls.
func (f *form) fits(calls []Call) bool {
	p := f.model
	if len(calls) != len(p.ops) {
		return false
	}
	barrier := false
	for i, call := range calls {
		c, o := call.c, &p.ops[i]
		if c.kernel != o.kernel || c.box != o.box || len(c.arrays) != len(o.arrays) || c.code() != f.codes[i] ||
			f.relays && !slices.Equal(c.pointers, o.pointers) {
			return false
		}
		for i, word := range c.scalars {
			if (word^o.scalars[i])&o.info.mask[i] != 0 {
				return false
			}
		}
		for arg, slot := range o.slots {
			if c.arrays[arg] != f.slots[slot].in(calls) {
				return false
			}
		}
		barrier = barrier || c.do != nil && c.declared == nil
	}
	last := uint64(0)
	for slot, s := range f.slots {
		a, like := s.in(calls), p.arrays[slot].array
		if a.id <= last || a.rt != like.rt || a.rank != like.rank || a.shape != like.shape || a.elemSize != like.elemSize ||
			(a.home == nil) != (like.home == nil) || a.home != nil && f.entangled(calls, slot) {
			return false
		}
		last = a.id
	}
	return barrier == f.barrier
}

// entangled reports whether a task reaches a wrapped array's memory by a second
// name, so that its plan depends on addresses.
func (f *form) entangled(calls []Call, slot int) bool {
	memory := &f.slots[slot].in(calls).home.Layout
	for _, s := range f.slots[:slot] {
		if home := s.in(calls).home; home != nil && footprint.Shares(memory, &home.Layout) {
			return true
		}
	}
	for _, c := range calls {
		for i := range c.c.pointers {
			if footprint.Shares(memory, c.c.pointee(i)) {
				return true
			}
		}
	}
	return false
}

// bind makes one of the form's plans that of a task.
func (f *form) bind(p *plan, calls []Call) {
	for slot, s := range f.slots {
		p.arrays[slot].array = s.in(calls)
	}
	for i, c := range calls {
		p.ops[i].call = c.c
		copy(p.ops[i].loaded, c.c.scalars)
	}
}

// unbind lets go of a task's calls.
func (f *form) unbind(p *plan) {
	for i := range p.ops {
		p.ops[i].call = f.model.ops[i].call
	}
}

// borrow returns a plan that has run at a site, or nil if none is spare.
func (f *form) borrow(site int) *plan {
	for len(f.spare) <= site {
		f.spare = append(f.spare, nil)
	}
	return pop(&f.spare[site])
}

func pop[T any](stack *[]*T) *T {
	last := len(*stack) - 1
	if last < 0 {
		return nil
	}
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}
