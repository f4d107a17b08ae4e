package hybrid_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// shot is a stencil with walls, sources and receivers, both as calls and on plain slices.
type shot struct {
	calls []hybrid.Call
	plain func() // one step
	check func(what ...any)
}

// newShot makes one whose trace has some length. Its calls come in a random order.
func newShot(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, length int) shot {
	ny, nx := 60+r.IntN(90), 30+r.IntN(200)
	sources, receivers := make([][2]int, 1+r.IntN(5)), make([][2]int, 3+r.IntN(60))
	for i := range receivers {
		receivers[i] = [2]int{r.IntN(ny), r.IntN(nx)}
	}
	for i, y := range r.Perm(ny)[:len(sources)] { // they are apart, so a plain sum is exact too
		sources[i] = [2]int{y, r.IntN(nx)}
	}
	receivers[0], receivers[1], receivers[2] = sources[0], sources[0], [2]int{ny - 1, nx - 1}
	u, next := noise[float64](1, ny*nx), noise[float64](2, ny*nx)
	wavelet, trace := noise[float64](3, (length+1)*len(sources)), make([]float64, length*len(receivers))
	gotU, gotNext, gotTrace := from(t, rt, u, ny, nx), from(t, rt, next, ny, nx), from(t, rt, trace, length, len(receivers))
	rows, nextRows, waveletRows, traceRows := rowsOf(u, nx), rowsOf(next, nx), rowsOf(wavelet, len(sources)), rowsOf(trace, len(receivers))

	var got, want struct{ time, drift int }
	type link struct {
		call  hybrid.Call
		plain func()
	}
	each := func(lo, hi int, f func(i int)) func() {
		return func() {
			for i := lo; i < hi; i++ {
				f(i)
			}
		}
	}
	edge, kernel := 1, func(y, x int, next, u [][]float64) { k.Heat(y, x, next, u, 0.2) }
	step := k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), gotNext, gotU, 0.2)
	if r.IntN(2) == 0 {
		edge, kernel, step = 0, k.Torus, k.TorusOver(hybrid.Range2(0, ny, 0, nx), gotNext, gotU)
	}
	links := []link{
		{step, each(edge, ny-edge, func(y int) { each(edge, nx-edge, func(x int) { kernel(y, x, nextRows, rows) })() })},
		{k.WallsOver(hybrid.Range1(0, ny), gotU), each(0, ny, func(y int) { k.Walls(y, rows) })},
		{
			k.EmitOver(hybrid.Range1(0, len(sources)), gotU, from(t, rt, sources), from(t, rt, wavelet, length+1, len(sources)), &got.time),
			each(0, len(sources), func(i int) { k.Emit(i, rows, sources, waveletRows, &want.time) }),
		},
		{
			k.RecordOver(hybrid.Range1(0, len(receivers)), gotTrace, gotU, from(t, rt, receivers), &got.drift, &got.time),
			each(0, len(receivers), func(i int) { k.Record(i, traceRows, rows, receivers, &want.drift, &want.time) }),
		},
		{hybrid.Swap(gotU, gotNext), func() { u, next, rows, nextRows = next, u, nextRows, rows }},
		{hybrid.Count(&got.time), func() { want.time++ }},
	}
	for range r.IntN(3) {
		links = append(links, link{hybrid.Count(&got.drift), func() { want.drift++ }})
	}
	r.Shuffle(len(links), func(i, j int) { links[i], links[j] = links[j], links[i] })

	s := shot{plain: each(0, len(links), func(i int) { links[i].plain() })}
	for _, l := range links {
		s.calls = append(s.calls, l.call)
	}
	s.check = func(what ...any) {
		require.Equal(t, want, got, what...)
		same(t, trace, read(t, gotTrace), what...)
		same(t, u, read(t, gotU), what...)
		same(t, next, read(t, gotNext), what...)
	}
	return s
}

