package hybrid_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// exactly returns the sum of some floats with no rounding.
func exactly(terms ...float64) *big.Float {
	sum := big.NewFloat(terms[0]).SetPrec(2200)
	for _, v := range terms[1:] {
		sum.Add(sum, big.NewFloat(v))
	}
	return sum
}

// counted runs k.Census on plain slices, but rounds each sum once.
func counted(cells []k.Cell, last []uint64, keys []int, values []float64) {
	force, heat := map[[2]int][]float64{}, map[int][]float64{}
	before := slices.Clone(cells)
	for i, key := range keys {
		k.Census(i, cells, last, keys, values)
		force[[2]int{key, i % 3}] = append(force[[2]int{key, i % 3}], -values[i])
		heat[key] = append(heat[key], float64(float32(values[i])))
	}
	for at, terms := range force {
		if !slices.ContainsFunc(terms, math.IsNaN) && !math.IsNaN(before[at[0]].Force[at[1]]) {
			cells[at[0]].Force[at[1]], _ = exactly(append(terms, before[at[0]].Force[at[1]])...).Float64()
		}
	}
	for key, terms := range heat {
		if old := float64(before[key].Heat); !slices.ContainsFunc(terms, math.IsNaN) && !math.IsNaN(old) {
			cells[key].Heat, _ = exactly(append(terms, old)...).Float32()
		}
	}
}

func checkCensus(t *testing.T, rt *hybrid.Runtime, bins, points int) {
	r, minusZero := rand.New(rand.NewPCG(uint64(bins), 1)), math.Copysign(0, -1)
	cells, last, keys, values := make([]k.Cell, bins), make([]uint64, bins), make([]int, points), make([]float64, points)
	for i := range cells {
		cells[i] = k.Cell{Least: int16(r.Int()), Label: uint16(i), Heat: float32(minusZero), Peak: r.NormFloat64(), Force: [3]float64{1, minusZero, r.Float64()}}
	}
	for i := range keys {
		keys[i], values[i] = 3+r.IntN(bins-3), math.Ldexp(r.NormFloat64(), -r.IntN(2)*r.IntN(90))
	}
	copy(keys, []int{0, 0, 1, 2, 2, 3, 3})
	copy(values, []float64{math.NaN(), 1, minusZero, 0, minusZero, 0.1, 0.3})

	gotCells, gotLast := from(t, rt, cells), from(t, rt, last)
	const steps = 3
	call := k.CensusOver(hybrid.Range1(0, points), gotCells, gotLast, from(t, rt, keys), from(t, rt, values))
	require.NoError(t, hybrid.NewFor(rt, "census").Repeat(t.Context(), steps, call))
	for range steps {
		counted(cells, last, keys, values)
	}
	same(t, last, read(t, gotLast), bins)
	for i, got := range read(t, gotCells) {
		if i < 4 || got != cells[i] { // the text tells zeros apart, and NaNs not
			require.Equal(t, fmt.Sprint(cells[i]), fmt.Sprint(got), "cell %d of %d", i, bins)
		}
	}
}

func everywhereUnlessSlow(t *testing.T, test func(t *testing.T, rt *hybrid.Runtime)) {
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		if testing.Short() && strings.Contains(t.Name(), "opencl") {
			t.Skip("compiles kernels")
		}
		test(t, rt)
	})
}

// The larger arrays have so few terms that those are listed.
func TestEveryWayToAccumulate(t *testing.T) {
	check := func(t *testing.T, rt *hybrid.Runtime) {
		checkCensus(t, rt, 5, 9000)
		checkCensus(t, rt, 700, 3000)
		checkCensus(t, rt, 1500, 80)
		checkCensus(t, rt, 1000, 400) // only one of the arrays has room for a list
	}
	everywhereUnlessSlow(t, check)
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) { check(t, rt) })
}

func TestEveryWayToAccumulateThroughCUDA(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles a kernel")
	}
	cudatest.Use(t)
	checkCensus(t, open(t, "cuda:0"), 70, 3000)
}

