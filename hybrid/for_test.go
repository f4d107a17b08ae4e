package hybrid_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

func TestEveryCellOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		loop := hybrid.NewFor(rt, "bump")
		for _, n := range [][3]int{{1, 2, 131072}, {1, 131072, 2}, {131072, 1, 2}, {5, 7, 11}, {1, 1, 1}} {
			u := zeros[uint8](t, rt, n[:]...)
			require.NoError(t, loop.Run(t.Context(),
				k.BumpOver(hybrid.Range3(0, n[0], 0, n[1], 0, n[2]), u), k.BumpOver(hybrid.Range3(0, 9, 99, 99, 0, 9), u)))
			same(t, slices.Repeat([]uint8{1}, u.Len()), read(t, u), n)
		}
		count, sum := -1, -1
		require.NoError(t, loop.Run(t.Context(), k.CountOver(hybrid.Range1(5, 5), &count, &sum)))
		assert.Equal(t, [2]int{0, 0}, [2]int{count, sum})
		require.NoError(t, loop.Run(t.Context(), k.CountOver(hybrid.Range1(-5, 9).Checker(1), &count, &sum)))
		assert.Equal(t, [2]int{7, 7}, [2]int{count, sum})
	})
}

func TestRootsSubnormalsAndSignedZeros(t *testing.T) {
	minusZero := math.Copysign(0, -1)
	check := func(t *testing.T, rt *hybrid.Runtime) {
		const copies = 9 // enough to fill vectors
		in := slices.Repeat([]float64{2, 1 + 0x1p-51, 0x1p-1074, 0x1p-1022, minusZero}, copies)
		out := zeros[float64](t, rt, len(in), 3)
		require.NoError(t, hybrid.NewFor(rt, "delicate").Run(t.Context(), k.DelicateOver(hybrid.Range1(0, len(in)), out, from(t, rt, in))))
		require.NoError(t, differ("out", slices.Repeat([]float64{
			math.Sqrt2, 1, 2,
			1 + 0x1p-52, 0.5 + 0x1p-52, 1 + 0x1p-51,
			0x1p-537, 0, 0x1p-1074,
			0x1p-511, 0x1p-1023, 0x1p-1022,
			minusZero, minusZero, 0,
		}, copies), read(t, out)))
	}
	everywhere(t, check)
	t.Run("stand-in", func(t *testing.T) {
		rt, _ := twoCUDADevices(t, "cuda:0")
		check(t, rt)
	})
}

func TestPast32Bits(t *testing.T) {
	testenv.Big(t)
	for _, devices := range []string{"cpu", "cpu=0.9,opencl:0=0.1", "cuda:0"} {
		t.Run(devices, func(t *testing.T) {
			rt := open(t, devices)
			const n = 3_000_000_000
			var count, sum int
			require.NoError(t, hybrid.NewFor(rt, "count").Run(t.Context(), k.CountOver(hybrid.Range1(0, n), &count, &sum)))
			assert.Equal(t, [2]int{n, n / 2 * (n - 1)}, [2]int{count, sum})

			data := make([]uint8, 4200<<20)
			u := wrap(t, rt, data, 4200, 1024, 1024)
			require.NoError(t, hybrid.NewFor(rt, "bump").Run(t.Context(), k.BumpOver(hybrid.Range3(0, 4200, 0, 1024, 0, 1024), u)))
			assert.Equal(t, len(data), countOnes(data))
		})
	}
}

