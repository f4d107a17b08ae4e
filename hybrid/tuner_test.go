package hybrid_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// ingestJob sleeps 5 ms, with noise, at its best batch in the mode "scan".
type ingestJob struct {
	*hybrid.Tuner
	batch *param.Parameter[int]
	mode  *param.Parameter[string]
	best  float64
	rng   *rand.Rand
}

func newIngestJob(rt *hybrid.Runtime) *ingestJob {
	j := &ingestJob{
		batch: param.Int("batch", 1, 4096, 64), mode: param.Choice("mode", "map", "sort", "scan"),
		best: 700, rng: rand.New(rand.NewPCG(1, 2)),
	}
	j.Tuner = hybrid.NewTuner(rt, "ingest", j.batch, j.mode)
	return j
}

func (j *ingestJob) cost() float64 {
	off := math.Log2(float64(j.batch.Get()) / j.best)
	return (1 + off*off/10) * map[string]float64{"map": 1.5, "sort": 2, "scan": 1}[j.mode.Get()]
}

func (j *ingestJob) step() error {
	time.Sleep(time.Duration(5e6 * j.cost() * (1 + 0.03*j.rng.NormFloat64())))
	return nil
}

// run returns the time of n iterations over the least possible.
func (j *ingestJob) run(t *testing.T, n int) float64 {
	began := time.Now()
	for range n {
		require.NoError(t, j.Run(j.step))
	}
	return time.Since(began).Seconds() / (5e-3 * float64(n))
}

// tuning runs a test in virtual time, with nothing stored.
func tuning(t *testing.T, test func(t *testing.T, rt *hybrid.Runtime)) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	synctest.Test(t, func(t *testing.T) { test(t, open(t, "cpu")) })
}

func TestTunerFindsHoldsAndFollows(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		j := newIngestJob(rt)
		assert.Less(t, j.run(t, 200), 1.25, "the start would take 3.3")
		assert.True(t, j.Holding())
		assert.Less(t, j.cost(), 1.03)

		report := rt.Report()
		require.Len(t, report.Tuners, 1)
		assert.Equal(t, "scan", report.Tuners[0].Best["mode"])
		assert.InDelta(t, 3.3, report.Tuners[0].Gain, 0.5)
		_, err := json.Marshal(report)
		require.NoError(t, err)

		j.best = 40
		assert.Less(t, j.run(t, 200), 1.3)
		assert.Less(t, j.cost(), 1.03)
	})
}

func TestTunerResumesInTheNextRuntime(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		j := newIngestJob(rt)
		j.run(t, 25)
		require.False(t, j.Holding(), "only Close can have saved it")
		best := j.Report().Best
		require.NoError(t, rt.Close())
		assert.ErrorIs(t, j.Run(j.step), hybrid.ErrClosed)

		next := newIngestJob(open(t, "cpu"))
		for range 3 {
			assert.Equal(t, best, map[string]string{"batch": fmt.Sprint(next.batch.Get()), "mode": next.mode.Get()})
			next.run(t, 1)
		}
	})
}

func TestTunerComparesTimeForEachUnitOfWork(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		j := newIngestJob(rt)
		for range 200 {
			n := j.batch.Get()
			require.NoError(t, j.RunN(n, func() error {
				require.Equal(t, n, j.batch.Get(), "a value read before Run is the one that runs")
				time.Sleep(time.Duration(1e4 * float64(n) * j.cost()))
				return nil
			}))
		}
		assert.Less(t, j.cost(), 1.02)
	})
}

func TestTunerErrorsAndPanics(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		j, calls, errNetwork := newIngestJob(rt), 0, errors.New("network")
		for i := range 600 {
			switch i % 3 {
			case 0:
				require.Same(t, errNetwork, j.Run(func() error { calls++; return errNetwork }))
			case 1:
				require.PanicsWithValue(t, "boom", func() { _ = j.Run(func() error { calls++; panic("boom") }) })
			default:
				var returned error
				err := j.Run(func() error {
					if calls++; j.mode.Get() == "scan" {
						returned = fmt.Errorf("no index: %w", hybrid.ErrBadConfig)
						return returned
					}
					return j.step()
				})
				require.Equal(t, returned, err)
			}
		}
		assert.Equal(t, 600, calls)
		assert.InDelta(t, 1.5, j.cost(), 0.05, "the best that ran")

		var err error
		for range 200 {
			err = j.Run(func() error { return hybrid.ErrBadConfig })
			require.ErrorIs(t, err, hybrid.ErrBadConfig)
		}
		assert.ErrorIs(t, err, optimize.ErrAllFailed)
	})
}

func TestTunerConstraintsAndPresets(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		j := newIngestJob(rt)
		j.Constrain(func(c param.Config) bool { return 3000%j.batch.In(c) == 0 }).
			Hint(optimize.Hints{Iterations: 150}).Preset(param.Settings{"mode": "sort"})
		for range 150 {
			require.NoError(t, j.Run(func() error {
				require.Zero(t, 3000%j.batch.Get())
				require.Equal(t, "sort", j.mode.Get())
				return j.step()
			}))
		}
		assert.Contains(t, []int{600, 750}, j.batch.Get())
	})
}

