package launch

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

const (
	// ValueBytes is the size of a carried value. A wider result takes two.
	ValueBytes = 4
	// MaxValues bounds the length of [Carry.Values].
	MaxValues = 1024

	// maxLoadBytes bounds a *T that can come from carried values, since each thread loads it.
	maxLoadBytes = 64
	// maxStores keeps the arguments of tk_store within every device's limit.
	maxStores = 128
)

// Carry passes results from job to job in device memory, with no wait between them. The
// zero value passes none.
type Carry struct {
	// Values is the same slice for all the jobs between one Finish and the next. The device
	// starts from its contents, and Finish copies the device's back if that is possible.
	// Values[0] is not used.
	Values []uint32
	// Loads is empty, or has an index of Values for each ValueBytes of the job's Scalars.
	// If it is not 0, that value takes their place. They must belong to a [Loadable]
	// pointer, and no subscript may depend on them.
	Loads []int32
	// Stores is empty, or has the indices of Values that take the job's results in place of
	// a Sink: one for each ValueBytes, in order. The kernel must be [Storable], and the job
	// must cover the whole of its call.
	Stores []int32
}

// Loadable reports whether a *T parameter can come from carried values.
func Loadable(p abi.Pointer) bool {
	return p.Offset%ValueBytes == 0 && p.Size%ValueBytes == 0 && p.Size <= maxLoadBytes
}

// Storable reports whether a kernel's results can go to carried values.
func Storable(k *abi.Kernel) bool { return len(storesOf(k)) > 0 }

// part is ValueBytes of a kernel's scalars or results: the bits of the Nth word from Shift up.
type part struct{ N, Shift int }

// loadsOf lists the parts of a kernel's scalars that may be carried.
func loadsOf(k *abi.Kernel) (parts []part) {
	for _, p := range k.Pointers {
		for at := p.Offset; at < p.Offset+p.Size && Loadable(p); at += ValueBytes {
			parts = append(parts, part{at / 8, at % 8 * 8})
		}
	}
	return parts
}

// storesOf lists the parts of a kernel's results, or none if they cannot be carried.
func storesOf(k *abi.Kernel) (parts []part) {
	for n, r := range k.Results {
		size := newResult(n, r).Bits
		if size < 8*ValueBytes || r.Op == abi.Position || len(parts)+2 > maxStores {
			return nil
		}
		for shift := 0; shift < size; shift += 8 * ValueBytes {
			parts = append(parts, part{n, shift})
		}
	}
	return parts
}

// loadWords is the length of the field load in a unit's parameters, in words.
func loadWords(k *abi.Kernel) int { return ceilDiv(len(loadsOf(k)), 2) }

// loads appends that field.
func (a args) loads(j *Job) args {
	from := make([]int, 2*loadWords(j.Kernel))
	if len(j.Carry.Loads) > 0 {
		for i, p := range loadsOf(j.Kernel) {
			from[i] = int(j.Carry.Loads[2*p.N+p.Shift/32])
		}
	}
	return a.i32(from...)
}

// sameScalars reports whether two jobs of one kernel get the same scalars.
func sameScalars(a, b *Job) bool {
	loads := a.Carry.Loads
	if len(a.Scalars) != len(b.Scalars) || !slices.Equal(loads, b.Carry.Loads) {
		return false
	}
	for i := range a.Scalars {
		differ := a.Scalars[i] ^ b.Scalars[i]
		if len(loads) > 0 && loads[2*i] != 0 {
			differ &^= 1<<32 - 1
		}
		if len(loads) > 0 && loads[2*i+1] != 0 {
			differ &= 1<<32 - 1
		}
		if differ != 0 {
			return false
		}
	}
	return true
}

// storeResults has an op leave the results of its last job among the carried values.
func (s *stream) storeResults(o *op, last *Job) error {
	stores := last.Carry.Stores
	if len(stores) == 0 {
		return nil
	}
	p, err := s.engine.single(last.Kernel)
	if err != nil {
		return err
	}
	if o.gather == nil || o.gather.tree.first != 0 || len(stores) != len(p.spec.Stores) {
		return fmt.Errorf("kernel %s: the job's results cannot be carried", last.Kernel.Name)
	}
	// Blocks leave nodes of one size, and then a smaller one for each bit of the rest.
	tree := o.gather.tree
	whole := tree.end >> tree.level
	a := args(nil).i32(whole, bits.OnesCount(uint(tree.end-whole<<tree.level)))
	for _, to := range stores {
		a = a.i32(int(to))
	}
	store := linear(p.store, 1, Config{}.threads(floorPow2(p.store.MaxBlock())))
	store.Args = []device.Arg{{Value: a}, {Buffer: s.fault}, {Buffer: o.gather.nodes}}
	o.store, o.gather = &store, nil
	return nil
}

// carried is the values that a stream's device holds. They follow the fault word in its
// buffer, which every kernel is given.
type carried struct {
	values   []uint32 // the jobs' own, or nil if the device has none
	returned []uint32 // where they arrive, so that a failure leaves the jobs' unchanged
}

// valuesRect is the shape of a copy of n carried values, either way.
func valuesRect(n int) device.Rect {
	r := firstBytes(ValueBytes * (n - 1))
	r.SrcOffset, r.DstOffset = ValueBytes, ValueBytes
	return r
}

// uploadValues gives the device the values that some jobs carry, unless it has them.
func (s *stream) uploadValues(jobs []Job) error {
	i := slices.IndexFunc(jobs, func(j Job) bool { return len(j.Carry.Values) > 1 })
	if i < 0 || s.carried.values != nil {
		return nil
	}
	values := jobs[i].Carry.Values
	if err := s.queue.Upload(s.fault, unsafe.Pointer(&values[0]), valuesRect(len(values))); err != nil {
		return err
	}
	s.carried.values = values
	return nil
}

// downloadValues queues the return of the carried values, and returns where they are due
// once the queue is empty.
func (s *stream) downloadValues() (due []uint32, err error) {
	c := &s.carried
	if due, c.values = c.values, nil; due == nil {
		return nil, nil
	}
	c.returned = append(c.returned[:0], due...)
	return due, s.queue.Download(unsafe.Pointer(&c.returned[0]), s.fault, valuesRect(len(due)))
}
