package hybrid

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/reduce"
	"github.com/troika/troika/internal/runtime/tiling"
)

const (
	maxJobs   = 64  // loops run in one crossing into C
	maxLeaves = 512 // leaves summed by one loop
	shortRow  = 256 // points in a row whose ends cost more than a few percent

	// Go's scheduler takes the core from a long call into C, and from any call
	// of a goroutine that has not yielded for 10 ms. Once it has, it polls every
	// 20 µs, which costs a busy machine some 4%. These keep it asleep.
	callSeconds  = 40e-6
	yieldSeconds = 3e-3
)

// thread is what one thread of a run works with.
type thread struct {
	_       [64]byte
	h       *host
	id      int
	sweeper tiling.Sweeper

	jobs           []cpu.Job // queued, not yet run
	owners         []*op     // of each job
	queued, worked float64   // expected seconds: of the jobs, and since the last yield
	out            []uint64
	totals         []partial // of any thread but the first, which adds to the op's own
	totalAt        []int     // by op: its place in totals, if it has one
	frame          abi.Frame // with this thread's bins
	views          []abi.View
	fault          fault
	_              [64]byte
}

type partial struct {
	op   *op
	tree reduce.Tree
}

type fault struct {
	op  *op
	err error
}

func faultError(k *abi.Kernel, site int) error {
	return fmt.Errorf("%w: kernel %s: %s: %s", ErrFault, k.Name, k.Sites[site].Pos, k.Sites[site].What)
}

func newThread(h *host) *thread { return &thread{h: h, id: len(h.threads)} }

// Visit is emit for a tile.
func (t *thread) Visit(stage int, box *footprint.Box) { t.emit(t.h.pieces[stage].stage, box) }

// emit runs a stage over a box, now or by the next flush.
func (t *thread) emit(s *stage, box *footprint.Box) {
	switch results := len(s.kernel.Results); {
	case s.hand != nil:
		t.flush()
		if err := s.picked[0].runGo(s.call, s.views, box); err != nil {
			t.fail(s.op, err)
		}
	case results == 0:
		t.queue(s, box, 0)
	case s.info.ordered:
		t.emitLeaves(s, *box, 0)
	default:
		if t.queue(s, box, results); s.live {
			t.flush()
			t.total(s.op).Add(0, 0, t.out)
		}
	}
}

// leafCount returns a box's length along an axis, in leaves on the last.
func leafCount(b *footprint.Box, axis int) int {
	if axis < b.Rank-1 {
		return b.Hi[axis] - b.Lo[axis]
	}
	return footprint.CeilDiv(b.Hi[axis], abi.LeafLen) - footprint.FloorDiv(b.Lo[axis], abi.LeafLen)
}

// firstLeaf returns the number, within a call's box, of a part's first leaf.
func firstLeaf(whole, part *footprint.Box) int {
	last, leaf := whole.Rank-1, 0
	for axis := range last {
		leaf = (leaf + part.Lo[axis] - whole.Lo[axis]) * leafCount(whole, axis+1)
	}
	return leaf + footprint.FloorDiv(part.Lo[last], abi.LeafLen) - footprint.FloorDiv(whole.Lo[last], abi.LeafLen)
}

// emitLeaves cuts a box, which has one index on each axis before the given
// one, into spans whose leaves are consecutive and few enough to hold.
func (t *thread) emitLeaves(s *stage, box footprint.Box, axis int) {
	inner, consecutive := 1, true
	for a := axis + 1; a < box.Rank; a++ {
		inner *= leafCount(&box, a)
		consecutive = consecutive && (!s.live || box.Lo[a] == s.box.Lo[a] && box.Hi[a] == s.box.Hi[a])
	}
	for end := box.Hi[axis]; box.Lo[axis] < end; box.Lo[axis] = box.Hi[axis] {
		if !consecutive || inner > maxLeaves {
			box.Hi[axis] = box.Lo[axis] + 1
			t.emitLeaves(s, box, axis+1)
			continue
		}
		if axis < box.Rank-1 {
			box.Hi[axis] = min(box.Lo[axis]+maxLeaves/inner, end)
		} else {
			box.Hi[axis] = min((footprint.FloorDiv(box.Lo[axis], abi.LeafLen)+maxLeaves)*abi.LeafLen, end)
		}
		words := leafCount(&box, axis) * inner * len(s.kernel.Results)
		if t.queue(s, &box, words); s.live {
			t.flush()
			t.total(s.op).AddLeaves(firstLeaf(&s.box, &box), t.out[:words])
		}
	}
}