func TestTunerMistakes(t *testing.T) {
	rt := open(t, "cpu")
	good := func() *hybrid.Tuner { return hybrid.NewTuner(rt, "t", param.Bool("b", true)) }
	for _, c := range []struct {
		tuner *hybrid.Tuner
		want  error
	}{
		{hybrid.NewTuner(nil, "t"), hybrid.ErrInvalid},
		{new(hybrid.Tuner), hybrid.ErrInvalid},
		{hybrid.NewTuner(rt, "t", param.Int("n", 9, 1, 5)).Hint(optimize.Hints{}), param.ErrInvalid},
		{good().Constrain(nil), hybrid.ErrInvalid},
		{good().Constrain(func(param.Config) bool { return false }), optimize.ErrNoLegalPoint},
		{good().Hint(optimize.Hints{Quality: 7}), optimize.ErrInvalid},
		{good().Preset(param.Settings{"b": "maybe"}), param.ErrInvalid},
		{good().Preset(param.Settings{"c": "true"}), param.ErrInvalid},
	} {
		assert.ErrorIs(t, c.tuner.Run(func() error { panic("must not run") }), c.want)
		assert.NotEmpty(t, c.tuner.Report().Error)
	}
	assert.ErrorIs(t, good().Run(nil), hybrid.ErrInvalid)

	none := hybrid.NewTuner(rt, "none")
	for range 100 {
		require.NoError(t, none.Run(func() error { return nil }))
	}
}

func TestTunerSharedByGoroutines(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		j := newIngestJob(rt)
		var wg sync.WaitGroup
		for g := range 4 {
			wg.Go(func() {
				time.Sleep(time.Duration(g) * time.Millisecond) // so that some iteration is always running
				for range 300 {
					assert.NoError(t, j.Run(func() error {
						cost := j.cost()
						time.Sleep(time.Duration(5e6 * cost))
						assert.Equal(t, cost, j.cost(), "the values changed during an iteration")
						return nil
					}))
					j.Report()
				}
			})
		}
		wg.Wait()
		assert.Greater(t, j.Report().Gain, 3.2)

		j.Restart()
		require.NoError(t, j.Run(func() error {
			require.NoError(t, j.batch.Set(1))
			assert.Less(t, j.run(t, 20), 1.5, "a Run inside a Run keeps the outer values, and waits for it only once")
			return nil
		}))
		assert.Equal(t, 1, j.batch.Get())
	})
}

func TestForOwnsParameters(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		loop, delay := hybrid.NewFor(rt, "loop"), param.Int("delay", 1, 9, 9)
		tuner := loop.Tune(delay)
		step := hybrid.Do(func() error {
			time.Sleep(time.Duration(delay.Get()) * time.Millisecond)
			return nil
		})
		for i := range 100 {
			require.NoError(t, loop.Repeat(t.Context(), 1+i%5, step))
		}
		assert.Equal(t, "1", tuner.Report().Best["delay"])
	})
}

func TestTunersThatShareAParameterLeaveItStill(t *testing.T) {
	tuning(t, func(t *testing.T, rt *hybrid.Runtime) {
		shared, own := param.Int("shared", 1, 64, 8), param.Int("own", 1, 64, 8)
		outer, seen := hybrid.NewTuner(rt, "outer", shared), map[int]bool{}
		var inner *hybrid.Tuner
		for range 50 {
			require.NoError(t, outer.Run(func() error {
				value := shared.Get()
				seen[value] = true
				if inner == nil {
					inner = hybrid.NewTuner(rt, "inner", shared, own)
				}
				for range 5 {
					require.NoError(t, inner.Run(func() error {
						time.Sleep(time.Second / time.Duration(shared.Get()+own.Get()))
						require.Equal(t, value, shared.Get())
						return nil
					}))
					require.Equal(t, value, shared.Get())
				}
				return nil
			}))
		}
		require.Greater(t, len(seen), 2)

		require.NoError(t, outer.Run(func() error {
			value := shared.Get()
			inner.Constrain(func(c param.Config) bool { return shared.In(c) != value })
			require.ErrorIs(t, inner.Run(func() error { return nil }), param.ErrInvalid)
			require.NoError(t, shared.Set(value%64+1))
			require.Equal(t, value, shared.Get())
			return nil
		}))
		require.Equal(t, shared.Info().Value, fmt.Sprint(shared.Get()))
	})
}

// Rank 0 is slow for small values and the others for large ones, and rank 2 cannot run with some.
func TestRanksTuneTogether(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	for range 2 { // the second starts from what is stored
		synctest.Test(t, func(t *testing.T) {
			onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
				n := param.Int("n", 1, 64, 2)
				tuner := hybrid.NewTuner(rt, "together", n)
				iterate := func() {
					value := n.Get()
					err := tuner.Run(func() error {
						time.Sleep(time.Duration([]int{64 / n.Get(), n.Get(), n.Get()}[rt.Rank()]) * time.Millisecond)
						require.NoError(t, rt.Agree(fmt.Sprint(n.Get(), tuner.Holding(), tuner.Report().Best), nil))
						if rt.Rank() == 2 && n.Get() > 12 {
							return hybrid.ErrBadConfig
						}
						return nil
					})
					require.Equal(t, value > 12, errors.Is(err, hybrid.ErrBadConfig), "%v", err)
				}
				for range 200 {
					iterate()
				}
				require.Contains(t, []string{"7", "8", "9"}, tuner.Report().Best["n"])
				tuner.Restart()
				iterate()
				iterate()
				tuner.Pause(true)
				iterate()
				tuner.Constrain(func(c param.Config) bool { return n.In(c) < 5 })
				iterate()
				require.Less(t, n.Get(), 5)
			})
		})
	}
}

func TestATunerThatMeetsNoRankIsItsOwn(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		onRanks(t, 2, nil, func(rt *hybrid.Runtime) {
			job := newIngestJob(rt)
			job.run(t, 400+rt.Rank())
			require.Equal(t, "scan", job.Report().Best["mode"])
		})
	})
}
