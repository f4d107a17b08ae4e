// Package bins holds the exact sums of a call that accumulates. Every thread and device
// has sums of its own, which are joined and added to the arrays when the call ends.
package bins

import (
	"reflect"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/offheap"
)

const (
	// budget caps the memory of the sums of all threads but the first.
	budget = 1 << 30
	// Sums that have touched up to keptBytes are kept from one run to the next.
	keptBytes = 128 << 20
	// Those up to heapBytes come from the collected heap.
	heapBytes = 1 << 20

	// Joining a thread's sums takes joinSeconds for each of up to joinBytes of a bin.
	joinSeconds, joinBytes = 0.2e-9, 24
	// chunkBins are settled, and blockBins sent, at a time.
	chunkBins, blockBins = 2048, 4096
	// threadBytes is the least sums that repay a thread for settling them.
	threadBytes = 512 << 10
)

// Accumulators has one entry for each array that a call accumulates in.
type Accumulators []Accumulator

// Accumulator is the sums for one array.
type Accumulator struct {
	Array  int              // index among the kernel's
	Layout footprint.Layout // of the bins on a device, each as one element

	kind    reflect.Kind
	sums    []abi.Sums // by thread
	used    int        // how many of them may not be empty
	joined  []int64    // in a device's form; nil unless devices or other ranks take part
	filled  bool       // some device's sums are in joined, or on their way there
	inboxes [][]int64  // by site, for the sums of further devices
	mapped  []*mapping
	reused  bool // the call has run before, so its memory is worth keeping
}

// A mapping is freed when it is collected, since nothing marks the end of a loop.
type mapping struct{ *offheap.Resource }

func (a *Accumulator) count() int    { return a.Layout.End() / a.Layout.ElemSize }
func (a *Accumulator) binWords() int { return a.Layout.ElemSize / 8 }

// Describe gives each of a call's arrays of bins its entry, and makes no sums.
func (all *Accumulators) Describe(o *chain.Op) {
	for i, arg := range o.Facts.Bins {
		kind, array := o.Kernel.Arrays[arg].Elem, o.Arrays[arg]
		if i == len(*all) {
			*all = append(*all, Accumulator{})
		}
		if a := &(*all)[i]; a.Layout.Rank == 0 || a.Layout.Len != array.Shape {
			a.free()
			*a = Accumulator{Array: arg, kind: kind, Layout: memory.LayOut(8*abi.BinWords(kind), array.Rank, array.Shape, 0)}
		}
	}
}

// Provide makes sums for up to so many threads, and returns for how many. The call
// takes some seconds on one thread, or 0 if that is unknown.
func (all *Accumulators) Provide(o *chain.Op, seconds float64, threads int) (int, error) {
	all.Describe(o)
	bytes, joining := 1, 1e-9
	for i := range *all {
		a := &(*all)[i]
		bytes += a.Layout.End()
		joining += float64(a.count()*min(a.Layout.ElemSize, joinBytes)) * joinSeconds
	}
	threads = min(threads, 1+budget/bytes)
	if seconds > 0 { // a further thread must save more than it costs to join its sums
		threads = min(threads, 1+int(seconds/joining))
	}
	for i := range *all {
		a := &(*all)[i]
		for len(a.sums) < threads {
			words, err := a.alloc(abi.SumsWords(a.kind, a.count()))
			if err != nil {
				return 0, err
			}
			a.sums = append(a.sums, abi.SumsIn(a.kind, words))
		}
		a.used = max(a.used, threads)
	}
	return threads, nil
}

// ProvideJoined makes room for sums that come from elsewhere.
func (a *Accumulator) ProvideJoined() (err error) {
	if a.joined == nil {
		a.joined, err = a.alloc(a.Layout.End() / 8)
	}
	return err
}

func (a *Accumulator) alloc(words int) ([]int64, error) {
	if 8*words < heapBytes { // a spare line parts them from others
		return make([]int64, words+16)[8:][:words], nil
	}
	if a.reused { // otherwise they are freed as the call ends
		offheap.MakeRoom(min(8*words, keptBytes))
	}
	block, err := cpu.Alloc(8 * words)
	if err != nil {
		return nil, err
	}
	m := &mapping{}
	m.Resource, a.mapped = offheap.Track(m, min(8*words, keptBytes), block.Free), append(a.mapped, m)
	return unsafe.Slice((*int64)(block.Data), words), nil
}

