package launch

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	// orderedThreads is the default size of a block. Such jobs have few threads, and
	// small blocks spread them over more multiprocessors.
	orderedThreads = 128
	// maxRecordedSweep is the most launches of one job that go in a graph.
	maxRecordedSweep = 1024
)

// inOrder is the program that runs a kernel's jobs whose points depend on each other.
type inOrder struct {
	function device.Function
	spill    bool
	// terms is a kernel that reduces the results which function leaves in memory, if it has any.
	terms *abi.Kernel
}

// orderedSpec is what c/ordered.c makes a program of.
type orderedSpec struct {
	singleSpec
	LastFirst []int // the axes
}

func (e *engine) buildInOrder(p *single) (*inOrder, error) {
	k := p.kernel
	spec := orderedSpec{p.spec, lastFirst(k.Rank)}
	spec.unit = newUnit("k", k) // with no bins in shared memory

	const geometry = 8 * 19 // the most that precedes the parameters in tk_args, and two more arguments
	spec.Spill = spills(e.info.Kind, geometry+paramBytes(k), len(k.Arrays)+2)
	functions, err := e.compile("ordered.c", spec, "tk_in_order")
	if err != nil {
		return nil, err
	}
	program := &inOrder{function: functions[0], spill: spec.Spill}
	if len(k.Results) > 0 {
		if program.terms, err = termsKernel(k, spec); err == nil {
			_, err = e.single(program.terms)
		}
	}
	return program, err
}

// termsKernel returns a kernel with k's results, which it reads from an array. With a float
// sum that has an element for each point, and otherwise one for each thread.
func termsKernel(k *abi.Kernel, spec orderedSpec) (*abi.Kernel, error) {
	if !spec.Ordered {
		spec.Rank = 1
	}
	var types, point strings.Builder
	err := errors.Join(templates().ExecuteTemplate(&types, "types of terms", spec), templates().ExecuteTemplate(&point, "point of terms", spec))
	return &abi.Kernel{
		Name: k.Name, Rank: spec.Rank, Results: k.Results, Cost: len(k.Results), Faultless: true, Loopless: true,
		Arrays: []abi.Array{{Name: "terms", Rank: spec.Rank, ElemSize: 8 * len(k.Results)}}, // at most
		Source: types.String() + abi.SourceBreak + point.String(),
	}, err
}

// sweep is the launches of a job whose points depend on each other. The op's own launch is
// their pattern.
type sweep struct {
	schedule
	sum device.Launch // reduces the results, if there are any
}

// The arguments of tk_in_order that change from launch to launch.
const firstBlockArg, firstRoundArg = 2, 3

// orderedOp is singleOp for a job with an Order, whose box is not empty.
func (s *stream) orderedOp(p *single, j *Job) (op, error) {
	k, program := j.Kernel, p.inOrder
	if program == nil {
		return op{}, fmt.Errorf("kernel %s: the job has an order, but the kernel is not ordered", k.Name)
	}
	box := j.Box()
	w := &sweep{schedule: newSchedule(j.Order, &box, k.Cost)}
	config := Config{BlockX: cmp.Or(j.Config.BlockX, orderedThreads)}
	w.divide(config.threads(min(floorPow2(program.function.MaxBlock()), threadsForScratch(k))), k.Cost)

	a := args(nil).i64(j.Lo[:k.Rank]...)
	for axis := range k.Rank {
		a = a.i64(box.Len(axis))
	}
	a = w.appendTo(a.i64(j.Checker, j.Reverse)).params(j, p.firstSite)
	o := op{jobs: 1, faults: p.faults, sweep: w}
	if err := s.begin(&o, program.function, w.blocks, w.blockSize, a, program.spill); err != nil {
		return op{}, err
	}
	o.launch.Args = append(o.launch.Args, device.Arg{}, device.Arg{})
	if program.terms != nil {
		terms, err := s.termsJob(program.terms, j, w.threads)
		if err != nil {
			return op{}, err
		}
		sum, err := s.singleOp(&terms)
		if err != nil {
			return op{}, err
		}
		w.sum, o.gather = sum.launch, sum.gather
		o.pass(terms.Views[0].Buffer)
	}
	s.passArrays(&o, p, j)
	return o, nil
}

// termsJob returns the job that reduces another's results, and reserves their memory.
func (s *stream) termsJob(k *abi.Kernel, of *Job, threads int) (j Job, err error) {
	j = Job{Kernel: k, Hi: footprint.PerAxis{threads}}
	if k.SumsFloats() {
		j.Lo, j.Hi, j.Checker, j.FirstLeaf = of.Lo, of.Hi, of.Checker, of.FirstLeaf
	}
	var v View
	elements := 1
	for axis := k.Rank - 1; axis >= 0; axis-- {
		v.Offset, v.Len[axis], v.Stride[axis] = v.Offset-j.Lo[axis]*elements, j.Hi[axis], elements
		elements *= j.Hi[axis] - j.Lo[axis]
	}
	v.Buffer, err = s.reserve(&s.terms, elements*k.Arrays[0].ElemSize)
	j.Views = []View{v}
	return j, err
}

// sweepLaunches yields those of an op that has a sweep.
func (o *op) sweepLaunches() iter.Seq[device.Launch] {
	return func(yield func(device.Launch) bool) {
		for round, blocks := range o.sweep.launches() {
			l := o.launch
			l.Grid[0], l.Args = blocks.Len(), slices.Clone(l.Args)
			l.Args[firstBlockArg].Value, l.Args[firstRoundArg].Value = args(nil).i64(blocks.Lo), args(nil).i64(round)
			if !yield(l) {
				return
			}
		}
		if o.sweep.sum.Function != nil {
			yield(o.sweep.sum)
		}
	}
}

// long reports whether a sweep, which may be nil, has too many launches to record.
func (w *sweep) long() bool { return w != nil && w.ends(w.blocks-1)/w.rounds > maxRecordedSweep }

// startSweep queues the launches of an op that has a sweep.
func (s *stream) startSweep(o *op, j *Job) error {
	begun := false
	for l := range o.sweepLaunches() {
		err := s.queue.Launch(&l)
		if err != nil && (!begun || errors.Is(err, device.ErrLost)) {
			return err
		}
		if err != nil { // the job cannot be run again, so Run must count it
			s.lostResults = errors.Join(s.lostResults, fmt.Errorf("kernel %s ran only in part: %w", j.Kernel.Name, err))
			break
		}
		begun = true
	}
	return nil
}
