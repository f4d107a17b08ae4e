package tune

import (
	"math"
	"slices"

	"github.com/troika/troika/optimize"
)

// What State.GainNote may say.
const (
	noteUnmeasured = "not measured yet"
	notePinned     = "against the start as it was timed before the values were pinned"
	noteRecalled   = "measured in an earlier run"
	noteOutdated   = "not measured under the present conditions"
)

// pausedDrift is the change of log cost, during a pause, that outdates a gain.
const pausedDrift = 0.15

// bestCosts has the latest costs of a view's best point, whether or not its search is told of them.
type bestCosts struct {
	point optimize.Point
	costs [15]float64
	added int
}

// median returns 0 if there are none.
func (c *bestCosts) median() float64 {
	if c.added == 0 {
		return 0
	}
	costs := c.costs
	sorted := costs[:min(c.added, len(costs))]
	slices.Sort(sorted)
	return sorted[len(sorted)/2]
}

// A bridge carries the gain over a change of pins, after which the start may not run. The view
// then begins where the last one ended, and the costs on either side of the change are compared.
type bridge struct {
	startCost float64 // as it was before the change; 0 if that is unknown
	factor    float64 // that cost over the cost of the view's own start; 0 until that is known
	fixed     bool
}

// noteCost takes in the cost of a unit of work at the running point.
func (t *Tuner) noteCost(cost float64) {
	v, c := t.view, &t.view.latest
	if !usable(cost) || !slices.Equal(t.running, v.search.Best()) {
		return
	}
	if !slices.Equal(t.running, c.point) {
		if v.bridge != nil && c.added > 0 {
			v.bridge.fixed = true
		}
		*c = bestCosts{point: t.running}
	}
	c.costs[c.added%len(c.costs)] = cost
	c.added++
	if b := v.bridge; b != nil && !b.fixed {
		b.factor, b.fixed = b.startCost/c.median()/v.search.Gain(), c.added >= len(c.costs)
	}
}

// startCost returns what the start would cost now, or 0 if that is unknown.
func (v *view) startCost() float64 {
	if v.bridge != nil && v.latest.added == 0 {
		return v.bridge.startCost
	}
	gain, _, note := v.gain()
	if note == noteUnmeasured || note == noteOutdated || !slices.Equal(v.latest.point, v.search.Best()) {
		return 0
	}
	return gain * v.latest.median()
}

// gain returns State's Gain, GainError and GainNote.
func (v *view) gain() (gain, stdErr float64, note string) {
	gain, stdErr = v.search.Gain(), v.search.GainError()
	if v.bridge != nil {
		gain *= v.bridge.factor
	}
	changedInPause := v.pausedAt > 0 && math.Abs(math.Log(v.latest.median()/v.pausedAt)) > pausedDrift
	switch {
	case !usable(gain), math.IsInf(stdErr, 1) && gain == 1:
		return 1, 0, noteUnmeasured
	case math.IsInf(stdErr, 1), changedInPause && gain != 1:
		return gain, 0, noteOutdated
	case v.bridge != nil:
		return gain, 0, notePinned
	case gain != 1 && gain == v.recalledGain:
		return gain, 0, noteRecalled
	}
	return gain, stdErr, ""
}
