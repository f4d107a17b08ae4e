package hybrid_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/param"
)

func TestThreadsMeansAtMost(t *testing.T) {
	for _, c := range []struct {
		procs   int
		setting string
		most    int
	}{{16, "threads=8", 8}, {16, "threads=7", 7}, {2, "threads=4", 2}, {1, "sleep.threads=1000", 1}} {
		simulate(t, c.procs, func(t *testing.T) {
			t.Setenv("TROIKA_PARAMS", c.setting)
			var mu sync.Mutex
			var busy, most int
			count := func(change int) {
				mu.Lock()
				defer mu.Unlock()
				busy += change
				most = max(most, busy)
			}
			kernel, err := hybrid.NewKernel(hybrid.KernelSpec{Name: "sleep", Rank: 1, Variants: []hybrid.Variant{{Go: func(p hybrid.Part) error {
				count(1)
				defer count(-1)
				time.Sleep(time.Duration(p.Hi[0]-p.Lo[0]) * time.Millisecond)
				return nil
			}}}})
			require.NoError(t, err)
			require.NoError(t, hybrid.NewFor(open(t, "cpu"), "sleep").Repeat(t.Context(), 2, kernel.Over(hybrid.Range1(0, 64))), c.setting)
			assert.Equal(t, c.most, most, c.setting)
		})
	}
}

func TestABadSettingIsReportedBeforeTheFirstStep(t *testing.T) {
	for _, setting := range []string{"threads=0", "threads=many", "form=abacus", "tile_steps=5", "tile_kib=-1"} {
		t.Setenv("TROIKA_PARAMS", setting)
		rt := open(t, "cpu")
		u, next := zeros[float64](t, rt, 1<<18), zeros[float64](t, rt, 1<<18)
		err := hybrid.NewFor(rt, "count").Repeat(t.Context(), 10, plusOne(next, u), hybrid.Swap(u, next))
		if err == nil && setting == "form=abacus" { // a build without cgo has only one form
			continue
		}
		require.ErrorIs(t, err, param.ErrInvalid, setting)
		same(t, make([]float64, 1<<18), read(t, u), setting)
	}
}

func TestRanksSeeAVariableThatADoChanges(t *testing.T) {
	defer func(gain float64) { k.Gain = gain }(k.Gain)
	k.Gain = 2
	onRanks(t, 2, nil, func(rt *hybrid.Runtime) {
		a := from(t, rt, slices.Repeat([]float64{1}, 100))
		raise := hybrid.Do(func() error { // these ranks share one process, and so the variable
			require.NoError(t, rt.Agree("before", nil))
			if rt.Rank() == 0 {
				k.Gain++
			}
			return rt.Agree("after", nil)
		})
		require.NoError(t, hybrid.NewFor(rt, "amplify").Repeat(t.Context(), 3, k.AmplifyOver(hybrid.Range1(0, 100), a), raise))
		same(t, slices.Repeat([]float64{2 * 3 * 4}, 100), read(t, a))
	})
}

func TestTasksSeeAVariableThatAnEarlierTaskChanges(t *testing.T) {
	defer func(gain float64) { k.Gain = gain }(k.Gain)
	k.Gain = 2
	rt, proceed := open(t, "cpu"), make(chan bool)
	q, a := newQueue(t, rt), from(t, rt, []float64{1})
	amplify, raise := k.AmplifyOver(hybrid.Range1(0, 1), a), hybrid.Do(func() error { k.Gain++; return nil })
	q.timed(func() {
		q.add(hybrid.Do(func() error { <-proceed; return nil }))
		q.add(amplify)
		q.add(raise.Using(hybrid.Out(&k.Gain)))
		q.add(amplify, raise, amplify)
		q.add(amplify)
		close(proceed)
	})
	assert.Equal(t, []float64{2 * 3 * 4 * 4}, read(t, a))
}

func TestABadSettingForADeviceYetToBeFoundIsReportedFirst(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "exchange_steps=3")
	rt := open(t, "", &simdev.Device{})
	a := zeros[float64](t, rt, 1000)
	require.ErrorIs(t, hybrid.NewFor(rt, "count").Repeat(t.Context(), 10, plusOne(a, a)), param.ErrInvalid)
	same(t, make([]float64, 1000), read(t, a))
}