// checkShot runs some steps, and then asks for more than the trace has room for.
func checkShot(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, what ...any) {
	first, rows := 5+r.IntN(10), 18+r.IntN(10)
	s, loop := newShot(t, rt, r, rows), hybrid.NewFor(rt, "shot")
	require.NoError(t, loop.Repeat(t.Context(), first, s.calls...), what...)
	for range first {
		s.plain()
	}
	s.check(what...)

	err := loop.Repeat(t.Context(), 100, s.calls...)
	require.ErrorIs(t, err, hybrid.ErrRange, what...)
	require.ErrorContains(t, err, "with the count in t at", what...)
	require.ErrorContains(t, err, "index out of range in trace[*t][r]", what...)
	require.Contains(t, []int{rows - 1, rows}, first+stepsOf(err, 100), "it may count before it records")
	for range stepsOf(err, 100) {
		s.plain()
	}
	s.check(what...)
}

func TestCountsInTiles(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range trials(40) {
		r := rand.New(rand.NewPCG(uint64(seed), 31))
		runtime.GOMAXPROCS(1 + r.IntN(4))
		settings := randomConstants(t, r)
		checkShot(t, open(t, "cpu"), r, "seed %d, %s", seed, settings)
	}
}

// checkLevels has time as an axis of the array, and a result that the next step loads.
func checkLevels(t *testing.T, rt *hybrid.Runtime, scaled bool) {
	const steps, n = 12, 70
	want := noise[float64](1, (steps+1)*n*n)
	u, weights := from(t, rt, want, steps+1, n, n), from(t, rt, []float64{0.5})
	now, scale := 0, 0.3
	calls := []hybrid.Call{k.EvolveOver(hybrid.Range2(1, n-1, 1, n-1), u, &now, &scale), hybrid.Count(&now)}
	if scaled {
		calls = append(calls, k.DotOver(hybrid.Range1(0, 1), weights, weights, &scale))
	}
	err := hybrid.NewFor(rt, "levels").Repeat(t.Context(), steps+1, calls...)
	require.ErrorIs(t, err, hybrid.ErrRange)
	require.Equal(t, [2]int{steps, steps}, [2]int{now, stepsOf(err, steps+1)})

	levels := slices.Collect(slices.Chunk(rowsOf(want, n), n))
	for now, scale = 0, 0.3; now < steps; now++ {
		for y := 1; y < n-1; y++ {
			for x := 1; x < n-1; x++ {
				k.Evolve(y, x, levels, &now, &scale)
			}
		}
		if scaled {
			scale = 0.25
		}
	}
	same(t, want, read(t, u))
}

func TestCountsEverywhere(t *testing.T) {
	shrink(t)
	t.Setenv("TROIKA_PARAMS", "tile_steps=4")
	check := func(t *testing.T, rt *hybrid.Runtime) {
		checkShot(t, rt, rand.New(rand.NewPCG(1, 32)))
		checkShot(t, rt, rand.New(rand.NewPCG(2, 32)))
		checkLevels(t, rt, false)
		checkLevels(t, rt, true)
	}
	everywhere(t, check)
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) { check(t, rt) })
	onRanks(t, 2, func(int) []hybrid.Option { return withSims("cpu=1,sim=1", &simdev.Device{}) }, func(rt *hybrid.Runtime) { check(t, rt) })
}

func TestCountsThroughCUDA(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	cudatest.Use(t)
	rt := open(t, "cuda:0")
	checkLevels(t, rt, true)
	checkShot(t, rt, rand.New(rand.NewPCG(1, 32)))
}

func TestCountsInTasks(t *testing.T) {
	const steps = 15
	rt := open(t, "cpu,sim", &simdev.Device{})
	s, queue := newShot(t, rt, rand.New(rand.NewPCG(3, 33)), steps+1), hybrid.NewTask(rt, "shot")
	for step := range steps {
		for calls := range slices.Chunk(s.calls, 1+step%len(s.calls)) {
			require.NoError(t, queue.Submit(t.Context(), calls...))
		}
		s.plain()
	}
	require.NoError(t, queue.Wait(t.Context()))
	s.check()
}

func TestACountIsRightAfterCancellation(t *testing.T) {
	const steps, n = 1 << 40, 64
	rt := open(t, "cpu")
	u, now := zeros[int](t, rt, n), 7
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	err := hybrid.NewFor(rt, "clock").Repeat(ctx, steps, hybrid.Count(&now), k.TickOver(hybrid.Range1(0, n), u))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Equal(t, [2]int{7 + stepsOf(err, steps), stepsOf(err, steps)}, [2]int{now, read(t, u)[0]})
}

