package optimize

import (
	"math"
	"slices"
)

// population is small because evaluations are dear: a budget is tens or hundreds.
const population = 10

// genetic breeds each child from the best points so far, so there are no generations to wait for.
type genetic struct{ *Search }

func (g *genetic) propose() Point {
	if len(g.ranked) < 2 || len(g.history) < population {
		return nil
	}
	parent := func() Point {
		n := min(len(g.ranked), population)
		return g.ranked[min(g.rng.IntN(n), g.rng.IntN(n), g.rng.IntN(n))].point // a tournament of three
	}
	child := slices.Clone(parent())
	for i, level := range parent() {
		if g.rng.IntN(2) == 0 {
			child[i] = level
		}
	}
	g.mutate(child, 1+g.rng.IntN(1+len(g.free)/16))
	return g.repair(child)
}

// A member is one of a population, with the best point that it has visited.
type member struct {
	best     *result
	latest   Point
	position []float64
	velocity []float64
}

// A cohort gives its members turns, and follows how their proposals fared.
type cohort struct {
	*Search
	members []*member
	turn    int
}

// next returns the member whose turn it is, or nil while there are too few results to start from.
func (f *cohort) next() *member {
	if f.members == nil {
		if len(f.ranked) < population {
			return nil
		}
		for _, r := range f.ranked[:population] {
			f.members = append(f.members, &member{best: r, latest: r.point})
		}
	}
	m := f.members[f.turn%population]
	f.turn++
	if r, ok := f.seen.get(m.latest); ok && r.cost <= m.best.cost {
		m.best = r
	}
	return m
}

// differential is differential evolution, current-to-best/1/bin.
type differential struct{ cohort }

func newDifferential(s *Search) *differential { return &differential{cohort{Search: s}} }

func (d *differential) propose() Point {
	m := d.next()
	if m == nil || len(d.ranked) == 0 {
		return nil
	}
	pair := d.rng.Perm(population)
	a, b, best := d.members[pair[0]].best.point, d.members[pair[1]].best.point, d.ranked[0].point
	weight := 0.5 + 0.5*d.rng.Float64()
	p := slices.Clone(m.best.point)
	for _, i := range d.free {
		switch axis := &d.axes[i]; {
		case d.rng.Float64() > 0.7: // crossover keeps the member's own level
		case axis.scale():
			x := axis.position(p[i])
			p[i] = axis.level(x + weight*(axis.position(best[i])-x+axis.position(a[i])-axis.position(b[i])))
		case a[i] != b[i]: // without order, a difference can only say "vary this"
			p[i] = d.randomLevel(i)
		default:
			p[i] = best[i]
		}
	}
	m.latest = d.repair(p)
	return m.latest
}

// swarm is particle swarm optimisation with Clerc's constriction coefficients.
type swarm struct{ cohort }

func newSwarm(s *Search) *swarm { return &swarm{cohort{Search: s}} }

func (s *swarm) propose() Point {
	const inertia, pull = 0.73, 1.5
	m := s.next()
	if m == nil || len(s.ranked) == 0 {
		return nil
	}
	if m.position == nil {
		for i, level := range m.best.point {
			m.position = append(m.position, s.axes[i].position(level))
			m.velocity = append(m.velocity, (s.rng.Float64()-0.5)/2)
		}
	}
	p, best := slices.Clone(m.best.point), s.ranked[0].point
	for _, i := range s.free {
		axis := &s.axes[i]
		if !axis.scale() {
			if u := s.rng.Float64(); u < 0.5 {
				p[i] = best[i]
			} else if u < 0.5+math.Min(0.1, 1/float64(len(s.free))) {
				p[i] = s.randomLevel(i)
			}
			continue
		}
		x := m.position[i]
		m.velocity[i] = inertia*m.velocity[i] +
			pull*s.rng.Float64()*(axis.position(p[i])-x) + pull*s.rng.Float64()*(axis.position(best[i])-x)
		m.position[i] = min(max(x+m.velocity[i], 0), 1)
		p[i] = axis.level(m.position[i])
	}
	m.latest = s.repair(p)
	return m.latest
}
