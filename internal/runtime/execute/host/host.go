// Package host runs pieces of a chain on the CPU's threads, stage by stage or tile by tile.
package host

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/levels"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/speed"
	"github.com/troika/troika/internal/runtime/tiling"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// threadSeconds is the least work that repays bringing in a thread.
	threadSeconds = 1.5e-6
	// chunkSeconds is the work in a chunk that others may take over.
	chunkSeconds = 20e-6
	// maxChunks bounds a thread's chunks of one stage, and firstChunks is their number
	// while the stage's pace is unknown.
	maxChunks, firstChunks = 1 << 14, 32
	// A group of tiles has the stages of at most maxTiledCalls calls for each step of its
	// depth. That keeps the time for a long chain in proportion to its length.
	maxTiledCalls = 64
)

// Shape is the tuned constants of the host's work.
type Shape struct {
	Threads     int // the most; 0 for all
	Stream      int
	Depth       int // steps in a tile; 0 for no tiles
	Rows        int
	TilePoints  int
	BlockPoints int // of a stage, in one of a tile's blocks; 0 for no blocks
	PipeRows    int // that a pipeline advances at a time; 0 stores temporary arrays whole
}

// Runner runs the pieces of one chain, for one goroutine at a time.
type Runner struct {
	shape        *Shape
	cores, spare int // cores is 0 until it is needed

	_       [64]byte // what follows seldom changes, and every thread reads it
	pool    *pool.Pool
	chain   *chain.Binding
	levels  *levels.Cache
	team    pool.Team
	threads []*thread
	failed  atomic.Bool

	// The work that the team is on: a piece cut into a grid of chunks, or else one phase
	// of a schedule.
	pieces   []work.Piece
	grid     grid
	phase    []tiling.Piece
	schedule tiling.Schedule
	stages   []tiling.Stage
	blocks   tiling.Blocks
	inPlace  bool // the jobs are those of abi.InPlace
	walk     walk
	sheets   *sheets
	scatters scatters

	pipelines pipelines

	profile    bool    // thread 0 is timing its chunks
	busy, done float64 // its seconds and points
	_          [64]byte

	// MaxThreads, if not 0, is a limit besides that of the Shape.
	MaxThreads int
	// Settles says that each piece with bins is its whole call, whose sums are to be added to their arrays.
	Settles bool
	// TimesCalls says to measure work.Op.Elapsed.
	TimesCalls bool
	// Forked says that some run has used several threads, and Tiled that some has used tiles. Their reader resets them.
	Forked, Tiled bool
}

// Init gives the runner its threads, the runtime's schedules and its chain.
func (h *Runner) Init(p *pool.Pool, schedules *levels.Cache, b *chain.Binding) {
	h.pool, h.levels, h.chain = p, schedules, b
	h.threads = []*thread{{host: h}}
}

// Run does pieces in order, and leaves some cores spare. If timed is set, it measures
// the pace of each call that it does not tile.
func (h *Runner) Run(pieces []work.Piece, shape *Shape, spare int, timed bool) error {
	h.shape, h.cores, h.spare = shape, 0, spare
	for profiled := 0; len(pieces) > 0 && !h.failed.Load(); {
		if shape.PipeRows > 0 && len(h.chain.Temps) > 0 {
			if n := h.piped(pieces, timed); n > 0 {
				pieces = pieces[n:]
				continue
			}
		}
		if shape.Depth > 0 && len(pieces) > 1 {
			if n := h.tiled(pieces); n > 0 {
				pieces = pieces[n:]
				continue
			}
		}
		if pieces[0].Order != nil && len(pieces) > 1 {
			n := h.bySweeps(pieces)
			if n == 0 {
				n = h.bySheets(pieces)
			}
			if n > 0 {
				pieces = pieces[n:]
				continue
			}
		}
		work.Update(&h.profile, timed && profiled < h.chain.Kernels)
		if err := h.runAloneTimed(pieces[:1]); err != nil {
			return err
		}
		pieces, profiled = pieces[1:], profiled+1
	}
	h.threads[0].flush()
	return h.collect()
}

// runAlone runs one piece by itself.
func (h *Runner) runAlone(one []work.Piece) error {
	if threads := h.inPlaceThreads(&one[0]); threads > 0 {
		h.runInPlace(one, threads)
		return nil
	}
	if err := h.plain(one); err != nil {
		return err
	}
	return h.settle(&one[0])
}

// settle ends a piece that has bins.
func (h *Runner) settle(p *work.Piece) error {
	if !p.Accumulates() {
		return nil
	}
	if h.threads[0].flush(); !h.Settles || h.failed.Load() {
		return nil
	}
	return p.Sums.Settle(p.Op.Op, p.Stores, nil)
}

// IsTiny reports whether a call is known to be too short for a second thread.
func IsTiny(o *work.Op) bool { return o.Seconds() > 0 && o.Seconds() < 2*threadSeconds }

// RunTiny is Run for the whole of one such call.
func (h *Runner) RunTiny(s *work.Stage) error {
	t := h.threads[0]
	t.emit(s, &s.Box)
	t.flush()
	if h.failed.Load() {
		return h.collect()
	}
	return nil
}