// queue adds a job that writes so many words of results to t.out.
func (t *thread) queue(s *stage, box *footprint.Box, words int) {
	seconds := s.pace * float64(box.Points())
	if len(t.jobs) == maxJobs || t.queued+seconds > callSeconds || words > len(t.out) {
		if t.flush(); words > len(t.out) {
			t.out = make([]uint64, max(words, 2*len(t.out), 16))
		}
	}
	t.queued += seconds
	n := len(t.jobs)
	t.jobs, t.owners = slices.Grow(t.jobs, 1)[:n+1], append(t.owners, s.op)
	job := &t.jobs[n]
	job.Func, job.Frame = s.loop, &s.frame
	span := &job.Span
	span.Lo, span.Hi, span.Checker = box.Lo, box.Hi, box.Checker
	span.Stream, span.Out, span.Fault = s.stream, unsafe.SliceData(t.out), 0
	if s.kernel.Elementwise {
		s.joinRows(span)
	}
	if len(s.bins) > 0 {
		t.views = s.bins.views(append(t.views[:0], s.views...), t.id)
		t.frame = abi.Frame{Views: &t.views[0], Scalars: s.frame.Scalars}
		job.Frame = &t.frame
	}
}

// joinRows makes one row of a span's short ones if they follow each other in
// every array, as in an array of points with three coordinates.
func (s *stage) joinRows(span *abi.Span) {
	last := s.box.Rank - 1
	width := span.Hi[last] - span.Lo[last]
	if width >= shortRow || span.Checker != 0 || s.info.ordered {
		return
	}
	for i := range s.views {
		if rank := s.arrays[i].rank; rank > 1 && s.views[i].Stride[rank-2] != width || s.kernel.Arrays[i].Bins {
			return
		}
	}
	span.Hi[last] = span.Lo[last] + width*(span.Hi[last-1]-span.Lo[last-1])
	span.Hi[last-1] = span.Lo[last-1] + 1
}

// flush runs the queued jobs.
func (t *thread) flush() {
	if len(t.jobs) == 0 {
		return
	}
	start := 0
	for i := range t.jobs {
		if job := &t.jobs[i]; job.Func == nil {
			if start < i {
				cpu.Run(t.jobs[start:i])
			}
			t.owners[i].kernel.Go(job.Frame, &job.Span)
			start = i + 1
		}
	}
	if start < len(t.jobs) {
		cpu.Run(t.jobs[start:])
	}
	for i := range t.jobs {
		if site := t.jobs[i].Span.Fault; site != 0 {
			t.fail(t.owners[i], faultError(t.owners[i].kernel, site-1))
		}
	}
	t.jobs, t.owners = t.jobs[:0], t.owners[:0]
	if t.worked, t.queued = t.worked+t.queued, 0; t.worked > yieldSeconds {
		t.worked = 0
		runtime.Gosched()
	}
}

// fail records the thread's first fault, and stops the other threads.
func (t *thread) fail(o *op, err error) {
	if t.fault.op == nil {
		t.fault = fault{o, err}
		t.h.failed.Store(true)
	}
}

// total returns the tree to which this thread adds an op's results.
func (t *thread) total(o *op) *reduce.Tree {
	if t.id == 0 {
		return &o.total
	}
	if o.index >= len(t.totalAt) {
		t.totalAt = append(t.totalAt, make([]int, o.index+1-len(t.totalAt))...)
	}
	if at := t.totalAt[o.index]; at < len(t.totals) && t.totals[at].op == o {
		return &t.totals[at].tree
	}
	t.totalAt[o.index] = len(t.totals)
	t.totals = slices.Grow(t.totals, 1)[:len(t.totals)+1]
	p := &t.totals[len(t.totals)-1]
	p.op = o
	p.tree.Reset(o.kernel.Results, o.info.ordered)
	return &p.tree
}

// deliver adds the thread's results to their ops'.
func (t *thread) deliver() {
	if len(t.totals) == 0 {
		return
	}
	for i := range t.totals {
		t.totals[i].op.total.Merge(&t.totals[i].tree)
	}
	t.totals = t.totals[:0]
}
