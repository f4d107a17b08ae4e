package policy

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/speed"
)

// paperSites has accelerators that are only a description.
type paperSites struct {
	devices    []*accelerators.Device
	compileErr error
}

func (s *paperSites) Devices() []*accelerators.Device { return s.devices }
func (*paperSites) Pins() []float64                   { return nil }
func (*paperSites) Discover()                         {}
func (*paperSites) Wait(context.Context) error        { return nil }

func (s *paperSites) Compile(context.Context, *chain.Binding, *accelerators.Device, launch.Config, bool) (bool, error) {
	return s.compileErr == nil, s.compileErr
}

const points, pointBytes = 1 << 20, 8

// rig has a tracker choose for one call, which is never run.
type rig struct {
	*Tracker
	t *testing.T
}

func newRig(t *testing.T, work abi.Work, sites *paperSites) rig {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	log := slog.New(slog.DiscardHandler)
	m := &execute.Machine{Pool: &pool.Pool{}, Memory: &memory.Manager{}}
	a, err := m.Memory.Describe(reflect.TypeFor[[pointBytes]byte](), []int{points})
	require.NoError(t, errors.Join(err, a.Allocate(1), m.Memory.Register(a)))
	a.Store().Touch()
	c := chain.NewCall(&abi.Kernel{Name: "k", Rank: 1, Work: work, Arrays: []abi.Array{{Rank: 1}}}, 1, 0)
	c.Box, c.Arrays[0] = footprint.Box{Rank: 1, Hi: footprint.PerAxis{points}}, a
	b := (&chain.Cache{Memory: m.Memory}).NewBinding(nil)
	require.NoError(t, b.Check([]*chain.Call{c}))
	p := &Policy{Sites: sites, Thresholds: execute.DefaultThresholds(), Log: log, Untuned: true, Cores: func() int { return 4 }}
	return rig{p.NewLoop("loop").Track(execute.New(m, b, "loop"), AnySite), t}
}

// round makes up the timings of sites that take some seconds for a whole step.
func (r rig) round(ctx context.Context, seconds ...float64) Round {
	round, err := r.Begin(ctx, 1000, 1000)
	require.NoError(r.t, err)
	timings, steps := &r.x.Timings, float64(round.Steps)
	for site, share := range r.x.Choice.Shares {
		timings.Sites[site] = execute.SiteTiming{Seconds: share * seconds[site] * steps, Points: int(share * points * steps)}
		timings.Wall = max(timings.Wall, timings.Sites[site].Seconds)
	}
	r.x.Ops[0].Speed.Observe(4*seconds[0], points)
	require.NoError(r.t, r.End(round.Steps))
	return round
}

func oneDevice(bytes int) *paperSites {
	info := device.Info{Kind: device.CUDA, Memory: bytes, MaxBuffer: bytes, MaxBlock: 256, Units: 8}
	return &paperSites{devices: []*accelerators.Device{{ID: "cuda:0", Site: 1, Info: info}}}
}

func TestSharesFollowSpeedsWithinLimits(t *testing.T) {
	broken := oneDevice(1 << 30)
	broken.compileErr = errors.New("no such instruction")
	for name, c := range map[string]struct {
		sites  *paperSites
		share  float64
		reason string
	}{
		"three times as fast": {oneDevice(1 << 30), 0.75, ""},
		"room for half":       {oneDevice(points * pointBytes / 2), memoryShare / 2, ""},
		"cannot compile":      {broken, 0, "no such instruction"},
	} {
		r := newRig(t, abi.WorkFixed, c.sites)
		for range 60 {
			r.round(context.Background(), 3e-3, 1e-3)
		}
		state := r.loop.State().Devices[1]
		assert.InDelta(t, c.share, state.Share, 0.02, name)
		assert.Equal(t, c.reason, state.Reason, name)
	}
}

func TestRoundsThatCanBeCancelledAreShort(t *testing.T) {
	const step = 20e-3
	for _, work := range []abi.Work{abi.WorkFixed, abi.WorkByArguments, abi.WorkByData} {
		r := newRig(t, work, &paperSites{})
		longest := 0
		for i := range 20 {
			round := r.round(t.Context(), step)
			assert.True(t, i > 0 || round.Steps == 1, "the first step is timed alone")
			if !round.Stepwise {
				longest = max(longest, round.Steps)
			}
		}
		assert.LessOrEqual(t, float64(longest)*step, cancelWithin)
		assert.Equal(t, work != abi.WorkByData, longest > 1, "steps run together only if their time is foreseeable")
	}
}

