package vet

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute/bins"
	"github.com/troika/troika/internal/runtime/execute/host"
	"github.com/troika/troika/internal/runtime/execute/levels"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/reduce"
	"github.com/troika/troika/internal/runtime/sample"
	"github.com/troika/troika/internal/runtime/timeline"
)

// errScratch has bins freed, and not added to the user's arrays.
var errScratch = errors.New("the bins are a sample's")

// outcome is what a run gives besides its arrays.
type outcome struct {
	totals  []reduce.Tree // by piece
	bins    [][]int64     // in a device's form, by the first piece's Sums; no later one has bins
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
func (t *trial) runOnHost(s sample.Sample) (*outcome, error) {
	o, runner := t.newOutcome(), &host.Runner{}
	runner.Init(t.Memory.Pool, new(levels.Cache), t.Split.Chain)
	for i, p := range t.pieces {
		p.Stage = t.stageOn(s, &p, o.carried.scalars(&t.Jobs[i]))
		began := timeline.Seconds()
		err := runner.Run([]work.Piece{p}, &host.Shape{Threads: 1}, 0, false)
		o.seconds += timeline.Seconds() - began
		if t.pieces[i].Settles() { // which leaves no sums
			err = p.Sums.Settle(p.Op.Op, storesIn(s, &t.pieces[i]), err)
		} else {
			for n := 0; n < len(p.Sums) && err == nil; n++ {
				o.bins[n], err = wordsOf(&p.Sums[n], o.bins[n][:0])
			}
			_ = p.Sums.Settle(p.Op.Op, nil, errScratch)
		}
		if o.faulted = errors.Is(err, errs.ErrFault); o.faulted {
			break
		} else if err != nil {
			return nil, err
		}
		o.totals[i].Merge(&p.Total)
		o.carried.store(&t.Jobs[i], o.totals[i].Total())
	}
	return o, nil
}

// stageOn returns a stage whose whole box is a piece's part, with a sample's arrays, and with
// results and bins of its own.
func (t *trial) stageOn(s sample.Sample, p *work.Piece, scalars []uint64) *work.Stage {
	op, call := *p.Op.Op, *p.Call
	op.Call, call.Box = &call, p.Part
	stage := &work.Stage{Op: &work.Op{Op: &op, Loop: p.Loop, InOrder: p.InOrder}, Views: make([]abi.View, len(p.IDs)), Live: len(p.Kernel.Results) > 0}
	if stage.Loop == nil && len(p.Kernel.Vector) > 0 { // none is chosen if the host has no share
		stage.Loop = p.Kernel.Vector[0].Func
	}
	for arg, id := range p.IDs {
		if stage.Views[arg] = t.Split.Stores[id].View(); s[id] != nil {
			stage.Views[arg] = s[id].Store.View()
		}
	}
	stage.Loaded = scalars
	stage.Frame = abi.Frame{Views: unsafe.SliceData(stage.Views), Scalars: unsafe.Pointer(unsafe.SliceData(scalars))}
	stage.Total.Reset(p.Kernel.Results, p.Facts.FloatSum)
	return stage
}

// storesIn returns a sample's stores for a piece's arrays. One that the sample lacks has no rows in use.
func storesIn(s sample.Sample, p *work.Piece) []*memory.Store {
	stores := slices.Clone(p.Stores)
	for arg, id := range p.IDs {
		if s[id] != nil {
			stores[arg] = s[id].Store
		}
	}
	return stores
}

// wordsOf appends the host's sums, in a device's form.
func wordsOf(a *bins.Accumulator, words []int64) ([]int64, error) {
	if err := a.ProvideJoined(); err != nil {
		return nil, err
	}
	err := a.Share(func(block []int64, _ func(into, from []int64)) error {
		words = append(words, block...)
		return nil
	})
	return words, err
}

// runOnDevice leaves the arrays on the host.
func (t *trial) runOnDevice(s sample.Sample) (*outcome, error) {
	o, jobs := t.newOutcome(), t.jobsOf(t.pieces)
	return o, s.OnDevice(t.On, func(views []launch.View) (err error) {
		for i, p := range t.pieces {
			for arg, id := range p.IDs {
				switch {
				case s[id] == nil:
				case p.Kernel.Arrays[arg].Bins:
					jobs[i].Settle[arg] = views[id]
				default:
					jobs[i].Views[arg] = views[id]
				}
			}
			if jobs[i].Carry.Values = o.carried; len(p.Kernel.Results) > 0 && len(jobs[i].Carry.Stores) == 0 {
				jobs[i].Sink = &o.totals[i]
			}
		}
		var buffers []accelerators.Buffer
		defer func() {
			err = errors.Join(err, t.stream.Finish())
			for _, b := range buffers {
				t.On.Free(b)
			}
		}()
		q := t.stream.Queue()
		for _, a := range t.pieces[0].Sums {
			b, err := t.On.Alloc(a.Layout.End())
			if err != nil {
				return err
			}
			buffers, jobs[0].Views[a.Array].Buffer = append(buffers, b), b.Handle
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
		for i := 0; i < len(buffers) && err == nil; i++ {
			whole := device.Rect{Width: buffers[i].Bytes, Rows: 1}
			err = q.Download(unsafe.Pointer(unsafe.SliceData(o.bins[i])), buffers[i].Handle, whole)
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
func settled(array *abi.Array, of *footprint.Layout, words []int64) memory.Block {
	layout := memory.LayOut(array.ElemSize, of.Rank, of.Len, 0)
	elems := unsafe.Pointer(unsafe.SliceData(make([]int64, layout.End()/8+1)))
	format := array.BinFormat()
	format.Settle(elems, words)
	return memory.HostBlock(elems, layout)
}
