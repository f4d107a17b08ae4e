package hybrid_test

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// leafSum adds a box's values in the order that the docs promise.
func leafSum[T float32 | float64](rows, lo, hi int, value func(row, x int) T) T {
	var leaves []T
	for row := range rows {
		for x := lo; x < hi; {
			var lanes [32]T
			for end := min((x/1024+1)*1024, hi); x < end; x++ {
				lanes[x%32] += value(row, x)
			}
			for half := 16; half > 0; half /= 2 {
				for i := range half {
					lanes[i] += lanes[i+half]
				}
			}
			leaves = append(leaves, lanes[0])
		}
	}
	var join func(x []T) T
	join = func(x []T) T {
		if len(x) <= 1 {
			return append(x, 0)[0]
		}
		half := 1 << (bits.Len(uint(len(x)-1)) - 1)
		return join(x[:half:half]) + join(x[half:])
	}
	return join(leaves)
}

// grid is an array and its twin in plain Go.
type grid struct {
	*hybrid.Array[float64]
	data, wrapped []float64
	rows          [][]float64
}

// world builds a random chain, and beside it the same steps in plain Go.
type world struct {
	*rand.Rand
	t            *testing.T
	ny, nx       int
	grids        []*grid
	flat, coarse *grid
	got, want    [3]float64

	calls []hybrid.Call
	plain []func()
	names []string
}

func newWorld(t *testing.T, rt *hybrid.Runtime, r *rand.Rand) *world {
	ny, nx := 8+2*r.IntN(60), 8+2*r.IntN(20)
	if r.IntN(8) == 0 {
		ny, nx = 8+2*r.IntN(8), 2200
	}
	return newWorldOf(t, rt, r, ny, nx)
}

func newWorldOf(t *testing.T, rt *hybrid.Runtime, r *rand.Rand, ny, nx int) *world {
	w := &world{Rand: r, t: t, ny: ny, nx: nx}
	make := func(shape ...int) *grid {
		g := &grid{data: noise[float64](r.Uint64(), w.ny*w.nx)}
		if len(shape) == 2 {
			g.data = g.data[:shape[0]*shape[1]]
			g.rows = rowsOf(g.data, shape[1])
		}
		if g.Array = from(t, rt, g.data, shape...); r.IntN(4) == 0 {
			g.wrapped = slices.Clone(g.data)
			g.Array = wrap(t, rt, g.wrapped, shape...)
		}
		return g
	}
	w.grids = []*grid{make(w.ny, w.nx), make(w.ny, w.nx), make(w.ny, w.nx)}
	w.flat, w.coarse = make(w.ny*w.nx), make(w.ny/2, w.nx/2)
	return w
}

func (w *world) all() []*grid { return append([]*grid{w.flat, w.coarse}, w.grids...) }

func (w *world) add(name string, c hybrid.Call, plain func()) {
	w.calls, w.plain, w.names = append(w.calls, c), append(w.plain, plain), append(w.names, name)
}

// over adds a call on a box that keeps a margin from the edges of ny by nx.
func (w *world) over(name string, ny, nx, margin int, c func(hybrid.Box2) hybrid.Call, point func(y, x int)) {
	y0, y1, x0, x1 := margin, ny-margin, margin, nx-margin
	if w.IntN(5) == 0 {
		y0 += w.IntN(y1 - y0)
		y1 -= w.IntN(y1 - y0 + 1)
	}
	w.add(fmt.Sprintf("%s[%d:%d]", name, y0, y1), c(hybrid.Range2(y0, y1, x0, x1)), func() {
		for y := y0; y < y1; y++ {
			for x := x0; x < x1; x++ {
				point(y, x)
			}
		}
	})
}

func (w *world) along(name string, n int, c func(hybrid.Box1) hybrid.Call, point func(i int)) {
	w.add(name, c(hybrid.Range1(0, n)), func() {
		for i := range n {
			point(i)
		}
	})
}

