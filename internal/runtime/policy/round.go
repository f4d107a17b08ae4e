package policy

import (
	"context"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/host"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// A round of a cyclic chain lasts about hostRound seconds or, on accelerators, whose
	// every round ends in a wait, deviceRound. Tiles may make it longer.
	hostRound, deviceRound = 1e-3, 20e-3
	// A run that can be cancelled commits itself to at most cancelWithin seconds at a time,
	// and to untriedMargin times less under a shape of tiles that it has not timed.
	cancelWithin, untriedMargin = 0.15, 4
	// maxShapes is how many shapes a learner remembers.
	maxShapes = 256

	// maxStages bounds a batch, unless one step has more.
	maxStages = 1024
)

// Round is the length of a round.
type Round struct {
	Steps int
	// Stepwise says to look for cancellation after every step, not only after the round.
	Stepwise bool
}

// foreseeable reports whether the next steps will take about as long as the last did.
// Steps that have begun cannot be stopped, so several are committed to only on the strength
// of the kernels' own code: what was once measured may have had other scalars or other data.
func (t *Tracker) foreseeable() bool {
	work := t.x.Chain.Work
	return work == abi.WorkFixed || work == abi.WorkByArguments && t.measured
}

// briefRound is the length of a round that is not timed, though its whole time may be taken.
func (t *Tracker) briefRound(ctx context.Context, most int) Round {
	newArguments := !t.measured && t.x.Chain.Work != abi.WorkFixed
	if newArguments || t.window.watching {
		t.watchedFrom = timeline.Seconds()
	}
	if newArguments {
		return Round{1, ctx.Done() != nil} // or else ranks might lengthen it
	}
	return Round{most, most > 1 && !t.foreseeable() && ctx.Done() != nil}
}

// timedRound is the length of a round whose choices have been made.
func (t *Tracker) timedRound(ctx context.Context, most, left int) Round {
	b, c, cancellable := t.x.Chain, &t.x.Choice, ctx.Done() != nil
	if !b.Cyclic {
		return Round{Steps: 1}
	}
	t.loop.mu.Lock() // other runs share the learner
	defer t.loop.mu.Unlock()
	seconds := t.stepSeconds
	if seconds == 0 {
		seconds = t.learner.pace * float64(b.Points)
	}
	doubtful := !t.measured && b.Work != abi.WorkFixed || slices.ContainsFunc(b.Arrays, isBlank)
	if seconds == 0 || doubtful && cancellable { // learn how long a step is first
		t.probing = t.learner.class.deep // one step says nothing about tiles or fusion
		return Round{1, cancellable}
	}

	want := hostRound / seconds
	if c.OnDevices && c.Settled {
		want = max(deviceRound/seconds, float64(c.Exchange))
	}
	if depth := c.Host.Depth; depth > 0 && (c.Settled || !c.OnDevices) {
		want = float64(depth * max(int(want)/depth, 1))
	}
	if cancellable && t.foreseeable() {
		want = t.cancellableSteps(min(want, float64(most)), seconds)
	}
	steps := min(max(int(min(want, maxStages)), 1), most)
	rounds := (left-1)/steps + 1
	steps = (left-1)/rounds + 1 // no short round at the end
	return Round{steps, cancellable && !t.foreseeable()}
}

// tooFewForTiles reports whether the steps left of a run of n would give the host much shallower
// tiles than a whole run does. That happens after a trial of another depth, and would be unfair to this one.
func tooFewForTiles(c *execute.Choice, left, n int) bool {
	if c.Host.Depth == 0 || c.OnDevices {
		return false
	}
	usual := n / ((n-1)/c.Host.Depth + 1)
	return left+1 < usual-usual/4 // a run may have had to time its first step alone
}

func isBlank(a *memory.Array) bool { return a.Store().Blank() }

// cancellableSteps returns as many of the steps wanted as will end in time. The caller holds
// the loop's lock.
func (t *Tracker) cancellableSteps(want, seconds float64) float64 {
	pace, tried := t.learner.shapes[t.x.Choice.Host]
	if tried {
		return min(want, cancelWithin/max(seconds, pace*float64(t.x.Chain.Points)))
	}
	cautious := cancelWithin / untriedMargin / seconds
	t.probing = int(min(want, cancelWithin/seconds)) > max(int(cautious), 1)
	return min(want, cautious)
}

// rememberPace notes how fast the round went, for the length of later ones.
func (t *Tracker) rememberPace() {
	if t.learner.pace = t.stepSeconds / float64(t.points); t.parts == noParts {
		t.rememberShape(t.learner.pace)
	}
}

// rememberShape notes the pace under the host's present shape.
func (t *Tracker) rememberShape(pace float64) {
	l := t.learner
	if !l.class.deep {
		return
	}
	if l.shapes == nil || len(l.shapes) >= maxShapes {
		l.shapes = map[host.Shape]float64{}
	}
	l.shapes[t.x.Choice.Host] = pace
}
