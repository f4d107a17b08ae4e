package hybrid_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// growFunction adds a function that declares its data.
func (w *world) growFunction() {
	order, i := w.Perm(3), w.IntN(3)
	a, b := w.grids[order[0]], w.grids[order[1]]
	if w.IntN(2) == 0 {
		w.add("using", hybrid.Do(func() error {
			data := make([]float64, a.Len())
			if err := a.Read(data); err != nil {
				return err
			}
			w.got[i] = data[9]
			return b.Write(data)
		}).Using(hybrid.In(a.Array), hybrid.Out(b.Array), hybrid.Out(w.got[i:i+1])), func() {
			w.want[i] = a.data[9]
			copy(b.data, a.data)
		})
		return
	}
	w.add("func", hybrid.Func(func(p hybrid.Part) error {
		out, outStride := hybrid.Data[float64](p, 0)
		in, inStride := hybrid.Data[float64](p, 1)
		for y := range p.Len(0, 0) {
			out[y*outStride[0]+2] = in[y*inStride[0]+3] + min(w.got[i], w.got[2])
		}
		return nil
	}, hybrid.Out(a.Array), hybrid.In(&w.got), hybrid.In(b.Array)), func() {
		for y := range a.rows {
			a.rows[y][2] = b.rows[y][3] + min(w.want[i], w.want[2])
		}
	})
}

// checkTasks submits random tasks, drawn from the first so many kinds of call,
// to one or two queues, and compares the outcome with that of plain Go.
func checkTasks(t *testing.T, rt *hybrid.Runtime, seed, kinds int) {
	r := rand.New(rand.NewPCG(uint64(seed), 21))
	worlds := []*world{newWorld(t, rt, r), newWorld(t, rt, r)}
	queues := []*hybrid.Task{hybrid.NewTask(rt, "random")}
	if kinds < 20 { // a barrier holds up its own queue only
		queues = append(queues, hybrid.NewTask(rt, "random"))
	}
	for range 3 {
		var names []string
		for range 40 {
			w := worlds[r.IntN(2)]
			w.calls, w.plain, w.names = nil, nil, nil
			for range []int{1, 1, 1, 2, 3}[r.IntN(5)] {
				if r.IntN(8) == 0 {
					w.growFunction()
				} else {
					w.grow(kinds)
				}
			}
			for range 1 + r.IntN(2) {
				require.NoError(t, queues[r.IntN(len(queues))].Submit(t.Context(), w.calls...))
				for _, f := range w.plain {
					f()
				}
			}
			names = append(names, strings.Join(w.names, "+"))
		}
		what := fmt.Sprint("seed ", seed, " ", names)
		for _, q := range queues {
			require.NoError(t, q.Wait(t.Context()), what)
		}
		for _, w := range worlds {
			require.Equal(t, w.want, w.got, what)
			for _, g := range w.all() {
				if g.wrapped != nil {
					same(t, g.data, g.wrapped, what)
					g.data[7], g.wrapped[7] = 0.25, 0.25
				} else if r.IntN(2) == 0 {
					same(t, g.data, read(t, g.Array), what)
				}
			}
		}
	}
	for _, w := range worlds {
		for _, g := range w.all() {
			same(t, g.data, read(t, g.Array), "seed", seed)
			require.NoError(t, g.Close())
		}
	}
}

func TestTaskGraphsOnTheHost(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range trials(18) {
		runtime.GOMAXPROCS(1 + seed%5)
		rt := open(t, []string{"cpu", "cpu=1"}[seed%2])
		checkTasks(t, rt, seed, 19+seed/2%2)
		require.NoError(t, rt.Close())
	}
}

func TestTaskGraphsOnDevicesThatFillAndFail(t *testing.T) {
	shrink(t)
	var failures, onDevices atomic.Int64
	for seed := range trials(48) {
		devices := []string{"sim:0,sim:1", "cpu,sim", "cpu=1,sim=4", "sim"}[seed%4]
		mayFail := seed%4 < 2
		var mu sync.Mutex
		dice := rand.New(rand.NewPCG(uint64(seed), 22))
		fickle := func(memory int) *simdev.Device {
			return &simdev.Device{Memory: memory, Fail: func(op string) error {
				mu.Lock()
				defer mu.Unlock()
				if !mayFail || !slices.Contains([]string{"alloc", "launch", "upload", "compile"}, op) || dice.IntN(40) > 0 {
					return nil
				}
				if failures.Add(1); op == "alloc" {
					return device.ErrNoMemory
				}
				return errors.New("injected")
			}}
		}
		second := &simdev.Device{Memory: 3 << 20} // some device must be able to compile each kernel
		if devices == "cpu,sim" {
			second = fickle(0)
		}
		small := 3 << 20
		if mayFail {
			small = 100 << 10
		}
		rt := open(t, devices, fickle(small), second)
		checkTasks(t, rt, seed, 19+seed/4%2)
		onDevices.Add(rt.Report().Task("random").Devices["sim:0"])
		require.NoError(t, rt.Close())
	}
	require.Positive(t, failures.Load())
	require.Positive(t, onDevices.Load())
}

