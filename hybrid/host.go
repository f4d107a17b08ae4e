package hybrid

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/tiling"
)

const (
	// threadSeconds is the least work that repays bringing in a thread.
	threadSeconds = 1.5e-6
	// chunkSeconds is the work in a chunk that others may take over.
	chunkSeconds = 20e-6
	// maxChunks bounds a thread's chunks of one stage, and firstChunks is their
	// number while the stage's pace is unknown.
	maxChunks, firstChunks = 1 << 14, 32
)

// host runs pieces on the CPU, stage by stage or tile by tile.
type host struct {
	cores int
	_     [64]byte // what follows seldom changes, and every thread reads it

	r       *runner
	team    pool.Team
	threads []*thread
	failed  atomic.Bool

	// The work that the team is on: a piece cut into a grid of chunks, or else
	// one phase of a schedule.
	pieces   []piece
	grid     [3]cutting
	phase    []tiling.Piece
	schedule tiling.Schedule
	stages   []tiling.Stage

	profile    bool // thread 0 is timing its chunks
	busy, done float64
	_          [64]byte
}

// run does pieces in order, leaving some cores to others.
func (h *host) run(r *runner, pieces []piece, spare int) error {
	p := r.plan
	if h.r == nil {
		h.r, h.threads = r, []*thread{newThread(h)}
	}
	h.cores = 0
	if spare > 0 {
		h.cores = max(runtime.GOMAXPROCS(0)-spare, 1)
	}
	began, profiled := r.sample.now(), 0
	for len(pieces) > 0 && !h.failed.Load() {
		n := 0
		if p.choice.depth > 0 && len(pieces) > 1 {
			n = h.tiled(pieces)
		}
		if n == 0 {
			update(&h.profile, r.sample.timed && profiled < len(p.ops))
			n, profiled = 1, profiled+1
			if err := h.plain(pieces[:1]); err != nil {
				return err
			}
		}
		pieces = pieces[n:]
	}
	h.threads[0].flush()
	if r.sample.timed {
		r.sample.sites[0].seconds += r.sample.now() - began
	}
	return h.collect()
}

// limit returns the most threads to use.
func (h *host) limit() int {
	if h.cores == 0 {
		h.cores = runtime.GOMAXPROCS(0) // it can change while the program runs
	}
	return min(cmp.Or(h.r.plan.choice.threads, h.cores), cmp.Or(h.r.plan.cores, h.cores), h.cores)
}

func (h *host) fork(threads, chunks int) {
	h.threads[0].flush()
	for len(h.threads) < threads {
		h.threads = append(h.threads, newThread(h))
	}
	h.team.Run(&h.r.rt.pool, h.cores, threads, chunks, h)
}

// plain runs one piece, on as many threads as its work repays.
func (h *host) plain(one []piece) error {
	p := &one[0]
	points := p.part.Points()
	threads, seconds := 1, p.pace*float64(points)
	if p.pace == 0 {
		seconds = float64(h.limit()) * firstChunks * chunkSeconds // a few points may each be long
	}
	if seconds >= 2*threadSeconds {
		threads = min(h.limit(), int(seconds/threadSeconds), points)
	}
	if len(p.info.bins) > 0 {
		var err error
		if threads, err = p.bins.provide(p.stage, threads); err != nil {
			return err
		}
	}
	if threads == 1 && !h.profile {
		h.threads[0].emit(p.stage, &p.part)
		return nil
	}
	chunks := threads
	if threads > 1 {
		chunks *= min(max(int(seconds/chunkSeconds)/threads, 1), maxChunks)
	}
	if h.phase != nil || len(h.pieces) != 1 || &h.pieces[0] != p {
		h.pieces, h.phase = one, nil
	}
	chunks = h.cut(p, chunks, threads)
	if !h.profile {
		h.fork(threads, chunks)
		return nil
	}
	if h.busy, h.done = 0, 0; chunks == 1 {
		h.threads[0].flush()
		h.Chunk(0, 0)
	} else {
		h.fork(threads, chunks)
	}
	if h.done > 0 {
		p.observe(h.busy / h.done)
	}
	return nil
}

// observe takes in a measured pace. A slow reading is more often an
// interruption than a fast one is luck, so it counts for less.
func (o *op) observe(pace float64) {
	if pace = max(pace, 1e-12); o.pace == 0 || pace < o.pace || pace*float64(o.points) > 1e-3 {
		o.pace = pace
	} else {
		o.pace = min(pace, 1.5*o.pace)
	}
}

