package launch

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/troika/troika/device"
)

const (
	maxFusedJobs     = 32
	lookahead        = maxFusedJobs + 8 // jobs that one decision looks at
	maxFusedPrograms = 512              // programs in an engine

	// Scratch may take a tenth of a group's arrays, or smallScratch if that is more.
	smallScratch = 1 << 20
)

// A block reads its halo while other blocks store their results, so an input
// that the group also stores to needs a snapshot: a copy of those elements in scratch.
type snapshot int

const (
	// Steps that alternate between two arrays need none. An odd number of them
	// reads one and stores the other, and the job after overwrites the first.
	noSnapshot snapshot = iota
	// If boxes shrink from step to step, that job leaves the rows at each end,
	// so the input's rows there are copied first.
	borderSnapshot
	// Otherwise each block first saves its whole halo. That is small enough
	// only at rank 2.
	haloSnapshot
)

// fusion is a pipeline laid over its box.
type fusion struct {
	*pipeline
	chunk, blocks int
	snapshots     []snapshot  // for each value
	borders       [][2]border // for each value, before and after its untouched rows
	saves         []int       // for each value, where its halos start in scratch, in elements
	scratch       int         // bytes
	key           string      // of its program
}

// border is a run of an input's elements that is read from scratch.
type border struct {
	row       int // the row at which it stops or starts
	from, len int // elements of the buffer
	to        int // element of the scratch
}

// bestFusion returns the fusion of as many leading jobs as pays, or nil.
func bestFusion(jobs []Job, info device.Info) *fusion {
	// A boundary call may have fewer loop indices than the grid has axes.
	for _, rank := range []int{3, 2} {
		if !slices.ContainsFunc(jobs, func(j Job) bool { return j.Kernel.Rank == rank }) {
			continue
		}
		c := candidate{jobs: jobs, rank: rank}
		if f := c.best(info); f != nil {
			f.key = f.newKey()
			return f
		}
	}
	return nil
}

func (c *candidate) best(info device.Info) *fusion {
	var saving *fusion // the longest that saves halos, which costs a launch and more stores
	tooFew := 1        // jobs to be worth a fusion, or to beat that one
	for n := c.longest(); n > tooFew; n-- {
		g := c.group(n)
		if g == nil {
			continue
		}
		p := fitPipeline(g, info, c.jobs[0].Config.Tile)
		if p == nil {
			continue
		}
		switch f := newFusion(p, info); {
		case f == nil:
		case !f.savesHalos():
			return f
		case saving == nil:
			saving, tooFew = f, max(n/2, 1)
		}
	}
	return saving
}

// newFusion returns nil if the snapshots would take too much memory.
func newFusion(p *pipeline, info device.Info) *fusion {
	n := len(p.values)
	f := &fusion{pipeline: p, snapshots: make([]snapshot, n), borders: make([][2]border, n), saves: make([]int, n)}
	budget, counted := 0, map[field]bool{}
	for _, v := range p.values {
		if b := &p.buffers[v.buffer]; !counted[v.field] && v.component != inFlight {
			budget += p.hull[0].Len() * b.strides(p.rank).z * b.elem.ElemSize / 10
		}
		counted[v.field] = true
	}
	budget = max(budget, smallScratch)

	for v, value := range p.values {
		if !value.input() || p.margin == (margin{}) {
			continue
		}
		switch stores, rows := p.stores(value.field); {
		case !stores.meets(value.load):
			f.snapshots[v] = noSnapshot
		case rows.Len() > 0:
			f.snapshots[v] = borderSnapshot
			f.placeBorders(v, rows)
		case p.rank == 2:
			f.snapshots[v] = haloSnapshot
		default:
			return nil
		}
	}
	borders := f.scratch
	for fewest := 1; ; fewest = f.chunk + ceilDiv(f.chunk, 4) {
		f.chunk = p.chunk(info.Units, fewest)
		f.blocks = ceilDiv(p.hull[0].Len(), f.chunk) * p.tiles(1) * p.tiles(2)
		f.scratch = borders
		for v, s := range f.snapshots {
			if s == haloSnapshot {
				f.saves[v] = f.take(v, f.blocks*f.haloCells())
			}
		}
		totalsFit := p.reduction() == nil || f.blocks <= maxNodes
		if f.scratch <= budget && totalsFit && f.blocks*p.threads() <= math.MaxInt32 {
			return f
		}
		if f.chunk == p.hull[0].Len() {
			return nil
		}
	}
}

