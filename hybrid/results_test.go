package hybrid_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

var nowhere = [4]int{-1, -1, -1, -1}

// finder is the plain loop's way to an extremum. It compares by Go's own min or max.
type finder[T int8 | int32 | float32 | float64] struct {
	hybrid.Extremum[T]
	greatest bool
}

func newFinder[T int8 | int32 | float32 | float64](start T) *finder[T] {
	return &finder[T]{hybrid.Extremum[T]{Value: start, At: nowhere}, start < 0}
}

func (f *finder[T]) see(v T, i [3]int) {
	best := min(f.Value, v)
	if f.greatest {
		best = max(f.Value, v)
	}
	if f.At == nowhere || differ("", []float64{float64(best)}, []float64{float64(f.Value)}) != nil {
		f.Value, f.At = best, [4]int{i[0], i[1], i[2]}
	}
}

// check compares texts, in which NaNs are equal and the zeros are not.
func (f *finder[T]) check(t *testing.T, got hybrid.Extremum[T], what ...any) {
	t.Helper()
	require.Equal(t, fmt.Sprint(f.Extremum), fmt.Sprint(got), fmt.Sprint(what...))
}

// tied returns values of which the least and the greatest come several times.
func tied[T float32 | float64](r *rand.Rand, n int) []T {
	zero, nan, inf := math.Copysign(0, -1), math.NaN(), math.Inf(1)
	kinds := [][]float64{{0, -1, 1}, {0, zero}, {zero, 0}, {1, nan, -nan, inf, -inf}, {inf}, {-inf}, {nan, 1}, {2, 5e-324, -1e-45, 3}}
	values, rare := kinds[r.IntN(len(kinds))], 1+r.IntN(1+n/4)
	data := slices.Repeat([]T{T(values[0])}, n)
	for i := range data {
		if r.IntN(rare) == 0 {
			data[i] = T(values[r.IntN(len(values))])
		}
	}
	return data
}

// nestOf returns a random loop of a rank, which is now and then empty.
func nestOf(r *rand.Rand, rank int) (n nest, shape []int, size int) {
	for n.rank != rank {
		n = randomNest(r)
	}
	size = 1
	for _, hi := range n.hi[:rank] {
		shape, size = append(shape, hi+margin), size*(hi+margin)
	}
	if axis := r.IntN(12 * rank); axis < rank {
		n.hi[axis] = n.lo[axis]
	}
	return n, shape, size
}

// resultsCheck compares one random chain with the plain loop.
type resultsCheck func(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, run func(steps int, calls ...hybrid.Call))

// checkEnds also feeds each least element's place to a subscript.
func checkEnds(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, run func(int, ...hybrid.Call)) {
	n, _, size := nestOf(r, 1)
	data, steps := tied[float32](r, size), 1+r.IntN(3)
	a := from(t, rt, data)
	var gotLeast, gotMost hybrid.Extremum[float32]
	calls := []hybrid.Call{k.EndsOver(boxOf(n, hybrid.Range1(n.lo[0], n.hi[0])), a, &gotLeast, &gotMost)}
	knocks := n.hi[0]-n.lo[0] > 1
	if knocks {
		calls = append(calls, k.KnockOver(hybrid.Range1(0, 1), a, &gotLeast, 9))
	}
	run(steps, calls...)
	var least, most *finder[float32]
	for range steps {
		least, most = newFinder(float32(math.Inf(1))), newFinder(float32(math.Inf(-1)))
		n.each(func(i [3]int) { least.see(data[i[0]], i); most.see(data[i[0]], i) })
		if knocks {
			data[least.At[0]] = 9
		}
	}
	least.check(t, gotLeast, n)
	most.check(t, gotMost, n)
}

func checkErode(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, run func(int, ...hybrid.Call)) {
	n, shape, size := nestOf(r, 2)
	data, steps := tied[float64](r, size), 1+r.IntN(4)
	u, next := from(t, rt, data, shape...), from(t, rt, data, shape...)
	var got hybrid.Extremum[float64]
	run(steps, k.ErodeOver(boxOf(n, hybrid.Range2(n.lo[0], n.hi[0], n.lo[1], n.hi[1])), next, u, &got), hybrid.Swap(next, u))
	var want *finder[float64]
	now, after := rowsOf(data, shape[1]), rowsOf(slices.Clone(data), shape[1])
	for range steps {
		want = newFinder(math.Inf(-1))
		n.each(func(i [3]int) { want.see(k.Erode(i[0], i[1], after, now), i) })
		now, after = after, now
	}
	want.check(t, got, n)
}