// grow adds a random call, from the first so many kinds.
func (w *world) grow(kinds int) {
	order := w.Perm(3)
	a, b, ny, nx := w.grids[order[0]], w.grids[order[1]], w.ny, w.nx
	type box = hybrid.Box2
	switch kind := w.IntN(kinds); kind {
	case 0, 1:
		w.over("heat", ny, nx, 1, func(x box) hybrid.Call { return k.HeatOver(x, a.Array, b.Array, 0.2) },
			func(y, x int) { k.Heat(y, x, a.rows, b.rows, 0.2) })
	case 2, 3:
		w.add("swap", hybrid.Swap(a.Array, b.Array), func() { a.data, a.rows, b.data, b.rows = b.data, b.rows, a.data, a.rows })
	case 4:
		w.over("wide", ny, nx, 3, func(x box) hybrid.Call { return k.WideOver(x, a.Array, b.Array) },
			func(y, x int) { k.Wide(y, x, a.rows, b.rows) })
	case 5:
		w.along("walls", ny, func(x hybrid.Box1) hybrid.Call { return k.WallsOver(x, a.Array) }, func(y int) { k.Walls(y, a.rows) })
	case 6:
		rows := [][2]int{{0, 1}, {ny - 1, ny - 2}, {0, ny - 2}, {w.IntN(ny), w.IntN(ny)}}[w.IntN(4)]
		w.along("row", nx, func(x hybrid.Box1) hybrid.Call { return k.CopyRowOver(x, a.Array, rows[0], rows[1]) },
			func(x int) { k.CopyRow(x, a.rows, rows[0], rows[1]) })
	case 7:
		w.add("clamp", k.ClampOver(hybrid.Range2(0, ny, 1, nx), a.Array, b.Array, &w.got[0], &w.got[1]), func() {
			w.want[1] = math.Inf(-1)
			w.want[0] = leafSum(ny, 1, nx, func(y, x int) float64 {
				change, value := k.Clamp(y, x, a.rows, b.rows)
				w.want[1] = max(w.want[1], value)
				return change
			})
		})
	case 8:
		colour := w.IntN(2)
		w.over("relax", ny, nx, 1, func(x box) hybrid.Call { return k.RelaxOver(x.Checker(colour), a.Array) }, func(y, x int) {
			if (y+x)%2 == colour {
				k.Relax(y, x, a.rows)
			}
		})
	case 9:
		w.over("torus", ny, nx, 0, func(x box) hybrid.Call { return k.TorusOver(x, a.Array, b.Array) },
			func(y, x int) { k.Torus(y, x, a.rows, b.rows) })
	case 10:
		w.along("lids", nx, func(x hybrid.Box1) hybrid.Call { return k.LidsOver(x, a.Array) }, func(x int) { k.Lids(x, a.rows) })
	case 11:
		w.over("restrict", ny/2, nx/2, 0, func(x box) hybrid.Call { return k.RestrictOver(x, w.coarse.Array, a.Array) },
			func(y, x int) { k.Restrict(y, x, w.coarse.rows, a.rows) })
	case 12:
		w.over("prolong", ny, nx, 0, func(x box) hybrid.Call { return k.ProlongOver(x, a.Array, w.coarse.Array) },
			func(y, x int) { k.Prolong(y, x, a.rows, w.coarse.rows) })
	case 13:
		w.over("flatten", ny, nx, w.IntN(2), func(x box) hybrid.Call { return k.FlattenOver(x, w.flat.Array, a.Array, nx) },
			func(y, x int) { k.Flatten(y, x, w.flat.data, a.rows, nx) })
	case 14:
		w.over("flat stencil", ny, nx, 1, func(x box) hybrid.Call { return k.FlatStencilOver(x, a.Array, w.flat.Array, nx) },
			func(y, x int) { k.FlatStencil(y, x, a.rows, w.flat.data, nx) })
	case 15:
		w.add("dot", k.DotOver(hybrid.Range1(3, ny*nx), w.flat.Array, w.flat.Array, &w.got[2]), func() {
			w.want[2] = leafSum(1, 3, ny*nx, func(_, i int) float64 { return float64(k.Dot(i, w.flat.data, w.flat.data)) })
		})
	case 16:
		w.over("transpose", min(ny, nx), min(ny, nx), 0, func(x box) hybrid.Call { return k.TransposeOver(x, a.Array, b.Array) },
			func(y, x int) { k.Transpose(y, x, a.rows, b.rows) })
	case 17:
		w.over("scatter", min(ny, nx), min(ny, nx), 0, func(x box) hybrid.Call { return k.ScatterOver(x, a.Array, b.Array) },
			func(y, x int) { k.Scatter(y, x, a.rows, b.rows) })
	case 18:
		i := w.IntN(3)
		w.over("nudge", ny, nx, 0, func(x box) hybrid.Call { return k.NudgeOver(x, a.Array, &w.got[i]) },
			func(y, x int) { k.Nudge(y, x, a.rows, &w.want[i]) })
	case 19:
		w.add("do", hybrid.Do(func() error {
			data := make([]float64, a.Len())
			if err := a.Read(data); err != nil {
				return err
			}
			slices.Reverse(data)
			return b.Write(data)
		}), func() {
			copy(b.data, a.data)
			slices.Reverse(b.data)
		})
	}
}

