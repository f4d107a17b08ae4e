package energy_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/param"
)

// each returns the mean time and energy of n calls.
func each(t *testing.T, s *supply, n int, f func() error) energy.Total {
	t.Helper()
	total := s.over(func() {
		for range n {
			require.NoError(t, f())
		}
	})
	return energy.Total{Seconds: total.Seconds / float64(n), Joules: total.Joules / float64(n)}
}

// Each gear below 20 is 2% slower and draws 4% less. Gear 18 cannot run.
func gearbox(t *testing.T, s *supply, rt *hybrid.Runtime, load *float64, noise float64) (*hybrid.Tuner, func() error) {
	gear, rng := param.Int("gear", 0, 20, 8), rand.New(rand.NewPCG(1, 2))
	tuner := hybrid.NewTuner(rt, "gears", gear)
	return tuner, func() error {
		err := tuner.Run(func() error {
			down := float64(20 - gear.Get())
			if down == 2 {
				return hybrid.ErrBadConfig
			}
			s.work(0.01*(1+0.02*down**load)*(1+noise*rng.NormFloat64()), 100*(1-0.04*down))
			return nil
		})
		if err != nil {
			require.ErrorIs(t, err, hybrid.ErrBadConfig)
		}
		return nil
	}
}

func TestTunerSpendsLeastWithinTheBound(t *testing.T) {
	for slowdown, gear := range map[float64]string{0: "20", 7: "17", 15: "13"} {
		for _, noise := range []float64{0, 0.005} {
			synctest.Test(t, func(t *testing.T) {
				s, rt, load := newSupply(0), open(t), 1.0
				m := monitor(t, rt, s.meter(""))
				require.ErrorIs(t, m.Minimize(-1), energy.ErrInvalid)
				require.NoError(t, m.Minimize(slowdown))
				tuner, step := gearbox(t, s, rt, &load, noise)
				each(t, s, 1500, step)
				assert.Equal(t, gear, tuner.Report().Best["gear"], "%v%%, noise %v", slowdown, noise)
				assert.LessOrEqual(t, each(t, s, 5000, step).Seconds, 0.01*(1+slowdown/100+0.002))
				assert.InDelta(t, slowdown, tuner.Report().Outcome.Slowdown, 1.6)

				load = 3 // low gears now cost more time, while the top one costs the same
				each(t, s, 1500, step)
				assert.LessOrEqual(t, each(t, s, 5000, step).Seconds, 0.01*(1+slowdown/100+0.002))

				require.NoError(t, m.Close())
				each(t, s, 20, step)
				assert.Equal(t, "20", tuner.Report().Best["gear"])
				assert.Nil(t, tuner.Report().Outcome)
			})
		}
	}
}

// twoCards runs a loop on a hungry card that takes 20 ms for it alone, and a frugal one.
func twoCards(t *testing.T, frugalSeconds float64, covered string) (*supply, *hybrid.Runtime, *energy.Monitor, func() error) {
	const n = 1000
	s := newSupply(20)
	card := func(seconds, watts float64) *simdev.Device {
		return &simdev.Device{Seconds: func(_ *abi.Kernel, points int) float64 {
			return s.draw(seconds*float64(points)/n, watts).Seconds()
		}}
	}
	rt := open(t, hybrid.WithDevices("sim:0,sim:1"), simdev.With(card(0.02, 300), card(frugalSeconds, 10)))
	u, err := hybrid.NewArray[float64](rt, n)
	require.NoError(t, err)
	next, err := hybrid.NewArray[float64](rt, n)
	require.NoError(t, err)
	loop, steps := hybrid.NewFor(rt, "shift"), 0.0
	t.Cleanup(func() {
		got := make([]float64, n)
		require.NoError(t, u.Read(got))
		assert.Equal(t, slices.Repeat([]float64{steps}, n), got)
	})
	return s, rt, monitor(t, rt, s.meter(covered)), func() error {
		steps++
		return loop.Run(t.Context(), k.ShiftOver(hybrid.Range1(0, n), next, u, 0), hybrid.Swap(u, next))
	}
}