func (f *fusion) savesHalos() bool { return slices.Contains(f.snapshots, haloSnapshot) }

// haloCells is the cells that a rank-2 block reads outside its core.
func (f *fusion) haloCells() int {
	return (f.margin[0][0]+f.margin[0][1])*f.width + f.chunk*(f.width-f.core(2))
}

// take sets scratch aside for elements of a value, and returns the number of the first.
func (f *fusion) take(v, elements int) int {
	size := f.buffers[f.values[v].buffer].elem.ElemSize
	first := ceilDiv(f.scratch, size)
	f.scratch = (first + elements) * size
	return first
}

// placeBorders saves what is read of an input outside its untouched rows.
func (f *fusion) placeBorders(v int, untouched span) {
	value := &f.values[v]
	need, b := value.load, &f.buffers[value.buffer]
	step := b.strides(f.rank)
	element := func(z, y, x int) int { return b.view.Offset + value.component*step.component + z*step.z + y*step.y + x }
	f.borders[v][0].row, f.borders[v][1].row = untouched.Lo, untouched.Hi
	for side, rows := range []span{{need[0].Lo, min(untouched.Lo, need[0].Hi)}, {max(untouched.Hi, need[0].Lo), need[0].Hi}} {
		if r := &f.borders[v][side]; rows.Len() > 0 {
			r.from = element(rows.Lo, need[1].Lo, need[2].Lo)
			r.len = element(rows.Hi-1, need[1].Hi-1, need[2].Hi) - r.from
			r.to = f.take(v, r.len)
		}
	}
}

// strides is the elements from one to the next along each axis of a buffer but the last.
type strides struct{ component, z, y int }

func (b *buffer) strides(rank int) (s strides) {
	grid := b.view.Stride[b.elem.Rank-rank:]
	if s.z = grid[0]; rank == 3 {
		s.y = grid[1]
	}
	if b.elem.Rank > rank {
		s.component = b.view.Stride[0]
	}
	return s
}

// fused is a program of c/fused.c. Its fields are guarded by the engine's mutex.
type fused struct {
	done       bool
	main, save device.Function
	err        error
}

// fusedProgram returns a fusion's program as it now stands, and starts to compile
// it if it is new and wanted.
func (e *engine) fusedProgram(f *fusion, spill, narrow, wanted bool) fused {
	key := f.key + strconv.FormatBool(narrow)
	e.mu.Lock()
	defer e.mu.Unlock()
	if p := e.fused[key]; p != nil {
		return *p
	}
	if len(e.fused) == maxFusedPrograms || !wanted {
		return fused{done: true}
	}
	p := new(fused)
	e.fused[key] = p
	e.building++
	go func() {
		defer e.built()
		built := e.buildFused(newFusedSpec(f, spill, narrow))
		e.mu.Lock()
		defer e.mu.Unlock()
		*p = built
	}()
	return *p
}

func (e *engine) buildFused(spec *fusedSpec) fused {
	e.background.Lock() // the host's cores are at work too
	defer e.background.Unlock()
	entries := []string{"tk_fused"}
	if spec.Saves {
		entries = append(entries, "tk_save")
	}
	functions, err := e.compile("fused.c", spec, entries...)
	if err == nil && slices.ContainsFunc(functions, func(f device.Function) bool { return f.MaxBlock() < spec.Threads }) {
		err = fmt.Errorf("the device cannot run it in blocks of %d threads", spec.Threads)
	}
	if err != nil {
		return fused{done: true, err: fmt.Errorf("fusing %d stages on %s: %w", len(spec.Stages), e.info.ID(), err)}
	}
	return fused{done: true, main: functions[0], save: functions[len(functions)-1]}
}

