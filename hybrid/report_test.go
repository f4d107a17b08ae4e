package hybrid_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/param"
)

func sleeping(d *time.Duration) hybrid.Call {
	return hybrid.Do(func() error { time.Sleep(*d); return nil })
}

func TestALoopsTimeIsWhole(t *testing.T) {
	for name, c := range map[string]struct {
		runs, steps int
		pause       func(step int) time.Duration
		within      float64
	}{
		"many small runs": {100_000, 1, func(int) time.Duration { return 300 }, 0.005},
		"uneven runs":     {100_000, 1, func(step int) time.Duration { return time.Duration(100 + step%4*400) }, 0.1},
		"one long run":    {1, 10_000, func(int) time.Duration { return 300 }, 0.02},
		"a rare long Do":  {20_000, 1, func(step int) time.Duration { return time.Duration(300 + step%1000/999*1e8) }, 0.06},
	} {
		synctest.Test(t, func(t *testing.T) {
			rt, step := open(t, "cpu"), 0
			call := k.SpinOver(hybrid.Range1(0, 4), zeros[uint32](t, rt, 4), 1)
			wait := hybrid.Do(func() error { time.Sleep(c.pause(step)); step++; return nil })
			loop, began := hybrid.NewFor(rt, name), time.Now()
			for range c.runs {
				require.NoError(t, loop.Repeat(t.Context(), c.steps, call, wait))
			}
			r := rt.Report().Loop(name)
			assert.InEpsilon(t, time.Since(began).Seconds(), r.Seconds, c.within, name)
			require.Len(t, r.Calls, 2)
			assert.Regexp(t, `^Do at report_test.go:\d+$`, r.Calls[1].Name)
			assert.Greater(t, r.Calls[1].TimeShare, 0.99, name)
		})
	}
}

func TestTimesPerStepAreCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt, pause := open(t, "cpu"), time.Duration(0)
		loop, wait := hybrid.NewFor(rt, "loop"), sleeping(&pause)
		loop.Tune(param.Int("batch", 1, 4, 1))
		for _, c := range []struct {
			pause time.Duration
			runs  int
		}{{time.Millisecond, 3000}, {150 * time.Millisecond, 1}, {2 * time.Millisecond, 70}, {40 * time.Millisecond, 16}} {
			pause = c.pause
			for range c.runs {
				require.NoError(t, loop.Run(t.Context(), wait))
			}
			r := rt.Report()
			assert.InEpsilon(t, pause.Seconds(), r.Loop("loop").StepSeconds, 1e-3)
			assert.InEpsilon(t, pause.Seconds(), r.Tuners[0].IterationSeconds, 1e-3)
		}
		time.Sleep(time.Minute)
		assert.InEpsilon(t, 60, rt.Report().Loop("loop").IdleSeconds, 1e-3)
	})
}

func TestSharesOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := open(t, "sim", &simdev.Device{Seconds: func(_ *abi.Kernel, points int) float64 { return 1e-6 * float64(points) }})
		a, b := zeros[float64](t, rt, 3000), zeros[float64](t, rt, 3000)
		shift, wait := k.ShiftOver(hybrid.Range1(0, 3000), a, b, 0), sleeping(new(time.Millisecond))
		require.NoError(t, hybrid.NewFor(rt, "main").Repeat(t.Context(), 30, shift, hybrid.Swap(a, b), wait))
		require.NoError(t, hybrid.NewFor(rt, "other").Repeat(t.Context(), 40, wait))
		r := rt.Report()
		main := r.Loop("main")
		assert.InDeltaSlice(t, []float64{0.75, 0.25}, []float64{main.TimeShare, r.Loop("other").TimeShare}, 0.01)
		require.Len(t, main.Calls, 2)
		assert.InDeltaSlice(t, []float64{0.75, 0.25}, []float64{main.Calls[0].TimeShare, main.Calls[1].TimeShare}, 0.01)
		assert.InEpsilon(t, 16/1e-6/1e9, main.Calls[0].GBps, 0.01)
		assert.InEpsilon(t, 0.75*16/1e-6/1e9, main.GBps, 0.01)
		assert.Equal(t, "function", r.Loop("other").Limit)
		assert.Regexp(t, `\nmain +75% +4 ms +0.012 .*\n  Shift +75% +3 ms +0.016 `, r.String())
		_, err := json.Marshal(r)
		require.NoError(t, err)
	})
}

