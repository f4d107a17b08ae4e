package chain

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/tiling"
)

// Binding is a plan joined to calls that are proved sound. It is for one goroutine at a time.
type Binding struct {
	*Plan
	*division
	Ops     []Op
	Arrays  []*memory.Array // by slot
	Wrapped bool            // some array wraps a user's memory
	// Aliased says that the chain writes memory that it also reaches by another name. It
	// then runs call by call on the host, where both names lead to the same bytes.
	Aliased bool

	Main    *Op      // the call with the most work; nil if none has any
	Points  int      // in one step
	Kernels int      // calls that have points
	Work    abi.Work // what the time of a step depends on
	// Version changes whenever a footprint may have.
	Version int
	Temps   []Temp

	cache    *Cache
	carries  bool // it has the plan's carrying division
	outline  outline
	shapes   []footprint.Shape
	locks    [][]memory.Use // by stretch
	geometry *tiling.Geometry
	wrapped  wrappedIndex
	future   Op // room to judge a call at a later step
	hasTemps bool
	tempUser uint64 // see memory.Temp
}

// Change says how the calls of a binding differ from those before.
type Change struct {
	Arrays     bool
	Footprints bool // boxes, lengths, or scalars that subscripts read
	Scalars    bool
}

// ErrOtherPlan says that some calls are not those of a binding's plan.
var ErrOtherPlan = errors.New("the calls have another plan")

// NewBinding returns a binding of a plan, with no calls yet. With no plan, it takes on
// that of whatever calls it is given.
func (c *Cache) NewBinding(p *Plan) *Binding {
	b := &Binding{cache: c}
	if p != nil {
		b.adopt(p)
	}
	return b
}

func (b *Binding) adopt(p *Plan) {
	b.Plan, b.Ops = p, sized(b.Ops, len(p.Links))
	b.Arrays = sized(b.Arrays, len(p.Slots))
	for i, l := range p.Links {
		o := &b.Ops[i]
		if o.Link = l; l.Facts != nil {
			o.Loaded = sized(o.Loaded, len(l.Facts.Mask))
		}
	}
}

// Release lets go of the calls and their arrays.
func (b *Binding) Release() {
	b.dropCalls()
	clear(b.Arrays)
	b.Wrapped = false
	for _, uses := range b.locks {
		clear(uses)
	}
	b.locks = b.locks[:0]
	b.outline.clear()
}

func (b *Binding) dropCalls() {
	for i := range b.Ops {
		b.Ops[i].Call = nil
	}
	b.Kernels = 0
}

// IsBound reports whether it has calls. It has none after some were refused.
func (b *Binding) IsBound() bool { return len(b.Ops) > 0 && b.Ops[0].Call != nil }

// Holds reports whether these very calls are bound.
func (b *Binding) Holds(calls []*Call) bool {
	if len(calls) != len(b.Ops) {
		return false
	}
	for i, c := range calls {
		if c != b.Ops[i].Call || c == nil {
			return false
		}
	}
	return true
}

// Bind replaces the calls. Its error is ErrOtherPlan, which changes nothing, or why the
// chain is refused.
func (b *Binding) Bind(calls []*Call) (change Change, err error) {
	if err := b.outline.read(b.cache.Memory, calls); err != nil {
		b.outline.clear()
		return change, err
	}
	if !slices.Equal(b.outline.key, b.key) {
		b.outline.clear()
		return change, ErrOtherPlan
	}
	if change, err = b.bind(calls); err != nil {
		b.dropCalls()
	}
	return change, err
}

// SetScalars replaces one call with another that has the same pointers, if the two differ only in
// scalars that no subscript reads, and reports whether it did. It takes no time for other calls.
func (b *Binding) SetScalars(i int, c *Call) bool {
	o := &b.Ops[i]
	if c.Kernel != o.Kernel || o.Facts.Dynamic || !slices.Equal(c.Arrays, o.Arrays) || !o.sameFootprint(c) {
		return false
	}
	o.Call = c
	copy(o.Loaded, c.Scalars)
	return true
}

