package hybrid

import (
	"cmp"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/pool"
)

const (
	// binBudget caps the memory of the accumulators of all threads but the first.
	binBudget = 1 << 30
	// Accumulators that have touched up to keptBins bytes are kept from one run to the next.
	keptBins = 128 << 20
	// Those up to heapBins bytes come from the collected heap.
	heapBins = 1 << 20
	// settleChunk bins are settled at a time.
	settleChunk = 2048
)

// accumulators holds the exact sums for each array that a call accumulates in.
// Every thread and device has sums of its own, which are joined at the end.
type accumulators []accumulator

type accumulator struct {
	array  int // index among the kernel's
	kind   reflect.Kind
	layout footprint.Layout // of the bins on a device, each as one element
	sums   []abi.Sums       // by thread
	used   int              // how many of them may not be empty
	joined []int64          // in a device's form; nil unless devices or other ranks take part
	memory []*mapping
	reused bool // the call has run before, so its memory is worth keeping
}

func (a *accumulator) bins() int { return a.layout.End() / a.layout.ElemSize }

// provide makes sums for up to so many threads, and returns for how many.
func (all *accumulators) provide(s *stage, threads int) (_ int, err error) {
	for _, i := range s.info.bins[len(*all):] {
		kind, array := s.kernel.Arrays[i].Elem, s.arrays[i]
		*all = append(*all, accumulator{array: i, kind: kind, layout: layOut(8*abi.BinWords(kind), array.rank, array.shape, 0)})
	}
	bytes, joining := 1, 1e-9
	for i := range *all {
		a := &(*all)[i]
		bytes += a.layout.End()
		joining += float64(a.bins()*min(a.layout.ElemSize, 24)) * 0.2e-9
	}
	// A further thread must save more than it costs to join its sums.
	threads = min(threads, 1+binBudget/bytes)
	if s.pace > 0 {
		threads = min(threads, 1+int(s.pace*float64(s.points)/joining))
	}
	for i := range *all {
		a := &(*all)[i]
		for len(a.sums) < threads {
			words, err := a.alloc(abi.SumsWords(a.kind, a.bins()))
			if err != nil {
				return 0, err
			}
			a.sums = append(a.sums, abi.SumsIn(a.kind, words))
		}
		if a.used = max(a.used, threads); s.arrays[0].rt.ranks != nil {
			err = cmp.Or(err, a.provideJoined())
		}
	}
	return threads, err
}

func (a *accumulator) provideJoined() (err error) {
	if a.joined == nil {
		a.joined, err = a.alloc(a.layout.End() / 8)
	}
	return err
}

// A mapping is freed when it is collected, since nothing marks the end of a plan.
type mapping struct {
	cpu.Memory
	cleanup runtime.Cleanup
}

func (a *accumulator) alloc(words int) ([]int64, error) {
	if 8*words < heapBins { // a spare line parts them from others
		return make([]int64, words+16)[8:][:words], nil
	}
	memory, err := cpu.Alloc(8 * words)
	if err != nil {
		return nil, err
	}
	m := &mapping{Memory: memory}
	m.cleanup = runtime.AddCleanup(m, func(memory cpu.Memory) { memory.Free() }, memory)
	a.memory = append(a.memory, m)
	return unsafe.Slice((*int64)(m.Data), words), nil
}

func (a *accumulator) touched() int {
	bytes := 8 * len(a.joined)
	for _, s := range a.sums {
		bytes += s.Touched()
	}
	return bytes
}

// views points the views of the bins at a thread's sums.
func (all accumulators) views(views []abi.View, thread int) []abi.View {
	for i := range all {
		a := &all[i]
		views[a.array] = abi.View{Data: a.sums[thread].Data(), Len: a.layout.Len, Stride: a.layout.Stride}
	}
	return views
}

// absorb takes in a device's sums, a block at a time.
func (a *accumulator) absorb(d *accelerator, sums device.Buffer) error {
	if err := a.provideJoined(); err != nil {
		return err
	}
	all := a.joined
	block := make([]int64, min(len(all), a.layout.ElemSize/8<<12))
	for at := 0; at < len(all); at += len(block) {
		n := min(len(block), len(all)-at)
		rect := device.Rect{Width: 8 * n, Rows: 1, SrcOffset: 8 * at, SrcPitch: 8 * n, DstPitch: 8 * n}
		if err := d.downloading(func(q device.Queue) error { return q.Download(unsafe.Pointer(&block[0]), sums, rect) }); err != nil {
			return err
		}
		abi.MergeBins(a.kind, all[at:at+n], block[:n])
	}
	return nil
}

func (a *accumulator) flush() {
	for _, s := range a.sums[:a.used] {
		s.Flush()
	}
}

// join moves the threads' sums of some bins to joined, and returns that part of it.
func (a *accumulator) join(first, n int) []int64 {
	words := a.layout.ElemSize / 8
	part := a.joined[first*words:][:n*words]
	for _, s := range a.sums[:a.used] {
		s.Drain(part, first)
	}
	return part
}

// settleBins adds a call's sums to its arrays unless it failed, and clears them.
func (r *runner) settleBins(o *op, err error) error {
	for i := range o.bins {
		a := &o.bins[i]
		if err == nil && a.used > 0 {
			err = a.settle(r.rt, o.arrays[a.array].store)
		}
		if err != nil || a.touched() > keptBins || len(a.memory) > 0 && !a.reused {
			for _, m := range a.memory {
				m.cleanup.Stop()
				m.Free()
			}
			a.sums, a.joined, a.memory = nil, nil, nil
		}
		a.used, a.reused = 0, true
	}
	return err
}

func (a *accumulator) settle(rt *Runtime, s *store) error {
	if err := s.gather(); err != nil {
		return err
	}
	s.renew()
	a.flush()
	job := settling{a, s.block}
	if chunks := footprint.CeilDiv(a.bins(), settleChunk); chunks > 1 {
		shared, cores := job, runtime.GOMAXPROCS(0)
		new(pool.Team).Run(&rt.pool, cores, min(cores, 1+a.layout.End()>>19), chunks, &shared)
	} else {
		job.Chunk(0, 0)
	}
	return nil
}

// settling joins the threads' sums, adds them to an array and clears them. A chunk
// does all three while its bins are in the cache.
type settling struct {
	*accumulator
	into block
}

func (j *settling) Chunk(_, chunk int) {
	// A run is a row, or several if no gap parts them.
	axes, run := j.into.Rank, 1
	for ; axes > 0 && j.into.Stride[axes-1] == run; axes-- {
		run *= j.into.Len[axes-1]
	}
	for bin, end := chunk*settleChunk, min((chunk+1)*settleChunk, j.bins()); bin < end; {
		offset := bin % run
		n := min(run-offset, end-bin)
		for axis, rest := axes-1, bin/run; axis >= 0; axis, rest = axis-1, rest/j.into.Len[axis] {
			offset += rest % j.into.Len[axis] * j.into.Stride[axis]
		}
		if elems := unsafe.Add(j.into.data, offset*j.into.ElemSize); j.joined == nil {
			abi.SettleSums(j.sums[:j.used], bin, n, elems)
		} else {
			part := j.join(bin, n)
			abi.SettleBins(j.kind, elems, part)
			clear(part)
		}
		bin += n
	}
}
