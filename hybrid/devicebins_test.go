package hybrid_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// evenTally returns a call that adds 10 to each of some counts, and those counts.
func evenTally(t *testing.T, rt *hybrid.Runtime, bins int) (hybrid.Call, *hybrid.Array[int32]) {
	keys, counts := make([]int, 10*bins), zeros[int32](t, rt, bins)
	for i := range keys {
		keys[i] = i % bins
	}
	all, values := hybrid.Range1(0, len(keys)), from(t, rt, noise[float64](1, len(keys)))
	return k.TallyOver(all, counts, zeros[float64](t, rt, bins, 2), from(t, rt, keys), values), counts
}

func requireAll(t *testing.T, want int32, counts *hybrid.Array[int32]) {
	t.Helper()
	for bin, got := range read(t, counts) {
		require.Equal(t, want, got, "bin %d", bin)
	}
}

func TestACallWithBinsWaitsOnceAndAllocatesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		asked := map[string]int{}
		sim := &simdev.Device{Fail: func(op string) error {
			mu.Lock()
			defer mu.Unlock()
			asked[op]++
			return nil
		}}
		rt := open(t, "sim:0", sim)
		few, fewCounts := evenTally(t, rt, 7)
		many, manyCounts := evenTally(t, rt, 5000)
		loop := hybrid.NewFor(rt, "tally")
		require.NoError(t, loop.Run(t.Context(), few, many))

		const steps, calls = 5, 10
		held := sim.Held()
		clear(asked)
		require.NoError(t, loop.Repeat(t.Context(), steps, few, many))
		require.Equal(t, map[string]int{"launch": calls, "download": 2 * calls, "wait": calls}, asked)
		require.Equal(t, held, sim.Held())
		requireAll(t, 10*(1+steps), fewCounts)
		requireAll(t, 10*(1+steps), manyCounts)

		time.Sleep(time.Minute)
		require.Less(t, sim.Held(), held, "sums that are not used again are freed")
	})
}

// Whichever device fails, and whenever, the counts are right or the run fails.
func TestBinsCountOnceWhenADeviceFails(t *testing.T) {
	for _, op := range []string{"alloc", "launch", "download", "wait"} {
		for _, cause := range []error{errors.New("refused"), device.ErrLost} {
			for failing := range 2 {
				sims := []*simdev.Device{{}, {}}
				var armed sync.Once
				sims[failing].Fail = func(asked string) (err error) {
					if asked == op {
						armed.Do(func() { err = cause })
					}
					return err
				}
				rt := open(t, "cpu=1,sim=2", sims...)
				call, counts := evenTally(t, rt, 500)
				if err := hybrid.NewFor(rt, "tally").Run(t.Context(), call); err == nil {
					requireAll(t, 10, counts)
				} else {
					require.ErrorIs(t, err, cause, op)
				}
			}
		}
	}
}