func TestTaskGraphsOnRealDrivers(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	shrink(t)
	t.Setenv("TROIKA_TUNE", "off") // each block shape is another compile
	for _, devices := range []string{"cpu=1,opencl:0=3", "cuda"} {
		t.Run(devices, func(t *testing.T) {
			if devices == "cuda" {
				cudatest.Use(t).Set(cudatest.Devices, 2)
			}
			rt := open(t, devices)
			for seed := range 2 {
				checkTasks(t, rt, seed, 4)
			}
			a, total := from(t, rt, slices.Repeat([]float64{0.5}, 600), 20, 30), 0.0
			q := hybrid.NewTask(rt, "random")
			for range 4 {
				require.NoError(t, q.Submit(t.Context(), k.TotalOver(hybrid.Range2(0, 20, 0, 30), a, &total)))
			}
			require.NoError(t, q.Wait(t.Context()))
			require.Equal(t, 300.0, total)
			require.GreaterOrEqual(t, len(rt.Report().Task("random").Devices), 2)
		})
	}
}

// Windows on one slice overlap in every way, and results land inside it.
func TestTasksOnOverlappingSlices(t *testing.T) {
	for _, devices := range []string{"cpu", "cpu=1,sim=2"} {
		const n, width = 400, 40
		r, rt := rand.New(rand.NewPCG(1, 23)), open(t, devices, &simdev.Device{})
		got, want, q := noise[float64](1, n), noise[float64](1, n), hybrid.NewTask(rt, "windows")
		for range 2000 {
			to, at, size := r.IntN(n-width), r.IntN(n-width), 1+r.IntN(width)
			if to+size > at && at+size > to {
				continue
			}
			out, in := wrap(t, rt, got[to:to+size]), wrap(t, rt, got[at:at+size])
			if r.IntN(3) > 0 {
				require.NoError(t, q.Submit(t.Context(), k.ShiftOver(hybrid.Range1(0, size), out, in, 0)))
				for i := range size {
					k.Shift(i, want[to:], want[at:], 0)
				}
				continue
			}
			require.NoError(t, q.Submit(t.Context(), k.DotOver(hybrid.Range1(0, 1), in, wrap(t, rt, []float64{0.5}), &got[to])))
			want[to] = want[at] * 0.5
		}
		require.NoError(t, q.Wait(t.Context()))
		same(t, want, got, devices)
	}
}

// Additions commute, so any interleaving gives one total unless an update is lost.
func TestTasksTakeTurnsWithLoopsAndReads(t *testing.T) {
	rt := open(t, "cpu=1,sim=2", &simdev.Device{Memory: 3 << 10}, &simdev.Device{})
	arrays := []*hybrid.Array[uint8]{zeros[uint8](t, rt, 2, 8, 128), zeros[uint8](t, rt, 2, 8, 128)}
	shared := hybrid.NewTask(rt, "shared")
	var wg sync.WaitGroup
	errs := make([]error, 4)
	for g := range errs {
		wg.Go(func() {
			q, data := []*hybrid.Task{shared, shared, hybrid.NewTask(rt, "own"), nil}[g], make([]uint8, 2048)
			for i := range 100 {
				bump := k.BumpOver(hybrid.Range3(0, 2, 0, 8, 0, 128), arrays[i%2])
				if q != nil {
					errs[g] = errors.Join(errs[g], q.Submit(t.Context(), bump))
				} else {
					errs[g] = errors.Join(errs[g], hybrid.NewFor(rt, "loop").Run(t.Context(), bump))
				}
				if errs[g] = errors.Join(errs[g], arrays[0].Read(data)); slices.Min(data) != slices.Max(data) {
					errs[g] = errors.New("a Read saw half of a task")
				}
			}
			if q != nil {
				errs[g] = errors.Join(errs[g], q.Wait(t.Context()))
			}
		})
	}
	wg.Wait()
	require.NoError(t, errors.Join(errs...))
	for _, a := range arrays {
		same(t, slices.Repeat([]uint8{200}, 2048), read(t, a))
	}
}
