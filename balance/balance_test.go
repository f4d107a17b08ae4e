package balance_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/troika/troika/balance"
	sim "github.com/troika/troika/internal/testsupport/balancesim"
)

const seeds = 14

// overSeeds checks the mean and the least of an efficiency over seeded runs.
func overSeeds(t *testing.T, mean, least float64, run func(seed uint64, b *balance.Balancer) float64) {
	t.Helper()
	var all []float64
	for seed := range uint64(seeds) {
		all = append(all, run(seed, new(balance.Balancer)))
	}
	t.Logf("mean %.3f, least %.3f (seed %d)", stat.Mean(all, nil), slices.Min(all), slices.Index(all, slices.Min(all)))
	assert.GreaterOrEqual(t, stat.Mean(all, nil), mean)
	assert.GreaterOrEqual(t, slices.Min(all), least)
}

func random(seed uint64) *sim.Machine { return sim.Random(seed, 2+int(seed%7)) }

// pair is a CPU beside a device four times as fast.
func pair(seed uint64) *sim.Machine {
	return sim.New(seed, sim.Device{Speed: 1e9, Fixed: 1e-6}, sim.Device{Speed: 4e9, Fixed: 100e-6})
}

func changes(steps []sim.Step) (n int) {
	for _, s := range steps {
		if s.Changed {
			n++
		}
	}
	return n
}

func last(steps []sim.Step) sim.Step { return steps[len(steps)-1] }

func TestConverges(t *testing.T) {
	overSeeds(t, 0.98, 0.96, func(seed uint64, b *balance.Balancer) float64 {
		m := random(seed)
		m.Run(b, 20)
		return m.Efficiency(m.Run(b, 30))
	})
}

func TestOneFastDeviceAmongSlowOnes(t *testing.T) {
	overSeeds(t, 0.98, 0.96, func(seed uint64, b *balance.Balancer) float64 {
		m := sim.New(seed, slices.Repeat([]sim.Device{{Speed: 1e8}}, 2+int(seed%7))...)
		m.Devices[1].Speed *= 50
		m.Run(b, 20)
		return m.Efficiency(m.Run(b, 30))
	})
}

func TestRecoversWhenADeviceChangesSpeed(t *testing.T) {
	for _, factor := range []float64{0.5, 2} {
		overSeeds(t, 0.98, 0.95, func(seed uint64, b *balance.Balancer) float64 {
			m := random(seed)
			shares := last(m.Run(b, 50)).Shares
			m.Devices[slices.Index(shares, slices.Max(shares))].Speed *= factor
			m.Run(b, 10)
			return m.Efficiency(m.Run(b, 30))
		})
	}
}

func TestFollowsSlowDrift(t *testing.T) {
	overSeeds(t, 0.96, 0.93, func(seed uint64, b *balance.Balancer) float64 {
		m := pair(seed)
		m.Run(b, 30)
		sum := 0.0
		for range 30 {
			m.Devices[1].Speed *= 0.97
			sum += m.Efficiency(m.Run(b, 15))
		}
		return sum / 30
	})
}

func TestUnevenRows(t *testing.T) {
	for name, cost := range map[string]func(float64) float64{"triangle": sim.Triangle, "mandelbrot": sim.Mandelbrot()} {
		t.Run(name, func(t *testing.T) {
			overSeeds(t, 0.975, 0.94, func(seed uint64, b *balance.Balancer) float64 {
				m := random(seed)
				m.Cost = cost
				m.Run(b, 30)
				steps := m.Run(b, 100)
				assert.LessOrEqual(t, changes(steps), 5, "seed %d", seed)
				return m.Efficiency(steps)
			})
		})
	}
}

func TestSharesStayStillUnderNoise(t *testing.T) {
	total := 0
	for seed := range uint64(seeds) {
		m, b := random(seed), new(balance.Balancer)
		m.Run(b, 100)
		steps := m.Run(b, 2000)
		if !slices.Contains(steps[0].Shares, 0) { // idle devices are retried
			total += changes(steps)
			assert.True(t, last(steps).Settled)
		}
	}
	assert.LessOrEqual(t, total, 1, "a late correction is rare, and nothing else moves a share")
}

func TestNeverSlowerThanTheBestDevice(t *testing.T) {
	for name, spoil := range map[string]func(*sim.Machine){
		"shared bus":        func(m *sim.Machine) { m.Devices[0].Slowdown, m.Devices[1].Slowdown = 1, 1 },
		"slight harm":       func(m *sim.Machine) { m.Devices[1].Slowdown = 0.4 },
		"lesser one harmed": func(m *sim.Machine) { m.Devices[0].Speed, m.Devices[0].Slowdown = 8e9, 2 },
		"costly join":       func(m *sim.Machine) { m.Join = 2e-3 },
		"costly launch":     func(m *sim.Machine) { m.Devices[1].Fixed = 30e-3 },
		"useless CPU":       func(m *sim.Machine) { m.Devices[0].Speed = 1e6 },
	} {
		for when, before := range map[string]int{"from the start": 0, "later": 60} {
			t.Run(name+" "+when, func(t *testing.T) {
				overSeeds(t, 0.98, 0.97, func(seed uint64, b *balance.Balancer) float64 {
					m := pair(seed)
					m.Run(b, before)
					spoil(m)
					m.Run(b, 40)
					steps := m.Run(b, 500)
					return m.Efficiency(steps) * m.BestAlone() / m.Best()
				})
			})
		}
	}
}

