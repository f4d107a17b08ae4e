package hybrid

import (
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/footprint"
	"github.com/troika/troika/internal/rowset"
)

const (
	// binBudget caps the memory of the accumulators of all threads but the first.
	binBudget = 256 << 20
	// Accumulators up to keptBins bytes are kept from one run to the next.
	keptBins = 1<<20 - 1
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
			m, err := cpu.Alloc(a.layout.End())
			if err != nil {
				return 0, err
			}
			a.sums = append(a.sums, m)
		}
		a.used = max(a.used, threads)
	}
	return threads, nil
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
			err = a.settle(o.kernel, o.arrays[a.array].store)
		}
		if a.layout.End() > keptBins {
			for j := range a.sums {
				a.sums[j].Free()
			}
			a.sums, a.used = nil, 0
		}
		for ; a.used > 0; a.used-- {
			clear(a.words(a.used - 1))
		}
	}
	return err
}

func (a *accumulator) settle(k *abi.Kernel, s *store) error {
	if err := s.gather(); err != nil {
		return err
	}
	s.renew()
	kind, sums := k.Arrays[a.array].Elem, a.words(0)
	for thread := 1; thread < a.used; thread++ {
		abi.MergeBins(kind, sums, a.words(thread))
	}
	last := s.Rank - 1
	for row, width := 0, s.Len[last]*a.layout.ElemSize/8; row*width < len(sums); row++ {
		line := s.block
		for axis, rest := last-1, row; axis >= 0; axis, rest = axis-1, rest/s.Len[axis] {
			line = line.rows(axis, rowset.Range{Lo: rest % s.Len[axis], Hi: rest%s.Len[axis] + 1})
		}
		abi.SettleBins(kind, line.data, sums[row*width:][:width])
	}
	return nil
}
