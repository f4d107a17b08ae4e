package tune_test

import (
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A job is fastest with a tile of 64 and 4 threads.
type job struct {
	*tune.Tuner
	tile, threads *param.Parameter[int]
	pace          float64
}

func newJob(t *testing.T, maxTile int, opts tune.Options) *job {
	t.Helper()
	j := &job{tile: param.Int("tile", 1, maxTile, 4, param.PowersOfTwo()), threads: param.Int("threads", 1, 8, 8), pace: 5e-3}
	var err error
	j.Tuner, err = tune.New("job", []string{"key"}, []param.Any{j.tile, j.threads}, opts)
	require.NoError(t, err)
	return j
}

func freshStore(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("TROIKA_CACHE", dir)
	return dir
}

func (j *job) values() [2]int { return [2]int{j.tile.Get(), j.threads.Get()} }

func (j *job) run(n int) (timed int) {
	for range n {
		trial := j.Begin()
		cost := 1 + math.Abs(math.Log2(float64(j.tile.Get())/64))/4 + math.Abs(float64(j.threads.Get()-4))/10
		j.Observe(trial, tune.Sample{Seconds: j.pace * cost, Work: 1, Joules: cost * float64(j.threads.Get())})
		if trial.Timed {
			timed++
		}
	}
	return timed
}

var best, initial = [2]int{64, 4}, [2]int{4, 8}

func TestSettlesAndIsRecalledWithoutSave(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	assert.Equal(t, initial, j.values())
	j.run(200)
	assert.True(t, j.Holding())
	assert.Equal(t, best, j.values())

	state := j.State()
	assert.Equal(t, "holding", state.Phase)
	assert.Equal(t, map[string]string{"tile": "64", "threads": "4"}, state.Best)
	assert.Equal(t, map[string]string{"tile": "4", "threads": "8"}, state.Start)
	assert.InDelta(t, 2.4, state.Gain, 1e-9)
	assert.Equal(t, []string{"4", "8"}, state.History[0].Values)

	again := newJob(t, 1024, tune.Options{})
	for range 100 {
		require.Equal(t, best, again.values())
		again.run(1)
	}
	assert.InDelta(t, 2.4, again.State().Gain, 1e-9)
}

func TestAChangedRangeSearchesAgain(t *testing.T) {
	freshStore(t)
	newJob(t, 16, tune.Options{}).run(200)
	wider := newJob(t, 1024, tune.Options{})
	assert.Equal(t, [2]int{16, 4}, wider.values())
	wider.run(200)
	assert.Equal(t, best, wider.values())
	assert.Equal(t, initial, newJob(t, 16, tune.Options{}).values(), "the stored tile is now out of range")
}

func TestADamagedStoreIsAMiss(t *testing.T) {
	dir := freshStore(t)
	newJob(t, 1024, tune.Options{}).run(200)
	key := []string{"job", `["key"]`, "tile", "threads"}
	_, ok := store.Get("tuning", key...)
	require.True(t, ok)

	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		return os.Truncate(path, 40)
	}))
	assert.Equal(t, initial, newJob(t, 1024, tune.Options{}).values())

	for record, first := range map[string][2]int{
		`{"version":1,"best":["64"`:          initial,
		`{"version":2,"best":["64","4"]}`:    initial,
		`{"version":1,"best":["64"]}`:        initial,
		`{"version":1,"best":["63","four"]}`: initial,
		`{"version":1,"best":["8","2"],"gain":-1,"cost":-1,"tried":[{"values":["x"],"ratio":1e308},{"values":["8","2"]}]}`: {8, 2},
	} {
		require.NoError(t, store.Put("tuning", []byte(record), key...))
		j := newJob(t, 1024, tune.Options{})
		assert.Equal(t, first, j.values(), record)
		j.run(200)
		assert.Equal(t, best, j.values(), record)
	}
}

func TestAnUnwritableStoreIsReported(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("TROIKA_CACHE", file)
	j := newJob(t, 1024, tune.Options{})
	j.run(200)
	assert.Equal(t, best, j.values())
	assert.Error(t, j.Save())
	assert.Contains(t, j.State().Error, "saving")
}