// checkSurvey takes whole numbers, whose sums are exact in any order.
func checkSurvey(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, run func(int, ...hybrid.Call)) {
	n, shape, size := nestOf(r, 3)
	data := noise[float64](r.Uint64(), size)
	for i := range data {
		data[i] = math.Round(data[i] * 20.1)
	}
	var got, want k.Moments
	var gotLevel hybrid.Extremum[int8]
	var gotFar, far [2]uint16
	got.Count, gotFar[1] = 77, 999
	box := hybrid.Range3(n.lo[0], n.hi[0], n.lo[1], n.hi[1], n.lo[2], n.hi[2])
	run(1, k.SurveyOver(boxOf(n, box), from(t, rt, data, shape...), &got, &gotLevel, &gotFar))
	level, planes := newFinder[int8](math.MaxInt8), rowsOf(rowsOf(data, shape[2]), shape[1])
	n.each(func(i [3]int) {
		m, l, f := k.Survey(i[0], i[1], i[2], planes)
		level.see(l, i)
		want.Count += m.Count
		for axis, a := range m.Axes {
			want.Axes[axis].Sum += a.Sum
			want.Axes[axis].Square += a.Square
			far[axis] = max(far[axis], f[axis])
		}
	})
	require.Equal(t, want, got, n)
	require.Equal(t, far, gotFar, n)
	level.check(t, gotLevel, n)
}

// checkStretch has each step load the struct that the step before returned.
func checkStretch(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, run func(int, ...hybrid.Call)) {
	data, steps := noise[float32](r.Uint64(), 2+r.IntN(3000)), 1+r.IntN(5)
	got, want := k.Range{Low: -1, MinusHigh: -1}, k.Range{Low: -1, MinusHigh: -1}
	a := from(t, rt, data)
	run(steps, k.StretchOver(hybrid.Range1(0, len(data)), a, &got, &got))
	for range steps {
		before := want
		want = k.Range{Low: math.MaxFloat32, MinusHigh: math.MaxFloat32}
		for i := range data {
			v := k.Stretch(i, data, &before)
			want = k.Range{Low: min(want.Low, v.Low), MinusHigh: min(want.MinusHigh, v.MinusHigh)}
		}
	}
	require.Equal(t, want, got)
	same(t, data, read(t, a))
}

func checkClimb(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, run func(int, ...hybrid.Call)) {
	n, shape, size := nestOf(r, 2)
	d := []k.Offsets{{}, alongRows, gaussSeidel, {Y0: -1, X0: 1, Y1: 1}}[r.IntN(4)]
	data := make([]int32, size)
	for i := range data {
		data[i] = r.Int32N(256)
	}
	u, box := from(t, rt, data, shape...), boxOf(n, hybrid.Range2(n.lo[0], n.hi[0], n.lo[1], n.hi[1]))
	var got [2]hybrid.Extremum[int32]
	var gotSum, sum float64
	run(1, k.ClimbOver(box, u, d, &got[0]), k.ClimbSumOver(box, u, d, &gotSum, &got[1]))
	rows := rowsOf(data, shape[1])
	for _, got := range got {
		want := newFinder[int32](math.MinInt32)
		sum = 0
		n.each(func(i [3]int) {
			v := k.Climb(i[0], i[1], rows, d)
			want.see(v, i)
			sum += float64(v)
		})
		want.check(t, got, n, d)
	}
	require.Equal(t, sum, gotSum)
}

var resultsChecks = []resultsCheck{checkEnds, checkErode, checkSurvey, checkStretch, checkClimb}

// checkResults runs every third chain as tasks, where there are any.
func checkResults(t *testing.T, rt *hybrid.Runtime, seeds int, checks ...resultsCheck) {
	for seed := range seeds {
		for _, check := range checks {
			check(t, rt, rand.New(rand.NewPCG(uint64(seed), 51)), func(steps int, calls ...hybrid.Call) {
				if seed%3 < 2 || rt.Ranks() > 1 {
					require.NoError(t, hybrid.NewFor(rt, "results").Repeat(t.Context(), steps, calls...))
					return
				}
				q := newQueue(t, rt)
				for _, c := range slices.Repeat(calls, steps) {
					q.add(c)
				}
				require.NoError(t, q.Wait(t.Context()))
			})
		}
	}
}