// A call's terms may be of quite another size than the last call's.
func TestSumsStayExactAsTermsChangeSize(t *testing.T) {
	const bins, points = 3, 30_000
	rt := open(t, "cpu")
	keys, values := make([]int, points), zeros[float64](t, rt, points)
	for i := range keys {
		keys[i] = i % bins
	}
	sums, loop := zeros[float64](t, rt, bins, 2), hybrid.NewFor(rt, "tally")
	call := k.TallyOver(hybrid.Range1(0, points), zeros[int32](t, rt, bins), sums, from(t, rt, keys), values)
	for _, exponent := range []int{0, 11, 11, 40, 40, -30, -30, -30, -30, 1000, 1000, -1040, 0} {
		data, terms := noise[float64](1, points), make([][]float64, 2*bins)
		for i := range data {
			data[i] = math.Ldexp(data[i]+0.4, exponent)
			terms[2*keys[i]+i%2] = append(terms[2*keys[i]+i%2], data[i])
		}
		require.NoError(t, values.Write(data))
		require.NoError(t, sums.Write(make([]float64, 2*bins)))
		require.NoError(t, loop.Run(t.Context(), call))
		for bin, got := range read(t, sums) {
			want, _ := exactly(terms[bin]...).Float64()
			require.Equal(t, want, got, "terms of 2^%d", exponent)
		}
	}
}

// So many bins have their terms wait in a ring. Some calls' terms mostly miss the window.
func TestSumsInMoreBinsThanTheCacheHolds(t *testing.T) {
	const rows, points, spacing = 140_000, 20_001, 70
	rt, r := open(t, "cpu"), rand.New(rand.NewPCG(1, 7))
	keys, values := make([]int, points), zeros[float64](t, rt, points)
	for i := range keys {
		keys[i] = r.IntN(rows/spacing/2) * []int{1, 2 * spacing}[r.IntN(2)]
	}
	sums, loop := zeros[float64](t, rt, rows, 2), hybrid.NewFor(rt, "tally")
	call := k.TallyOver(hybrid.Range1(0, points), zeros[int32](t, rt, rows), sums, from(t, rt, keys), values)
	want := make([]float64, 2*rows)
	for _, spread := range []int{1, 1, 45, 200, 200, 1} {
		data, terms := noise[float64](1, points), map[int][]float64{}
		for i := range data {
			data[i] = math.Ldexp(data[i]-0.5, -r.IntN(spread))
			if r.IntN(300) == 0 {
				data[i] = []float64{0, math.Copysign(0, -1), 0x1p-1070, math.Inf(-1)}[r.IntN(4)]
			}
			terms[2*keys[i]+i%2] = append(terms[2*keys[i]+i%2], data[i])
		}
		require.NoError(t, values.Write(data))
		require.NoError(t, loop.Run(t.Context(), call))
		for bin, own := range terms {
			want[bin], _ = exactly(append(own, want[bin])...).Float64()
		}
		same(t, want, read(t, sums), spread)
	}
}

// Two series of tasks run side by side, one with its terms listed and one without.
func TestEveryWayToAccumulateAsTasks(t *testing.T) {
	everywhereUnlessSlow(t, func(t *testing.T, rt *hybrid.Runtime) {
		const points, steps = 80, 4
		keys, values := make([]int, points), noise[float64](1, points)
		for i := range keys {
			keys[i] = i * i % 7
		}
		q, sizes := newQueue(t, rt), []int{7, 1500}
		gotKeys, gotValues := from(t, rt, keys), from(t, rt, values)
		var gotCells []*hybrid.Array[k.Cell]
		var gotLast []*hybrid.Array[uint64]
		for _, n := range sizes {
			gotCells, gotLast = append(gotCells, zeros[k.Cell](t, rt, n)), append(gotLast, zeros[uint64](t, rt, n))
		}
		for range steps {
			for i := range sizes {
				q.add(k.CensusOver(hybrid.Range1(0, points), gotCells[i], gotLast[i], gotKeys, gotValues))
			}
		}
		require.NoError(t, q.Wait(t.Context()))
		for i, n := range sizes {
			cells, last := make([]k.Cell, n), make([]uint64, n)
			for range steps {
				counted(cells, last, keys, values)
			}
			require.Equal(t, cells, read(t, gotCells[i]))
			same(t, last, read(t, gotLast[i]), n)
		}
	})
}

