package tuning

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/optimize"
)

// pace is the seconds in a simulated iteration at its best.
const pace = 5e-3

// simulatedSpace has a size, two counts and a choice of three.
var simulatedSpace = optimize.Space{
	Dims: []optimize.Dim{
		{Len: 4096, Ordered: true, Value: func(level int) float64 { return float64(level + 1) }},
		{Len: 16, Ordered: true}, {Len: 16, Ordered: true}, {Len: 3},
	},
	Start: optimize.Point{63, 8, 8, 0},
}

// A program is simulated. It has a cost of 1 at these values.
type program struct {
	size       float64
	x, y, mode int
}

func programAnywhere(rng *rand.Rand) program {
	return program{math.Exp2(3 + 8*rng.Float64()), rng.IntN(16), rng.IntN(16), rng.IntN(3)}
}

func programNearStart(rng *rand.Rand) program {
	return program{math.Exp2(4 + 4*rng.Float64()), 6 + rng.IntN(5), 6 + rng.IntN(5), 0}
}

func programAtStart(*rand.Rand) program { return program{64, 8, 8, 0} }

func (g program) cost(p optimize.Point) float64 {
	octaves, dx, dy := math.Log2(float64(p[0]+1)/g.size), float64(p[1]-g.x), float64(p[2]-g.y)
	return (1 + octaves*octaves/20 + (dx*dx+dy*dy)/100) * (1 + 0.3*float64((p[3]+3-g.mode)%3))
}

// run makes some iterations under a search, and returns their mean true cost. The noise is the
// standard deviation of the logarithm of a timing.
func (g program) run(search *optimize.Online, iterations int, noise float64, rng *rand.Rand) (mean float64) {
	for range iterations {
		p := search.Ask()
		mean += g.cost(p) / float64(iterations)
		search.Tell(p, optimize.Sample{Seconds: pace * g.cost(p) * math.Exp(noise*rng.NormFloat64())})
	}
	return mean
}

// online searches for 200 iterations with 5% noise. Only the search's own time is real.
func online(b *harness.B) error {
	const iterations = 200
	seeds := harness.Pick[uint64](b, 100, 5)
	var untuned, tuned, final float64
	var searching time.Duration
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 0))
		g := programAnywhere(rng)
		search, err := optimize.NewOnline(simulatedSpace, optimize.Hints{}, seed)
		if err != nil {
			return err
		}
		began := time.Now()
		tuned += g.run(search, iterations, 0.05, rng)
		searching += time.Since(began)
		untuned, final = untuned+g.cost(simulatedSpace.Start), final+g.cost(search.Best())
	}
	n := float64(seeds)
	b.Figure(harness.Figure{
		Name: "ask-and-tell", Value: 100 * searching.Seconds() / (n * iterations * pace), Unit: "%",
		Target: harness.AtMost(1), Note: "of a 5 ms iteration, mean over the first 200",
	})
	b.Figure(harness.Figure{
		Name: "whole-run", Value: tuned / n, Unit: "x best",
		Note: fmt.Sprintf("simulated, trials included; untuned %.2f, final choice %.3f", untuned/n, final/n),
	})
	return nil
}

// noisy searches under 30% noise, for about a second and for five.
func noisy(b *harness.B) error {
	for _, kind := range []struct {
		name string
		draw func(*rand.Rand) program
	}{{"best-at-start", programAtStart}, {"best-nearby", programNearStart}, {"best-anywhere", programAnywhere}} {
		for _, iterations := range []int{200, 1000} {
			if err := noisyRuns(b, fmt.Sprintf("%s/%d", kind.name, iterations), kind.draw, iterations); err != nil {
				return err
			}
		}
	}
	return nil
}

func noisyRuns(b *harness.B, name string, draw func(*rand.Rand) program, iterations int) error {
	seeds := harness.Pick[uint64](b, 500, 5)
	var worse, start, final float64
	var gainErrors []float64
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 1))
		g := draw(rng)
		search, err := optimize.NewOnline(simulatedSpace, optimize.Hints{}, seed)
		if err != nil {
			return err
		}
		g.run(search, iterations, 0.3, rng)
		from, to := g.cost(simulatedSpace.Start), g.cost(search.Best())
		if start, final = start+from, final+to; to > from {
			worse++
		}
		gainErrors = append(gainErrors, 100*math.Abs(search.Gain()*to/from-1))
	}
	n := float64(seeds)
	slices.Sort(gainErrors)
	b.Figure(harness.Figure{
		Name: name + "/ends-worse", Value: 100 * worse / n, Unit: "%", Target: harness.AtMost(2),
		Note: fmt.Sprintf("of runs; the mean cost goes from %.2f to %.2f times the best", start/n, final/n),
	})
	b.Figure(harness.Figure{
		Name: name + "/gain-error", Value: stat.Quantile(0.9, stat.Empirical, gainErrors, nil), Unit: "%", Target: harness.AtMost(10),
		Note: fmt.Sprintf("in 9 runs of 10; %.1f%% in the mean", stat.Mean(gainErrors, nil)),
	})
	return nil
}