func TestThresholdsAreLearned(t *testing.T) {
	m, b := pair(1), new(balance.Balancer)
	m.Run(b, 40)
	lower, upper := b.Thresholds()
	assert.Less(t, lower, 0.01)
	assert.Greater(t, upper, 0.85)

	m, b = pair(1), new(balance.Balancer)
	m.Join = 1.5e-3
	assert.Equal(t, 1, last(m.Run(b, 30)).Only)
	lower, upper = b.Thresholds()
	assert.Greater(t, lower, 0.1)
	assert.Less(t, upper, 0.8)
}

func TestSizesThatChangeEveryCall(t *testing.T) {
	overSeeds(t, 0.97, 0.95, func(seed uint64, b *balance.Balancer) float64 {
		m, rng := pair(seed), rand.New(rand.NewPCG(seed, 2))
		sum := 0.0
		for i := range 160 {
			m.Problem.Size = math.Pow(10, 3+5*rng.Float64())
			if steps := m.Run(b, 1); i >= 100 {
				sum += m.Efficiency(steps)
			}
		}
		return sum / 60
	})
}

func TestUnseenSizeSplitsRightAtOnce(t *testing.T) {
	overSeeds(t, 0.97, 0.93, func(seed uint64, b *balance.Balancer) float64 {
		m := pair(seed)
		for _, m.Problem.Size = range []float64{3e5, 3e6, 3e7} {
			m.Run(b, 25)
		}
		seconds, ok := b.Predict(1, 1e7)
		require.True(t, ok)
		assert.InEpsilon(t, 2.6e-3, seconds, 0.15)
		worst := 1.0
		for _, m.Problem.Size = range []float64{2e4, 1e6, 1e7} {
			worst = min(worst, m.Efficiency(m.Run(b, 1)))
		}
		return worst
	})
}

func TestMicrosecondLoopStaysOnOneDevice(t *testing.T) {
	m, b := pair(1), new(balance.Balancer)
	m.Problem.Size = 1000
	for _, s := range m.Run(b, 20000) {
		require.Equal(t, 0, s.Only)
	}
}

func TestDevicesComeAndGo(t *testing.T) {
	overSeeds(t, 0.98, 0.95, func(seed uint64, b *balance.Balancer) float64 {
		m := pair(seed)
		m.Devices = append(m.Devices, sim.Device{Speed: 20e9, Fixed: 50e-6})
		worst := 1.0
		for _, m.Problem.Limits = range [][]float64{{1}, {1, 1}, {1, 1, 1}, {1, 0, 1}, {1, 1, 0.3}, {0, 1, 0}, {1, 1, 1}} {
			steps := m.Run(b, 40)
			for d, limit := range m.Problem.Limits {
				require.LessOrEqual(t, steps[0].Shares[d], limit)
			}
			worst = min(worst, m.Efficiency(steps[20:]))
		}
		return worst
	})
}

func TestIdleDeviceIsTriedAgain(t *testing.T) {
	overSeeds(t, 0.98, 0.95, func(seed uint64, b *balance.Balancer) float64 {
		m := pair(seed)
		m.Devices[1].Fixed = 25e-3
		m.Run(b, 100)
		m.Devices[1].Fixed = 100e-6
		m.Run(b, 500)
		return m.Efficiency(m.Run(b, 100))
	})
}

func TestRowsMoveOnlyWhenItPays(t *testing.T) {
	for remaining, want := range map[int]bool{10: false, 1e6: true} {
		m, b := pair(1), new(balance.Balancer)
		m.Move, m.Problem.Steps = 1e-6, 1e5 // moving all rows costs 5,000 rounds
		before := last(m.Run(b, 40)).Shares[0]
		m.Devices[0].Speed *= 1.5
		m.Problem.Steps = remaining
		assert.Equal(t, want, last(m.Run(b, 40)).Shares[0] != before, "%d steps remain", remaining)
	}
}

func TestBadTimingsAreIgnoredOrOutgrown(t *testing.T) {
	for _, factor := range []float64{0, -1, math.NaN(), math.Inf(1), 100, 0.01} {
		overSeeds(t, 0.975, 0.94, func(seed uint64, b *balance.Balancer) float64 {
			m, round := pair(seed), uint64(0)
			m.Tamper = func(r *balance.Round) {
				if round++; round%14 == (seed+1)%14 {
					r.Seconds[seed/2%2] *= factor
					r.Wall = slices.Max(r.Seconds)
				}
			}
			m.Run(b, 50)
			return m.Efficiency(m.Run(b, 50))
		})
	}
}

// The second device is ready after one round, which ran cold. In company both are slower.
func TestAColdFirstRoundIsNotTakenForTheTimeAlone(t *testing.T) {
	var b balance.Balancer
	problem := balance.Problem{Size: 1e6, Rows: 1000, Limits: []float64{1, 0}}
	b.Ask(problem)
	b.Tell(balance.Round{Seconds: []float64{15e-3, 0}})
	problem.Limits[1] = 1
	for range 30 {
		shares := b.Ask(problem).Shares
		company := 1.0
		if shares[0] > 0 && shares[1] > 0 {
			company = 1.5
		}
		b.Tell(balance.Round{Seconds: []float64{4e-3 * company * shares[0], 40e-3 * company * shares[1]}})
	}
	assert.Equal(t, []float64{1, 0}, b.Ask(problem).Shares)
}