// bytesInAStep undoes the division by time.
func bytesInAStep(c hybrid.CallReport) float64 { return 1e9 * c.GBps * c.StepSeconds }

func TestBytesOfACall(t *testing.T) {
	const n = 200
	rt := open(t, "cpu")
	u, v, ints := zeros[float64](t, rt, n, n), zeros[float64](t, rt, n, n), from(t, rt, slices.Repeat([]int{1}, n*n))
	inside := hybrid.Range2(1, n-1, 1, n-1)
	for i, c := range []struct {
		call     hybrid.Call
		elements int
	}{
		{k.HeatOver(inside, v, u, 0.1), n*n + (n-2)*(n-2)},
		{k.WallsOver(hybrid.Range1(0, n), u), 4 * n},
		{k.TotalOver(hybrid.Range2(0, 10, 0, n), u, new(float64)), 10 * n},
		{k.RestrictOver(hybrid.Range2(1, n/2-1, 1, n/2-1), v, u), 3 * (n/2 - 2) * (n/2 - 2)},
		{k.GatherOver(hybrid.Range1(0, n), zeros[int](t, rt, n), ints, from(t, rt, make([]int, n))), 3 * n},
	} {
		name := fmt.Sprint(i)
		require.NoError(t, hybrid.NewFor(rt, name).Run(t.Context(), c.call))
		call := rt.Report().Loop(name).Calls[0]
		assert.InEpsilon(t, 8*c.elements, bytesInAStep(call), 0.02, call.Name)
		assert.Equal(t, call.Name == "Gather", call.Rough)
	}
}

func TestFlopsOfACall(t *testing.T) {
	const n = 200
	rt := open(t, "cpu")
	u, v, all := zeros[float64](t, rt, n, n), zeros[float64](t, rt, n, n), hybrid.Range2(0, n, 0, n)
	for i, c := range []struct {
		call  hybrid.Call
		flops int
	}{
		{k.HeatOver(hybrid.Range2(1, n-1, 1, n-1), v, u, 0.1), 7 * (n - 2) * (n - 2)},
		{k.TotalOver(all, u, new(float64)), n * n},
		{k.TransposeOver(all, v, u), 0},
	} {
		name := fmt.Sprint(i)
		require.NoError(t, hybrid.NewFor(rt, name).Run(t.Context(), c.call))
		call := rt.Report().Loop(name).Calls[0]
		assert.InDelta(t, c.flops, 1e9*call.Gflops*call.StepSeconds, 1, call.Name)
	}
}

func TestAdviceOnVectors(t *testing.T) {
	const n = 1 << 14
	rt := open(t, "cpu")
	call := k.TallyOver(hybrid.Range1(0, n), zeros[int32](t, rt, 8), zeros[float64](t, rt, 8, 8), zeros[int](t, rt, n), zeros[float64](t, rt, n))
	require.NoError(t, hybrid.NewFor(rt, "tally").Run(t.Context(), call))
	want := `^Tally is (not vectorised|vectorised only in part): \w+ is added to lane by lane$`
	if strings.Contains(rt.Report().Devices[0].Name, "without cgo") {
		want = `^built without cgo`
	}
	assert.Regexp(t, want, strings.Join(rt.Report().Loop("tally").Advice, "\n"))
}

func TestRowsOfLongChainsAndRoutines(t *testing.T) {
	rt := open(t, "cpu")
	a := zeros[uint32](t, rt, 64)
	calls := append(slices.Repeat([]hybrid.Call{k.SpinOver(hybrid.Range1(0, 64), a, 1)}, 100), kernels.SortCall(a))
	require.NoError(t, hybrid.NewFor(rt, "long").Run(t.Context(), calls...))
	rows := rt.Report().Loop("long").Calls
	require.Len(t, rows, 2)
	assert.Equal(t, []any{"Spin", 100, "kernels.SortCall"}, []any{rows[0].Name, rows[0].Count, rows[1].Name})
	assert.InEpsilon(t, 100*64*8, bytesInAStep(rows[0]), 1e-6)
	assert.InDelta(t, 1, rows[0].TimeShare+rows[1].TimeShare, 1e-6)
}

