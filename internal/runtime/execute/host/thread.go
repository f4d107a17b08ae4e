package host

import (
	"cmp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/execute/pipeline"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/reduce"
	"github.com/troika/troika/internal/runtime/tiling"
)

const (
	maxJobs   = 64   // loops run in one crossing into C
	maxLeaves = 2048 // leaves summed by one loop
	shortRow  = 256  // points in a row whose ends cost more than a few percent

	// Go's scheduler takes the core from a long call into C, and from any call of a
	// goroutine that has not yielded for 10 ms. Once it has, it polls every 20 µs, which
	// costs a busy machine some 4%. These keep it asleep.
	callSeconds  = 40e-6
	yieldSeconds = 3e-3
	// A call that has run only in tiles has not been timed. It is taken to need operationSeconds for each operation.
	operationSeconds = 20e-12
)

// thread is what one thread of a run works with.
type thread struct {
	_       [64]byte
	host    *Runner
	id      int
	sweeper tiling.Sweeper
	bands   pipeline.Sweeper

	jobs           []cpu.Job  // queued, not yet run
	owners         []*work.Op // of each job
	queued, worked float64    // expected seconds: of the jobs, and since the last yield
	out            []uint64
	totals         []work.Partial // of any thread but the first, which adds to the op's own
	totalAt        []int          // by op: its place in totals, if it has one
	frame          abi.Frame      // with this thread's bins
	views          []abi.View
	box            footprint.Box // of a Go variant
	fault          fault
	packed         packed
	tiles          tileSampler
	blocks         blockQueue
	_              [64]byte
}

type fault struct {
	op  *work.Op
	err error
}

// Visit is emit for a tile.
func (t *thread) Visit(stage int, box *footprint.Box) {
	if s := t.host.pieces[stage].Stage; len(s.Sums) > 0 {
		t.scatter(stage, box)
	} else if t.host.gathers(&t.host.pieces[stage]) {
		t.gather(stage, box)
	} else if t.id == 0 && t.tileIsDue() {
		t.emitTimed(s, box)
	} else {
		t.emitInBlocks(stage, s, box)
	}
}

// emit runs a stage over a box, now or by the next flush.
func (t *thread) emit(s *work.Stage, box *footprint.Box) {
	switch results := len(s.Kernel.Results); {
	case s.Hand != nil:
		t.flush()
		t.box = *box
		if err := s.Code[0].RunGo(&t.box, handwritten.Arguments{Arrays: s.Arrays, Views: s.Views, Values: s.Hand.Values}); err != nil {
			t.fail(s.Op, err)
		}
	case results == 0:
		t.queue(s, box, 0)
	case s.Facts.FloatSum:
		t.emitLeaves(s, *box, 0)
	default:
		t.queue(s, box, results)
		if s.Live {
			t.flush()
			t.total(s.Op).Add(0, 0, t.out)
		}
	}
}

// emitLeaves cuts a box, which has one index on each axis before the given one, into
// spans whose leaves are consecutive and few enough to hold.
func (t *thread) emitLeaves(s *work.Stage, box footprint.Box, axis int) {
	inner, consecutive := 1, true
	for a := axis + 1; a < box.Rank; a++ {
		inner *= work.LeafCount(&box, a)
		consecutive = consecutive && (!s.Live || box.Lo[a] == s.Box.Lo[a] && box.Hi[a] == s.Box.Hi[a])
	}
	for end := box.Hi[axis]; box.Lo[axis] < end; box.Lo[axis] = box.Hi[axis] {
		if !consecutive || inner > maxLeaves {
			box.Hi[axis] = box.Lo[axis] + 1
			t.emitLeaves(s, box, axis+1)
			continue
		}
		if axis < box.Rank-1 {
			rows := maxLeaves / inner // from a multiple of which their leaves make the fewest subtrees
			box.Hi[axis] = min(box.Lo[axis]+rows-(box.Lo[axis]-s.Box.Lo[axis])%rows, end)
		} else {
			box.Hi[axis] = min((footprint.FloorDiv(box.Lo[axis], abi.LeafLen)+maxLeaves)*abi.LeafLen, end)
		}
		words := work.LeafCount(&box, axis) * inner * len(s.Kernel.Results)
		t.queue(s, &box, words)
		if s.Live {
			t.flush()
			t.total(s.Op).AddLeaves(work.FirstLeaf(&s.Box, &box), t.out[:words])
		}
	}
}

// queue adds a job that writes so many words of results to t.out.
func (t *thread) queue(s *work.Stage, box *footprint.Box, words int) *cpu.Job {
	seconds := expectedSeconds(s, box)
	if len(t.jobs) == maxJobs || t.queued+seconds > callSeconds || words > len(t.out) || len(t.blocks.cuts) > 0 {
		t.flush()
	}
	if words > len(t.out) {
		t.out = make([]uint64, max(words, 2*len(t.out), 16))
	}
	return t.addJob(s, box, seconds)
}

