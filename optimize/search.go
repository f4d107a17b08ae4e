package optimize

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
)

// A Strategy is a way to choose the next point.
type Strategy string

// The strategies. Each draws a random point when it has nothing new to propose.
const (
	Auto         Strategy = "auto"         // chosen from the shape of the space; mostly Model
	Model        Strategy = "model"        // a Gaussian process that also learns where points fail
	Descent      Strategy = "descent"      // coordinate descent with a bracketing line search
	Genetic      Strategy = "genetic"      // a steady-state genetic algorithm
	Swarm        Strategy = "swarm"        // particle swarm
	Differential Strategy = "differential" // differential evolution
	Bandit       Strategy = "bandit"       // an AUC bandit over the four above
	Random       Strategy = "random"       // the baseline
)

// Strategies lists every strategy.
func Strategies() []Strategy {
	return []Strategy{Auto, Model, Descent, Genetic, Swarm, Differential, Bandit, Random}
}

// Options adjust a [Search]. The zero value is the default strategy with seed 0.
type Options struct {
	Strategy Strategy
	Seed     uint64
	// NoPriors is for numbers that are not sizes in a program. The model then does not begin by
	// favouring powers of two, or middling products of numbers that a constraint ties together.
	NoPriors bool
}

// A proposer is the working part of a strategy. It reads results from the search.
type proposer interface {
	// propose returns a fresh legal point that the search may keep, or nil.
	propose() Point
}

// A result is a point that was proposed or told. Its cost is +Inf after a
// failure, and until it is told.
type result struct {
	point Point
	cost  float64
	told  bool
}

func (r *result) ran() bool { return !math.IsInf(r.cost, 1) }

// A Search looks for the point of lowest cost. To maximise, negate the cost.
// It never proposes an illegal point, or any point twice.
type Search struct {
	*sampler
	proposer proposer
	first    Point // a legal point, so that even a sparse space has one to offer
	seen     pointMap[*result]
	history  []*result // in the order told
	ranked   []*result // those that ran, best first
	scan     scan
	patience int // the points that one Ask may test
	noPriors bool
}

// New starts a search. It fails if the space is malformed or no legal point can be found.
func New(space Space, opts Options) (*Search, error) {
	sampler, err := newSampler(space, opts.Seed)
	if err != nil {
		return nil, err
	}
	first, err := sampler.anyLegal()
	if err != nil {
		return nil, err
	}
	s := newSearch(sampler, first, scanLimit)
	s.noPriors = opts.NoPriors
	if s.proposer, err = s.newProposer(opts.Strategy); err != nil {
		return nil, err
	}
	return s, nil
}

func newSearch(sampler *sampler, first Point, patience int) *Search {
	return &Search{sampler: sampler, first: first, seen: pointMap[*result]{}, scan: sampler.newScan(), patience: patience}
}

func (s *Search) newProposer(strategy Strategy) (proposer, error) {
	switch Strategy(strings.ToLower(string(strategy))) {
	case Auto, "":
		return newAuto(s), nil
	case Model:
		return newModel(s, thorough), nil
	case Descent:
		return newDescent(s, firstStep), nil
	case Genetic:
		return &genetic{s}, nil
	case Swarm:
		return newSwarm(s), nil
	case Differential:
		return newDifferential(s), nil
	case Bandit:
		return newBandit(s), nil
	case Random:
		return uniform{s}, nil
	}
	return nil, fmt.Errorf("%w: unknown strategy %q, want one of %v", ErrInvalid, strategy, Strategies())
}

// Ask proposes a point, or reports that no new legal point can be found.
// Several proposals may be outstanding, though each does better for knowing the last.
func (s *Search) Ask() (Point, bool) {
	var p Point
	if s.Start != nil && len(s.seen) == 0 {
		p = s.first
	} else if p = s.proposer.propose(); p == nil {
		p = s.draw()
	}
	if p == nil {
		return nil, false
	}
	s.entry(p)
	return slices.Clone(p), true
}

func (s *Search) entry(p Point) *result {
	r, ok := s.seen.get(p)
	if !ok {
		r = &result{point: slices.Clone(p), cost: math.Inf(1)}
		s.seen.put(p, r)
	}
	return r
}

// Tell records the cost of a point, which need not have come from Ask. NaN and
// the infinities mean that the point failed. A second cost for a point replaces
// the first. A point that is illegal or outside the space is ignored.
func (s *Search) Tell(p Point, cost float64) {
	if !s.contains(p) || !s.legal(p) {
		return
	}
	r := s.entry(p)
	if r.told {
		s.forget(r)
		r = s.entry(p)
	}
	s.history = append(s.history, r)
	r.told, r.cost = true, math.Inf(1)
	if !math.IsNaN(cost) && !math.IsInf(cost, 0) {
		r.cost = cost
		rank := sort.Search(len(s.ranked), func(i int) bool { return s.ranked[i].cost > cost })
		s.ranked = slices.Insert(s.ranked, rank, r)
	}
}

func (s *Search) forget(r *result) {
	same := func(other *result) bool { return other == r }
	s.ranked, s.history = slices.DeleteFunc(s.ranked, same), slices.DeleteFunc(s.history, same)
	s.seen.remove(r.point)
}

// Fail records that a point could not be evaluated.
func (s *Search) Fail(p Point) { s.Tell(p, math.NaN()) }

// Best returns the point of lowest cost so far. If there is none, the error
// wraps [ErrAllFailed], or [ErrInvalid] if nothing was told.
func (s *Search) Best() (Point, float64, error) {
	switch {
	case len(s.history) == 0:
		return nil, 0, fmt.Errorf("%w: nothing was evaluated, so give a budget of at least 1", ErrInvalid)
	case len(s.ranked) == 0:
		return nil, 0, fmt.Errorf("%w (%d tried)", ErrAllFailed, len(s.history))
	}
	return slices.Clone(s.ranked[0].point), s.ranked[0].cost, nil
}

// Minimize evaluates cost at up to budget more points and returns [Search.Best].
func (s *Search) Minimize(budget int, cost func(Point) float64) (Point, float64, error) {
	for range budget {
		p, ok := s.Ask()
		if !ok {
			break
		}
		s.Tell(p, cost(slices.Clone(p)))
	}
	return s.Best()
}

// fresh reports whether p may be proposed.
func (s *Search) fresh(p Point) bool { return s.legal(p) && !s.seen.has(p) }

// repair returns p or a fresh point near it, or nil.
func (s *Search) repair(p Point) Point { return s.near(p, 64, s.fresh) }

// draw returns a random fresh point, or nil.
func (s *Search) draw() Point {
	p := make(Point, len(s.axes))
	for range 32 {
		if s.random(p); s.fresh(p) {
			return p
		}
	}
	if s.fresh(s.first) {
		return s.first
	}
	// A sparse space is best entered from a point known to be legal, unless a scan is cheap.
	walk := len(s.history) > 0 && (s.size == 0 || s.size > uint64(s.patience))
	for try := range s.patience {
		if !s.advance(&s.scan, p) {
			return nil
		}
		if s.fresh(p) {
			return p
		}
		if walk && try >= s.patience/256 {
			copy(p, s.history[s.rng.IntN(len(s.history))].point)
			if s.mutate(p, 1+try%3); s.fresh(p) {
				return p
			}
		}
	}
	return nil
}

// uniform is the strategy that learns nothing.
type uniform struct{ *Search }

func (u uniform) propose() Point { return u.draw() }