func TestAdvice(t *testing.T) {
	t.Setenv("TROIKA_TUNE", "off")
	const n = 1000
	synctest.Test(t, func(t *testing.T) {
		sim := &simdev.Device{Seconds: func(*abi.Kernel, int) float64 { return 1e-3 }, CopySeconds: func(int) float64 { return 4e-3 }}
		rt := open(t, "sim", sim)
		all, inside, sum := hybrid.Range2(0, 10, 0, n), hybrid.Range2(1, 9, 1, n-1), new(float64)
		size := max(runtime.GOMAXPROCS(0)*200, n) // rows, for more than the caches hold
		u, v := zeros[float64](t, rt, size, n), zeros[float64](t, rt, size, n)
		temp, err := hybrid.NewTemp[float64](rt, size, n)
		require.NoError(t, err)
		heat, swap, do := k.HeatOver(inside, v, u, 0.1), hybrid.Swap(u, v), hybrid.Do(func() error { return nil })
		for _, c := range []struct {
			runs, steps int
			calls       []hybrid.Call
			advice      string
		}{
			{1, 8, []hybrid.Call{heat, swap}, `^$`},
			{1, 8, []hybrid.Call{heat, swap, do}, `^the Do at report_test.go:\d+ stops tiling[^\n]*$`},
			{20, 1, []hybrid.Call{heat, swap}, `^each run is one step[^\n]*$`},
			{2, 1, []hybrid.Call{heat, k.TotalOver(inside, v, sum)}, `^each step writes and then reads Heat's next; .* NewTemp [^\n]*$`},
			{2, 1, []hybrid.Call{heat, k.TotalOver(all, v, sum)}, `^$`}, // it reads what Heat does not write
			{2, 1, []hybrid.Call{k.HeatOver(inside, temp, u, 0.1), k.TotalOver(inside, temp, sum)}, `^$`},
			{2, 1, []hybrid.Call{k.HeatOver(inside, wrap(t, rt, make([]float64, n*n), n, n), u, 0.1)}, `^wrapped arrays cross .*Heat's next[^\n]*$`},
		} {
			name := fmt.Sprint(len(rt.Report().Loops))
			for range c.runs {
				require.NoError(t, hybrid.NewFor(rt, name).Repeat(t.Context(), c.steps, c.calls...))
			}
			loop := rt.Report().Loop(name)
			assert.Regexp(t, c.advice, strings.Join(loop.Advice, "\n"), name)
			if strings.Contains(c.advice, "wrapped") {
				assert.Equal(t, "copies", loop.Limit)
			}
		}
	})
}

func TestAdviceOnABadPin(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		seconds := 1e-3
		rt := open(t, "sim", &simdev.Device{Seconds: func(*abi.Kernel, int) float64 { return seconds }})
		spin := k.SpinOver(hybrid.Range1(0, 4096), zeros[uint32](t, rt, 4096), 1)
		run := func() hybrid.Report {
			for range 100 {
				require.NoError(t, hybrid.NewFor(rt, "spin").Run(t.Context(), spin))
			}
			return rt.Report()
		}
		before := run().Loop("spin")
		assert.Empty(t, before.Advice)
		p := before.Tuning[0].Params[0]
		require.NoError(t, rt.Steer(hybrid.Steering{Set: param.Settings{p.Name: p.Choices[0]}}))
		seconds = 3e-3
		after := run()
		assert.Equal(t, []string{"steps on sim:0 take 3.0 times as long with " + p.Name + " pinned; release the pins"}, after.Loop("spin").Advice)
		assert.Regexp(t, `(?s)0.33x \(see note\).*its gain is against the start`, after.String())
	})
}

