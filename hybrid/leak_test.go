package hybrid_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/param"
)

// waysToDrop returns functions that each make something with n elements, use it and drop it.
func waysToDrop(t *testing.T, rt *hybrid.Runtime, n int) map[string]func() error {
	ctx, loop, tasks, data := t.Context(), hybrid.NewFor(rt, "kept"), hybrid.NewTask(rt, "kept"), make([]float64, n)
	fresh := func() *hybrid.Array[float64] { return from(t, rt, data) }
	use := func(a *hybrid.Array[float64]) hybrid.Call { return plusOne(a, a) }
	return map[string]func() error{
		"new For":  func() error { return hybrid.NewFor(rt, "new").Run(ctx, use(fresh())) },
		"kept For": func() error { return loop.Repeat(ctx, 2, use(fresh()), hybrid.Swap(fresh(), fresh())) },
		"closed": func() error {
			a := fresh()
			return errors.Join(hybrid.NewFor(rt, "new").Run(ctx, use(a)), a.Close())
		},
		"wrapped": func() error { return loop.Run(ctx, use(wrap(t, rt, make([]float64, n)))) },
		"result": func() error {
			a := fresh()
			return loop.Run(ctx, k.DotOver(hybrid.Range1(0, n), a, a, &make([]float64, n)[0]))
		},
		"kept Task": func() error { return errors.Join(tasks.Submit(ctx, use(fresh())), tasks.Wait(ctx)) },
		"new Task": func() error {
			q := hybrid.NewTask(rt, "new")
			return errors.Join(q.Submit(ctx, use(wrap(t, rt, make([]float64, n)))), q.Wait(ctx))
		},
		"tuner": func() error {
			a := fresh()
			return hybrid.NewTuner(rt, "new", param.Int("p", 1, 9, 1)).Run(func() error { return loop.Run(ctx, use(a)) })
		},
		"index": func() error {
			_, err := kernels.NewIndex(ctx, rt, data)
			return err
		},
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first runs the cleanups
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestSmallThingsThatAreDroppedLeaveNoTrace(t *testing.T) {
	rt, rounds := open(t, "cpu"), trials(10_000)
	for name, drop := range waysToDrop(t, rt, 256) {
		repeat := func() int {
			for range rounds / 2 {
				require.NoError(t, drop(), name)
			}
			return liveHeap()
		}
		before := repeat()
		assert.Less(t, repeat()-before, 1<<20, name)
	}
}

func TestLargeArraysThatAreDroppedAreFreedInTime(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("reads Linux's /proc, and touches gigabytes")
	}
	resident := func() int {
		var size, pages int
		statm, err := os.ReadFile("/proc/self/statm")
		require.NoError(t, err)
		_, err = fmt.Sscan(string(statm), &size, &pages)
		require.NoError(t, err)
		return pages * os.Getpagesize()
	}
	const n, rounds, limit = 1 << 20, 64, 400 << 20
	sim := &simdev.Device{Memory: 64 << 30}
	onDevice := waysToDrop(t, open(t, "sim", sim), n)["new For"]
	for range rounds {
		require.NoError(t, onDevice())
		require.Less(t, sim.Held(), limit)
	}
	for name, drop := range waysToDrop(t, open(t, "cpu"), n) {
		debug.FreeOSMemory()
		before := resident()
		for range rounds {
			require.NoError(t, drop(), name)
			require.Less(t, resident()-before, limit, name)
		}
	}
}

func TestDroppedKernelsLeaveTheReport(t *testing.T) {
	rt := open(t, "cpu")
	a, loop := zeros[float64](t, rt, 9), hybrid.NewFor(rt, "kernels")
	repeat := func() int {
		for range trials(5000) {
			kernel, err := hybrid.NewKernel(hybrid.KernelSpec{
				Name: "nothing", Rank: 1, Arrays: []hybrid.ArrayUse{hybrid.Writes("a", hybrid.Index(0))},
				Variants: []hybrid.Variant{{Go: func(hybrid.Part) error { return nil }}},
			})
			require.NoError(t, err)
			require.NoError(t, loop.Run(t.Context(), kernel.Over(hybrid.Range1(0, 9), a)))
		}
		return liveHeap()
	}
	before := repeat()
	assert.Less(t, repeat()-before, 8<<20)
	assert.Less(t, len(rt.Report().Kernels), 2000)
}

// The runtime remembers failures, tuners and loops, but not the data that those refer to.
func TestWhatTheRuntimeRemembersKeepsNoData(t *testing.T) {
	const rounds, n = 32, 1 << 16
	simulate(t, 2, func(t *testing.T) {
		rt := open(t, "cpu")
		kept, loop, a := newQueue(t, rt), hybrid.NewFor(rt, "kept"), zeros[float64](t, rt, 9)
		fail := func(q queue, data []float64) {
			ran := false
			q.add(hybrid.Do(func() error { ran = true; return errors.New("failed") }).Using(hybrid.Out(data)))
			synctest.Wait()
			require.True(t, ran, "skipped for the failure of other data at the same address")
			runtime.GC()
		}
		for what, drop := range map[string]func(name string, data []float64){
			"a failure":                   func(_ string, data []float64) { fail(kept, data) },
			"a failure of a dropped Task": func(_ string, data []float64) { fail(newQueue(t, rt), data) },
			"a constraint": func(name string, data []float64) {
				tuner := hybrid.NewTuner(rt, name, param.Bool("on", true)).Constrain(func(param.Config) bool { return data[0] == 0 })
				require.NoError(t, tuner.Run(func() error { return nil }))
			},
			"a variant": func(name string, data []float64) {
				kernel, err := hybrid.NewKernel(hybrid.KernelSpec{
					Name: name, Rank: 1, Arrays: []hybrid.ArrayUse{hybrid.Writes("a", hybrid.Index(0))},
					Variants: []hybrid.Variant{{Go: func(hybrid.Part) error { runtime.KeepAlive(data); return nil }}},
				})
				require.NoError(t, err)
				require.NoError(t, loop.Run(t.Context(), kernel.Over(hybrid.Range1(0, 9), a)))
			},
		} {
			before := liveHeap()
			for i := range rounds {
				drop(fmt.Sprint("n", i), make([]float64, n))
			}
			assert.Less(t, liveHeap()-before, rounds*n*8/4, what)
		}
		require.Error(t, kept.Wait(t.Context()))
	})
}
