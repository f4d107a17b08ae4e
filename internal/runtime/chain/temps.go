package chain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

// Temp is a temporary array's part in a binding.
type Temp struct {
	Slot  int
	Users []int // the calls with points that take it, in order; at least one
}

// tempUsers numbers the bindings that have temporary arrays.
var tempUsers atomic.Uint64

// linkedByTemps reports, for each call, whether a temporary array is used both before it and
// from it on. It returns nil if the chain has none.
func (p *Plan) linkedByTemps() []bool {
	if !slices.ContainsFunc(p.Slots, func(s Slot) bool { return s.Temp }) {
		return nil
	}
	last := make([]int, len(p.Slots))
	for i, l := range p.Links {
		for _, slot := range l.Slots {
			if p.Slots[slot].Temp {
				last[slot] = i
			}
		}
	}
	linked, until := make([]bool, len(p.Links)), -1
	for i, l := range p.Links {
		linked[i] = i <= until
		for _, slot := range l.Slots {
			until = max(until, last[slot]) // 0 unless it is temporary
		}
	}
	return linked
}

// sparingTemps returns where to cut a chain between a call's result and a call that loads it, so
// that calls which temporary arrays link stay together if they can.
func sparingTemps(linked []bool, feeder, loader int) int {
	for at := feeder + 1; at < loader && linked != nil; at++ {
		if !linked[at] {
			return at
		}
	}
	return loader
}

// findTemps lists the temporary arrays, and refuses a chain that may read what its step has not written.
func (b *Binding) findTemps() error {
	b.Temps, b.Version = b.Temps[:0], b.Version+1
	for slot, a := range b.Arrays {
		if a.Temp == nil {
			continue
		}
		t := b.asTemp(slot)
		if err := b.checkReads(&t, false); err != nil {
			return err
		}
		if len(t.Users) > 0 {
			b.Temps = append(b.Temps, t)
		}
		if b.tempUser == 0 {
			b.tempUser = tempUsers.Add(1)
		}
	}
	return nil
}

func (b *Binding) asTemp(slot int) Temp {
	t := Temp{Slot: slot}
	for i := range b.Ops {
		if o := &b.Ops[i]; o.Points > 0 && slices.Contains(o.Slots, slot) {
			t.Users = append(t.Users, i)
		}
	}
	return t
}

// CouldBeTemp reports whether the array in a slot is not temporary, but would be kept out of memory
// if it were: one call writes it, and its last user reads only what the step has written.
func (b *Binding) CouldBeTemp(slot int) bool {
	if a := b.Arrays[slot]; a.Temp != nil || !b.Slots[slot].Write || b.Aliased {
		return false
	}
	for i := range b.Ops {
		if o := &b.Ops[i]; o.Kernel == nil && slices.Contains(o.Slots, slot) { // a Swap, or a function that declares it
			return false
		}
	}
	t := b.asTemp(slot)
	if !b.links(t) {
		return false
	}
	last := &b.Ops[t.Users[len(t.Users)-1]]
	return !last.Facts.Writes[slices.Index(last.Slots, slot)] && b.checkReads(&t, true) == nil
}

// tempAccess is an access of a call to a temporary array.
type tempAccess struct {
	footprint.Access
	op       *Op
	from, to int // bytes of an element
}

// checkReads follows each part of an element by itself, since calls may write different fields.
// If quick is set, it fails where the proof would have to visit elements.
func (b *Binding) checkReads(t *Temp, quick bool) error {
	array := b.Arrays[t.Slot]
	var accesses []tempAccess
	var parts []int
	for _, i := range t.Users {
		for _, a := range b.Ops[i].tempAccesses(t.Slot) {
			to := a.Offset + cmp.Or(a.Size, array.ElemSize)
			accesses, parts = append(accesses, tempAccess{a, &b.Ops[i], a.Offset, to}), append(parts, a.Offset, to)
		}
	}
	slices.Sort(parts)
	for _, part := range slices.Compact(parts) {
		written := footprint.Written{Rank: array.Rank, Shape: array.Shape, BlocksOnly: quick}
		var doubtful *tempAccess
		for i := range accesses {
			switch a := &accesses[i]; {
			case part < a.from || part >= a.to:
			case !a.Write:
				if at, lacks := written.Lacks(&a.Access, &a.op.Box); lacks {
					return unwritten(a, at, doubtful)
				}
			case a.Certain():
				written.Add(&a.Access, &a.op.Box)
			default:
				doubtful = a
			}
		}
	}
	return nil
}

