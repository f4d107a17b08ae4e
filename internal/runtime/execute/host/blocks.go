package host

import (
	"math"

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

// mayBlock reports whether a stage's box may be cut in C.
func mayBlock(s *work.Stage, box *footprint.Box) bool {
	x, last := &s.Place.Axes[tiling.BlockAxis], box.Rank-1
	joinsRows := s.Kernel.Elementwise && last > 0 && x.Loop == last-1 && box.Len(last) < shortRow
	return s.Loop != nil && s.Hand == nil && len(s.Kernel.Results) == 0 && x.Num == x.Den && !joinsRows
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
	q.cuts = q.cuts[:0]
	t.settle()
}
