package hybrid_test

import (
	"errors"
	"slices"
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

func TestBinsOnOneDeviceNeedNoWaitAndAllocateNothing(t *testing.T) {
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
		require.Equal(t, calls, asked["launch"])
		require.LessOrEqual(t, asked["wait"], 2, "one round may find out how long a step is")
		require.Zero(t, asked["download"]+asked["alloc"])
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

func TestSplitBinsWaitOnceForEachCall(t *testing.T) {
	asked := map[string]int{}
	rt := open(t, "cpu=1,sim=1", &simdev.Device{Fail: func(op string) error {
		asked[op]++
		return nil
	}})
	call, counts := evenTally(t, rt, 500)
	loop := hybrid.NewFor(rt, "tally")
	require.NoError(t, loop.Run(t.Context(), call))

	const steps = 5
	clear(asked)
	require.NoError(t, loop.Repeat(t.Context(), steps, call))
	require.Equal(t, map[string]int{"launch": steps, "download": 2 * steps, "wait": steps}, asked)
	requireAll(t, 10*(1+steps), counts)
}

// tallies is a step whose bins are swapped, and of several sizes.
type tallies struct {
	step   []hybrid.Call
	counts *hybrid.Array[int32]
	a, b   *hybrid.Array[float64]
}

// newTallies puts some further calls in the middle of the step.
func newTallies(t *testing.T, rt *hybrid.Runtime, middle ...hybrid.Call) *tallies {
	const bins, points = 37, 400
	keys := make([]int, points)
	for i := range keys {
		keys[i] = i * i % bins
	}
	counts := from(t, rt, make([]int32, bins))
	a, b := from(t, rt, noise[float64](1, 2*bins), bins, 2), from(t, rt, noise[float64](2, 2*bins), bins, 2)
	all, at, values := hybrid.Range1(0, points), from(t, rt, keys), from(t, rt, noise[float64](3, points))
	step := []hybrid.Call{
		k.TallyOver(all, counts, a, at, values),
		k.TallyOver(all, zeros[int32](t, rt, 3*bins), zeros[float64](t, rt, 3*bins, 2), at, values),
		hybrid.Swap(a, b),
		k.TallyOver(hybrid.Range1(0, 9), counts, a, at, values),
		hybrid.Swap(a, b),
		k.TallyOver(all, counts, b, at, values),
		hybrid.Swap(a, b),
	}
	return &tallies{slices.Insert(step, 3, middle...), counts, a, b}
}

// requireSteps compares the bins with the CPU's after so many steps.
func (got *tallies) requireSteps(t *testing.T, steps int, what ...any) {
	t.Helper()
	rt := open(t, "cpu")
	want := newTallies(t, rt)
	require.NoError(t, hybrid.NewFor(rt, "tallies").Repeat(t.Context(), steps, want.step...))
	same(t, read(t, want.counts), read(t, got.counts), what...)
	same(t, read(t, want.a), read(t, got.a), what...)
	same(t, read(t, want.b), read(t, got.b), what...)
}

func TestBinsHaveTheSameBitsWhereverTheyAreSettled(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		const steps = 21
		all := newTallies(t, rt)
		require.NoError(t, hybrid.NewFor(rt, "tallies").Repeat(t.Context(), steps, all.step...))
		all.requireSteps(t, steps)
	})
}

// The host takes over from a device that was to settle the bins, at whichever call it stops.
func TestTheHostSettlesWhatADeviceCannot(t *testing.T) {
	for _, middle := range [][]hybrid.Call{nil, {hybrid.Do(func() error { return nil })}} {
		for _, op := range []string{"alloc", "upload", "launch"} {
			for nth := range int64(7) {
				const steps = 6
				rt := open(t, "sim", failing(op, 1+nth, errors.New("refused")))
				all := newTallies(t, rt, middle...)
				err := hybrid.NewFor(rt, "tallies").Repeat(t.Context(), steps, all.step...)
				require.ErrorIs(t, err, hybrid.ErrDevice, "%s %d", op, nth)
				all.requireSteps(t, stepsOf(err, steps), op, nth, err)
			}
		}
	}
}

func TestAFaultPoisonsBins(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		counts, keys := zeros[int32](t, rt, 3), from(t, rt, []int{0, 1, 2, 3})
		call := k.TallyOver(hybrid.Range1(0, 4), counts, zeros[float64](t, rt, 3, 2), keys, zeros[float64](t, rt, 4))
		require.ErrorIs(t, hybrid.NewFor(rt, "tally").Repeat(t.Context(), 3, call), hybrid.ErrFault)
		require.ErrorIs(t, counts.Read(make([]int32, 3)), hybrid.ErrPoisoned)

		call, counts = evenTally(t, rt, 3)
		require.NoError(t, hybrid.NewFor(rt, "tally").Run(t.Context(), call))
		requireAll(t, 10, counts)
	})
}
