// Package carry keeps the variables that a batch writes in the values of a [launch.Carry],
// so that an accelerator can run the batch with no help from the host.
//
// A variable here is one aligned 32-bit word of the user's memory. At each point of the
// batch it stands for one value. An Assign costs the device nothing: it only has its
// destination stand for the value of its source. A result then takes a value that no other
// variable stands for.
package carry

import (
	"slices"
	"unsafe"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/reduce"
)

// Variables is those of one segment at a time. The zero value is ready for Collect.
type Variables struct {
	list    []variable        // list[0] stands for none, as value 0 does
	numbers map[*uint32]int32 // by address
	uses    []use             // by call

	values  []uint32
	sharers []int   // by value: how many variables stand for it
	indices []int32 // room for the batch's lists of values
}

type variable struct {
	at      *uint32
	written bool
	value   int32
}

// use has the numbers of the variables that a call reads and writes. A kernel's loads are
// laid out as [launch.Carry.Loads].
type use struct{ loads, stores []int32 }

// Collect finds the variables of a segment's calls, and reports whether they can be carried.
func (v *Variables) Collect(ops []work.Op) bool {
	if v.numbers == nil {
		v.numbers = map[*uint32]int32{}
	}
	clear(v.numbers)
	v.list = append(v.list[:0], variable{})
	v.uses = slices.Grow(v.uses[:0], len(ops))[:len(ops)]
	for i := range ops {
		if !v.collectStores(&ops[i], &v.uses[i]) {
			return false
		}
	}
	for i := range ops {
		if !v.collectLoads(&ops[i], &v.uses[i]) {
			return false
		}
	}
	return true
}

func (v *Variables) collectStores(o *work.Op, u *use) bool {
	u.loads, u.stores = u.loads[:0], u.stores[:0]
	if o.IsCount() { // the host knows its values
		return true
	}
	if o.Kernel != nil && len(o.Kernel.Results) > 0 && (o.Points == 0 || !launch.Storable(o.Kernel)) {
		return false
	}
	for i := range o.Pointers {
		ok := true
		if m := o.Pointee(i); m.Write {
			u.stores, ok = v.add(u.stores, m)
		} else if o.IsAssign() {
			u.loads, ok = v.add(u.loads, m)
		}
		if !ok {
			return false
		}
	}
	return true
}

// add appends the numbers of the variables that make up some memory.
func (v *Variables) add(numbers []int32, m chain.MemoryUse) (_ []int32, ok bool) {
	if !aligned(m) || m.Size >= launch.ValueBytes*launch.MaxValues {
		return numbers, false
	}
	words := wordsOf(m)
	for i := range words {
		n := v.numbers[&words[i]]
		if n == 0 {
			n, v.list = int32(len(v.list)), append(v.list, variable{at: &words[i]})
			v.numbers[&words[i]] = n
		}
		v.list[n].written = v.list[n].written || m.Write
		numbers = append(numbers, n)
	}
	return numbers, len(v.list) <= launch.MaxValues
}

func aligned(m chain.MemoryUse) bool {
	return uintptr(m.At)%launch.ValueBytes == 0 && m.Size%launch.ValueBytes == 0
}

func wordsOf(m chain.MemoryUse) []uint32 {
	return unsafe.Slice((*uint32)(m.At), m.Size/launch.ValueBytes)
}

// collectLoads passes over a call whose subscripts read a *T. That is the first of its
// batch, so the host has what it loads.
func (v *Variables) collectLoads(o *work.Op, u *use) bool {
	if o.Kernel == nil || o.JudgedAtStart() {
		return true
	}
	for i, p := range o.Kernel.Pointers {
		m := o.Pointee(i)
		if !aligned(m) || !launch.Loadable(p) {
			if v.writes(m) {
				return false
			}
			continue
		}
		words := wordsOf(m)
		for j := range words {
			if n := v.numbers[&words[j]]; v.list[n].written {
				u.loads = append(u.loads, make([]int32, 2*len(o.Loaded)-len(u.loads))...)
				u.loads[p.Offset/launch.ValueBytes+j] = n
			}
		}
	}
	return true
}