// Check is Bind for calls of any plan, on a binding that is new or released.
func (b *Binding) Check(calls []*Call) error {
	if err := b.outline.read(b.cache.Memory, calls); err != nil {
		return err
	}
	if b.Plan == nil || !slices.Equal(b.outline.key, b.key) {
		b.adopt(b.cache.planOf(&b.outline, calls))
	}
	_, err := b.bind(calls)
	return err
}

func (b *Binding) bind(calls []*Call) (change Change, err error) {
	change.Arrays = !slices.Equal(b.Arrays, b.outline.arrays)
	if change.Arrays {
		b.locks = b.locks[:0]
		b.Wrapped, b.wrapped.built = false, false
		b.hasTemps, b.Temps = false, b.Temps[:0]
		for slot, a := range b.outline.arrays {
			b.Arrays[slot], b.Wrapped = a, b.Wrapped || a.Home != nil
			b.hasTemps = b.hasTemps || a.Temp != nil
		}
	}
	for i, c := range calls {
		if o := &b.Ops[i]; c != o.Call {
			if err := b.bindOp(o, c, &change); err != nil {
				return change, err
			}
		}
	}
	if change.Footprints || b.Kernels == 0 {
		b.measure()
	}
	if b.hasTemps && (change.Arrays || change.Footprints) {
		if err := b.findTemps(); err != nil {
			return change, err
		}
	}
	for i := 0; i < len(b.Ops) && b.Aliased; i++ {
		b.Ops[i].Order = b.Ops[i].ownOrder
	}
	b.Aliased = false
	b.chooseDivision()
	if b.Wrapped {
		err = b.checkAliases()
	}
	return change, err
}

func (b *Binding) bindOp(o *Op, c *Call, change *Change) error {
	if c.Kernel == nil {
		o.Call, o.Points, o.sound, o.footprint = c, 0, false, nil
		return nil
	}
	sameFootprint := o.Call != nil && o.sameFootprint(c)
	if o.Call == nil || !o.sameScalars(c) {
		change.Scalars = true
		copy(o.Loaded, c.Scalars)
		sameFootprint = sameFootprint && !o.Facts.Dynamic // what it had loaded is gone
	}
	if o.Call = c; sameFootprint {
		return nil
	}
	change.Footprints = true
	o.Points, o.sound, o.footprint, o.anyCount = c.Box.Points(), false, nil, nil
	if o.Points == 0 || o.Facts.Dynamic {
		return nil
	}
	return o.judge(&b.shapes)
}

// measure finds the size of a step.
func (b *Binding) measure() {
	b.Main, b.Points, b.Kernels = nil, 0, 0
	b.geometry, b.Version = nil, b.Version+1
	for i := range b.Ops {
		if o := &b.Ops[i]; o.Points > 0 {
			b.Points, b.Kernels = b.Points+o.Points, b.Kernels+1
			if b.Main == nil || o.Work() > b.Main.Work() {
				b.Main = o
			}
		}
	}
	if b.Work = b.work; b.Work == abi.WorkByData {
		b.Work = b.workOfLargeCalls()
	}
}

// workOfLargeCalls leaves out calls whose time follows the data, if even their longest branches
// cost little more than the other calls must.
func (b *Binding) workOfLargeCalls() abi.Work {
	const fewOperations = 1 << 13 // some microseconds
	work, mostOfSmall, leastOfRest := abi.WorkFixed, 0.0, 0.0
	for i := range b.Ops {
		switch o := &b.Ops[i]; {
		case o.Points == 0:
		case o.Facts.work == abi.WorkByData && o.Kernel.Loopless:
			mostOfSmall += o.Work()
		default:
			work, leastOfRest = min(work, o.Facts.work), leastOfRest+float64(o.Points)
		}
	}
	if mostOfSmall > leastOfRest+fewOperations {
		return abi.WorkByData
	}
	return work
}