// checkSources runs a stencil with sources that change from step to step, some in one place.
func checkSources(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, what ...any) {
	ny, nx, steps, periodic := 60+r.IntN(90), 30+r.IntN(200), 5+r.IntN(20), r.IntN(2) == 0
	places, signal, cells := make([][2]int, 2+r.IntN(14)), noise[float64](3, 37), []int{1, 1, 3, 2 * nx}[r.IntN(4)]
	for i := range places {
		places[i] = [2]int{r.IntN(ny), r.IntN(nx)}
	}
	places[0], places[1] = places[len(places)-1], [2]int{ny - 1, 0}
	u, next := noise[float64](1, ny*nx), noise[float64](2, ny*nx)
	gotU, gotNext, clock := from(t, rt, u, ny, nx), from(t, rt, next, ny, nx), zeros[int](t, rt, 1)
	edge, step := 1, k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), gotNext, gotU, 0.2)
	if periodic {
		edge, step = 0, k.TorusOver(hybrid.Range2(0, ny, 0, nx), gotNext, gotU)
	}
	inject := k.InjectOver(hybrid.Range1(0, len(places)), gotNext, from(t, rt, places), from(t, rt, signal), clock, cells)
	err := hybrid.NewFor(rt, "sources").Repeat(t.Context(), steps, step, inject, k.TickOver(hybrid.Range1(0, 1), clock), hybrid.Swap(gotU, gotNext))
	require.NoError(t, err, what...)

	for time := range steps {
		from, to := rowsOf(u, nx), rowsOf(next, nx)
		for y := edge; y < ny-edge; y++ {
			for x := edge; x < nx-edge; x++ {
				if periodic {
					k.Torus(y, x, to, from)
				} else {
					k.Heat(y, x, to, from, 0.2)
				}
			}
		}
		terms := map[int][]float64{}
		for i, p := range places {
			for n := range cells {
				at := p[0]*nx + (p[1]+n)%nx
				terms[at] = append(terms[at], signal[(i+time)%len(signal)])
			}
		}
		for at, own := range terms {
			next[at], _ = exactly(append(own, next[at])...).Float64()
		}
		u, next = next, u
	}
	same(t, u, read(t, gotU), what...)
	same(t, next, read(t, gotNext), what...)
	same(t, []int{steps}, read(t, clock), what...)
}

func TestSourcesInTiles(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range trials(40) {
		r := rand.New(rand.NewPCG(uint64(seed), 5))
		runtime.GOMAXPROCS(1 + r.IntN(4))
		settings := randomConstants(t, r)
		checkSources(t, open(t, "cpu"), r, seed, settings)
	}
}

func TestSourcesEverywhere(t *testing.T) {
	shrink(t)
	t.Setenv("TROIKA_PARAMS", "fused_steps=0")
	check := func(t *testing.T, rt *hybrid.Runtime) {
		for seed := range uint64(3) {
			checkSources(t, rt, rand.New(rand.NewPCG(seed, 6)), seed)
		}
	}
	everywhereUnlessSlow(t, check)
	t.Setenv("TROIKA_PARAMS", "")
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) { check(t, rt) })
	onRanks(t, 2, func(int) []hybrid.Option { return withSims("cpu=1,sim=1", &simdev.Device{}) }, func(rt *hybrid.Runtime) { check(t, rt) })
}

