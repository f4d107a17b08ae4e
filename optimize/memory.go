package optimize

import (
	"math"
	"slices"
)

const maxRemembered = 128

// Memory is what an [Online] search hands to its successor in a later run.
type Memory struct {
	Best    Point
	Cost    float64 // of Best, for each unit of work
	Gain    float64 // the start's cost over Best's; 0 if that is still to be measured
	Settled bool    // the search reached a minimum, so the successor begins by holding
	Tried   []Tried // what an unsettled search need not try again
}

// Tried is a point that lost to the best.
type Tried struct {
	Point Point
	Ratio float64 // its cost over the best point's; 0 if it failed
}

// Memory returns what has been learned. It reports false if no point has a timing yet.
func (o *Online) Memory() (Memory, bool) {
	if o.times.added == 0 {
		return Memory{}, false
	}
	round := &o.round
	m := Memory{
		Best: slices.Clone(o.Best()), Cost: math.Exp(o.times.centre(recentTimes)), Gain: o.Gain(),
		Settled: (round.converged || round.review || round.finished) && !o.unverified(),
	}
	if m.Settled {
		if o.GainError() > 2*gainError {
			m.Gain = 0
		}
		return m, true
	}
	for _, r := range round.search.history[max(len(round.search.history)-maxRemembered, 0):] {
		if !r.ran() {
			m.Tried = append(m.Tried, Tried{Point: slices.Clone(r.point)})
		} else if !slices.Equal(r.point, o.best) {
			m.Tried = append(m.Tried, Tried{slices.Clone(r.point), r.cost * math.Exp(o.gain)})
		}
	}
	return m, true
}

// recalledError is the standard error that a settled memory's gain is taken to have.
func recalledError(o *Online, m Memory) float64 {
	switch {
	case slices.Equal(m.Best, o.start):
		return 0
	case m.Gain > 1:
		return min(gainError, o.gain/(sureErrors+1))
	}
	return math.Inf(1)
}

// Recall continues from a memory, and reports whether its best point is still legal.
// Call it before the first Ask.
func (o *Online) Recall(m Memory) bool {
	if !o.sampler.contains(m.Best) || !o.sampler.legal(m.Best) {
		return false
	}
	o.best, o.times, o.gain = slices.Clone(m.Best), window{}, 0
	if m.Gain > 0 && m.Gain < 1e100 && !slices.Equal(m.Best, o.start) {
		o.gain = math.Log(m.Gain)
	}
	if o.verified.lead = o.gain; m.Settled || !o.unverified() {
		o.markVerified(o.gain, recalledError(o, m))
	}
	o.Restart()
	round := &o.round
	if m.Settled {
		round.holding, round.finished, round.remembered = true, true, math.Log(m.Cost)
		return true
	}
	for _, t := range m.Tried {
		if slices.Equal(t.Point, o.best) {
			continue
		}
		if t.Ratio > 0 {
			round.search.Tell(t.Point, max(t.Ratio, 1+1e-9)/math.Exp(o.gain))
		} else {
			round.search.Fail(t.Point)
		}
	}
	return true
}
