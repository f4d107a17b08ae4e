package optimize_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/troika/troika/optimize"
)

func ints(lo, hi int) Dim {
	return Dim{Len: hi - lo + 1, Ordered: true, Value: func(i int) float64 { return float64(lo + i) }}
}

func powers(n int) Dim {
	return Dim{Len: n, Ordered: true, Value: func(i int) float64 { return math.Ldexp(1, i) }}
}

func square[N int | float64](x N) float64 { return float64(x) * float64(x) }

// bowl has its minimum of 1 at centre.
func bowl(centre ...int) func(Point) float64 {
	return func(p Point) float64 {
		sum := 1.0
		for i := range p {
			sum += square(p[i] - centre[i%len(centre)])
		}
		return sum
	}
}

// explore runs a search, and requires that every proposal is new and legal.
func explore(t require.TestingT, space Space, opts Options, budget int, cost func(Point) float64) (*Search, []Point) {
	s, err := New(space, opts)
	require.NoError(t, err)
	var trace []Point
	seen := map[string]bool{}
	_, _, _ = s.Minimize(budget, func(p Point) float64 {
		require.False(t, seen[fmt.Sprint(p)], "%v again", p)
		require.True(t, space.Legal == nil || space.Legal(p), "%v is illegal", p)
		seen[fmt.Sprint(p)], trace = true, append(trace, p)
		return cost(p)
	})
	return s, trace
}

func eachStrategy(t *testing.T, test func(t *testing.T, opts Options)) {
	for _, strategy := range Strategies() {
		t.Run(string(strategy), func(t *testing.T) { test(t, Options{Strategy: strategy, Seed: 1}) })
	}
}

func bestCost(t *testing.T, s *Search) float64 {
	_, cost, err := s.Best()
	require.NoError(t, err)
	return cost
}

func TestStrategiesBeatRandom(t *testing.T) {
	space := Space{Dims: slices.Repeat([]Dim{ints(0, 19)}, 6)}
	mean := func(strategy Strategy) (sum float64) {
		for seed := range uint64(3) {
			s, _ := explore(t, space, Options{Strategy: strategy, Seed: seed}, 100, bowl(3, 14, 8))
			sum += bestCost(t, s) / 3
		}
		return sum
	}
	random := mean(Random)
	for _, strategy := range []Strategy{Genetic, Swarm, Differential, Bandit} {
		assert.Less(t, mean(strategy), random/2, strategy)
	}
	for _, strategy := range []Strategy{Auto, Descent} {
		assert.Less(t, mean(strategy), 3.0, strategy)
	}
}

func TestAutoSuitsLongAxesAndManyAxes(t *testing.T) {
	s, _ := explore(t, Space{Dims: []Dim{ints(1, 100_000), ints(0, 999)}}, Options{}, 100, bowl(31_415, 271))
	best, _, _ := s.Best()
	assert.InDelta(t, 31_415, best[0], 100)

	s, _ = explore(t, Space{Dims: slices.Repeat([]Dim{{Len: 2}}, 100)}, Options{}, 400, bowl(0, 1, 1))
	assert.Less(t, bestCost(t, s), 6.0)
}

func TestSeedDecidesTheTrace(t *testing.T) {
	space := Space{Dims: []Dim{ints(1, 50), powers(8), {Len: 3}}}
	eachStrategy(t, func(t *testing.T, opts Options) {
		_, first := explore(t, space, opts, 30, bowl(2))
		_, again := explore(t, space, opts, 30, bowl(2))
		opts.Seed++
		_, other := explore(t, space, opts, 30, bowl(2))
		assert.Equal(t, first, again)
		assert.NotEqual(t, first, other)
	})
}

func TestBudgets(t *testing.T) {
	twelve := Space{Dims: []Dim{ints(0, 3), {Len: 3}}}
	eachStrategy(t, func(t *testing.T, opts Options) {
		for budget, want := range map[int]int{0: 0, 1: 1, 500: 12} {
			s, trace := explore(t, twelve, opts, budget, bowl(1))
			assert.Len(t, trace, want)
			_, _, err := s.Best()
			assert.Equal(t, budget == 0, err != nil)
		}
		for _, single := range []Space{{}, {Dims: []Dim{{Len: 1}, ints(5, 5)}}} {
			_, trace := explore(t, single, opts, 10, bowl(0))
			assert.Len(t, trace, 1)
		}
	})
}

// Whatever the shape, constraints and failures, a large budget visits exactly the legal points.
func TestSmallSpacesAreExhausted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.IntRange(1, 7).Draw(t, "a"), rapid.IntRange(1, 6).Draw(t, "b")
		costs := rapid.SliceOfN(rapid.SampledFrom([]float64{99, -3, 0, 1, 1, 2.5, 1e308, -1e308, math.NaN(), math.Inf(-1)}), a*b, a*b).Draw(t, "costs")
		costs[0] = 1
		cost := func(p Point) float64 { return costs[p[0]*b+p[1]] }
		space := Space{
			Dims:  []Dim{ints(1, a), {Len: b, Ordered: rapid.Bool().Draw(t, "ordered")}},
			Legal: func(p Point) bool { return cost(p) != 99 },
		}
		s, trace := explore(t, space, Options{Strategy: rapid.SampledFrom(Strategies()).Draw(t, "strategy")}, 100, cost)
		legal := slices.DeleteFunc(slices.Clone(costs), func(c float64) bool { return c == 99 })
		require.Len(t, trace, len(legal))
		_, best, err := s.Best()
		require.NoError(t, err)
		require.Equal(t, slices.Min(slices.DeleteFunc(legal, func(c float64) bool { return !(c >= -1e308) })), best)
	})
}

