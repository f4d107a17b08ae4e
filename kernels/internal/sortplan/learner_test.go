package sortplan

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	cpuQuick = option{plan{"cpu", Quick}, 0, 1}
	cpuRadix = option{plan{"cpu", Radix}, 0, 3}
	gpuRadix = option{plan{"cuda:0", Radix}, 1, 2}
)

// simulate runs calls whose plans take known seconds, and returns their total and the last one's parts.
func simulate(t *tuner, calls int, dividing float64, seconds map[option]float64) (total float64, parts []part) {
	const items = 1000
	for range calls {
		var chosen option
		chosen, parts = t.choose(class{}, []option{cpuQuick, cpuRadix, gpuRadix}, items, dividing)
		took := 0.0
		for _, p := range parts {
			took = max(took, seconds[p.option]*p.share)
		}
		if chosen.plan == split {
			took += dividing
			for _, p := range parts {
				t.learnPace(class{}, p.plan.site, items, seconds[p.option])
			}
		}
		t.learn(class{}, chosen, items, took)
		total += took
	}
	return total, parts
}

func TestExploringCostsLittle(t *testing.T) {
	seconds := map[option]float64{cpuQuick: 1, cpuRadix: 4, gpuRadix: 3}
	total, _ := simulate(newTuner(), 30, math.Inf(1), seconds)
	assert.InDelta(t, 30, total, 0, "a few calls explore nothing")
	total, _ = simulate(newTuner(), 2000, math.Inf(1), seconds)
	assert.Less(t, total, 2000*1.02)
}

func TestTimingsOverruleGuesses(t *testing.T) {
	tuner := newTuner()
	_, parts := simulate(tuner, 300, math.Inf(1), map[option]float64{cpuQuick: 1, cpuRadix: 0.5, gpuRadix: 3})
	assert.Equal(t, []part{{cpuRadix, 1}}, parts)
	_, parts = simulate(tuner, 300, math.Inf(1), map[option]float64{cpuQuick: 1, cpuRadix: 5, gpuRadix: 3})
	assert.Equal(t, []part{{cpuQuick, 1}}, parts, "after conditions change")
}

func TestSplitsOnlyWhereThatPays(t *testing.T) {
	seconds := map[option]float64{cpuQuick: 1, cpuRadix: 4, gpuRadix: 3}
	_, parts := simulate(newTuner(), 20, 0.05, seconds)
	if assert.Len(t, parts, 2) {
		assert.InDelta(t, 0.75, parts[0].share, 0.01)
	}
	_, parts = simulate(newTuner(), 20, 0.9, seconds)
	assert.Equal(t, []part{{cpuQuick, 1}}, parts)
}