func TestADeviceWithNoShareSaysWhy(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	var lose atomic.Bool
	compiled := make(chan struct{})
	rt := open(t, "", &simdev.Device{
		Seconds: func(*abi.Kernel, int) float64 { return 0.02 },
		Fail: func(op string) error {
			if op == "compile" {
				<-compiled
			} else if op == "launch" && lose.Load() {
				return device.ErrLost
			}
			return nil
		},
	})
	require.NoError(t, rt.WaitDevices(t.Context()))
	state := zeros[uint32](t, rt, 1<<16)
	runUntil := func(name string, points int, reason string) hybrid.LoopReport {
		t.Helper()
		for range 3000 {
			require.NoError(t, hybrid.NewFor(rt, name).Repeat(t.Context(), 4, k.SpinOver(hybrid.Range1(0, points), state, 50)))
			if loop := rt.Report().Loop(name); strings.HasPrefix(loop.Devices[1].Reason, reason) {
				assert.Zero(t, loop.Devices[1].Share)
				assert.Empty(t, loop.Devices[0].Reason)
				return loop
			}
		}
		require.Failf(t, "another reason", "want %q, not %+v", reason, rt.Report().Loop(name).Devices)
		return hybrid.LoopReport{}
	}
	runUntil("small", 4, "too small a loop")
	runUntil("large", 1<<16, "compiling")
	close(compiled)
	for _, tuner := range runUntil("large", 1<<16, "slower").Tuning {
		if tuner.Device != "cpu" {
			assert.NotEqual(t, "searching", tuner.Phase, tuner.ID)
		}
	}
	lose.Store(true)
	runUntil("another", 1<<16, "failed: ")
	assert.Contains(t, rt.Report().String(), "small@sim:0  ")

	rt = open(t, "cpu=0,sim=1", &simdev.Device{})
	require.NoError(t, hybrid.NewFor(rt, "pinned").Run(t.Context(), k.SpinOver(hybrid.Range1(0, 4), zeros[uint32](t, rt, 4), 1)))
	assert.Regexp(t, `pinned@cpu +sits out: its share is pinned at 0`, rt.Report().String())
}

func TestAChainThatIsTiledFromItsFirstStepIsOfferedToDevices(t *testing.T) {
	const n = 4000
	rt := open(t, "", &simdev.Device{})
	require.NoError(t, rt.WaitDevices(t.Context()))
	u, v := zeros[float64](t, rt, n, n), zeros[float64](t, rt, n, n) // mostly untouched
	heat, walls := k.HeatOver(hybrid.Range2(1, n/10, 1, n-1), v, u, 0.1), k.WallsOver(hybrid.Range1(0, n/10), v)
	require.NoError(t, hybrid.NewFor(rt, "heat").Repeat(t.Context(), 4, heat, walls, hybrid.Swap(u, v)))
	assert.NotContains(t, rt.Report().Loop("heat").Devices[1].Reason, "too small")
}

func TestTheReportSaysWhyTheLatestRunEnded(t *testing.T) {
	rt := open(t, "cpu")
	ctx, cancel := context.WithCancelCause(t.Context())
	loop, interrupt := hybrid.NewFor(rt, "loop"), hybrid.Do(func() error { cancel(errors.New("Ctrl-C")); return nil })
	require.Error(t, loop.Repeat(ctx, 5, interrupt))
	assert.Regexp(t, "after 1 of 5 steps.*Ctrl-C", rt.Report().Loop("loop").Error)
	require.NoError(t, loop.Run(t.Context(), interrupt))
	assert.Empty(t, rt.Report().Loop("loop").Error)
}

func TestCeilingsAreMeasuredBetweenSteps(t *testing.T) {
	rt := open(t, "cpu")
	if strings.Contains(rt.Report().Devices[0].Name, "without cgo") {
		t.Skip("Go's loops cannot measure them")
	}
	u, v := zeros[float64](t, rt, 300, 300), zeros[float64](t, rt, 300, 300)
	var report hybrid.Report
	look := hybrid.Do(func() error {
		if report = rt.Report(); report.Devices[0].Ceilings.Gflops64 > 0 && report.Loop("heat").Steps > 0 {
			return hybrid.Stop
		}
		return nil
	})
	require.NoError(t, hybrid.NewFor(rt, "heat").Repeat(t.Context(), 1e6, k.HeatOver(hybrid.Range2(1, 299, 1, 299), v, u, 0.1), look))
	ceilings, heat := report.Devices[0].Ceilings, report.Loop("heat").Calls[0]
	assert.Greater(t, ceilings.CacheGBps, 1.0)
	assert.InEpsilon(t, heat.GBps, heat.OfMemory*ceilings.MemoryGBps+heat.OfCache*ceilings.CacheGBps, 1e-6)
	assert.Contains(t, report.String(), "CEILINGS OF")
}

func TestCeilingsOfACUDADevice(t *testing.T) {
	rt, _ := twoCUDADevices(t, "cuda:0")
	ceilings := rt.Report().Devices[1].Ceilings // the stand-in has an H100's clocks and bus
	assert.InDelta(t, 3352, ceilings.MemoryGBps, 1)
	assert.Positive(t, ceilings.Gflops64)
	assert.Equal(t, 2*ceilings.Gflops64, ceilings.Gflops32)
}