func TestTheRestOfARunIsNoTrialOfDeepTiles(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "tile_steps=24")
	r := newRig(t, abi.WorkFixed, &paperSites{})
	r.loop.policy.Untuned, r.loop.policy.Thresholds.CoreCache = false, 1<<10
	r.round(context.Background(), 1e-4)
	for _, c := range []struct {
		left, n int
		trial   bool
	}{{24, 24, true}, {12, 24, false}, {23, 24, true}, {13, 26, true}, {deepSteps - 1, deepSteps, true}, {8, 1000, false}} {
		round, err := r.Begin(context.Background(), c.left, c.n)
		require.NoError(t, err)
		require.Equal(t, 24, r.x.Choice.Host.Depth)
		r.x.Timings.Wall = 1e-4 * float64(round.Steps)
		r.x.Timings.Sites[0] = execute.SiteTiming{Seconds: r.x.Timings.Wall, Points: points * round.Steps}
		require.NoError(t, r.End(round.Steps))
		assert.Equal(t, c.trial, !r.tuners[0].open, "%d of %d steps", c.left, c.n)
	}
}

func TestFewerThreadsWhileACoreIsTaken(t *testing.T) {
	var limit threadLimit
	// speedups gives that of each limit over one thread, and usage how often each was used.
	usage := func(speedups map[int]float64) map[int]int {
		used := map[int]int{}
		for range 1000 {
			n := limit.current()
			used[n]++
			limit.observe(&window{limit: n, points: 1, serial: 1, seconds: 1 / speedups[n]}, 2)
		}
		return used
	}
	quiet, crowded := map[int]float64{0: 1.8, 1: 1}, map[int]float64{0: 0.5, 1: 1}
	assert.Zero(t, usage(quiet)[1])
	assert.Greater(t, usage(crowded)[1], 970)
	assert.Greater(t, usage(quiet)[0], 850)
}

func TestOneSlowWindowLimitsThreadsOnlyBriefly(t *testing.T) {
	limit, limited := threadLimit{wait: mostWait, waited: mostWait}, 0
	for i := range 200 {
		n, speedup := limit.current(), 1.8
		switch {
		case n == 1:
			speedup, limited = 1, limited+1
		case i == 0:
			speedup = 0.5
		}
		limit.observe(&window{limit: n, points: 1, serial: 1, seconds: 1 / speedup}, 2)
	}
	assert.Positive(t, limited)
	assert.Less(t, limited, leastWait)
}

// Tiled calls have no pace, so fewer threads are tried. With those the steps are no longer short.
func TestATrialOfFewerThreadsEnds(t *testing.T) {
	for name, onDevices := range map[string]bool{"steps grow long": false, "a device joins": true} {
		r := newRig(t, abi.WorkFixed, &paperSites{})
		r.round(t.Context(), 1.5e-3)
		r.loop.policy.Untuned, r.x.Ops[0].Speed = false, speed.Estimate{}
		limited := 0
		for range 2000 {
			r.stepSeconds, r.x.Host.Forked = 1.5e-3, true
			if r.window.limit != 0 {
				r.stepSeconds, r.x.Choice.OnDevices = 3e-3, onDevices
				limited++
			}
			r.watchThreads(r.stepSeconds, 1)
		}
		assert.Positive(t, limited, name)
		assert.Less(t, limited, 100, name)
	}
}

func TestTunersOnOtherDevicesOfAKindAreRelated(t *testing.T) {
	r := newRig(t, abi.WorkFixed, &paperSites{})
	r.round(t.Context(), 1e-3)
	keysOn := func(kind device.Kind, name string) [][]string {
		d := &accelerators.Device{ID: string(kind) + ":0", Info: device.Info{Kind: kind, Name: name}}
		return r.relatedKeys(&knobs{site: d.ID, kind: kind}, []*accelerators.Device{d})
	}
	keys := keysOn(device.CUDA, "old")
	assert.Contains(t, keysOn(device.CUDA, "new"), keys[2])
	assert.NotContains(t, keysOn(device.CUDA, "new"), keys[0])
	assert.NotContains(t, keysOn(device.OpenCL, "old"), keys[2])

	r.learner.class.points++
	assert.Contains(t, keysOn(device.CUDA, "old"), keys[0], "at another size")
	assert.NotContains(t, keysOn(device.CUDA, "old"), keys[1])
}