func TestPinnedSharesAreKept(t *testing.T) {
	for _, devices := range []string{"cpu=0.3,sim=0.7", "cpu=0.3,opencl:0=0.7", "cpu=3,cuda:0=7"} {
		t.Run(devices, func(t *testing.T) {
			var sims []*simdev.Device
			if devices == "cpu=0.3,sim=0.7" {
				sims = []*simdev.Device{{}}
			}
			t.Setenv("TROIKA_TUNE", "off")
			rt := open(t, devices, sims...)
			const n, steps = 1002, 24
			u, next := from(t, rt, noise[float64](1, n*n), n, n), zeros[float64](t, rt, n, n)
			require.NoError(t, hybrid.NewFor(rt, "heat").Repeat(t.Context(), steps,
				k.HeatOver(hybrid.Range2(1, n-1, 1, n-1), next, u, 0.2), hybrid.Swap(next, u)))
			report := rt.Report()
			assert.EqualValues(t, steps*300, report.Loop("heat").Devices[0].Rows)
			assert.EqualValues(t, steps*700, report.Loop("heat").Devices[1].Rows)
			assert.InDelta(t, 0.7, report.Loop("heat").Devices[1].Share, 1e-9)

			// The device holds its slab, and after the first upload only halos move.
			const whole = 2 * 8 * n * n
			assert.Less(t, float64(report.Devices[1].Held), 0.76*whole)
			assert.Less(t, float64(report.Devices[1].Uploaded), 0.76*whole)
			assert.Less(t, float64(report.Devices[1].Downloaded), 0.04*whole)
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	rt := open(t, "cpu")
	data := noise[float64](1, 64)
	u, v, line := from(t, rt, data, 8, 8), zeros[float64](t, rt, 8, 8), zeros[float64](t, rt, 64)
	closed, foreign := zeros[float64](t, rt, 8, 8), zeros[float64](t, open(t, "cpu"), 8, 8)
	require.NoError(t, closed.Close())
	inner, shared := hybrid.Range2(1, 7, 1, 7), make([]float64, 65)
	low, high := wrap(t, rt, shared[:64]), wrap(t, rt, shared[1:])
	for _, c := range []struct {
		call hybrid.Call
		is   error
		text string
	}{
		{k.HeatOver(hybrid.Range2(1, 8, 1, 7), v, u, 1), hybrid.ErrRange, "kernels.go:14"},
		{k.HeatOver(hybrid.Range2(5, 2, 1, 7), v, u, 1), hybrid.ErrInvalid, "reversed"},
		{k.HeatOver(hybrid.Range2(0, math.MaxInt, 0, 7), v, u, 1), hybrid.ErrInvalid, "limit"},
		{k.HeatOver(inner, v, line, 1), hybrid.ErrInvalid, "u has rank 2"},
		{k.HeatOver(inner, v, nil, 1), hybrid.ErrInvalid, "u is nil"},
		{k.HeatOver(inner, v, closed, 1), hybrid.ErrClosed, "Heat: u"},
		{k.HeatOver(inner, v, foreign, 1), hybrid.ErrInvalid, "another Runtime"},
		{k.HeatOver(inner, u, u, 1), hybrid.ErrOverlap, "Swap"},
		{k.RelaxOver(inner, u), hybrid.ErrOverlap, "Checker"},
		{k.FoldOver(hybrid.Range1(0, 8), line), hybrid.ErrOverlap, "accumulate"},
		{k.UndeclaredOver(hybrid.Range1(0, 8), line), hybrid.ErrOverlap, "add accumulate=counts to the directive; or else mark"},
		{k.ShiftOver(hybrid.Range1(0, 9), line, line, 8), hybrid.ErrOverlap, "Shift"},
		{k.ShiftOver(hybrid.Range1(0, 9), line, line, math.MaxInt), hybrid.ErrRange, "overflows"},
		{k.ShiftOver(hybrid.Range1(0, 9), high, low, 0), hybrid.ErrOverlap, "Shift"},
		{k.TotalOver(inner, u, nil), hybrid.ErrInvalid, "result 1 is nil"},
		{hybrid.Swap(u, line), hybrid.ErrInvalid, "[8 8] and [64]"},
		{hybrid.Swap(low, high), hybrid.ErrOverlap, "Swap"},
		{hybrid.Do(nil), hybrid.ErrInvalid, "nil function"},
		{hybrid.Call{}, hybrid.ErrInvalid, "call 2"},
	} {
		err := hybrid.NewFor(rt, "bad").Run(t.Context(), k.HeatOver(inner, u, v, 1), c.call)
		require.ErrorIs(t, err, c.is, c.text)
		require.ErrorContains(t, err, c.text)
		same(t, data, read(t, u), c.text)
	}
	require.ErrorIs(t, hybrid.NewFor(rt, "bad").Repeat(t.Context(), -1), hybrid.ErrInvalid)
}

func TestOneMemoryByTwoNames(t *testing.T) {
	rt := open(t, "cpu")
	loop, data := hybrid.NewFor(rt, "alias"), make([]float64, 12)
	all, tail := wrap(t, rt, data), wrap(t, rt, data[4:])
	require.NoError(t, loop.Repeat(t.Context(), 2,
		k.ShiftOver(hybrid.Range1(0, 4), all, all, 8), k.ShiftOver(hybrid.Range1(4, 8), tail, all, -4),
		k.ShiftOver(hybrid.Range1(0, 4), tail, all, 4), k.DotOver(hybrid.Range1(0, 4), all, all, &data[4])))
	assert.Equal(t, []float64{3, 3, 3, 3, 36, 2, 2, 2, 4, 4, 4, 4}, data)
}

func TestPointersAreLoadedAtEachStart(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		in, out := from(t, rt, []float64{0, 1, 2, 3, 4, 5}), zeros[float64](t, rt, 3)
		by, sum, sums := 0, 0.0, []float64(nil)
		err := hybrid.NewFor(rt, "slide").Repeat(t.Context(), 9,
			k.ShiftByOver(hybrid.Range1(0, 3), out, in, &by), k.DotOver(hybrid.Range1(0, 3), out, out, &sum),
			hybrid.Do(func() error { by, sums = by+1, append(sums, sum); return nil }))
		require.ErrorIs(t, err, hybrid.ErrRange)
		require.ErrorContains(t, err, "after 4 of 9 steps")
		assert.Equal(t, []float64{5, 14, 29, 50}, sums)
		assert.Equal(t, []float64{3, 4, 5}, read(t, out))
	})
}

func TestDo(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		data, box := make([]float64, 4), hybrid.Range1(0, 4)
		u, next, loop := wrap(t, rt, data), zeros[float64](t, rt, 4), hybrid.NewFor(rt, "do")
		var sum float64
		require.NoError(t, loop.Repeat(t.Context(), 100, k.ShiftOver(box, next, u, 0), hybrid.Swap(u, next), hybrid.Do(func() error {
			// Reading into the wrapped slice must not hurt the array that has it now.
			require.NoError(t, u.Read(data))
			require.Equal(t, data[0]-1, read(t, next)[0])
			require.NoError(t, loop.Run(t.Context(), k.DotOver(box, u, u, &sum)))
			if sum == 36 {
				return hybrid.Stop
			}
			return nil
		})))
		assert.Equal(t, []float64{3, 3, 3, 3}, data)

		mine := errors.New("mine")
		require.ErrorIs(t, loop.Run(t.Context(), hybrid.Do(func() error { return mine }), k.ShiftOver(box, u, u, 0)), mine)
		require.Panics(t, func() {
			_ = loop.Run(t.Context(), k.ShiftOver(box, next, u, 0), hybrid.Swap(u, next), hybrid.Do(func() error { panic(mine) }))
		})
		assert.Equal(t, []float64{4, 4, 4, 4}, data)
		require.ErrorIs(t, loop.Run(t.Context(), hybrid.Swap(u, next), hybrid.Do(next.Close), k.ShiftOver(box, u, u, 0)), hybrid.ErrClosed)
		assert.Equal(t, []float64{3, 3, 3, 3}, data)
	})
}

