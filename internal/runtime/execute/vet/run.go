package vet

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/reduce"
	"github.com/troika/troika/internal/runtime/sample"
	"github.com/troika/troika/internal/runtime/timeline"
)

// outcome is what a run gives besides its arrays.
type outcome struct {
	totals  []reduce.Tree // by piece
	bins    [][]int64     // in a device's form, by the first piece's Sums; a call with bins is alone
	carried values
	faulted bool
	seconds float64
}

func (t *trial) newOutcome() *outcome {
	o := &outcome{totals: make([]reduce.Tree, len(t.pieces)), carried: slices.Clone(t.carried)}
	for i, p := range t.pieces {
		o.totals[i].Reset(p.Kernel.Results, p.Facts.FloatSum)
	}
	for _, a := range t.pieces[0].Sums {
		o.bins = append(o.bins, make([]int64, a.Layout.End()/8))
	}
	return o
}

// runOnHost runs the pieces on the calling thread.
func (t *trial) runOnHost(s sample.Sample) *outcome {
	o := t.newOutcome()
	for i, p := range t.pieces {
		views := make([]abi.View, len(p.IDs))
		for arg, id := range p.IDs {
			if views[arg] = t.Split.Stores[id].View(); s[id] != nil {
				views[arg] = s[id].Store.View()
			}
		}
		sums := make([]abi.Sums, len(p.Sums))
		for n, a := range p.Sums {
			kind := p.Kernel.Arrays[a.Array].Elem
			sums[n] = abi.SumsIn(kind, make([]int64, abi.SumsWords(kind, a.Layout.End()/a.Layout.ElemSize)))
			views[a.Array] = abi.View{Data: sums[n].Data(), Len: a.Layout.Len, Stride: a.Layout.Stride}
		}
		o.runLoops(&p, views, o.carried.scalars(&t.Jobs[i]), &o.totals[i])
		o.carried.store(&t.Jobs[i], o.totals[i].Total())
		for n := range sums {
			sums[n].Flush()
			sums[n].Drain(o.bins[n], 0)
		}
	}
	return o
}

func (o *outcome) runLoops(p *work.Piece, views []abi.View, scalars []uint64, total *reduce.Tree) {
	k, sets := p.Kernel, 1
	for axis := 0; axis < p.Part.Rank && p.Facts.FloatSum; axis++ {
		sets *= work.LeafCount(&p.Part, axis)
	}
	out := make([]uint64, sets*len(k.Results))
	jobs := []cpu.Job{{
		Frame: &abi.Frame{Views: unsafe.SliceData(views), Scalars: unsafe.Pointer(unsafe.SliceData(scalars))},
		Span:  abi.Span{Lo: p.Part.Lo, Hi: p.Part.Hi, Checker: p.Part.Checker, Out: unsafe.SliceData(out)},
	}}
	began := timeline.Seconds()
	if job := &jobs[0]; len(k.Vector) == 0 {
		k.Go(job.Frame, &job.Span) // this call also keeps the job on the heap, as cpu.Run requires
	} else {
		job.Func = k.Vector[0].Func
		cpu.Run(jobs)
	}
	o.seconds += timeline.Seconds() - began
	o.faulted = o.faulted || jobs[0].Span.Fault != 0
	total.AddLeaves(0, out)
}

// runOnDevice leaves the arrays on the host.
func (t *trial) runOnDevice(s sample.Sample) (*outcome, error) {
	o, jobs := t.newOutcome(), t.jobsOf(t.pieces)
	return o, s.OnDevice(t.On, func(views []launch.View) (err error) {
		for i, p := range t.pieces {
			for arg, id := range p.IDs {
				if s[id] != nil {
					jobs[i].Views[arg] = views[id]
				}
			}
			if jobs[i].Carry.Values = o.carried; len(p.Kernel.Results) > 0 && len(jobs[i].Carry.Stores) == 0 {
				jobs[i].Sink = &o.totals[i]
			}
		}
		var bins []accelerators.Buffer
		defer func() {
			err = errors.Join(err, t.stream.Finish())
			for _, b := range bins {
				t.On.Free(b)
			}
		}()
		q := t.stream.Queue()
		for _, a := range t.pieces[0].Sums {
			b, err := t.On.Alloc(a.Layout.End())
			if err != nil {
				return err
			}
			bins, jobs[0].Views[a.Array].Buffer = append(bins, b), b.Handle
			if err := q.Zero(b.Handle, 0, b.Bytes); err != nil {
				return err
			}
		}
		if first, err := t.stream.First(jobs); err != nil {
			return err
		} else if first != t.program {
			return errOtherProgram
		}
		_, err = t.stream.Run(jobs)
		for i := 0; i < len(bins) && err == nil; i++ {
			whole := device.Rect{Width: bins[i].Bytes, Rows: 1}
			err = q.Download(unsafe.Pointer(unsafe.SliceData(o.bins[i])), bins[i].Handle, whole)
		}
		return err
	})
}

// results returns those of the nth job.
func (o *outcome) results(j *launch.Job, n int) []uint64 {
	if len(j.Carry.Stores) > 0 {
		return o.carried.results(j)
	}
	return o.totals[n].Total()
}

// differs describes the first result or bin on which two outcomes disagree.
func (t *trial) differs(o, want *outcome) error {
	for i, p := range t.pieces {
		got, wanted := o.results(&t.Jobs[i], i), want.results(&t.Jobs[i], i)
		for n, r := range p.Kernel.Results {
			if g, w := valueOf(r, got[n]), valueOf(r, wanted[n]); !sample.Agree(g, w, 0) {
				return fmt.Errorf("result %d is %v, not %v", n+1, g, w)
			}
		}
	}
	p := &t.pieces[0]
	for n, a := range p.Sums {
		array, elem := &p.Kernel.Arrays[a.Array], p.Arrays[a.Array].Elem
		if err := sample.BlocksDiffer(array.Name, elem, settled(array, &a.Layout, o.bins[n]), settled(array, &a.Layout, want.bins[n])); err != nil {
			return err
		}
	}
	return nil
}

// valueOf returns a result's word as a number, which is unsigned unless it is a float.
func valueOf(r abi.Result, word uint64) reflect.Value {
	t := reflect.TypeFor[uint64]()
	switch r.Kind {
	case reflect.Float32:
		t = reflect.TypeFor[float32]()
	case reflect.Float64:
		t = reflect.TypeFor[float64]()
	}
	v := reflect.New(t)
	reduce.Store(v.UnsafePointer(), r, word)
	return v.Elem()
}

// settled returns the elements that some bins add up to. Equal sums need not be in equal words.
func settled(array *abi.Array, bins *footprint.Layout, words []int64) memory.Block {
	layout := memory.LayOut(array.ElemSize, bins.Rank, bins.Len, 0)
	elems := unsafe.Pointer(unsafe.SliceData(make([]int64, layout.End()/8+1)))
	abi.SettleBins(array.Elem, elems, words)
	return memory.HostBlock(elems, layout)
}
