package optimize

import (
	"math"
	"slices"
)

const (
	// The light model takes about modelSeconds for a proposal, which must stay
	// under 1% of the iterations' time. Below modelPace it is not worth the wait.
	modelSeconds = 150e-6
	modelPace    = 2e-3

	maxSides   = 3   // side descents in a round
	decent     = 1.8 // the cost, over the best's, of a point that may be a base for scouting
	scoutReach = 0.3 // of an axis, from such a point
)

// scouting is the part of a round that looks beyond the local minimum.
type scouting struct {
	side      *descent
	sides     []Point // where side descents have begun
	model     *model
	nextModel float64 // elapsed seconds before which the model is not consulted
	misses    int     // proposals since the last gain
}

// scout proposes a point beyond the reach of the descent, or nil once it has lost hope.
func (o *Online) scout() Point {
	p, s := &o.plan, o.plan.search
	for p.side != nil || o.nextSide() {
		p.side.flat = p.descent.flat
		if next := p.side.propose(); next != nil {
			return next
		}
		p.side = nil
	}
	patience := float64(6+3*len(s.free)) * o.hints.share() / defaultShare
	if p.review {
		patience /= 2
	}
	if p.misses++; float64(p.misses) > patience || len(s.free) == 0 || len(s.ranked) == 0 {
		return nil
	}
	if o.pace >= modelPace && len(s.free) <= 12 && p.misses%3 != 0 {
		if p.model == nil {
			p.model = newModel(s, light)
			p.model.admit = s.prudent
		}
		p.nextModel = o.elapsed + 100*modelSeconds - o.pace
		if next := p.model.propose(); next != nil {
			return next
		}
	}
	// Of a few random moves, take the one that lands farthest from what is known.
	var next Point
	farthest, walled := 0.0, true
	for try := 0; try < 4 || next == nil && try < 32; try++ {
		q := slices.Clone(o.best)
		for range 1 + s.rng.IntN(2) {
			i := s.free[s.rng.IntN(len(s.free))]
			q[i] = s.randomLevel(i)
		}
		walled = walled && !s.fresh(q)
		if _, d := s.nearest(q); d > farthest && s.prudent(q) {
			next, farthest = q, d
		}
	}
	if walled {
		return s.draw() // constraints leave no way to move by steps
	}
	return next
}

// nextSide starts a descent from the best point in an unexplored basin: one with
// another alternative chosen, or far away on a scale. The scales were adjusted
// for the best point's alternatives, and may suit the others badly.
func (o *Online) nextSide() bool {
	p, s := &o.plan, o.plan.search
	if len(p.sides) >= maxSides {
		return false
	}
	for _, r := range s.ranked {
		// A far point is mostly just the slope of the known basin, unless it is nearly as good.
		reach := math.Inf(1)
		if r.cost < 1.25*s.ranked[0].cost {
			reach = 0.45
		}
		explored := func(q Point) bool { return s.sameBasin(r.point, q, reach) }
		if r.cost < 4*s.ranked[0].cost && !explored(o.best) && !slices.ContainsFunc(p.sides, explored) {
			p.sides = append(p.sides, r.point)
			p.side = newSideDescent(s, r)
			return true
		}
	}
	return false
}

func (s *Search) sameBasin(p, q Point, reach float64) bool {
	for _, i := range s.free {
		if a := &s.axes[i]; p[i] != q[i] && (!a.scale() || math.Abs(a.position(p[i])-a.position(q[i])) > reach) {
			return false
		}
	}
	return true
}

// nearest returns the one of the latest results that is nearest to p, and its distance.
func (s *Search) nearest(p Point) (nearest *result, distance float64) {
	distance = math.Inf(1)
	for _, r := range s.history[max(len(s.history)-32, 0):] {
		if d := s.distance(p, r.point); d < distance {
			nearest, distance = r, d
		}
	}
	return nearest, distance
}

// prudent reports whether p is fresh and unlikely to be ruinous: at the far end
// of a scale, one iteration can cost as much as the rest of the run.
func (s *Search) prudent(p Point) bool {
	if !s.fresh(p) {
		return false
	}
	base, _ := s.nearest(p)
	if base == nil || base.cost > decent*s.ranked[0].cost {
		return false
	}
	for _, i := range s.free {
		a := &s.axes[i]
		gap := p[i] - base.point[i]
		if a.scale() && gap*gap > 4 && math.Abs(a.position(p[i])-a.position(base.point[i])) > scoutReach {
			return false
		}
	}
	return true
}
