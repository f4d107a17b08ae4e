package sortplan

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	cpuQuick = option{method{"cpu", Quick}, 0, 1}
	cpuRadix = option{method{"cpu", Radix}, 0, 3}
	gpuRadix = option{method{"cuda:0", Radix}, 1, 2}
	options  = []option{cpuQuick, cpuRadix, gpuRadix}
	never    = math.Inf(1)
)

// model runs calls whose methods take known seconds, or fail if that is never. Its
// clock may be noisy.
type model struct {
	*learner
	dividing, noise float64
}

func newModel(t *testing.T, key []string, dividing float64) model {
	l, err := newLearner(key, options, dividing, false)
	require.NoError(t, err)
	return model{learner: l, dividing: dividing}
}

// run returns the calls' total seconds, and each option's mean share of the later half.
func (m model) run(calls int, quick, radix, gpu float64) (total float64, shares map[option]float64) {
	const items = 1_000_000
	seconds, rng := map[option]float64{cpuQuick: quick, cpuRadix: radix, gpuRadix: gpu}, rand.New(rand.NewPCG(1, 2))
	shares = map[option]float64{}
	for call := range calls {
		c, took := m.choose(options, items, m.dividing), 0.0
		for i, p := range c.parts {
			c.parts[i].seconds = seconds[p.option] * p.share
			if took = max(took, c.parts[i].seconds); call >= calls/2 {
				shares[p.option] += p.share / float64(calls-calls/2)
			}
		}
		if len(c.parts) > 1 {
			took += m.dividing
		}
		if took == never {
			m.failed(c)
			continue
		}
		m.succeeded(c, took*math.Exp(m.noise*rng.NormFloat64()))
		total += took
	}
	return total, shares
}

func TestExploringCostsLittle(t *testing.T) {
	total, _ := newModel(t, nil, never).run(30, 1, 4, 3)
	assert.InDelta(t, 30, total, 0, "a few calls explore nothing")
	for _, noise := range []float64{0, 0.2} {
		m := newModel(t, nil, never)
		m.noise = noise
		total, _ = m.run(2000, 1, 4, 3)
		assert.Less(t, total, 2000*1.02, "noise %v", noise)
	}
}

func TestTimingsOverruleGuesses(t *testing.T) {
	m := newModel(t, nil, never)
	_, shares := m.run(600, 1, 0.5, 3)
	assert.Greater(t, shares[cpuRadix], 0.95)
	_, shares = m.run(60, 1, 5, 3)
	assert.Greater(t, shares[cpuQuick], 0.9, "after conditions change")
	_, shares = newModel(t, nil, never).run(20, 10, 30, 2)
	assert.Greater(t, shares[gpuRadix], 0.85, "a site that is slower than guessed is soon left")
}

func TestSplitsOnlyWhereThatPays(t *testing.T) {
	_, shares := newModel(t, nil, 0.05).run(20, 1, 4, 3)
	assert.InDelta(t, 0.75, shares[cpuQuick], 0.03)
	assert.InDelta(t, 0.25, shares[gpuRadix], 0.03)
	_, shares = newModel(t, nil, 0.9).run(20, 1, 4, 3)
	assert.InDelta(t, 1, shares[cpuQuick], 1e-9)
}

func TestAFailedMethodIsLeftAndLaterTriedAgain(t *testing.T) {
	m := newModel(t, nil, never)
	_, shares := m.run(100, never, 4, 3)
	assert.Equal(t, 1, m.records[cpuQuick.method].calls)
	assert.Greater(t, shares[gpuRadix], 0.9)
	_, shares = m.run(12000, 1, 4, 3)
	assert.Greater(t, shares[cpuQuick], 0.95)
}

func TestLaterRunsStartFromWhatWasLearned(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	key := []string{"class"}
	for range 40 { // no one run is long enough to pay for a trial
		m := newModel(t, key, 0.05)
		m.run(20, 1, 0.5, 1.5)
		require.NoError(t, m.save())
	}
	_, shares := newModel(t, key, 0.05).run(1, 1, 0.5, 1.5)
	assert.InDelta(t, 0.75, shares[cpuRadix], 0.03)
	assert.InDelta(t, 0.25, shares[gpuRadix], 0.03)

	untuned, err := newLearner(key, options, 0.9, true)
	require.NoError(t, err)
	total, _ := model{learner: untuned, dividing: 0.9}.run(1000, 1, 0.5, 1.5)
	assert.InDelta(t, 1000, total, 0, "untuned, it keeps to the best guess")
}
