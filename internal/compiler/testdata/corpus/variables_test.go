package corpus

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/fixture/geom"
	api "github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/variables"
	"github.com/troika/troika/internal/testsupport/simdev"
)

func set[T any](t *testing.T, v *T, value T) {
	old := *v
	t.Cleanup(func() { *v = old })
	*v = value
}

func TestKernelsSeeVariablesAsTheyAre(t *testing.T) {
	const n, lo, hi = 200, 8, 190
	t.Setenv("TROIKA_CACHE", t.TempDir())
	rt, err := api.Open(simdev.With(new(simdev.Device)), api.WithDevices("cpu=1,sim:0=1"))
	require.NoError(t, err)
	defer rt.Close()
	data, got, want := make([]float64, n), make([]float64, n), make([]float64, n)
	for i := range data {
		data[i] = float64(i * i % 17)
	}
	a, out, box, loop := wrapped(t, rt, data), wrapped(t, rt, got), api.Range1(lo, hi), api.NewFor(rt, "test")
	calls := []api.Call{settingsOver(box, out, a), filtersOver(box, out, a)}
	changes := []func(){
		func() {},
		func() { set(t, &gain, 3) },
		func() { set(t, &radius, -3) },
		func() { set(t, dt, 0.125) },
		func() { set(t, &dt, new(4.0)) },
		func() { set(t, &doubled[1], 7) },
		func() { set(t, &geom.Gravity, 1.62) },
		func() { set(t, &geom.Spring, geom.Spring); geom.Spring.Stiffen() },
		func() { set(t, &offsets[0], -5) },
		func() { set(t, &weights[1], 8) },
		func() { set(t, &weights, slices.Repeat(weights, 2)) },
		func() { set(t, &pairs, [][2]int32{{-7, 1}, {6, 3}}) },
		func() { set(t, &weights, nil) },
		func() { set(t, &filled[100].offset, -8) },
		func() { set(t, &squares[50], -1) },
	}
	for step, change := range changes {
		for i, kernel := range []func(int, []float64, []float64){settings, filters} {
			switch {
			case i != step%2:
				require.NoError(t, loop.Run(t.Context(), calls[i]))
			case i == 0:
				require.NoError(t, loop.Run(t.Context(), calls[1], api.Do(func() error { change(); return nil }), calls[i]))
			default:
				change()
				queue := api.NewTask(rt, "test")
				require.NoError(t, queue.Submit(t.Context(), calls[i]))
				require.NoError(t, queue.Wait(t.Context()))
			}
			for j := lo; j < hi; j++ {
				kernel(j, want, data)
			}
			require.InDeltaSlice(t, want, got, 1e-9, "kernel %d at step %d", i, step)
		}
	}

	set(t, &dt, nil)
	assert.ErrorContains(t, loop.Run(t.Context(), calls[0]), "kernel settings: invalid argument: package variable dt is nil")
	require.NoError(t, loop.Run(t.Context(), chattyOver(box, out, a)))
	set(t, &verbose, true)
	assert.ErrorContains(t, loop.Run(t.Context(), chattyOver(box, out, a)), "verbose has changed, and the kernel cannot be translated for other values: variables.go:")
}

func TestTablesKeepTheirHalos(t *testing.T) {
	k := descriptor(filters)
	watcher := variables.Watch(k, func(*abi.Variable) bool { return false })
	halo := func() [2]int {
		c := watcher.Current()
		shapes := []footprint.Shape{{1000}, {1000}}
		for i, v := range c.Arrays {
			shapes = append(shapes, footprint.Shape{len(v.Data) / c.Kernel.Arrays[2+i].ElemSize})
		}
		var reach [2]int
		for _, x := range footprint.Evaluate(c.Kernel, footprint.Box{Rank: 1, Lo: footprint.PerAxis{100}, Hi: footprint.PerAxis{200}}, shapes, c.Scalars(nil)) {
			if x.Array == 1 {
				require.True(t, x.Subs[0].Follows())
				reach = [2]int{min(reach[0], x.Subs[0].Lo), max(reach[1], x.Subs[0].Hi)}
			}
		}
		return reach
	}
	assert.Equal(t, [2]int{-2, 2}, halo())
	assert.Zero(t, testing.AllocsPerRun(10, func() { watcher.Current() }))
	set(t, &gain, 5)
	assert.Same(t, k, watcher.Current().Kernel, "a setting took the tables out of the code")
	set(t, &offsets[0], -5)
	assert.Equal(t, [2]int{-5, 2}, halo())
	set(t, &filled[7].offset, 9)
	assert.Equal(t, [2]int{-5, 9}, halo())
	set(t, &pairs, [][2]int32{{-7, 1}, {6, 3}})
	assert.Equal(t, [2]int{-7, 9}, halo())
}
