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

	fast, any, gather, store device.Function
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
	Spill         bool
	ScopedAtomics bool // it adds to bins, and must name the device as their scope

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

// tallyBins is how many integer bins a block keeps in shared memory.
const tallyBins = 2048

func newSingleSpec(info device.Info, k *abi.Kernel) singleSpec {
	f := singleSpec{
		unit:       newUnit("k", k),
		Stores:     storesOf(k),
		Ordered:    k.Ordered(),
		LeafLen:    abi.LeafLen,
		Unroll:     unroll(k),
		MaxThreads: maxThreads,

		ScopedAtomics: info.ScopedAtomics && k.Needs&abi.NeedAtomics64 != 0,
	}
	for n, r := range k.Results {
		f.Results = append(f.Results, newResult(n, r))
	}
	shared := info.Shared
	if len(k.Results) > 0 {
		const waiting = 64
		value := 8 * len(k.Results)
		f.MaxThreads = floorPow2(min(max(shared/value-waiting, warp), defaultThreads))
		shared -= (f.MaxThreads + waiting) * value
	}

	var tallied []*unitArray
	for n := range f.Arrays {
		if f.Arrays[n].BinWords == 1 {
			tallied = append(tallied, &f.Arrays[n])
		}
	}
	if len(tallied) > 0 && shared >= 8*tallyBins {
		f.TallyBins = tallyBins / len(tallied)
		for _, a := range tallied {
			a.Tallied, a.TallyAt = true, f.Tally
			f.Tally += f.TallyBins
		}
	}
	f.Persistent = len(k.Results) > 0 || f.Tally > 0
	const geometry = 8 * 21 // the most that precedes the parameters in tk_args
	f.Spill = spills(info.Kind, geometry+paramBytes(k), len(k.Arrays)+2)
	return f
}

// unroll chooses how many points a thread starts at once. Light kernels wait on
// memory, and fill its pipeline only with some 32 bytes in flight for each
// thread; heavy ones need the registers more.
func unroll(k *abi.Kernel) int {
	switch {
	case k.Cost > heavyCost:
		return 1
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
	if k.InOrder != nil {
		return nil, errors.New("it is ordered, and such kernels run only on the CPU")
	}
	if err := e.checkNeeds(k); err != nil {
		return nil, err
	}
	p := &single{
		kernel:    k,
		firstSite: firstSite,
		faults:    strings.Contains(k.Source, "TK_FAULT"),
		written:   make([]bool, len(k.Arrays)),
		spec:      newSingleSpec(e.info, k),
	}
	for _, a := range k.Accesses {
		p.written[a.Array] = p.written[a.Array] || a.Write
	}
	entries := []string{"tk_fast", "tk_any"}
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
	return p, nil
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
	if boxOf(j).empty() {
		return o, nil
	}
	function := p.fast
	if j.Checker != 0 || p.aliased(j) {
		function = p.any
	}
	limit := floorPow2(min(function.MaxBlock(), p.spec.MaxThreads))

	a := make(args, 0, 256).i64(j.Lo[:k.Rank]...).i64(j.Hi[:k.Rank]...).i64(j.Checker)
	var blocks, threads int
	var tree forest
	if p.spec.Ordered {
		threads = j.Config.threads(limit)
		tree, a = shareLeaves(j, threads, a)
		blocks = tree.blocks()
	} else {
		g, err := newGrid(j, s.engine.info, limit, p.spec.Unroll)
		if err != nil {
			return op{}, err
		}
		blocks, threads, a = g.tiles, g.threads, g.appendTo(a)
		if p.spec.Persistent {
			blocks = min(blocks, maxNodes, maxResident*max(s.engine.info.Units, 1))
		}
		tree = forest{end: blocks, flat: true}
	}

	if err := s.begin(&o, function, blocks, threads, a.params(j, p.firstSite), p.spec.Spill); err != nil {
		return op{}, err
	}
	if len(k.Results) > 0 {
		if o.gather, err = s.newGather(p, tree); err != nil {
			return op{}, err
		}
		o.pass(o.gather.nodes)
	}
	for n := range j.Views {
		o.launch.Args = append(o.launch.Args, device.Arg{Buffer: s.bufferOf(&j.Views[n]), ReadOnly: !p.written[n] && !k.Arrays[n].Bins})
	}
	return o, nil
}

// bufferOf returns a view's buffer. An array that the job never touches may
// have none, yet drivers want one.
func (s *stream) bufferOf(v *View) device.Buffer { return cmp.Or(v.Buffer, s.fault) }

// complete reports whether the job has every argument of its kernel.
func (j *Job) complete() bool {
	return len(j.Views) == len(j.Kernel.Arrays) && len(j.Scalars) >= scalarWords(j.Kernel)
}