func expectedSeconds(s *work.Stage, box *footprint.Box) float64 {
	return cmp.Or(s.Speed.Pace(), operationSeconds*float64(s.Kernel.Cost)) * float64(box.Points())
}

func (t *thread) addJob(s *work.Stage, box *footprint.Box, seconds float64) *cpu.Job {
	t.queued += seconds
	n := len(t.jobs)
	t.jobs, t.owners = slices.Grow(t.jobs, 1)[:n+1], append(t.owners, s.Op)
	job := &t.jobs[n]
	job.Func, job.Frame = s.Loop, &s.Frame
	span := &job.Span
	span.SetBounds(&box.Lo, &box.Hi)
	span.Checker, span.Stream, span.Out, span.Fault = box.Checker, s.Stream, unsafe.SliceData(t.out), 0
	span.Padding = s.PaddingOf(box)
	if last := box.Rank - 1; last > 0 && box.Hi[last]-box.Lo[last] < shortRow {
		fitShortRows(s, box, job)
	} else if last == 0 && box.Len(0) <= min(fewPoints, s.Short.Points) && s.Order == nil {
		job.Func = s.Short.Loop
	}
	if t.host.inPlace {
		job.Func = nil
		if loops := s.Kernel.InPlace.Scalar; len(loops) > 0 {
			job.Func = loops[0].Func
		}
		if t.id > 0 {
			job.Frame = t.ownFrame(s)
			s.InPlace.Copies.Redirect(s.Op.Op, s.Stores, t.views, t.id)
		}
	} else if len(s.Sums) > 0 {
		job.Frame = t.ownFrame(s)
		s.Sums.Redirect(t.views, t.id)
	}
	return job
}

// ownFrame returns a frame for a stage, whose views are the thread's to change.
func (t *thread) ownFrame(s *work.Stage) *abi.Frame {
	t.views = append(t.views[:0], s.Views...)
	t.frame = abi.Frame{Views: &t.views[0], Scalars: s.Frame.Scalars}
	return &t.frame
}

// flush runs the queued jobs.
func (t *thread) flush() {
	if len(t.jobs) == 0 {
		return
	}
	if len(t.blocks.cuts) > 0 {
		t.flushBlocks()
		return
	}
	start := 0
	for i := range t.jobs {
		if job := &t.jobs[i]; job.Func == nil {
			if start < i {
				cpu.Run(t.jobs[start:i])
			}
			if o := t.owners[i]; t.host.inPlace {
				o.Kernel.InPlace.Go(job.Frame, &job.Span)
			} else {
				o.Kernel.Go(job.Frame, &job.Span)
			}
			start = i + 1
		}
	}
	if start < len(t.jobs) {
		cpu.Run(t.jobs[start:])
	}
	t.settle()
}

// settle takes in the jobs that have run, and empties the queue.
func (t *thread) settle() {
	for i := range t.jobs {
		if t.jobs[i].Span.Fault != 0 && t.fault.op == nil {
			t.fail(t.owners[i], t.faultOf(i))
		}
	}
	t.jobs, t.owners = t.jobs[:0], t.owners[:0]
	t.worked, t.queued = t.worked+t.queued, 0
	if t.worked > yieldSeconds {
		t.worked = 0
		runtime.Gosched()
	}
}

// fail records the thread's first fault, and stops the other threads.
func (t *thread) fail(o *work.Op, err error) {
	if t.fault.op == nil {
		t.fault = fault{o, err}
		t.host.failed.Store(true)
	}
}

// total returns the tree to which this thread adds an op's results.
func (t *thread) total(o *work.Op) *reduce.Tree {
	if t.id == 0 {
		return &o.Total
	}
	if o.Index >= len(t.totalAt) {
		t.totalAt = append(t.totalAt, make([]int, o.Index+1-len(t.totalAt))...)
	}
	if at := t.totalAt[o.Index]; at < len(t.totals) && t.totals[at].Op == o {
		return &t.totals[at].Tree
	}
	t.totalAt[o.Index] = len(t.totals)
	t.totals = slices.Grow(t.totals, 1)[:len(t.totals)+1]
	p := &t.totals[len(t.totals)-1]
	p.Reset(o)
	return &p.Tree
}

// deliver adds the thread's results to their ops'.
func (t *thread) deliver() {
	if len(t.totals) == 0 {
		return
	}
	for i := range t.totals {
		t.totals[i].Deliver()
	}
	t.totals = t.totals[:0]
}
