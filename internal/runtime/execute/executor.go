package execute

import (
	"context"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/carry"
	"github.com/troika/troika/internal/runtime/execute/host"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/rowset"
)

// Executor runs the batches of one binding, and keeps its buffers from one to the next.
// A batch is Load, Unroll, Run and Finish, with the segment's arrays locked.
type Executor struct {
	*Machine
	Chain   *chain.Binding
	Loop    string // its name, for timelines
	Ops     []work.Op
	Choice  Choice
	Timings Timings
	Host    host.Runner

	// Prefetch is set while it runs a task on an accelerator.
	Prefetch *Prefetch
	// Slab, if set, has the only positions that this rank's devices are to divide.
	Slab *rowset.Range

	// HoldsSums says that other ranks have a part in the calls with bins, so that Run is not to settle them.
	HoldsSums bool

	// The batch.
	Segment   *chain.Segment
	Pieces    []work.Piece
	IDs       []int // by slot: numbers the store that the array has now
	steps     int
	stages    []*work.Stage
	filled    []*memory.Store // poisoned, and about to be written whole
	variables carry.Variables // if the segment carries its results
	rebound   bool            // the stages may hold the stores of former arrays

	split   split.Splitter
	flights []flight // by site
	begun   bool     // some group of the batch has run on accelerators
}

// New returns the executor of a binding.
func New(m *Machine, b *chain.Binding, loop string) *Executor {
	x := &Executor{Machine: m, Chain: b, Loop: loop, Ops: make([]work.Op, len(b.Ops)), IDs: make([]int, len(b.Arrays))}
	for i := range x.Ops {
		x.Ops[i].Op = &b.Ops[i]
	}
	for slot := range x.IDs {
		x.IDs[slot] = slot
	}
	x.Host.Init(m.Pool, &m.levels, b)
	x.Timings.Sites = make([]SiteTiming, 1)
	x.split.Chain, x.split.Extent = b, x.extent
	return x
}

// Forget says that other arrays are bound, so that the executor lets go of the former ones.
func (x *Executor) Forget() {
	x.rebound = true
	clear(x.split.Stores)
}

// forgetStages clears the stages from the nth on.
func (x *Executor) forgetStages(n int) {
	x.rebound = false
	for _, s := range x.stages[n:] {
		if s.Op == nil { // so are all the later ones
			break
		}
		s.Op = nil
		clear(s.Stores)
		clear(s.Views)
	}
}

// Load begins a batch of some steps of a segment: it reads the *T parameters, and checks
// what depends on them and on the arrays' state. It changes no array.
func (x *Executor) Load(segment *chain.Segment, steps int) (err error) {
	x.Segment, x.steps = segment, steps
	if from := segment.From; from == 0 || x.Ops[from-1].Func != nil {
		if _, err := x.Chain.Foresee(from, steps); err != nil {
			return err
		}
	}
	for i := segment.From; i < segment.To; i++ {
		if o := &x.Ops[i]; len(o.Pointers) > 0 && o.Kernel != nil {
			if err := x.Chain.Load(o.Op); err != nil {
				return err
			}
			o.Total.Reset(o.Kernel.Results, o.Facts.FloatSum)
		}
	}
	if x.Memory.EverPoisoned() {
		x.filled, err = x.checkPoison(x.BatchOps(), segment.Slots, steps)
	}
	return err
}

// BatchOps returns the calls of the batch's segment.
func (x *Executor) BatchOps() []work.Op { return x.Ops[x.Segment.From:x.Segment.To] }

// Unroll lists the stages of the batch in Pieces, and makes its swaps. Results count only
// at the last step, since nothing in a batch reads them, unless the batch carries them.
func (x *Executor) Unroll() {
	for _, s := range x.filled {
		s.Renew()
	}
	ops, n := x.BatchOps(), 0
	for step := range x.steps {
		for i := range ops {
			o := &ops[i]
			if o.IsSwap() {
				x.swap(o)
			} else if o.Points > 0 {
				s := x.stage(n, o)
				if o.LoadsCounter() {
					s.Count(x.Segment.From, step)
				}
				work.Update(&s.Step, step)
				work.Update(&s.Live, step == x.steps-1 && len(o.Kernel.Results) > 0)
				x.Pieces = slices.Grow(x.Pieces[:n], 1)[:n+1]
				if p := &x.Pieces[n]; p.Stage != s || !p.Part.Equal(&o.Box) { // as work.Update does
					p.Stage, p.Part = s, o.Box
				}
				n++
			}
		}
	}
	x.Pieces = x.Pieces[:n]
	if x.Segment.Carries {
		x.variables.Begin(ops, x.steps, x.Pieces)
	}
	if x.rebound {
		x.forgetStages(n)
	}
}

