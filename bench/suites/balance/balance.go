// Package balance measures the balancer on simulated devices.
//
// Efficiency is the expected time of the best fixed split over that of the splits
// chosen, with the moves between them, under 5% noise. Each figure is the mean
// over seeded machines of 2 to 8 devices with speeds up to 50:1.
package balance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/bench/internal/harness"
	sim "github.com/troika/troika/internal/testsupport/balancesim"
)

// Suite is the balancer's suite.
var Suite = harness.Suite{Name: "balance", Cases: []harness.Case{
	efficiency("after-20-rounds", 0.97, after(20, nil)),
	efficiency("10-rounds-after-a-slowdown", 0.97, slowdown),
	efficiency("triangle-after-20-rounds", 0.97, after(20, sim.Triangle)),
	{Name: "mandelbrot-after-20-rounds", Run: func(b *harness.B) error {
		return efficiency("", 0.97, after(20, sim.Mandelbrot())).Run(b)
	}},
	efficiency("a-new-size-every-round", 0.97, changingSizes),
	efficiency("contention", 0.97, contention),
	{Name: "ask-and-tell", Run: askAndTell},
}}

// measured is the number of rounds over which efficiency is taken.
const measured = 30

type scenario func(m *sim.Machine, b *balance.Balancer, rng *rand.Rand) (efficiency float64)

func efficiency(name string, target float64, run scenario) harness.Case {
	return harness.Case{Name: name, Run: func(b *harness.B) error {
		all := make([]float64, harness.Pick(b, 140, 14))
		for i := range all {
			seed := uint64(1000 + i)
			all[i] = run(sim.Random(seed, 2+i%7), new(balance.Balancer), rand.New(rand.NewPCG(seed, 2)))
		}
		slices.Sort(all)
		b.Figure(harness.Figure{
			Value:  stat.Mean(all, nil),
			Target: harness.AtLeast(target),
			Note:   fmt.Sprintf("%d simulated machines: 5th percentile %.3f, worst %.3f", len(all), all[len(all)/20], all[0]),
		})
		return b.Context().Err()
	}}
}

func after(rounds int, cost func(float64) float64) scenario {
	return func(m *sim.Machine, b *balance.Balancer, _ *rand.Rand) float64 {
		m.Cost = cost
		m.Run(b, rounds)
		return m.Efficiency(m.Run(b, measured))
	}
}

func slowdown(m *sim.Machine, b *balance.Balancer, rng *rand.Rand) float64 {
	m.Run(b, 50)
	m.Devices[rng.IntN(len(m.Devices))].Speed /= 2
	m.Run(b, 10)
	return m.Efficiency(m.Run(b, measured))
}

// changingSizes draws sizes from four decades, and measures after 100 of them.
func changingSizes(m *sim.Machine, b *balance.Balancer, rng *rand.Rand) float64 {
	m.Move = 0 // each size has arrays of its own
	sum := 0.0
	for i := range 100 + measured {
		m.Problem.Size = math.Pow(10, 4+4*rng.Float64())
		if steps := m.Run(b, 1); i >= 100 {
			sum += m.Efficiency(steps)
		}
	}
	return sum / measured
}

// contention makes every device up to three times as slow in company, and takes
// in enough rounds to include the retries of idle devices.
func contention(m *sim.Machine, b *balance.Balancer, rng *rand.Rand) float64 {
	for d := range m.Devices {
		m.Devices[d].Slowdown = 2 * rng.Float64()
	}
	m.Run(b, 20)
	return m.Efficiency(m.Run(b, 1000))
}

func askAndTell(b *harness.B) error {
	problem := balance.Problem{Size: 1 << 24, Rows: 4096, Limits: []float64{1, 1}}
	whole, seconds := []float64{16e-3, 4e-3}, make([]float64, 2)
	var balancer balance.Balancer
	samples := make([]float64, 7)
	for i := range samples {
		const rounds = 200_000
		start := time.Now()
		for range rounds {
			for d, share := range balancer.Ask(problem).Shares {
				seconds[d] = share * whole[d]
			}
			balancer.Tell(balance.Round{Seconds: seconds})
		}
		samples[i] = float64(time.Since(start).Nanoseconds()) / rounds
	}
	b.Figure(harness.Figure{Value: harness.Median(samples), Unit: "ns", Target: harness.AtMost(100), Note: "holding a split of two devices"})
	return nil
}