// tempAccesses returns the call's accesses to the array in a slot, with the reads first.
// It leaves out those of what the same point has written.
func (o *Op) tempAccesses(slot int) []footprint.Access {
	shapes := make([]footprint.Shape, len(o.Arrays))
	for i, a := range o.Arrays {
		shapes[i] = a.Shape
	}
	var reads, writes []footprint.Access
	for _, a := range footprint.Evaluate(o.Kernel, o.Box, shapes, o.Loaded) {
		if o.Slots[a.Array] != slot || a.ReadsBack {
			continue
		}
		if slices.ContainsFunc(a.Index, o.loads) {
			a = a.Anywhere()
		}
		if o.Kernel.Arrays[a.Array].Bins { // settling may read any of them
			a = a.Anywhere()
			a.Write = false
		}
		if a.Write {
			writes = append(writes, a)
		} else {
			reads = append(reads, a)
		}
	}
	return append(reads, writes...)
}

// loads reports whether a subscript reads a *T parameter.
func (o *Op) loads(x *abi.Expr) bool {
	if x == nil {
		return false
	}
	return x.Op == abi.Scalar && o.Kernel.IsLoaded(x.N) || o.loads(x.X) || o.loads(x.Y)
}

// unwritten describes a read of an element that is not written, or only by an access that is in doubt.
func unwritten(read *tempAccess, at []int, doubtful *tempAccess) error {
	k := read.op.Kernel
	name, verb := k.Arrays[read.Array].Name, "may read"
	element := "elements of " + name
	if at != nil {
		element = name + strings.ReplaceAll(fmt.Sprint(at), " ", "][")
	}
	if read.Certain() {
		verb = "reads"
	}
	way := "have an earlier call of the chain write it, or make the array with NewArray"
	if doubtful != nil {
		other := doubtful.op.Kernel
		way = fmt.Sprintf("the write at %s in kernel %s does not count, since it is conditional or its subscripts are not affine; %s",
			other.Sites[doubtful.Site].Pos, other.Name, way)
	}
	return errs.Invalid("kernel %s: %s: %s is temporary, and the call %s %s, which the step has not written; %s",
		k.Name, k.Sites[read.Site].Pos, name, verb, element, way)
}

// HasPipeline reports whether some temporary array links calls between which the host need not act.
func (b *Binding) HasPipeline() bool {
	return !b.Aliased && slices.ContainsFunc(b.Temps, b.links)
}

func (b *Binding) links(t Temp) bool {
	holds := func(s Segment) bool { return s.From <= t.Users[0] && t.Users[len(t.Users)-1] < s.To }
	return len(t.Users) > 1 && slices.ContainsFunc(b.together.Segments, holds)
}

// Renews reports whether a call is the first of the step to use one of its arrays, which is
// temporary. What the array held before then does not matter.
func (b *Binding) Renews(o *Op, arg int) bool {
	return slices.ContainsFunc(b.Temps, func(t Temp) bool { return t.Slot == o.Slots[arg] && t.Users[0] == o.Index })
}

// Spent has a bit for each of a call's first 64 arrays that is temporary, and that no later call of the step uses.
func (b *Binding) Spent(o *Op) (arrays uint64) {
	for _, t := range b.Temps {
		if t.Users[len(t.Users)-1] == o.Index {
			arrays |= 1 << slices.Index(o.Slots, t.Slot)
		}
	}
	return arrays
}

// WritesOnlyOutputs reports whether no other call, and no read, touches what a call writes.
func (b *Binding) WritesOnlyOutputs(o *Op) bool {
	for i := range b.Ops {
		other := &b.Ops[i]
		if other.Points == 0 {
			continue
		}
		for _, a := range other.Kernel.Accesses {
			class := b.Slots[other.Slots[a.Array]].Class
			arg := slices.IndexFunc(o.Slots, func(slot int) bool { return b.Slots[slot].Class == class })
			if arg >= 0 && o.Facts.Writes[arg] && (other != o || !a.Write) {
				return false
			}
		}
	}
	return true
}

// ClaimTemps follows the locking of some arrays, when the step is to go on from a call. It fails
// if another run has taken a temporary array whose contents the step still needs.
func (b *Binding) ClaimTemps(locked []memory.Use, call int) error {
	for _, t := range b.Temps {
		a := b.Arrays[t.Slot]
		if !slices.Contains(locked, memory.Use{Array: a, Write: true}) {
			continue
		}
		if needed := t.Users[0] < call && call <= t.Users[len(t.Users)-1]; needed && a.Temp.User != b.tempUser {
			return b.Blame(a, errs.Invalid("the array is temporary, and another run used it during a Do; give each chain its own"))
		}
		a.Temp.User = b.tempUser
	}
	return nil
}
