package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// single is the program that runs one kernel's jobs one at a time.
type single struct {
	kernel    *abi.Kernel
	firstSite int
	faults    bool   // its code can fault
	written   []bool // for each array
	spec      singleSpec

	fast, any, gather, store, settle device.Function

	inOrder *inOrder // nil unless the kernel is ordered
}

// singleSpec is what c/single.c makes a program of.
type singleSpec struct {
	unit
	Results       []result
	Stores        []part // of the results, if they can be carried
	Ordered       bool
	LeafLen       int
	Unroll        int  // points whose loads a thread has in flight
	MaxThreads    int  // in a block
	Persistent    bool // a block has totals, so few blocks share the tiles
	OneItem       bool // tk_fast gives a thread one point, since a loop would cost instructions and registers
	Spill         bool
	ScopedAtomics bool // it adds to bins, and must name the device as their scope

	Settle *settleSpec // nil if it has no bins

	Entry string
	Fast  bool
}

// Entries returns the spec once for each entry point.
func (f singleSpec) Entries() []singleSpec {
	fast, general := f, f
	fast.Entry, fast.Fast = "tk_fast", true
	general.Entry = "tk_any"
	return []singleSpec{fast, general}
}

// waitingNodes is the length of the array waiting in c/leaves.c.
const waitingNodes = 64

// sharedForResults returns the bytes of shared memory in which a block joins its results.
func (f *singleSpec) sharedForResults() int {
	if f.Ordered {
		return (f.MaxThreads + waitingNodes) * valueBytes(f.Results)
	}
	return f.MaxThreads * valueBytes(f.Results)
}

func newSingleSpec(info device.Info, k *abi.Kernel) singleSpec {
	f := singleSpec{
		unit:       newUnit("k", k),
		Results:    resultsOf(k),
		Stores:     storesOf(k),
		Settle:     newSettleSpec(k),
		Ordered:    k.SumsFloats(),
		LeafLen:    abi.LeafLen,
		Unroll:     unroll(k),
		MaxThreads: maxThreads,

		ScopedAtomics: info.ScopedAtomics && k.Needs&abi.NeedAtomics64 != 0,
	}
	if k.Narrow != nil {
		f.Narrow = k.Narrow.Source
	}
	shared := info.Shared
	if len(k.Results) > 0 {
		value := 8 * len(k.Results)
		most := defaultThreads
		if f.Ordered {
			most = abi.LeafLen // a thread for each term of a leaf
		}
		f.MaxThreads = floorPow2(min(max(shared/value-waitingNodes, warp), most))
		shared -= (f.MaxThreads + waitingNodes) * value
	}

	f.MaxThreads = min(f.MaxThreads, threadsForScratch(k))
	f.placeBins(k, shared)
	f.Persistent = len(k.Results) > 0 || f.Tally > 0 || f.Slots > 0
	f.OneItem = oneItem(k)
	const geometry = 8 * 28 // the most that precedes the parameters in tk_args
	f.Spill = spills(info.Kind, geometry+paramBytes(k), len(k.Arrays)+2)
	return f
}

// blockScratch bounds the scratch of a block's threads together, which a device that is a CPU keeps on one stack.
const blockScratch = warp * abi.MaxDeviceScratch

// threadsForScratch returns the most threads in a block that a kernel's scratch allows.
func threadsForScratch(k *abi.Kernel) int {
	if k.Scratch == nil {
		return maxThreads
	}
	return floorPow2(min(blockScratch/max(k.Scratch.DeviceBytes, 1), maxThreads))
}

// unroll chooses how many points a thread starts at once. Light kernels wait on
// memory, and fill its pipeline only with some 32 bytes in flight for each
// thread; heavy ones need the registers more.
func unroll(k *abi.Kernel) int {
	switch {
	case k.Cost > heavyCost, k.Scratch != nil, slices.ContainsFunc(k.Arrays, sumsFloats):
		return 1 // an exact float sum is long code with loops, which no load can pass
	case k.Cost > lightCost:
		return 2
	}
	points, held := 8, 0
	if slices.ContainsFunc(k.Arrays, func(a abi.Array) bool { return a.ElemSize > 4 && !a.Bins }) {
		points = 4
	}
	for _, a := range k.Accesses {
		size := cmp.Or(a.Size, k.Arrays[a.Array].ElemSize)
		if held += size; a.Write { // an address waits with the value
			held += size
		}
	}
	for points > 2 && points*held > mostHeld {
		points /= 2
	}
	return points
}