func TestFaultPoisonsUntilWrittenWhole(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		const n = 5000
		loop, box := hybrid.NewFor(rt, "gather"), hybrid.Range1(0, n)
		indices := make([]int, n)
		in, at, out := from(t, rt, []int{4, 0}), from(t, rt, indices), zeros[int](t, rt, n)
		for _, c := range []struct {
			at   int
			text string
		}{
			{2, `out of range in in\[at\[i\]\]: at point \[4993\] the index is 2 and the length is 2`},
			{-1, "the index is -1 and the length is 2"},
			{1, "division by zero"},
		} {
			indices[n-7] = c.at
			require.NoError(t, at.Write(indices))
			err := loop.Run(t.Context(), k.GatherOver(box, out, in, at))
			require.ErrorIs(t, err, hybrid.ErrFault)
			require.Regexp(t, `kernel Gather: kernels.go:\d+: .*`+c.text, err.Error())
			require.ErrorIs(t, out.Read(make([]int, n)), hybrid.ErrPoisoned)
			require.ErrorIs(t, loop.Run(t.Context(), k.GatherOver(box, at, in, out)), hybrid.ErrPoisoned)
			require.ErrorIs(t, loop.Run(t.Context(), k.GatherOver(hybrid.Range1(0, 9), out, in, at)), hybrid.ErrPoisoned)
			same(t, indices, read(t, at))
			require.NoError(t, out.Write(indices))
			same(t, indices, read(t, out))
		}
	})
}

// A call that overwrites its own indices cannot be run again, so no value may be named.
func TestFaultOnLostIndicesNamesTheShape(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		indices := make([]int, 500)
		indices[400] = 9
		at := from(t, rt, indices)
		err := hybrid.NewFor(rt, "gather").Run(t.Context(), k.GatherOver(hybrid.Range1(0, 500), at, from(t, rt, []int{4, 5}), at))
		require.ErrorContains(t, err, "index out of range in in[at[i]]: in has shape [2]")
	})
}

