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

	maxSides     = 3    // side descents in a round
	maxBaseCost  = 1.8  // the cost, over the best's, of a point that may be a base for exploring
	exploreReach = 0.3  // of an axis, from such a point
	maxSideCost  = 4    // the cost, over the best's, of the start of a side descent
	nearlyBest   = 1.25 // and for one that differs from the best only on scales
	basinReach   = 0.45 // of an axis, by which it must then differ
)

// exploration is the part of a round that looks beyond the local minimum.
type exploration struct {
	side      *descent
	sides     []Point // where side descents have begun
	recentred bool    // one has begun at a recentred point
	model     *model
	nextModel float64 // elapsed seconds before which the model is not consulted
	misses    int     // proposals since the last gain
}

// explore proposes a point beyond the reach of the descent, or nil once it has lost hope.
func (o *Online) explore() Point {
	round, s := &o.round, o.round.search
	for round.side != nil || o.nextSide() {
		round.side.flat = round.descent.flat
		if next := round.side.propose(); next != nil {
			return next
		}
		round.side = nil
	}
	patience := float64(6+3*len(s.free)) * o.hints.share() / defaultShare
	if round.review {
		patience /= 2
	}
	if round.misses++; float64(round.misses) > patience || len(s.free) == 0 || len(s.ranked) == 0 {
		return nil
	}
	if o.pace >= modelPace && len(s.free) <= 12 && round.misses%3 != 0 {
		if round.model == nil {
			round.model = newModel(s, light)
			round.model.admit = s.safeToTry
		}
		round.nextModel = o.elapsed + 100*modelSeconds - o.pace
		if next := round.model.propose(); next != nil {
			return next
		}
	}
	// Of a few random moves, take the one that lands farthest from what is known.
	var next Point
	farthest, blocked := 0.0, true
	for try := 0; try < 4 || next == nil && try < 32; try++ {
		q := slices.Clone(o.best)
		for range 1 + s.rng.IntN(2) {
			i := s.free[s.rng.IntN(len(s.free))]
			q[i] = s.randomLevel(i)
		}
		blocked = blocked && !s.fresh(q)
		if _, d := s.nearest(q); d > farthest && s.safeToTry(q) {
			next, farthest = q, d
		}
	}
	if blocked {
		return s.draw() // constraints leave no way to move by steps
	}
	return next
}

// nextSide starts a descent from the best point in an unexplored basin: one with
// another alternative chosen, or far away on a scale. The scales were adjusted
// for the best point's alternatives, and may suit the others badly.
func (o *Online) nextSide() bool {
	round, s := &o.round, o.round.search
	if len(round.sides) >= maxSides {
		return false
	}
	if p := s.recentred(o.best); s.fresh(p) && len(s.ranked) > 0 && !round.recentred {
		s.Tell(p, s.ranked[0].cost*(1+1e-9))
		round.side, round.recentred = newSideDescent(s, s.entry(p)), true
		return true
	}
	for _, r := range s.ranked {
		// A far point is mostly just the slope of the known basin, unless it is nearly as good.
		reach := math.Inf(1)
		if r.cost < nearlyBest*s.ranked[0].cost {
			reach = basinReach
		}
		explored := func(q Point) bool { return s.sameBasin(r.point, q, reach) }
		if r.cost < maxSideCost*s.ranked[0].cost && !explored(o.best) && !slices.ContainsFunc(round.sides, explored) {
			round.sides = append(round.sides, r.point)
			round.side = newSideDescent(s, r)
			return true
		}
	}
	return false
}

// recentred returns a point like p, whose inert dimensions are in the middle of their range. Poor
// values there would spoil every trial that gave them an effect again.
func (s *Search) recentred(p Point) Point {
	q := slices.Clone(p)
	for _, i := range s.free {
		if q[i] = s.axes[i].Len / 2; !s.alike(p, q) {
			q[i] = p[i]
		}
	}
	return q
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

// safeToTry reports whether p is fresh and unlikely to be ruinous: at the far end
// of a scale, one iteration can cost as much as the rest of the run.
func (s *Search) safeToTry(p Point) bool {
	if !s.fresh(p) {
		return false
	}
	base, _ := s.nearest(p)
	if base == nil || base.cost > maxBaseCost*s.ranked[0].cost {
		return false
	}
	for _, i := range s.free {
		a := &s.axes[i]
		gap := p[i] - base.point[i]
		if a.scale() && gap*gap > 4 && math.Abs(a.position(p[i])-a.position(base.point[i])) > exploreReach {
			return false
		}
	}
	return true
}
