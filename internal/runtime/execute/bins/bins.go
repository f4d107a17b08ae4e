// Package bins holds the exact sums of a call that accumulates. Every thread and device
// has sums of its own, which are joined and added to the arrays when the call ends. A call with
// few terms for its bins lists them instead, and then costs nothing for the other bins.
package bins

import (
	"cmp"
	"slices"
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
	// Sums that have touched up to keptBytes are kept from one run to the next. So are the
	// threads' own up to the budget, since to map them again takes longer than to settle them.
	keptBytes = 128 << 20
	// Those up to heapBytes come from the collected heap.
	heapBytes = 1 << 20

	// Joining a thread's sums takes joinByteSeconds for each byte.
	joinByteSeconds = 0.1e-9
	// From crowdTerms for each element on a thread, few terms are a new minimum or maximum.
	crowdTerms = 256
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
	Layout footprint.Layout // of the array's elements in a device's form

	format  *abi.BinFormat
	threads []*abi.ThreadBins
	used    int // how many of them may not be empty
	top     int // of their window, which outlasts them
	fall    int // for abi.MoveWindows
	most    int // bytes that one of them has touched, at most; 0 until a call has been settled
	windows windows
	joined  []int64   // in a device's form; nil unless devices or other ranks take part
	filled  bool      // some sums are in joined, or on their way there
	inboxes [][]int64 // by site, for the sums of further devices
	mapped  []*mapping
	reused  bool // the call has run before, so its memory is worth keeping

	terms, spare, adopted []abi.Term
	overflowed            bool
}

// A mapping is freed when it is collected, since nothing marks the end of a loop.
type mapping struct{ *offheap.Resource }

func (a *Accumulator) count() int     { return a.Layout.End() / a.Layout.ElemSize }
func (a *Accumulator) elemWords() int { return a.Layout.ElemSize / 8 }

// Describe gives each of a call's arrays of bins its entry, and makes no sums.
func (all *Accumulators) Describe(o *chain.Op) {
	for i, arg := range o.Facts.Bins {
		array := o.Arrays[arg]
		if i == len(*all) {
			*all = append(*all, Accumulator{})
		}
		if a := &(*all)[i]; a.Layout.Rank == 0 || a.Layout.Len != array.Shape {
			a.free()
			format := o.Kernel.Arrays[arg].BinFormat()
			*a = Accumulator{Array: arg, format: &format, Layout: memory.LayOut(8*format.ElemWords(), array.Rank, array.Shape, 0)}
		}
	}
}

// joinSeconds estimates the time to join one thread's bins.
func (a *Accumulator) joinSeconds() float64 {
	return float64(8*a.count()*a.format.Bins*a.format.ThreadWords) * joinByteSeconds
}

// Provide makes sums for up to so many threads, and returns for how many. The call
// takes some seconds on one thread, or 0 if that is unknown.
func (all *Accumulators) Provide(o *chain.Op, seconds float64, threads int) (int, error) {
	all.Describe(o)
	bytes, joining := 1, 1e-9
	for i := range *all {
		a := &(*all)[i]
		bytes += cmp.Or(a.most, a.Layout.End())
		if !a.staysListed(o) {
			joining += a.joinSeconds()
		}
	}
	threads = min(threads, 1+budget/bytes)
	if seconds > 0 { // a further thread must save more than it costs to join its sums
		threads = min(threads, 1+int(seconds/joining))
	}
	for i := range *all {
		a := &(*all)[i]
		for len(a.threads) < threads {
			words, err := a.alloc(a.format.WordsForThread(a.count()), a.count()*a.format.Bins*a.format.ThreadWords)
			if err != nil {
				return 0, err
			}
			t := a.format.ThreadBinsIn(words, a.count())
			t.SetTop(a.top)
			a.threads = append(a.threads, t)
		}
		for ; a.used < threads; a.used++ {
			if a.lists(o) {
				a.threads[a.used].StartList()
			}
			a.threads[a.used].ExpectCrowds(o.Points > crowdTerms*threads*a.count() && !a.lists(o))
		}
	}
	return threads, nil
}

// ProvideJoined makes room for sums that come from elsewhere.
func (a *Accumulator) ProvideJoined() (err error) {
	if a.joined == nil {
		a.joined, err = a.alloc(a.Layout.End()/8, a.Layout.End()/8)
	}
	return err
}

// alloc returns zeroed words, of which some are likely to be touched.
func (a *Accumulator) alloc(words, touched int) ([]int64, error) {
	if 8*words < heapBytes { // a spare line parts them from others
		return make([]int64, words+16)[8:][:words], nil
	}
	counted := max(min(8*words, keptBytes), min(8*touched, budget))
	if a.reused { // otherwise they are freed as the call ends
		offheap.MakeRoom(counted)
	}
	block, err := cpu.Reserve(8*words, 8*touched)
	if err != nil {
		return nil, err
	}
	m := &mapping{}
	m.Resource, a.mapped = offheap.Track(m, counted, block.Free), append(a.mapped, m)
	return unsafe.Slice((*int64)(block.Data), words), nil
}