func TestLoopsTradeSplitAndDevices(t *testing.T) {
	for _, c := range []struct {
		name                  string
		frugal, slowdown      float64
		covered               string
		leastShare, mostShare float64 // of the frugal card
	}{
		{"the split moves as far as the bound allows", 0.02, 7, "", 0.52, 0.535},
		{"a bound of 0", 0.02, 0, "", 0.495, 0.505},
		{"the hungry card is dropped", 0.001, 7, "", 1, 1},
		{"an unmetered card gets no more", 0.02, 7, "sim:0", 0.495, 0.505},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, rt, m, step := twoCards(t, c.frugal, c.covered)
			scale := int(0.02/c.frugal)/4 + 1
			each(t, s, 50, step)
			fastest := each(t, s, 100, step)
			require.NoError(t, m.Minimize(c.slowdown))
			whole := each(t, s, 1500*scale, step)
			var shares []float64
			now := each(t, s, 200*scale, func() error {
				shares = append(shares, rt.Report().Loop("shift").Devices[1].Share)
				return step()
			})
			slices.Sort(shares)
			share, outcome := shares[len(shares)/2], rt.Report().Loop("shift").Outcome
			t.Logf("%s: share %.3f, fastest %v, searching %v, then %v, %+v", c.name, share, fastest, whole, now, outcome)
			assert.True(t, c.leastShare <= share && share <= c.mostShare, c.name)
			assert.LessOrEqual(t, max(whole.Seconds, now.Seconds), fastest.Seconds*(1.011+c.slowdown/100), c.name)
			assert.LessOrEqual(t, outcome.Slowdown, c.slowdown, c.name)
			assert.InDelta(t, 100*(1-now.Joules/fastest.Joules), outcome.Saving, 1+outcome.Saving/5, c.name)
		})
	}
}

// simulatedHost runs a hand-written kernel whose variants differ only in time and
// power. Its threads contend, so the last ones add much power and little speed.
func simulatedHost(t *testing.T, s *supply, rt *hybrid.Runtime) (loop *hybrid.For, step func() error, best func() map[string]string) {
	const n = 64
	variant := func(name string, seconds, watts, wrong float64) hybrid.Variant {
		var running atomic.Int32
		return hybrid.Variant{Name: name, Go: func(p hybrid.Part) error {
			out, _ := hybrid.Data[float64](p, 0)
			running.Add(1)
			defer running.Add(-1)
			s.work(1e-5, 0) // until the other threads have begun
			threads := float64(running.Load())
			for i := p.Lo[0]; i < p.Hi[0]; i++ {
				out[i] = float64(i) + wrong
			}
			s.work(seconds*float64(p.Hi[0]-p.Lo[0])/n*(0.97*threads+0.03), watts)
			return nil
		}}
	}
	kernel, err := hybrid.NewKernel(hybrid.KernelSpec{
		Name: "fill", Rank: 1, Arrays: []hybrid.ArrayUse{hybrid.Writes("out", hybrid.Index(0))},
		Variants: []hybrid.Variant{
			variant("hot", 0.05, 50, 0), variant("cool", 0.0515, 30, 0), variant("cold", 0.065, 5, 0), variant("wrong", 0.05, 1, 1),
		},
	})
	require.NoError(t, err)
	out, err := hybrid.NewArray[float64](rt, n)
	require.NoError(t, err)
	loop = hybrid.NewFor(rt, "fill")
	return loop, func() error { return loop.Run(t.Context(), kernel.Over(hybrid.Range1(0, n), out)) },
		func() map[string]string { return rt.Report().Loop("fill").Tuning[0].Best }
}

func TestLoopsTradeThreadsAndVariants(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		s, rt := newSupply(5), open(t)
		m := monitor(t, rt, s.meter("cpu"))
		_, step, best := simulatedHost(t, s, rt)
		each(t, s, 60, step)
		assert.Equal(t, map[string]string{"fill_variant": "hot", "threads": "2"}, best())
		fastest := each(t, s, 20, step)
		require.NoError(t, m.Minimize(7))
		each(t, s, 100, step)
		assert.Equal(t, map[string]string{"fill_variant": "cool", "threads": "1"}, best())
		now := each(t, s, 100, step)
		t.Log(fastest, now)
		assert.Less(t, now.Seconds, 1.07*fastest.Seconds)
		assert.Less(t, now.Joules, 0.45*fastest.Joules)
	})
}

func TestSlowdownsOfNestedTunersDoNotMultiply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, rt, m, step := twoCards(t, 0.02, "")
		lazy := param.Bool("lazy", false)
		tuner := hybrid.NewTuner(rt, "outer", lazy)
		outer := func() error {
			return tuner.Run(func() error {
				if lazy.Get() { // 5% slower, and cheaper
					s.work(0.0005, 0)
				} else {
					s.draw(0.001, 500)
				}
				return step()
			})
		}
		require.NoError(t, m.Minimize(7))
		each(t, s, 1000, outer)
		now := each(t, s, 600, outer)
		assert.Less(t, now.Seconds, 0.01*1.075, fmt.Sprint(tuner.Report().Best))
		assert.Greater(t, now.Seconds, 0.01*1.02)
	})
}
