package execute

import (
	"slices"

	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/tiling"
)

// Parts asks for a batch on the host to run in parts, so that each can be a trial of its own. A part
// is a band of the first axis, and has every stage. It leans back as a tile does, so it needs nothing
// from the parts after it.
type Parts struct {
	Most int // under 2 for a whole batch
	// Ended follows each part. It may change the host's shape and the calls' loops.
	Ended func(seconds float64, points int)
}

// partRows is the least rows in a part, for each thread and each row of skew. In a thinner one the
// threads would wait so long for the seams that its time would say little of the whole batch.
const partRows = 32

// runInParts runs pieces on the host, in as many parts as they allow.
func (x *Executor) runInParts(pieces []work.Piece) error {
	cuts, insets := x.cutParts(pieces)
	if len(cuts) <= 2 {
		return x.runOnHost(pieces, 0)
	}
	part := make([]work.Piece, 0, len(pieces))
	for k := range len(cuts) - 1 {
		points, before := 0, x.Timings.Sites[0].Seconds
		part = part[:0]
		for i, p := range pieces {
			if p.Place.Axes[0].Clip(&p.Part, cuts[k]-insets[i].Hi, cuts[k+1]-insets[i].Hi) {
				part, points = append(part, p), points+p.Part.Points()
			}
		}
		if err := x.runPart(part); err != nil {
			return err
		}
		x.Choice.Parts.Ended(x.Timings.Sites[0].Seconds-before, points)
	}
	return nil
}

// runPart hands the host the steps of one tile at a time. The host counts them by their calls, and
// a part may lack some of those.
func (x *Executor) runPart(pieces []work.Piece) error {
	depth := max(x.Choice.Host.Depth, 1)
	for len(pieces) > 0 {
		n := slices.IndexFunc(pieces, func(p work.Piece) bool { return p.Step/depth > pieces[0].Step/depth })
		if n < 0 {
			n = len(pieces)
		}
		if err := x.runOnHost(pieces[:n], 0); err != nil {
			return err
		}
		pieces = pieces[n:]
	}
	return nil
}

// cutParts returns the positions that bound the parts, and how far each piece lags behind them.
func (x *Executor) cutParts(pieces []work.Piece) (cuts []int, insets []footprint.Interval) {
	b := x.Chain
	geometry := b.Survey()
	whole := func(p work.Piece) bool { return p.Order != nil || p.Accumulates() || !split.Deep(&p) }
	if geometry.Ring[0] != 0 || b.Aliased || b.Handwritten || len(b.Temps) > 0 || slices.ContainsFunc(pieces, whole) {
		return nil, nil
	}
	insets = tiling.Insets(geometry, work.AppendTiling(nil, pieces))
	skew := 1
	for _, inset := range insets {
		skew = max(skew, inset.Lo, inset.Hi)
	}
	lo, hi := b.Main.Place.Axes[0].Positions(&b.Main.Box)
	n := min(x.Choice.Parts.Most, (hi-lo)/(partRows*x.Pool.Cores()*skew))
	if n < 2 || skew >= footprint.Far {
		return nil, nil
	}
	cuts = split.AppendCuts(nil, slices.Repeat([]float64{1}, n), lo, hi, partRows)
	cuts[0], cuts[n] = -split.Outside, split.Outside
	return cuts, insets
}