const (
	lightCost, heavyCost = 80, 200 // in the units of abi.Kernel.Cost

	// mostHeld is the bytes that a thread's points may load and store together. Past
	// it, though neighbours share some, they no longer fit the 64 registers of tk_fast.
	mostHeld = 320
)

func (e *engine) buildSingle(k *abi.Kernel, firstSite int) (*single, error) {
	if !strings.Contains(k.Source, abi.SourceBreak) {
		return nil, errors.New("it has no device source; run go generate")
	}
	if k.Scratch != nil && k.Scratch.DeviceBytes > abi.MaxDeviceScratch {
		return nil, fmt.Errorf("each point makes over %d bytes of scratch, which is the most on an accelerator", abi.MaxDeviceScratch)
	}
	if err := e.checkNeeds(k); err != nil {
		return nil, err
	}
	p := &single{
		kernel:    k,
		firstSite: firstSite,
		faults:    !k.Faultless,
		written:   make([]bool, len(k.Arrays)),
		spec:      newSingleSpec(e.info, k),
	}
	if need := p.spec.sharedForResults(); need > e.info.Shared {
		return nil, fmt.Errorf("its results need %d bytes of shared memory, and the device has %d; return fewer numbers, or use accumulate=", need, e.info.Shared)
	}
	for _, a := range k.Accesses {
		p.written[a.Array] = p.written[a.Array] || a.Write
	}
	entries := []string{"tk_fast", "tk_any"}
	if p.spec.Settle != nil {
		entries = append(entries, "tk_settle")
	}
	if len(p.spec.Stores) > 0 {
		entries = append(entries, "tk_store")
	}
	if len(k.Results) > 0 {
		entries = append(entries, "tk_gather")
	}
	functions, err := e.compile("single.c", p.spec, entries...)
	if err != nil {
		return nil, err
	}
	for _, f := range functions {
		if f.MaxBlock() < warp {
			return nil, fmt.Errorf("the device runs it in blocks of at most %d threads, and %d are needed", f.MaxBlock(), warp)
		}
	}
	p.fast, p.any, p.gather = functions[0], functions[1], functions[len(functions)-1]
	if i := slices.Index(entries, "tk_store"); i >= 0 {
		p.store = functions[i]
	}
	if i := slices.Index(entries, "tk_settle"); i >= 0 {
		p.settle = functions[i]
	}
	if k.InOrder != nil {
		p.inOrder, err = e.buildInOrder(p)
	}
	return p, err
}

// aliased reports whether a job writes an array whose buffer it also passes as
// another.
func (p *single) aliased(j *Job) bool {
	for w, written := range p.written {
		if written && j.passedTwice(w) {
			return true
		}
	}
	return false
}

// passedTwice reports whether another of the job's arrays has this one's buffer.
func (j *Job) passedTwice(array int) bool {
	for n := range j.Views {
		if n != array && j.Views[n].Buffer == j.Views[array].Buffer {
			return true
		}
	}
	return false
}