func TestSourcesAsTasks(t *testing.T) {
	const n, steps = 60, 6
	diffuse := func(rt *hybrid.Runtime, submit func(calls ...hybrid.Call)) *hybrid.Array[float64] {
		u, next, clock := from(t, rt, noise[float64](1, n*n), n, n), zeros[float64](t, rt, n, n), zeros[int](t, rt, 1)
		places, signal := from(t, rt, [][2]int{{0, 3}, {n / 2, 1}, {0, 4}}), from(t, rt, noise[float64](2, 5))
		for range steps {
			submit(k.TorusOver(hybrid.Range2(0, n, 0, n), next, u))
			submit(k.InjectOver(hybrid.Range1(0, 3), next, places, signal, clock, 2), k.TickOver(hybrid.Range1(0, 1), clock))
			u, next = next, u
		}
		return u
	}
	host := open(t, "cpu")
	want := read(t, diffuse(host, func(calls ...hybrid.Call) {
		require.NoError(t, hybrid.NewFor(host, "sources").Run(t.Context(), calls...))
	}))
	everywhereUnlessSlow(t, func(t *testing.T, rt *hybrid.Runtime) {
		q := newQueue(t, rt)
		u := diffuse(rt, q.add)
		require.NoError(t, q.Wait(t.Context()))
		same(t, want, read(t, u))
	})
}

// The signal is a copy of the grid, so the sources cannot run ahead of the tiles.
func TestSourcesThatReadTheGrid(t *testing.T) {
	shrink(t)
	const n, steps = 4000, 12
	run := func(settings string) []float64 {
		t.Setenv("TROIKA_PARAMS", settings)
		rt := open(t, "cpu")
		u, flat := from(t, rt, noise[float64](1, 10*n), n, 10), zeros[float64](t, rt, 10*n)
		inject := k.InjectOver(hybrid.Range1(0, 2), u, from(t, rt, [][2]int{{0, 3}, {n / 2, 1}}), flat, from(t, rt, []int{2}), 1)
		all := hybrid.Range2(0, n, 0, 10)
		require.NoError(t, hybrid.NewFor(rt, "echo").Repeat(t.Context(), steps, k.FlattenOver(all, flat, u, 10), inject))
		return read(t, u)
	}
	same(t, run("tile_steps=0"), run("tile_steps=4,tile_kib=16"))
}

// A look at every bin would touch more memory than most machines have.
func TestFewTermsInAHugeArray(t *testing.T) {
	const n = 8000
	check := func(rt *hybrid.Runtime) {
		u, places := zeros[float64](t, rt, n, n), from(t, rt, [][2]int{{0, 5}, {n - 1, n - 1}, {0, 5}})
		call := k.InjectOver(hybrid.Range1(0, 3), u, places, from(t, rt, []float64{1, 2, 4}), zeros[int](t, rt, 1), 1)
		var first, second float64
		require.NoError(t, hybrid.NewFor(rt, "sources").Repeat(t.Context(), 100, call))
		require.NoError(t, hybrid.NewFor(rt, "totals").Run(t.Context(),
			k.TotalOver(hybrid.Range2(0, 1, 0, n), u, &first), k.TotalOver(hybrid.Range2(n-1, n, 0, n), u, &second)))
		require.Equal(t, [2]float64{500, 200}, [2]float64{first, second})
	}
	check(open(t, "cpu"))
	onRanks(t, 2, nil, check)
}

func TestASourceOutOfRangeIsNamed(t *testing.T) {
	shrink(t)
	t.Setenv("TROIKA_PARAMS", "tile_steps=4")
	const n = 100
	check := func(rt *hybrid.Runtime) {
		u, next := zeros[float64](t, rt, n, n), zeros[float64](t, rt, n, n)
		inject := k.InjectOver(hybrid.Range1(0, 2), next, from(t, rt, [][2]int{{1, 1}, {n, 1}}), zeros[float64](t, rt, 1), zeros[int](t, rt, 1), 1)
		err := hybrid.NewFor(rt, "sources").Repeat(t.Context(), 20, k.HeatOver(hybrid.Range2(1, n-1, 1, n-1), next, u, 0.2), inject, hybrid.Swap(u, next))
		require.ErrorIs(t, err, hybrid.ErrFault)
		require.ErrorContains(t, err, "index out of range in u[places[i][0]]")
	}
	check(open(t, "cpu"))
	onRanks(t, 2, nil, check)
}
