package host

import (
	"slices"

	"github.com/troika/troika/internal/runtime/execute/pipeline"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// A thread gets another band, which others may take over, for each bandPoints of its share.
	bandPoints, maxBands = 1 << 19, 4
	// maxPlans is how many plans a runner keeps. A long chain may need one for each group of calls.
	maxPlans = 256
	// One timed pipeline in profileEvery measures the pace of its calls.
	profileEvery = 16
)

// pipelines runs the calls that temporary arrays link.
type pipelines struct {
	host  *Runner
	plans []*pipeline.Plan // the latest first
	seams pipeline.Seams
	runs  int

	// The work that the team is on.
	plan    *pipeline.Plan
	pieces  []work.Piece
	phase   int
	profile []profile // by stage, if thread 0 is timing its tiles
}

type profile struct{ seconds, points float64 }

// piped runs the first of the pieces as a pipeline, and returns how many; none if that would
// keep no temporary out of memory.
func (h *Runner) piped(pieces []work.Piece, timed bool) int {
	pieces = pieces[:min(len(pieces), max(h.shape.Depth, 1)*min(h.chain.Kernels, maxTiledCalls))]
	if at := slices.IndexFunc(pieces, func(p work.Piece) bool { return p.Order != nil || p.Hand != nil || p.Accumulates() }); at >= 0 {
		pieces = pieces[:at]
	}
	if len(pieces) < 2 {
		return 0
	}
	p, threads := &h.pipelines, h.limit()
	bands := min(max(h.chain.Main.Points/threads/bandPoints, 1), maxBands)
	if threads == 1 {
		bands = 1
	}
	p.host = h
	p.plan = p.planFor(pieces, pipeline.Shape{Threads: threads, Bands: bands, Rows: h.shape.PipeRows})
	if p.plan.Stages == 0 || p.seams.Prepare(p.plan) != nil {
		return 0
	}
	p.pieces, p.profile = pieces[:p.plan.Stages], p.profile[:0]
	if timed && (p.runs%profileEvery == 0 || p.runs < 2) {
		p.profile = append(p.profile, make([]profile, len(p.pieces))...)
	}
	p.runs++
	for p.phase = range p.plan.Schedule.Phases {
		if n := len(p.plan.Schedule.Phases[p.phase]); n > 0 {
			h.fork(threads, n, p)
		}
	}
	for stage, done := range p.profile {
		p.pieces[stage].Speed.Observe(done.seconds, done.points)
		p.pieces[stage].Elapsed.Observe(done.seconds/float64(threads), done.points)
	}
	return p.plan.Stages
}

func (p *pipelines) planFor(pieces []work.Piece, shape pipeline.Shape) *pipeline.Plan {
	b := p.host.chain
	for _, plan := range p.plans {
		if plan.Fits(b, pieces, shape) {
			return plan
		}
	}
	p.plans = slices.Insert(p.plans[:min(len(p.plans), maxPlans-1)], 0, pipeline.NewPlan(b, pieces, shape))
	return p.plans[0]
}

// Chunk runs one band or seam.
func (p *pipelines) Chunk(id, chunk int) {
	if p.host.failed.Load() {
		return
	}
	t := p.host.threads[id]
	if err := t.bands.Sweep(p.plan, &p.seams, p.pieces, p.phase, chunk, (*bandQueue)(t)); err != nil {
		t.fail(p.pieces[0].Op, err)
	}
}

// bandQueue is a thread as a pipeline sees it.
type bandQueue thread

func (q *bandQueue) Flush() { (*thread)(q).flush() }

func (q *bandQueue) Emit(stage int, s *work.Stage, box *footprint.Box) {
	t, p := (*thread)(q), &q.host.pipelines
	if t.id != 0 || len(p.profile) == 0 || p.phase != 0 {
		t.emit(s, box)
		return
	}
	began := timeline.Seconds()
	t.emit(s, box)
	t.flush()
	done := &p.profile[stage]
	done.seconds, done.points = done.seconds+timeline.Seconds()-began, done.points+float64(box.Points())
}
