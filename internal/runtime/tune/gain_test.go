package tune_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/param"
)

func TestTheGainIsThatOfTheValuesInUse(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	j.run(200)
	assert.Empty(t, j.State().GainNote)

	require.NoError(t, j.tile.Set(1))
	require.NoError(t, j.threads.Set(8))
	j.Skip(j.Begin())
	assert.Equal(t, "not measured yet", j.State().GainNote)
	j.run(20)
	assert.InDelta(t, 2.4/2.9, j.State().Gain, 1e-9, "the pins are slower than the start")
	assert.Contains(t, j.State().GainNote, "pinned")

	j.threads.Release()
	j.run(200)
	assert.InDelta(t, 2.4/2.5, j.State().Gain, 1e-9)

	j.tile.Release()
	j.run(20)
	assert.InDelta(t, 2.4, j.State().Gain, 1e-9)
	assert.Empty(t, j.State().GainNote)
}

func TestAnOldGainSaysThatItIs(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	j.run(200)
	assert.Equal(t, "measured in an earlier run", newJob(t, 1024, tune.Options{}).State().GainNote)

	j.Pause(true)
	j.pace *= 2
	j.run(20)
	assert.Equal(t, "not measured under the present conditions", j.State().GainNote)
}

func TestRelatedTunersTryEachOthersValuesFirst(t *testing.T) {
	freshStore(t)
	related := tune.Options{Related: [][]string{{"jobs"}}}
	newJob(t, 1024, related).run(200)

	firstTrial := func(opts tune.Options, maxTile int) [2]int {
		j := &job{tile: param.Int("tile", 1, maxTile, 4, param.PowersOfTwo()), threads: param.Int("threads", 1, 8, 8), pace: 5e-3}
		var err error
		j.Tuner, err = tune.New("another", []string{"key"}, []param.Any{j.tile, j.threads}, opts)
		require.NoError(t, err)
		require.Equal(t, initial, j.values(), "advice is not taken on trust")
		for j.State().Trials == 0 {
			j.run(1)
		}
		return j.values()
	}
	assert.Equal(t, best, firstTrial(related, 1024))
	assert.Equal(t, [2]int{4, 4}, firstTrial(related, 16), "a value out of range is left out")
	assert.NotEqual(t, best, firstTrial(tune.Options{Related: [][]string{{"others"}}}, 1024))
}

func TestStartsReplaceThoseOfTheParameters(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{Starts: param.Settings{"tile": "1", "threads": "99"}})
	j.Skip(j.Begin())
	assert.Equal(t, [2]int{1, 8}, j.values())
	j.run(200)
	assert.InDelta(t, 2.9, j.State().Gain, 1e-9)
}