func TestExtremaAndCompositeResults(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	t.Setenv("TROIKA_PARAMS", "tile_steps=3,tile_rows=4,tile_kib=16")
	for _, devices := range []string{"cpu", "sim:0", "cpu=1,sim=2"} {
		t.Run(devices, func(t *testing.T) {
			checkResults(t, open(t, devices, &simdev.Device{}, &simdev.Device{}), trials(36), resultsChecks...)
		})
	}
	t.Run("ranks", func(t *testing.T) {
		shrinkRanks(t)
		options := func(rank int) []hybrid.Option { return withSims([]string{"cpu", "sim:0"}[rank%2], &simdev.Device{}) }
		onRanks(t, 3, options, func(rt *hybrid.Runtime) { checkResults(t, rt, trials(18), resultsChecks...) })
	})
}

func TestExtremaAndCompositeResultsOnAccelerators(t *testing.T) {
	smallBlocks(t)
	t.Setenv("TROIKA_PARAMS", "block_x=128,block_y=0")
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		checks := []resultsCheck{checkSurvey, checkStretch, checkClimb}
		if found.Info.HostCPU { // PoCL takes seconds to compile each kernel
			checks = []resultsCheck{checkEnds}
		}
		checkResults(t, open(t, found.Info.ID()), 12, checks...)
	})
}

func TestAStructResultStaysOnTheDevice(t *testing.T) {
	t.Setenv("TROIKA_TUNE", "off")
	rt, standIn := twoCUDADevices(t, "cuda:0")
	r := k.Range{Low: -1, MinusHigh: -1}
	call, loop := k.StretchOver(hybrid.Range1(0, 100), from(t, rt, noise[float32](1, 100)), &r, &r), hybrid.NewFor(rt, "stretch")
	for i := 0; i < 100 && standIn.Get(cudatest.Replays) == 0; i++ {
		require.NoError(t, loop.Repeat(context.WithoutCancel(t.Context()), 4, call))
	}
	require.Positive(t, standIn.Get(cudatest.Replays), "steps that need the host are never recorded")
}

func TestAnExtremumEndsFusedSteps(t *testing.T) {
	t.Setenv("TROIKA_PARAMS", "fused_steps=3,exchange_steps=8,block_x=0,block_y=0,items=0,fused_tile=0")
	rt, standIn := twoCUDADevices(t, "cuda:0")
	standIn.Set(cudatest.Tracing, 1)
	const ny, nx = 40, 300
	data := make([]float64, ny*nx)
	for _, at := range [][2]int{{7, 250}, {30, 9}, {30, 200}} { // three equal hills
		for i := range 5 * 3 {
			data[(at[0]+i/3-2)*nx+at[1]+i%3-1] = 1
		}
	}
	u, smooth, out := from(t, rt, data, ny, nx), zeros[float64](t, rt, ny, nx), zeros[float64](t, rt, ny, nx)
	box, loop := hybrid.Range2(1, ny-1, 1, nx-1), hybrid.NewFor(rt, "fused")
	var got hybrid.Extremum[float64]
	fusedRuns := 0
	until(t, func() bool {
		require.NoError(t, loop.Run(t.Context(), k.HeatOver(box, smooth, u, 0.25), k.ErodeOver(box.Reverse(0), out, smooth, &got)))
		require.Equal(t, hybrid.Extremum[float64]{Value: 1, At: [4]int{30, 9}}, got)
		if slices.ContainsFunc(standIn.Trace(), func(e cudatest.Event) bool { return e.Entry == "tk_fused" }) {
			fusedRuns++
		}
		return fusedRuns == 2
	})
}

func TestANilResultIsNamed(t *testing.T) {
	rt := open(t, "cpu")
	call := k.SurveyOver(hybrid.Range3(0, 1, 0, 1, 0, 1), zeros[float64](t, rt, 1, 1, 1), new(k.Moments), nil, new([2]uint16))
	err := hybrid.NewFor(rt, "nil").Run(t.Context(), call)
	require.ErrorIs(t, err, hybrid.ErrInvalid)
	require.ErrorContains(t, err, "kernel Survey: ")
	require.ErrorContains(t, err, "the pointer for result 2 is nil")
}
