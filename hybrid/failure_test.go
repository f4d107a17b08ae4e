package hybrid_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

func TestAFailedStepSwapsNothing(t *testing.T) {
	rt := open(t, "cpu")
	x, y, out := from(t, rt, []int{0}), from(t, rt, []int{1}), zeros[int](t, rt, 1)
	err := hybrid.NewFor(rt, "divide").Run(t.Context(), hybrid.Swap(x, y), k.GatherOver(hybrid.Range1(0, 1), out, y, y))
	require.ErrorIs(t, err, hybrid.ErrFault)
	assert.Equal(t, []int{0}, read(t, x))
}

// The host takes over the second device's rows when the first has already
// overwritten its own, of which the second was to get a halo.
func TestARescueSeesHalosFromBeforeTheStep(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "exchange_steps=2")
	for nth := range int64(5) {
		rt := open(t, "sim:0=1,sim:1=1", &simdev.Device{}, failing("upload", 1+nth, errors.New("bus")))
		require.ErrorIs(t, checkWide(t, rt, 200, 9, 12), hybrid.ErrDevice, nth)
	}
}

func TestARunSaysWhenItLosesContents(t *testing.T) {
	rt := open(t, "sim", failing("wait", 1, errors.New("bus")))
	require.ErrorIs(t, newCounter(t, rt, 9).run(1), hybrid.ErrPoisoned)

	// Nobody calls Read for a wrapped slice, so nothing else would.
	mine := errors.New("mine")
	for _, end := range []error{nil, hybrid.Stop, mine} {
		for swaps := range 2 {
			rt := open(t, "sim", failing("download", 1, device.ErrLost))
			u, other := wrap(t, rt, make([]float64, 9)), zeros[float64](t, rt, 9)
			chain := slices.Concat([]hybrid.Call{plusOne(other, other), plusOne(u, u)},
				slices.Repeat([]hybrid.Call{hybrid.Swap(u, other)}, swaps), []hybrid.Call{hybrid.Do(func() error { return end }).Using()})
			err := hybrid.NewFor(rt, "lose").Run(t.Context(), chain...)
			require.ErrorIs(t, err, hybrid.ErrPoisoned, end, swaps)
			assert.Equal(t, errors.Is(end, mine), errors.Is(err, mine))
		}
	}

	// A Do that may read the slice does not run.
	rt = open(t, "sim", failing("download", 1, device.ErrLost))
	u := wrap(t, rt, make([]float64, 9))
	err := hybrid.NewFor(rt, "lose").Run(t.Context(), plusOne(u, u), hybrid.Do(func() error { return mine }))
	require.ErrorIs(t, err, hybrid.ErrPoisoned)
	require.NotErrorIs(t, err, mine)
}

func TestAWrappedArrayThatIsClosedInARunFillsItsSlice(t *testing.T) {
	rt, data := open(t, "sim", &simdev.Device{}), make([]float64, 3)
	u := wrap(t, rt, data)
	require.ErrorIs(t, hybrid.NewFor(rt, "close").Run(t.Context(), plusOne(u, u), hybrid.Do(u.Close)), hybrid.ErrClosed)
	assert.Equal(t, []float64{1, 1, 1}, data)
}

func TestCancellingARunThatWaitsForAWrappedArray(t *testing.T) {
	var once atomic.Bool
	inside, leave, left := make(chan bool), make(chan bool), make(chan error)
	rt := open(t, "sim", &simdev.Device{Fail: func(op string) error {
		if op == "launch" && !once.Swap(true) {
			inside <- true
			<-leave
		}
		return nil
	}})
	u, loop := wrap(t, rt, make([]float64, 9)), hybrid.NewFor(rt, "wait")
	go func() { left <- loop.Run(t.Context(), plusOne(u, u)) }()
	<-inside
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	require.ErrorIs(t, loop.Run(ctx, plusOne(u, u)), context.DeadlineExceeded)
	close(leave)
	require.NoError(t, <-left)
}

// The scheduler remembers where a task put its result, and that leads to the array.
func TestAClosedRuntimeIsCollected(t *testing.T) {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	state := &struct {
		u   *hybrid.Array[float64]
		sum float64
	}{u: zeros[float64](t, rt, 9)}
	q := hybrid.NewTask(rt, "dot")
	require.NoError(t, errors.Join(q.Submit(t.Context(), k.DotOver(hybrid.Range1(0, 9), state.u, state.u, &state.sum)), q.Wait(t.Context()), rt.Close()))
	gone := weak.Make(rt)
	require.Eventually(t, func() bool { runtime.GC(); return gone.Value() == nil }, time.Minute, time.Millisecond)
}

func TestAnArrayThatIsFilledIsNotCopiedFirst(t *testing.T) {
	const n = 1000
	for nth := range int64(3) { // the launch that fails, if any
		sim := &simdev.Device{}
		if nth > 0 {
			sim = failing("launch", nth, errors.New("busy"))
		}
		rt := open(t, "sim", sim)
		in, out, most, q := zeros[float64](t, rt, n), from(t, rt, noise[float64](1, n)), zeros[float64](t, rt, n), hybrid.NewTask(rt, "fill")
		require.NoError(t, q.Submit(t.Context(), plusOne(out, in), k.ShiftOver(hybrid.Range1(1, n), most, out, 0)))
		require.Equal(t, nth > 0, errors.Is(q.Wait(t.Context()), hybrid.ErrDevice))
		assert.EqualValues(t, 8*(2*n-1), rt.Report().Devices[1].Uploaded)
		same(t, slices.Repeat([]float64{1}, n), read(t, out), nth)
		same(t, append([]float64{0}, slices.Repeat([]float64{2}, n-1)...), read(t, most), nth)
	}
}
