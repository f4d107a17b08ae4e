package hybrid_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

func TestSteerIsAllOrNothing(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "b.size=3")
	rt := open(t, "cpu")
	x, y := param.Int("size", 1, 9, 1), param.Int("size", 1, 5, 1)
	a := hybrid.NewTuner(rt, "a.1", x).Constrain(func(c param.Config) bool { return x.In(c) != 4 })
	hybrid.NewTuner(rt, "b", y)
	set := func(s param.Settings) error { return rt.Steer(hybrid.Steering{Set: s}) }

	require.NoError(t, set(param.Settings{"SIZE": "2", "a.1@user.size": "8"}))
	assert.ErrorIs(t, set(param.Settings{"size": "7"}), param.ErrInvalid)
	assert.ErrorIs(t, set(param.Settings{"size": "4"}), optimize.ErrNoLegalPoint)
	assert.ErrorIs(t, set(param.Settings{"size": "1", "c.size": "1"}), hybrid.ErrUnknownName)
	assert.ErrorIs(t, set(param.Settings{"size": "1", "Size": "2"}), param.ErrInvalid)
	require.NoError(t, a.Run(func() error {
		require.NoError(t, set(param.Settings{"a.1.size": "9"}))
		assert.Equal(t, [2]int{8, 2}, [2]int{x.Get(), y.Get()}, "an iteration keeps its values")
		return nil
	}))
	assert.Equal(t, 9, x.Get())

	release := hybrid.Steering{Release: []string{"b.size", "b.size"}}
	require.NoError(t, rt.Steer(release))
	assert.Equal(t, 3, y.Get(), "the environment's pin is next")
	require.NoError(t, rt.Steer(release))
	assert.False(t, y.Info().Pinned)

	require.NoError(t, rt.Close())
	assert.ErrorIs(t, rt.Steer(release), hybrid.ErrClosed)
}

// watched returns a loop on two devices, and a function that runs it and returns its sum.
func watched(t *testing.T) (*hybrid.Runtime, func(steps int) float64) {
	const n = 96
	rt := open(t, "cpu=1,sim=1", &simdev.Device{})
	u, next := from(t, rt, noise[float64](1, n*n), n, n), zeros[float64](t, rt, n, n)
	loop, inner := hybrid.NewFor(rt, "heat"), hybrid.Range2(1, n-1, 1, n-1)
	return rt, func(steps int) (sum float64) {
		assert.NoError(t, loop.Repeat(t.Context(), steps, testkernels.HeatOver(inner, next, u, 0.2), hybrid.Swap(next, u)))
		assert.NoError(t, hybrid.NewFor(rt, "total").Run(t.Context(), testkernels.TotalOver(inner, u, &sum)))
		return sum
	}
}

func TestSteeringTheRuntimesConstantsKeepsTheBits(t *testing.T) {
	_, plain := watched(t)
	rt, steered := watched(t)
	require.Equal(t, plain(8), steered(8))

	groups := map[string]int{} // of steps between exchanges, on both devices
	for _, depth := range []string{"1", "16"} {
		require.NoError(t, rt.Steer(hybrid.Steering{Set: param.Settings{"heat@all.exchange_steps": depth}}))
		timeline := rt.StartTimeline()
		require.Equal(t, plain(64), steered(64))
		timeline.Stop()
		for _, e := range traceOf(t, timeline) {
			if e.Name == "Heat" {
				groups[depth]++
			}
		}
	}
	assert.Equal(t, 2*64, groups["1"])
	assert.Less(t, groups["16"], 2*48)

	var steering sync.WaitGroup
	steering.Go(func() {
		for _, tuner := range rt.Report().AllTuners() {
			for _, p := range tuner.Params {
				name := tuner.ID + "." + p.Name
				for _, value := range p.Choices {
					assert.NoError(t, rt.Steer(hybrid.Steering{Set: param.Settings{name: value}, Pause: []string{tuner.ID}}))
				}
				assert.NoError(t, rt.Steer(hybrid.Steering{Release: []string{name}, Restart: []string{"*"}}))
			}
		}
	})
	got := steered(200)
	steering.Wait()
	require.Equal(t, plain(200), got)
}

type traceEvent struct {
	Ph, Name, Cat string
	Pid, Tid      int
	Ts, Dur       float64
	Args          struct {
		Name          string
		Points, Bytes int64
	}
}

func traceOf(t *testing.T, timeline *hybrid.Timeline) []traceEvent {
	var text bytes.Buffer
	_, err := timeline.WriteTo(&text)
	require.NoError(t, err)
	var trace struct{ TraceEvents []traceEvent }
	require.NoError(t, json.Unmarshal(text.Bytes(), &trace))
	return trace.TraceEvents
}

func TestTimelineAccountsForTheWork(t *testing.T) {
	rt, run := watched(t)
	timeline, stopped := rt.StartTimeline(), rt.StartTimeline()
	stopped.Stop()
	run(1)
	require.Empty(t, traceOf(t, stopped))

	devices, totals := map[int]string{}, map[string]int64{}
	for _, e := range traceOf(t, timeline) {
		if e.Name == "process_name" {
			devices[e.Pid] = e.Args.Name
		}
		totals[devices[e.Pid]+" "+e.Name] += e.Args.Points + e.Args.Bytes
		totals[e.Name]++
	}
	report := rt.Report()
	for _, d := range report.Loop("heat").Devices {
		assert.Equal(t, d.Points, totals[d.ID+" Heat"])
	}
	assert.InEpsilon(t, report.Devices[1].Uploaded, totals["sim:0 upload"], 0.1, "rows may be padded")
	assert.Positive(t, totals["wait for other devices"])
}

func TestReportAsText(t *testing.T) {
	rt, run := watched(t)
	run(3)
	hybrid.NewFor(rt, "a\tb\n\x1b[2J\u202e\xff")
	(*engine.Runtime)(rt).SetSection("extra", func() any { return map[string]any{"answer": 42} })
	text := rt.Report().String()
	assert.Regexp(t, `\nheat +3 +[\d.]+ \pL?s +[\d.]+ \pL?s +cpu 50%, sim:0 50%\n`, text)
	assert.Regexp(t, `\ncpu +144 KiB`, text)
	assert.Contains(t, text, `a\tb\n\x1b[2J\u202e\xff`)
	assert.Contains(t, text, "EXTRA\nanswer  42\n")
}

func TestTunersLogTheirDecisions(t *testing.T) {
	var log strings.Builder
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"), hybrid.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	require.NoError(t, err)
	defer rt.Close()
	tuner := hybrid.NewTuner(rt, "logged", param.Bool("fast", false))
	require.NoError(t, rt.Steer(hybrid.Steering{Set: param.Settings{"fast": "true"}}))
	for !tuner.Holding() {
		require.NoError(t, tuner.Run(func() error { return nil }))
	}
	for _, want := range []string{`"values changed" tuner=logged@user values.fast=false`, `"tuning steered" set=map[fast:true]`, `"tuning settled" tuner=logged@user values.fast=true`} {
		assert.Contains(t, log.String(), want)
	}
}