func (a *Accumulator) free() {
	for _, m := range a.mapped {
		m.Free()
	}
	a.threads, a.joined, a.inboxes, a.mapped = nil, nil, nil, nil
	a.terms, a.spare = nil, nil
}

// worthKeeping reports whether the sums should stay for the next run, and notes their size.
func (a *Accumulator) worthKeeping() bool {
	bytes := 8 * len(a.joined)
	for _, inbox := range a.inboxes {
		bytes += 8 * len(inbox)
	}
	own := 0
	for _, s := range a.threads {
		own, a.most = own+s.Touched(), max(a.most, s.Touched())
	}
	return bytes <= keptBytes && max(own-a.most, a.most) <= budget && (a.reused || len(a.mapped) == 0)
}

// Redirect points the views of the bins at a thread's sums.
func (all Accumulators) Redirect(views []abi.View, thread int) {
	for i := range all {
		a := &all[i]
		views[a.Array] = abi.View{Data: a.threads[thread].Data(), Len: a.Layout.Len, Stride: a.Layout.Stride}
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
		a.inboxes[site], err = a.alloc(len(a.joined), len(a.joined))
	}
	return a.inboxes[site], err
}

// Absorb takes in the sums in an inbox, once every download under way has ended.
func (a *Accumulator) Absorb(inbox []int64) {
	if unsafe.SliceData(inbox) != unsafe.SliceData(a.joined) {
		a.format.Merge(a.joined, inbox)
		a.filled = true
	}
}

// Share passes all the sums to reduce, a block at a time, with the function that merges
// two blocks. ProvideJoined has been called.
func (a *Accumulator) Share(reduce func(block []int64, merge func(into, from []int64)) error) error {
	a.flush()
	a.filled = true
	for first, n := 0, a.elemsOf(blockBins); first < a.count(); first += n {
		block := a.join(first, min(n, a.count()-first))
		if err := reduce(block, a.format.Merge); err != nil {
			return err
		}
	}
	return nil
}

// elemsOf returns how many elements have about so many bins.
func (a *Accumulator) elemsOf(bins int) int { return max(bins/a.format.Bins, 1) }

func (a *Accumulator) flush() {
	for _, s := range a.threads[:a.used] {
		s.Flush()
	}
}

// join moves the threads' sums of some elements to joined, and returns that part of it.
func (a *Accumulator) join(first, n int) []int64 {
	part := a.joined[first*a.elemWords():][:n*a.elemWords()]
	for _, s := range a.threads[:a.used] {
		s.Drain(part, first)
	}
	return part
}

// Settle adds a call's sums to the stores of its arrays unless it has failed, and clears them.
// It returns the failure, or a new one.
func (all Accumulators) Settle(o *chain.Op, stores []*memory.Store, err error) error {
	for i := 0; i < len(all) && err == nil; i++ {
		err = all[i].settle(o, stores[all[i].Array])
	}
	if err != nil {
		all.Discard()
	}
	return err
}

// Discard forgets the sums of a call that has not been settled.
func (all Accumulators) Discard() {
	for i := range all {
		a := &all[i]
		a.overflowed = a.overflowed || !a.AllListed()
		a.free()
		a.used, a.filled, a.adopted = 0, false, nil
	}
}

func (a *Accumulator) settle(o *chain.Op, s *memory.Store) error {
	switch {
	case a.used == 0:
		terms := a.adopted
		a.adopted = nil
		return a.settleTerms(s, terms)
	case a.AllListed():
		a.terms = a.TakeListed(a.terms[:0])
		return a.settleTerms(s, a.terms)
	}
	if err := s.MoveToHost(); err != nil {
		return err
	}
	a.overflowed = a.lists(o) && slices.ContainsFunc(a.threads[:a.used], func(t *abi.ThreadBins) bool { return !t.AllListed() })
	a.flush()
	a.findWindows()
	if chunks := footprint.CeilDiv(a.count(), a.elemsOf(chunkBins)); chunks == 1 {
		a.settleChunk(&s.Block, 0)
	} else {
		o.Arrays[a.Array].Manager.Pool.For(1+a.Layout.End()/threadBytes, chunks, func(chunk int) { a.settleChunk(&s.Block, chunk) })
	}
	a.fall = abi.MoveWindows(a.threads, o.Points, a.fall)
	if a.top = a.threads[0].Top(); !a.worthKeeping() {
		a.free()
	}
	a.used, a.filled, a.reused = 0, false, true
	return nil
}

// settleChunk joins the threads' sums, adds them to an array and clears them, all while
// those bins are in the cache.
func (a *Accumulator) settleChunk(into *memory.Block, chunk int) {
	each := a.elemsOf(chunkBins)
	_ = into.EachRun(chunk*each, min((chunk+1)*each, a.count()), func(first int, run []byte) error {
		elems, n := unsafe.Pointer(&run[0]), len(run)/into.ElemSize
		if !a.filled {
			a.settleThreads(first, n, elems)
			return nil
		}
		part := a.join(first, n)
		a.format.Settle(elems, part)
		clear(part)
		return nil
	})
}
