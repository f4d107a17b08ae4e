package policy

import (
	"math/bits"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/host"
)

// pipeBytes is about how much of a temporary array a pipeline advances at a time, until it is tuned.
const pipeBytes = 64 << 10

// pipes reports whether the host is to keep the chain's temporary arrays out of memory. That is
// not left to the tuner, since one trial of whole arrays would take their memory for good.
func (t *Tracker) pipes() bool {
	if !t.x.Chain.HasPipeline() {
		return false
	}
	total, _ := t.bytes()
	return total > t.loop.policy.Thresholds.CoreCache
}

// untunedShape is the host's shape where no tuner sets it.
func (t *Tracker) untunedShape() host.Shape {
	if !t.pipes() {
		return host.Shape{}
	}
	return host.Shape{PipeRows: startPipeRows(t.x.Chain)}
}

// startPipeRows returns a power of two.
func startPipeRows(b *chain.Binding) int {
	points := pipeBytes / min(b.Arrays[b.Temps[0].Slot].ElemSize, 4) // wider elements come with more work, which needs as many
	rows := max(points/(b.Main.Points/b.Main.Box.Len(0)), 1)
	return min(1<<bits.Len(uint(rows+rows/2))/2, points)
}

// addPipeline adds the constants of a chain that pipes, in place of those of tiles. The
// calls that a split or the like keeps out of the pipeline run in tiles of that shape.
func (t *Tracker) addPipeline(k *knobs) (depth, kib, rows func() int) {
	b := t.x.Chain
	depth, kib = fixed(1), fixed(1024)
	if t.learner.class.deep {
		depth = k.ordered("tile_steps", 2, 1, 2, 3, 4, 6, 8)
	}
	start, values := startPipeRows(b), []int{1, 2, 4, 8, 16, 32}
	for n := 64; n <= 4*start; n *= 2 {
		values = append(values, n)
	}
	if b.Main.Box.Rank == 1 {
		start, kib = start/8, fixed(32)
		values = values[len(values)-8:]
	}
	return depth, kib, k.ordered("tile_rows", start, values...)
}

// streams reports whether a call's stores may bypass the cache.
func (t *Tracker) streams(o *chain.Op) bool {
	shape := &t.x.Choice.Host
	return shape.Stream != 0 && (shape.PipeRows == 0 || t.x.Chain.WritesOnlyOutputs(o))
}