func (x *Executor) swap(o *work.Op) {
	memory.Swap(o.Arrays[0], o.Arrays[1])
	a, b := o.Slots[0], o.Slots[1]
	x.IDs[a], x.IDs[b] = x.IDs[b], x.IDs[a]
}

// stage makes the nth stage one of a call, on the stores that its arrays have now.
func (x *Executor) stage(n int, o *work.Op) *work.Stage {
	if n == len(x.stages) {
		x.stages = append(x.stages, &work.Stage{})
	}
	s := x.stages[n]
	if args := len(o.Slots); s.Op != o {
		if cap(s.Views) < args {
			s.Stores, s.IDs, s.Views = make([]*memory.Store, args), make([]int, args), make([]abi.View, args)
		}
		clear(s.Stores[min(args, len(s.Stores)):])
		clear(s.Views[min(args, len(s.Views)):])
		s.Op, s.Stores, s.IDs, s.Views = o, s.Stores[:args], s.IDs[:args], s.Views[:args]
		s.Loaded = o.Loaded
		s.Frame = abi.Frame{Views: unsafe.SliceData(s.Views), Scalars: unsafe.Pointer(unsafe.SliceData(o.Loaded))}
	}
	for i, a := range o.Arrays {
		work.Update(&s.IDs[i], x.IDs[o.Slots[i]])
		if store := a.Store(); s.Stores[i] != store {
			s.Stores[i], s.Views[i] = store, store.View()
			store.Touch()
		}
	}
	s.FindPadding()
	return s
}

// Run runs pieces of the batch on the host, the accelerators or both. The end of ctx
// ends only a wait for an accelerator.
func (x *Executor) Run(ctx context.Context, pieces []work.Piece) error {
	onDevices := x.Choice.OnDevices && !x.onlyScalars(pieces)
	work.Update(&x.Host.Settles, !x.HoldsSums && !x.Segment.Carries && !onDevices)
	switch {
	case x.Segment.Carries:
		return x.runCarried(ctx, pieces)
	case onDevices:
		return x.runSplit(ctx, pieces)
	case x.resident(pieces):
		return x.recall(pieces)
	}
	t := &x.Timings.Sites[0]
	for i := range pieces {
		t.Points, t.Rows = t.Points+pieces[i].Part.Points(), t.Rows+pieces[i].Rows()
	}
	if x.Choice.Parts.Most > 1 {
		return x.runInParts(pieces)
	}
	return x.runOnHost(pieces, 0)
}

// resident reports whether accelerators may have rows that some pieces of the batch use.
func (x *Executor) resident(pieces []work.Piece) bool {
	if len(pieces) >= len(x.Segment.Slots) || len(pieces) == len(x.Pieces) {
		return x.Chain.Resident(x.Segment.Slots)
	}
	// A rank runs a long batch in many small groups.
	return slices.ContainsFunc(pieces, func(p work.Piece) bool { return slices.ContainsFunc(p.Stores, (*memory.Store).Resident) })
}

// runOnHost leaves some cores spare.
func (x *Executor) runOnHost(pieces []work.Piece, spare int) error {
	began, traced := x.Timings.Now(), x.Timeline.Now()
	work.Update(&x.Host.TimesCalls, x.Chain.Kernels > 1 && !x.Unprofiled)
	err := x.Host.Run(pieces, &x.Choice.Host, spare, x.Timings.Timed)
	x.Timings.Sites[0].Seconds += x.Timings.Now() - began
	if traced != 0 {
		x.traceKernels(nil, pieces, traced, x.Timeline.Now())
	}
	return err
}

// Finish ends a batch whose run returned err. It stores the results and makes the
// assignments and counts, or else leaves the arrays as the error that it returns says.
func (x *Executor) Finish(err error) error {
	ops := x.BatchOps()
	if x.Segment.Carries {
		x.variables.End(x.Pieces, err == nil)
	}
	if err != nil {
		for i := range x.BatchOps() {
			x.BatchOps()[i].Sums.Discard()
		}
		return x.fail(err)
	}
	for i := range ops {
		switch o := &ops[i]; {
		case len(o.Pointers) == 0:
		case o.IsCount():
			o.Count(x.steps)
		case x.Segment.Carries: // its variables have been stored
		case o.IsAssign():
			o.Assign()
		case len(o.Kernel.Results) > 0:
			o.StoreResults(o.Total.Total())
		}
	}
	return nil
}

// ChargeDevices adds the seconds of copies that no batch made to the round, and to each
// accelerator that has worked in it.
func (x *Executor) ChargeDevices(seconds float64) {
	t := &x.Timings
	if !x.Choice.OnDevices {
		return
	}
	t.Wall += seconds
	for site := 1; site < len(t.Sites); site++ {
		if t.Sites[site].Points > 0 {
			t.Sites[site].Seconds += seconds
		}
	}
}