// check runs some random chains, one after another on the same arrays.
func (w *world) check(rt *hybrid.Runtime, what string) {
	for range 3 {
		w.calls, w.plain, w.names = nil, nil, nil
		kinds := []int{4, 8, 11, 16, 20}[w.IntN(5)]
		for range 1 + w.IntN(5) {
			w.grow(kinds)
		}
		loop := hybrid.NewFor(rt, "random")
		for range 2 {
			steps := 1 + w.IntN(12)
			what := fmt.Sprintf("%s, %dx%d, %d steps of %s", what, w.ny, w.nx, steps, strings.Join(w.names, " "))
			require.NoError(w.t, loop.Repeat(w.t.Context(), steps, w.calls...), what)
			for range steps {
				for _, f := range w.plain {
					f()
				}
			}
			require.Equal(w.t, w.want, w.got, what)
			for _, g := range w.all() {
				if g.wrapped != nil {
					same(w.t, g.data, g.wrapped, what)
					g.data[7], g.wrapped[7] = 0.25, 0.25
				} else if w.IntN(3) == 0 {
					same(w.t, g.data, read(w.t, g.Array), what)
				}
			}
		}
	}
	for _, g := range w.all() {
		same(w.t, g.data, read(w.t, g.Array), what)
		require.NoError(w.t, g.Close())
	}
}

func trials(n int) int {
	if testing.Short() {
		return (n + 5) / 6
	}
	return n
}

func randomConstants(t *testing.T, r *rand.Rand) string {
	settings := fmt.Sprintf("tile_steps=%d,tile_rows=%d,tile_kib=%d,fuse_calls=%d,exchange_steps=%d,block_kib=%d",
		[]int{0, 2, 3, 8, 16}[r.IntN(5)], 1<<r.IntN(4), 16<<r.IntN(6), min(r.IntN(4), 1), 1<<r.IntN(4), 16*r.IntN(3))
	t.Setenv("TROIKA_PARAMS", settings)
	return settings
}

func TestRandomChainsOnThreadsAndTiles(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range trials(150) {
		r := rand.New(rand.NewPCG(uint64(seed), 11))
		runtime.GOMAXPROCS(1 + r.IntN(6))
		settings, rt := randomConstants(t, r), open(t, "cpu")
		newWorld(t, rt, r).check(rt, fmt.Sprint("seed ", seed, " ", settings))
		require.NoError(t, rt.Close())
	}
}

// Shares here go down to slabs of no rows, one row, and fewer than the halo.
func TestRandomChainsUnderRandomSplits(t *testing.T) {
	shrink(t)
	for seed := range trials(250) {
		r := rand.New(rand.NewPCG(uint64(seed), 12))
		share := func() float64 { return []float64{0, 0.01, 0.03, 1, 1, 2}[r.IntN(6)] }
		devices := fmt.Sprintf("cpu=%v,sim:0=%v,sim:1=%v,sim:2=%v", share(), share(), 0.01+share(), share())
		settings, rt := randomConstants(t, r), open(t, devices, &simdev.Device{}, &simdev.Device{}, &simdev.Device{})
		newWorld(t, rt, r).check(rt, fmt.Sprint("seed ", seed, " ", devices, " ", settings))
		require.NoError(t, rt.Close())
	}
}

// The kernel reaches three rows up.
func TestSlabsThinnerThanTheHalo(t *testing.T) {
	const ny, nx, steps = 106, 9, 5 // a box of 100 rows
	for thin := range 3 {
		rt := open(t, fmt.Sprintf("cpu=50,sim:0=%d,sim:1=%d", thin, 50-thin), &simdev.Device{}, &simdev.Device{})
		require.NoError(t, checkWide(t, rt, ny, nx, steps))
		require.EqualValues(t, thin*steps, rt.Report().Loop("wide").Devices[1].Rows)
	}
}

// checkWide compares the steps that run of a stencil with plain Go, and returns the run's error.
func checkWide(t *testing.T, rt *hybrid.Runtime, ny, nx, steps int) error {
	t.Helper()
	u, next := noise[float64](1, ny*nx), noise[float64](2, ny*nx)
	a, b := from(t, rt, u, ny, nx), from(t, rt, next, ny, nx)
	err := hybrid.NewFor(rt, "wide").Repeat(t.Context(), steps, k.WideOver(hybrid.Range2(3, ny-3, 3, nx-3), b, a), hybrid.Swap(a, b))
	for range stepsOf(err, steps) {
		to, from := rowsOf(next, nx), rowsOf(u, nx)
		for i := range (ny - 6) * (nx - 6) {
			k.Wide(3+i/(nx-6), 3+i%(nx-6), to, from)
		}
		u, next = next, u
	}
	same(t, u, read(t, a), err)
	same(t, next, read(t, b), err)
	return err
}

