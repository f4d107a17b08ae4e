package execute

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
)

// flight is a site's part in a group, and its progress if the site is an accelerator.
type flight struct {
	*split.Part
	on *accelerators.Device // nil for the host

	views    []launch.View         // by store
	sums     []accelerators.Buffer // for each array of bins
	inboxes  [][]int64             // where those go on the host
	jobs     []launch.Job
	firstJob int // the piece of the first of them
	jobViews []launch.View
	totals   []*work.Partial

	queued  int  // pieces handed to the device
	torn    bool // the next piece was queued in part
	linked  bool // it has copied rows directly from or to another accelerator
	err     error
	rescued map[int]*memory.Store // the scratch stores in which the host finishes the part

	began, seconds  float64
	launched, ended time.Duration // for timelines
}

func (f *flight) active() bool { return f.on != nil && len(f.Pieces) > 0 }

func (f *flight) reset() {
	f.queued, f.torn, f.err, f.rescued, f.totals, f.seconds = 0, false, nil, nil, f.totals[:0], 0
	f.linked = false
}

// reserve makes room on each accelerator for its part, or returns the site where that failed.
func (x *Executor) reserve() (site int, err error) {
	for site := range x.flights {
		if f := &x.flights[site]; f.active() {
			if err := x.makeRoom(f); err != nil {
				x.abandonSums()
				return site, f.on.Check(err)
			}
		}
	}
	return 0, nil
}

// makeRoom reserves memory for a part, and evicts arrays until it fits.
func (x *Executor) makeRoom(f *flight) error {
	err := x.Memory.WithRoom(f.on, memory.KeepNone, func() error { return x.reserveOn(f, false) })
	if !errors.Is(err, device.ErrNoMemory) {
		return err
	}
	// Nothing may take the room meanwhile.
	f.on.PrefetchLock.Lock()
	defer f.on.PrefetchLock.Unlock()
	if err := x.Memory.EvictAll(f.on); err != nil {
		return err
	}
	return x.reserveOn(f, true)
}

func (x *Executor) reserveOn(f *flight, tight bool) (err error) {
	if f.views == nil {
		f.views = make([]launch.View, len(x.split.Stores))
	}
	for _, id := range x.split.Used {
		f.views[id].Buffer = nil
	}
	for _, p := range f.Pieces {
		for arg, id := range p.IDs {
			if f.views[id].Buffer != nil || p.Kernel.Arrays[arg].Bins && !p.Settles() {
				continue
			}
			if f.views[id], err = x.split.Stores[id].Reserve(f.on, f.Needs[id].Hull(), tight); err != nil {
				return err
			}
		}
	}
	return f.reserveSums()
}

// launch queues a part's pieces up to end, unless it has failed, and notes a failure in it.
func (x *Executor) launch(f *flight, end int) {
	if f.queued == 0 {
		f.launched = x.Timeline.Now()
	}
	for f.queued < end && f.err == nil {
		pieces := f.Pieces[f.queued:end]
		switch at := slices.IndexFunc(pieces, func(p work.Piece) bool { return p.Hand != nil }); {
		case at == 0:
			f.launchHandwritten(&pieces[0])
		case at > 0:
			x.launchGenerated(f, pieces[:at])
		default:
			x.launchGenerated(f, pieces)
		}
		if f.err != nil {
			f.err = fmt.Errorf("launching %s: %w", f.Pieces[min(f.queued, end-1)].Kernel.Name, f.err)
		}
	}
}

func (f *flight) launchHandwritten(p *work.Piece) {
	views := make([]launch.View, len(p.IDs))
	for arg, id := range p.IDs {
		views[arg] = f.views[id]
	}
	begun, err := p.Code[f.on.Site].Launch(f.on.Stream.Queue(), p.Part, views, p.Hand.Values)
	if err == nil {
		f.queued++
	}
	f.torn, f.err = begun && err != nil, err
}

func (x *Executor) launchGenerated(f *flight, pieces []work.Piece) {
	config := x.Choice.Configs[f.on.Site]
	f.jobs, f.jobViews, f.firstJob = f.jobs[:0], f.jobViews[:0], f.queued
	if slices.ContainsFunc(pieces, func(p work.Piece) bool { return p.Foreseen }) {
		config.Fuse = 0 // a fusion is planned, and may be compiled, for the subscripts of one step
	}
	for _, p := range pieces {
		at := len(f.jobViews)
		for _, id := range p.IDs {
			f.jobViews = append(f.jobViews, f.views[id])
		}
		views := slices.Clip(f.jobViews[at:])
		var settle []launch.View
		if p.Settles() {
			settle = slices.Clone(views)
		}
		for i, a := range p.Sums {
			views[a.Array] = launch.View{Buffer: f.sums[i].Handle, Len: a.Layout.Len, Stride: a.Layout.Stride}
		}
		job := launch.Job{
			Kernel: p.Kernel, Config: config, Views: views, Settle: settle, Scalars: p.Loaded,
			Lo: p.Part.Lo, Hi: p.Part.Hi, Checker: p.Part.Checker, Reverse: p.Part.Reverse, Order: p.Order, Carry: p.Carry,
		}
		if !x.HoldsSums { // a rank may run the rims of earlier calls later
			job.Spent = x.Chain.Spent(p.Op.Op)
		}
		if p.Live {
			total := &work.Partial{}
			total.Reset(p.Op)
			f.totals, job.Sink, job.FirstLeaf = append(f.totals, total), &total.Tree, work.FirstLeaf(&p.Box, &p.Part)
		}
		f.jobs = append(f.jobs, job)
	}
	queued, err := f.on.Stream.Run(f.jobs)
	f.queued, f.err = f.queued+queued, err // the totals of jobs that were not queued stay empty
}

// deliver adds the results and sums of a finished part to those of its calls.
func (x *Executor) deliver(f *flight) error {
	if fault, ok := errors.AsType[*launch.Fault](f.err); ok {
		return x.faultOf(f, fault)
	}
	if f.err != nil {
		return f.on.Check(f.err)
	}
	for _, total := range f.totals {
		total.Deliver()
	}
	f.absorbSums()
	return nil
}
