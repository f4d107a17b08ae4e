package optimize_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/troika/troika/optimize"
)

// A program is a simulated run whose best iteration has a cost of 1.
type program struct {
	*Online
	cost    func(Point) float64 // negative for a failure
	pace    float64             // seconds in an iteration of cost 1
	noise   float64
	corrupt float64 // the share of timings that are nonsense
	rng     *rand.Rand
}

func start(t require.TestingT, space Space, hints Hints, seed uint64, cost func(Point) float64) *program {
	o, err := NewOnline(space, hints, seed)
	require.NoError(t, err)
	return &program{Online: o, cost: cost, pace: 5e-3, noise: 0.05, rng: rand.New(rand.NewPCG(seed, 1))}
}

// run returns the mean true cost of n iterations.
func (p *program) run(n int) (mean float64) {
	for range n {
		point := p.Ask()
		cost := p.cost(point)
		mean += math.Abs(cost) / float64(n)
		if cost < 0 {
			p.Fail(point)
			continue
		}
		cost *= math.Exp(p.noise * p.rng.NormFloat64())
		if p.rng.Float64() < p.corrupt {
			cost *= []float64{0, math.NaN(), math.Inf(1), -1, 0.01, 3, 100}[p.rng.IntN(7)]
		}
		p.Tell(point, Sample{Seconds: cost * p.pace})
	}
	return mean
}

func (p *program) final() float64 { return p.cost(p.Best()) }

// octaves is how far the value at a level of ints(1, n) is from best.
func octaves(level int, best float64) float64 { return math.Log2(float64(level+1) / best) }

var batchAndMode = Space{Dims: []Dim{ints(1, 4096), {Len: 3}}, Start: Point{63, 0}}

func batchCost(best ...float64) func(Point) float64 {
	return func(p Point) float64 {
		return (1 + 0.1*square(octaves(p[0], best[p[1]%len(best)]))) * []float64{1.5, 2, 1}[p[1]]
	}
}

// The bounds are on the mean cost of 200 iterations, trials included, and on the final cost.
func TestWholeRunRegret(t *testing.T) {
	batch := Space{Dims: []Dim{ints(1, 4096)}, Start: Point{63}}
	for _, c := range []struct {
		name       string
		space      Space
		cost       func(Point) float64
		run, final float64
	}{
		{"batch and mode", batchAndMode, batchCost(700), 1.25, 1.03},
		{"each mode has its own batch", batchAndMode, batchCost(40, 200, 1000), 1.4, 1.1},
		{"ruinous extremes", batch, func(p Point) float64 { return math.Cosh(octaves(p[0], 300) * math.Ln2) }, 1.15, 1.02},
		{"best beside failures", batch, func(p Point) float64 {
			if p[0] >= 1000 {
				return -1
			}
			return 1 - octaves(p[0], 1000)/4
		}, 1.15, 1.05},
		{"already best", Space{Dims: batchAndMode.Dims, Start: Point{63, 2}}, batchCost(64), 1.13, 1.02},
		{"diagonal valley", Space{Dims: []Dim{powers(11), powers(11)}, Start: Point{1, 8}}, func(p Point) float64 {
			return 1 + 0.3*square(p[0]+p[1]-10) + 0.02*square(p[0]-7)
		}, 1.3, 1.07},
		{"two dips", Space{Dims: []Dim{ints(0, 100)}, Start: Point{15}}, func(p Point) float64 {
			return min(1.4+square(p[0]-20)/500, 1+square(p[0]-75)/500, 2)
		}, 1.25, 1.1},
		{"four axes", Space{Dims: []Dim{ints(0, 100), ints(0, 100), ints(1, 64), powers(10)}, Start: Point{10, 90, 3, 2}}, func(p Point) float64 {
			return 1 + square(p[0]-63)/5000 + square(p[1]-30)/3000 + 0.05*square(octaves(p[2], 24)) + 0.03*square(p[3]-7)
		}, 1.45, 1.1},
	} {
		for _, corrupt := range []float64{0, 0.05} {
			var run, final float64
			for seed := range uint64(20) {
				p := start(t, c.space, Hints{}, seed, c.cost)
				p.corrupt = corrupt
				run += p.run(200) / 20
				final += p.final() / 20
			}
			t.Logf("%s, %v corrupt: run %.3f, final %.3f", c.name, corrupt, run, final)
			assert.Less(t, run, c.run+corrupt, c.name)
			assert.Less(t, final, c.final+corrupt/2, c.name)
		}
	}
}

func TestLongRunsLoseAlmostNothing(t *testing.T) {
	for seed := range uint64(5) {
		p := start(t, batchAndMode, Hints{}, seed, batchCost(700))
		p.corrupt = 0.02
		p.run(1000)
		assert.Less(t, p.run(20_000), 1.03)
	}
}

