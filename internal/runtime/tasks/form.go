package tasks

import (
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// maxForms is the most that a queue remembers.
const maxForms = 1024

// form is what tasks share if they have one plan and are of about one size. It refers to no array.
type form struct {
	formKey
	slots    []formSlot
	kindKey  kindKey
	hasFunc  bool
	oneBatch bool    // a site that fails before the task has begun leaves nothing done
	mainCost float64 // operations for a point of the largest call
	hostOut  error   // why the host may not run them

	_    [64]byte // the scheduler's lock guards the rest
	kind *kind
}

type formKey struct {
	plan *chain.Plan
	size
	code    uintptr // of the functions
	barrier bool    // some function may touch anything
}

// size groups the tasks that take about the same time for a point.
type size struct {
	points, bytes    int // binary logarithms
	wrapped, aliased bool
	serial           bool // an ordered call has too few independent points for an accelerator
}

// formSlot is one of a form's arrays.
type formSlot struct {
	call, arg int // where it first appears
	bytes     int // that the kernels may touch, in the first task of the form
}

func (s formSlot) in(calls []*chain.Call) *memory.Array { return calls[s.call].Arrays[s.arg] }

type formCache struct {
	last atomic.Pointer[form]
	mu   sync.Mutex
	all  map[formKey]*form
}

// describe validates a task, and gives it its form and its size.
func (q *Queue) describe(j *submission, calls []*chain.Call) error {
	b, _ := q.s.bindings.Get().(*chain.Binding)
	if b == nil {
		b = q.s.Plans.NewBinding(nil)
	}
	defer q.s.bindings.Put(b)
	defer b.Release()
	if err := b.Check(calls); err != nil {
		return err
	}
	total, _ := b.Bytes()
	key := formKey{plan: b.Plan, size: size{bits.Len(uint(b.Points)), bits.Len(uint(total)), b.Wrapped, b.Aliased, execute.TooSerial(b) != nil}}
	for _, c := range calls {
		if c.Func != nil {
			key.code, key.barrier = 31*key.code+c.Func.Code(), key.barrier || !c.Func.Declared
		}
	}
	j.form, j.work = q.formOf(key, b), float64(max(b.Points, 1))
	if b.Main != nil {
		j.mainPoints = b.Main.Points
	}
	return nil
}

func (q *Queue) formOf(key formKey, b *chain.Binding) *form {
	c := &q.forms
	if f := c.last.Load(); f != nil && f.formKey == key {
		return f
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.all == nil || len(c.all) >= maxForms {
		c.all = map[formKey]*form{}
	}
	f := c.all[key]
	if f == nil {
		f = q.s.newForm(key, b)
		c.all[key] = f
	}
	c.last.Store(f)
	return f
}

func (s *Scheduler) newForm(key formKey, b *chain.Binding) *form {
	f := &form{formKey: key, slots: make([]formSlot, len(b.Arrays))}
	rows := make([]rowset.Set, len(b.Arrays))
	var functions strings.Builder
	for i, o := range slices.Backward(b.Ops) {
		for arg, slot := range o.Slots {
			f.slots[slot] = formSlot{call: i, arg: arg}
			if o.Points > 0 {
				rows[slot] = rows[slot].Union(b.Ops[i].Rows(o.Arrays[arg], &o.Box))
			}
		}
		if o.Func != nil || len(o.Pointers) > 0 || b.Wrapped {
			s.writesMemory.Store(true)
		}
		if o.Func != nil {
			f.hasFunc = true
			functions.WriteString(runtime.FuncForPC(o.Func.Code()).Name())
		}
	}
	for slot, a := range b.Arrays {
		f.slots[slot].bytes = rows[slot].Len() * (a.Bytes() / max(a.Shape[0], 1))
	}
	f.kindKey = kindKey{size: key.size, signature: b.Signature, functions: functions.String()}
	if b.Main != nil {
		f.hostOut, f.mainCost = s.Policy.HostOut(b), b.Main.Work()/float64(b.Main.Points)
		f.oneBatch = len(b.Segments) == 1
		if b.Main.Hand != nil {
			f.kindKey.hand = b.Main.Hand.Key
		}
	}
	return f
}

// hasPoints reports whether the tasks run any kernel.
func (f *form) hasPoints() bool { return f.points > 0 }
