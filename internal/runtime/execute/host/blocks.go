package host

import (
	"math"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/tiling"
)

// blockQueue goes with a thread's jobs while those are to run block by block.
type blockQueue struct {
	cuts  []cpu.Cut // by job
	width int
	stage int // of the last job
}

// mayBlock reports whether a stage's box may be cut in C. That can cut neither a fourth axis nor two that run as one.
func mayBlock(s *work.Stage, box *footprint.Box) bool {
	x := &s.Place.Axes[tiling.BlockAxis]
	if s.Loop == nil || s.Hand != nil || len(s.Kernel.Results) > 0 || x.Num != x.Den || x.Loop >= len(abi.Span{}.Lo) {
		return false
	}
	return x.Loop < box.Rank-2 || !joinsRows(s, box)
}

// emitInBlocks is emit for a stage of a tile.
func (t *thread) emitInBlocks(stage int, s *work.Stage, box *footprint.Box) {
	b := &t.host.blocks
	if b.Width == 0 || !mayBlock(s, box) {
		t.emit(s, box)
		return
	}
	q := &t.blocks
	if len(q.cuts) == 0 || stage <= q.stage || len(t.jobs) == maxJobs {
		t.flush()
	}
	x := &s.Place.Axes[tiling.BlockAxis]
	lo, hi := x.Positions(box)
	lag := b.Lags[stage]
	q.cuts = append(q.cuts, cpu.Cut{Axis: x.Loop, Lo: lo + lag, Hi: hi + lag, Lag: lag + x.Shift})
	q.width, q.stage = b.Width, stage
	t.addJob(s, box, expectedSeconds(s, box))
}

// flushBlocks runs the queued jobs block by block, in calls into C that each take about callSeconds.
func (t *thread) flushBlocks() {
	q := &t.blocks
	from, to := math.MaxInt, math.MinInt
	for _, c := range q.cuts {
		from, to = min(from, c.Lo), max(to, c.Hi)
	}
	from = footprint.FloorDiv(from, q.width) * q.width
	blocks := footprint.CeilDiv(to-from, q.width)
	for step := footprint.CeilDiv(blocks, 1+int(t.queued/callSeconds)) * q.width; from < to; from += step {
		cpu.RunBlocks(t.jobs, q.cuts, cpu.Blocks{From: from, To: min(from+step, to), Width: q.width})
	}
	for i, c := range q.cuts {
		if span := &t.jobs[i].Span; span.Fault != 0 && c.Axis >= 0 { // the fault may lie in any block
			span.Lo[c.Axis], span.Hi[c.Axis] = c.Lo-c.Lag, c.Hi-c.Lag
		}
	}
	q.cuts = q.cuts[:0]
	t.settle()
}