// singleOp returns the launch of one job.
func (s *stream) singleOp(j *Job) (op, error) {
	k := j.Kernel
	p, err := s.engine.single(k)
	if err != nil {
		return op{}, err
	}
	if !j.complete() {
		return op{}, fmt.Errorf("kernel %s: the job's arguments are not the kernel's", k.Name)
	}
	o := op{jobs: 1, faults: p.faults}
	if j.empty() {
		return o, nil
	}
	if o.settles, err = p.settleLaunches(j); err != nil {
		return op{}, err
	}
	if j.Order != nil {
		return s.orderedOp(p, j)
	}
	function, general := p.fast, j.Checker != 0 || p.aliased(j) || k.Narrow != nil && !j.fitsNarrow()
	if general {
		function = p.any
	}
	l, err := p.layOut(j, s.engine.info, function)
	if err == nil && !general && k.Narrow != nil && !l.fitsNarrow {
		function = p.any
		l, err = p.layOut(j, s.engine.info, function)
	}
	if err != nil {
		return op{}, err
	}
	if err := s.begin(&o, function, l.blocks, l.threads, l.args.params(j, p.firstSite), p.spec.Spill); err != nil {
		return op{}, err
	}
	if len(k.Results) > 0 {
		if o.gather, err = s.newGather(p, l.tree); err != nil {
			return op{}, err
		}
		o.pass(o.gather.nodes)
	}
	s.passArrays(&o, p, j)
	return o, nil
}

// passArrays adds a job's arrays to the op's launch.
func (s *stream) passArrays(o *op, p *single, j *Job) {
	for n := range j.Views {
		o.launch.Args = append(o.launch.Args, device.Arg{Buffer: s.bufferOf(&j.Views[n]), ReadOnly: !p.written[n] && !j.Kernel.Arrays[n].Bins})
	}
}

// layout is how a job's points are shared among blocks.
type layout struct {
	blocks, threads int
	args            args // the fields of tk_args before the parameters
	tree            forest
	fitsNarrow      bool // a narrow tk_fast can follow it
}

func (p *single) layOut(j *Job, info device.Info, f device.Function) (layout, error) {
	k, limit := j.Kernel, floorPow2(min(f.MaxBlock(), p.spec.MaxThreads))
	a := make(args, 0, 256).i64(j.Lo[:k.Rank]...).i64(j.Hi[:k.Rank]...).i64(j.Checker)
	if p.spec.Ordered {
		g := shapeLeaves(j, info, limit)
		return layout{g.tree.blocks(), g.threads, g.appendTo(a), g.tree, true}, nil
	}
	g, err := newGrid(j, info, spreadLimit(j, j.points(), info, limit), p.spec.Unroll)
	if err != nil {
		return layout{}, err
	}
	blocks := g.tiles
	if p.spec.Persistent {
		blocks = min(blocks, maxNodes, maxResident*max(info.Units, 1))
	}
	narrow := g.fits32(j) && (g.items == 1 || !p.spec.OneItem)
	return layout{blocks, g.threads, g.appendTo(a), forest{end: blocks, flat: true}, narrow}, nil
}

// blocksForEachUnit is how many blocks a multiprocessor should get, so that one more
// or less makes little difference.
const blocksForEachUnit = 4

// spreadLimit lowers the limit on a block's size for a job of so many threads, if
// they are few and heavy: large blocks would leave most multiprocessors idle.
func spreadLimit(j *Job, threads float64, info device.Info, limit int) int {
	if j.Config.BlockX > 0 || j.Kernel.Cost <= lightCost {
		return limit
	}
	each := threads / float64(blocksForEachUnit*max(info.Units, 1))
	return floorPow2(int(min(max(each, warp), float64(limit))))
}

// empty reports whether some axis of a job's box has no indices.
func (j *Job) empty() bool {
	for axis := range j.Kernel.Rank {
		if j.Hi[axis] <= j.Lo[axis] {
			return true
		}
	}
	return false
}

// points counts the points of a job's box that have its colour, to within one a row.
func (j *Job) points() float64 {
	n := 1.0
	for axis := range j.Kernel.Rank {
		n *= float64(j.Hi[axis] - j.Lo[axis])
	}
	if j.Checker != 0 {
		n /= 2
	}
	return n
}

// bufferOf returns a view's buffer. An array that the job never touches may
// have none, yet drivers want one.
func (s *stream) bufferOf(v *View) device.Buffer { return cmp.Or(v.Buffer, s.fault) }

// complete reports whether the job has every argument of its kernel.
func (j *Job) complete() bool {
	return len(j.Views) == len(j.Kernel.Arrays) && len(j.Scalars) >= scalarWords(j.Kernel)
}