func (a *Accumulator) free() {
	for _, m := range a.mapped {
		m.Free()
	}
	a.sums, a.joined, a.inboxes, a.mapped = nil, nil, nil, nil
}

func (a *Accumulator) touched() int {
	bytes := 8 * len(a.joined)
	for _, inbox := range a.inboxes {
		bytes += 8 * len(inbox)
	}
	for _, s := range a.sums {
		bytes += s.Touched()
	}
	return bytes
}

// Redirect points the views of the bins at a thread's sums.
func (all Accumulators) Redirect(views []abi.View, thread int) {
	for i := range all {
		a := &all[i]
		views[a.Array] = abi.View{Data: a.sums[thread].Data(), Len: a.Layout.Len, Stride: a.Layout.Stride}
	}
}

// Inbox returns the memory to which a site's sums are to be downloaded. They count once
// Absorb is given it. If certain is set they may count at once, so the caller must fail the
// call if the download fails. That saves the memory for a copy of the first device's sums.
func (a *Accumulator) Inbox(site int, certain bool) (words []int64, err error) {
	if err := a.ProvideJoined(); err != nil {
		return nil, err
	}
	if certain && !a.filled {
		a.filled = true
		return a.joined, nil
	}
	for len(a.inboxes) <= site {
		a.inboxes = append(a.inboxes, nil)
	}
	if a.inboxes[site] == nil {
		a.inboxes[site], err = a.alloc(len(a.joined))
	}
	return a.inboxes[site], err
}

// Absorb takes in the sums in an inbox, once every download under way has ended.
func (a *Accumulator) Absorb(inbox []int64) {
	if unsafe.SliceData(inbox) != unsafe.SliceData(a.joined) {
		abi.MergeBins(a.kind, a.joined, inbox)
		a.filled = true
	}
}

// Share passes all the sums to reduce, a block at a time, with the function that merges
// two blocks. ProvideJoined has been called.
func (a *Accumulator) Share(reduce func(block []int64, merge func(into, from []int64)) error) error {
	a.flush()
	for first := 0; first < a.count(); first += blockBins {
		block := a.join(first, min(blockBins, a.count()-first))
		if err := reduce(block, func(into, from []int64) { abi.MergeBins(a.kind, into, from) }); err != nil {
			return err
		}
	}
	return nil
}

func (a *Accumulator) flush() {
	for _, s := range a.sums[:a.used] {
		s.Flush()
	}
}

// join moves the threads' sums of some bins to joined, and returns that part of it.
func (a *Accumulator) join(first, n int) []int64 {
	part := a.joined[first*a.binWords():][:n*a.binWords()]
	for _, s := range a.sums[:a.used] {
		s.Drain(part, first)
	}
	return part
}

// Settle adds a call's sums to the stores of its arrays unless it has failed, and clears them.
// It returns the failure, or a new one.
func (all Accumulators) Settle(o *chain.Op, stores []*memory.Store, err error) error {
	for i := range all {
		a := &all[i]
		if err == nil && a.used > 0 {
			err = a.settle(stores[a.Array], o.Arrays[a.Array].Manager)
		}
		if err != nil || a.touched() > keptBytes || len(a.mapped) > 0 && !a.reused {
			a.free()
		}
		a.used, a.filled, a.reused = 0, false, true
	}
	return err
}

func (a *Accumulator) settle(s *memory.Store, m *memory.Manager) error {
	if err := s.MoveToHost(); err != nil {
		return err
	}
	a.flush()
	chunks := footprint.CeilDiv(a.count(), chunkBins)
	if chunks == 1 {
		a.settleChunk(&s.Block, 0)
		return nil
	}
	m.Pool.For(1+a.Layout.End()/threadBytes, chunks, func(chunk int) { a.settleChunk(&s.Block, chunk) })
	return nil
}

// settleChunk joins the threads' sums, adds them to an array and clears them, all while
// those bins are in the cache.
func (a *Accumulator) settleChunk(into *memory.Block, chunk int) {
	_ = into.EachRun(chunk*chunkBins, min((chunk+1)*chunkBins, a.count()), func(bin int, run []byte) error {
		elems, n := unsafe.Pointer(&run[0]), len(run)/into.ElemSize
		if a.joined == nil {
			abi.SettleSums(a.sums[:a.used], bin, n, elems)
			return nil
		}
		part := a.join(bin, n)
		abi.SettleBins(a.kind, elems, part)
		clear(part)
		return nil
	})
}
