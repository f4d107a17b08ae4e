package hybrid

import (
	"reflect"
	"runtime"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/footprint"
	"github.com/troika/troika/internal/pool"
)

const (
	// binBudget caps the memory of the accumulators of all threads but the first.
	binBudget = 1 << 30
	// Accumulators up to keptBins bytes are kept from one run to the next.
	keptBins = 32 << 20
	// settleBytes of each thread's sums are settled at a time.
	settleBytes = 128 << 10
)

// accumulators holds the exact sums for each array that a call accumulates in.
// Every thread and device has sums of its own, which are joined at the end.
type accumulators []accumulator

type accumulator struct {
	array  int              // index among the kernel's
	layout footprint.Layout // of the bins, each as one element
	sums   []cpu.Memory     // by thread
	used   int              // how many of them may not be zero
}

func (a *accumulator) words(thread int) []int64 {
	return unsafe.Slice((*int64)(a.sums[thread].Data), a.layout.End()/8)
}

// provide makes sums for up to so many threads, and returns for how many.
func (all *accumulators) provide(s *stage, threads int) (int, error) {
	for _, i := range s.info.bins[len(*all):] {
		words, array := abi.BinWords(s.kernel.Arrays[i].Elem), s.arrays[i]
		*all = append(*all, accumulator{array: i, layout: layOut(8*words, array.rank, array.shape, 0)})
	}
	bytes := 1
	for i := range *all {
		bytes += (*all)[i].layout.End()
	}
	// A further thread must save more than it costs to join its sums.
	threads = min(threads, 1+binBudget/bytes)
	if s.pace > 0 {
		threads = min(threads, 1+int(s.pace*float64(s.points)/(float64(bytes)*0.2e-9)))
	}
	for i := range *all {
		a := &(*all)[i]
		for len(a.sums) < threads {
			m, err := allocSums(a.layout.End())
			if err != nil {
				return 0, err
			}
			a.sums = append(a.sums, m)
		}
		a.used = max(a.used, threads)
	}
	return threads, nil
}

// allocSums takes sums that may be kept from the collected heap, since nothing
// frees them when their plan is dropped. A spare line parts them from others.
func allocSums(bytes int) (cpu.Memory, error) {
	if bytes > keptBins {
		return cpu.Alloc(bytes)
	}
	return cpu.Memory{Data: unsafe.Pointer(&make([]int64, bytes/8+16)[8])}, nil
}

// views points the views of the bins at a thread's sums.
func (all accumulators) views(views []abi.View, thread int) []abi.View {
	for i := range all {
		a := &all[i]
		views[a.array] = abi.View{Data: a.sums[thread].Data, Len: a.layout.Len, Stride: a.layout.Stride}
	}
	return views
}

// absorb adds a device's sums to the first thread's, a block at a time.
func (a *accumulator) absorb(k *abi.Kernel, d *accelerator, sums device.Buffer) error {
	all := a.words(0)
	block := make([]int64, min(len(all), a.layout.ElemSize/8<<12))
	for at := 0; at < len(all); at += len(block) {
		n := min(len(block), len(all)-at)
		rect := device.Rect{Width: 8 * n, Rows: 1, SrcOffset: 8 * at, SrcPitch: 8 * n, DstPitch: 8 * n}
		if err := d.downloading(func(q device.Queue) error { return q.Download(unsafe.Pointer(&block[0]), sums, rect) }); err != nil {
			return err
		}
		abi.MergeBins(k.Arrays[a.array].Elem, all[at:at+n], block[:n])
	}
	return nil
}

// settleBins adds a call's sums to its arrays unless it failed, and clears them.
func (r *runner) settleBins(o *op, err error) error {
	for i := range o.bins {
		a := &o.bins[i]
		if err == nil && a.used > 0 {
			err = a.settle(r.rt, o.kernel.Arrays[a.array].Elem, o.arrays[a.array].store)
		}
		if err != nil || len(a.sums)*a.layout.End() > keptBins {
			for j := range a.sums {
				a.sums[j].Free()
			}
			a.sums = nil
		}
		a.used = 0
	}
	return err
}

func (a *accumulator) settle(rt *Runtime, kind reflect.Kind, s *store) error {
	if err := s.gather(); err != nil {
		return err
	}
	s.renew()
	job := settling{a, kind, s.block, max(settleBytes/a.layout.ElemSize, 1)}
	if chunks := footprint.CeilDiv(a.layout.End()/a.layout.ElemSize, job.bins); chunks > 1 {
		shared, cores := job, runtime.GOMAXPROCS(0)
		new(pool.Team).Run(&rt.pool, cores, min(cores, 1+chunks/4), chunks, &shared)
	} else {
		job.Chunk(0, 0)
	}
	return nil
}

// settling joins the threads' sums, adds them to an array and clears them. A chunk
// does all three while its bins are in the cache.
type settling struct {
	*accumulator
	kind reflect.Kind
	into block
	bins int // in a chunk
}

func (j *settling) Chunk(_, chunk int) {
	words, last := j.layout.ElemSize/8, j.into.Rank-1
	first, end := chunk*j.bins, min((chunk+1)*j.bins, j.layout.End()/j.layout.ElemSize)
	sums := j.words(0)
	for thread := 1; thread < j.used; thread++ {
		own := j.words(thread)[first*words : end*words]
		abi.MergeBins(j.kind, sums[first*words:end*words], own)
		clear(own)
	}
	for bin := first; bin < end; { // a row, or what the chunk has of it
		offset := 0
		for axis, rest := last, bin; axis >= 0; axis, rest = axis-1, rest/j.into.Len[axis] {
			offset += rest % j.into.Len[axis] * j.into.Stride[axis]
		}
		stop := min(bin+j.into.Len[last]-bin%j.into.Len[last], end)
		abi.SettleBins(j.kind, unsafe.Add(j.into.data, offset*j.into.ElemSize), sums[bin*words:stop*words])
		bin = stop
	}
	clear(sums[first*words : end*words])
}
