package chain

import (
	"slices"
	"unsafe"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/memory"
)

// MaxCalls is the most calls in one chain.
const MaxCalls = 1 << 16

// fewArrays is the most that are searched one by one instead of through a map.
const fewArrays = 16

// These stand for an assignment and a count in a key. No kernel has so low an address.
const assignKind, countKind = 2, 4

// tempBit marks the slot of a temporary array in a key.
const tempBit = 1 << 32

// outline is what a plan depends on, read from some calls. It keeps its buffers from
// one chain to the next.
type outline struct {
	// key is equal for the chains of one plan. Each call has its kernel, the slot of
	// each of its arrays, and its feeder if the chain can have any.
	key    []uint64
	arrays []*memory.Array // by slot, in the order of their first use
	slots  map[*memory.Array]int
	// feeders has, for each call, the latest earlier one that stores or assigns where it
	// loads a *T, or -1. Those of the step before count as len(calls).
	feeders []int
	writers map[uintptr][8]int32 // by aligned word: for each byte, 1 + the call that stores it

	counterLoads []counterLoad
	countsInTurn bool // some count is not of a counter, so each is a feeder
}

// read takes in a chain, or returns why it is refused.
func (o *outline) read(m *memory.Manager, calls []*Call) error {
	if len(calls) > MaxCalls {
		return errs.Invalid("the chain has %d calls, and the limit is %d", len(calls), MaxCalls)
	}
	o.clear()
	loads, results, counts := false, false, false
	for i, c := range calls {
		if c == nil {
			return errs.Invalid("call %d of the chain is the zero Call", i+1)
		}
		if c.Err != nil {
			return c.Err
		}
		kind := uint64(uintptr(unsafe.Pointer(c.Kernel))) // which the plan keeps alive
		if c.Kernel != nil {
			loads, results = loads || len(c.Kernel.Pointers) > 0, results || len(c.Kernel.Results) > 0
		} else if c.Func != nil {
			kind = 1 + 2*uint64(len(c.Arrays)) // no kernel has an odd address
		} else if c.IsAssign() {
			kind, loads, results = assignKind, true, true
		} else if c.IsCount() {
			kind, counts = countKind, true
		}
		o.key = append(o.key, kind)
		for _, a := range c.Arrays {
			if a.Manager != m {
				return errs.Invalid("call %d of the chain has an array of another Runtime", i+1)
			}
			if o.key = append(o.key, uint64(o.slot(a))); a.Temp != nil {
				o.key[len(o.key)-1] |= tempBit
			}
		}
	}
	o.countsInTurn = counts && !o.findCounters(calls)
	if loads && (results || o.countsInTurn) {
		o.findFeeders(calls)
	}
	return nil
}

// clear lets go of the last chain's arrays.
func (o *outline) clear() {
	if len(o.arrays) > fewArrays {
		clear(o.slots)
	}
	for i := range o.arrays {
		o.arrays[i] = nil
	}
	o.key, o.arrays, o.feeders, o.counterLoads = o.key[:0], o.arrays[:0], o.feeders[:0], o.counterLoads[:0]
}

// slot returns the number of an array, and gives it one if it is new.
func (o *outline) slot(a *memory.Array) int {
	if at := slices.Index(o.arrays[:min(len(o.arrays), fewArrays)], a); at >= 0 {
		return at
	}
	if len(o.arrays) >= fewArrays {
		if at, ok := o.slots[a]; ok {
			return at
		}
		if o.slots == nil {
			o.slots = map[*memory.Array]int{}
		}
		o.slots[a] = len(o.arrays)
	}
	o.arrays = append(o.arrays, a)
	return len(o.arrays) - 1
}

func (o *outline) findFeeders(calls []*Call) {
	if o.writers == nil {
		o.writers = map[uintptr][8]int32{}
	}
	clear(o.writers)
	for i, c := range calls {
		o.feeders = append(o.feeders, o.latestWriter(c))
		for j := range c.Pointers {
			if m := c.Pointee(j); m.Write && (o.countsInTurn || !c.IsCount()) {
				o.noteWriter(m, i)
			}
		}
	}
	for i, c := range calls {
		if o.feeders[i] < 0 && o.latestWriter(c) >= 0 {
			o.feeders[i] = len(calls)
		}
		o.key = append(o.key, uint64(o.feeders[i]))
	}
}

func (o *outline) noteWriter(m MemoryUse, call int) {
	from, end := uintptr(m.At), uintptr(m.At)+uintptr(m.Size)
	for word := from / 8; 8*word < end; word++ {
		bytes := o.writers[word]
		for at := max(from, 8*word); at < min(end, 8*word+8); at++ {
			bytes[at%8] = int32(call + 1)
		}
		o.writers[word] = bytes
	}
}

// latestWriter returns the latest call so far that stores a byte that c loads, or -1.
func (o *outline) latestWriter(c *Call) int {
	latest := int32(0)
	for j := 0; c.Kernel != nil && j < len(c.Kernel.Pointers); j++ {
		m := c.Pointee(j)
		from, end := uintptr(m.At), uintptr(m.At)+uintptr(m.Size)
		for word := from / 8; 8*word < end; word++ {
			if bytes, ok := o.writers[word]; ok {
				for at := max(from, 8*word); at < min(end, 8*word+8); at++ {
					latest = max(latest, bytes[at%8])
				}
			}
		}
	}
	return int(latest) - 1
}