func TestAReceiverOutOfRangeIsNamed(t *testing.T) {
	shrink(t)
	t.Setenv("TROIKA_PARAMS", "tile_steps=4")
	const n = 100
	rt := open(t, "cpu")
	u, next, now := zeros[float64](t, rt, n, n), zeros[float64](t, rt, n, n), 0
	record := k.RecordOver(hybrid.Range1(0, 2), zeros[float64](t, rt, 20, 2), next, from(t, rt, [][2]int{{1, 1}, {n, 1}}), &now, &now)
	err := hybrid.NewFor(rt, "shot").Repeat(t.Context(), 20,
		k.HeatOver(hybrid.Range2(1, n-1, 1, n-1), next, u, 0.2), record, hybrid.Swap(u, next), hybrid.Count(&now))
	require.ErrorIs(t, err, hybrid.ErrFault)
	require.ErrorContains(t, err, "index out of range in u[y]")
	require.Zero(t, now)
}

func TestACountBesideOtherWriters(t *testing.T) {
	rt := open(t, "cpu")
	in, out, loop := from(t, rt, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}), zeros[float64](t, rt, 1), hybrid.NewFor(rt, "pick")
	cell := make([]int, 1)
	now, other, three := &cell[0], new(int), new(3)
	pick, count := k.ShiftByOver(hybrid.Range1(0, 1), out, in, now), hybrid.Count(now)
	double := hybrid.Do(func() error {
		*now *= 2
		return nil
	})
	for name, c := range map[string]struct {
		calls              []hybrid.Call
		picked, now, other int
	}{
		"alone":      {[]hybrid.Call{count, pick, count}, 5, 6, 0},
		"assigned":   {[]hybrid.Call{hybrid.Assign(now, three), count, pick, count}, 4, 5, 0},
		"copied":     {[]hybrid.Call{count, hybrid.Assign(other, now), pick, count}, 5, 6, 5},
		"a result":   {[]hybrid.Call{k.CountOver(hybrid.Range1(0, 4), now, other), count, pick}, 5, 5, 6},
		"not loaded": {[]hybrid.Call{k.CountOver(hybrid.Range1(0, 4), now, other), count}, 0, 5, 6},
		"a Do":       {[]hybrid.Call{pick, count, double}, 6, 14, 0},
		"wrapped":    {[]hybrid.Call{count, k.TickOver(hybrid.Range1(0, 1), wrap(t, rt, cell)), pick}, 6, 6, 0},
	} {
		*now, *other = 0, 0
		require.NoError(t, out.Write([]float64{0}))
		require.NoError(t, loop.Repeat(t.Context(), 3, c.calls...), name)
		require.Equal(t, []int{c.picked, c.now, c.other}, []int{int(read(t, out)[0]), *now, *other}, name)
	}
	require.ErrorIs(t, loop.Run(t.Context(), hybrid.Count(nil)), hybrid.ErrInvalid)
}

func TestCountsBesideATemporary(t *testing.T) {
	shrink(t)
	const n, steps = 90, 12
	rt, all := open(t, "cpu"), hybrid.Range2(0, n, 0, n)
	run := func(between *hybrid.Array[float64], rest ...hybrid.Call) []float64 {
		u, trace, now := from(t, rt, noise[float64](1, n*n), n, n), zeros[float64](t, rt, steps, 3), 0
		places := from(t, rt, [][2]int{{0, 0}, {45, 7}, {n - 1, 30}})
		require.NoError(t, hybrid.NewFor(rt, "shot").Repeat(t.Context(), steps, append(rest,
			k.TorusOver(all, between, u), k.TorusOver(all, u, between),
			k.RecordOver(hybrid.Range1(0, 3), trace, u, places, &now, &now), hybrid.Count(&now))...))
		return append(read(t, trace), read(t, u)...)
	}
	temp, err := hybrid.NewTemp[float64](rt, n, n)
	require.NoError(t, err)
	same(t, run(zeros[float64](t, rt, n, n), hybrid.Do(func() error { return nil })), run(temp))
}
