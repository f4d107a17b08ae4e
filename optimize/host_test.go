package optimize_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/troika/troika/optimize"
)

// A host slows every point alike, by a factor that changes with time.
type host struct {
	name    string
	wander  float64 // deviation of a logarithm that forgets itself in about two seconds
	dwell   float64 // mean seconds between jumps among speeds up to 1.6 times apart; 0 for none
	jitter  float64
	rng     *rand.Rand
	at, lag float64
}

// slowdown returns the mean factor over so many seconds.
func (h *host) slowdown(seconds float64) (mean float64) {
	steps := math.Ceil(seconds / 0.1)
	keep := math.Exp(-seconds / steps / 2)
	for range int(steps) {
		h.at = keep*h.at + h.wander*math.Sqrt(1-keep*keep)*h.rng.NormFloat64()
		if h.dwell > 0 && h.rng.Float64() < seconds/steps/h.dwell {
			h.lag = 0.47 * h.rng.Float64()
		}
		mean += math.Exp(h.at+h.lag) / steps
	}
	return mean * math.Exp(h.jitter*h.rng.NormFloat64())
}

// tiles is like the runtime's own constants: steps, size, rows, form and threads.
var tiles = Space{Dims: []Dim{ints(0, 11), ints(0, 12), ints(0, 5), {Len: 4}, ints(1, 2)}, Start: Point{10, 10, 1, 0, 1}}

// tileCost is 1 at the start, and least with a given number of rows.
func tileCost(rows int) func(Point) float64 {
	cost := func(p Point) float64 {
		return (1 + 0.015*square(p[0]-10)) * (1 + 0.012*square(p[1]-10)) * (1 + 0.03*square(p[2]-rows)) *
			[]float64{1, 1.08, 1.15, 1.4}[p[3]] * float64(2-p[4])
	}
	return func(p Point) float64 { return cost(p) / cost(tiles.Start) }
}

// onHost returns means over seeds: the true cost of a run and of the point that it
// ends with, and the gain claimed over the true one.
func onHost(t *testing.T, h host, cost func(Point) float64, pace float64, iterations int) (run, final, claimed float64) {
	const n = 16
	for seed := range uint64(n) {
		o, err := NewOnline(tiles, Hints{Duration: time.Second, Quality: 0.25}, seed)
		require.NoError(t, err)
		h.rng = rand.New(rand.NewPCG(seed, 7))
		for range iterations {
			p := slices.Clone(o.Ask())
			run += cost(p) / float64(iterations) / n
			o.Tell(p, Sample{Seconds: pace * cost(p) * h.slowdown(pace*cost(p))})
		}
		final, claimed = final+cost(o.Best())/n, claimed+o.Gain()*cost(o.Best())/n
	}
	return run, final, claimed
}

func TestANoisyHostMisleadsNeitherChoiceNorGain(t *testing.T) {
	for _, h := range []host{
		{name: "wandering", wander: 0.15, jitter: 0.04},
		{name: "jumping", dwell: 2, jitter: 0.04},
		{name: "restless", wander: 0.1, dwell: 0.1, jitter: 0.1},
	} {
		for pace, iterations := range map[float64]int{0.4: 150, 0.03: 600} {
			run, final, claimed := onHost(t, h, tileCost(1), pace, iterations)
			assert.Less(t, run, 1.05, "%s at %v s: the start is best", h.name, pace)
			assert.Less(t, final, 1.025, "%s at %v s: the start is best", h.name, pace)
			assert.InDelta(t, 1, claimed, 0.1, "%s at %v s: the start is best", h.name, pace)

			_, final, claimed = onHost(t, h, tileCost(4), pace, iterations)
			assert.Less(t, final, 0.9, "%s at %v s: the best costs 0.79", h.name, pace)
			assert.InDelta(t, 1, claimed, 0.1, "%s at %v s: the best costs 0.79", h.name, pace)
		}
	}
}

func TestAWinnerOnProbationIsNotRememberedAsSettled(t *testing.T) {
	o, err := NewOnline(tiles, Hints{}, 1)
	require.NoError(t, err)
	require.True(t, o.Recall(Memory{Best: Point{9, 9, 1, 0, 1}, Gain: 1.3})) // in truth 3% slower
	for range 200 {
		o.Tell(o.Ask(), Sample{Seconds: tileCost(1)(o.Ask())})
		if m, _ := o.Memory(); m.Settled {
			require.InDelta(t, 1/tileCost(1)(m.Best), m.Gain, 0.01)
		}
	}
	assert.Equal(t, tiles.Start, o.Best())
	assert.InDelta(t, 1, o.Gain(), 1e-9)
}

// A best point that fails leaves its place to one that only races have measured.
func TestFailuresDoNotInflateTheGain(t *testing.T) {
	for seed := range uint64(16) {
		o, err := NewOnline(tiles, Hints{Duration: time.Second}, seed)
		require.NoError(t, err)
		h, cost := host{jitter: 0.1, rng: rand.New(rand.NewPCG(seed, 3))}, tileCost(4)
		for range 2000 {
			if p := slices.Clone(o.Ask()); h.rng.IntN(40) == 0 && !slices.Equal(p, tiles.Start) {
				o.Fail(p)
			} else {
				o.Tell(p, Sample{Seconds: 0.03 * cost(p) * h.slowdown(0.03)})
			}
		}
		assert.Less(t, o.Gain()*cost(o.Best()), 1.5, "seed %d", seed)
	}
}

func TestUnderHeavyNoiseTheChoiceAndTheGainHoldUp(t *testing.T) {
	const runs = 40
	for _, cost := range []func(Point) float64{tileCost(1), tileCost(4)} {
		worse, misjudged := 0, 0
		for seed := range uint64(runs) {
			p := start(t, tiles, Hints{}, seed, cost)
			p.noise = 0.3
			if p.run(1000); p.final() > 1 {
				worse++
			}
			if math.Abs(p.Gain()*p.final()-1) > 0.1 {
				misjudged++
			}
		}
		assert.LessOrEqual(t, worse, 1)
		assert.LessOrEqual(t, misjudged, runs/10)
	}
}

func TestAGainIsMeasuredAgainAfterAChange(t *testing.T) {
	p := start(t, batchAndMode, Hints{}, 1, batchCost(700))
	p.run(200)
	assert.InEpsilon(t, p.cost(batchAndMode.Start)/p.final(), p.Gain(), 0.1)
	p.cost = func(q Point) float64 { return 2 * batchCost(150)(q) }
	p.run(600)
	assert.InEpsilon(t, p.cost(batchAndMode.Start)/p.final(), p.Gain(), 0.1)
	assert.Less(t, p.GainError(), 0.1)
}

func TestASearchSettlesInTime(t *testing.T) {
	for seed := range uint64(10) {
		p := start(t, tiles, Hints{Settle: time.Second, Quality: 1}, seed, tileCost(4))
		p.run(400) // about 1.7 s
		assert.True(t, p.Holding(), seed)
		assert.Less(t, p.final(), 0.9, "the best costs 0.79")
	}
}