// Load reads a call's *T parameters as it starts and, if subscripts read them, judges it.
// Foresee has judged one that is Foreseen.
func (b *Binding) Load(o *Op) error {
	changed := o.load()
	if !o.Facts.Dynamic || o.Points == 0 || o.Foreseen && !b.Aliased {
		return nil
	}
	if changed || !o.sound {
		b.forget(o)
		if err := o.judge(&b.shapes); err != nil {
			return err
		}
	}
	if b.Aliased {
		return o.checkAliases()
	}
	return nil
}

// ForgetLoads returns the binding to its state before any Load.
func (b *Binding) ForgetLoads() {
	for i := range b.Ops {
		if o := &b.Ops[i]; o.sound && o.Facts.Dynamic {
			b.forget(o)
		}
	}
}

func (b *Binding) forget(o *Op) {
	o.sound, o.footprint = false, nil
	b.geometry, b.Version = nil, b.Version+1
}

// Locks returns the arrays to lock for a stretch of segments. Stretch 0 has them all.
func (b *Binding) Locks(stretch int) []memory.Use {
	if len(b.locks) == 0 {
		b.locks = sized(b.locks, len(b.stretches))
		for i, slots := range b.stretches {
			uses := b.locks[i][:0]
			for _, slot := range slots {
				uses = append(uses, memory.Use{Array: b.Arrays[slot], Write: b.Slots[slot].Write})
			}
			b.locks[i] = uses
		}
	}
	return b.locks[stretch]
}

// Survey returns the chain's grid, and gives each call that has a footprint its place on it.
func (b *Binding) Survey() *tiling.Geometry {
	if b.geometry != nil {
		return b.geometry
	}
	var ops []*Op
	var calls []tiling.Call
	for i := range b.Ops {
		o := &b.Ops[i]
		if f := o.Footprint(); f != nil {
			c := tiling.Call{Box: o.Box, Accesses: f.Accesses, Shapes: f.Shapes}
			for _, slot := range o.Slots {
				c.Classes = append(c.Classes, b.Plan.Slots[slot].Class)
			}
			ops, calls = append(ops, o), append(calls, c)
		}
	}
	scatters, passes := b.findScatters(ops, calls)
	gathers, gatherPasses := b.findGathers(ops, calls)
	b.geometry = tiling.Survey(slices.Concat(calls, passes, gatherPasses), max(slices.Index(ops, b.Main), 0))
	for i, s := range append(scatters, gathers...) {
		s.Place = &b.geometry.Places[len(calls)+i]
	}
	for i, o := range ops {
		o.Place = &b.geometry.Places[i]
	}
	return b.geometry
}

// Bytes returns the size of the chain's arrays, and that of the largest.
func (b *Binding) Bytes() (total, largest int) {
	for _, a := range b.Arrays {
		total, largest = total+a.Bytes(), max(largest, a.Bytes())
	}
	return total, largest
}

// Resident reports whether accelerators have rows of the arrays in some slots, which
// the caller has locked.
func (b *Binding) Resident(slots []int) bool {
	for _, slot := range slots {
		if b.Arrays[slot].Store().Resident() {
			return true
		}
	}
	return false
}

// AllSlots lists every slot.
func (b *Binding) AllSlots() []int { return b.stretches[0] }

// Blame adds to an error about an array the name that the chain knows it by.
func (b *Binding) Blame(a *memory.Array, err error) error {
	if b.cache.Memory.Closed() {
		return errs.ErrRuntimeClosed
	}
	for i := range b.Ops {
		o := &b.Ops[i]
		if arg := slices.Index(o.Arrays, a); arg >= 0 && o.Kernel != nil {
			return fmt.Errorf("kernel %s: %s: %w", o.Kernel.Name, o.Kernel.Arrays[arg].Name, err)
		}
	}
	return fmt.Errorf("a Swap or a function: %w", err)
}