func TestRandomChainsOnRealDevices(t *testing.T) {
	shrink(t)
	t.Setenv("TROIKA_TUNE", "off") // each block shape is another compile
	for _, devices := range []string{"opencl:0", "cpu=0.4,opencl:0=0.6", "cuda:0", "cpu=0.4,cuda=0.6", "cpu=1,cuda:0=1,opencl:0=1"} {
		t.Run(devices, func(t *testing.T) {
			if testing.Short() && !strings.Contains(devices, "cuda") {
				t.Skip("compiles every kernel")
			}
			rt := open(t, devices)
			for seed := range 12 {
				newWorld(t, rt, rand.New(rand.NewPCG(uint64(seed), 13))).check(rt, fmt.Sprint("seed ", seed))
			}
			for _, d := range rt.Report().Loop("random").Devices {
				require.Positive(t, d.Rows, d.ID)
			}
		})
	}
}

// The devices' speeds jump about, so the balancer keeps moving rows, and they
// fail in every way that loses no data.
func TestRandomChainsWhileDevicesFail(t *testing.T) {
	shrink(t)
	failures, ran := 0, int64(0)
	// Whether a device is ready in time, and then chosen, depends on the machine.
	for seed := 0; seed < trials(120) || seed < 1000 && (failures == 0 || ran == 0); seed++ {
		t.Setenv("TROIKA_CACHE", t.TempDir()) // a stored split would keep the devices out
		r := rand.New(rand.NewPCG(uint64(seed), 14))
		var mu sync.Mutex
		dice := rand.New(rand.NewPCG(uint64(seed), 15))
		fickle := func() *simdev.Device {
			return &simdev.Device{
				Memory: []int{0, 0, 40 << 10}[r.IntN(3)],
				Seconds: func(_ *abi.Kernel, points int) float64 {
					mu.Lock()
					defer mu.Unlock()
					return dice.Float64() * float64(points) * 1e-9
				},
				Fail: func(op string) error {
					mu.Lock()
					defer mu.Unlock()
					if !slices.Contains([]string{"alloc", "launch", "upload", "compile"}, op) || dice.IntN(60) > 0 {
						return nil
					}
					if failures++; op == "alloc" {
						return device.ErrNoMemory
					}
					return errors.New("injected")
				},
			}
		}
		settings, rt := randomConstants(t, r), open(t, "cpu,sim", fickle(), fickle())
		newWorld(t, rt, r).check(rt, fmt.Sprint("seed ", seed, " ", settings))
		ran += rt.Report().Loop("random").Devices[1].Rows
		require.NoError(t, rt.Close())
	}
	require.Positive(t, failures)
	require.Positive(t, ran)
}

func TestThreeAxes(t *testing.T) {
	shrink(t)
	t.Setenv("TROIKA_PARAMS", "tile_steps=4,tile_kib=16,exchange_steps=2")
	const nz, ny, nx, steps = 70, 45, 37, 9
	cube := func(data []float32) [][][]float32 { return rowsOf(rowsOf(data, nx), ny) }
	u, next := noise[float32](1, nz*ny*nx), noise[float32](2, nz*ny*nx)
	var want float32
	for range steps {
		from, to := cube(u), cube(next)
		want = leafSum((nz-2)*(ny-2), 0, nx-1, func(row, x int) float32 { return k.Cube(1+row/(ny-2), 1+row%(ny-2), x, to, from) })
		u, next = next, u
	}
	for range steps {
		from, to := cube(u), cube(next)
		for i := range (ny - 2) * (nx - 1) {
			k.Planes(1+i/(nx-1), 1+i%(nx-1), to, from)
		}
		u, next = next, u
	}
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		a, b := from(t, rt, noise[float32](1, nz*ny*nx), nz, ny, nx), from(t, rt, noise[float32](2, nz*ny*nx), nz, ny, nx)
		var got float32
		loop := hybrid.NewFor(rt, "cube")
		require.NoError(t, loop.Repeat(t.Context(), steps, k.CubeOver(hybrid.Range3(1, nz-1, 1, ny-1, 0, nx-1), b, a, &got), hybrid.Swap(a, b)))
		require.NoError(t, loop.Repeat(t.Context(), steps, k.PlanesOver(hybrid.Range2(1, ny-1, 1, nx), b, a), hybrid.Swap(a, b)))
		require.Equal(t, want, got)
		same(t, u, read(t, a))
		same(t, next, read(t, b))
	})
}