func TestDriftRestartsTheSearch(t *testing.T) {
	for _, after := range []int{25, 60, 200, 2000} { // during the search, and after it
		var final float64
		for seed := range uint64(10) {
			p := start(t, batchAndMode, Hints{}, seed, batchCost(700))
			p.run(after)
			for _, best := range []float64{20, 2000, 100} {
				p.cost = batchCost(best)
				p.run(150)
				final += p.final() / 30
			}
		}
		assert.Less(t, final, 1.04, after)
	}
}

func TestReviewFindsASilentChange(t *testing.T) {
	costs := []float64{2, 3, 3}
	p := start(t, Space{Dims: []Dim{{Len: 3}}, Start: Point{0}}, Hints{}, 1, func(p Point) float64 { return costs[p[0]] })
	p.run(200)
	costs[2] = 1
	p.run(1000)
	assert.Equal(t, Point{2}, p.Best())
}

func TestAFasterMachineIsNotABetterPoint(t *testing.T) {
	for at := 4; at < 30; at++ {
		p := start(t, Space{Dims: batchAndMode.Dims, Start: Point{63, 2}}, Hints{}, 1, batchCost(64))
		p.noise = 0.01
		p.run(at)
		p.pace /= 2
		p.run(200)
		assert.Less(t, p.final(), 1.03, at)
	}
}

func TestWorkScalesTimings(t *testing.T) {
	p := start(t, batchAndMode, Hints{}, 1, batchCost(700))
	for range 200 {
		work := math.Pow(100, p.rng.Float64())
		p.Tell(p.Ask(), Sample{Seconds: 1e-3 * work * p.cost(p.Ask()), Work: work})
	}
	assert.Less(t, p.final(), 1.02)
}

func TestHintsBoundTheLoss(t *testing.T) {
	space := Space{Dims: slices.Repeat([]Dim{powers(7)}, 6), Start: slices.Repeat(Point{3}, 6)}
	loss := func(hints Hints, n int) float64 {
		return start(t, space, hints, 1, func(p Point) float64 { return min(bowl(3)(p), 3) }).run(n) - 1
	}
	assert.Less(t, loss(Hints{Quality: 0.05}, 200), 0.05)
	assert.Greater(t, loss(Hints{Quality: 1}, 200), 0.15)
	assert.Less(t, loss(Hints{Iterations: 30}, 30), loss(Hints{}, 30)/2)
	assert.Less(t, loss(Hints{Duration: 150 * time.Millisecond}, 30), loss(Hints{}, 30)/2)

	p := start(t, batchAndMode, Hints{Warmup: 20, Iterations: 10}, 1, batchCost(700))
	assert.InDelta(t, p.cost(batchAndMode.Start), p.run(20), 1e-9)
	p.run(1000)
	assert.Less(t, p.final(), 1.05, "a wrong hint is outgrown")

	for _, bad := range []Hints{{Iterations: -1}, {Quality: 2}, {Quality: math.NaN()}} {
		_, err := NewOnline(space, bad, 1)
		assert.ErrorIs(t, err, ErrInvalid)
	}
}

func TestOnlineWhenPointsFail(t *testing.T) {
	for _, space := range []Space{batchAndMode, {Dims: []Dim{{Len: 3}}}, {}} {
		p := start(t, space, Hints{}, 1, func(Point) float64 { return -1 })
		p.run(50)
		require.ErrorIs(t, p.Err(), ErrAllFailed)
		p.cost = func(Point) float64 { return 1 }
		p.run(5)
		assert.NoError(t, p.Err(), "the cause has passed")
	}

	p := start(t, batchAndMode, Hints{}, 1, batchCost(700))
	p.run(200)
	failed := map[[2]int]int{}
	p.cost = func(q Point) float64 {
		if q[1] == 2 {
			failed[[2]int(q)]++
			return -1
		}
		return batchCost(700)(q)
	}
	p.run(400)
	assert.InDelta(t, 1.5, p.final(), 0.1)
	for point, times := range failed {
		assert.Equal(t, 1, times, point)
	}
}

func TestUndefinedTimings(t *testing.T) {
	p := start(t, batchAndMode, Hints{}, 1, func(q Point) float64 {
		if q[0] < 100 || q[1] == 1 { // the start too
			return math.NaN()
		}
		return batchCost(700)(q)
	})
	p.run(300)
	assert.Less(t, p.final(), 1.05)

	p = start(t, batchAndMode, Hints{}, 1, func(Point) float64 { return 0 })
	p.run(200)
	assert.True(t, p.Holding())
	assert.Equal(t, batchAndMode.Start, p.Ask())
	assert.NoError(t, p.Err())
}