func TestPinsLeaveTheRestToTheSearch(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	j.run(7)
	require.NoError(t, j.threads.Set(7))
	for range 200 {
		require.Equal(t, 7, j.threads.Get())
		j.run(1)
	}
	assert.Equal(t, [2]int{64, 7}, j.values())
	j.threads.Release()
	j.run(200)
	assert.Equal(t, best, j.values())
}

func TestEdit(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	require.NoError(t, j.Configure(func(o *tune.Options) {
		o.Constraints = []param.Constraint{func(c param.Config) bool { return j.tile.In(c)*j.threads.In(c) <= 512 }}
	}))
	edit := func(p param.Any, value string) error {
		return tune.Apply([]*tune.Tuner{j.Tuner}, tune.Edit{Param: p, Value: value})
	}
	require.NoError(t, edit(j.tile, "256"))
	assert.Equal(t, 256, j.tile.Get())
	assert.LessOrEqual(t, j.threads.Get(), 2, "the free parameter makes way")

	assert.ErrorIs(t, edit(j.tile, "1024"), optimize.ErrNoLegalPoint)
	assert.ErrorIs(t, edit(j.threads, "3"), optimize.ErrNoLegalPoint)
	assert.ErrorIs(t, edit(j.tile, "3"), param.ErrInvalid)
	j.run(100)
	assert.Equal(t, [2]int{256, 2}, j.values())

	require.NoError(t, j.threads.Set(8))
	trial := j.Begin()
	require.ErrorIs(t, trial.Err, optimize.ErrNoLegalPoint)
	j.End(trial, 1, 1)
	j.tile.Release()
	j.run(100)
	assert.Equal(t, [2]int{64, 8}, j.values())
}

func TestEnvironment(t *testing.T) {
	file := filepath.Join(freshStore(t), "params.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"job": {"tile": 2, "threads": 2}}`), 0o600))
	t.Setenv("TROIKA_PARAMS_FILE", file)
	t.Setenv("TROIKA_PARAMS", "threads=3")
	j := newJob(t, 1024, tune.Options{})
	require.NoError(t, j.Preset(param.Settings{"tile": "1", "threads": "1"}))
	j.run(20)
	assert.Equal(t, [2]int{2, 3}, j.values())

	for _, setting := range []string{"tile=3", "tile", "job.tyle=4"} {
		t.Setenv("TROIKA_PARAMS", setting)
		_, err := tune.New("job", nil, j.Params(), tune.Options{Strict: true})
		require.ErrorIs(t, err, param.ErrInvalid)
		assert.ErrorContains(t, err, "TROIKA_PARAMS:")
	}
}

func TestPauseAndRestart(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	j.Pause(true)
	j.run(50)
	assert.Equal(t, initial, j.values())
	assert.Equal(t, "paused", j.State().Phase)
	j.Pause(false)
	j.run(200)
	trials := j.State().Trials
	j.Restart()
	assert.False(t, j.Holding())
	j.run(200)
	assert.Greater(t, j.State().Trials, trials)
	assert.Equal(t, best, j.values())
}

func TestObjective(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{Objective: func(s tune.Sample) float64 { return s.Joules }})
	j.run(200)
	assert.Equal(t, [2]int{64, 1}, j.values())
}

func TestShortIterationsAreSampled(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	j.pace = 200e-9
	j.run(20_000)
	assert.Less(t, j.run(100_000), 10_000)
	assert.Equal(t, map[string]string{"tile": "64", "threads": "4"}, j.State().Best)
	for !j.Holding() {
		j.run(1)
	}
	assert.Zero(t, testing.AllocsPerRun(100, func() { j.run(1) }))
}

func TestStateStaysSmallAndEncodes(t *testing.T) {
	freshStore(t)
	j := newJob(t, 1024, tune.Options{})
	for i := range 3000 {
		j.Restart()
		if trial := j.Begin(); i%7 == 0 {
			_ = j.Fail(trial)
		} else {
			j.End(trial, []float64{1, 0, math.NaN(), math.Inf(1), -1}[i%5], 1)
		}
	}
	state := j.State()
	assert.Len(t, state.History, 256)
	_, err := json.Marshal(state)
	assert.NoError(t, err)
}
