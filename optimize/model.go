package optimize

import (
	"math"
	"slices"
	"sort"
)

// An effort bounds the work of one proposal.
type effort struct {
	opening int  // results before the model is trusted
	points  int  // training points
	guesses int  // candidates drawn at random, and as many again near the best points
	climbs  int  // rounds of improving the best candidate
	rich    bool // use every feature, trends and priors
}

var (
	thorough = effort{opening: 5, points: 128, guesses: 160, climbs: 3, rich: true}
	light    = effort{opening: 4, points: 24, guesses: 16}
)

const (
	openingDraws = 48  // candidates for each of the first points
	openingPrior = 8   // the axes of distance that a whole rank of the prior is worth among them
	rankPower    = 0.6 // under 1, it spreads out the best results, whose order matters most
)

// model is Bayesian optimisation: it proposes the candidate with the greatest
// expected improvement under a Gaussian process.
type model struct {
	*Search
	effort
	process  *process
	prior    func(Point) float64 // the process models what this leaves of the ranks
	bestRank float64
	admit    func(Point) bool // which points may be candidates

	candidate   Point
	acquisition float64
	weighed     pointMap[struct{}]
}

func newModel(s *Search, e effort) *model {
	m := &model{Search: s, effort: e, prior: func(Point) float64 { return 0 }, admit: s.fresh, weighed: pointMap[struct{}]{}}
	if !e.rich {
		m.process = newProcess(s.features(false, nil), nil)
		return m
	}
	products := s.products()
	if m.process = newProcess(s.features(true, products), s.trends()); !s.noPriors {
		m.prior = s.prior(products)
	}
	return m
}

func (m *model) propose() Point {
	if len(m.free) == 0 {
		return nil
	}
	// Where most points fail, a model of the few that ran is better than none.
	if len(m.ranked) < m.opening && (len(m.ranked) < 3 || len(m.history) < 2*m.opening) {
		return m.open()
	}
	if !m.train() {
		return nil
	}
	m.candidate, m.acquisition = nil, 0
	clear(m.weighed)
	m.weighNeighbours(m.ranked[0].point)
	p := make(Point, len(m.axes))
	for range m.guesses {
		copy(p, m.ranked[m.rng.IntN(min(len(m.ranked), 8))].point)
		m.mutate(p, 1+m.rng.IntN(3))
		m.weigh(p)
		m.random(p)
		m.weigh(p)
	}
	for range m.climbs {
		if m.candidate != nil {
			m.weighNeighbours(m.candidate)
		}
	}
	return m.candidate
}

// open proposes the first points. They lie far apart, and lean to what the prior favours.
func (m *model) open() Point {
	var best Point
	bestScore := math.Inf(-1)
	for range openingDraws {
		p := make(Point, len(m.axes))
		if m.random(p); !m.admit(p) {
			continue
		}
		score := float64(len(m.free))
		for _, r := range m.history[max(len(m.history)-16, 0):] {
			score = min(score, m.distance(p, r.point))
		}
		if score -= openingPrior * m.prior(p); score > bestScore {
			best, bestScore = p, score
		}
	}
	return best
}

func (m *model) weigh(p Point) {
	if m.weighed.has(p) || !m.admit(p) {
		return
	}
	m.weighed.put(p, struct{}{})
	if acquisition := m.process.acquisition(p, m.bestRank-m.prior(p), m.acquisition); acquisition > m.acquisition {
		m.candidate, m.acquisition = slices.Clone(p), acquisition
	}
}

// weighNeighbours weighs points that differ from centre on one axis: all of them, on a short axis.
func (m *model) weighNeighbours(centre Point) {
	p, most := slices.Clone(centre), m.guesses/4
	for _, i := range m.free {
		a := &m.axes[i]
		for k := range min(a.Len, most) {
			switch {
			case a.Len <= most:
				p[i] = k
			case a.scale() && k%2 == 0:
				p[i] = a.shift(centre[i], 0.3*m.rng.NormFloat64()*math.Pow(0.01, m.rng.Float64()))
			default:
				p[i] = m.randomLevel(i)
			}
			m.weigh(p)
		}
		p[i] = centre[i]
	}
}

// train fits the process to the best results and the latest of the others.
func (m *model) train() bool {
	ran := slices.Clone(m.ranked[:min(len(m.ranked), m.points/2)])
	var failed []*result
	for i := len(m.history) - 1; i >= 0 && len(ran)+len(failed) < m.points; i-- {
		if r := m.history[i]; !r.ran() {
			failed = append(failed, r)
		} else if !slices.Contains(ran, r) {
			ran = append(ran, r)
		}
	}
	var points []Point
	for _, r := range slices.Concat(ran, failed) {
		points = append(points, r.point)
	}
	y := ranks(ran)
	m.bestRank = y[0]
	for i := range y {
		y[i] -= m.prior(points[i])
	}
	m.process.train(points, y)
	if !m.process.fit() {
		return false
	}
	if len(m.history) >= 40 && len(m.history)%2 == 1 {
		return true // by now the weights move slowly
	}
	m.process.learn()
	return m.process.fit()
}

// ranks replaces costs with their ranks, from 0 to 1. Times have long tails and
// cliffs, which would otherwise be all that the model saw.
func ranks(results []*result) []float64 {
	y := make([]float64, len(results))
	for i, r := range results {
		y[i] = r.cost
	}
	sorted := slices.Sorted(slices.Values(y))
	for i, cost := range y {
		below := sort.SearchFloat64s(sorted, cost)
		through := sort.Search(len(sorted), func(j int) bool { return sorted[j] > cost })
		y[i] = math.Pow(float64(below+through)/float64(2*len(y)), rankPower)
	}
	return y
}