// limit returns the most threads to use.
func (h *Runner) limit() int {
	if h.cores == 0 {
		h.cores = max(h.pool.Cores()-h.spare, 1)
	}
	return min(cmp.Or(h.shape.Threads, h.cores), cmp.Or(h.MaxThreads, h.cores), h.cores)
}

func (h *Runner) fork(threads, chunks int, task pool.Task) {
	h.threads[0].flush()
	for len(h.threads) < threads {
		h.threads = append(h.threads, &thread{host: h, id: len(h.threads)})
	}
	h.Forked = h.Forked || threads > 1
	h.team.Run(h.pool, h.cores, threads, chunks, task)
}

// plain runs one piece, on as many threads as its work repays.
func (h *Runner) plain(one []work.Piece) (err error) {
	p := &one[0]
	points := p.Part.Points()
	threads, seconds := 1, p.Speed.Pace()*float64(points)
	if seconds == 0 { // a few points may each be long
		seconds = float64(h.limit()) * firstChunks * chunkSeconds
	}
	if seconds >= 2*threadSeconds {
		threads = min(h.limit(), int(seconds/threadSeconds), points)
	}
	if len(p.Facts.Bins) > 0 {
		if threads, err = p.Sums.Provide(p.Op.Op, p.Seconds(), threads); err != nil {
			return err
		}
	}
	if p.Order != nil {
		h.ordered(p, threads)
		return nil
	}
	if threads == 1 && !h.profile {
		h.threads[0].emit(p.Stage, &p.Part)
		return nil
	}
	h.divide(one, threads, seconds, &p.Speed)
	return nil
}

// divide runs one piece in chunks, given the seconds that one thread would take, and measures its pace if that is due.
func (h *Runner) divide(one []work.Piece, threads int, seconds float64, pace *speed.Estimate) {
	p, chunks := &one[0], threads
	if threads > 1 {
		chunks *= min(max(int(seconds/chunkSeconds)/threads, 1), maxChunks)
	}
	if h.phase != nil || len(h.pieces) != 1 || &h.pieces[0] != p {
		h.pieces, h.phase = one, nil
	}
	grid, chunks := cut(p, chunks, threads, anyAxis)
	work.Update(&h.grid, grid)
	if !h.profile {
		h.fork(threads, chunks, h)
		return
	}
	h.busy, h.done = 0, 0
	if chunks == 1 {
		h.threads[0].flush()
		h.Chunk(0, 0)
	} else {
		h.fork(threads, chunks, h)
	}
	pace.Observe(h.busy, h.done)
}

// Chunk does one thread's part of a fork.
func (h *Runner) Chunk(id, chunk int) {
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
	box := h.grid.chunk(p.Part, chunk)
	if box.Points() == 0 {
		return
	}
	timing := id == 0 && h.profile
	if timing {
		h.busy, h.done = h.busy-timeline.Seconds(), h.done+float64(box.Points())
	}
	t.emit(p.Stage, &box)
	t.flush()
	if timing {
		h.busy += timeline.Seconds()
	}
}

// tiled runs as many of the pieces together as it can, and returns how many; none if
// that would be only one.
func (h *Runner) tiled(pieces []work.Piece) int {
	geometry, threads := h.chain.Survey(), h.limit()
	pieces = pieces[:min(len(pieces), h.shape.Depth*min(h.chain.Kernels, maxTiledCalls))]
	if at := slices.IndexFunc(pieces, func(p work.Piece) bool { return p.Order != nil }); at >= 0 {
		if pieces = pieces[:at]; at < 2 {
			return 0
		}
	}
	shape := tiling.Shape{Threads: threads, Rows: h.shape.Rows, Points: h.shape.TilePoints}
	if h.chooseStages(pieces); len(h.stages) < 2 {
		return 0
	}
	n := h.schedule.Build(geometry, h.stages, shape)
	if n == 1 {
		return 0
	}
	done := h.scatters.origin[n-1] + 1
	if listed := h.runAhead(pieces, n); listed < n {
		if done = h.scatters.origin[listed]; listed == 0 {
			return done
		}
		n = h.schedule.Build(geometry, h.stages[:listed], shape)
	}
	h.pieces, h.Tiled = h.scatters.pieces, true
	h.blocks.Plan(geometry, h.stages[:n], h.shape.Rows, h.shape.BlockPoints)
	for _, h.phase = range h.schedule.Phases {
		if len(h.phase) > 0 {
			h.fork(threads, len(h.phase), h)
		}
	}
	h.runBehind(n)
	return done
}

// collect gathers the threads' results, and returns the earliest fault.
func (h *Runner) collect() error {
	for _, t := range h.threads[1:] {
		t.deliver()
	}
	if !h.failed.Load() {
		return nil
	}
	h.failed.Store(false)
	var first fault
	for _, t := range h.threads {
		if t.fault.op != nil && (first.op == nil || t.fault.op.Index < first.op.Index) {
			first = t.fault
		}
		t.fault = fault{}
	}
	return first.err
}