// grain returns the multiple at which a piece is cut along an axis.
func (p *piece) grain(axis, threads int) int {
	long := p.part.Hi[axis]-p.part.Lo[axis] >= 64*threads
	switch last := p.part.Rank - 1; {
	case p.hand != nil:
		return max(p.hand.spec.Align[axis], 1)
	case axis == last && p.info.ordered:
		return abi.LeafLen
	case axis == last && long:
		return 16 // whole vectors
	case axis == 0 && long:
		return 4 // whole blocks of rows
	}
	return 1
}

// cut lays a grid of about n chunks over a piece, and returns their number. It
// moves on to faster axes only if the slower are too short to share evenly.
func (h *host) cut(p *piece, n, threads int) int {
	grid, total := [3]cutting{}, 1
	for axis := 0; axis < p.part.Rank && n > 1; axis++ {
		c := &grid[axis]
		c.grain = p.grain(axis, threads)
		c.first = footprint.FloorDiv(p.part.Lo[axis], c.grain)
		c.units = footprint.CeilDiv(p.part.Hi[axis], c.grain) - c.first
		if even := total*c.units >= 4*threads || c.units%threads == 0; even && c.units >= n || axis == p.part.Rank-1 {
			c.parts, n = min(n, c.units), 1
		} else if c.parts = c.units; c.units > 1 {
			n = footprint.CeilDiv(max(n, 4*threads/total), c.units)
		}
		total *= c.parts
	}
	update(&h.grid, grid)
	return total
}

// cutting divides units of grain indices, from the first, into parts.
type cutting struct{ grain, first, units, parts int }

func (c *cutting) edge(i int) int {
	return (c.first + c.units/c.parts*i + c.units%c.parts*i/c.parts) * c.grain
}

// Chunk does one thread's part of a fork.
func (h *host) Chunk(id, chunk int) {
	if h.failed.Load() {
		return
	}
	t := h.threads[id]
	if h.phase != nil {
		t.sweeper.Sweep(&h.schedule, &h.phase[chunk], t)
		t.flush()
		return
	}
	p := &h.pieces[0]
	box := p.part
	for axis := box.Rank - 1; axis >= 0; axis-- {
		if c := &h.grid[axis]; c.parts > 1 {
			i := chunk % c.parts
			box.Lo[axis], box.Hi[axis] = max(box.Lo[axis], c.edge(i)), min(box.Hi[axis], c.edge(i+1))
			chunk /= c.parts
		}
	}
	if box.Points() == 0 {
		return
	}
	timing := id == 0 && h.profile
	if timing {
		h.busy, h.done = h.busy-h.r.sample.now(), h.done+float64(box.Points())
	}
	t.emit(p.stage, &box)
	if t.flush(); timing {
		h.busy += h.r.sample.now()
	}
}

// tiled runs as many of the pieces together as it can, and returns how many;
// none if that would be only one.
func (h *host) tiled(pieces []piece) int {
	p := h.r.plan
	g := p.survey()
	h.stages = tilingStages(h.stages[:0], pieces[:min(len(pieces), p.choice.depth*p.kernels)])
	threads := h.limit()
	n := h.schedule.Build(g, h.stages, tiling.Shape{Threads: threads, Rows: p.choice.rows, Points: p.choice.tilePoints})
	if n == 1 {
		return 0
	}
	h.pieces = pieces
	for _, h.phase = range h.schedule.Phases {
		if len(h.phase) > 0 {
			h.fork(threads, len(h.phase))
		}
	}
	return n
}

func tilingStages(stages []tiling.Stage, pieces []piece) []tiling.Stage {
	for _, p := range pieces {
		stages = append(stages, tiling.Stage{Place: p.place, Box: p.part, Stores: p.ids, Leaves: p.live && p.info.ordered})
	}
	return stages
}

// collect gathers the threads' results, and returns the earliest fault.
func (h *host) collect() error {
	for _, t := range h.threads[1:] {
		t.deliver()
	}
	if !h.failed.Load() {
		return nil
	}
	h.failed.Store(false)
	var first fault
	for _, t := range h.threads {
		if t.fault.op != nil && (first.op == nil || t.fault.op.index < first.op.index) {
			first = t.fault
		}
		t.fault = fault{}
	}
	return first.err
}