func TestOnlineUnderConstraints(t *testing.T) {
	space := Space{Dims: []Dim{ints(1, 1024), ints(1, 1024)}, Start: Point{6, 4}, Legal: func(p Point) bool {
		a, b := p[0]+1, p[1]+1
		return a*b <= 1024 && a%b == 0
	}}
	var final float64
	for seed := range uint64(10) {
		p := start(t, space, Hints{}, seed, func(p Point) float64 {
			require.True(t, space.Legal(p), p)
			return 1 + 0.1*square(octaves(p[0], 96)) + 0.1*square(octaves(p[1], 8))
		})
		p.run(300)
		final += p.final() / 10
	}
	assert.Less(t, final, 1.05)

	islands := Space{Dims: []Dim{ints(0, 99), ints(0, 99), ints(0, 99)}, Start: Point{5, 5, 5}, Legal: func(p Point) bool {
		return slices.Equal(p, Point{5, 5, 5}) || p[0] > 70 && p[1] == 20 && p[2] > 80 // 0.06% of the space
	}}
	p := start(t, islands, Hints{}, 1, func(p Point) float64 { return 2 - float64(p[0])/99 })
	p.run(200)
	assert.Less(t, p.final(), 1.1)
}

func TestMemory(t *testing.T) {
	first := start(t, batchAndMode, Hints{}, 1, batchCost(700))
	_, ok := first.Memory()
	require.False(t, ok)
	first.run(200)
	memory, _ := first.Memory()

	second := start(t, batchAndMode, Hints{}, 2, batchCost(700))
	require.True(t, second.Recall(memory))
	assert.InDelta(t, first.final(), second.run(200), 1e-9)

	changed := start(t, batchAndMode, Hints{}, 3, batchCost(20))
	require.True(t, changed.Recall(memory))
	changed.run(200)
	assert.Less(t, changed.final(), 1.05)

	assert.False(t, second.Recall(Memory{Best: Point{5000, 0}}))

	var short *program
	memory = Memory{Best: batchAndMode.Start}
	for seed := range uint64(12) {
		short = start(t, batchAndMode, Hints{}, seed, batchCost(700))
		require.True(t, short.Recall(memory))
		short.run(10)
		memory, _ = short.Memory()
	}
	assert.Less(t, short.final(), 1.05, "short runs add up")
}

func TestOnlineSurvivesAnyTimings(t *testing.T) {
	seconds := rapid.SampledFrom([]float64{1, 1, 1.1, 0.9, 0.5, 0.01, 100, 1e-320, 1e308, 0, -1, math.NaN(), math.Inf(1)})
	rapid.Check(t, func(t *rapid.T) {
		space := Space{
			Dims:  []Dim{ints(1, rapid.IntRange(1, 500).Draw(t, "a")), {Len: rapid.IntRange(1, 3).Draw(t, "b")}, powers(3)},
			Legal: func(p Point) bool { return (p[0]+p[1]+p[2])%3 == 0 },
		}
		o := start(t, space, Hints{}, 1, nil)
		for range 200 {
			p := o.Ask()
			require.True(t, space.Legal(p))
			if s := seconds.Draw(t, "seconds"); s == -1 {
				o.Fail(p)
			} else {
				o.Tell(p, Sample{Seconds: s})
			}
		}
	})
}

func TestASuggestionIsTriedFirst(t *testing.T) {
	p := start(t, batchAndMode, Hints{}, 1, batchCost(700))
	p.Suggest(Point{5000, 0})
	p.Suggest(Point{699, 2})
	for p.Trials() == 0 {
		p.run(1)
	}
	assert.Equal(t, Point{699, 2}, p.Ask())
}

func TestAnInertDimensionIsNotSearched(t *testing.T) {
	space := batchAndMode
	space.Inert = func(p Point, dim int) bool { return dim == 0 && p[1] != 2 }
	batches := map[int]map[int]bool{0: {}, 1: {}, 2: {}} // by mode
	p := start(t, space, Hints{}, 1, func(q Point) float64 {
		if batches[q[1]][q[0]] = true; q[1] != 2 {
			return 3 + float64(q[1])
		}
		return batchCost(700)(q)
	})
	p.run(200)
	assert.Len(t, batches[0], 1)
	assert.LessOrEqual(t, len(batches[1]), 2, "once in each stage of the search")
	assert.Less(t, p.final(), 1.05)
}

func TestAFeatureIsNotLeftOffForItsPoorStart(t *testing.T) {
	space := Space{
		Dims: []Dim{ints(0, 8), ints(0, 12), ints(0, 5)}, Start: Point{8, 0, 0},
		Inert: func(p Point, dim int) bool { return dim > 0 && p[0] == 0 },
	}
	for seed := range uint64(10) {
		p := start(t, space, Hints{}, seed, func(q Point) float64 {
			if q[0] == 0 {
				return 2
			}
			return 1 + (square(q[1]-8)/20+square(q[2]-3)/2)*float64(8+q[0])/8
		})
		p.run(200)
		assert.Less(t, p.final(), 1.1, seed)
	}
}
