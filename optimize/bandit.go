package optimize

import (
	"math"
	"slices"
)

const (
	banditWindow      = 100 // proposals remembered
	banditExploration = 0.2
)

// bandit gives each proposal to the strategy that has lately found the most new
// bests, scored by the area under the curve of its successes (Fialho et al.).
// The strategies share all results.
type bandit struct {
	*Search
	arms  []proposer
	pulls []pull
}

// A pull is one proposal, and the cost that it had to beat.
type pull struct {
	arm    int
	result *result
	toBeat float64
}

func newBandit(s *Search) *bandit {
	return &bandit{Search: s, arms: []proposer{&genetic{s}, newDescent(s, firstStep), newDifferential(s), newSwarm(s)}}
}

func (b *bandit) propose() Point {
	if len(b.ranked) == 0 || len(b.history) < population {
		return nil
	}
	scores := b.scores()
	for range b.arms {
		arm := slices.Index(scores, slices.Max(scores))
		if p := b.arms[arm].propose(); p != nil {
			b.pulls = keepLast(append(b.pulls, pull{arm, b.entry(p), b.ranked[0].cost}), banditWindow)
			return p
		}
		scores[arm] = -1
	}
	return nil
}

func (b *bandit) scores() []float64 {
	uses, scores := make([]float64, len(b.arms)), make([]float64, len(b.arms))
	for _, p := range b.pulls {
		uses[p.arm]++
		if p.result.cost < p.toBeat {
			scores[p.arm] += uses[p.arm] // later successes weigh more
		}
	}
	for arm, n := range uses {
		if n == 0 {
			scores[arm] = math.Inf(1)
			continue
		}
		scores[arm] = scores[arm]/(n*(n+1)/2) + banditExploration*math.Sqrt(2*math.Log(float64(len(b.pulls)))/n)
	}
	return scores
}

// keepLast drops all but the last n elements, in place.
func keepLast[T any](s []T, n int) []T { return slices.Delete(s, 0, max(len(s)-n, 0)) }
