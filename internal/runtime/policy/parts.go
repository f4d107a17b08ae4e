package policy

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute"
)

// maxParts bounds the trials in one round.
const maxParts = 64

// partState is how far a round has been told to the host's tuner part by part.
type partState int

const (
	noParts      partState = iota
	timingParts            // each is a trial
	waitingParts           // the next trial needs a round of its own, so the rest are not told
)

// offerParts lets a long round on the host be several trials, if its rows take about equally long.
func (t *Tracker) offerParts(round Round, longest int) {
	b, c, p := t.x.Chain, &t.x.Choice, t.loop.policy
	alone := t.owner && t.site == AnySite && p.RankShare == nil && c.Settled && !c.OnDevices
	if !alone || t.probing || round.Stepwise || len(b.Segments) > 1 || b.Work == abi.WorkByData ||
		!t.tuners[0].searching() || p.objective.Load() != nil {
		return
	}
	most := min(t.stepSeconds*float64(round.Steps)/p.Thresholds.PartSeconds, maxParts)
	if b.Kernels*round.Steps > 1 { // a part that stayed in the cache would be a tile itself
		total, _ := t.bytes()
		most = min(most, float64(total/p.Thresholds.SharedCache/2))
	}
	if most < 2 {
		return
	}
	first := c.Host.Depth
	suits := func(depth int) bool { // the round's steps fill its tiles, or no round would have more
		return depth == first || round.Steps%max(depth, 1) == 0 || round.Steps == longest
	}
	c.Parts = execute.Parts{Most: int(most), Ended: func(seconds float64, points int) { t.endPart(seconds, points, suits) }}
}

// endPart ends a trial with a part of the round, and begins the next if the round suits its depth of tiles.
func (t *Tracker) endPart(seconds float64, points int, suits func(depth int) bool) {
	if t.parts == waitingParts || points == 0 {
		return
	}
	t.loop.mu.Lock()
	defer t.loop.mu.Unlock()
	c, tuner := &t.x.Choice, t.tuners[0]
	t.rememberShape(seconds / float64(points))
	tuner.end(seconds, points)
	next := execute.Choice{Host: t.untunedShape()}
	if err := tuner.begin(&next); err != nil || !suits(next.Host.Depth) {
		t.parts = waitingParts
		return
	}
	t.parts, c.Host = timingParts, next.Host
	t.chooseLoops()
}
