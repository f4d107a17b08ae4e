package optimize

import (
	"math"
	"slices"
)

const (
	polishSteps = 16   // along a whole scale
	polishWall  = 0.15 // of log cost over the best's, beyond which a scale is followed no farther
	maxRaces    = 3    // that one point may lose in a round
)

// polish proposes a point that differs from the best on one axis, the nearest first, or nil.
//
// The descent stops at the first step that gains nothing, and at a timing that a disturbance
// has spoilt. So polish follows each scale until it is clearly worse, and races a point again
// if noise could explain its loss.
func (o *Online) polish() Point {
	s := o.round.search
	var next Point
	nearest := math.MaxInt
	for _, i := range s.free {
		for _, way := range []float64{1, -1} {
			if p, steps := o.polishAlong(i, way); p != nil && steps < nearest {
				next, nearest = p, steps
			}
		}
	}
	return next
}

// polishAlong returns the first point on one side of the best that is due a race, and how many steps away it lies.
func (o *Online) polishAlong(i int, way float64) (p Point, steps int) {
	s := o.round.search
	a, p := &s.axes[i], slices.Clone(o.best)
	for steps = 1; steps <= polishSteps; steps++ {
		level := a.shift(p[i], way/polishSteps)
		if level == p[i] {
			break
		}
		if p[i] = level; !s.legal(p) {
			continue
		}
		r, known := s.seen.get(p)
		if !known {
			return p, steps
		}
		races, _ := o.round.races.get(p)
		loss := math.Log(r.cost) + o.gain
		if races > 0 && races < maxRaces && loss < o.times.excess()/float64(races*races) {
			return p, steps
		}
		if loss > polishWall && a.scale() {
			break
		}
	}
	return nil, 0
}