func TestBinsAreExact(t *testing.T) {
	const n, bins = 50000, 7
	keys, values := make([]int, n), noise[float64](1, n)
	counts, exact := make([]int32, bins), make([]big.Float, 2*bins)
	for i := range exact {
		exact[i].SetPrec(2200).SetFloat64(0.1)
	}
	for i := range n {
		keys[i], values[i] = i*i%bins, math.Ldexp(values[i], i%90)
		counts[keys[i]]++
		sum := &exact[2*keys[i]+i%2]
		sum.Add(sum, big.NewFloat(values[i]))
	}
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		c, s := zeros[int32](t, rt, bins), from(t, rt, slices.Repeat([]float64{0.1}, 2*bins), bins, 2)
		require.NoError(t, hybrid.NewFor(rt, "tally").Run(t.Context(), k.TallyOver(hybrid.Range1(0, n), c, s, from(t, rt, keys), from(t, rt, values))))
		assert.Equal(t, counts, read(t, c))
		for i, got := range read(t, s) {
			want, _ := exact[i].Float64()
			assert.Equal(t, want, got)
		}
	})
}

func TestCancellationLeavesWholeSteps(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		const n = 1 << 18
		u, next, loop := zeros[float64](t, rt, n), zeros[float64](t, rt, n), hybrid.NewFor(rt, "count")
		chain := []hybrid.Call{k.ShiftOver(hybrid.Range1(0, n), next, u, 0), hybrid.Swap(u, next)}
		require.NoError(t, loop.Run(t.Context(), chain...))
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer cancel()
		err := loop.Repeat(ctx, math.MaxInt, chain...)
		var stopped *hybrid.StepError
		require.ErrorAs(t, err, &stopped)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		same(t, slices.Repeat([]float64{float64(stopped.Steps + 1)}, n), read(t, u))
		same(t, slices.Repeat([]float64{float64(stopped.Steps)}, n), read(t, next))
	})
}

func TestConcurrentRuns(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		const n, callers, runs = 3000, 64, 5
		box, loop := hybrid.Range1(0, n), hybrid.NewFor(rt, "shared")
		ones, counter := from(t, rt, slices.Repeat([]float64{1}, n)), zeros[float64](t, rt, n)
		var all sync.WaitGroup
		for range callers {
			mine := zeros[float64](t, rt, n)
			all.Go(func() {
				for range runs {
					var sum float64
					assert.NoError(t, loop.Run(t.Context(), k.ShiftOver(box, mine, ones, 0), k.DotOver(box, mine, ones, &sum)))
					assert.Equal(t, 2.0*n, sum)
					assert.NoError(t, loop.Run(t.Context(), k.ShiftOver(box, counter, counter, 0)))
					rt.Report()
				}
			})
		}
		all.Wait()
		same(t, slices.Repeat([]float64{callers * runs}, n), read(t, counter))
	})
}

func TestPoolFollowsGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	t.Setenv("TROIKA_TUNE", "off")
	rt := open(t, "cpu")
	state, loop := zeros[uint32](t, rt, 4096), hybrid.NewFor(rt, "spin")
	for _, procs := range []int{1, 3, 5} {
		runtime.GOMAXPROCS(procs)
		require.NoError(t, loop.Run(t.Context(), k.SpinOver(hybrid.Range1(0, 4096), state, 2000)))
		require.Eventually(t, func() bool { return workers() == procs-1 }, time.Minute, time.Millisecond)
	}
	require.NoError(t, rt.Close())
	require.Eventually(t, func() bool { return workers() == 0 }, time.Minute, time.Millisecond)
}

func TestWarmRunAllocatesNothing(t *testing.T) {
	rt := open(t, "cpu")
	u, loop, ctx := zeros[float64](t, rt, 100), hybrid.NewFor(rt, "small"), t.Context()
	var sum float64
	for _, call := range []hybrid.Call{k.ShiftOver(hybrid.Range1(0, 100), u, u, 0), k.DotOver(hybrid.Range1(0, 100), u, u, &sum)} {
		for range 1000 {
			require.NoError(t, loop.Run(ctx, call))
		}
		assert.Zero(t, testing.AllocsPerRun(1000, func() { _ = loop.Run(ctx, call) }))
	}
}

// Most of these runs skip the round's bookkeeping.
func TestTinyRunsAreCountedAndMayFault(t *testing.T) {
	const runs = 1000
	rt, box := open(t, "cpu"), hybrid.Range1(0, 2)
	at, loop := []int{1, 0}, hybrid.NewFor(rt, "tiny")
	out := zeros[int](t, rt, 2)
	gather := k.GatherOver(box, out, from(t, rt, []int{1, 1}), wrap(t, rt, at))
	for range runs {
		require.NoError(t, loop.Run(t.Context(), gather))
	}
	report := rt.Report().Loop("tiny")
	assert.Equal(t, []int64{runs, 2 * runs}, []int64{report.Steps, report.Devices[0].Points})

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, loop.Run(cancelled, gather), context.Canceled)
	at[1] = 2
	require.ErrorIs(t, loop.Run(t.Context(), gather), hybrid.ErrFault)
	require.ErrorIs(t, out.Read(make([]int, 2)), hybrid.ErrPoisoned)
}