func TestFailuresAreNeverBest(t *testing.T) {
	space := Space{Dims: []Dim{ints(0, 19), ints(0, 19)}}
	eachStrategy(t, func(t *testing.T, opts Options) {
		s, _ := explore(t, space, opts, 60, func(p Point) float64 {
			if p[0] >= 10 {
				return []float64{math.NaN(), math.Inf(-1), math.Inf(1)}[p[1]%3]
			}
			return -float64(p[0] + p[1]) // maximising, towards the failures
		})
		best, _, err := s.Best()
		require.NoError(t, err)
		assert.Less(t, best[0], 10)

		s, trace := explore(t, space, opts, 30, func(Point) float64 { return math.NaN() })
		assert.Len(t, trace, 30)
		_, _, err = s.Best()
		assert.ErrorIs(t, err, ErrAllFailed)
	})
}

func TestModelLearnsWhereItFails(t *testing.T) {
	failures := 0
	s, _ := explore(t, Space{Dims: slices.Repeat([]Dim{ints(0, 29)}, 4)}, Options{Strategy: Model}, 80, func(p Point) float64 {
		if p[0] >= 10 {
			failures++
			return math.NaN()
		}
		return bowl(6, 20, 11, 15)(p)
	})
	assert.Less(t, failures, 32, "random search would fail 53 times")
	assert.Less(t, bestCost(t, s), 10.0)
}

func TestSparseSpaces(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts Options) {
		divisible := Space{Dims: []Dim{ints(1, 2048), ints(1, 2048)}, Legal: func(p Point) bool {
			a, b := p[0]+1, p[1]+1
			return a*b <= 1024 && a%b == 0 // 0.04% of the space
		}}
		_, trace := explore(t, divisible, opts, 40, bowl(95, 7))
		assert.Len(t, trace, 40)

		islands := Space{Dims: []Dim{ints(0, 99), ints(0, 99)}, Start: Point{5, 5}, Legal: func(p Point) bool {
			return p[0] == p[1] && p[0]%40 == 5
		}}
		s, trace := explore(t, islands, opts, 40, bowl(85))
		assert.Equal(t, Point{5, 5}, trace[0])
		assert.Len(t, trace, 3)
		assert.Equal(t, 1.0, bestCost(t, s))
	})
}

func TestHugeSpacesAreNotEnumerated(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts Options) {
		for _, axes := range []int{18, 40} {
			tested := 0
			space := Space{Dims: slices.Repeat([]Dim{ints(0, 9)}, axes), Legal: func(Point) bool { tested++; return true }}
			_, trace := explore(t, space, opts, 1, bowl(4))
			assert.Len(t, trace, 1)
			assert.Less(t, tested, 100)
		}
	})
	// The legal corner is about one part in 10^10.
	corner := Space{Dims: slices.Repeat([]Dim{ints(0, 9)}, 18), Legal: func(p Point) bool { return bowl(0)(p) <= 20 }}
	_, trace := explore(t, corner, Options{}, 15, bowl(1))
	assert.Len(t, trace, 15)
}

func TestOutstandingProposals(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts Options) {
		s, err := New(Space{Dims: []Dim{ints(0, 7), ints(0, 7)}}, opts)
		require.NoError(t, err)
		seen := map[string]bool{}
		for range 16 {
			var batch []Point
			for range 4 {
				p, ok := s.Ask()
				require.True(t, ok)
				batch, seen[fmt.Sprint(p)] = append(batch, p), true
			}
			for _, p := range batch {
				s.Tell(p, bowl(3)(p))
			}
		}
		assert.Len(t, seen, 64)
		s.Tell(Point{99, 0}, -1) // outside the space
		s.Tell(Point{3, 3}, 50)  // a correction
		assert.Equal(t, 2.0, bestCost(t, s))
	})
}

func TestBadSpaces(t *testing.T) {
	two := []Dim{{Len: 2}}
	for _, space := range []Space{{Dims: []Dim{{}}}, {Dims: two, Start: Point{2}}, {Dims: two, Points: []Point{{0, 0}}}} {
		_, err := New(space, Options{})
		assert.ErrorIs(t, err, ErrInvalid)
	}
	_, err := New(Space{Dims: two}, Options{Strategy: "annealing"})
	assert.ErrorIs(t, err, ErrInvalid)

	never := func(Point) bool { return false }
	for _, space := range []Space{
		{Dims: two, Legal: never}, {Legal: never}, {Dims: two, Points: []Point{}},
		{Dims: []Dim{{Len: 1e9}, {Len: 1e9}}, Legal: never},
	} {
		_, err := New(space, Options{})
		assert.ErrorIs(t, err, ErrNoLegalPoint)
	}
}

func TestPriorsFavourPowersOfTwoAndYieldToResults(t *testing.T) {
	space := Space{Dims: []Dim{ints(1, 200), ints(1, 200)}}
	powers := map[bool]int{}
	for _, noPriors := range []bool{false, true} {
		for seed := range uint64(5) {
			s, err := New(space, Options{Seed: seed, NoPriors: noPriors})
			require.NoError(t, err)
			evaluations := 0
			_, cost, err := s.Minimize(50, func(p Point) float64 {
				if evaluations++; evaluations <= 5 && (p[0]+1)&p[0] == 0 {
					powers[noPriors]++
				}
				return 1 + square(octaves(p[0], 45)) + square(octaves(p[1], 90))
			})
			require.NoError(t, err)
			assert.Less(t, cost, 1.1, "the best lies between powers of two")
		}
	}
	assert.Greater(t, powers[false], powers[true])
}