// writes reports whether the segment writes any of some bytes.
func (v *Variables) writes(m chain.MemoryUse) bool {
	return slices.ContainsFunc(v.list, func(x variable) bool {
		at := uintptr(unsafe.Pointer(x.at))
		return x.written && at < uintptr(m.At)+uintptr(m.Size) && uintptr(m.At) < at+launch.ValueBytes
	})
}

// Begin reads the variables, and tells the pieces of some steps which values to load and
// store. Collect must have accepted the calls before. End must follow.
func (v *Variables) Begin(ops []work.Op, steps int, pieces []work.Piece) {
	v.Collect(ops)
	v.values, v.sharers, v.indices = append(v.values[:0], 0), append(v.sharers[:0], 1), v.indices[:0]
	for n := 1; n < len(v.list); n++ {
		v.list[n].value, v.values, v.sharers = int32(n), append(v.values, *v.list[n].at), append(v.sharers, 1)
	}
	for i := range steps * len(ops) {
		switch o, u := &ops[i%len(ops)], v.uses[i%len(ops)]; {
		case o.IsAssign():
			for j, value := range v.valuesOf(u.loads) {
				v.move(u.stores[j], value)
			}
		case o.Points > 0:
			loads := v.valuesOf(u.loads)
			v.unshare(u.stores)
			pieces[0].Live = false
			pieces[0].Carry = launch.Carry{Values: v.values, Loads: loads, Stores: v.valuesOf(u.stores)}
			pieces = pieces[1:]
		}
	}
}

// valuesOf returns the values that some variables stand for now.
func (v *Variables) valuesOf(numbers []int32) []int32 {
	first := len(v.indices)
	for _, n := range numbers {
		v.indices = append(v.indices, v.list[n].value)
	}
	return v.indices[first:]
}

// move has a variable stand for another value.
func (v *Variables) move(n, value int32) {
	v.sharers[v.list[n].value]--
	v.sharers[value]++
	v.list[n].value = value
}

// unshare gives each of some variables a value of its own. There are as many values as
// variables, so one is free whenever one is shared.
func (v *Variables) unshare(numbers []int32) {
	for _, n := range numbers {
		if v.sharers[v.list[n].value] > 1 {
			v.move(n, int32(slices.Index(v.sharers, 0)))
		}
	}
}

// End stores the variables if the batch has run, and otherwise leaves them as they were.
func (v *Variables) End(pieces []work.Piece, ran bool) {
	for _, p := range pieces {
		p.Carry = launch.Carry{}
	}
	for _, x := range v.list {
		if x.written && ran {
			*x.at = v.values[x.value]
		}
	}
}

// Carried reports whether pieces are of a batch that carries its results.
func Carried(pieces []work.Piece) bool { return len(pieces) > 0 && pieces[0].Carry.Values != nil }

// Checkpoint returns a function that takes the pieces' values back to what they are now.
func Checkpoint(pieces []work.Piece) (restore func()) {
	values := pieces[0].Carry.Values
	saved := slices.Clone(values)
	return func() { copy(values, saved) }
}

// OneByOne does on the host what an accelerator would with the values and bins of some pieces.
// It gives run each piece in turn, as an ordinary one.
func OneByOne(pieces []work.Piece, run func(one []work.Piece) error) error {
	for _, p := range pieces {
		c, plain := p.Carry, *p.Stage
		plain.Carry, plain.Live = launch.Carry{}, len(c.Stores) > 0
		for i, from := range c.Loads {
			if from != 0 {
				copy(memory.BytesOf(p.Loaded)[i*launch.ValueBytes:], memory.BytesOf(c.Values[from:from+1]))
			}
		}
		results := p.Kernel.Results
		p.Total.Reset(results, p.Facts.FloatSum)
		err := run([]work.Piece{{Stage: &plain, Part: p.Part}})
		if err := p.Sums.Settle(p.Op.Op, p.Stores, err); err != nil {
			return err
		}
		for n, word := range p.Total.Total()[:len(results)] {
			for range reduce.Size(results[n]) / launch.ValueBytes {
				c.Values[c.Stores[0]], word, c.Stores = uint32(word), word>>32, c.Stores[1:]
			}
		}
	}
	return nil
}