func (e *engine) Settle() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.building > 0 {
		e.idle.Wait()
	}
	var errs []error
	for _, p := range e.fused {
		errs = append(errs, p.err)
	}
	return errors.Join(errs...)
}

// fusedOp returns the op of some leading jobs. If the op has no launch, that
// many jobs must run apart.
func (s *stream) fusedOp(jobs []Job) op {
	f := s.plans.best(jobs, s.engine.info)
	if f == nil {
		return op{jobs: 1}
	}
	apart := op{jobs: len(f.jobs)}
	o := apart
	a := f.appendTo(nil)
	var reduction *single
	for _, u := range f.units {
		j := &jobs[u.job]
		p, err := s.engine.single(j.Kernel)
		if err != nil {
			return apart
		}
		o.faults = o.faults || p.faults
		a = a.params(j, p.firstSite)
		if len(j.Kernel.Results) > 0 {
			reduction = p
		}
	}
	var buffers []device.Buffer
	if reduction != nil {
		var err error
		if o.gather, err = s.newGather(reduction, forest{end: f.blocks, flat: true}); err != nil {
			return apart
		}
		buffers = append(buffers, o.gather.nodes)
	}
	for _, b := range f.buffers {
		buffers = append(buffers, b.view.Buffer)
	}
	for _, u := range f.units {
		for n, streamed := range u.streamed {
			if !streamed {
				buffers = append(buffers, s.bufferOf(&jobs[u.job].Views[n]))
			}
		}
	}

	spill := spills(s.engine.info.Kind, len(a), len(buffers)+2)
	program := s.engine.fusedProgram(f, spill, f.fitsNarrow(jobs), !s.planning)
	if program.main == nil {
		apart.waiting = !program.done
		return apart
	}
	snapshot, err := s.reserve(&s.snapshot, max(f.scratch, 8))
	if err != nil || s.begin(&o, program.main, f.blocks, f.threads(), a, spill) != nil {
		return apart
	}
	o.pass(snapshot)
	for _, b := range buffers {
		o.pass(b)
	}
	if f.savesHalos() {
		save := o.launch
		save.Function, o.save = program.save, &save
	}
	for v, borders := range f.borders {
		b := f.buffers[f.values[v].buffer]
		for _, r := range borders {
			if r.len > 0 {
				rect := firstBytes(r.len * b.elem.ElemSize)
				rect.SrcOffset, rect.DstOffset = r.from*b.elem.ElemSize, r.to*b.elem.ElemSize
				o.copies = append(o.copies, bufferCopy{snapshot, b.view.Buffer, rect})
			}
		}
	}
	return o
}

// appendTo appends the fields of tk_args that precede the units' parameters.
func (f *fusion) appendTo(a args) args {
	for _, b := range f.buffers {
		step := b.strides(f.rank)
		a = a.i64(b.view.Offset, step.component, step.z, step.y)
	}
	for v, s := range f.snapshots {
		switch r := f.borders[v]; s {
		case borderSnapshot:
			a = a.i64(r[0].to-r[0].from, r[1].to-r[1].from).i32(r[0].row, r[1].row)
		case haloSnapshot:
			a = a.i64(f.saves[v], f.haloCells())
		}
	}
	a = a.region(f.hull).spans(f.ring[:]...).i32(f.chunk, f.tiles(1), f.tiles(2), 0)
	for _, z := range f.zones {
		a = a.region(z.box).region(z.load).spans(z.dead)
	}
	return a
}

func (a args) region(r region) args {
	if r.empty() {
		r = region{}
	}
	return a.spans(r[:]...)
}

func (a args) spans(spans ...span) args {
	for _, s := range spans {
		a = a.i32(s.Lo, s.Hi)
	}
	return a
}
